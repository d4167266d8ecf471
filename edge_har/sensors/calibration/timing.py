"""Gives readings their times, with whichever clock suits the stream."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_har.arrays import F64, Bools, Texts
from edge_har.sensors.calibration.clock import ArrivalClock, Clock, DeviceClock, SpreadClock
from edge_har.sensors.decoder import Block, Layout
from edge_har.sensors.overrides import Overrides
from edge_har.signal.units import TICKS_S

_LOOK_READINGS = 24
_LOOK_ADVANCES = 4
_LOOK_LIMIT = 8192
_LOOK_LIVE_S = 2.5
_FASTEST_GUESS_HZ = 1500.0
_LEAST_STEP_S = 1e-7
_NOMINAL_HZ = 100.0  # lets a file with no time be looked at, though never classified


@dataclass(frozen=True, slots=True)
class Readings:
    """Values in the device's units, with a time each."""

    t_s: F64
    values: F64
    labels: Texts | None

    @classmethod
    def join(cls, parts: Sequence["Readings"]) -> "Readings":
        if len(parts) == 1:
            return parts[0]
        labels = [part.labels for part in parts if part.labels is not None]
        return cls(
            np.concatenate([part.t_s for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate(labels) if labels else None,
        )

    def __len__(self) -> int:
        return len(self.t_s)

    def __getitem__(self, rows: slice | Bools) -> "Readings":
        return Readings(self.t_s[rows], self.values[rows], None if self.labels is None else self.labels[rows])


class Timer:
    """Times the blocks of one layout. Times rise strictly from `start_s`; repeats are dropped."""

    def __init__(self, layout: Layout, overrides: Overrides, *, live: bool, start_s: float = 0.0) -> None:
        self.first_tick_s = 0.0  # device time of the first reading
        self.epoch_s: float | None = None
        self.is_untimed = False
        self.note = ""
        self._layout, self._overrides, self._live, self._start_s = layout, overrides, live, start_s
        self._clock: Clock | None = None
        self._uses_ticks = True
        self._count = 0
        self._held: list[Readings] = []  # with ticks where their times will be
        self._first_arrival_s: float | None = None
        self._last_s = -np.inf

    @property
    def is_measuring(self) -> bool:
        return self._clock is None or (isinstance(self._clock, ArrivalClock) and self._clock.is_measuring)

    @property
    def problem(self) -> str | None:
        if self.is_untimed:
            return "It holds no sample times. Give the rate with --rate, or name a time with --columns."
        if isinstance(self._clock, ArrivalClock) and self._clock.is_lost:
            return "Its samples have no time and no steady rate. Print a time in each row, or give --rate."
        return None

    def push(self, block: Block, arrival_s: float = 0.0) -> Readings:
        before, self._count = self._count, self._count + len(block.values)
        ticks = (
            block.ticks
            if self._uses_ticks and block.ticks is not None
            else np.arange(before, self._count, 1.0)
        )
        self._held.append(Readings(ticks, block.values, block.labels))
        if self._clock is not None:
            return self._release(self._clock.stamp(ticks, arrival_s))
        if self._first_arrival_s is None:
            self._first_arrival_s = arrival_s
        self._uses_ticks = block.ticks is not None
        is_overdue = self._count > _LOOK_ADVANCES and arrival_s - self._first_arrival_s > _LOOK_LIVE_S
        return self._release(self._start(arrival_s, is_overdue))

    def pause(self, seconds: float) -> None:
        if self._clock is not None:
            self._clock.pause(seconds)

    def finish(self) -> Readings:
        times_s = self._start(0.0, is_overdue=True) if self._clock is None else np.empty(0)
        return self._release(np.concatenate((times_s, self._clock.finish() if self._clock else [])))

    def _start(self, arrival_s: float, is_overdue: bool) -> F64:
        """Choose the clock once the first steps show what kind it is, and time what was held."""
        ticks = np.concatenate([part.t_s for part in self._held])
        if self._uses_ticks:
            advances = np.flatnonzero(np.diff(ticks[:_LOOK_LIMIT]) > 0)
            enough = advances[_LOOK_ADVANCES - 1] + 2 if len(advances) >= _LOOK_ADVANCES else _LOOK_LIMIT
            enough = max(enough, _LOOK_READINGS)
            if len(ticks) < enough and not is_overdue:
                return np.empty(0)
            self._clock = self._device_clock(ticks[:enough], is_slow=self._live and len(ticks) < enough)
        if self._clock is None:
            self._uses_ticks, ticks = False, np.arange(len(ticks), dtype=np.float64)
            self._clock = self._counting_clock()
        return self._clock.stamp(ticks, arrival_s)

    def _stated_rate_hz(self) -> float | None:
        # A sketch's banner gives the chip's rate, which the baud may not carry.
        is_doubtful = self._live and self._layout.units_are_claims
        return self._overrides.rate_hz or (None if is_doubtful else self._layout.rate_hz)

    def _counting_clock(self) -> Clock:
        rate_hz = self._stated_rate_hz()
        if rate_hz is None and self._live:
            return ArrivalClock()
        self.is_untimed = rate_hz is None
        step_s = 1 / (rate_hz or _NOMINAL_HZ)
        return DeviceClock(step_s, step_s, is_count=True)

    def _device_clock(self, ticks: F64, is_slow: bool) -> Clock | None:
        steps = np.diff(ticks)
        steps = np.sort(steps[steps >= 0])
        if not steps.any():
            return None
        advances = steps[steps > 0]
        steps = np.minimum(steps, advances[-min(3, len(advances))])  # a gap or two must not count
        is_coarse = np.mean(steps <= steps.mean() / 10) >= 0.25
        step = float(steps.mean() if is_coarse else steps[len(steps) // 2])
        if (tick_s := self._tick_s(step, is_slow)) is None:
            return None
        self.first_tick_s = float(ticks[0]) * tick_s
        if calendar := self._layout.calendar:
            self.epoch_s = calendar[1] + (float(ticks[0]) - calendar[0]) * tick_s - self._start_s
        stride_s = float(steps[-1] if is_coarse else step) * tick_s
        clock = DeviceClock(tick_s, stride_s, self._layout.wrap_ticks)
        return SpreadClock(clock, step * tick_s) if is_coarse else clock

    def _tick_s(self, step: float, is_slow: bool) -> float | None:
        """The length of a tick, or None if the ticks cannot time the stream."""
        tick_s = self._overrides.tick_s or self._layout.tick_s
        rate_hz = self._stated_rate_hz()
        if step == 1 and (self._overrides.rate_hz or tick_s is None):  # a counter, which shows losses
            return 1 / rate_hz if rate_hz else None
        if self._overrides.rate_hz:
            return None
        if tick_s is None:
            # Units lie a thousand apart, so at most one gives a rate at which people sample motion.
            fits = [unit_s for unit_s in TICKS_S.values() if step * unit_s * _FASTEST_GUESS_HZ >= 1]
            tick_s = fits[-1] if fits else 1.0
            if (
                tick_s < 1 and step * tick_s < 1.5e-3
            ):  # except for 1 kHz and 1 Hz, which only arrival tells apart
                self.note = "" if self._live else "--time-unit was guessed: it may be a thousand times slower"
                return tick_s * 1000 if is_slow else tick_s
        return tick_s

    def _release(self, times_s: F64) -> Readings:
        count = len(times_s)
        if not count:
            return Readings(times_s, np.empty((0, len(self._layout.channels))), None)
        held, times_s = Readings.join(self._held), times_s + self._start_s
        self._held = [held[count:]] if count < len(held) else []
        ready = Readings(times_s, held.values[:count], None if held.labels is None else held.labels[:count])
        latest_s = np.fmax.accumulate(np.concatenate(([self._last_s], times_s)))
        self._last_s, rises = latest_s[-1], times_s > latest_s[:-1] + _LEAST_STEP_S
        return ready if np.count_nonzero(rises) == count else ready[rises]
