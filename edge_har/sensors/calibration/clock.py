"""Sample times from a device's clock, which may wrap, restart, stutter or be misprinted, or from arrival."""

import math
from typing import Protocol

import numpy as np

from edge_har.arrays import F64

RESTART_GAP_S = 1.0  # the least time put between readings whose clocks are unrelated
_JUMP_S = 0.25
_USUAL_WRAPS = (2**8, 2**16, 2**32, 864_000_000)  # the last is an Xsens day
_LONGEST_WRAP_STEP_S = 5.0
_LONGEST_RUN = 4096
_MEASURE_S = 1.5
_MOST_MARKS = 100
_REFIT_S = 1.0
_UPSET_S = 0.3  # a reading this far off the fitted line means a gap or a new rate
_PATIENCE_S = 8.0
_MAX_RATE_HZ = 5000.0
_SLEW = 0.02


class Clock(Protocol):
    """Gives each reading, in order, its seconds since the first, or NaN to drop it. It may answer late."""

    def stamp(self, ticks: F64, arrival_s: float) -> F64: ...

    def pause(self, seconds: float) -> None:
        """Nothing arrived for this long."""

    def finish(self) -> F64:
        """The times still owed."""


class DeviceClock:
    """Unwraps device time. Times never fall, and equal ticks give equal times."""

    def __init__(
        self, tick_s: float, stride_s: float, wrap_ticks: int | None = None, *, is_count: bool = False
    ) -> None:
        """`stride_s` is the usual advance. A count of the readings received stands still in a pause."""
        self._tick_s = tick_s
        self._jump_s = max(_JUMP_S, 2.5 * stride_s)
        self._wraps = (wrap_ticks,) if wrap_ticks else _USUAL_WRAPS
        self._wrap_step_s = _LONGEST_WRAP_STEP_S if wrap_ticks else 5 * stride_s
        self._misses_pauses = is_count or (wrap_ticks or math.inf) * tick_s < 60
        self._origin = self._last = math.nan
        self._origin_s = self._pause_s = 0.0
        self._suspect: float | None = None

    def stamp(self, ticks: F64, arrival_s: float) -> F64:
        if math.isnan(self._last):
            self._origin = self._last = float(ticks[0])
        if self._pause_s and self._misses_pauses:
            self._restart(float(ticks[0]))
        steps = ticks - np.concatenate(([self._last], ticks[:-1]))
        if self._suspect is None and steps.min() >= 0 and steps.max() * self._tick_s <= self._jump_s:
            self._last, self._pause_s = float(ticks[-1]), 0.0
            return self._origin_s + (ticks - self._origin) * self._tick_s
        times_s: list[float] = []
        for tick in ticks.tolist():
            self._stamp_one(tick, times_s)
        return np.array(times_s)

    def pause(self, seconds: float) -> None:
        self._pause_s = seconds

    def finish(self) -> F64:
        return np.full(int(self._suspect is not None), np.nan)

    def _stamp_one(self, tick: float, times_s: list[float]) -> None:
        # A jump counts only if the next reading stays with it: otherwise it was a misprint.
        if self._suspect is not None:
            suspect, self._suspect = self._suspect, None
            if (
                0 <= (tick - self._last) * self._tick_s <= 2 * self._jump_s
                and not self._last < suspect <= tick
            ):
                times_s.append(math.nan)
            else:
                if suspect < self._last:
                    self._restart(suspect)
                times_s.append(self._accept(suspect))
        step_s = (tick - self._last) * self._tick_s
        if step_s < 0:
            for wrap in self._wraps:
                if 0 < step_s + wrap * self._tick_s <= self._wrap_step_s:
                    self._origin -= wrap
                    times_s.append(self._accept(tick))
                    return
        if abs(step_s) > self._jump_s:
            self._suspect = tick
        else:
            times_s.append(self._accept(tick) if step_s >= 0 else math.nan)

    def _accept(self, tick: float) -> float:
        self._last, self._pause_s = tick, 0.0
        return self._origin_s + (tick - self._origin) * self._tick_s

    def _restart(self, tick: float) -> None:
        self._origin_s += (self._last - self._origin) * self._tick_s + max(self._pause_s, RESTART_GAP_S)
        self._origin = self._last = tick
        self._pause_s = 0.0


