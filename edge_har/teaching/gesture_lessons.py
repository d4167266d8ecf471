"""Checks the takes of a gesture, and notices a gesture that is taught as an activity."""

import math
from collections.abc import Sequence

import numpy as np

from edge_har.adapt.state import Lesson
from edge_har.errors import EdgeHarError
from edge_har.signal.samples import Samples
from edge_har.teaching.gestures import Take, agreements, bar_for, likenesses, takes_of
from edge_har.teaching.lessons import WANTED_TAKES, LessonReport, duration_s
from edge_har.teaching.shapes import ticked
from edge_har.teaching.takes import LONGEST_S, MOST_TAKES, RATE_HZ, STIR_TICKS, stirs_mps2, takes_in

_LEAST_TAKES = 3
_LEAST_AGREEMENT, _ODD_BY, _TOO_NEAR = 0.5, 0.2, 0.1
_BRIEF_S, _MOST_MOVING, _RESTING_MPS2, _BRISK_MPS2 = 2.0, 0.7, 0.3, 1.3


def gesture_lesson(label: str, samples: Samples, known: Sequence[Lesson]) -> tuple[Lesson, LessonReport]:
    cuts = takes_in(samples)[:MOST_TAKES]
    if len(cuts) < _LEAST_TAKES:
        raise EdgeHarError(
            f"Nothing was learnt about {label}: it takes {_LEAST_TAKES} takes or more, and there were "
            f"{len(cuts)}. Make the gesture {WANTED_TAKES} times, each within {LONGEST_S:g} s, and hold "
            "still for a second between them."
        )
    agreement = agreements(takes := _takes(label, cuts))
    kept = np.flatnonzero(agreement >= _LEAST_AGREEMENT).tolist()
    if len(kept) < _LEAST_TAKES:
        raise EdgeHarError(
            f"Nothing was learnt about {label}: its takes are unlike each other. "
            "Start each from the same pose, and make it the same way."
        )
    # One that differs less may be another way in which the wearer will make it.
    odd = np.flatnonzero(agreement < max(_LEAST_AGREEMENT, float(np.median(agreement)) - _ODD_BY)).tolist()
    fates = {True: "was kept; if it was a slip, undo the lesson", False: "was left out"}
    doubt = (
        " ".join(f"Take {index + 1} is unlike the rest, and {fates[index in kept]}." for index in odd) or None
    )
    lesson = Lesson(label, Samples.join([cuts[index] for index in kept]), is_gesture=True)
    twin = _look_alike([takes[index] for index in kept], float(np.median(agreement[kept])), takes_of(known))
    return lesson, LessonReport(label, 0, duration_s(lesson.samples), twin, takes=len(kept), doubt=doubt)


def doubt_about_activity(label: str, samples: Samples) -> str | None:
    """A warning if it may be a gesture; an error if it surely is, since it would be learnt as rest."""
    cuts, whole_s = takes_in(samples), duration_s(samples)
    # At either end, the wearer may be getting into place.
    inner = [cut for cut in cuts if cut.t_s[0] > samples.t_s[0] + 1 and cut.t_s[-1] < samples.t_s[-1] - 0.5]
    lengths_s = [duration_s(cut) for cut in cuts]
    if not inner or sum(lengths_s) > _MOST_MOVING * whole_s or _stir_between(samples, cuts) > _RESTING_MPS2:
        return None
    takes = _takes(label, inner[:MOST_TAKES])
    if np.median([math.sqrt(take.acc_mps2.var(axis=0).sum()) for take in takes]) < _BRISK_MPS2:
        return None  # a push-up hardly moves the wrist
    are_alike = len(takes) > 1 and np.median(agreements(takes)) > _LEAST_AGREEMENT
    if are_alike and np.median(lengths_s) < _BRIEF_S and sum(lengths_s) < whole_s / 2:
        raise EdgeHarError(
            f"Nothing was learnt about {label}: brief movements with pauses between them look like a "
            "gesture. Teach it as one, with --gesture. If it is an exercise, do it without the pauses."
        )
    if are_alike or len(cuts) == 1:
        return f"{label} may be a gesture. If it is, undo this lesson, and teach it with --gesture."
    return None


def _stir_between(samples: Samples, cuts: Sequence[Samples]) -> float:
    """In m/s². It is large if these are only the peaks of a movement that goes on."""
    stirs: list[float] = []
    for piece in (one for one in ticked(samples, RATE_HZ) if len(one.acc_mps2) >= STIR_TICKS):
        own = stirs_mps2(piece.acc_mps2)
        t_s = (piece.first_tick + STIR_TICKS / 2 + np.arange(len(own))) / RATE_HZ
        stirs += own[~np.any([(cut.t_s[0] <= t_s) & (t_s <= cut.t_s[-1]) for cut in cuts], axis=0)].tolist()
    return float(np.median(stirs)) if stirs else 0.0


def _takes(label: str, cuts: Sequence[Samples]) -> list[Take]:
    return [Take(label, ticked(cut, RATE_HZ)[0].acc_mps2) for cut in cuts]


def _look_alike(takes: Sequence[Take], agreement: float, known: Sequence[Take]) -> str | None:
    nearest: dict[str, float] = {}
    for label in {take.label for take in known} - {takes[0].label}:
        theirs = [take for take in known if take.label == label]
        if (score := float(np.median(likenesses(takes, theirs).max(axis=1)))) > agreement - _TOO_NEAR:
            nearest |= {label: score} if score > bar_for(theirs) else {}
    return max(nearest, key=nearest.__getitem__, default=None)
