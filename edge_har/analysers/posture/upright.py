"""Where upright is in the sensor's frame, and whether that can still be believed."""

import math
from collections import deque
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from edge_har.events import Motion
from edge_har.model.manifest import GAITS
from edge_har.signal.median import median

Direction: TypeAlias = Sequence[float]

_LEAST_HOPS, _MOST_HOPS = 2, 25  # of walking, whose median is upright
_SETTLED_EVERY = 5  # hops; the median of so many moves slowly
_SAME_DEG, _FOUND_DEG = 20.0, 15.0
_UPRIGHT_DEG = {"trunk": 35.0}  # a trunk that sits or stands; a thigh that stands is within _SAME_DEG
_SHORT_BREAK_S = 12.0  # between two labels: too short to strap a sensor on anew
_SEAT_DEG, _AHEAD_DEG = (60.0, 140.0), 45.0  # a seated thigh: from upright, and from straight ahead
_UPSIDE_DOWN_DEG = {"thigh": 155.0, "trunk": 135.0}
_HANDLED_DEG, _HANDLING_S = 240.0, 10.0  # turning about upright, which is more than rolling over in bed
_JUMP_SHARE = 0.9  # of all the change in two hops, that three samples make


def angle_deg(a: Direction, b: Direction) -> float:
    return math.degrees(2 * math.asin(min(math.dist(a, b) / 2, 1.0)))


def unit(vector: Direction) -> Direction:
    length = math.hypot(*vector) + 1e-9
    return [part / length for part in vector]


class Upright:
    """Walking shows it. After a break in the samples it is in doubt until the first rest, which must fit.

    Once it is lost, only a walk or a rest that is just as upright brings it back.
    """

    def __init__(self) -> None:
        self.walked_hops = 0
        self._known: Direction | None = None
        self._shown_by: deque[Motion] = deque(maxlen=_MOST_HOPS)
        self._walk: list[Motion] = []  # its hops that are not among those yet
        self._is_lost = False
        self._previous: Motion | None = None
        self._before_break: Motion | None = None  # while in doubt
        self._break_s = self._turned_deg = 0.0

    @property
    def direction(self) -> Direction | None:
        return None if self._is_lost or self._before_break else self._known

    def lose(self) -> None:
        self._is_lost, self._before_break = True, None

    def pass_over(self, hop: Motion) -> None:
        """Take a hop that is just like the one before."""
        self._previous = hop

    def follow(self, hops: Sequence[Motion], placement: str | None) -> None:
        """Take the last of the hops since the latest gap."""
        now, previous, self._previous = hops[-1], self._previous or hops[-1], hops[-1]
        is_walking = now.role == previous.role == "walking" and now.prediction.measures.get("cadence_spm")
        if is_walking and not now.follows_gap:
            self._walked(previous)  # the middle of the window that was labelled
            return
        self._walk.clear()
        if self._known is None:
            return
        if self._is_lost:
            self._is_lost = now.moves or angle_deg(self._known, now.up) > _FOUND_DEG
            return
        if now.follows_gap or self._jumps(previous, now):
            self._break_s = now.t_s - previous.t_s
            self._before_break = self._before_break or (hops[-3] if len(hops) > 2 else previous)
        elif now.moves and now.role not in GAITS:
            self._check_for_handling(self._known, previous, now)
        if not now.moves or now.role == "still":
            self._rested(self._known, now.up, placement)

    def _rested(self, upright: Direction, up: Direction, placement: str | None) -> None:
        fits = self._before_break is None or self._fits(upright, self._before_break.up, up, placement)
        self._before_break, self._turned_deg = None, 0.0
        if not fits or angle_deg(upright, up) > _UPSIDE_DOWN_DEG.get(placement or "", 180.0):
            self.lose()

    def _walked(self, hop: Motion) -> None:
        self._walk.append(hop)
        self.walked_hops += 1
        if not (self.direction and angle_deg(self.direction, hop.up) < _SAME_DEG):
            if len(self._walk) < _LEAST_HOPS:
                return
            self._shown_by.clear()
        self._shown_by += self._walk
        self._walk.clear()
        if len(self._shown_by) < _MOST_HOPS or not self.walked_hops % _SETTLED_EVERY:
            ups = [one.up for one in self._shown_by]
            self._known = unit([median(parts) for parts in zip(*ups, strict=True)])
        self._is_lost, self._before_break, self._turned_deg = False, None, 0.0

    def _jumps(self, previous: Motion, now: Motion) -> bool:
        """Whether the sensor turned in an instant, as no body does. Two recordings were joined there."""
        if angle_deg(previous.up, now.up) < _SAME_DEG / 2:
            return False
        acc_mps2 = np.concatenate((previous.acc_mps2[-len(now.acc_mps2) :], now.acc_mps2))
        changes = np.square(acc_mps2[2:] - acc_mps2[:-2]).sum(axis=1)
        return bool(np.sort(changes)[-3:].sum() > _JUMP_SHARE * changes.sum())

    def _check_for_handling(self, upright: Direction, previous: Motion, now: Motion) -> None:
        tilted_deg = abs(angle_deg(upright, now.up) - angle_deg(upright, previous.up))
        self._turned_deg *= math.exp((previous.t_s - now.t_s) / _HANDLING_S)
        self._turned_deg += math.sqrt(max(angle_deg(previous.up, now.up) ** 2 - tilted_deg**2, 0.0))
        if self._turned_deg > _HANDLED_DEG:
            self.lose()

    def _fits(self, upright: Direction, before: Direction, up: Direction, placement: str | None) -> bool:
        """A sensor that was put on at random seldom passes this."""
        tilt_deg = angle_deg(upright, up)
        if tilt_deg < _UPRIGHT_DEG.get(placement or "", _SAME_DEG) or angle_deg(before, up) < _SAME_DEG:
            return True
        if placement != "thigh" or self._break_s > _SHORT_BREAK_S:
            return False
        level = unit(np.cross(upright, np.cross(up, upright)).tolist())
        return _SEAT_DEG[0] < tilt_deg < _SEAT_DEG[1] and angle_deg(self._ahead(upright), level) < _AHEAD_DEG

    def _ahead(self, upright: Direction) -> Direction:
        """The front of the thigh, which faces up in sitting. A walk's sharpest level jolts point there."""
        acc_mps2 = np.concatenate([hop.acc_mps2 for hop in self._shown_by])
        level = acc_mps2 - np.outer(acc_mps2 @ upright, upright)
        return unit((np.square(level).sum(axis=1) @ level).tolist())
