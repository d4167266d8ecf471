"""Counts repetitions and spots gestures. Until there is one to look for, nothing is imported or computed."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from edge_har.adapt.state import Lesson
from edge_har.events import WORKING_STATES, End, Event, Prediction, Status
from edge_har.moves import Gesture
from edge_har.recogniser import Recogniser
from edge_har.signal.body import one_sensor, sensors_in
from edge_har.signal.resample import LONGEST_HOLE_S
from edge_har.signal.samples import ACC, Samples
from edge_har.teaching.lessons import may_be_exercise


class Watcher(Protocol):
    @property
    def next_t_s(self) -> float:
        """The sample time by which it should see the stream again."""

    def push(self, samples: Samples, predictions: Sequence[Prediction]) -> list[Event]: ...

    def finish(self) -> list[Event]:
        """The stream has stopped, perhaps only for a while."""


class Moves:
    """Follows the recogniser's lessons as they change. While it `is_paused`, no gesture is reported."""

    def __init__(self, recogniser: Recogniser) -> None:
        self.is_paused = False
        self._recogniser = recogniser
        self._lessons: tuple[Lesson, ...] | None = None
        self._watchers: list[tuple[str, Watcher]] = []  # with the name of the sensor, if it has one
        self._heard_s: dict[str, float] = {}  # by that name

    @property
    def next_t_s(self) -> float:
        return min(one.next_t_s for _, one in self._watchers) if self._watchers else math.inf

    def push(self, samples: Samples, so_far: Sequence[Event]) -> list[Event]:
        found = self._take_lessons() if self._recogniser.lessons is not self._lessons else []
        if not self._watchers:
            return found
        predictions = [one for one in so_far if isinstance(one, Prediction)]
        for name, watcher in self._watchers if len(samples) else ():
            if name and name not in sensors_in(samples.channels):
                continue
            own = one_sensor(samples, name) if name else samples
            if len(own):
                found += watcher.push(own, predictions)
                self._heard_s[name] = own.t_s.item(-1)
            elif not samples.is_lossy or samples.t_s[-1] - self._heard_s.get(name, 0.0) > LONGEST_HOLE_S:
                found += watcher.finish()  # it has dropped out
        if not len(samples) and any(map(_is_stop, so_far)):
            found += self.finish()
        return self._reported(found)

    def finish(self) -> list[Event]:
        """End whatever is under way."""
        return self._reported([event for _, watcher in self._watchers for event in watcher.finish()])

    def _reported(self, found: list[Event]) -> list[Event]:
        return [one for one in found if not (self.is_paused and isinstance(one, Gesture))]

    def _take_lessons(self) -> list[Event]:
        found, manifest = self.finish(), self._recogniser.model.manifest
        self._lessons, self._watchers = self._recogniser.lessons, []
        trained = [label for label in manifest.labels if may_be_exercise(label, manifest)]
        by_sensor: dict[str, list[Lesson]] = {"": []}
        for lesson in self._lessons:  # of several sensors, the first is the one that moved most
            name = "" if lesson.samples.has(ACC) else next(iter(sensors_in(lesson.samples.channels)), "")
            own = replace(lesson, samples=one_sensor(lesson.samples, name)) if name else lesson
            by_sensor.setdefault(name, []).append(own)
        for name, lessons in by_sensor.items():
            exercises = [one for one in lessons if may_be_exercise(one.label, manifest, one)]
            if exercises or (trained and not name):
                from edge_har.analysers.moves.repetitions import Repetitions

                self._watchers.append((name, Repetitions(exercises, [] if name else trained, manifest)))
            if any(one.is_gesture for one in lessons):
                from edge_har.analysers.moves.gestures import Gestures

                self._watchers.append((name, Gestures(lessons)))
        return found


def _is_stop(event: Event) -> bool:
    return isinstance(event, End) or (isinstance(event, Status) and event.state not in WORKING_STATES)
