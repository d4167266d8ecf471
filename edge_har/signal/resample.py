"""Anti-aliased resampling of unevenly timed samples onto an even grid."""

import math
from collections import defaultdict
from functools import lru_cache

import numpy as np

from edge_har.arrays import F32, F64
from edge_har.signal.samples import Samples

REACH_SAMPLES = 4  # half the low-pass filter's length, at the output rate
ROWS_AT_ONCE = 16384  # enough to make numpy's calls cheap, and few enough to stay in the processor's cache
LONGEST_HOLE_S = 1.3  # in a lossy stream, that is not yet a gap: a phone's message holds a second
_CUTOFF = 0.42  # of the output rate
_MAX_OVERSAMPLING = 128
_AS_FAST = 1.05  # input samples to one of the output
_EVEN = 1.002  # the longest step over the mean one
_MOST_EVEN_ROWS = 160
_PHASES, _SPEEDS = 16, 1024  # so finely is an even clock followed: to a tenth of a sample at worst
_BLOCK_SAMPLES = 64
_MAX_VALUE = 1e9  # nothing a sensor measures, and its square still fits a float32


def gap_starts(t_s: F64, rate_hz: float, is_lossy: bool = False) -> list[int]:
    """Indices of the samples that follow a gap, or a step back in time."""
    longest_s = max(LONGEST_HOLE_S if is_lossy else 0.4, 3 / rate_hz)
    steps_s = t_s[1:] - t_s[:-1]
    if not len(steps_s) or (steps_s[steps_s.argmax()] <= longest_s and steps_s[steps_s.argmin()] >= 0):
        return []
    starts: list[int] = (np.flatnonzero((steps_s > longest_s) | (steps_s < 0)) + 1).tolist()
    return starts


def is_sound(t_s: F64, values: F32) -> bool:
    """A quick check that nothing is missing or huge."""
    return bool(np.vdot(values, values) < _MAX_VALUE**2) and math.isfinite(np.vdot(t_s, t_s))


def without_bad_values(t_s: F64, values: F32, required: int) -> tuple[F64, F32]:
    """Drop rows that lack a time or one of the first `required` columns; other bad values become NaN."""
    if is_sound(t_s, values):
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
    values = np.ascontiguousarray(values, np.float32)
    edges = t_s.searchsorted(starts_s[:, None] + _reach_s(count, rate_hz), "right")
    edges -= 1
    np.maximum(edges, 0, out=edges)
    edges_s, steps_s = t_s.take(edges), np.zeros(len(t_s))
    np.subtract(t_s[1:], t_s[:-1], out=steps_s[:-1])
    longest_steps_s = np.maximum.reduceat(steps_s, edges.ravel())[::2]
    uneven: dict[int, list[int]] = defaultdict(list)  # the blocks, by their oversampling
    blocks = np.empty((len(starts_s), count, values.shape[1]), np.float32)
    for n, (first, last, first_s, last_s, start_s, longest_s) in enumerate(
        zip(*edges.T.tolist(), *edges_s.T.tolist(), starts_s.tolist(), longest_steps_s.tolist(), strict=True)
    ):
        speed = (last - first) / ((last_s - first_s) * rate_hz) if last_s > first_s else 0.0
        if speed > _AS_FAST and longest_s * speed * rate_hz < _EVEN and last - first < _MOST_EVEN_ROWS:
            phase = int((start_s - first_s) * speed * rate_hz * _PHASES + 0.5)
            weights = _weights(last - first + 1, phase, int(speed * _SPEEDS + 0.5), count)
            weights.dot(values[first : last + 1], blocks[n])
        else:
            uneven[_oversampling(speed)].append(n)
    for factor, chosen in uneven.items():
        some = chosen if len(chosen) < len(blocks) else slice(None)
        offsets, low_pass = _filter(count, factor)
        fine_s = np.minimum(starts_s[some, None] + offsets / rate_hz, edges_s[some, 1:])
        places = np.interp(fine_s, t_s, np.arange(first_row, first_row + len(t_s), dtype=np.float64))
        blocks[some] = _filtered(values, places - first_row, low_pass)
    return blocks.reshape(-1, values.shape[1])


def _filtered(values: F32, places: F64, low_pass: F32 | None) -> F32:
    """The values between their rows, at these places, and then through the filter."""
    before = places.astype(np.intp)
    fine = values.take(before, axis=0, mode="clip")
    rises = values.take(before + (places > before), axis=0, mode="clip")
    rises -= fine
    rises *= (places - before).astype(np.float32)[..., None]
    fine += rises
    return fine if low_pass is None else low_pass @ fine


@lru_cache(maxsize=64)
def _weights(rows: int, phase: int, speed: int, count: int) -> F32:
    """For evenly timed rows, interpolating and filtering come to one matrix, which recurs."""
    offsets, low_pass = _filter(count, _oversampling(speed / _SPEEDS))
    places = (phase / _PHASES + offsets * speed / _SPEEDS).clip(0, rows - 1)
    return _filtered(np.eye(rows, dtype=np.float32), places, low_pass)


def _oversampling(speed: float) -> int:
    return 1 if speed <= _AS_FAST else min(math.ceil(2 * speed - 0.1), _MAX_OVERSAMPLING)


@lru_cache(maxsize=16)
def _reach_s(count: int, rate_hz: float) -> F64:
    return np.array([-REACH_SAMPLES / rate_hz, (count - 1 + REACH_SAMPLES) / rate_hz])


@lru_cache(maxsize=16)
def _filter(count: int, oversampling: int) -> tuple[F64, F32 | None]:
    """The fine grid in output samples, and the Hann-windowed sinc that takes it to the output."""
    if oversampling == 1:
        return np.arange(count, dtype=np.float64), None
    reach = REACH_SAMPLES * oversampling
    offsets = np.arange(1 - reach, (count - 1) * oversampling + reach) / oversampling
    distance = np.clip(offsets - np.arange(count)[:, None], -REACH_SAMPLES, REACH_SAMPLES)
    taps = np.sinc(2 * _CUTOFF * distance) * (1 + np.cos(np.pi * distance / REACH_SAMPLES))
    return offsets, (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32)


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
