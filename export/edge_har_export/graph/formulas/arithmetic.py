"""Activations, element-wise arithmetic and reductions."""

import math
from collections.abc import Sequence

import numpy as np

from edge_har_export.graph.value import Constant, Operand, Value, first_value


def combine(op: str, x: Operand, y: Operand) -> Value:
    """A binary primitive, of which either side may be a constant."""
    value = first_value(x, y)
    left, right = (thinned(one, value.shape) if isinstance(one, np.ndarray) else one for one in (x, y))
    return value.lift(left).apply(op, right)


def thinned(constant: Constant, shape: Sequence[int]) -> Constant:
    """Without the copies that broadcasting to `shape` gives back, such as one for each window of a batch."""
    for axis, size in enumerate(shape if constant.ndim >= len(shape) else (), -len(shape)):
        if constant.shape[axis] == size > 1 and (constant == constant.take([0], axis)).all():
            constant = constant.take([0], axis)
    return constant


def where(mask: Operand, chosen: Operand, other: Operand) -> Operand:
    """`mask` is 0 or 1."""
    if isinstance(mask, Value):
        masks: list[Operand] = [mask, mask.lift(1.0) - mask]
    elif np.all(mask) or not np.any(mask):
        return chosen if np.all(mask) else other
    else:
        masks = [np.asarray(mask, np.float32), 1 - np.asarray(mask, np.float32)]
    parts = [
        combine("mul", one, share)
        if isinstance(one, Value) or isinstance(share, Value)
        else np.asarray(np.nan_to_num(np.asarray(one, np.float32)) * share)
        for one, share in zip((chosen, other), masks, strict=True)
    ]
    return combine("add", *parts)


def exceeds(x: Operand, y: Operand) -> Value:
    """1 where x > y, and otherwise 0."""
    return clamp(combine("sub", x, y) * 1e30, 0.0, 1.0)


def clamp(x: Value, low: "Operand | None" = None, high: "Operand | None" = None) -> Value:
    x = x if low is None else x.apply("maximum", low)
    return x if high is None else x.apply("minimum", high)


def leaky_relu(x: Value, slope: Operand) -> Value:
    return x.apply("relu") + x.apply("minimum", 0.0) * slope


def elu(x: Value, alpha: float = 1.0, scale: float = 1.0, input_scale: float = 1.0) -> Value:
    below = (x.apply("minimum", 0.0) * input_scale).apply("exp") - 1.0
    return (x.apply("relu") + below * alpha) * scale


def gelu(x: Value, approximate: str = "none") -> Value:
    if approximate == "none":
        return x.apply("gelu")
    return x * (((x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)).apply("tanh") + 1.0) * 0.5


def erf(x: Value) -> Value:
    """By way of GELU, since TFLite has that and no erf. The small term avoids 0 / 0."""
    scaled = x * math.sqrt(2) + 1e-20
    return scaled.apply("gelu") / scaled * 2.0 - 1.0


def softplus(x: Value, beta: float = 1.0) -> Value:
    return x.apply("relu") + ((x.apply("abs") * -beta).apply("exp") + 1.0).apply("log") / beta


def mish(x: Value) -> Value:
    return x * softplus(x).apply("tanh")


def hardsigmoid(x: Value, alpha: float = 1 / 6, beta: float = 0.5) -> Value:
    return clamp(x * alpha + beta, 0.0, 1.0)


def power(x: Value, exponent: float) -> Value:
    if exponent < 0:
        return x.lift(1.0) / power(x, -exponent)
    if exponent not in (0.5, 1, 2, 3, 4):
        raise NotImplementedError
    return x.apply("sqrt") if exponent == 0.5 else x if exponent == 1 else power(x, exponent - 1) * x


def total(x: Value, axes: Sequence[int], keep: bool) -> Value:
    return x.reduce("mean", axes, keep) * math.prod(x.shape[axis] for axis in axes)


def variance(x: Value, axes: Sequence[int], correction: float | None, keep: bool) -> Value:
    count = math.prod(x.shape[axis] for axis in axes)
    centred = x - x.reduce("mean", axes)
    return (centred * centred).reduce("mean", axes, keep) * (
        count / (count - (1 if correction is None else correction))
    )


def amin(x: Value, axes: Sequence[int], keep: bool) -> Value:
    return (x * -1.0).reduce("amax", axes, keep) * -1.0


def length(x: Value, axes: Sequence[int], keep: bool) -> Value:
    return root(total(x * x, axes, keep))


def root(squares: Value) -> Value:
    """Never quite zero, where its slope and its logarithm would be infinite."""
    return (squares + 1e-30).apply("sqrt")
