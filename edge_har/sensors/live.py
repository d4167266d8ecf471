"""A live sensor as a source: polls it in batches, and says when its state changes."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from edge_har.errors import EdgeHarError
from edge_har.events import Status
from edge_har.sensors.decoder import Arrivals
from edge_har.sensors.interpreter import Interpreter
from edge_har.sensors.links import BoardClock, Link
from edge_har.sensors.monitor import Monitor
from edge_har.sensors.overrides import Overrides
from edge_har.sensors.problem import Problem
from edge_har.sensors.source import Source, SourceInfo
from edge_har.signal.samples import ACC, Samples

_POLL_S = 0.1  # reading in batches is what keeps the process near idle
_PAUSED_POLL_S = 0.2
_UNHURRIED_POLL_S = 0.35  # while the samples that the reader waits for are not due
_HURRIED_POLL_S = 0.005
_MEASURING_POLL_S = 0.02  # arrival times are only as fine as the polls
_POLL_BYTES = 2048  # poll before much more than this gathers: a terminal's buffer is small
_IDLE_S = 0.5
_LAG_S = 2.0
_REDATE_S = 0.3  # the date of t = 0 is kept until it is this far out
_NOTHING = Samples(np.empty(0), np.empty((0, len(ACC)), np.float32), ACC)
_LAGGING = Problem("Samples come faster than they are used; dropping the oldest. Lower the rate.", "lagging")


class LiveSource(Source):
    live = True
    clock: BoardClock

    def __init__(self, link: Link, overrides: Overrides, *, patient: bool) -> None:
        self.interpreter = Interpreter(overrides, live=True)
        self._link, self.clock, self._patient = link, link.options.clock, patient
        self._monitor = Monitor(link, overrides, patient=patient)
        self._order = None
        if link.has_messages:
            from edge_har.sensors.calibration.order import Reorderer

            self._order = Reorderer()
        self.patience_s = link.patience_s
        self._epoch_s, self._searches, self._note = 0.0, 1, ""
        self._is_closed = self._has_passed = self._is_paused = False
        self._shed = 0
        self._passed_s = 0.0  # when the latest samples came
        self._polled_s, self._round_s = self.clock.monotonic(), 0.0
        self._said = ("", "")

    @property
    def info(self) -> SourceInfo:
        link, monitor = self._link, self._monitor
        format_name = link.brought[0] if link.brought else monitor.detector.format
        info = self._info(link.name, format_name, monitor.dropped_bytes)
        lost_samples, reconnects = info.lost_samples + self._shed, max(monitor.opens - 1, 0)
        reconnects += monitor.senders.changes
        notes = (*info.notes, note) if (note := monitor.senders.note) else info.notes
        return replace(info, baud=link.baud, lost_samples=lost_samples, reconnects=reconnects, notes=notes)

    def close(self) -> None:
        self._is_closed = True
        self._link.close()

    @property
    def is_open(self) -> bool:
        """If not, the next `step` may have to dial, and so may take long."""
        return not (self._monitor.fault or self._monitor.is_paused)

    @property
    def has_ended(self) -> bool:
        return self._is_closed or self._link.has_ended

    def events(self) -> Iterator[Samples | Status]:
        self._polled_s = yielded_s = self.clock.monotonic()
        while not self._is_closed:
            for item in self.step():
                yielded_s = self._polled_s
                yield item
            if self._link.has_ended:
                break
            if self._polled_s - yielded_s >= _IDLE_S:
                yielded_s = self._polled_s
                yield _NOTHING
            self.clock.sleep(max(self.due_s() - self.clock.monotonic(), 0.0))

    def step(self) -> Iterator[Samples | Status]:
        """Poll once. One loop can so read several sensors, each when it is `due_s`."""
        now_s, polled_s, earlier_round_s = self.clock.monotonic(), self._polled_s, self._round_s
        self._polled_s, self._round_s = now_s, now_s - polled_s
        passed, note = self._poll(now_s), self.interpreter.timer.note
        # One slow round is caught up with at once; a second in a row means falling behind.
        if passed and min(self._round_s, earlier_round_s) > _LAG_S:
            yield from self._news(_LAGGING, passed)
            yield self._newest(Samples.join(passed))
        elif passed and self._said[0] == "ok" and int(now_s) == int(polled_s) and note == self._note:
            yield from passed  # all is well, so the state is looked at only once a second
        else:
            state, self._note = self._state(now_s), note
            yield from self._news(state, passed)
            yield from passed
            if state.is_certain and not (self._has_passed or self._patient):
                raise EdgeHarError(state.detail)
        if self._link.has_ended and not self._has_passed:
            problem = self.interpreter.problem
            raise EdgeHarError(
                f"{self._link.name}: {problem.detail if problem else self._monitor.detector.failure()}"
            )

    def due_s(self) -> float:
        """When to poll next, on the monotonic clock."""
        return self._polled_s + self._period_s(self._polled_s, self._round_s)

    def _poll(self, now_s: float) -> list[Samples]:
        monitor, interpreter = self._monitor, self.interpreter
        arrivals, passed = monitor.poll(now_s), []
        was_paused, self._is_paused = self._is_paused, monitor.is_paused or bool(monitor.fault)
        is_pausing, order = self._is_paused and not was_paused, self._order
        if order and (is_pausing or monitor.searches > self._searches):
            passed += self._interpret(order.flush() if is_pausing else order.restart())
        if order:
            arrivals = order.push(arrivals, now_s)
        if is_pausing:
            passed += interpreter.pause()
        elif not arrivals and interpreter.timer.is_measuring and not (order and order.is_holding):
            passed += interpreter.wait(now_s)
        if monitor.searches > self._searches:
            self._searches = monitor.searches
            passed += interpreter.restart()
        passed += self._interpret(arrivals)
        if self._link.has_ended:
            passed += interpreter.finish()
        if not passed:
            return []
        self._has_passed, self._passed_s = True, now_s
        # It moves when the board's clock is set, or the sensor's has drifted.
        epoch_s = interpreter.timer.zero_s + self.clock.time() - self.clock.monotonic()
        if abs(epoch_s - self._epoch_s) > _REDATE_S:
            self._epoch_s = epoch_s
        is_lossy = self._link.has_messages
        return [
            Samples(s.t_s, s.values, s.channels, self._epoch_s, s.labels, False, is_lossy) for s in passed
        ]

    def _interpret(self, arrivals: Arrivals) -> list[Samples]:
        push = self.interpreter.push
        return [samples for arrival_s, blocks in arrivals.items() for samples in push(blocks, arrival_s)]

    def _state(self, now_s: float) -> Problem:
        if trouble := self._monitor.trouble(now_s):
            return trouble
        if problem := self.interpreter.problem:
            return replace(problem, detail=f"{self._link.name}: {problem.detail}")
        if self.interpreter.calibrator.is_passing:
            return Problem(self.info.describe(), "ok", is_certain=False)
        return Problem(f"Listening to {self._link.name}.", "detecting", is_certain=False)

    def _news(self, now: Problem, passed: list[Samples]) -> list[Status]:
        """A status to go before these samples, unless only a measured figure has changed since the last."""
        gist = now.state, re.sub(r"[\d.]+ (Hz|g)\b", "", now.detail)
        if gist == self._said:
            return []
        self._said = gist
        suspicion = self._link.suspicion() if now.state in ("no_data", "unusable") else ""
        t_s = float(passed[0].t_s[0]) if passed else self.interpreter.last_s
        return [Status(t_s, self.clock.time(), now.state, f"{now.detail} {suspicion}".strip())]

    def _newest(self, samples: Samples) -> Samples:
        stale = int(samples.t_s.searchsorted(samples.t_s[-1] - _LAG_S))
        self._shed += stale
        return samples[stale:]

    def _period_s(self, now_s: float, round_s: float) -> float:
        if self._monitor.fault:
            return _IDLE_S
        period_s = self._wished_period_s(now_s) if self._monitor.is_flowing else _POLL_S
        polled_bytes = self._monitor.polled_bytes
        return min(max(round_s * _POLL_BYTES / polled_bytes, 0.001), period_s) if polled_bytes else period_s

    def _wished_period_s(self, now_s: float) -> float:
        if self._is_paused:
            return _PAUSED_POLL_S
        if self.interpreter.timer.is_measuring and self._said[0] in ("detecting", "ok"):
            return _MEASURING_POLL_S
        if self.wanted_s is None or not self.interpreter.calibrator.is_passing:
            return _POLL_S
        # Wake as the wanted sample arrives. If it is late, wait twice as long each time.
        due_s = self._passed_s + self.wanted_s - self.interpreter.last_s
        return min(abs(due_s - now_s) + _HURRIED_POLL_S, _UNHURRIED_POLL_S)
