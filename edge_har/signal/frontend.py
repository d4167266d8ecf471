"""Front ends: from windows in the sensor's frame (… × time × channel) to the network's input."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from edge_har.arrays import F32, F64
from edge_har.signal.samples import GRAVITY_MPS2

_GYRO_SCALE_RAD_S = 4.0  # brings rotation to about the size of acceleration in g
_SCALE = np.repeat(np.array([1 / GRAVITY_MPS2, 1 / _GYRO_SCALE_RAD_S], np.float32), 3)
_AT_REST = np.array([1, 0, 0, 1, 0, 0, 0, 0], np.float32)
_SUM = np.ones((3, 1), np.float32)

Vector: TypeAlias = Sequence[Any] | F64  # x, y and z: numbers for one window, arrays for many


def body_axes(acc: F32) -> F32:
    """The wearer's up, ahead and side as the columns of a rotation, from a window's acceleration.

    Up is the mean. Ahead is the level direction in which the body is pushed as its vertical acceleration
    rises: sideways pushes cancel between left and right steps. Turning the sensor turns the axes with it.
    """
    pushes = acc[..., 1:-1, :].swapaxes(-1, -2) @ (acc[..., 2:, :] - acc[..., :-2, :])
    sums = np.concatenate((_ones(acc.shape[-2]) @ acc, pushes), axis=-2).reshape(-1, 4, 3)
    # For one window, Python's arithmetic is far quicker than numpy's calls.
    total, *by_axis = sums[0].tolist() if len(sums) == 1 else sums.transpose(1, 2, 0).astype(np.float64)
    up = _unit(total)
    side = _unit(_cross(up, [_dot(row, up) for row in by_axis]))
    return np.array((up, _cross(side, up), side), np.float32).T.copy().reshape(*acc.shape[:-2], 3, 3)


def gravity_frame(values: F32) -> F32:
    """Acceleration up, ahead, sideways and in all, then rotation likewise, which is zero without a gyro."""
    *batch, samples, columns = values.shape
    sensors = columns // 3
    scale, at_rest = _tiled(samples, columns)
    vectors = (values * scale).reshape(*batch, samples * sensors, 3)
    both = np.empty((*batch, samples * sensors, 4), np.float32)
    np.matmul(vectors, body_axes(vectors[..., ::sensors, :]), out=both[..., :3])
    both[..., 3:] = np.sqrt(np.square(vectors) @ _SUM)
    both = both.reshape(*batch, samples, -1)
    if sensors == 1:
        both = np.concatenate((both, np.zeros(both.shape, np.float32)), axis=-1)
    both -= at_rest
    return both


@cache
def _tiled(samples: int, columns: int) -> tuple[F32, F32]:
    """A row for each sample, since numpy is slow to repeat a short one."""
    return np.tile(_SCALE[:columns], (samples, 1)), np.tile(_AT_REST, (samples, 1))


@cache
def _ones(samples: int) -> F32:
    return np.ones((1, samples), np.float32)


def _dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def _unit(a: Vector) -> Vector:
    length = (_dot(a, a) + 1e-20) ** 0.5
    return a[0] / length, a[1] / length, a[2] / length


FRONT_ENDS: dict[str, Callable[[F32], F32]] = {"gravity": gravity_frame, "raw": lambda values: values}
