"""Tells taught postures apart by where gravity points, also after the sensor is strapped on anew.

At the first walk after its lesson a posture is bound to the wearer's own axes. From then on it is found in
any mounting, once the wearer has taken a few steps.
"""

import math
from dataclasses import dataclass

import numpy as np

from edge_har.adapt.smoothing import softmax
from edge_har.adapt.state import fill
from edge_har.arrays import F32, Arrays, Bools
from edge_har.model.manifest import Manifest, Role
from edge_har.signal.window import Window
from edge_har.teaching.body import DOWN, UNKNOWN, UP, Height, Mounting, angles_deg, up_of

NEAR_DEG = 10.0
_FAR_DEG = 35.0  # beyond this a direction is another posture, or another mounting
_FLAT_DEG = 60.0  # from upright
_OTHER_WAY_DEG = 25.0  # another way of sitting or lying counts as this far from the taught one
_SITTING_ALONE_DEG = 20.0
_NOISE_DEG = 2.0
_HEIGHT_FACTOR = 4.0  # on the angle to a posture that the last rise or fall speaks against
_DECISIVENESS = 5.0
_SITTING_UP_MPS = 0.6  # getting up from lying is bumpy, so it takes a faster rise to mean standing
_QUIET_MPS2 = 0.3
_FIRST_REST_WINDOWS = 3  # a shorter rest may be in the hand that puts the sensor on
_GUESS_DEG = 6.0  # what a match by tilt alone counts as


@dataclass(frozen=True)
class Posture:
    key: str  # the same for one lesson in every run
    label: str
    role: Role | None
    up: F32  # in the sensor's frame, during the lesson


