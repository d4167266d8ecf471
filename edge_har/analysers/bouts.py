"""Bouts of one activity, and the stretches into which their measures are added up."""

import math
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
    Motion,
    NotWorn,
    Prediction,
    Status,
    Stretch,
    StretchUpdate,
    Transition,
    WearerChange,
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
        self.stretches = Stretches()

    def push(self, samples: "Samples", so_far: Sequence[Event]) -> list[Event]:
        events: list[Event] = []
        if self._clock_offset_s and (step_s := self._clock_step_s(self._clock_offset_s())):
            self._start_s, self._end_s = self._start_s + step_s, self._end_s + step_s
            self.stretches.move(step_s)
            events.append(ClockStep(min((event.t_s for event in so_far), default=0.0), None, step_s))
        last = next((event for event in reversed(so_far) if isinstance(event, Prediction)), None)
        for event in so_far:
            if isinstance(event, Motion):
                continue
            counted = self._predictions
            ended = self.step(event)
            if stretch := self.stretches.step(event, ended):
                events.append(StretchUpdate(event.t_s, event.unix_s, stretch, True))
            if ended:
                events.append(BoutUpdate(event.t_s, event.unix_s, ended, counted, True))
            if isinstance(event, Prediction) and (event is last or self._predictions == 1):
                events.append(BoutUpdate(event.t_s, event.unix_s, self._bout(), self._predictions, False))
                if stretch := self.stretches.current:
                    events.append(StretchUpdate(event.t_s, event.unix_s, stretch, False))
                if self._predictions == 1:
                    events.append(Change(event.t_s, event.unix_s, event, ended))
        return events

    def step(self, event: Event) -> Bout | None:
        """Return the bout that this event ends, if any."""
        if not isinstance(event, Prediction):
            is_lost = isinstance(event, Status) and event.state not in WORKING_STATES
            return self._finish() if is_lost or isinstance(event, End | WearerChange) else None
        now_s = event.t_s if event.unix_s is None else event.unix_s
        dated = event.unix_s is not None
        hop_s = now_s - self._end_s
        # A model may have a long hop, so a step like the previous one is no gap.
        follows = 0 <= hop_s <= LONGEST_PAUSE_S or 0 <= hop_s <= min(1.5 * self._hop_s, _LONGEST_HOP_S)
        ended = None
        if not follows or dated != self._dated:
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


class Stretches:
    """Adds up the predictions' measures. All totals are made from these, so live and later ones agree."""

    def __init__(self) -> None:
        self._first: Stretch | None = None  # the one under way, as it began
        self._kind: tuple[object, ...] = ()  # what its predictions have in common
        self._end_s = self._minute_s = self._cadence_sum = self._enmo_sum = self._rise_s = 0.0
        self._predictions = self._steps = self._earlier_steps = self._rises = self._sits = 0
        self._first_t_s = self._last_t_s = math.inf  # of the run's predictions
        self._is_worn = True
        self._unworn_t_s = math.inf  # since when, until a stretch has said so

    @property
    def current(self) -> Stretch | None:
        if (first := self._first) is None:
            return None
        return Stretch(
            first.start_s,
            self._end_s,
            first.dated,
            False,
            first.worn,
            first.posture,
            None if first.steps is None else self._steps - self._earlier_steps,
            None if first.cadence_spm is None else round(self._cadence_sum / self._predictions, 1),
            None if first.enmo_mg is None else round(self._enmo_sum / self._predictions, 1),
            self._rises,
            round(self._rise_s, 2),
            self._sits,
        )

    def move(self, by_s: float) -> None:
        if self._first and self._first.dated:
            self._first, self._end_s = self._first.moved(by_s), self._end_s + by_s

    def step(self, event: Event, ended: Bout | None) -> Stretch | None:
        """Return the stretch that this event ends, if any, given the bout that it ends."""
        done = self._finish(ended.end_s) if ended else None
        if isinstance(event, Prediction):
            return self._add(event) or done
        if isinstance(event, Status):
            self._is_worn = event.state != "not_worn"
            self._unworn_t_s = event.t_s - event.still_s if isinstance(event, NotWorn) else math.inf
        elif isinstance(event, Transition) and self._first:
            is_rise = event.kind == "sit_to_stand"
            self._rises, self._sits = self._rises + is_rise, self._sits + (not is_rise)
            self._rise_s += is_rise * event.seconds
        return done

    def _add(self, prediction: Prediction) -> Stretch | None:
        if not (measures := prediction.measures):
            return None
        t_s, done = prediction.t_s, None
        if t_s < self._last_t_s:  # another run's lines follow
            self._first_t_s, self._earlier_steps = t_s, 0
        now_s = t_s if prediction.unix_s is None else prediction.unix_s
        posture, steps = measures.get("posture"), measures.get("steps")
        cadence_spm, enmo_mg = measures.get("cadence_spm"), measures.get("enmo_mg")
        kind = self._is_worn, posture, cadence_spm is None, enmo_mg is None
        if self._first and (kind != self._kind or not 0 <= now_s - self._minute_s < 60):
            done = self._finish(now_s)
        if self._first is None:
            self._kind = kind
            start_s = now_s - max(t_s - max(self._unworn_t_s, self._first_t_s), 0.0)
            dated, self._minute_s, self._unworn_t_s = (
                prediction.unix_s is not None,
                now_s // 60 * 60,
                math.inf,
            )
            self._first = Stretch(
                start_s, now_s, dated, False, self._is_worn, posture, steps, cadence_spm, enmo_mg
            )
        self._last_t_s, self._end_s, self._steps = t_s, now_s, steps or 0
        self._predictions += 1
        self._cadence_sum += cadence_spm or 0.0
        self._enmo_sum += enmo_mg or 0.0
        return done

    def _finish(self, end_s: float) -> Stretch | None:
        self._end_s = end_s
        done, self._first, self._earlier_steps = self.current, None, self._steps
        self._predictions = self._rises = self._sits = 0
        self._cadence_sum = self._enmo_sum = self._rise_s = 0.0
        return done


def _slept_s() -> float:
    """How long the machine has been suspended since it started."""
    awake = time.CLOCK_MONOTONIC
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", awake)) - time.clock_gettime(awake)
