"""The run loop: samples from a source, through the analysers, to the outputs."""

import math
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

from edge_har.analysers import Analyser, analyse
from edge_har.analysers.activity import Activity
from edge_har.analysers.body import RollCall
from edge_har.analysers.bouts import Bouts
from edge_har.analysers.intensity import Intensity
from edge_har.analysers.moves import Moves
from edge_har.analysers.posture.body import BodyPosture
from edge_har.analysers.steps import Steps
from edge_har.analysers.wear import Wear
from edge_har.errors import EdgeHarError
from edge_har.events import End, Event, Motion, Prediction, Status, WearerChange
from edge_har.fusion.recogniser import BodyRecogniser
from edge_har.model.manifest import Manifest, Role
from edge_har.outputs import Output
from edge_har.recogniser import Recogniser
from edge_har.session.interrupts import Interrupts
from edge_har.session.lesson import LiveLesson, answer_without_profile, learn, said_in, start_lesson
from edge_har.session.settings import COUNTDOWN_S
from edge_har.signal.body import led_by
from edge_har.signal.samples import NO_SAMPLES, Samples

if TYPE_CHECKING:
    from edge_har.sensors.source import Source
    from edge_har.session.wearers import Wearers


def measures(manifest: Manifest) -> list[Analyser]:
    """The analysers between the activity and its bouts. Posture needs what the two before it find."""
    return [Wear(), Steps(manifest), BodyPosture(manifest), Intensity()]


