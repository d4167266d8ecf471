"""What the stream shows of the body: how the sensor sits on it, and whether it last rose or sank."""

import math

import numpy as np

from edge_har.arrays import F32, Arrays, Bools
from edge_har.signal.frontend import body_axes

_STEPS_WINDOWS = 3  # of walking, before its axes are believed
_TURN_WINDOWS = 8  # if only ahead has moved, as it also does in a few steps sideways or back
_MEMORY_WINDOWS = 20
# A change of gait moves the axes too: up a little, and ahead a lot.
_TILTED_DEG, _TURNED_DEG = 20.0, 70.0
_LEAST_COSINES = np.cos(np.radians([_TILTED_DEG, _TURNED_DEG, 180])) - [0, 0, 1]
UP, UNKNOWN, DOWN = 1, 0, -1
_AGAINST, _ALIKE = math.cos(math.radians(120)), math.cos(math.radians(40))
_REACH_S = 1.0
_LEAST_SPEED_MPS = 0.13  # fidgeting stays below this, and sitting down goes well above


def up_of(values: F32) -> F32:
    """Gravity's direction in the sensor's frame."""
    total: F32 = np.add.reduce(values)[:3]
    return total / (math.hypot(*total.tolist()) + 1e-9)


def angles_deg(directions: F32, other: F32) -> F32:
    degrees: F32 = np.degrees(np.arccos(np.clip(directions @ other, -1, 1)))
    return degrees


def is_inverted(values: F32, ups: F32) -> bool:
    """Whether gravity points against the first of these directions, the usual one, and as in none."""
    up = up_of(values)
    return bool(up.dot(ups[0]) < _AGAINST and (ups @ up).max() < _ALIKE)


class Mounting:
    """The wearer's axes in the sensor's frame, as walking shows them."""

    def __init__(self) -> None:
        self.axes = np.zeros((3, 3), np.float32)  # the wearer's up, ahead and side; zero until a walk
        self._walk = np.zeros((3, 3), np.float32)  # their running mean over the latest walk
        self._walk_windows = np.zeros(1, np.int64)
        self._sure = np.zeros(1, np.int64)

    @property
    def is_sure(self) -> bool:
        """Whether walking has shown the mounting since it could last have changed."""
        return bool(self._sure[0])

    def arrays(self) -> Arrays:
        return {"axes": self.axes, "walk": self._walk, "walk_windows": self._walk_windows, "sure": self._sure}

    def doubt(self) -> None:
        self._sure[0] = self._walk_windows[0] = 0

    def moved(self, directions: F32, earlier_axes: F32) -> F32:
        """Where directions, each seen under its own earlier axes, lie in the sensor's frame now."""
        turned = (directions[:, None] @ earlier_axes)[:, 0] @ self.axes.T
        return np.where(_differ(self.axes, earlier_axes)[:, None], turned, directions)

    def walked(self, values: F32) -> None:
        if self._walk_windows[0] >= _MEMORY_WINDOWS and (self._walk_windows[0] + 1) % _STEPS_WINDOWS:
            self._walk_windows += 1  # a long walk need only be checked now and then
            return
        axes = body_axes(values[:, :3])
        if _differ(axes, self._walk):  # a new mounting if it lasts, else a stumble or the walk's end
            self._walk_windows[0] = 0
        self._walk_windows += 1
        self._walk += (axes - self._walk) / min(int(self._walk_windows[0]), _MEMORY_WINDOWS)
        walk = self._walk / (np.linalg.norm(self._walk, axis=0) + 1e-9)
        only_turned = _differ(walk, self.axes) and walk[:, 0].dot(self.axes[:, 0]) > _LEAST_COSINES[0]
        if self._walk_windows[0] >= (_TURN_WINDOWS if only_turned else _STEPS_WINDOWS):
            self._sure[0], self.axes[:] = 1, walk


def _differ(axes: F32, others: F32) -> Bools:
    differ: Bools = ((axes * others).sum(axis=-2) < _LEAST_COSINES).any(axis=-1)
    return differ


class Height:
    """At the waist, sitting and standing can tilt a sensor alike, but a rise or fall lies between them."""

    def __init__(self, window_samples: int, rate_hz: float) -> None:
        # A push and then a brake is a burst of vertical speed. Each row measures it at one moment.
        t_s = np.arange(window_samples) / rate_hz
        ahead_s = t_s - t_s[window_samples // 4 : -(window_samples // 4), None]
        weights = (
            -np.sign(ahead_s) * np.cos(np.pi / 2 * np.minimum(np.abs(ahead_s) / _REACH_S, 1)) / (2 * rate_hz)
        )
        self._speeds: F32 = (weights - weights.mean(axis=1, keepdims=True)).astype(np.float32)
        self._state = np.zeros(2)  # the answer, and the fading speed of the burst that gave it

    @property
    def last(self) -> int:
        return int(self._state[0])

    def arrays(self) -> Arrays:
        return {"height": self._state}

    def set(self, last: int, firmness_mps: float = 0.0) -> None:
        """Only a burst faster than `firmness_mps` changes it in the next few seconds."""
        self._state[:] = last, firmness_mps

    def moved(self, values: F32) -> None:
        speeds_mps = self._speeds @ np.linalg.norm(values[:, :3], axis=1)
        peak_mps = float(speeds_mps[np.abs(speeds_mps).argmax()])
        self._state[1] *= 0.8  # a burst's rebound is weaker than the burst, and comes soon
        if abs(peak_mps) > max(_LEAST_SPEED_MPS, self._state[1]):
            self._state[:] = np.sign(peak_mps), abs(peak_mps)
