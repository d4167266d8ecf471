"""Cuts a stream of samples into evenly sampled windows, and judges each."""

import math
from collections.abc import Sequence

import numpy as np

from edge_har.arrays import F32, F64
from edge_har.errors import EdgeHarError
from edge_har.signal.quality import clipped_share, is_coarse, is_constant
from edge_har.signal.resample import REACH_SAMPLES, gap_starts, resample_block, without_bad_values
from edge_har.signal.samples import ACC, GRAVITY_MPS2, MIN_RATE_HZ, Samples
from edge_har.signal.triples import why_no_axes
from edge_har.signal.window import Mode, Quality, Window

MAX_BUFFERED_SAMPLES = 1_000_000
_MAX_DEFERRED_SAMPLES = 256
_MAX_ACC_MPS2 = 40 * GRAVITY_MPS2  # beyond any wearable's range, so a corrupt value
_REPEAT_S = 0.8  # one value for this long is suspect, and for a whole window is stuck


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
        self._t_s: F64 = np.empty(0)
        self._values: F32 = np.empty((0, len(self._channels)), np.float32)
        self._varied_acc_mps2: F32 = self._values[:, self._acc]
        self._deferred_s: list[float] = []
        self._deferred: list[F32] = []
        self._is_vouched_for = False
        self._restart(0.0)

    @property
    def next_end_s(self) -> float:
        return self._next_start_s() + (self._window_samples - 1 + REACH_SAMPLES) / self._rate_hz

    def push(self, samples: Samples) -> list[Window]:
        """The windows that these samples complete."""
        if not len(samples):
            return []
        t_s, values, self._is_vouched_for = samples.t_s, self._select(samples), samples.is_vouched_for
        if len(t_s) == 1 and self._defer(t_s.item(), values):
            return []
        if self._deferred_s:
            t_s, values = np.append(self._deferred_s, t_s), np.concatenate((*self._deferred, values))
            self._deferred_s, self._deferred = [], []
        t_s, values = without_bad_values(t_s, values, len(self._required))
        if not len(t_s):
            return []
        if not len(self._t_s):
            self._restart(float(t_s[0]))
        held = len(self._t_s)
        t_s, values = np.concatenate((self._t_s, t_s)), np.concatenate((self._values, values))
        windows: list[Window] = []
        start, checked = 0, max(held - 1, 0)
        for gap in gap_starts(t_s[checked:], self._rate_hz):
            self._cut(t_s[start : checked + gap], values[start : checked + gap], windows)
            start = checked + gap
            self._restart(float(t_s[start]))
        self._cut(t_s[start:], values[start:], windows)
        return windows

    def _defer(self, t_s: float, row: F32) -> bool:
        """Set a lone sample aside if it cannot end a window: many cost no more to check than one."""
        if not len(self._t_s) or len(self._deferred_s) >= _MAX_DEFERRED_SAMPLES:
            return False
        if not (self._deferred_s[-1] if self._deferred_s else self._t_s.item(-1)) <= t_s < self.next_end_s:
            return False
        self._deferred_s.append(t_s)
        self._deferred.append(row.copy())
        return True

    def _next_start_s(self) -> float:
        return self._origin_s + self._first_sample / self._rate_hz

    def _restart(self, origin_s: float) -> None:
        self._origin_s = origin_s
        self._first_sample = 0  # of the next window, on the even grid that starts at the origin
        self._previous: F32 | None = None
        self._suspect_until_s = self._dead_until_s = -math.inf

    def _select(self, samples: Samples) -> F32:
        """The model's channels. A missing gyro is NaN, so that it can come and go without a gap."""
        if samples.has(self._channels):
            return samples.columns(self._channels)
        if not samples.has(self._required) and not len(self._t_s):  # later on, they merely leave a gap
            if self._required == ACC:
                raise EdgeHarError(f"The input does not fit the model. {why_no_axes(samples.channels)}")
            missing = ", ".join(name for name in self._required if name not in samples.channels)
            raise EdgeHarError(
                f"The model needs channels that the input lacks: {missing}. "
                "Name the columns with --columns, give --gyro-unit for a gyro, or use another model."
            )
        values = np.full((len(samples), len(self._channels)), np.nan, np.float32)
        if samples.has(self._required):
            values[:, : len(ACC)] = samples.columns(ACC)
        return values

    def _cut(self, t_s: F64, values: F32, windows: list[Window]) -> None:
        """Add the windows of a stretch without gaps, and keep the samples that later ones need."""
        rate_hz, size = self._rate_hz, self._window_samples
        while True:
            start_s, end_s = self._next_start_s(), self.next_end_s
            if t_s[-1] < end_s:
                break
            kept = 0 if self._previous is None else max(size - self._hop_samples, 0)
            even = resample_block(t_s, values, start_s + kept / rate_hz, size - kept, rate_hz)
            if self._previous is not None:
                even = np.concatenate((self._previous[size - kept :], even))
            raw = values[t_s.searchsorted(start_s, "right") : t_s.searchsorted(end_s, "right")]
            quality = self._judge(raw, end_s - start_s, end_s)
            trusted = quality in ("ok", "clipping") and start_s >= self._suspect_until_s
            windows.append(Window(end_s, *self._by_mode(even), quality, self._previous is None, trusted))
            self._previous = even
            self._first_sample += self._hop_samples
        needed = max(int(t_s.searchsorted(start_s - REACH_SAMPLES / rate_hz, "right")) - 1, 0)
        if len(t_s) - needed > MAX_BUFFERED_SAMPLES:
            raise EdgeHarError(
                f"Over {MAX_BUFFERED_SAMPLES:,} samples fall within one window. Give times in seconds."
            )
        self._t_s, self._values = t_s[needed:], values[needed:]

    def _by_mode(self, even: F32) -> tuple[F32, Mode]:
        # A gyro that reads only zeros says nothing, whether it rests or is a placeholder.
        gyro = even[:, len(ACC) :]
        if self._gyro_optional and not np.vdot(gyro, gyro) > 0:
            return even[:, : len(ACC)], "no_gyro"
        return even, "full"

    def _judge(self, raw: F32, span_s: float, end_s: float) -> Quality:
        """Judge the samples as they came, since resampling hides repeats and clipping."""
        if len(self._acc) < len(ACC):
            return "ok"
        if len(raw) < 0.85 * min(MIN_RATE_HZ, self._rate_hz) * span_s:
            return "unusable"
        acc_mps2 = raw.take(self._acc, axis=1)
        recent = max(int(len(raw) * _REPEAT_S / span_s), 2)
        if self._is_vouched_for or not is_constant(raw[-recent:]):
            self._varied_acc_mps2 = acc_mps2
        else:
            at_rest = abs(math.hypot(*acc_mps2[-1]) / GRAVITY_MPS2 - 1) < 0.15
            if not (at_rest and is_coarse(self._varied_acc_mps2)):
                self._suspect_until_s = end_s + _REPEAT_S
                self._dead_until_s = self._dead_until_s if at_rest else end_s
                if not at_rest or is_constant(raw):
                    return "stuck"
        if end_s - span_s < self._dead_until_s:  # the jump back from such readings would pass for motion
            return "stuck"
        sizes_mps2 = np.abs(acc_mps2)
        peak_mps2 = sizes_mps2.item(sizes_mps2.argmax())  # quicker than max() on so few
        if self._needs_gravity and not 0.4 * GRAVITY_MPS2 < peak_mps2 < _MAX_ACC_MPS2:
            return "unusable"
        share = clipped_share(acc_mps2, peak_mps2)
        return "saturated" if share > 0.5 else "clipping" if share else "ok"
