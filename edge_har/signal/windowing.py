"""Cuts a stream of samples into evenly sampled windows, and judges each."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from edge_har.arrays import F32, F64, Ints
from edge_har.errors import EdgeHarError
from edge_har.signal.body import sensors_in
from edge_har.signal.quality import LEAST_CLIPPED_MPS2, clipped_share, is_coarse, is_constant
from edge_har.signal.resample import (
    LONGEST_HOLE_S,
    REACH_SAMPLES,
    ROWS_AT_ONCE,
    gap_starts,
    resample_blocks,
    without_bad_values,
)
from edge_har.signal.samples import ACC, GRAVITY_MPS2, MIN_RATE_HZ, Samples
from edge_har.signal.triples import why_no_axes
from edge_har.signal.window import Quality, Window

MAX_BUFFERED_SAMPLES = 1_000_000
_MAX_DEFERRED_SAMPLES = 256
_MIN_PEAK_MPS2 = 0.4 * GRAVITY_MPS2
_MAX_PEAK_MPS2 = 40 * GRAVITY_MPS2  # beyond any wearable's range, so a corrupt value
_TINY = np.float32(1e-18)
_MOST_MISSING_S = 2 * LONGEST_HOLE_S  # how much further back a window may reach, to make up for holes
_REPEAT_S = 0.8  # one value for this long is suspect, and for a whole window is stuck

# glibc hands freed memory back to the kernel until it has once freed a piece as large as this. Without it,
# every block of a file would fault its temporary arrays in again.
np.empty(3 << 20, np.uint8)


class Windower:
    """Each window depends only on the samples up to its end, so never on how they were chunked."""

    def __init__(
        self,
        channels: Sequence[str],
        rate_hz: float,
        window_samples: int,
        hop_samples: int,
        gyro_optional: bool = False,
        needs_gravity: bool = False,
    ) -> None:
        self._channels = tuple(channels)
        self._required = ACC if gyro_optional else self._channels
        self._acc = np.array([self._channels.index(name) for name in ACC if name in self._channels], np.intp)
        self._gyro_optional, self._needs_gravity = gyro_optional, needs_gravity
        self._rate_hz = rate_hz
        self._window_samples = window_samples
        self._hop_samples = hop_samples
        self._span_s = (window_samples - 1 + REACH_SAMPLES) / rate_hz
        self._ends_s = np.array([0.0, self._span_s])
        self._repeat_share = min(_REPEAT_S / self._span_s, 1.0)
        self._least_rows = 0.85 * min(MIN_RATE_HZ, rate_hz) * self._span_s
        self._new_samples = new = min(hop_samples, window_samples)
        self._means = np.zeros((2, window_samples), np.float32)  # over a window, and over its last hop
        self._means[0], self._means[1, -new:] = 1 / window_samples, 1 / new
        self._others = np.array([i for i, name in enumerate(self._channels) if name not in ACC], np.intp)
        self._t_s: F64 = np.empty(0)
        self._values: F32 = np.empty((0, len(self._channels)), np.float32)
        self._varied = self._values, 0, 0  # the rows of the latest window that did not end in repeats
        self._deferred_s: list[float] = []
        self._deferred: list[F32] = []
        self._is_vouched_for = self._is_lossy = False
        self._previous: F32 | None = None  # the even samples that the next window shares with the last
        self._restart(0.0)

    def push(self, samples: Samples) -> list[Window]:
        """The windows that these samples complete."""
        if not len(samples):
            return []
        t_s, values, self._is_vouched_for = samples.t_s, self._select(samples), samples.is_vouched_for
        self._is_lossy = samples.is_lossy
        if self._defer(t_s, values):
            return []
        if self._deferred_s:
            t_s, values = np.concatenate((self._deferred_s, t_s)), _joined([*self._deferred, values])
            self._deferred_s, self._deferred = [], []
        windows: list[Window] = []
        for at in range(0, len(t_s), ROWS_AT_ONCE):
            self._take(t_s[at : at + ROWS_AT_ONCE], values[at : at + ROWS_AT_ONCE], windows)
        return windows

    def _take(self, t_s: F64, values: F32, windows: list[Window]) -> None:
        t_s, values = without_bad_values(t_s, values, len(self._required))
        if not len(t_s):
            return
        if not len(self._t_s):
            self._restart(float(t_s[0]))
        held = len(self._t_s)
        if (width := values.shape[1]) < self._values.shape[1] and np.isnan(self._values[:, width:]).all():
            self._values = self._values[:, :width]
            self._previous = None if self._previous is None else self._previous[:, :width]
        t_s, values = np.concatenate((self._t_s, t_s)), _joined([self._values, values])
        start, checked = 0, max(held - 1, 0)
        for gap in gap_starts(t_s[checked:], self._rate_hz, self._is_lossy):
            self._cut(t_s[start : checked + gap], values[start : checked + gap], windows)
            start = checked + gap
            self._restart(float(t_s[start]))
        self._cut(t_s[start:], values[start:], windows)

    def _defer(self, t_s: F64, values: F32) -> bool:
        """Set a few samples aside if they cannot end a window: many cost no more to check than one."""
        if not len(self._t_s) or len(self._deferred_s) + len(t_s) > _MAX_DEFERRED_SAMPLES:
            return False
        latest_s = self._deferred_s[-1] if self._deferred_s else self._t_s.item(-1)
        if not latest_s <= t_s.item(0) <= t_s.item(-1) < self.next_end_s:
            return False
        self._deferred_s += t_s.tolist()
        self._deferred.append(values.copy())
        return True

    def _restart(self, origin_s: float) -> None:
        self._origin_s = self._next_start_s = origin_s
        self.next_end_s = origin_s + self._span_s
        self._first_sample = 0  # of the next window, on the even grid that starts at the origin
        self._first_row = 0  # of those held, counted from the origin
        self._previous = None
        self._suspect_until_s = self._dead_until_s = -math.inf

    def _select(self, samples: Samples) -> F32:
        """The model's channels, or acceleration alone where that will do."""
        if samples.has(self._channels):
            return samples.columns(self._channels)
        if samples.has(self._required):
            return samples.columns(self._required)
        if not len(self._t_s):  # later on, they merely leave a gap
            if self._required == ACC:
                raise EdgeHarError(f"The input does not fit the model. {why_no_axes(samples.channels)}")
            sensors = sensors_in(self._required)
            if absent := [name for name in sensors if name not in sensors_in(samples.channels)]:
                raise EdgeHarError(
                    f"The model needs sensors that the input lacks: {', '.join(absent)}. "
                    f"Name each of its sensors, as in --device {absent[0]}=PORT or --file {absent[0]}=PATH."
                )
            missing = ", ".join(name for name in self._required if name not in samples.channels)
            raise EdgeHarError(
                f"The model needs channels that the input lacks: {missing}. "
                "Name the columns with --columns, give --gyro-unit for a gyro, or use another model."
            )
        return np.full((len(samples), len(self._channels)), np.nan, np.float32)

    def _cut(self, t_s: F64, values: F32, windows: list[Window]) -> None:
        """Add the windows of a stretch without gaps, and keep the samples that later ones need."""
        last_s, starts_s = t_s.item(-1), []
        while self.next_end_s <= last_s:
            starts_s.append(self._next_start_s)
            self._first_sample += self._hop_samples
            self._next_start_s = self._origin_s + self._first_sample / self._rate_hz
            self.next_end_s = self._next_start_s + self._span_s
        needed = 0
        if starts_s:
            windows += self._windows(t_s, values, np.array(starts_s))
        if starts_s or len(t_s) > ROWS_AT_ONCE:
            reach_s = REACH_SAMPLES / self._rate_hz + _MOST_MISSING_S * self._is_lossy
            needed = max(int(t_s.searchsorted(self._next_start_s - reach_s)) - 2, 0)
        if len(t_s) - needed > MAX_BUFFERED_SAMPLES:
            raise EdgeHarError(
                f"Over {MAX_BUFFERED_SAMPLES:,} samples fall within one window. Give times in seconds."
            )
        self._t_s, self._values, self._first_row = t_s[needed:], values[needed:], self._first_row + needed

    def _windows(self, t_s: F64, values: F32, starts_s: F64) -> list[Window]:
        follows_gap, spans_s = self._previous is None, starts_s[:, None] + self._ends_s
        even = self._resampled(t_s, values, starts_s)
        edges = t_s.searchsorted(spans_s, "right")
        holes_s = [t_s[n - 1 : n + 1] for n in gap_starts(t_s, self._rate_hz)] if self._is_lossy else []
        stacked, windows, is_judged = self._stacked(even), [], len(self._acc) == len(ACC)
        for start_s, end_s, first, stop, peak_mps2, rows, spread, hop_spread, turning, up in zip(
            *spans_s.T.tolist(),
            *edges.T.tolist(),
            self._peaks_mps2(values, edges),
            stacked,
            *self._movement(stacked, self._stacked(np.square(even))),
            strict=True,
        ):
            if any(before_s < end_s and start_s < after_s for before_s, after_s in holes_s):
                windows.append(self._closed_up(t_s[:stop], values[:stop], end_s, rows))
                continue
            quality = self._judge(values, first, stop, peak_mps2, end_s) if is_judged else "ok"
            trusted = quality in ("ok", "clipping") and start_s >= self._suspect_until_s
            windows.append(
                Window(end_s, rows, "full", quality, False, trusted, spread, turning, hop_spread, up)
            )
        for window in windows if self._gyro_optional else ():
            # A gyro that reads only zeros says nothing, whether it rests or is a placeholder.
            if not window.turning_rad_s > 0:
                window.values, window.mode = window.values[:, : len(ACC)], "no_gyro"
                window.turning_rad_s = 0.0
        windows[0].follows_gap = follows_gap
        return windows

    def _closed_up(self, t_s: F64, values: F32, end_s: float, holed: F32) -> Window:
        """The latest measured samples, with their holes taken out. Its seams must teach nothing."""
        first = int(t_s.searchsorted(end_s - self._span_s - _MOST_MISSING_S))
        t_s, values = t_s[first:].copy(), values[first:]
        for after in gap_starts(t_s, self._rate_hz):
            t_s[after:] -= t_s[after] - t_s[after - 1] - 1 / self._rate_hz
        if not len(t_s) or (start_s := t_s.item(-1) - self._span_s) < t_s[0]:
            return Window(end_s, holed, quality="unusable", trusted=False)
        rows = resample_blocks(t_s, values, np.array([start_s]), self._window_samples, self._rate_hz)
        edges = np.array([[t_s.searchsorted(start_s), len(t_s)]])
        quality: Quality = "ok"
        if len(self._acc) == len(ACC):
            quality = self._judge(values, edges.item(0), len(t_s), self._peaks_mps2(values, edges)[0], end_s)
        (spread,), (hop_spread,), (turning,), (up,) = self._movement(rows[None], np.square(rows)[None])
        return Window(end_s, rows, "full", quality, False, False, spread, turning, hop_spread, up, holed)

    def _resampled(self, t_s: F64, values: F32, starts_s: F64) -> F32:
        """The first window's samples, then what is new in each of the others."""
        size, new, rate_hz = self._window_samples, self._new_samples, self._rate_hz
        if (kept := self._previous) is None:
            kept = resample_blocks(t_s, values, starts_s[:1], size, rate_hz, self._first_row)
            starts_s = starts_s[1:]
        more = resample_blocks(t_s, values, starts_s + (size - new) / rate_hz, new, rate_hz, self._first_row)
        even = _joined([kept, more])
        self._previous = even[len(even) - size + new :]
        return even

    def _stacked(self, even: F32) -> F32:
        """Window × time × channel, as a view."""
        size, new, (row_bytes, cell_bytes) = self._window_samples, self._new_samples, even.strides
        shape = (len(even) - size) // new + 1, size, even.shape[1]
        return np.ndarray(shape, np.float32, even, 0, (new * row_bytes, row_bytes, cell_bytes))

    def _movement(self, stacked: F32, squares: F32) -> list[Iterable[Any]]:
        """Each window's two spreads, its turning, and its direction of up."""
        means, powers = (self._means @ stacked).take(self._acc, axis=2), self._means @ squares
        lengths = np.add.reduce(means * means, axis=2)
        spreads = np.sqrt(np.abs(np.add.reduce(powers.take(self._acc, axis=2), axis=2) - lengths))
        others = self._others[: stacked.shape[2] - len(self._acc)]
        turning = np.sqrt(np.add.reduce(powers[:, 0].take(others, axis=1), axis=1))
        ups = means[:, 1] / np.sqrt(lengths[:, 1:] + _TINY)
        return [*spreads.T.tolist(), turning.tolist(), ups.tolist()]

    def _peaks_mps2(self, values: F32, edges: Ints) -> list[float]:
        """The largest size of any axis, from each first row up to its stop."""
        largest = np.zeros(len(values) + 1, np.float32)
        np.maximum.reduce(np.abs(values.T[self._acc], order="C"), 0, out=largest[:-1], initial=0)
        peaks: list[float] = np.maximum.reduceat(largest, edges.ravel())[::2].tolist()
        return peaks

    def _judge(self, values: F32, first: int, stop: int, peak_mps2: float, end_s: float) -> Quality:
        """Judge the samples as they came, since resampling hides repeats and clipping."""
        if (count := stop - first) < self._least_rows:
            return "unusable"
        recent = stop - int(count * self._repeat_share)
        if recent > stop - 2:
            recent = max(stop - 2, first)
        if (
            self._is_vouched_for
            or values.item(recent, 0) != values.item(stop - 1, 0)
            or not is_constant(values[recent:stop])
        ):
            self._varied = values, first, stop
        elif self._is_stuck(values[first:stop], end_s):
            return "stuck"
        if (
            end_s - self._span_s < self._dead_until_s
        ):  # the jump back from such readings would pass for motion
            return "stuck"
        if self._needs_gravity and not _MIN_PEAK_MPS2 < peak_mps2 < _MAX_PEAK_MPS2:
            return "unusable"
        if peak_mps2 < LEAST_CLIPPED_MPS2:
            return "ok"
        share = clipped_share(values[first:stop].take(self._acc, axis=1), peak_mps2)
        return "saturated" if share > 0.5 else "clipping" if share else "ok"

    def _is_stuck(self, raw: F32, end_s: float) -> bool:
        """For a window that ends in repeats."""
        at_rest = abs(math.hypot(*raw[-1, self._acc].tolist()) / GRAVITY_MPS2 - 1) < 0.15
        varied, first, stop = self._varied
        if at_rest and is_coarse(varied[first:stop, self._acc]):
            return False
        self._suspect_until_s = end_s + _REPEAT_S
        self._dead_until_s = self._dead_until_s if at_rest else end_s
        return not at_rest or is_constant(raw)


def _joined(parts: list[F32]) -> F32:
    """A gyro that some parts lack is NaN there, so that it can come and go without a gap."""
    if len(widths := {part.shape[1] for part in parts}) > 1:
        lacking = (max(widths) - part.shape[1] for part in parts)
        parts = [
            np.pad(p, ((0, 0), (0, n)), constant_values=np.nan) for p, n in zip(parts, lacking, strict=True)
        ]
    return np.concatenate(parts)
