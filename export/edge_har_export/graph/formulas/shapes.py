"""Operations that only move values about."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edge_har_export.graph.formulas.arithmetic import thinned
from edge_har_export.graph.value import Tensor, Value, first_value


def concat(parts: Sequence[Tensor], axis: int) -> Value:
    parts = [part for part in parts if 0 not in part.shape]
    value = first_value(*parts)
    # A constant part, such as a class token, gets its batch from a value.
    first, *others = (
        part
        if isinstance(part, Value)
        else value.take(axis, [0] * part.shape[axis]) * 0.0 + thinned(part, part.shape)
        for part in parts
    )
    return first.apply("concat", *others, axis=axis % first.ndim) if others else first


def stack(parts: Sequence[Value], axis: int) -> Value:
    return concat([part.with_axes([axis]) for part in parts], axis)


def gather(x: Value, axis: int, indices: ArrayLike) -> Value:
    """The axes of `indices` take the place of `axis`."""
    indices, axis = np.asarray(indices), axis % x.ndim
    return x.take(axis, indices.ravel()).reshape([*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]])


def split(x: Value, sizes: int | Sequence[int], axis: int) -> list[Value]:
    """Into parts of these sizes, or of this size but for the last."""
    length = x.shape[axis]
    starts = list(range(0, length, sizes)) if isinstance(sizes, int) else [0, *accumulate(sizes[:-1])]
    return [x.take(axis, range(*ends)) for ends in zip(starts, [*starts[1:], length], strict=True)]


def expand(x: Value, shape: Sequence[int]) -> Value:
    x = x.with_axes(range(len(shape) - x.ndim))
    sizes = [1] * (x.ndim - len(shape)) + list(shape)
    added = [new if old == 1 and new > 0 else 1 for old, new in zip(x.shape, sizes, strict=True)]
    return x * np.ones(added) if max(added) > 1 else x


def tile(x: Value, repeats: Sequence[int]) -> Value:
    x = x.with_axes(range(len(repeats) - x.ndim))
    for axis, count in enumerate(repeats):
        x = x.take(axis, range(x.shape[axis] * count))
    return x


def pad(x: Value, before: Sequence[int], after: Sequence[int], mode: Any, value: float) -> Value:
    """Pad the last axes. `mode` has numpy's name."""
    if min([*before, *after]) < 0:  # that crops, which TFLite's padding does not
        raise NotImplementedError
    if mode == "constant":
        return x.pad(before, after, value)
    for axis, pair in enumerate(zip(before, after, strict=True), -len(before)):
        x = x.take(axis, np.pad(np.arange(x.shape[axis]), pair, mode))
    return x


def frames(x: Value, axis: int, size: int, step: int) -> Value:
    """`axis` becomes two: the frame, and the place in it."""
    return gather(x, axis, np.arange(0, x.shape[axis] - size + 1, step)[:, None] + np.arange(size))
