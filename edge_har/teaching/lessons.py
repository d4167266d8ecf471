"""Lessons as a model reads them: their windows, their examples, and which of them a window is like."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar, get_args

import numpy as np

from edge_har.adapt.state import Lesson
from edge_har.arrays import F32, Bools
from edge_har.errors import EdgeHarError
from edge_har.model.manifest import Manifest, Role, roles_by_name
from edge_har.signal.resample import REACH_SAMPLES
from edge_har.signal.samples import MIN_RATE_HZ, Samples
from edge_har.signal.window import Mode, Window

MAX_WINDOWS = 40  # of one lesson
WANTED_TAKES = 5  # of a gesture
MAX_KEPT_S = 120.0
_EXCERPTS = 20
_MOST_EXAMPLES, _FEWEST_A_LESSON = 400, 4  # more would drive the network out of the cache at every hop
_REACH = 1.4  # of a lesson, on top of its own spread
_REACH_PER_LOG_LESSON = 1.2  # the more has been taught, the likelier it is that a window is some of it
_MOST_FOR_TILT = 0.3
_USUAL_LENGTH = 2.5
# Less is asked of a new label, since a known one that needs teaching has been shown to be easily confused.
_CLOSE_IF_KNOWN, _CLOSE_IF_NEW, _CLOSE_IF_TWIN = 0.5, 1.0, 2.6
_MISTAKEN = 0.05
_BOUT_WINDOWS = 6
_TWO_ACTIVITIES, _BY_CHANCE = 4.5, 60.0  # how far apart their means lie; further, if there are few windows
_TAKEN_FOR = 0.8
_STAY, _EVIDENCE = 0.95, 1.5  # the chance that a lesson goes on, and the weight of one window
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class LessonReport:
    """What came of teaching."""

    label: str
    windows: int
    seconds: float
    resembles: str | None  # a label that it may be confused with
    left_out_s: float = 0.0  # of some other activity
    takes: int = 0  # of a gesture
    repetitions: int = 0  # of an exercise; without any, none will be counted
    doubt: str | None = None  # a warning, for a person


@dataclass(frozen=True)
class Learnt:
    """What has been learnt about a wearer, in plain facts."""

    seen_s: dict[str, float]  # by label: how much of it the adaptation rests on
    taught_s: dict[str, float]  # by label

    def sentences(self) -> list[str]:
        seen = ", ".join(f"{label} ({_duration(s)})" for label, s in self.seen_s.items())
        taught = ", ".join(f"{label} ({_duration(s)})" for label, s in self.taught_s.items())
        return [
            f"Has adapted to this wearer's {seen}." if seen else "Has not adapted to this wearer yet.",
            f"Was taught {taught}." if taught else "Has not been taught anything.",
        ]


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def may_be_exercise(label: str, manifest: Manifest, lesson: Lesson | None = None) -> bool:
    """Whether repetitions are counted: not for rest or a gait, and for jumping only if it was taught."""
    if lesson.is_gesture or lesson.role if lesson else label == "jumping":
        return False
    return not (label in manifest.roles or label == "cycling" or roles_by_name([label], get_args(Role)))


def excerpts(samples: Samples) -> Samples:
    """A long recording as short pieces from all along it, which bounds a profile's size."""
    if not len(samples) or duration_s(samples) <= MAX_KEPT_S:
        return samples
    starts_s = samples.t_s[np.linspace(0, len(samples), _EXCERPTS, endpoint=False).astype(int)]
    edges = samples.t_s.searchsorted((starts_s, starts_s + MAX_KEPT_S / _EXCERPTS))
    return Samples.join([samples[start:stop] for start, stop in edges.T.tolist()])


def duration_s(samples: Samples) -> float:
    """Without the gaps."""
    steps_s = np.diff(samples.t_s)
    return float(steps_s[(steps_s > 0) & (steps_s < 1)].sum())


