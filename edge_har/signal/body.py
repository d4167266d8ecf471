"""Several sensors in one stream: channels `NAME_ax` and so on, which are NaN while that sensor is missing."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from edge_har.arrays import F32, F64, Bools, Texts
from edge_har.signal.samples import ACC, GYRO, Samples

_GAP_S = 0.4  # a longer wait between two of a sensor's samples is not bridged
_LONGEST_BLOCK_S = 60.0
_FASTEST_HZ = 2000.0
_SAME_RATE = 1.15


@lru_cache(maxsize=64)
def sensors_in(channels: tuple[str, ...]) -> dict[str, list[int]]:
    """By name, the columns of each sensor's acceleration, and then of its rotation if it has that."""
    found = {}
    for name in (channel.removesuffix("_ax") for channel in channels if channel.endswith("_ax")):
        for axes in (ACC, ACC + GYRO):
            if all(f"{name}_{axis}" in channels for axis in axes):
                found[name] = [channels.index(f"{name}_{axis}") for axis in axes]
    return found


def one_sensor(samples: Samples, name: str) -> Samples:
    """As that sensor alone would have given them, without the rows that it missed."""
    columns = sensors_in(samples.channels)[name]
    t_s, values, labels = samples.t_s, samples.values.take(columns, axis=1), samples.labels
    if not math.isfinite(np.vdot(values, values)):
        rows = np.isfinite(values[:, 0])
        t_s, values, labels = t_s[rows], values[rows], None if labels is None else labels[rows]
    channels = (ACC + GYRO)[: len(columns)]
    return Samples(t_s, values, channels, samples.epoch_s, labels, samples.is_vouched_for, samples.is_lossy)


def missing_from(samples: Samples) -> list[str]:
    """The sensors that have no value in the last row, unless one is plainly the main one."""
    columns = {} if samples.has(ACC) else sensors_in(samples.channels)
    return [name for name in columns if math.isnan(samples.values[-1, columns[name][0]])]


def led_by(samples: Samples, name: str) -> Samples:
    """With one sensor's channels in front as `ax` and so on, for whatever reads a single sensor."""
    if not name or samples.has(ACC) or not (columns := sensors_in(samples.channels).get(name)):
        return samples
    values = np.concatenate((samples.values.take(columns, axis=1), samples.values), axis=1)
    return replace(samples, values=values, channels=(ACC + GYRO)[: len(columns)] + samples.channels)


def why_lacking(samples: Samples, wanted: tuple[str, ...]) -> str | None:
    """For a model that names its sensors: which of them these samples mostly lack."""
    given, needed = sensors_in(samples.channels), sensors_in(wanted)
    is_empty = np.isnan(samples.values).mean(axis=0) > 0.25 if len(samples) else None
    if is_empty is None or not given.keys() >= needed.keys():
        return None
    if missing := [name for name in needed if is_empty[given[name][0]]]:
        return f"The model needs every sensor, and no samples come from {' or '.join(missing)}."
    if unturned := [name for name in needed if needed[name][3:] and is_empty[given[name][-1]]]:
        return (
            f"The model needs the gyro of {' and '.join(unturned)}, whose unit is not known. "
            "Tilt the sensor slowly to and fro, or give --gyro-unit."
        )
    return None


def whole_rows(samples: Samples) -> Samples:
    """Without the channels that are mostly empty, and then without the rows that lack any other."""
    known = np.isfinite(samples.values)
    if known.all():
        return samples
    columns = known.sum(axis=0) >= 0.5 * known.any(axis=1).sum()
    rows = known[:, columns].all(axis=1)
    return replace(
        samples,
        t_s=samples.t_s[rows],
        values=samples.values[rows][:, columns],
        channels=tuple(name for name, is_kept in zip(samples.channels, columns, strict=True) if is_kept),
        labels=None if samples.labels is None else samples.labels[rows],
    )


