"""Scores how like a taught gesture the movement is that has just ended."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_har.adapt.state import Lesson
from edge_har.arrays import F32
from edge_har.teaching.shapes import Shapes, Stretches, averaging, ticked
from edge_har.teaching.takes import LONGEST_S, MOST_TAKES, RATE_HZ, STIR_TICKS, stirs_mps2

_STEPS, _RATIO = 20, 1.1
_PACE = 1.7  # how much slower or quicker than its takes a gesture may be
_SHORTLIST, _LEAST_ROUGH = 10, 0.15
# What a match loses for each way in which it differs from a take, and for movement before and after it.
_PER_LOG_SIZE, _PER_LOG_PACE, _PER_TILT = 0.15, 0.15, 0.5
_IF_STIR_BEFORE, _IF_STIR_AFTER, _CALM_SHARE = 0.4, 1.5, 0.17
_MOST_STIR_AFTER = 0.45
_CHANCE, _CHANCE_PER_LOG_ROUGHNESS = 0.58, 0.09
_LEEWAY, _LEAST_BAR, _HIGHEST_BAR = 0.25, 0.6, 0.77
_AT_BAR = 0.6  # the confidence


class Take(NamedTuple):
    label: str
    acc_mps2: F32  # in ticks


class Sighting(NamedTuple):
    label: str
    start: int  # in ticks
    end: int
    score: float  # 1 for the take itself
    confidence: float


def takes_of(lessons: Sequence[Lesson]) -> list[Take]:
    """Those of the gestures among these lessons."""
    return [
        Take(lesson.label, piece.acc_mps2)
        for lesson in lessons
        if lesson.is_gesture
        for piece in ticked(lesson.samples, RATE_HZ)[:MOST_TAKES]
        if 1 < len(piece.acc_mps2) <= LONGEST_S * RATE_HZ + 2
    ]


def likenesses(takes: Sequence[Take], others: Sequence[Take]) -> F32:
    """Of each take with each of the others."""
    own, known = _shapes(takes), _shapes(others)
    rows, columns = np.indices((len(takes), len(others))).reshape(2, -1)
    fine = _warped_likeness(_tilted(own.forms[rows], own.ups[rows], known.ups[columns]), known.forms[columns])
    scores = fine.reshape(len(takes), -1)
    scores -= _PER_TILT * (1 - own.ups @ known.ups.T)
    scores -= _PER_LOG_SIZE * np.log(own.sizes_mps2[:, None] / known.sizes_mps2) ** 2
    return scores


def agreements(takes: Sequence[Take]) -> F32:
    """How like its nearest fellow each take is."""
    nearest: F32 = (likenesses(takes, takes) - 2 * np.eye(len(takes), dtype=np.float32)).max(axis=1)
    return nearest


def bar_for(takes: Sequence[Take]) -> float:
    """The score that this gesture must reach. Daily life comes nearest to a simple one, by chance."""
    roughness = np.square(np.diff(_shapes(takes).forms, axis=2)).sum() / len(takes)
    by_chance = _CHANCE - _CHANCE_PER_LOG_ROUGHNESS * math.log(roughness + 1e-6)
    usual = float(np.median(agreements(takes[-MOST_TAKES:])))
    return min(max(by_chance, usual - _LEEWAY, _LEAST_BAR), _HIGHEST_BAR)


def _shapes(takes: Sequence[Take]) -> Shapes:
    return Shapes.of(np.array([acc.T @ averaging(len(acc), _STEPS) for _, acc in takes]))


class Spotter:
    def __init__(self, takes: Sequence[Take]) -> None:
        self._labels, self._known = [take.label for take in takes], _shapes(takes)
        bars = {label: bar_for([one for one in takes if one.label == label]) for label in set(self._labels)}
        self._bars = np.array([bars[label] for label in self._labels], np.float32)
        self._least_mps2 = float(self._known.sizes_mps2.min()) / 3
        self._ticks = np.array([len(take.acc_mps2) for take in takes], np.float32)
        self._cutter = Stretches(max(self._ticks.min() / _PACE, 4), self._ticks.max() * _PACE, _RATIO, _STEPS)
        log_paces = np.log(self._cutter.lengths[:, None] / self._ticks)
        self._for_pace = _PER_LOG_PACE * log_paces**2 + (np.abs(log_paces) > math.log(_PACE))
        self._log_sizes = np.log(self._known.sizes_mps2) - log_paces / 2
        self.reach = self._cutter.reach + 2 * STIR_TICKS

    def is_rest(self, acc_mps2: F32) -> bool:
        return math.hypot(*np.ptp(acc_mps2, axis=0)) < 2 * self._least_mps2

    def sightings(self, acc_mps2: F32, count: int, end: int) -> list[Sighting]:
        """At each of the last `count` ticks, the best of those that pass their bar.

        The rows end at tick `end`, and begin with `reach` earlier ones. A sighting ends `STIR_TICKS` before.
        """
        if self.is_rest(acc_mps2):
            return []
        stirs, lengths = stirs_mps2(acc_mps2), self._cutter.lengths.round().astype(int)
        ends = np.arange(len(acc_mps2) - count + 1, len(acc_mps2) + 1) - STIR_TICKS
        sums, starts, half = stirs.cumsum(), ends[:, None] - lengths, STIR_TICKS // 2
        during = (sums[ends - half - 1, None] - sums[starts - half - 1]) / lengths + 1e-3
        before, after = stirs[starts - STIR_TICKS] / during, stirs[ends, None] / during
        for_stirs = _IF_STIR_BEFORE * (before - _CALM_SHARE).clip(0, 1)
        for_stirs += _IF_STIR_AFTER * (after - _CALM_SHARE).clip(0, 1)
        if not (
            calms := (after.min(axis=1) < _MOST_STIR_AFTER) & (during.max(axis=1) > self._least_mps2 / 3)
        ).any():
            return []
        ends, shapes = ends[calms], self._cutter.cut(acc_mps2, ends[calms])
        costs = self._for_pace + for_stirs[calms, :, None].astype(np.float32)
        costs += _PER_LOG_SIZE * (np.log(shapes.sizes_mps2)[..., None] - self._log_sizes) ** 2
        costs += _PER_TILT * (1 - shapes.ups @ self._known.ups.T)
        costs[shapes.sizes_mps2 < self._least_mps2] = 2
        rough = shapes.likeness(self._known.forms) - costs
        by_take = rough.max(axis=1)
        rows, takes = np.nonzero(by_take >= np.sort(by_take)[:, -_SHORTLIST:][:, :1].clip(_LEAST_ROUGH))
        if not len(rows):
            return []
        spans = rough[rows, :, takes].argmax(axis=1)
        forms = _tilted(shapes.forms[rows, spans], shapes.ups[rows, spans], self._known.ups[takes])
        scores = _warped_likeness(forms, self._known.forms[takes]) - costs[rows, spans, takes]
        best: dict[int, Sighting] = {}
        for index in np.lexsort((scores, rows)).tolist():
            score, bar = float(scores[index]), float(self._bars[takes[index]])
            if score > bar:
                tick = end - len(acc_mps2) + int(ends[rows[index]])
                confidence = round(_AT_BAR + (1 - _AT_BAR) * math.tanh((score - bar) / 0.1), 4)
                start = tick - int(lengths[spans[index]])
                best[tick] = Sighting(self._labels[takes[index]], start, tick, score, confidence)
        return list(best.values())


def _tilted(forms: F32, ups: F32, onto: F32) -> F32:
    """Turned the shortest way that takes `ups` onto the others, which is by two reflections."""
    for normal in (ups + onto, onto):
        squared = np.square(normal).sum(axis=1)[:, None, None] + 1e-6
        forms = forms - 2 * normal[:, :, None] * (normal[:, None, :] @ forms) / squared
    return forms


def _warped_likeness(forms: F32, others: F32) -> F32:
    """Dynamic time warping of each pair, in which neither may run more than twice as fast as the other."""
    costs = np.square(forms).sum(axis=1)[:, :, None] + np.square(others).sum(axis=1)[:, None, :]
    costs = np.ascontiguousarray((costs - 2 * forms.swapaxes(1, 2) @ others).transpose(1, 2, 0))
    totals = np.full((_STEPS + 2, _STEPS + 2, len(forms)), np.inf, np.float32)
    totals[1, 1] = 0
    wide, tall = 0.75 * (costs + np.roll(costs, 1, axis=1)), 0.75 * (costs + np.roll(costs, 1, axis=0))
    for row in range(_STEPS):
        best = np.minimum(totals[row + 1, 1:-1] + costs[row], totals[row + 1, :-2] + wide[row])
        np.minimum(best, totals[row, 1:-1] + tall[row], out=totals[row + 2, 2:])
    likeness: F32 = 1 - totals[-1, -1] / 2
    return likeness