def windows_of(samples: Samples, manifest: Manifest) -> list[Window]:
    """A lesson's sound windows; none if it lacks a channel that this model needs."""
    samples = replace(samples, is_lossy=False)  # as it will be when it is read from a profile
    try:
        windows = manifest.windower(max(manifest.window_samples // 6, 1)).push(excerpts(samples))
    except EdgeHarError:
        return []
    return [window for window in windows if window.trusted]


def evenly(items: list[_Item], most: int) -> list[_Item]:
    return [items[i] for i in np.linspace(0, len(items) - 1, min(len(items), most)).astype(int)]


def main_activity(log_probabilities: F32, embeddings: F32) -> Bools:
    """Which of a lesson's windows show the activity that most of them show."""
    # Two gaits lie close together, so the network's verdict counts too.
    points = np.hstack((tempered(embeddings), math.sqrt(2) * np.exp(log_probabilities)), dtype=np.float32)
    main, apart = np.ones(len(points), bool), _TWO_ACTIVITIES + _BY_CHANCE / len(points)
    while main.sum() > 3:  # split them in two along their widest direction, while the parts lie far apart
        centred = points[main] - points[main].mean(axis=0)
        places = centred @ np.linalg.svd(centred, full_matrices=False)[2][0]
        if np.ptp(places) ** 2 < apart:
            break
        upper = places > 0
        for _ in range(5):
            upper = places > (places[upper].mean() + places[~upper].mean()) / 2
        if (places[upper].mean() - places[~upper].mean()) ** 2 < apart:
            break
        main[main.copy()] = upper if upper.mean() > 0.5 else ~upper
    return main


def within(samples: Samples, windows: list[Window], manifest: Manifest) -> Samples:
    """The samples that these windows were made from."""
    kept = np.zeros(len(samples), bool)
    span_s = (manifest.window_samples + 2 * REACH_SAMPLES) / manifest.rate_hz
    for end_s in (window.t_s for window in windows):
        kept |= (samples.t_s >= end_s - span_s) & (samples.t_s <= end_s + 1 / MIN_RATE_HZ)
    return replace(samples, t_s=samples.t_s[kept], values=samples.values[kept])


@dataclass(frozen=True)
class Examples:
    """One lesson as the network reads it."""

    label: str
    embeddings: dict[Mode, F32]
    probabilities: F32  # the network's mean
    up: F32 | None  # gravity's direction, where the embedding ignores it
    posture_of: str | None  # for a posture, the label of rest that it divides

    def twin(self, known: Sequence[str]) -> str | None:
        """For a new label, the class that the network cannot tell it from."""
        is_twin = self.label not in known and self.probabilities.max() > _TAKEN_FOR
        return known[int(self.probabilities.argmax())] if is_twin else None


class Gallery:
    """Lessons gathered into arrays, so that a window costs the same few calls however many there are."""

    def __init__(self, lessons: Sequence[Examples], mode: Mode, manifest: Manifest) -> None:
        each = [tempered(lesson.embeddings[mode]) for lesson in lessons]
        # Halfway to their mean, examples keep the lesson's variety without the noise of single windows.
        most = max(_MOST_EXAMPLES // len(each), _FEWEST_A_LESSON)
        kept = [(np.array(evenly(list(points), most)) + points.mean(axis=0)) / 2 for points in each]
        examples = np.concatenate(kept)
        self._slopes, self._squares = np.ascontiguousarray(-2 * examples.T), np.square(examples).sum(axis=1)
        self._starts = np.cumsum([0, *map(len, kept[:-1])])
        spreads = [np.median(np.square(points - points.mean(axis=0)).sum(axis=1)) for points in each]
        self.reaches = _REACH + np.array(spreads, np.float32)
        self._ups = None if lessons[0].up is None else 10 * np.array([lesson.up for lesson in lessons])
        self._crowding = _REACH_PER_LOG_LESSON * math.log(len(lessons))
        self._labels = [lesson.posture_of or lesson.label for lesson in lessons]
        self._means = np.array([points.mean(axis=0) for points in each])
        # The mean of a varied lesson is poorly known, and may lie on a neighbour.
        limits = [
            [_limit(lesson, rival, self._labels, manifest) for rival in manifest.labels] for lesson in lessons
        ]
        self._limits = limits * np.maximum(spreads, 0.5)[:, None] ** -0.6
        self._bout_label: str | None = None
        self._bout_mean, self._bout_windows = np.zeros_like(self._means[0]), 0

    def overrules(self, rival: int, point: F32, up: F32, follows_gap: bool, belief: F32) -> bool:
        """Whether this window's bout is so like its lesson that class `rival` must give way.

        It also brings the belief up to date: that in each lesson, and last that in none of them.
        """
        distances = self.distances(point)
        if self._ups is not None:
            # Only relative to the best match, so that a sensor turned another way costs all lessons alike.
            tilts = np.minimum(10 - self._ups.dot(up), _MOST_FOR_TILT)
            tilts -= tilts[distances.argmin()]
            distances += tilts
        best = int(distances.argmin())
        nearest, reach = distances.item(best), self.reaches.item(best) + self._crowding
        _follow(belief, distances, min(nearest, reach), reach, follows_gap)
        label = self._labels[best] if nearest <= reach else None
        goes_on = label == self._bout_label and not follows_gap
        self._bout_label, self._bout_windows = label, min(goes_on * self._bout_windows + 1, _BOUT_WINDOWS)
        if label is None:
            return bool(self._limits.item(best, rival) == math.inf)
        # Single windows of two gaits overlap, but their means over a few seconds stay apart.
        self._bout_mean += (point - self._bout_mean) / self._bout_windows
        offset = self._bout_mean - self._means[best]
        return bool(offset.dot(offset) < self._limits.item(best, rival))

    def distances(self, point: F32) -> F32:
        """From a tempered embedding to the nearest example of each lesson, squared."""
        nearest: F32 = np.minimum.reduceat(point.dot(self._slopes) + self._squares, self._starts)
        nearest += point.dot(point)
        return nearest


def _follow(belief: F32, distances: F32, least: float, reach: float, follows_gap: bool) -> None:
    """One step of a forward filter, in as few calls as it can be done."""
    belief *= 0 if follows_gap else _STAY
    belief += (1 - _STAY) / len(belief)
    belief[:-1] *= np.exp((least - distances) * _EVIDENCE)
    belief[-1] *= math.exp((least - reach) * _EVIDENCE)
    belief /= belief.sum()


def _limit(lesson: Examples, rival: str, taught: Sequence[str], manifest: Manifest) -> float:
    """How near a bout's mean must come to the lesson's, to overrule this class."""
    label = lesson.posture_of or lesson.label
    # A movement that was taught competes with others through its own lessons.
    if rival == label or manifest.roles.get(rival) == "other" or (rival in taught and not lesson.posture_of):
        return math.inf
    if label not in manifest.labels:
        return _CLOSE_IF_TWIN if rival == lesson.twin(manifest.labels) else _CLOSE_IF_NEW
    # Where the network made no such mistake during the lesson, there is none to correct.
    return _CLOSE_IF_KNOWN if lesson.probabilities[manifest.labels.index(rival)] > _MISTAKEN else 0.0


def tempered(embeddings: F32) -> F32:
    """Vigorous movement lies far out and varies more; this draws it in, so that one reach fits all."""
    if embeddings.ndim == 1:
        return embeddings * math.sqrt(_USUAL_LENGTH / (math.sqrt(embeddings.dot(embeddings)) + 1e-6))
    points: F32 = embeddings * np.sqrt(_USUAL_LENGTH / (np.linalg.norm(embeddings, axis=1)[:, None] + 1e-6))
    return points