class Track:
    """One sensor's samples on the body's clock, until they are joined to the others'."""

    def __init__(self) -> None:
        self.channels: tuple[str, ...] = ACC  # all that it has ever had
        self.t_s: F64 = np.empty(0)
        self.last_s = -math.inf
        self.step_s = math.inf
        self.is_vouched_for, self.is_lossy = True, False
        self._values: F32 = np.empty((0, len(ACC)), np.float32)
        self._labels: Texts | None = None
        self._measured = 0  # samples that `step_s` rests on

    def add(self, samples: Samples, t_s: F64, has_gyro: bool = False) -> None:
        """`has_gyro` keeps columns for a gyro whose unit is not known yet."""
        values = samples.values
        if t_s[0] - self.last_s > _GAP_S:  # it may be back at another rate
            self._measured = 0
        if samples.channels != self.channels or not self._measured:
            known = dict.fromkeys((*ACC, *GYRO * has_gyro, *self.channels, *samples.channels))
            self._values = _widened(self._values, self.channels, tuple(known))
            self.channels, values = tuple(known), _widened(values, samples.channels, tuple(known))
        first = 0 if t_s[0] > self.last_s else int(t_s.searchsorted(self.last_s, "right"))
        if samples.labels is not None or self._labels is not None:
            new = _or_blank(samples.labels, len(t_s))[first:]
            self._labels = np.concatenate((_or_blank(self._labels, len(self.t_s)), new))
        self.t_s = np.concatenate((self.t_s, t_s[first:]))
        self._values = np.concatenate((self._values, values[first:]))
        self.last_s = max(self.last_s, t_s.item(-1))
        self.is_vouched_for &= samples.is_vouched_for
        self.is_lossy = samples.is_lossy
        if self._measured < min(len(self.t_s) - 1, 50):
            steps_s = np.diff(self.t_s)
            self.step_s = float(steps_s[steps_s <= 1.5 * np.median(steps_s)].mean())
            self._measured = len(steps_s)

    def fill(self, grid_s: F64, step_s: float, out: F32) -> tuple[Bools | None, Texts | None]:
        """Write its values at these times, and forget earlier ones. Return where it has any, and labels."""
        t_s, values = self.t_s, self._values
        if len(t_s) < 2:
            return None, None
        after = t_s.searchsorted(grid_s).clip(1, len(t_s) - 1)
        before_s = t_s.take(after - 1)
        spans_s = t_s.take(after) - before_s
        shares = (grid_s - before_s) / spans_s
        nearest = after - (shares < 0.5)
        is_there = np.abs(t_s.take(nearest) - grid_s) <= 0.51 * self.step_s
        is_between = (spans_s <= _GAP_S) & (shares >= 0) & (shares <= 1)
        is_there |= is_between
        # Interpolating dulls quick motion, so it is only for a sensor that is slower than the others.
        out[:] = values.take(nearest, axis=0)
        if self.step_s > _SAME_RATE * step_s:
            low, high = values.take(after - 1, axis=0), values.take(after, axis=0)
            out[is_between] = (low + (high - low) * shares[:, None].astype(np.float32))[is_between]
        out[~is_there] = np.nan
        labels = None if self._labels is None else np.where(is_there, self._labels[nearest], "")
        kept = slice(after.item(-1) - 1, None)
        self.t_s, self._values = t_s[kept], values[kept]
        self._labels = None if self._labels is None else self._labels[kept]
        return is_there, labels


class Joiner:
    """Sets the sensors side by side, at even times and at the rate of the fastest."""

    def __init__(self, names: Iterable[str]) -> None:
        self.tracks = {name: Track() for name in names}
        self.rate_hz = 0.0
        self.last_s = -math.inf

    def join(self, until_s: float, epoch_s: float | None) -> Samples | None:
        """The next block that ends by then, if there is one. A time that no sensor has is left out."""
        tracks = self.tracks.values()
        fastest_hz = min(1 / min(track.step_s for track in tracks), _FASTEST_HZ)
        if fastest_hz > _SAME_RATE * self.rate_hz:
            self.rate_hz = float(f"{fastest_hz:.2g}")
        rate_hz = self.rate_hz
        waiting = [track.t_s for track in tracks if track.last_s > self.last_s and len(track.t_s) > 1]
        if not waiting or until_s <= self.last_s:
            return None
        next_s = min(t_s.item(t_s.searchsorted(self.last_s, "right")) for t_s in waiting)
        from_s = self.last_s + 0.5 / rate_hz if next_s - self.last_s <= _GAP_S else next_s - 0.5 / rate_hz
        until_s = min(until_s, from_s + _LONGEST_BLOCK_S, max(t_s.item(-1) for t_s in waiting))
        grid_s = np.arange(math.ceil(from_s * rate_hz), math.floor(until_s * rate_hz + 1e-6) + 1) / rate_hz
        if not len(grid_s):
            return None
        self.last_s = grid_s.item(-1)
        channels = _channels(tuple((name, track.channels) for name, track in self.tracks.items()))
        values = np.full((len(grid_s), len(channels)), np.nan, np.float32)
        has_any, labels, start = np.zeros(len(grid_s), bool), None, 0
        for track in tracks:
            is_there, own = track.fill(grid_s, 1 / rate_hz, values[:, start : start + len(track.channels)])
            start += len(track.channels)
            if is_there is not None:
                has_any |= is_there
            if own is not None:
                labels = own if labels is None else np.where(labels == "", own, labels)
        rows = slice(None) if has_any.all() else has_any
        labels = None if labels is None else labels[rows]
        is_vouched_for = all(track.is_vouched_for for track in tracks)
        is_lossy = any(track.is_lossy for track in tracks)
        return Samples(grid_s[rows], values[rows], channels, epoch_s, labels, is_vouched_for, is_lossy)


@lru_cache(maxsize=8)
def _channels(by_sensor: tuple[tuple[str, tuple[str, ...]], ...]) -> tuple[str, ...]:
    return tuple(f"{name}_{channel}" for name, channels in by_sensor for channel in channels)


def _widened(values: F32, channels: tuple[str, ...], wanted: tuple[str, ...]) -> F32:
    wide = np.full((len(values), len(wanted)), np.nan, np.float32)
    wide[:, [wanted.index(name) for name in channels]] = values
    return wide


def _or_blank(labels: Texts | None, count: int) -> Texts:
    return np.full(count, "", object) if labels is None else labels
