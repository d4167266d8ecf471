"""Taught labels: labelled examples in embedding space, which overrule the adapter near them."""

import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import get_args

import numpy as np

from edge_har.adapt.embedding import Embedder
from edge_har.adapt.state import Lesson, below, fill, prefixed
from edge_har.arrays import F32, Arrays, Ints
from edge_har.errors import EdgeHarError
from edge_har.model.backends import Backend
from edge_har.model.file import Model
from edge_har.model.manifest import GAITS, Role, roles_by_name
from edge_har.names import check_name
from edge_har.signal.frontend import FRONT_ENDS
from edge_har.signal.samples import ACC, Samples
from edge_har.signal.window import Mode, Window
from edge_har.teaching.body import angles_deg, up_of
from edge_har.teaching.lessons import (
    MAX_WINDOWS,
    Examples,
    Gallery,
    LessonReport,
    duration_s,
    evenly,
    excerpts,
    main_activity,
    may_be_exercise,
    tempered,
    windows_of,
    within,
)
from edge_har.teaching.postures import NEAR_DEG, Posture, Postures

MAX_LESSONS = 100
_JUDGED_WINDOWS = 300
_MOSTLY, _MOSTLY_IF_REST = 0.65, 0.8  # the least share of a lesson that must be one activity
# Until walking has shown the mounting, a posture is named but not believed.
_UNSURE_POSTURE, _UNSURE_STILL = 0.48, 0.42


