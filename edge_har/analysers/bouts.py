"""Bouts: unbroken stretches of one activity."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from edge_har.events import (
    LONGEST_PAUSE_S,
    WORKING_STATES,
    Bout,
    BoutUpdate,
    Change,
    ClockStep,
    End,
    Event,
    Prediction,
    Status,
)

if TYPE_CHECKING:
    from edge_har.signal.samples import Samples

_LEAST_STEP_S = 3.0  # of the clock; a smaller one is not worth dating the history anew
_LONGEST_HOP_S = 60.0


class Bouts:
    """A label holds from its first prediction until another label's, or until predictions stop."""

    def __init__(self, clock_offset_s: Callable[[], float] | None = None) -> None:
        """For a live run, `clock_offset_s` gives the board's clock less its monotonic one."""
        self._clock_offset_s = clock_offset_s
        self._offset_s, self._slept_s = clock_offset_s() if clock_offset_s else 0.0, _slept_s()
        self._label = ""
        self._dated = True
        self._start_s = self._end_s = self._hop_s = self._confidence_sum = 0.0
        self._predictions = 0

    def push(self, samples: "Samples", so_far: Sequence[Event]) -> list[Event]:
        events: list[Event] = []
        if self._clock_offset_s and (step_s := self._clock_step_s(self._clock_offset_s())):
            self._start_s, self._end_s = self._start_s + step_s, self._end_s + step_s
            events.append(ClockStep(min((event.t_s for event in so_far), default=0.0), None, step_s))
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
        longest_s = min(max(LONGEST_PAUSE_S, 1.5 * self._hop_s), _LONGEST_HOP_S)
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

    def _clock_step_s(self, offset_s: float) -> float:
        """A machine that wakes from sleep steps its clock too, but was right before."""
        if abs(offset_s - self._offset_s) < _LEAST_STEP_S:
            return 0.0
        slept_s = _slept_s()
        step_s = offset_s - self._offset_s - (slept_s - self._slept_s)
        self._offset_s, self._slept_s = offset_s, slept_s
        return round(step_s, 3) if abs(step_s) >= _LEAST_STEP_S else 0.0

    def _bout(self) -> Bout:
        confidence = self._confidence_sum / self._predictions
        return Bout(self._label, self._start_s, self._end_s, confidence, self._dated)

    def _finish(self) -> Bout | None:
        ended = self._bout() if self._predictions else None
        self._predictions, self._confidence_sum = 0, 0.0
        return ended


def _slept_s() -> float:
    """How long the machine has been suspended since it started."""
    awake = time.CLOCK_MONOTONIC
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", awake)) - time.clock_gettime(awake)
