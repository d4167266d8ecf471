"""Convolutions, normalisation, pooling and recurrent layers. Maps are batch × channel × one or two axes."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from edge_har_export.graph.formulas.shapes import concat
from edge_har_export.graph.value import Constant, Tensor, Value

_LOWEST = float(np.finfo(np.float32).min)


def per_axis(x: Value, sizes: Sequence[int]) -> list[int]:
    """One size for each axis after batch and channel."""
    if x.ndim not in (3, 4):
        raise NotImplementedError
    return list(sizes) * ((x.ndim - 2) // len(sizes))


def per_channel(x: Value, numbers: Tensor) -> Tensor:
    return numbers.reshape([-1, *[1] * (x.ndim - 2)])


def _constants(*operands: object) -> None:
    if any(isinstance(operand, Value) for operand in operands):
        raise NotImplementedError


def convolution(
    x: Value, weight: Constant, bias: Constant | None, geometry: Sequence[Sequence[int]], groups: int
) -> Value:
    """`geometry` is the stride, the padding and the dilation."""
    _constants(weight, bias)
    stride, padding, dilation = (per_axis(x, sizes) for sizes in geometry)
    bias = np.zeros(len(weight)) if bias is None else bias
    return x.apply("conv", weight, bias, stride=stride, padding=padding, dilation=dilation, groups=groups)


def linear(x: Value, weight: Constant, bias: Constant | None = None) -> Value:
    _constants(weight, bias)
    return x.apply("linear", weight, np.zeros(len(weight)) if bias is None else bias)


def batch_norm(
    x: Value, gamma: Constant | None, beta: Constant | None, mean: Constant, var: Constant, eps: float
) -> Value:
    if x.ndim > 4:
        raise NotImplementedError
    gamma = np.ones_like(var) if gamma is None else gamma
    beta = np.zeros_like(var) if beta is None else beta
    # Moments of a centred input keep their precision in float32.
    centred = x - per_channel(x, mean) if mean.any() else x
    return centred.apply("norm", var, gamma, beta, eps=eps)


def layer_norm(
    x: Value, axes: range, gamma: Constant | None, beta: Constant | None, eps: float, centre: bool = True
) -> Value:
    x = x - x.reduce("mean", axes) if centre else x
    x = x / ((x * x).reduce("mean", axes) + eps).apply("sqrt")
    x = x if gamma is None else x * gamma
    return x if beta is None else x + beta


def group_norm(x: Value, groups: int, gamma: Constant | None, beta: Constant | None, eps: float) -> Value:
    x = layer_norm(x.reshape([x.shape[0], groups, -1]), range(2, 3), None, None, eps).reshape(x.shape)
    return x if gamma is None or beta is None else x * per_channel(x, gamma) + per_channel(x, beta)


def pool(
    op: str, x: Value, geometry: Sequence[Sequence[int]], ceil: bool, count_padding: bool = False
) -> Value:
    """`geometry` is the kernel, the stride, and the padding before and after.

    It pads, then pools without padding, which both runtimes do alike.
    """
    kernel, stride, before, after = (per_axis(x, sizes) for sizes in geometry)
    needed, corrections = [], []
    for size, width, step, lead, trail in zip(x.shape[2:], kernel, stride, before, after, strict=True):
        starts = np.arange(-lead, size + trail - width + (step if ceil else 1), step)
        starts = starts[starts < size]
        needed.append(max(0, int(starts[-1]) + width - size))
        low, high = (-lead, size + trail) if count_padding else (0, size)
        corrections.append(width / (np.minimum(starts + width, high) - np.maximum(starts, low)))
    padded = x.pad(before, needed, _LOWEST if op == "max_pool" else 0.0)
    pooled, correction = (
        padded.apply(op, kernel=kernel, stride=stride),
        reduce(np.multiply.outer, corrections),
    )
    return pooled if op == "max_pool" or (correction == 1).all() else pooled * correction


def adaptive_pool(op: str, x: Value, sizes: Sequence[int]) -> Value:
    for axis, size in enumerate(sizes, -len(sizes)):
        if (length := x.shape[axis]) != size:
            bins = [range(i * length // size, -(-(i + 1) * length // size)) for i in range(size)]
            x = concat([x.take(axis, indices).reduce(op, [axis]) for indices in bins], axis)
    return x


def recurrent(op: str, x: Value, weights: Sequence[Constant], backwards: bool) -> tuple[Value, Value]:
    """Every state, in the order of time, and the one that was reached last."""
    order = range(x.shape[0])[:: -1 if backwards else 1]
    states = x.take(0, order).apply(op, *weights)
    return states.take(0, order), states.take(0, [-1])
