"""Bouts: unbroken stretches of one activity."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from edge_har.events import WORKING_STATES, Bout, BoutUpdate, Change, End, Event, Prediction, Status

if TYPE_CHECKING:
    from edge_har.signal.samples import Samples

_SHORTEST_GAP_S = 5.0
_LONGEST_HOP_S = 60.0


class Bouts:
    """A label holds from its first prediction until another label's, or until predictions stop."""

    def __init__(self) -> None:
        self._label = ""
        self._dated = True
        self._start_s = self._end_s = self._hop_s = self._confidence_sum = 0.0
        self._predictions = 0

    def push(self, samples: "Samples", so_far: Sequence[Event]) -> list[Event]:
        events: list[Event] = []
        for event in so_far:
            counted = self._predictions
            if ended := self.step(event):
                events.append(BoutUpdate(event.t_s, event.unix_s, ended, counted, True))
            if isinstance(event, Prediction):
                events.append(BoutUpdate(event.t_s, event.unix_s, self._bout(), self._predictions, False))
                if self._predictions == 1:
                    events.append(Change(event.t_s, event.unix_s, event, ended))
        return events

    def step(self, event: Event) -> Bout | None:
        """Return the bout that this event ends, if any."""
        if not isinstance(event, Prediction):
            is_lost = isinstance(event, Status) and event.state not in WORKING_STATES
            return self._finish() if is_lost or isinstance(event, End) else None
        now_s = event.t_s if event.unix_s is None else event.unix_s
        dated = event.unix_s is not None
        hop_s = now_s - self._end_s
        # A model may have a long hop, so a step like the previous one is no gap.
        longest_s = min(max(_SHORTEST_GAP_S, 1.5 * self._hop_s), _LONGEST_HOP_S)
        ended = None
        if not 0 <= hop_s <= longest_s or dated != self._dated:
            ended = self._finish()
        elif event.label != self._label:
            self._end_s = now_s
            ended = self._finish()
        self._hop_s = hop_s if hop_s <= _LONGEST_HOP_S else 0.0
        if not self._predictions:
            self._label, self._start_s, self._dated = event.label, now_s, dated
        self._end_s = now_s
        self._confidence_sum += event.confidence
        self._predictions += 1
        return ended

    def _bout(self) -> Bout:
        confidence = self._confidence_sum / self._predictions
        return Bout(self._label, self._start_s, self._end_s, confidence, self._dated)

    def _finish(self) -> Bout | None:
        ended = self._bout() if self._predictions else None
        self._predictions, self._confidence_sum = 0, 0.0
        return ended
