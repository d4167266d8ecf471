"""Puts the readings of messages that came late or twice back in the order of the device's clock."""

import heapq
import math
from collections import deque
from itertools import groupby
from typing import NamedTuple

import numpy as np

from edge_har.sensors.decoder import Arrivals, Block, Layout

_LEAST_HOLD_S, _MOST_HOLD_S = 0.5, 3.0
_HOLE_STEPS = 1.6
_MISPRINT_STEPS = 1000
_LEAST_STEPS = 4  # that show the usual one
_RESTART_S = 1.0  # of nothing but old times, which shows that the clock has started again
_MOST_HELD = 20_000


class _Row(NamedTuple):
    place: float  # the tick, unwrapped
    serial: int
    arrival_s: float
    tick: float
    values: list[float]
    label: str | None


class Reorderer:
    """Readings that follow on pass at once. Those after a hole wait a while for it to be filled.

    Each keeps its time of arrival, so that the wait does not look like a slow clock.
    """

    def __init__(self) -> None:
        self._layout = Layout(())
        self._delay_s = 0.0  # the longest recent wait for a message
        self._arrived_s = self._given_s = -math.inf
        self._serial = 0
        self._held: list[_Row] = []  # a heap
        self._start()

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def push(self, arrivals: Arrivals, now_s: float) -> Arrivals:
        ready: Arrivals = {}
        for arrival_s, blocks in arrivals.items():
            if (wait_s := arrival_s - self._arrived_s) < 2 * _MOST_HOLD_S:
                self._delay_s = max(self._delay_s - wait_s / 60, wait_s)
            self._arrived_s = arrival_s
            for block in blocks:
                if block.layout is not self._layout and block.layout != self._layout:
                    self._release(math.inf, ready)
                    self._layout = block.layout
                    self._start()
                if block.ticks is None:
                    ready.setdefault(arrival_s, []).append(block)
                else:
                    self._take(block, block.ticks.tolist(), arrival_s)
        behind = self._behind
        if behind and behind[-1].arrival_s - behind[0].arrival_s > max(_RESTART_S, 1.5 * self._delay_s):
            self._release(math.inf, ready)
            self._start()
            self._held = sorted(behind)
        self._release(now_s, ready)
        return ready

    def flush(self) -> Arrivals:
        ready: Arrivals = {}
        self._release(math.inf, ready)
        self._behind.clear()
        return ready

    def restart(self) -> Arrivals:
        ready = self.flush()
        self._start()
        return ready

    def _start(self) -> None:
        self._last = -math.inf  # the place of the last reading released
        self._at_last: list[list[float]] = []  # a coarse clock gives one place to several readings
        self._latest: float | None = None
        self._steps: deque[float] = deque(maxlen=31)
        self._holes: deque[tuple[float, _Row]] = deque(
            maxlen=32
        )  # given up on: the place before, the row after
        self._behind: deque[_Row] = deque(maxlen=_MOST_HELD)

    def _take(self, block: Block, ticks: list[float], arrival_s: float) -> None:
        wrap = self._layout.wrap_ticks
        labels = [None] * len(ticks) if block.labels is None else block.labels.tolist()
        for tick, values, label in zip(ticks, block.values.tolist(), labels, strict=True):
            place = tick
            if wrap and self._latest is not None:
                place += wrap * round((self._latest - tick) / wrap)
            self._latest, self._serial = place, self._serial + 1
            row = _Row(place, self._serial, arrival_s, tick, values, label)
            if place >= self._last:
                heapq.heappush(self._held, row)
                if place > self._last:
                    self._behind.clear()
                continue
            self._behind.append(row)
            for before, after in self._holes:
                if before < place < after.place and arrival_s - after.arrival_s < _MOST_HOLD_S:
                    self._delay_s = max(self._delay_s, arrival_s - after.arrival_s)

    def _release(self, now_s: float, ready: Arrivals) -> None:
        held, rows = self._held, list[_Row]()
        if not held:
            return
        due_s = now_s - min(_LEAST_HOLD_S + self._delay_s, _MOST_HOLD_S)
        usual = sorted(self._steps)[len(self._steps) // 2] if len(self._steps) >= _LEAST_STEPS else math.inf
        while held:
            row = held[0]
            step = row.place - self._last
            is_hole, is_wild = step > _HOLE_STEPS * usual, step > _MISPRINT_STEPS * usual
            if is_hole and row.arrival_s > due_s and len(held) < _MOST_HELD:
                break
            heapq.heappop(held)
            if step == 0:
                if row.values[:3] in self._at_last:
                    continue
                del self._at_last[:-256]
            elif is_wild and (rows[-1].arrival_s if rows else self._given_s) > row.arrival_s:
                continue  # the stream has gone on without it
            else:
                self._at_last = []
                if is_hole and not is_wild:
                    self._holes.append((self._last, row))
                if step < math.inf:
                    self._steps.append(step)
            self._last = row.place
            self._at_last.append(row.values[:3])
            rows.append(row)
        self._give(rows, ready)

    def _give(self, rows: list[_Row], ready: Arrivals) -> None:
        """A reading counts as having come no later than any that was measured after it."""
        times_s, least_s = [], math.inf
        for row in reversed(rows):
            least_s = min(least_s, row.arrival_s)
            times_s.append(max(least_s, self._given_s))
        for arrival_s, run in groupby(zip(reversed(times_s), rows, strict=True), lambda pair: pair[0]):
            *_, ticks, values, labels = zip(*(row for _, row in run), strict=True)
            texts = None if labels[0] is None else np.array(labels, object)
            block = Block(self._layout, np.array(values), np.array(ticks), texts)
            ready.setdefault(arrival_s, []).append(block)
            self._given_s = arrival_s
