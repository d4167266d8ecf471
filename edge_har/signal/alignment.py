"""Finds how one recording's clock runs against another's, from when the body moved and when it rested."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from edge_har.arrays import F64
from edge_har.signal.samples import ACC, Samples

BIN_S = 0.25
MOST_OFFSET_S, MOST_DRIFT = 120.0, 0.025
_SMOOTHING = np.hanning(9) / np.hanning(9).sum()  # over two steps, so that their phase does not count
_REST_MPS2 = 0.1
_LONGEST_S = 62 * 86400.0
_LONGEST_REACH_S = 3600.0
_SHORTEST_PIECE_S, _LONGEST_PIECE_S, _MOST_PIECES = 20.0, 90.0, 120
_LEAST_SPREAD = 0.3  # of a piece's log-movement: with less, nothing in it starts or stops
_ALIKE, _MOSTLY_ALIKE, _CLEARLY_BETTER = 0.7, 0.4, 0.1  # correlations
_NEAR_S, _LEAST_PIECES, _NEGLIGIBLE_S = 1.0, 3, 0.5


class Line(NamedTuple):
    """Turns a recording's times into another's."""

    offset_s: float
    drift: float = 0.0

    def at(self, t_s: F64) -> F64:
        return t_s * (1 + self.drift) + self.offset_s


def movement(blocks: Iterable[Samples]) -> F64:
    """How much the sensor moves in each `BIN_S` from time 0, as a logarithm. It is NaN in a gap."""
    sums = np.zeros((3, 1024), np.float64)
    count = 0
    for block in blocks:
        if block.t_s[-1] > _LONGEST_S or not block.has(ACC):
            break
        bins = (block.t_s / BIN_S).astype(np.intp)
        if (count := int(bins[-1]) + 1) > sums.shape[1]:
            sums = np.pad(sums, ((0, 0), (0, count // 2 + count - sums.shape[1])))
        lengths = np.linalg.norm(block.columns(ACC), axis=1).astype(np.float64)
        for row, weights in zip(sums, (None, lengths, lengths**2), strict=True):
            row[bins[0] : count] += np.bincount(bins - bins[0], weights)
    if count < len(_SMOOTHING):
        return np.empty(0)
    counts, totals, squares = (np.convolve(row[:count], _SMOOTHING, "same") for row in sums)
    counts[sums[0, :count] == 0] = np.nan
    logs: F64 = np.log(_REST_MPS2 + np.sqrt(np.abs(squares / counts - (totals / counts) ** 2)))
    return logs


def align(own: F64, other: F64, given: Line) -> Line:
    """The line on which two `movement`s agree. The `given` one stands unless another is clearly better."""
    size = round(np.clip(len(own) * BIN_S / 12, _SHORTEST_PIECE_S, _LONGEST_PIECE_S) / BIN_S)
    starts = [
        at for at in range(0, len(own) - size + 1, size // 2) if own[at : at + size].std() > _LEAST_SPREAD
    ]
    starts = starts[:: len(starts) // _MOST_PIECES + 1]
    if len(starts) < _LEAST_PIECES or not np.isfinite(other).any():
        return given
    other = np.where(np.isnan(other), np.nanmean(other), other)
    middles_s = (np.array(starts) + size / 2) * BIN_S
    curves = []  # for each piece: where its middle might lie in the other, and how alike they then are
    for at, middle_s, expected_s in zip(starts, middles_s, given.at(middles_s), strict=True):
        reach_s = min(MOST_OFFSET_S + MOST_DRIFT * middle_s, _LONGEST_REACH_S)
        first, stop = (
            max(round((expected_s + way * reach_s) / BIN_S + way * size / 2), 0) for way in (-1, 1)
        )
        alike = _correlations(own[at : at + size], other[first:stop])
        curves.append(((first + size / 2 + np.arange(len(alike))) * BIN_S, alike))
    peaks = [
        (s, at_s[c.argmax()]) for s, (at_s, c) in zip(middles_s, curves, strict=True) if c.max() > _ALIKE
    ]
    if not (found := _line_through(peaks)):
        return given

    def likeness(line: Line) -> float:
        pairs = zip(line.at(middles_s), curves, strict=True)
        return float(np.mean([np.interp(t_s, at_s, alike, 0, 0) for t_s, (at_s, alike) in pairs]))

    differs = np.abs(found.at(middles_s) - given.at(middles_s)).max() > _NEGLIGIBLE_S
    return (
        found
        if differs and likeness(found) > max(likeness(given) + _CLEARLY_BETTER, _MOSTLY_ALIKE)
        else given
    )


def _correlations(piece: F64, stretch: F64) -> F64:
    """Pearson's, at each place in the stretch."""
    if len(stretch) < (size := len(piece)):
        return np.zeros(1)
    sums, squares = (np.cumsum(np.append(0.0, values)) for values in (stretch, stretch**2))
    variances = (squares[size:] - squares[:-size]) / size - ((sums[size:] - sums[:-size]) / size) ** 2
    spreads = np.sqrt(np.maximum(variances, (_LEAST_SPREAD / 3) ** 2)) * piece.std()
    alike: F64 = np.correlate(stretch, piece - piece.mean()) / size / spreads
    return alike


def _line_through(points: list[tuple[float, float]]) -> Line | None:
    """The line that most of them lie near, since a piece may match another moment as well as its own."""
    if len(points) < _LEAST_PIECES:
        return None
    own_s, other_s = np.array(points).T
    lags_s, near = other_s - own_s, np.zeros(0, bool)
    for first in range(len(points) - 1):
        drifts = (lags_s[first + 1 :] - lags_s[first]) / (own_s[first + 1 :] - own_s[first])
        drifts = np.append(drifts[np.abs(drifts) <= MOST_DRIFT], 0.0)
        fits = np.abs(lags_s[first] + drifts[:, None] * (own_s - own_s[first]) - lags_s) <= _NEAR_S
        near = max(near, fits[fits.sum(axis=1).argmax()], key=np.count_nonzero)
    if np.count_nonzero(near) < max(_LEAST_PIECES, len(points) / 3):
        return None
    drift, offset_s = np.polyfit(own_s[near], lags_s[near], 1).tolist()
    if abs(drift) * np.ptp(own_s[near]) < _NEGLIGIBLE_S:  # too little to carry beyond the pieces
        return Line(float(lags_s[near].mean()))
    return Line(offset_s, drift)
