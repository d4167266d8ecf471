"""Whether the sensor is worn, by the rule of van Hees et al. (2013): not if two axes rest for an hour."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import TypeAlias

import numpy as np

from edge_har.events import Event, NotWorn, Status
from edge_har.signal.epochs import EPOCH_S, Epocher, Epochs
from edge_har.signal.samples import GRAVITY_MPS2, Samples

STILL_FOR_S = 3600.0
_LONGEST_GAP_S = 300.0  # in which the sensor is taken to have stayed where it was
_MOST_SD_MPS2 = 0.013 * GRAVITY_MPS2
_MOST_RANGE_MPS2 = 0.050 * GRAVITY_MPS2
# An hour of pure noise spans about ten standard deviations, which on a cheap sensor is over the rule's range.
_NOISE_RANGE_SDS = 12.0
_DETAIL = "The sensor has lain still for an hour, so that time does not count as worn."


# Of one axis over some time: the number of samples, their sum, that of their squares, the least and the most.
Spread: TypeAlias = tuple[float, float, float, float, float]


def _joined(one: Spread, other: Spread) -> Spread:
    least, most = one[3] if one[3] < other[3] else other[3], one[4] if one[4] > other[4] else other[4]
    return one[0] + other[0], one[1] + other[1], one[2] + other[2], least, most


def _is_still(spread: Spread) -> bool:
    samples, total, squares, least, most = spread
    variance, span = squares / samples - (total / samples) ** 2, most - least
    return variance < _MOST_SD_MPS2**2 and (
        span < _MOST_RANGE_MPS2 or span**2 < _NOISE_RANGE_SDS**2 * variance
    )


class Rest:
    """How long one axis has been still. Past an hour it is the latest hour that counts, as sensors drift."""

    def __init__(self, since_s: float) -> None:
        self.since_s = since_s
        self._epochs: deque[Spread] = deque(maxlen=round(STILL_FOR_S / EPOCH_S))
        self._all: Spread | None = None  # since `since_s`, or since that was last forgiven

    def add(self, end_s: float, epoch: Spread) -> float:
        """Return since when it has been still."""
        self._epochs.append(epoch)
        self._all = _joined(self._all, epoch) if self._all else epoch
        if _is_still(self._all):
            return self.since_s
        if end_s - self.since_s > STILL_FOR_S and _is_still(hour := reduce(_joined, self._epochs)):
            self._all = hour
        else:
            self.since_s, self._all = end_s, None
            self._epochs.clear()
        return self.since_s


class Wear:
    """Reports the state `not_worn`, and `ok` again when the sensor moves."""

    def __init__(self) -> None:
        self._epocher = Epocher()
        self._axes: list[Rest] = []
        self._end_s = -math.inf  # of the latest epoch
        self._is_worn = True
        self._others_s: deque[float] = deque(maxlen=1000)  # the times of others' states, which hide this one

    def push(self, samples: Samples, so_far: Sequence[Event]) -> list[Event]:
        self._others_s += [event.t_s for event in so_far if isinstance(event, Status) and event.state == "ok"]
        found: list[Event] = []
        if not (epochs := self._epocher.push(samples)):
            return found
        for end_s, x, y, z in zip(epochs.ends_s.tolist(), *_spreads(epochs), strict=True):
            if not 0 < end_s - self._end_s <= _LONGEST_GAP_S:
                self._axes = [Rest(end_s - EPOCH_S) for _ in range(3)]
            self._end_s, (on_x, on_y, on_z) = end_s, self._axes
            still_s = end_s - sorted((on_x.add(end_s, x), on_y.add(end_s, y), on_z.add(end_s, z)))[1]
            is_hidden = False
            while self._others_s and self._others_s[0] < end_s:
                self._others_s.popleft()
                is_hidden = True
            was_worn, self._is_worn = self._is_worn, still_s < STILL_FOR_S
            if not self._is_worn and (was_worn or is_hidden):
                found.append(NotWorn(end_s, samples.unix_s(end_s), "not_worn", _DETAIL, still_s=still_s))
            elif self._is_worn and not was_worn:
                found.append(Status(end_s, samples.unix_s(end_s), "ok", "The sensor moves again."))
        return found


def _spreads(epochs: Epochs) -> list[Iterable[Spread]]:
    """For each axis, that of each epoch."""
    starts, acc = epochs.edges[:-1], epochs.acc_mps2
    counts, exact = (epochs.edges[1:] - starts).tolist(), acc.astype(np.float64)
    totals, squares = (
        np.add.reduceat(exact, starts, 1),
        np.add.reduceat(np.square(exact, out=exact), starts, 1),
    )
    fields = totals, squares, np.minimum.reduceat(acc, starts, 1), np.maximum.reduceat(acc, starts, 1)
    return [zip(counts, *axis, strict=True) for axis in zip(*(one.tolist() for one in fields), strict=True)]
