"""Reports each taught gesture once, as it ends."""

import math
from collections.abc import Sequence

from edge_har.adapt.state import Lesson
from edge_har.events import Event, Prediction
from edge_har.moves import Gesture
from edge_har.signal.samples import Samples
from edge_har.teaching.gestures import Sighting, Spotter, takes_of
from edge_har.teaching.shapes import Track
from edge_har.teaching.takes import RATE_HZ, STIR_TICKS

_AT_ONCE = 128
_WAIT = 1  # ticks, in which a better sighting may follow
_OVERLAP = 3
_LEAST_KEPT = 4 * (STIR_TICKS + _WAIT)  # so that a gap is bridged for long enough to count as a pause
_LOOK_S, _LOOK_AT_REST_S = 0.08, 0.3


class Gestures:
    """Time is in ticks."""

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        takes = takes_of(lessons)
        self._spotter = Spotter(takes) if takes else None
        self._track = Track(RATE_HZ, _LEAST_KEPT + (self._spotter.reach if self._spotter else 0))
        self._best: Sighting | None = None
        self._done, self._taken_until = 0, -math.inf
        self._epoch_s: float | None = None
        self.next_t_s = math.inf

    def push(self, samples: Samples, predictions: Sequence[Prediction] = ()) -> list[Event]:
        self._epoch_s, found = samples.epoch_s, []
        for is_new in self._track.push(samples):
            if is_new:
                self._done, self._taken_until, self._best = self._track.start, -math.inf, None
            found += self._catch_up(math.inf)
        latest = self._track.between(self._track.end - 2 * STIR_TICKS, self._track.end)
        stirs = self._spotter and len(latest) and not self._spotter.is_rest(latest)
        self.next_t_s = float(samples.t_s[-1]) + (_LOOK_S if stirs else _LOOK_AT_REST_S)
        return found

    def finish(self) -> list[Event]:
        """The stream has stopped, which counts as the pause after a gesture."""
        if not self._track.has_begun:
            return []
        end = self._track.end
        self._track.hold(STIR_TICKS + _WAIT + _OVERLAP)
        found = self._catch_up(end)
        self._track.stop()
        return found

    def _catch_up(self, latest: float) -> list[Event]:
        found = []
        while self._spotter and self._done < self._track.end:
            start, end = self._done, min(self._done + _AT_ONCE, self._track.end)
            acc_mps2, self._done = self._track.between(start - self._spotter.reach, end), end
            for one in self._spotter.sightings(acc_mps2, end - start, end):
                found += self._settle(one.end - 1, latest)
                is_better = not self._best or one.score > self._best.score
                if is_better and one.start > self._taken_until - _OVERLAP:
                    self._best = one
            found += self._settle(end - STIR_TICKS, latest)
        return found

    def _settle(self, judged: int, latest: float) -> list[Event]:
        """The best sighting, if none that ends soon after it, up to the tick `judged`, has beaten it."""
        if not (best := self._best) or judged < best.end + _WAIT:
            return []
        self._best, self._taken_until = None, best.end
        t_s = min(best.end + _WAIT + STIR_TICKS, latest) / RATE_HZ
        return [
            Gesture(t_s, None if self._epoch_s is None else self._epoch_s + t_s, best.label, best.confidence)
        ]
