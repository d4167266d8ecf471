"""Whether the sensor is worn, by the rule of van Hees et al. (2013): not if two axes rest for an hour."""

import math
from collections import deque
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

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


class Spread(NamedTuple):
    """Of one axis over some time."""

    samples: int
    total: float
    squares: float
    least: float
    most: float

    def joined(self, other: "Spread") -> "Spread":
        return Spread(
            self.samples + other.samples,
            self.total + other.total,
            self.squares + other.squares,
            min(self.least, other.least),
            max(self.most, other.most),
        )

    @property
    def is_still(self) -> bool:
        sd = math.sqrt(max(self.squares / self.samples - (self.total / self.samples) ** 2, 0.0))
        return sd < _MOST_SD_MPS2 and self.most - self.least < max(_MOST_RANGE_MPS2, _NOISE_RANGE_SDS * sd)


class Rest:
    """How long one axis has been still. Past an hour it is the latest hour that counts, as sensors drift."""

    def __init__(self, since_s: float) -> None:
        self.since_s = since_s
        self._epochs: deque[Spread] = deque(maxlen=round(STILL_FOR_S / EPOCH_S))
        self._all: Spread | None = None  # since `since_s`, or since that was last forgiven

    def add(self, end_s: float, epoch: Spread) -> None:
        self._epochs.append(epoch)
        self._all = self._all.joined(epoch) if self._all else epoch
        if self._all.is_still:
            return
        if end_s - self.since_s > STILL_FOR_S and (hour := reduce(Spread.joined, self._epochs)).is_still:
            self._all = hour
        else:
            self.since_s, self._all = end_s, None
            self._epochs.clear()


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
        for end_s, spreads in zip(epochs.ends_s.tolist(), _spreads(epochs), strict=True):
            if not 0 < end_s - self._end_s <= _LONGEST_GAP_S:
                self._axes = [Rest(end_s - EPOCH_S) for _ in spreads]
            self._end_s = end_s
            for axis, spread in zip(self._axes, spreads, strict=True):
                axis.add(end_s, Spread._make(spread))
            still_s = end_s - sorted(axis.since_s for axis in self._axes)[1]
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


def _spreads(epochs: Epochs) -> list[list[list[float]]]:
    """Epoch × axis × the fields of a `Spread`."""
    starts, acc = epochs.edges[:-1], epochs.acc_mps2.astype(np.float64)
    fields = np.empty((len(starts), 3, len(Spread._fields)))
    fields[..., 0] = (epochs.edges[1:] - starts)[:, None]
    for n, (how, values) in enumerate(
        ((np.add, acc), (np.add, acc * acc), (np.minimum, acc), (np.maximum, acc))
    ):
        fields[..., n + 1] = how.reduceat(values, starts)
    spreads: list[list[list[float]]] = fields.tolist()
    return spreads