class Postures:
    def __init__(self, manifest: Manifest) -> None:
        self.known: list[Posture] = []
        self.mounting = Mounting()
        self._height = Height(manifest.window_samples, manifest.rate_hz)
        self._bound: dict[str, F32] = {}  # by key: the wearer's axes during the lesson
        self._has_streamed = np.zeros(1, np.int64)  # since a lesson last showed the mounting
        self._fits = np.zeros(1, np.int64)  # since the last gap: 1 if rest matched a posture, -1 if not
        self._first_rest: list[F32] = []  # since the last gap, where gravity pointed in each of its windows
        self._placed: tuple[object, F32] = None, self.mounting.axes  # the directions, and what they rest on
        self._standing = self._sitting = np.zeros(0, bool)

    def arrays(self) -> Arrays:
        bound = {f"bound/{key}": axes for key, axes in self._bound.items()}
        flags = {"fits": self._fits, "has_streamed": self._has_streamed}
        return {**flags, **self.mounting.arrays(), **self._height.arrays(), **bound}

    def restore(self, stored: Arrays) -> None:
        """Call once the postures are added. With nothing stored, they stay as their lessons left them."""
        if stored:
            self._bound = {
                p.key: np.zeros((3, 3), np.float32) for p in self.known if f"bound/{p.key}" in stored
            }
            fill(self.arrays(), stored)
            self._placed = None, self.mounting.axes
            if self._has_streamed[0]:  # the sensor may have been taken off since, unlike between lessons
                self.mounting.doubt()

    def add(self, posture: Posture) -> None:
        self.known.append(posture)
        self._standing, self._sitting = self._having("standing"), self._having("sitting")
        self._bind()

    def taught_walking(self, windows: list[Window]) -> None:
        self._has_streamed[0] = 0
        for window in windows:
            self._walked(window.values)

    def _walked(self, values: F32) -> None:
        self.mounting.walked(values)
        self._height.set(UP)
        self._bind()

    def follow(self, window: Window, is_walking: bool) -> None:
        """Take in every window, whatever its label."""
        self._has_streamed[0] = 1
        if window.follows_gap:
            self.mounting.doubt()
            self._height.set(UNKNOWN)
            self._fits[0], self._first_rest = 0, []
        if window.trusted and is_walking:
            self._walked(window.values)
        elif window.trusted and (self._fits[0] or self.mounting.is_sure):  # until then, it is being put on
            self._height.moved(window.values)

    def directions(self) -> F32:
        """Where gravity points in each known posture, as the sensor is mounted now."""
        key = len(self.known), len(self._bound), self.mounting.axes.tobytes()
        if key != self._placed[0]:
            ups = np.array([p.up for p in self.known], np.float32).reshape(-1, 3)
            axes = [self._bound.get(p.key, self.mounting.axes) for p in self.known]
            is_bound = np.array([p.key in self._bound for p in self.known], bool)[:, None]
            moved = self.mounting.moved(ups, np.array(axes, np.float32).reshape(-1, 3, 3))
            self._placed = key, np.where(is_bound, moved, ups)
        return self._placed[1]

    def shares(self, window: Window) -> F32:
        """For a window at rest: how likely each known posture is, and last, that it is none of them."""
        up, directions = up_of(window.values), self.directions()
        angles = angles_deg(directions, up)
        standing, sitting = self._standing, self._sitting
        is_full_set = standing.any() and sitting.any()
        if window.trusted and window.values[:, :3].std(axis=0).max() < _QUIET_MPS2:
            self._check_fit(up, float(angles.min()) if is_full_set else 0.0)
        is_turned = self._fits[0] < 0 and not self.mounting.is_sure
        if self._is_misplaced() or (is_turned and not (is_full_set and self._first_rest)):
            return np.append(np.zeros_like(angles), np.float32(1))

        upright = directions[standing][-1] if standing.any() else self.mounting.axes[:, 0]
        flat = (angles_deg(directions, upright) > _FLAT_DEG) & ~sitting & upright.any()
        if is_turned:  # people put a sensor on while standing, so until they walk, tilt from that must do
            taught_deg, upright = angles_deg(directions, upright), self._first_rest[-1]
            angles = np.abs(taught_deg - angles_deg(upright, up)) + np.float32(_GUESS_DEG)
        tilt_deg = float(angles_deg(upright, up)) if upright.any() else 0.0
        if tilt_deg > _FLAT_DEG:
            self._height.set(DOWN, _SITTING_UP_MPS)
        last = self._height.last
        if is_full_set and last == DOWN:  # there are many ways to sit or lie, and one of each is taught
            low = flat if tilt_deg > _FLAT_DEG else sitting
            angles[low] = np.minimum(angles[low], _OTHER_WAY_DEG + angles[low] / 30)
        elif is_full_set and last == UNKNOWN and angles.min() > NEAR_DEG / 2:
            last = UP  # the sensor has been put on again, which people do on their feet
        elif not is_full_set and sitting.any() and upright.any():
            # With no lesson in standing or lying to contest it, sitting must not reach into those.
            last = last or UP
            angles[sitting] *= max(min(tilt_deg / 2, _FAR_DEG) / _SITTING_ALONE_DEG, 1)
        none_deg = _FAR_DEG if is_full_set else min(max(tilt_deg / 2, NEAR_DEG), _FAR_DEG)
        # On a log scale a close match outweighs the last rise or fall, and a loose one does not.
        scores = -np.log(np.append(angles, np.float32(none_deg)) + _NOISE_DEG)
        if last != UNKNOWN:
            against = standing if last == DOWN else sitting & (tilt_deg < _FAR_DEG)
            scores[:-1] -= math.log(_HEIGHT_FACTOR) * against
        return softmax(scores * _DECISIVENESS)

    def _having(self, role: Role) -> Bools:
        return np.array([posture.role == role for posture in self.known], bool)

    def _check_fit(self, up: F32, nearest_deg: float) -> None:
        """Before a walk, a first rest that is like no taught posture means that the sensor was turned."""
        if self.mounting.is_sure:
            self._fits[0] = 1
            if nearest_deg > _FAR_DEG:
                self.mounting.doubt()
        elif self._fits[0] == 0:
            self._first_rest = [one for one in self._first_rest if angles_deg(one, up) < NEAR_DEG / 2] + [up]
            if len(self._first_rest) >= _FIRST_REST_WINDOWS:
                self._fits[0] = 1 if nearest_deg < NEAR_DEG else -1
                if self._fits[0] < 0:
                    self._height.set(UP)

    def _is_misplaced(self) -> bool:
        """Whether the sensor was turned between the lessons and the first walk, which cannot be undone."""
        if len(self._bound) == len(self.known):
            return False
        standing = [p.up for p in self.known if p.role == "standing" and p.key not in self._bound]
        upright = self.mounting.axes[:, 0]
        return self.mounting.is_sure and bool(standing) and bool(angles_deg(standing[-1], upright) > _FAR_DEG)

    def _bind(self) -> None:
        if len(self._bound) < len(self.known) and self.mounting.is_sure and not self._is_misplaced():
            for posture in self.known:
                self._bound.setdefault(posture.key, self.mounting.axes.copy())
