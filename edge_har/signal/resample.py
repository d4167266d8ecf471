"""Anti-aliased resampling of unevenly timed samples onto an even grid."""

import math
from functools import lru_cache

import numpy as np

from edge_har.arrays import F32, F64
from edge_har.signal.samples import Samples

REACH_SAMPLES = 4  # half the low-pass filter's length, at the output rate
ROWS_AT_ONCE = 8192  # enough to make numpy's calls cheap, and few enough to stay in the processor's cache
_CUTOFF = 0.42  # of the output rate
_MAX_OVERSAMPLING = 128
_BLOCK_SAMPLES = 64
_MAX_VALUE = 1e9  # nothing a sensor measures, and its square still fits a float32


def gap_starts(t_s: F64, rate_hz: float) -> list[int]:
    """Indices of the samples that follow a gap, or a step back in time."""
    longest_s = max(0.4, 3 / rate_hz)
    steps_s = t_s[1:] - t_s[:-1]
    if not len(steps_s) or (steps_s[steps_s.argmax()] <= longest_s and steps_s[steps_s.argmin()] >= 0):
        return []
    starts: list[int] = (np.flatnonzero((steps_s > longest_s) | (steps_s < 0)) + 1).tolist()
    return starts


def without_bad_values(t_s: F64, values: F32, required: int) -> tuple[F64, F32]:
    """Drop rows that lack a time or one of the first `required` columns; other bad values become NaN."""
    if np.vdot(values, values) < _MAX_VALUE**2 and math.isfinite(np.vdot(t_s, t_s)):
        return t_s, values
    good = np.abs(values) < _MAX_VALUE
    rows = good[:, :required].all(axis=1) & np.isfinite(t_s)
    return t_s[rows], np.where(good, values, np.float32("nan"))[rows]


def resample_blocks(
    t_s: F64, values: F32, starts_s: F64, count: int, rate_hz: float, first_row: int = 0
) -> F32:
    """`count` samples from each start on, a block after the other. Each reads only within the filter's reach.

    Input is interpolated onto a grid twice as fine as itself, and filtered down from there. Input
    no faster than the output cannot alias, and is only interpolated. `first_row` is the place of this input
    in its stream: counted from there, a block rounds alike however much input comes with it.
    """
    edges = t_s.searchsorted(starts_s[:, None] + _reach_s(count, rate_hz), "right")
    edges -= 1
    edges_s = t_s.take(edges, mode="clip")
    factors = [
        _oversampling((last - max(first, 0)) / ((last_s - first_s) * rate_hz)) if last_s > first_s else 1
        for (first, last), (first_s, last_s) in zip(edges.tolist(), edges_s.tolist(), strict=True)
    ]
    even = np.empty((len(starts_s), count, values.shape[1]), np.float32)
    rows = np.arange(first_row, first_row + len(t_s), dtype=np.float64)
    rises = np.zeros(values.shape, np.float32)
    np.subtract(values[1:], values[:-1], out=rises[:-1])
    for factor in (found := set(factors)):
        offsets_s, low_pass = _filter(count, factor, rate_hz)
        chosen = np.flatnonzero(np.equal(factors, factor)) if len(found) > 1 else slice(None)
        position = np.interp(np.minimum(starts_s[chosen, None] + offsets_s, edges_s[chosen, 1:]), t_s, rows)
        position -= first_row
        before = position.astype(np.intp)
        fine = rises.take(before, axis=0, mode="clip")
        shares = (position - before).astype(np.float32)
        fine *= shares[..., None]
        if not math.isfinite(np.vdot(fine, fine)):  # the sample after one that is hit exactly has no say
            fine[shares == 0] = 0
        fine += values.take(before, axis=0, mode="clip")
        even[chosen] = fine if low_pass is None else low_pass @ fine
    return even.reshape(-1, values.shape[1])


def _oversampling(speed: float) -> int:
    return 1 if speed < 1.05 else min(math.ceil(2 * speed - 0.1), _MAX_OVERSAMPLING)


@lru_cache(maxsize=16)
def _reach_s(count: int, rate_hz: float) -> F64:
    return np.array([-REACH_SAMPLES, count - 1 + REACH_SAMPLES]) / rate_hz


@lru_cache(maxsize=16)
def _filter(count: int, oversampling: int, rate_hz: float) -> tuple[F64, F32 | None]:
    """The fine grid in seconds, and the Hann-windowed sinc that takes it to the output."""
    if oversampling == 1:
        return np.arange(count, dtype=np.float64) / rate_hz, None
    reach = REACH_SAMPLES * oversampling
    offsets = np.arange(1 - reach, (count - 1) * oversampling + reach) / oversampling
    distance = np.clip(offsets - np.arange(count)[:, None], -REACH_SAMPLES, REACH_SAMPLES)
    taps = np.sinc(2 * _CUTOFF * distance) * (1 + np.cos(np.pi * distance / REACH_SAMPLES))
    return offsets / rate_hz, (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32)


def resample(samples: Samples, rate_hz: float) -> list[Samples]:
    """A whole recording at `rate_hz`, as one block for each stretch between gaps."""
    t_s, values = without_bad_values(samples.t_s, samples.values, len(samples.channels))
    starts = gap_starts(t_s, rate_hz)
    stretches = []
    for times_s, rows in zip(np.split(t_s, starts), np.split(values, starts), strict=True):
        if len(times_s) < 2:
            continue
        grid_s = times_s[0] + np.arange(int((times_s[-1] - times_s[0]) * rate_hz + 1e-6) + 1) / rate_hz
        starts_s, blocks = grid_s[::_BLOCK_SAMPLES], []
        at_once = math.ceil(len(starts_s) * ROWS_AT_ONCE / len(times_s))
        for at in range(0, len(starts_s), at_once):
            some_s = starts_s[at : at + at_once]
            first, stop = times_s.searchsorted(some_s[[0, -1]] + _reach_s(_BLOCK_SAMPLES, rate_hz), "right")
            near = slice(max(first - 1, 0), stop)
            blocks.append(resample_blocks(times_s[near], rows[near], some_s, _BLOCK_SAMPLES, rate_hz))
        labels = samples.labels
        if labels is not None:
            labels = labels[samples.t_s.searchsorted(grid_s + 1e-6, "right") - 1]
        even = np.concatenate(blocks)[: len(grid_s)]
        stretches.append(Samples(grid_s, even, samples.channels, samples.epoch_s, labels))
    return stretches