class SpreadClock:
    """Spaces out readings that share a stamp: a coarse clock, or a host that stamped them in clumps."""

    def __init__(self, clock: Clock, step_s: float) -> None:
        self._clock = clock
        self._step_s = step_s
        self._run: F64 = np.empty(0)

    def stamp(self, ticks: F64, arrival_s: float) -> F64:
        return self._spread(self._clock.stamp(ticks, arrival_s))

    def pause(self, seconds: float) -> None:
        self._clock.pause(seconds)

    def finish(self) -> F64:
        return self._spread(np.append(self._clock.finish(), np.inf))

    def _spread(self, new_s: F64) -> F64:
        stamps_s = np.fmax.accumulate(np.concatenate((self._run, new_s)))
        starts = np.flatnonzero(np.diff(stamps_s, prepend=-np.inf) > min(self._step_s / 10, 1e-3))
        if len(starts) < 2:
            stopped = len(stamps_s) > _LONGEST_RUN
            self._run = stamps_s[-1:] if stopped else stamps_s
            return np.full(len(stamps_s) - len(self._run), np.nan)
        self._run = stamps_s[starts[-1] :]
        counts = np.diff(starts)
        steps_s = np.diff(stamps_s[starts]) / counts
        steps_s[steps_s > 2 * self._step_s] = self._step_s  # a gap follows this run
        within = np.arange(counts.sum()) - np.repeat(starts[:-1], counts)
        times_s: F64 = np.repeat(stamps_s[starts[:-1]], counts) + within * np.repeat(steps_s, counts)
        return times_s


class ArrivalClock:
    """Even times for a stream with none. Readings wait while the rate is measured, and after each upset."""

    def __init__(self) -> None:
        self.is_measuring = True
        self.is_lost = False  # arrival has been too uneven, for too long, to show a rate
        self._marks: list[tuple[int, float]] = []  # readings so far, and when the latest arrived
        self._count = self._owed = 0
        self._step_s = self._fitted_at_s = self._owed_since_s = 0.0
        self._last_s: float | None = None
        self._zero_s = 0.0  # arrival time at sample time 0

    def stamp(self, ticks: F64, arrival_s: float) -> F64:
        if not self._owed:
            self._owed_since_s = arrival_s
        self._count += len(ticks)
        self._owed += len(ticks)
        if self._marks and self._marks[-1][1] == arrival_s:
            self._marks.pop()
        self._marks.append((self._count, arrival_s))
        if self.is_measuring or self._last_s is None:
            return self._measure(arrival_s)
        late_s = arrival_s - self._zero_s - self._last_s - self._owed * self._step_s
        if abs(late_s) > _UPSET_S + self._step_s:
            self.is_measuring, self._marks = True, self._marks[-1:]
            return np.empty(0)
        if arrival_s - self._fitted_at_s >= _REFIT_S:
            self._marks = self._marks[-_MOST_MARKS:]
            self._step_s, self._fitted_at_s = self._fit()[0], arrival_s
        return self._pay(self._last_s, self._step_s * (1 + min(max(late_s / 5, -_SLEW), _SLEW)))

    def pause(self, seconds: float) -> None:
        """Arrival times show it already."""

    def finish(self) -> F64:
        if self._last_s is None:
            self.is_lost = True
            return np.full(self._owed, np.nan)
        return self._pay(self._last_s + _UPSET_S, self._step_s)

    def _measure(self, arrival_s: float) -> F64:
        while len(self._marks) >= 3 and arrival_s - self._marks[0][1] >= _MEASURE_S:
            step_s, scatter_s = self._fit()
            if scatter_s <= _UPSET_S / 2 + step_s / 2 and step_s * _MAX_RATE_HZ >= 1:
                self.is_measuring = self.is_lost = False
                self._step_s, self._fitted_at_s = step_s, arrival_s
                before_s = -step_s
                if self._last_s is not None:
                    before_s = arrival_s - self._zero_s - self._owed * step_s
                    before_s = before_s if before_s - self._last_s > _UPSET_S / 2 else self._last_s
                self._zero_s = arrival_s - before_s - self._owed * step_s
                return self._pay(before_s, step_s)
            del self._marks[0]
        if arrival_s - self._owed_since_s < _PATIENCE_S and self._owed < _PATIENCE_S * _MAX_RATE_HZ:
            return np.empty(0)
        self.is_lost, dropped, self._owed = True, self._owed, 0
        return np.full(dropped, np.nan)

    def _fit(self) -> tuple[float, float]:
        """The step, and how far the arrivals stray from it.

        Bytes can be late but never early, so the line joins the promptest arrival near each end.
        """
        counts, arrivals_s = np.array(self._marks).T
        step_s = (arrivals_s[-1] - arrivals_s[0]) / (counts[-1] - counts[0])
        third = max(len(counts) // 3, 1)
        for _ in range(2):
            late_s = arrivals_s - counts * step_s
            first, last = late_s[:third].argmin(), late_s[-third:].argmin() - third
            step_s = (arrivals_s[last] - arrivals_s[first]) / (counts[last] - counts[first])
        return float(step_s), float(np.ptp(arrivals_s - counts * step_s))

    def _pay(self, before_s: float, step_s: float) -> F64:
        times_s = before_s + step_s * np.arange(1.0, self._owed + 1)
        self._last_s, self._owed = before_s + step_s * self._owed, 0
        return times_s
