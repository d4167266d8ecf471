"""Matrix products and attention."""

import math
from collections.abc import Sequence

import numpy as np

from edge_har_export.graph.formulas.arithmetic import combine, where
from edge_har_export.graph.formulas.layers import linear
from edge_har_export.graph.value import Constant, Tensor, Value, first_value


def matmul(left: Tensor, right: Tensor) -> Value:
    value = first_value(left, right)
    if right.ndim == 1:
        return matmul(left, right.reshape([-1, 1])).without([-1])
    if left.ndim == 1 and (isinstance(right, Value) or right.ndim > 2):
        return matmul(left.reshape([1, -1]), right).without([-2])
    if not isinstance(right, Value) and right.ndim == 2:
        return linear(value, right.T)
    shape = *np.broadcast_shapes(left.shape[:-2], right.shape[:-2]), left.shape[-2], right.shape[-1]
    for constant in (left, right):
        if (
            not isinstance(constant, Value)
            and constant.ndim == value.ndim > 2
            and len(constant) == value.shape[0] > 1
        ):
            # A learnt query is repeated for each window, and its heads may share the batch's axis.
            once = _one_period(constant)
            value = value.reshape([-1, len(once), *value.shape[1:]]) if len(once) > 1 else value
            left, right = (once, value) if constant is left else (value, once)
    return value.lift(left).apply("matmul", right).reshape(shape)


def _one_period(constant: Constant) -> Constant:
    slack = 1e-6 * np.abs(constant).max()
    return next(
        constant[:size]
        for size in range(1, len(constant) + 1)
        if len(constant) % size == 0 and np.allclose(constant[size:], constant[:-size], 0, slack)
    )


def einsum(equation: str, operands: Sequence[Tensor]) -> Value:
    """Of two operands, where each axis that is summed over is in both."""
    left, right = operands
    inputs, result = equation.replace(" ", "").split("->")
    # Digits name the axes that an ellipsis stands for, from the last.
    terms = inputs.split(",")
    spare = [
        "9876543210"[10 - one.ndim + len(term.replace("...", "")) :]
        for one, term in zip(operands, terms, strict=True)
    ]
    first, second = (term.replace("...", digits) for term, digits in zip(terms, spare, strict=True))
    result = result.replace("...", max(spare, key=len))
    if not isinstance(left, Value):
        left, right, first, second = right, left, second, first
    sizes = dict(zip(second, right.shape, strict=True)) | dict(zip(first, left.shape, strict=True))
    shared = [axis for axis in first if axis in second and axis in result]
    summed = [axis for axis in first if axis in second and axis not in result]
    rows, columns = [a for a in first if a not in second], [a for a in second if a not in first]

    def arranged(one: Tensor, axes: str, groups: list[list[str]]) -> Tensor:
        one = one.transpose([axes.index(axis) for group in groups for axis in group])
        return one.reshape([math.prod(sizes[axis] for axis in group) for group in groups])

    stacked = [[axis] for axis in shared]
    row_groups = [rows] if shared else [[axis] for axis in rows]
    product = matmul(
        arranged(left, first, [*stacked, *row_groups, summed]),
        arranged(right, second, [*stacked, summed, columns]),
    )
    order = shared + rows + columns
    if sorted(order) != sorted(result):
        raise NotImplementedError
    return product.reshape([sizes[axis] for axis in order]).transpose([order.index(axis) for axis in result])


def attention(
    query: Tensor, key: Tensor, value: Tensor, mask: "Tensor | None", causal: bool, scale: float | None
) -> Value:
    """Each is … × position × channel. A mask is added, or says which pairs count."""
    scores = matmul(query, key.swapaxes(-1, -2)) * (query.shape[-1] ** -0.5 if scale is None else scale)
    if causal:
        scores = first_value(where(np.tri(scores.shape[-2], scores.shape[-1]), scores, -np.inf))
    if isinstance(mask, np.ndarray):
        mask = np.nan_to_num(np.where(mask, 0, -np.inf).astype(np.float32) if mask.dtype == bool else mask)
    scores = scores if mask is None else combine("add", scores, mask)
    return matmul(scores.apply("softmax", axis=scores.ndim - 1), value)
