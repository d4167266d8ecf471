"""Lessons from a live stream or a file, and what came of them."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from edge_har.adapt.state import Lesson
from edge_har.errors import EdgeHarError, explain
from edge_har.events import WORKING_STATES, Status
from edge_har.fusion.lessons import taking_part
from edge_har.model.manifest import Role
from edge_har.names import check_name
from edge_har.outputs.screen import warn
from edge_har.recogniser import Recogniser
from edge_har.session.settings import LESSON_S
from edge_har.signal.resample import LONGEST_HOLE_S
from edge_har.signal.samples import Samples
from edge_har.teaching.lessons import WANTED_TAKES

MIN_LESSON_S = 3.0
MAX_LESSON_S = 600.0
MAX_GAP_S = 1.0
MAX_SILENCE_S = 10.0
GESTURE_LESSON_S = 60.0  # at most
_LOOK_EVERY_S = 0.2
_PIECE_S, _MAX_PIECES = 6.0, 40
_MAX_LABELS_NAMED = 20
CANCELLED = "Stopped, so nothing was learnt."
_DROPPED_OUT = "The sensor dropped out, so nothing was learnt. Check its cable or Wi-Fi, and teach again."


@dataclass(frozen=True, slots=True)
class LessonProgress:
    """`detail` is for a person, and gives the outcome at the end."""

    label: str
    phase: Literal["waiting", "countdown", "recording", "done", "failed"]
    progress: float  # through this phase, from 0 to 1
    detail: str
    takes: int = 0  # of a gesture, so far
    wanted_takes: int = 0

    @property
    def is_over(self) -> bool:
        return self.phase in ("done", "failed")


class LiveLesson:
    """Times both phases by the samples, so that they match the wearer however the bytes are delayed."""

    def __init__(
        self, label: str, seconds: float, countdown_s: float, pupil: Callable[[str, Samples], str]
    ) -> None:
        """`pupil` learns from the recording, and says what came of it."""
        if not (MIN_LESSON_S <= seconds <= MAX_LESSON_S and 0 <= countdown_s <= MAX_LESSON_S):
            raise EdgeHarError(
                f"A lesson of {seconds:g} s after a countdown of {countdown_s:g} s is out of range. "
                f"Record {MIN_LESSON_S:g} to {MAX_LESSON_S:g} s, after at most {MAX_LESSON_S:g}."
            )
        self.label = check_name(label, "label")
        self._seconds, self._countdown_s, self._pupil = seconds, countdown_s, pupil
        self._blocks: list[Samples] = []
        self.start_s: float | None = None  # of the recording, in sample time
        self._heard_at_s = time.monotonic()
        self.progress = self._progress_at(-countdown_s)

    def push(self, item: Samples | Status) -> None:
        if self.progress.is_over:
            return
        try:
            if isinstance(item, Status):
                if item.state not in WORKING_STATES:
                    self.progress = LessonProgress(self.label, "waiting", 0.0, item.detail)
            elif len(item):
                self._record(item)
            elif time.monotonic() - self._heard_at_s > MAX_SILENCE_S:
                raise EdgeHarError(_DROPPED_OUT)
        except (EdgeHarError, OSError) as error:
            self.cancel(explain(error))

    def cancel(self, reason: str = CANCELLED) -> None:
        if not self.progress.is_over:
            self.progress, self._blocks = LessonProgress(self.label, "failed", 1.0, reason), []

    def _record(self, samples: Samples) -> None:
        self._heard_at_s = time.monotonic()
        if self.start_s is None:  # the first block may hold seconds from before the lesson
            self.start_s = float(samples.t_s[-1]) + self._countdown_s
        edges_s = self.start_s, self.start_s + self._seconds
        first, end = samples.t_s.searchsorted(edges_s).tolist()
        self._blocks += [samples[first:end]] if end > first else []
        self.progress = self._progress_at(float(samples.t_s[-1]) - self.start_s)
        if end < len(samples) or self._has_enough():
            blocks, self._blocks = self._blocks, []
            end_s = min(edges_s[1], float(samples.t_s[-1]))
            gap_s = np.diff(np.hstack([edges_s[0], *(block.t_s for block in blocks), end_s])).max()
            if gap_s > (LONGEST_HOLE_S if samples.is_lossy else MAX_GAP_S):
                raise EdgeHarError(_DROPPED_OUT)
            said = self._pupil(self.label, Samples.join(blocks))
            self.progress = replace(self.progress, phase="done", progress=1.0, detail=said)

    def _has_enough(self) -> bool:
        return False

    def _progress_at(self, elapsed_s: float) -> LessonProgress:
        if elapsed_s < 0:
            detail = f"Get ready for {self.label}: {_whole(-elapsed_s)}"
            return LessonProgress(self.label, "countdown", 1 + elapsed_s / self._countdown_s, detail)
        left_s = max(self._seconds - elapsed_s, 0)
        detail = f"Keep doing {self.label}: {_whole(left_s)} s to go"
        return LessonProgress(self.label, "recording", 1 - left_s / self._seconds, detail)


class GestureLesson(LiveLesson):
    """Ends as soon as it has caught enough takes."""

    _takes, _looked_at_s = 0, -math.inf

    def _has_enough(self) -> bool:
        return self._takes >= WANTED_TAKES

    def _progress_at(self, elapsed_s: float) -> LessonProgress:
        from edge_har.teaching.takes import takes_in

        if elapsed_s < 0:
            return replace(super()._progress_at(elapsed_s), wanted_takes=WANTED_TAKES)
        if self._blocks and elapsed_s - self._looked_at_s >= _LOOK_EVERY_S:
            self._blocks, self._looked_at_s = [Samples.join(self._blocks)], elapsed_s
            hand = next(iter(taking_part(self._blocks[0], is_gesture=True).values()), self._blocks[0])
            self._takes = min(len(takes_in(hand, has_ended=False)), WANTED_TAKES)
        detail = (
            f"Caught take {self._takes} of {WANTED_TAKES}. Do {self.label} again, then hold still."
            if self._takes
            else f"Do {self.label} once, then hold still."
        )
        share = self._takes / WANTED_TAKES
        return LessonProgress(self.label, "recording", share, detail, self._takes, WANTED_TAKES)


def start_lesson(
    pupil: Callable[..., str],
    label: str,
    seconds: float | None,
    countdown_s: float,
    role: Role | None,
    gesture: bool,
) -> LiveLesson:
    """`pupil` takes the arguments of `learn` that follow the recogniser."""
    kind, usual_s = (GestureLesson, GESTURE_LESSON_S) if gesture else (LiveLesson, LESSON_S)
    taught = partial(pupil, role=role, gesture=gesture)
    return kind(label, usual_s if seconds is None else seconds, countdown_s, taught)


def lesson_in(blocks: Iterable[Samples], label: str, name: str) -> Samples:
    """The rows of a recording that bear this label, or all if none has any, in bounded memory."""
    found: dict[str, _Excerpts] = {}  # by label; only one that may yet be used gathers rows
    wanted = _spelling(label)
    for block in blocks:
        labels = np.full(len(block), "") if block.labels is None else block.labels
        for start, end in pairwise([0, *np.flatnonzero(labels[1:] != labels[:-1]) + 1, len(block)]):
            text = str(labels[start])
            key = label if _spelling(text) == wanted else text
            if key in (label, "") or found.keys() <= {key, ""}:
                found.setdefault(key, _Excerpts()).add(block[start:end])
            elif len(found) < _MAX_LABELS_NAMED:
                found.setdefault(key, _Excerpts())
    others = [key for key in found if key]
    if label not in found and len(others) > 1:
        raise EdgeHarError(
            f"No row of {name} is labelled {label}. Teach one of its labels: {', '.join(others)}."
        )
    if not found:
        raise EdgeHarError(f"{name} holds no samples. Teach from ten seconds of the activity.")
    if label not in found and others:
        warn(f"The rows of {name} that are labelled {others[0]} are taught as {label}.")
    return found[label if label in found else others[0] if others else ""].joined()


class _Excerpts:
    """Pieces from all along a stream: whenever there are too many, every other one goes."""

    def __init__(self) -> None:
        self._pieces: list[list[Samples]] = []
        self._begun, self._stride, self._end_s = 0, 1, -math.inf

    def add(self, samples: Samples) -> None:
        while len(samples):
            if samples.t_s[0] >= self._end_s:
                if len(self._pieces) == _MAX_PIECES and self._begun % self._stride == 0:
                    self._pieces, self._stride = self._pieces[::2], 2 * self._stride
                self._pieces += [[]] if self._begun % self._stride == 0 else []
                self._begun, self._end_s = self._begun + 1, float(samples.t_s[0]) + _PIECE_S
            end = max(int(samples.t_s.searchsorted(self._end_s)), 1)
            if (self._begun - 1) % self._stride == 0:
                self._pieces[-1].append(Samples.join([replace(samples[:end], labels=None)]))  # a copy
            samples = samples[end:]

    def joined(self) -> Samples:
        return Samples.join([part for piece in self._pieces for part in piece])


def _spelling(label: str) -> str:
    return label.strip().casefold().rstrip(".")


def learn(
    recogniser: Recogniser, label: str, samples: Samples, role: Role | None = None, gesture: bool = False
) -> str:
    """Every lesson ends here. Say what was learnt, then any warning."""
    if gesture:
        lesson = recogniser.teach_gesture(label, samples)
        said = f"Learnt the gesture {lesson.label} from {lesson.takes} takes."
    else:
        lesson = recogniser.teach(label, samples, role)
        said = f"Learnt {lesson.label} from {lesson.seconds:.0f} s."
    if lesson.left_out_s >= 1:
        said += f" Left out {lesson.left_out_s:.0f} s that showed something else."
    if lesson.repetitions:
        said += f" It held {lesson.repetitions} repetitions, and sets of it will be counted."
    if lesson.doubt:
        said += f"\nWarning: {lesson.doubt}"
    if lesson.resembles:
        remedy = (
            "Undo it, and choose another shape"
            if gesture
            else "Teach both, or wear the sensor where they differ more"
        )
        said += (
            f"\nWarning: {lesson.label} looks like {lesson.resembles}, so the two may be confused. {remedy}."
        )
    return said


def undo(recogniser: Recogniser, wearer: str) -> str:
    state = recogniser.state()
    if not state.lessons:
        raise EdgeHarError(f"{wearer} has not been taught anything, so there is no lesson to undo.")
    recogniser.restore(replace(state, lessons=state.lessons[:-1]))
    return f"Undid the last lesson of {wearer}, which taught {state.lessons[-1].label}."


def forget(recogniser: Recogniser, wearer: str, label: str) -> str:
    label, taught = check_name(label, "label"), taught_labels(recogniser.lessons)
    label = next((known for known in taught if known.casefold() == label.casefold()), label)
    if label not in taught:
        remedy = f"Name one of: {', '.join(taught)}." if taught else "There is nothing to forget."
        raise EdgeHarError(f"{wearer} has not been taught {label}. {remedy}")
    recogniser.forget(label)
    return f"Forgot what {wearer} taught about {label}."


def answer_without_profile(recogniser: Recogniser, request: dict[str, Any]) -> str:
    if request["do"] == "undo":
        return undo(recogniser, "this wearer")
    if request["do"] == "forget":
        return forget(recogniser, "this wearer", request["label"])
    raise EdgeHarError("This run keeps no profiles. Start it with --wearer NAME.")


def said_in(reply: dict[str, Any]) -> str:
    """What a reply said, after its warnings; or its error."""
    for warning in reply["warnings"]:
        warn(warning)
    if "error" in reply:
        raise EdgeHarError(reply["error"])
    return str(reply["said"])


def taught_labels(lessons: Iterable[Lesson]) -> list[str]:
    return list(dict.fromkeys(lesson.label for lesson in lessons))


def _whole(seconds: float) -> int:
    """Rounded up, but not by the error in a difference of two times."""
    return math.ceil(round(seconds, 6))
