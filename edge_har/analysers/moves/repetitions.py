"""Counts the repetitions of taught and trained exercises."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from edge_har.adapt.state import Lesson
from edge_har.analysers.moves.sets import LEAST_REPETITIONS, Found, Sets
from edge_har.events import Event, Prediction
from edge_har.model.manifest import GAITS, Manifest
from edge_har.moves import ExerciseSet, Repetition
from edge_har.signal.samples import Samples
from edge_har.teaching.cycles import RATE_HZ, Cycle, Matcher, cycle_in, cycle_of, softened
from edge_har.teaching.shapes import Track

_KEPT = round(40 * RATE_HZ)
_AT_ONCE, _AT_LEAST = 128, 4  # ticks
_LABEL_DELAY, _LABEL_HOLDS = 4, round(3 * RATE_HZ)  # by the first, a live label has arrived
_BOUT_S, _LEAST_BOUT_S = 9.0, 4.0
_LESSONS_A_LABEL = 3  # the latest
_LEAST_FIT = 0.8


class Repetitions:
    """A lesson gives its exercise a cycle to look for. A trained one gets it from the start of each bout.

    Time is in ticks.
    """

    next_t_s = math.inf  # a hop is soon enough

    def __init__(self, lessons: Sequence[Lesson], trained: Sequence[str], manifest: Manifest) -> None:
        by_label = {one.label: [x for x in lessons if x.label == one.label] for one in lessons}
        latest = [one for alike in by_label.values() for one in alike[-_LESSONS_A_LABEL:]]
        self._cycles = [(one.label, cycle) for one in latest if (cycle := cycle_in(one.samples))]
        self._taught = len(self._cycles)  # after those may come the cycle of a bout
        self._trained = set(trained) - {label for label, _ in self._cycles}
        self._gaits = {label for label, role in manifest.roles.items() if role in GAITS} | {"cycling"}
        self._window = manifest.window_samples / manifest.rate_hz * RATE_HZ
        self._matcher = Matcher([cycle for _, cycle in self._cycles]) if self._cycles else None
        self._track, self._sets = Track(RATE_HZ, _KEPT, softened), Sets()
        self._labels: list[tuple[int, str]] = []  # from when each holds
        self._bout: tuple[str, int, int] = ("", 0, 0)  # its label, its start, and its latest prediction
        self._bouts_due: deque[tuple[int, str, int]] = deque()  # when to look at one, its label and start
        self._done = self._counted = 0
        self._epoch_s: float | None = None

    def push(self, samples: Samples, predictions: Sequence[Prediction]) -> list[Event]:
        if not (self._cycles or self._trained):
            return []
        self._epoch_s, found = samples.epoch_s, []
        for prediction in predictions:
            self._note(math.ceil(prediction.t_s * RATE_HZ) + _LABEL_DELAY, prediction.label)
        for is_new in self._track.push(samples):
            if is_new:
                found += self._sets.end(self._done)
                self._sets, self._done = Sets(), self._track.start
            if self._track.end - self._done >= _AT_LEAST:
                found += self._catch_up()
        del self._labels[: max(bisect_right(self._labels, (self._done - _KEPT,)) - 1, 0)]
        return self._events(found)

    def finish(self) -> list[Event]:
        """The stream has stopped. Hold its last value a moment, in which the last repetition can end."""
        if not self._track.has_begun:
            return []
        end = self._track.end
        self._note(end, "")
        self._track.hold(round(RATE_HZ / 2))
        found = [*self._catch_up(), *self._sets.end(end)]
        self._track.stop()
        self._bouts_due.clear()
        return self._events([replace(one, tick=min(one.tick, end)) for one in found])

    def _note(self, tick: int, label: str) -> None:
        self._labels.append((tick, label))
        was, start, last = self._bout
        goes_on = label == was and 0 < tick - last <= _LABEL_HOLDS
        if was in self._trained:
            laps, laps_before = ((one - start) // (_BOUT_S * RATE_HZ) for one in (tick, last))
            if laps > laps_before if goes_on else last - start >= _LEAST_BOUT_S * RATE_HZ:
                self._bouts_due.append((tick, was, start))
        self._bout = (label, start, tick) if goes_on else (label, round(tick - self._window), tick)

    def _catch_up(self) -> list[Found]:
        found = []
        while self._bouts_due and self._bouts_due[0][0] <= self._track.end:
            tick, label, start = self._bouts_due.popleft()
            if tick >= self._done - 2 * _AT_LEAST:  # a method that answers in batches comes too late
                found += self._match(tick) + self._fit(label, start, tick)
        return found + self._match(self._track.end)

    def _match(self, end: int) -> list[Found]:
        found = []
        while self._done < end:
            start, self._done = self._done, min(self._done + _AT_ONCE, end)
            found += self._chain(self._matcher, 0, start, self._done) if self._matcher else []
        return found + self._sets.wait(self._done - 1)

    def _chain(self, matcher: Matcher, first_cycle: int, start: int, end: int) -> list[Found]:
        found = []
        for match in matcher.matches(self._track.between(start - matcher.reach, end), end - start, end):
            match = match._replace(cycle=first_cycle + match.cycle)
            label, index = self._cycles[match.cycle][0], bisect_right(self._labels, (match.end + 1,))
            since, said = self._labels[index - 1] if index else (0, "")
            said = said if match.end - since <= _LABEL_HOLDS else ""
            found += self._sets.add(match, label, said == label, said != label and said in self._gaits)
        return found

    def _fit(self, label: str, start: int, end: int) -> list[Found]:
        """Where the recogniser sees an exercise that is not being counted, find its cycle and go over it."""
        start = int(max(start, self._sets.taken_until, end - _KEPT / 3))
        if self._sets.leader or end - start < _LEAST_BOUT_S * RATE_HZ:
            return []
        cycle = cycle_of(self._track.between(start, end))
        if not cycle or cycle.repetitions < LEAST_REPETITIONS or cycle.fit < _LEAST_FIT:
            return []
        self._use([*self._cycles[: self._taught], (label, cycle)])
        found = self._chain(Matcher([cycle]), self._taught, end - _KEPT // 2, self._done)
        return [replace(one, tick=self._done) for one in found]

    def _use(self, cycles: list[tuple[str, Cycle]]) -> None:
        self._cycles, self._matcher = cycles, Matcher([cycle for _, cycle in cycles])
        self._sets.forget(self._taught)

    def _events(self, found: list[Found]) -> list[Event]:
        events: list[Event] = []
        for one in found:
            t_s, chain = one.tick / RATE_HZ, one.chain
            unix_s = None if self._epoch_s is None else self._epoch_s + t_s
            counts = range(self._counted + 1, chain.repetitions + 1)
            events += [Repetition(t_s, unix_s, chain.label, count) for count in counts]
            self._counted = 0 if one.has_ended else max(self._counted, chain.repetitions)
            if one.has_ended:
                seconds = round((chain.last.end - chain.start) / RATE_HZ, 1)
                events.append(ExerciseSet(t_s, unix_s, chain.label, chain.repetitions, seconds))
        return events
