"""A lesson from a live stream: a countdown, the recording, and what came of it."""

import math
import time
from collections.abc import Callable

import numpy as np

from edge_har.errors import EdgeHarError, explain
from edge_har.names import check_name
from edge_har.outputs import LessonProgress
from edge_har.recogniser import Recogniser
from edge_har.signal.samples import Samples

MIN_LESSON_S = 3.0
MAX_LESSON_S = 600.0
MAX_GAP_S = 1.0
MAX_SILENCE_S = 10.0


class LiveLesson:
    """Times both phases by the samples, so that they match the wearer however the bytes are delayed."""

    def __init__(
        self, label: str, seconds: float, countdown_s: float, pupil: Callable[[str, Samples], list[str]]
    ) -> None:
        """`pupil` learns from the recording, and says what came of it."""
        if not (MIN_LESSON_S <= seconds <= MAX_LESSON_S and 0 <= countdown_s <= MAX_LESSON_S):
            raise EdgeHarError(
                f"A lesson of {seconds:g} s after a countdown of {countdown_s:g} s is out of range. "
                f"Record {MIN_LESSON_S:g} to {MAX_LESSON_S:g} s, after at most {MAX_LESSON_S:g}."
            )
        self.label = check_name(label, "label")
        self._seconds, self._countdown_s, self._pupil = seconds, countdown_s, pupil
        self._outcome: LessonProgress | None = None
        self._blocks: list[Samples] = []
        self._start_s: float | None = None  # of the recording, in sample time
        self._elapsed_s = -countdown_s
        self._heard_at_s = time.monotonic()

    def push(self, samples: Samples) -> None:
        if self._outcome:
            return
        try:
            if (recording := self._record(samples)) is not None:
                self._outcome = LessonProgress(
                    self.label, "done", 1.0, "\n".join(self._pupil(self.label, recording))
                )
                self._blocks = []
        except (EdgeHarError, OSError) as error:
            self.cancel(explain(error))

    def cancel(self, reason: str = "Stopped, so nothing was learnt.") -> None:
        """End the lesson, unless it is over already."""
        self._outcome = self._outcome or LessonProgress(self.label, "failed", 1.0, reason)
        self._blocks = []

    def _record(self, samples: Samples) -> Samples | None:
        """Return the recording once it is whole."""
        if not len(samples):
            if time.monotonic() - self._heard_at_s > MAX_SILENCE_S:
                raise _dropped_out()
            return None
        self._heard_at_s = time.monotonic()
        if self._start_s is None:
            self._start_s = float(samples.t_s[0]) + self._countdown_s
        first, end = np.searchsorted(samples.t_s, [self._start_s, self._start_s + self._seconds]).tolist()
        self._blocks.append(samples[first:end])
        self._elapsed_s = float(samples.t_s[-1]) - self._start_s
        if end == len(samples):
            return None
        blocks = [block for block in self._blocks if len(block)]
        times_s = np.hstack([self._start_s, *(block.t_s for block in blocks), self._start_s + self._seconds])
        if np.diff(times_s).max() > MAX_GAP_S:
            raise _dropped_out()
        return Samples.join(blocks)

    @property
    def progress(self) -> LessonProgress:
        if self._outcome:
            return self._outcome
        if self._elapsed_s < 0:
            detail = f"Get ready for {self.label}: {_whole(-self._elapsed_s)}"
            return LessonProgress(self.label, "countdown", 1 + self._elapsed_s / self._countdown_s, detail)
        left_s = max(self._seconds - self._elapsed_s, 0)
        detail = f"Keep doing {self.label}: {_whole(left_s)} s to go"
        return LessonProgress(self.label, "recording", 1 - left_s / self._seconds, detail)


def learn(recogniser: Recogniser, label: str, samples: Samples) -> list[str]:
    """Every lesson ends here. Say what was learnt, then any warning."""
    lesson = recogniser.teach(label, samples)
    lines = [f"Learnt {lesson.label} from {lesson.seconds:.0f} s."]
    if lesson.resembles:
        lines.append(
            f"Warning: {lesson.label} looks like {lesson.resembles}, so the two may be confused. "
            "Teach both, or wear the sensor where they differ more."
        )
    return lines


def _whole(seconds: float) -> int:
    """Rounded up, but not by the error in a difference of two times."""
    return math.ceil(round(seconds, 6))


def _dropped_out() -> EdgeHarError:
    return EdgeHarError(
        "The sensor dropped out during the lesson, so nothing was learnt. Check its cable and teach again."
    )
