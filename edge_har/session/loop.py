"""Reads a source to its end, and hands predictions and statuses to the outputs."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING

from edge_har.errors import EdgeHarError
from edge_har.events import Event, Status
from edge_har.outputs.output import COUNTDOWN_S, LESSON_S, Output, Snapshot, Teaching
from edge_har.recogniser import Recogniser
from edge_har.session.health import DETAILS, Health
from edge_har.session.interrupts import Interrupts
from edge_har.session.lesson import LessonRecorder, describe
from edge_har.signal.samples import Samples

if TYPE_CHECKING:
    from edge_har.sensors.source import Source
    from edge_har.session.profile_keeper import ProfileKeeper


class Session:
    """One run. It is also the `Controls` that outputs use from their own threads."""

    def __init__(self, source: "Source", recogniser: Recogniser) -> None:
        self.source, self.recogniser = source, recogniser
        self.keeper: ProfileKeeper | None = None
        self._lock = threading.RLock()  # over the recogniser, the keeper and the lesson
        self._health = Health()
        self._recorder: LessonRecorder | None = None
        self._last_lesson: Teaching | None = None

    def run(self, outputs: Sequence[Output], until_s: float = math.inf) -> None:
        """Run until the source ends, `until_s` of sample time, or a signal; then save the profile."""
        with Interrupts().installed() as interrupts:
            try:
                with interrupts.caught():
                    self._follow(outputs, interrupts, until_s)
                with interrupts, self._lock:
                    late = self.recogniser.flush()
                _emit(late, outputs)
            finally:
                with interrupts, self._lock:
                    if self.keeper:
                        self.keeper.save_if_changed()

    def snapshot(self) -> Snapshot:
        with self._lock:
            return Snapshot(
                self.recogniser.labels,
                self.keeper.wearer if self.keeper else None,
                asdict(self.source.info),
                tuple(self.recogniser.learnt().sentences()),
                self._recorder.progress if self._recorder else self._last_lesson,
            )

    def teach(self, label: str, seconds: float = LESSON_S, countdown_s: float = COUNTDOWN_S) -> None:
        with self._lock:
            if self._recorder:
                raise EdgeHarError(f"The lesson in {self._recorder.label} is under way. Wait for it to end.")
            self._recorder = LessonRecorder(label, seconds, countdown_s)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Keep the loop away from the recogniser and the keeper."""
        with self._lock:
            yield

    def _follow(self, outputs: Sequence[Output], interrupts: Interrupts, until_s: float) -> None:
        for item in self.source.events():
            if isinstance(item, Status):
                if item.state != "ok":
                    self._health = Health()  # a fault that outlasts this one is reported anew
                if self._health.state == "ok":  # a source calls a stuck sensor "ok"
                    _emit([item], outputs)
                continue
            for output in outputs:
                output.observe(item)
            with interrupts, self._lock:
                events = self._step(item)
            _emit(events, outputs)
            if len(item) and item.t_s[-1] >= until_s:
                return

    def _step(self, samples: Samples) -> list[Event]:
        events = self._classify(samples) if len(samples) else []
        if self._recorder:
            self._record_lesson(self._recorder, samples)
        if self.keeper:
            self.keeper.tick(has_adapted=bool(events))
        return events

    def _classify(self, samples: Samples) -> list[Event]:
        predictions = self.recogniser.push(samples)
        self.source.wanted_s = self.recogniser.next_t_s
        statuses = [
            Status(t_s, None if samples.epoch_s is None else samples.epoch_s + t_s, state, DETAILS[state])
            for t_s, quality in self.recogniser.qualities
            if (state := self._health.step(t_s, quality))
        ]
        events: list[Event] = [*statuses, *predictions]
        return sorted(events, key=lambda event: event.t_s) if statuses else events

    def _record_lesson(self, recorder: LessonRecorder, samples: Samples) -> None:
        try:
            if (recording := recorder.push(samples)) is None:
                return
            lesson = self.recogniser.teach(recorder.label, recording)
            if self.keeper:
                self.keeper.save()
            self._last_lesson = Teaching(recorder.label, "done", 1.0, " ".join(describe(lesson)))
        except EdgeHarError as error:
            self._last_lesson = Teaching(recorder.label, "failed", 1.0, str(error))
        except OSError as error:
            detail = f"{recorder.label} was learnt, but cannot be saved yet: {error.strerror}."
            self._last_lesson = Teaching(recorder.label, "failed", 1.0, detail)
        self._recorder = None


def _emit(events: Sequence[Event], outputs: Sequence[Output]) -> None:
    for event in events:
        for output in outputs:
            output.emit(event)