class Session(ExitStack):
    """One run. Closing it saves the wearer and closes the source and outputs. It is their `Controls` too."""

    def __init__(self, source: "Source", recogniser: Recogniser, analysers: Iterable[Analyser] = ()) -> None:
        super().__init__()
        self.source, self.recogniser = source, recogniser
        self.wearers: Wearers | None = None  # None when no profile is kept
        self.is_patient = False
        self.lock = threading.RLock()  # over the analysers, the wearers and the lesson
        clock = source.clock
        self._activity = Activity(recogniser, clock.monotonic if clock else None, source.withheld)
        self._moves = Moves(recogniser)
        self._analysers: list[Analyser] = [
            *([RollCall(recogniser)] if isinstance(recogniser, BodyRecogniser) else []),
            *measures(recogniser.model.manifest),
            self._moves,
            Bouts((lambda: clock.time() - clock.monotonic()) if clock else None),
            *analysers,
        ]
        self._outputs: list[Output] = []
        self._interrupts = Interrupts()
        self._lesson: LiveLesson | None = None
        self._latest = NO_SAMPLES
        self._wearer: str | None = None  # as the outputs were last told
        self.callback(source.close)
        self.callback(self._save)

    def add(self, output: Output) -> None:
        self._outputs.append(output)
        self.callback(output.close)

    def __iter__(self) -> Iterator[Event]:
        """The events that the JSON lines have. The run is closed when they end, or are abandoned."""
        with self:
            for item in self.source.events():
                yield from (event for event in self._step(item) if event.is_printed)
            yield from (event for event in self._finish() if event.is_printed)
            self._activity.require_a_label(self.source.info.name, was_stopped=False)

    def run(self, until_s: float = math.inf) -> None:
        """Feed the outputs until the source ends, `until_s` of sample time, or a signal."""
        was_stopped = True
        with self._interrupts.installed():
            try:
                with self._interrupts.caught():
                    for item in self.source.events():
                        self._step(item)
                        if len(self._latest) and self._latest.t_s[-1] >= until_s:
                            break
                    was_stopped = False
                self._finish()
            finally:
                self._save()
        if not (was_stopped and self.is_patient):  # a service that is stopped as it waits has not failed
            self._activity.require_a_label(self.source.info.name, was_stopped)

    def snapshot(self) -> dict[str, Any]:
        with self.lock:
            lessons = self.recogniser.lessons
            counts = Counter((one.label, "gesture" if one.is_gesture else "activity") for one in lessons)
            return {
                "labels": self.recogniser.labels,
                "wearer": self.wearers and self.wearers.current,
                "wearers": self.wearers.names() if self.wearers else [],
                "taught": [{"label": k[0], "kind": k[1], "lessons": n} for k, n in counts.items()],
                "undoable": lessons[-1].label if lessons else None,
                "source": asdict(self.source.info),
                "learnt": self.recogniser.learnt().sentences(),
                "teaching": self._lesson and asdict(self._lesson.progress),
            }

    def teach(
        self,
        label: str,
        seconds: float | None = None,
        countdown_s: float = COUNTDOWN_S,
        wearer: str | None = None,
        role: Role | None = None,
        gesture: bool = False,
    ) -> LiveLesson:
        """Start a lesson and return at once. It goes to `wearer`, or to whoever is the wearer now."""
        with self.lock:
            if lesson := self._lesson_under_way:
                raise EdgeHarError(f"The lesson in {lesson.label} is under way. Wait for it to end.")
            wearers = self.wearers
            pupil = (
                partial(wearers.teach, wearers.named(wearer)) if wearers else partial(learn, self.recogniser)
            )
            self._lesson = start_lesson(pupil, label, seconds, countdown_s, role, gesture)
            return self._lesson

    def cancel_lesson(self) -> str:
        return self._ask("cancel")

    def undo_lesson(self) -> str:
        return self._ask("undo")

    def forget(self, label: str) -> str:
        return self._ask("forget", label=label)

    def use_wearer(self, name: str) -> str:
        return self._ask("use", wearer=name)

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        """As `Wearers.answer`, and it can "cancel" the lesson too."""
        with self.lock:
            lesson, do = self._lesson_under_way, request["do"]
            if do == "cancel":
                if not lesson:
                    raise EdgeHarError("No lesson is under way. One that has ended can be undone.")
                lesson.cancel()
                reply = {"said": lesson.progress.detail, "warnings": []}
            elif self.wearers:
                reply = self.wearers.answer(request)
            else:
                reply = {"said": answer_without_profile(self.recogniser, request), "warnings": []}
            if do in ("use", "undo", "forget", "reset") and "said" in reply and not lesson:
                self._lesson = None  # its outcome no longer holds
            return reply

    @property
    def _lesson_under_way(self) -> LiveLesson | None:
        return self._lesson if self._lesson and not self._lesson.progress.is_over else None

    def _ask(self, do: str, **details: str) -> str:
        return said_in(self.answer({"do": do, "wearer": None, **details}))

    def _step(self, item: Samples | Status) -> list[Event]:
        if isinstance(item, Status):
            return [] if self._activity.overrules(item) else self._analyse(NO_SAMPLES, [item])
        for output in self._outputs:
            output.observe(item)
        return self._analyse(item, [])

    def _finish(self) -> list[Event]:
        end_s = self.source.last_s
        return self._analyse(NO_SAMPLES, [End(end_s, self._latest.unix_s(end_s))])

    def _analyse(self, samples: Samples, events: list[Event]) -> list[Event]:
        with self._interrupts, self.lock:
            self._moves.is_paused = self._lesson_under_way is not None
            ended: list[Event] = []  # the last wearer's, so they go before the change whatever their time
            if self.wearers and self.wearers.live and self.wearers.live.wearer != self._wearer:
                self._wearer = self.wearers.live.wearer
                if ended := self._moves.finish():
                    ended = analyse(self._analysers, NO_SAMPLES, ended)
                t_s = float(self._latest.t_s[-1]) if len(self._latest) else 0.0
                events = [WearerChange(t_s, self._latest.unix_s(t_s), self._wearer), *events]
            events = analyse([self._activity], samples, events)
            lead = self.recogniser.lead if isinstance(self.recogniser, BodyRecogniser) else ""
            events = analyse(self._analysers, led_by(samples, lead), events)
            events = [one for one in (*ended, *events) if not isinstance(one, Motion)]
            if len(samples):
                self._latest, self.source.wanted_s = (
                    samples,
                    min(self.recogniser.next_t_s, self._moves.next_t_s),
                )
            if self._lesson:
                for status in [event for event in events if isinstance(event, Status)]:
                    self._lesson.push(status)
                self._lesson.push(samples)
            if self.wearers and self.wearers.live:
                self.wearers.live.tick(has_adapted=any(isinstance(one, Prediction) for one in events))
        for event in events:
            for output in self._outputs:
                output.emit(event)
        return events

    def _save(self) -> None:
        with self._interrupts, self.lock:
            if self.wearers and self.wearers.live:
                self.wearers.live.save_if_changed()
