"""The movement that repeats in an exercise, and where a stream shows it again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_har.arrays import F32
from edge_har.signal.samples import Samples
from edge_har.teaching.shapes import Shapes, Stretches, ticked

RATE_HZ = 12.5
SHORTEST_S, LONGEST_S = 0.6, 8.0  # of a repetition
_STEPS, _RATIO = 16, 1.08  # of a shape; and from one length that is tried to the next
_JUDGED_S = 60.0
_KNOCK_MPS2 = 15.0
_LEAST_SIZE_MPS2 = 0.2
_LEAST_RHYTHM = 0.15
_PHASES = 8
_ALIKE = 0.35
# What a match loses for each way in which it differs from the lesson.
_PER_LOG_SIZE, _PER_LOG_PACE, _PER_TILT, _IF_TURNED = 0.12, 0.2, 1.0, 0.3
_HARDER = 0.7  # the power by which acceleration grows with pace


@dataclass(frozen=True)
class Cycle:
    """One repetition, as the mean of those in a lesson."""

    steps_mps2: F32  # axis × step
    ticks: float
    repetitions: int  # in the lesson
    fit: float  # their mean correlation with it


class Match(NamedTuple):
    """A stretch that is more like a cycle than those that end just before and after it."""

    cycle: int
    start: float  # in ticks
    end: int
    score: float  # 1 for the lesson's own mean
    form: F32
    up: F32
    haste: float  # its pace over the lesson's


def softened(acc_mps2: F32) -> F32:
    """A knock against the bar must not outweigh the movement."""
    lengths = np.linalg.norm(acc_mps2, axis=1, keepdims=True)
    soft: F32 = acc_mps2 * np.sqrt(_KNOCK_MPS2 / np.maximum(lengths, _KNOCK_MPS2))
    return soft


def cycle_in(samples: Samples) -> Cycle | None:
    """Of the longest stretch without a gap; none if nothing repeats in it."""
    pieces = [piece.acc_mps2 for piece in ticked(samples, RATE_HZ)]
    return cycle_of(softened(max(pieces, key=len)[: round(_JUDGED_S * RATE_HZ)])) if pieces else None


def cycle_of(acc_mps2: F32) -> Cycle | None:
    if acc_mps2.var(axis=0).sum() < _LEAST_SIZE_MPS2**2 or (period := _period(acc_mps2)) is None:
        return None
    cutter = Stretches(period / 1.35, period * 1.35, _RATIO, _STEPS)
    padded = np.pad(acc_mps2, ((cutter.reach, 2), (0, 0)), "edge")
    ends = np.arange(round(0.7 * period), len(acc_mps2) + 3)
    shapes = cutter.cut(padded, ends + cutter.reach)
    # Any stretch may be the model. The best is the one whose copies fill the lesson most closely.
    usual = int(np.abs(cutter.lengths - period).argmin())
    tried = np.unique(np.linspace(0, len(ends) - 1, 5 * _PHASES).astype(int))
    forms = shapes.forms[tried, usual]
    tilings: list[tuple[float, list[int], list[int]]] = []
    for kept in (_PHASES, 1):
        scores = shapes.likeness(forms) - np.log(cutter.lengths / period)[:, None] ** 2 / 2
        tilings = sorted((_tiling(one, cutter.lengths) for one in np.moveaxis(scores, 2, 0)), reverse=True)
        forms = np.array([shapes.forms[rows, lengths].sum(axis=0) for _, rows, lengths in tilings[:kept]])
        forms /= np.linalg.norm(forms, axis=(1, 2), keepdims=True) + 1e-6
    worth, rows, lengths = tilings[0]
    if len(rows) < 2 or (size_mps2 := np.median(shapes.sizes_mps2[rows, lengths])) < _LEAST_SIZE_MPS2:
        return None
    steps = forms[0] * size_mps2 * _STEPS**0.5 + 9.8 * shapes.ups[rows, lengths].mean(axis=0)[:, None]
    return Cycle(steps, float(np.median(cutter.lengths[lengths])), len(rows), _ALIKE + worth / len(rows))


def _period(acc_mps2: F32) -> int | None:
    """The shortest lag at which the movement repeats nearly as well as at any, as in the YIN pitch finder."""
    if len(acc_mps2) < 3 * SHORTEST_S * RATE_HZ:
        return None
    moved = (acc_mps2[:-2] + 2 * acc_mps2[1:-1] + acc_mps2[2:]) / 4 - acc_mps2.mean(axis=0)
    lengths = np.linalg.norm(moved, axis=1, keepdims=True)
    moved /= np.maximum(lengths / (np.percentile(lengths, 80) + 1e-6), 1)
    lags = np.arange(1, int(min(LONGEST_S * RATE_HZ, 0.6 * len(moved))))
    differences = np.array([np.square(moved[lag:] - moved[:-lag]).mean() for lag in lags]) + 1e-9
    rhythm = 1 - differences * lags / differences.cumsum()
    peaks = np.flatnonzero((rhythm[1:-1] >= rhythm[:-2]) & (rhythm[1:-1] > rhythm[2:])) + 1
    peaks = peaks[(lags[peaks] >= SHORTEST_S * RATE_HZ) & (rhythm[peaks] > _LEAST_RHYTHM)]
    return int(lags[peaks[rhythm[peaks] >= rhythm[peaks].max() / 2][0]]) if len(peaks) else None


def _tiling(scores: F32, lengths: F32) -> tuple[float, list[int], list[int]]:
    """From end × length, the best stretches that hardly overlap: their worth, ends and lengths."""
    chosen, best = scores.argmax(axis=1), scores.max(axis=1)
    spans, rows = lengths[chosen].tolist(), list[int]()
    is_peak = (np.diff(best, prepend=-1) > 0) & (np.diff(best, append=-1) <= 0) & (best > _ALIKE)
    for row in sorted(np.flatnonzero(is_peak).tolist(), key=lambda row: -best[row]):
        if all(abs(row - other) > 0.75 * spans[max(row, other)] for other in rows):
            rows.append(row)
    return float((best[rows] - _ALIKE).sum()), rows, chosen[rows].tolist()


class Matcher:
    def __init__(self, cycles: Sequence[Cycle]) -> None:
        self._ticks = ticks = np.array([cycle.ticks for cycle in cycles], np.float32)
        self._cutter = Stretches(
            max(ticks.min() / 2.2, SHORTEST_S * RATE_HZ), ticks.max() * 1.8, _RATIO, _STEPS
        )
        self._known = Shapes.of(np.array([cycle.steps_mps2 for cycle in cycles], np.float32))
        log_lengths = np.log(self._cutter.lengths[:, None] / ticks)
        self._for_length = _PER_LOG_PACE * log_lengths**2 + (np.abs(log_lengths + 0.1) > 0.7)
        self._log_sizes = np.log(self._known.sizes_mps2) - _HARDER * log_lengths
        self.reach = self._cutter.reach + 2

    def matches(self, acc_mps2: F32, count: int, end: int) -> list[Match]:
        """Those that the last `count` ticks complete. They end at tick `end`, and follow `reach` others."""
        if math.hypot(*np.ptp(acc_mps2, axis=0)) < 2 * _LEAST_SIZE_MPS2:
            return []
        ends = np.arange(len(acc_mps2) - count - 1, len(acc_mps2) + 1)
        shapes, known = self._cutter.cut(acc_mps2, ends), self._known
        as_worn = shapes.likeness(known.forms) - _PER_TILT * (1 - shapes.ups @ known.ups.T)
        scores = np.maximum(as_worn, shapes.likeness_if_turned(known) - _IF_TURNED)
        log_sizes = np.log(shapes.sizes_mps2)[..., None] - self._log_sizes
        scores -= _PER_LOG_SIZE * log_sizes**2 + self._for_length
        scores[shapes.sizes_mps2 < _LEAST_SIZE_MPS2] = 0
        best = scores.max(axis=1)
        found = []
        peaks = (best[1:-1] > np.maximum(best[:-2], _ALIKE)) & (best[1:-1] >= best[2:])
        for row, cycle in (np.argwhere(peaks) + np.array([1, 0])).tolist():
            length, tick = int(scores[row, :, cycle].argmax()), end - count - 1 + row
            start, at = tick - float(self._cutter.lengths[length]), (row, length)
            haste = float(self._ticks[cycle]) / (tick - start)
            form, up = shapes.forms[at].flatten(), shapes.ups[at].copy()
            found.append(Match(cycle, start, tick, float(best[row, cycle]), form, up, haste))
        return found
