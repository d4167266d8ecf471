"""Gives readings their times, with whichever clock suits the stream."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from edge_har.arrays import F64, Bools, Texts
from edge_har.sensors.calibration.arrival import ArrivalClock
from edge_har.sensors.calibration.clock import RESTART_GAP_S, Clock, DeviceClock, SpreadClock, sort_back
from edge_har.sensors.decoder import Block, Layout
from edge_har.sensors.overrides import Overrides
from edge_har.signal.samples import Samples
from edge_har.signal.units import TICKS_S

_LOOK_READINGS = 24
_LOOK_ADVANCES = 4
_LOOK_LIMIT = 8192
_LOOK_LIVE_S = 2.5
_FASTEST_GUESS_HZ = 1500.0
_LEAST_STEP_S = 1e-7
_NOMINAL_HZ = 100.0  # lets a file with no time be looked at, though never classified
_LOOK_FAST_S = 0.4
_FASTEST_LIVE_HZ = 7500.0
_FASTEST_WRONG = 2.5  # a sketch's clock may be this much too fast, and a known device's much less
_FASTEST_KNOWN = 1.15
_DISORDER_S = 30.0  # how far out of place a file's rows may lie
_EARLIEST_DATE_S = 9e8
_UNTIMED = "It holds no sample times. Give the rate with --rate, or name a time with --columns."
_BACKWARDS = "Its clock runs backwards. Sort the rows oldest first."
_MIXED = "Its clock goes back and forth, as if two were mixed. Keep the rows of one."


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

    def __getitem__(self, rows: "slice | Bools | NDArray[np.intp]") -> "Readings":
        return Readings(self.t_s[rows], self.values[rows], None if self.labels is None else self.labels[rows])


class Timer:
    """Times the blocks of one layout. Times rise strictly, on from those `after`; repeats are dropped."""

    def __init__(
        self, layout: Layout, overrides: Overrides, *, live: bool, after: "Timer | None" = None
    ) -> None:
        self.first_tick_s = 0.0  # device time of the first reading
        self.epoch_s: float | None = None  # of the first reading
        self.is_untimed = False
        self._layout, self._overrides, self._live = layout, overrides, live
        self._last_s: float = after._last_s if after else -np.inf
        self._start_s = 0.0 if live else max(self._last_s + RESTART_GAP_S, 0.0)
        self._zero_s: float = after.zero_s if after else np.nan
        self._lost_samples: int = after.lost_samples if after else 0
        self._clock: Clock | None = None
        self._device: DeviceClock | None = None
        self._arrival: ArrivalClock | None = None
        self._stride = 0.0  # in ticks, while a file's rows are being sorted
        self._unsorted: list[Readings] = []
        self._looked: list[tuple[Readings, float]] = []  # with their arrival, until a clock is chosen
        self._held: list[Readings] = []  # with ticks where their times will be
        self._epochs: list[tuple[float, float]] = []  # from each time on
        self._count, self._tick_s, self._arrived_s, self._uses_ticks = 0, 1.0, 0.0, True
        self._note, self._refusal = "", _UNTIMED

    @property
    def is_measuring(self) -> bool:
        return self._clock is None or bool(self._arrival and self._arrival.is_measuring)

    @property
    def zero_s(self) -> float:
        """Live: the time of arrival at which t was 0."""
        return self._arrival.zero_s if self._arrival else self._zero_s

    @property
    def lost_samples(self) -> int:
        return self._lost_samples + (self._arrival.lost_samples if self._arrival else 0)

    @property
    def note(self) -> str:
        arrival, claim = self._arrival, "its clock" if self._uses_ticks else "its stated rate"
        if arrival and arrival.is_ahead:
            return "samples come faster than life, so their times run ahead"
        if self._device and self._device.has_stopped:
            return "its clock stopped, so samples were timed without it"
        if arrival and not arrival.is_believed and (self._uses_ticks or self._stated_rate_hz()):
            return f"{claim} disagrees with arrival, which times the samples instead"
        if arrival and arrival.has_jumped:
            return f"{claim} jumped, and arrival overruled it"
        return self._note

    @property
    def problem(self) -> str | None:
        if self.is_untimed:
            return self._refusal
        if self._arrival and self._arrival.is_lost:
            return "Its samples have no time and no steady rate. Print a time in each row, or give --rate."
        return None

    def push(self, block: Block, arrival_s: float = 0.0) -> Readings:
        ticks = np.zeros(len(block.values)) if block.ticks is None else block.ticks
        part = Readings(ticks, block.values, block.labels)
        if self._clock is not None:
            return self._release(self._stamp(part, arrival_s))
        self._looked.append((part, arrival_s))
        self._uses_ticks = block.ticks is not None
        return self._release(self._start(is_last=False))

    def wait(self, now_s: float) -> Readings:
        """Nothing has come by now. Infinity says that the stream has paused, so that nothing more is held."""
        if not self._arrival:
            return self._release(np.empty(0))
        return self._release(self._arrival.wait(now_s) if now_s < np.inf else self._arrival.flush())

    def finish(self) -> Readings:
        times_s = [self._start(is_last=True) if self._looked else np.empty(0)]
        self._stride = 0.0
        times_s += [self._stamp(self._unsorted.pop(), 0.0)] if self._unsorted else []
        owed_s = self._clock.finish() if self._clock else np.empty(0)
        times_s += (
            [self._arrival.stamp(owed_s, self._arrived_s), self._arrival.flush()]
            if self._arrival
            else [owed_s]
        )
        return self._release(np.concatenate(times_s))

    def epoch_at(self, t_s: float) -> float | None:
        """A file's Unix time at t = 0, which changes where its calendar clock steps back."""
        index = bisect_right(self._epochs, (t_s, np.inf))
        return self._epochs[max(index - 1, 0)][1] if self._epochs else None

    def dated(self, samples: Samples) -> list[Samples]:
        if len(self._epochs) < 2:
            return [samples if self.epoch_s is None else replace(samples, epoch_s=self.epoch_s)]
        first, last = (bisect_right(self._epochs, (t_s, np.inf)) for t_s in samples.t_s[[0, -1]])
        edges = [0, *samples.t_s.searchsorted([t_s for t_s, _ in self._epochs[first:last]]), len(samples)]
        return [
            replace(samples[a:b], epoch_s=self.epoch_at(samples.t_s[a])) for a, b in pairwise(edges) if b > a
        ]

    def _stamp(self, part: Readings, arrival_s: float) -> F64:
        assert self._clock is not None
        if self._stride:
            rows = Readings.join([*self._unsorted, part])
            order, ready = sort_back(rows.t_s, rows.values[:, :3], self._stride, _DISORDER_S / self._tick_s)
            rows = rows if order is None else rows[order]
            part, self._unsorted = rows[:ready], [rows[ready:]]
            if not ready:
                return np.empty(0)
        self._held.append(part)
        before, self._count, self._arrived_s = self._count, self._count + len(part), arrival_s
        if self._uses_ticks:
            times_s = self._clock.stamp(part.t_s)
        else:
            times_s = np.arange(before, self._count, 1.0) * self._tick_s
        return self._arrival.stamp(times_s, arrival_s) if self._arrival else times_s

    def _start(self, is_last: bool) -> F64:
        """Choose the clock once the first steps show what kind it is, and time what was held."""
        ticks = np.concatenate([part.t_s for part, _ in self._looked])
        waited_s = self._looked[-1][1] - self._looked[0][1]
        if self._uses_ticks:
            advances = np.flatnonzero(np.diff(ticks[:_LOOK_LIMIT]) > 0)
            enough = advances[_LOOK_ADVANCES - 1] + 2 if len(advances) >= _LOOK_ADVANCES else _LOOK_LIMIT
            enough = max(enough, _LOOK_READINGS)
            is_overdue = is_last or (len(ticks) > _LOOK_ADVANCES and waited_s > _LOOK_LIVE_S)
            if len(ticks) < enough and not is_overdue:
                return np.empty(0)
            is_slow = self._live and len(ticks) < enough
            if not self._choose_device_clock(ticks[:enough], is_slow, is_last):
                return np.empty(0)
        if self._clock is None:
            rate_hz = self._stated_rate_hz()
            self._uses_ticks, self._tick_s = False, 1 / (rate_hz or _NOMINAL_HZ)
            self.is_untimed = not self._live and (rate_hz is None or self._refusal == _BACKWARDS)
            self._clock = DeviceClock(self._tick_s, self._tick_s)  # has nothing to do: a count never jumps
            self._follow_arrival(self._tick_s, 1.0 if rate_hz else 0.0, is_known=True)
        looked, self._looked = self._looked, []
        return np.concatenate([self._stamp(part, arrival_s) for part, arrival_s in looked])

    def _follow_arrival(self, step_s: float, scale: float, is_known: bool) -> None:
        if self._live:
            fastest = _FASTEST_KNOWN if is_known else _FASTEST_WRONG
            self._arrival = ArrivalClock(step_s, scale=scale, shows_gaps=self._uses_ticks, fastest=fastest)
            self._arrival.zero_s, self._arrival.last_s = self._zero_s, self._last_s

    def _stated_rate_hz(self) -> float | None:
        # A sketch's banner gives the chip's rate, which the baud may not carry.
        is_doubtful = self._live and self._layout.units_are_claims
        return self._overrides.rate_hz or (None if is_doubtful else self._layout.rate_hz)

    def _choose_device_clock(self, ticks: F64, is_slow: bool, is_last: bool) -> bool:
        """Leaves no clock if the ticks cannot time the stream. False if it is too soon to say."""
        steps = np.diff(ticks)
        if len(steps) > _LOOK_ADVANCES and np.mean(steps < 0) > 1 / 3:
            self._note = "its clock does not rise, so it is not used"
            self._refusal = _BACKWARDS if (steps <= 0).all() else _MIXED
            return True
        steps = np.sort(steps[steps >= 0])
        if not steps.any():
            self._note = "its clock stands still, so it is not used" if len(steps) else ""
            return True
        advances = steps[steps > 0]
        steps = np.minimum(steps, advances[-min(3, len(advances))])  # a gap or two must not count
        is_coarse = np.mean(steps <= steps.mean() / 10) >= 0.25
        step = float(steps.mean() if is_coarse else steps[len(steps) // 2])
        tick_s, rate_hz = self._overrides.tick_s or self._layout.tick_s, self._stated_rate_hz()
        is_known = bool(self._overrides.tick_s or rate_hz or (tick_s and not self._layout.units_are_claims))
        if step == 1 and (self._overrides.rate_hz or tick_s is None):  # a counter, which shows losses
            tick_s = 1 / rate_hz if rate_hz else None
        elif self._overrides.rate_hz:
            tick_s = None
        elif tick_s is None and (tick_s := self._guess_tick_s(step, is_slow, is_last)) is None:
            return False
        if tick_s is not None:
            self._tick_s, stride_s = tick_s, float(steps[-1] if is_coarse else step) * tick_s
            self._device = DeviceClock(tick_s, stride_s, self._layout.wrap_ticks, step * tick_s)
            self._clock = SpreadClock(self._device, step * tick_s) if is_coarse else self._device
            self._stride = 0.0 if self._live else stride_s / tick_s
            self._follow_arrival(step * tick_s, 1.0, is_known)
        return True

    def _guess_tick_s(self, step: float, is_slow: bool, is_last: bool) -> float | None:
        """Units lie a thousand apart, so one gives a rate for motion; but 2 Hz and 2 kHz look alike."""
        fits = [unit_s for unit_s in TICKS_S.values() if step * unit_s * _FASTEST_GUESS_HZ >= 1]
        tick_s = fits[-1] if fits else 1.0
        if tick_s < 1 and step * tick_s < 1.5e-3:
            self._note = "" if self._live else "--time-unit was guessed: it may be a thousand times slower"
            return tick_s * 1000 if is_slow else tick_s
        if not self._live or is_slow or step * tick_s / 1000 * _FASTEST_LIVE_HZ < 1 or step * tick_s < 0.1:
            return tick_s
        waited_s = self._looked[-1][1] - self._looked[0][1]
        if waited_s < _LOOK_FAST_S:
            return tick_s if is_last else None
        pace = sum(len(part) for part, _ in self._looked[1:]) * step * tick_s / waited_s  # times life
        return tick_s / 1000 if 250 < pace < 4000 else tick_s

    def _take_dates(self, starts: list[tuple[float, float]]) -> None:
        calendar = self._layout.calendar
        for t_s, tick in starts:
            if t_s == 0:
                self.first_tick_s = tick * self._tick_s
            # After a reboot, a count of seconds since the start says nothing of the date.
            if calendar and not self._live and (t_s == 0 or tick * self._tick_s > _EARLIEST_DATE_S):
                from_s = t_s + self._start_s
                self._epochs.append((from_s, calendar[1] + (tick - calendar[0]) * self._tick_s - from_s))
                self.epoch_s = self._epochs[0][1]
        starts.clear()

    def _release(self, times_s: F64) -> Readings:
        count = len(times_s)
        if not count:
            return Readings(times_s, np.empty((0, len(self._layout.channels))), None)
        if self._device and self._device.starts:
            self._take_dates(self._device.starts)
        held, times_s = Readings.join(self._held), times_s + self._start_s if self._start_s else times_s
        self._held = [held[count:]] if count < len(held) else []
        ready = held[:count] if self._held else held
        ready = Readings(times_s, ready.values, ready.labels)
        rising = np.count_nonzero(times_s[1:] - times_s[:-1] > _LEAST_STEP_S)
        if rising == count - 1 and times_s.item(0) > self._last_s + _LEAST_STEP_S:
            self._last_s = times_s.item(-1)
            return ready
        latest_s = np.fmax.accumulate(np.concatenate(([self._last_s], times_s)))
        self._last_s = latest_s.item(-1)
        return ready[times_s > latest_s[:-1] + _LEAST_STEP_S]
