"""Sample times from a device's own clock, which may wrap, restart, stop, stutter or be misprinted."""

import math
from itertools import pairwise
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edge_har.arrays import F64

RESTART_GAP_S = 1.0  # the least time put between readings whose clocks are unrelated
_JUMP_S = 0.25
_USUAL_WRAPS = (2**8, 2**16, 2**32, 864_000_000)  # the last is an Xsens day
_LONGEST_WRAP_STEP_S = 5.0
_MOST_REPEATS = 4  # more readings with one stamp mean that the clock has stopped
_SHORTEST_STOP_S = 1.0  # a shorter one was a stutter, and moves no later time
_MOST_DISORDERED = 1 << 16


class Clock(Protocol):
    """Gives each reading, in order, its seconds since the first, or NaN to drop it. It may answer late."""

    def stamp(self, ticks: F64) -> F64: ...

    def finish(self) -> F64:
        """The times still owed."""


class DeviceClock:
    """Unwraps device time. Times never fall; equal ticks give equal times, unless the clock has stopped."""

    def __init__(
        self, tick_s: float, stride_s: float, wrap_ticks: int | None = None, step_s: float = 0.0
    ) -> None:
        """`stride_s` is the usual advance; a coarse clock has a shorter `step_s` between readings."""
        self.starts: list[tuple[float, float]] = []  # the time and tick at each start, for the owner to take
        self.has_stopped = self._is_stopped = False
        self._tick_s, self._step_s = tick_s, step_s or stride_s
        self._jump_s = max(_JUMP_S, 2.5 * stride_s)
        self._most_repeats = max(_MOST_REPEATS, math.ceil(3 * stride_s / self._step_s))
        self._wraps = (wrap_ticks,) if wrap_ticks else _USUAL_WRAPS
        self._wrap_step_s = _LONGEST_WRAP_STEP_S if wrap_ticks else 5 * stride_s
        self._origin = self._last = math.nan
        self._origin_s, self._latest_s, self._repeats = 0.0, 0.0, -1
        self._suspect: float | None = None

    def stamp(self, ticks: F64) -> F64:
        if math.isnan(self._last):
            self._origin = self._last = float(ticks[0])
            self.starts.append((0.0, self._origin))
        steps = ticks - self._last
        np.subtract(ticks[1:], ticks[:-1], out=steps[1:])
        least, repeats = steps.item(steps.argmin()), 0  # quicker than min() on so few
        if least == 0:
            runs = np.diff(np.flatnonzero(steps), prepend=-1 - self._repeats, append=len(steps)) - 1
            least, repeats = 0 if runs.max() <= self._most_repeats else -1, int(runs[-1])
        is_plain = self._suspect is None and not self._is_stopped
        if is_plain and least >= 0 and steps.item(steps.argmax()) * self._tick_s <= self._jump_s:
            plain_s = self._origin_s + (ticks - self._origin) * self._tick_s
            if plain_s.item(0) >= self._latest_s:
                self._last, self._repeats = ticks.item(-1), repeats
                return plain_s
        times_s: list[float] = []
        for tick in ticks.tolist():
            self._stamp_one(tick, times_s)
        return np.array(times_s)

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
        if tick == self._last:
            self._repeats += 1
            if self._repeats > self._most_repeats:  # go on at the usual rate
                self._origin_s += self._step_s * (1 if self._is_stopped else self._repeats)
                self._is_stopped = True
                self.has_stopped |= self._repeats * self._step_s >= _SHORTEST_STOP_S
        else:
            if self._is_stopped:  # it may resume at the true time, or where it stood
                added_s, step_s = self._repeats * self._step_s, (tick - self._last) * self._tick_s
                is_stutter = added_s < _SHORTEST_STOP_S
                self._origin_s -= added_s if is_stutter else min(added_s, max(step_s - self._step_s, 0.0))
            self._last, self._repeats, self._is_stopped = tick, 0, False
        self._latest_s = max(self._latest_s, self._origin_s + (tick - self._origin) * self._tick_s)
        return self._latest_s

    def _restart(self, tick: float) -> None:
        self._origin_s += (self._last - self._origin) * self._tick_s + RESTART_GAP_S
        self._origin = self._last = tick
        self._repeats, self._is_stopped = -1, False
        self.starts.append((self._origin_s, tick))


class SpreadClock:
    """Spaces out readings that share a stamp: a coarse clock, or a host that stamped them in clumps."""

    def __init__(self, clock: Clock, step_s: float) -> None:
        self._clock = clock
        self._step_s = step_s
        self._run: F64 = np.empty(0)

    def stamp(self, ticks: F64) -> F64:
        return self._spread(self._clock.stamp(ticks))

    def finish(self) -> F64:
        return self._spread(np.append(self._clock.finish(), np.inf))

    def _spread(self, new_s: F64) -> F64:
        stamps_s = np.fmax.accumulate(np.concatenate((self._run, new_s)))
        starts = np.flatnonzero(np.diff(stamps_s, prepend=-np.inf) > min(self._step_s / 10, 1e-3))
        if len(starts) < 2:
            self._run = stamps_s
            return np.empty(0)
        self._run = stamps_s[starts[-1] :]
        counts = np.diff(starts)
        steps_s = np.diff(stamps_s[starts]) / counts
        steps_s[steps_s > 2 * self._step_s] = self._step_s  # a gap follows this run
        within = np.arange(counts.sum()) - np.repeat(starts[:-1], counts)
        times_s: F64 = np.repeat(stamps_s[starts[:-1]], counts) + within * np.repeat(steps_s, counts)
        return times_s


def sort_back(ticks: F64, acc: F64, stride: float, reach: float) -> tuple[NDArray[np.intp] | None, int]:
    """Put rows back where they left a hole, up to `reach` ticks earlier, as for blocks written out of order.

    Returns their order (None if unchanged), and how many of them no later row can precede.
    """
    falls = (np.flatnonzero(ticks[1:] < ticks[:-1]) + 1).tolist()
    order, start = np.arange(len(ticks)) if falls else None, 0  # from `start` on, they rise
    for fall, end in pairwise([*falls, len(ticks)]):
        assert order is not None
        both = order[max(start, fall - _MOST_DISORDERED) : end]
        earlier = both[: fall - end]
        latest = ticks[earlier[-1]]
        if latest - ticks[fall] <= reach:
            run = slice(fall, fall + int(ticks[fall:end].searchsorted(latest, "right")))
            after = ticks[earlier].searchsorted(ticks[run])
            above, below = earlier[after], earlier[np.maximum(after - 1, 0)]
            room = np.minimum(ticks[above] - ticks[run], np.abs(ticks[run] - ticks[below]))
            is_copy = (ticks[above] == ticks[run]) & (acc[above] == acc[run]).all(axis=1)
            if ((room > 0.55 * stride) | is_copy).all():
                both[:] = both[np.argsort(ticks[both], kind="stable")]
                continue
        start = fall  # a reboot, a wrap or a misprint, which are the clock's to handle
    rising = ticks[start:] if order is None else ticks[order[start:]]
    return order, max(start + int(rising.searchsorted(rising[-1] - reach)), len(ticks) - _MOST_DISORDERED)