class Teacher:
    def __init__(self, model: Model, open_backend: Callable[[], Backend]) -> None:
        self._model, self._manifest, self._open_backend = model, model.manifest, open_backend
        self._front_end = FRONT_ENDS[model.manifest.front_end]
        self._any_orientation = model.manifest.front_end == "gravity"
        self.restore([], {})

    @cached_property
    def _embedder(self) -> Embedder:
        """On a back end of its own, which keeps the source's BN statistics, so lessons never go stale."""
        return Embedder(self._model, self._open_backend())

    def restore(self, lessons: list[Lesson], stored: Arrays) -> None:
        """Take these lessons, keeping even those that this model can make nothing of."""
        self.labels, self.lessons = self._manifest.labels, tuple(lessons)
        self.roles: dict[str, Role] = dict(self._manifest.roles)
        self._examples: list[Examples] = []
        self._postures = Postures(self._manifest)
        for lesson in lessons:
            if lesson.is_gesture:
                continue
            if windows := evenly(windows_of(lesson.samples, self._manifest), MAX_WINDOWS):
                self._add(lesson, self._read(self._spelt(lesson.label), windows), windows)
        self._index()
        self._postures.restore(below("postures", stored))
        if "belief" in stored and stored["belief"].shape == self._belief.shape:
            fill({"belief": self._belief}, stored)

    def state(self) -> Arrays:
        return {"belief": self._belief, **prefixed("postures", self._postures.arrays())}

    def taught_s(self) -> dict[str, float]:
        labels = dict.fromkeys(lesson.label for lesson in self.lessons)
        return {k: sum(duration_s(one.samples) for one in self.lessons if one.label == k) for k in labels}

    def teach(self, label: str, samples: Samples, role: Role | None) -> LessonReport:
        from edge_har.teaching.cycles import cycle_in
        from edge_har.teaching.gesture_lessons import doubt_about_activity

        label = self._admitted(label, is_gesture=False)
        if role not in (None, *get_args(Role)):
            raise EdgeHarError(f"There is no role {role!r}. Choose from {', '.join(get_args(Role))}.")
        if samples.labels is not None:  # rows that bear the label are the lesson, if there are any
            own = np.isin(
                samples.labels, [x for x in set(samples.labels) if x.casefold() == label.casefold()]
            )
            samples = (
                Samples(samples.t_s[own], samples.values[own], samples.channels) if own.any() else samples
            )
        whole = replace(excerpts(samples), labels=None)
        may_repeat = may_be_exercise(label, self._manifest, Lesson(label, whole, role))
        doubt = doubt_about_activity(label, whole) if may_repeat else None
        lesson = Lesson(label, self._trimmed(label, whole), role)
        if not (windows := evenly(windows_of(lesson.samples, self._manifest), MAX_WINDOWS)):
            raise EdgeHarError(
                f"Nothing was learnt about {label}: the recording is too short, stuck, or lacks a channel "
                "that the model needs. Check it with `edge-har probe`, and record ten seconds."
            )
        examples = self._read(label, windows)
        resembles = self._look_alike(examples)
        self.lessons += (lesson,)
        self._add(lesson, examples, windows)
        self._index()
        seconds = duration_s(samples)
        kept_s = seconds * (len(lesson.samples) / len(whole))
        report = LessonReport(label, len(windows), kept_s, resembles, seconds - kept_s, doubt=doubt)
        cycle = cycle_in(lesson.samples) if may_repeat else None
        return replace(report, repetitions=cycle.repetitions) if cycle else report

    def teach_gesture(self, label: str, samples: Samples) -> LessonReport:
        from edge_har.teaching.gesture_lessons import gesture_lesson

        label = self._admitted(label, is_gesture=True)
        lesson, report = gesture_lesson(label, replace(samples, labels=None), self.lessons)
        self.lessons += (lesson,)
        return report

    def _admitted(self, label: str, is_gesture: bool) -> str:
        """The label as it is spelt already, if there is room for this lesson."""
        label = self._spelt(check_name(label, "label"))
        if len(self.lessons) >= MAX_LESSONS:
            raise EdgeHarError(f"A wearer can have at most {MAX_LESSONS} lessons. Forget a label first.")
        if label in (self.labels if is_gesture else self._gestures()):
            kind = "an activity" if is_gesture else "a gesture"
            raise EdgeHarError(f"{label} is the name of {kind} already. Choose another name.")
        return label

    def _gestures(self) -> list[str]:
        return [lesson.label for lesson in self.lessons if lesson.is_gesture]

    def _trimmed(self, label: str, samples: Samples) -> Samples:
        """Without whatever else the wearer did, such as getting ready."""
        if not (windows := evenly(windows_of(samples, self._manifest), _JUDGED_WINDOWS)):
            return samples
        mode: Mode = "full" if all(window.mode == "full" for window in windows) else "no_gyro"
        log_probabilities, embeddings = self._embed(windows, mode)
        main = main_activity(log_probabilities, embeddings)
        taken_for = [self._manifest.labels[index] for index in log_probabilities.argmax(axis=1)]
        # Rests between sets must never pass for the exercise.
        is_rest = (
            self.roles.get(self._manifest.labels[log_probabilities[main].sum(axis=0).argmax()]) == "still"
        )
        if main.mean() < (_MOSTLY_IF_REST if is_rest else _MOSTLY):
            seen = ", ".join(name for name, _ in Counter(taken_for).most_common(3))
            raise EdgeHarError(
                f"Nothing was learnt about {label}: the recording holds several activities (it looks like "
                f"{seen}). Do {label} alone from start to end, or mark its rows in a label column."
            )
        return samples if main.all() else within(samples, list(compress(windows, main)), self._manifest)

    def revise(
        self, window: Window, inputs: F32, probabilities: F32, shared: Callable[[], F32 | None]
    ) -> F32:
        """Probabilities over `labels`, from those over the model's own; `shared` is the adapter's pass."""
        if not self._examples:
            return probabilities
        mode = window.mode
        if mode not in self._galleries:  # some lesson was recorded without a gyro
            mode, inputs = "no_gyro", self._front_end(window.values[:, : len(ACC)])
        if mode != window.mode or (embedding := shared()) is None:
            embedding = self._embedder.read(inputs, mode)[1]
        rival, belief, gallery = int(probabilities.argmax()), self._belief, self._galleries[mode]
        wins = gallery.overrules(rival, tempered(embedding), up_of(window.values), window.follows_gap, belief)
        revised = self._summed(self._votes, belief[:-1]) if wins else np.zeros(len(self.labels), np.float32)
        revised[: len(probabilities)] += belief[-1] * probabilities if wins else probabilities
        if self._any_orientation:
            role = self.roles.get(self.labels[best := int(revised.argmax())])
            self._postures.follow(window, role == "walking")
            if role == "still" and self._postures.known:
                self._split_still(window, revised, best)
        return revised

    def _summed(self, votes: Ints, shares: F32) -> F32:
        """By label."""
        return np.bincount(votes, shares, len(self.labels)).astype(np.float32)

    def _spelt(self, label: str) -> str:
        names = [*self.labels, *self._gestures()]
        return next((known for known in names if known.casefold() == label.casefold()), label)

    def _split_still(self, window: Window, probabilities: F32, still: int) -> None:
        """Hand the probability of rest to the taught postures."""
        shares = self._postures.shares(window)
        shares *= probabilities[still]
        probabilities[still] = shares[-1]
        probabilities += self._summed(self._posture_votes, shares[:-1])
        chosen = int(probabilities.argmax())
        if chosen != still and not self._postures.mounting.is_sure:
            probabilities[:] = (1 - _UNSURE_POSTURE - _UNSURE_STILL) / len(probabilities)
            probabilities[chosen] += _UNSURE_POSTURE
            probabilities[still] += _UNSURE_STILL

    def _embed(self, windows: list[Window], mode: Mode) -> tuple[F32, F32]:
        """The log-probabilities and embedding of each."""
        columns = len(ACC) if mode == "no_gyro" else None
        inputs = self._front_end(np.array([window.values[:, :columns] for window in windows]))
        return self._embedder.read_many(inputs, mode)[:2]

    def _read(self, label: str, windows: list[Window]) -> Examples:
        fitting = {mode: [w for w in windows if mode in ("no_gyro", w.mode)] for mode in self._manifest.modes}
        read = {mode: self._embed(some, mode) for mode, some in fitting.items() if some}
        embeddings = {mode: pair[1] for mode, pair in read.items()}
        probabilities = np.exp(np.concatenate([logs for logs, _ in read.values()])).mean(axis=0)
        if not self._any_orientation:
            return Examples(label, embeddings, probabilities, None, None)
        taken_for = self._manifest.labels[probabilities.argmax()]
        is_posture = self.roles.get(taken_for) == "still" and label not in self._manifest.labels
        up = up_of(np.concatenate([window.values[:, : len(ACC)] for window in windows]))
        return Examples(label, embeddings, probabilities, up, taken_for if is_posture else None)

    def _add(self, lesson: Lesson, examples: Examples, windows: list[Window]) -> None:
        label = examples.label
        self._examples.append(examples)
        if label not in self.labels:
            self.labels += (label,)
            taken_for = self._manifest.labels[examples.probabilities.argmax()]
            if self.roles.get(taken_for) in GAITS:  # a limp, say, must not lose its steps by being named
                self.roles[label] = "stepping"
            self.roles |= roles_by_name([label], get_args(Role))
        if lesson.role:
            self.roles[label] = lesson.role
        if examples.posture_of and examples.up is not None:
            key = f"{zlib.crc32(lesson.samples.values.tobytes(), zlib.crc32(lesson.label.encode())):08x}"
            self._postures.add(Posture(key, label, self.roles.get(label), examples.up))
        elif self._any_orientation and self.roles.get(label) == "walking":
            self._postures.taught_walking(windows)

    def _index(self) -> None:
        lessons = self._examples
        modes = [mode for mode in self._manifest.modes if all(mode in one.embeddings for one in lessons)]
        self._galleries = {mode: Gallery(lessons, mode, self._manifest) for mode in modes if lessons}
        # All postures vote for rest first, and gravity then decides between them.
        self._votes = np.array([self.labels.index(one.posture_of or one.label) for one in lessons], np.int64)
        self._posture_votes = np.array([self.labels.index(p.label) for p in self._postures.known], np.int64)
        self._belief = np.zeros(len(lessons) + 1, np.float32)

    def _look_alike(self, new: Examples) -> str | None:
        if new.posture_of and new.up is not None:
            near = zip(self._postures.known, angles_deg(self._postures.directions(), new.up), strict=True)
            return next((p.label for p, angle in near if angle < NEAR_DEG and p.label != new.label), None)
        mode = next((mode for mode in self._galleries if mode in new.embeddings), None)
        if mode is not None:
            gallery = self._galleries[mode]
            distances = np.median(
                [gallery.distances(point) for point in tempered(new.embeddings[mode])], axis=0
            )
            for old, distance, reach in zip(self._examples, distances, gallery.reaches, strict=True):
                if distance < reach and old.label != new.label:
                    return old.label
        twin = new.twin(self._manifest.labels)
        return twin if twin and self.roles.get(twin) != "other" else None
