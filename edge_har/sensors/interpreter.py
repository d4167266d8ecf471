"""From a decoder's blocks to samples: one stream's clock and units, across changes of layout."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby

from edge_har.sensors.calibration.calibrator import Calibrator
from edge_har.sensors.calibration.timing import Readings, Timer
from edge_har.sensors.decoder import Block, Layout
from edge_har.sensors.formats.text.names import why_no_acceleration
from edge_har.sensors.overrides import Overrides
from edge_har.sensors.problem import Problem
from edge_har.signal.samples import Samples


class Interpreter:
    def __init__(self, overrides: Overrides, *, live: bool) -> None:
        self.readings = 0
        self.last_s = 0.0
        self.layout = Layout(())
        self.watcher: Callable[[Block | Readings], None] | None = None  # sees the input, usable or not
        self._overrides, self._live = overrides, live
        self.timer = Timer(self.layout, overrides, live=live)
        self.calibrator = Calibrator(self.layout, overrides)
        self._refusal: str | None = None

    @property
    def problem(self) -> Problem | None:
        if detail := self._refusal or self.timer.problem:
            return Problem(detail)
        return self.calibrator.problem

    def push(self, blocks: Sequence[Block], arrival_s: float = 0.0) -> list[Samples]:
        passed: list[Samples] = []
        for block in blocks:
            if block.layout is not self.layout and block.layout != self.layout:
                passed += self.finish()
                self._begin(block.layout)
            self.readings += len(block.values)
            if self.watcher:
                self.watcher(block)
            passed += self._dated(self._calibrate(self.timer.push(block, arrival_s)))
        return passed

    def wait(self, now_s: float) -> list[Samples]:
        """Nothing has come by now, which may settle the times of what came before."""
        return self._dated(self._calibrate(self.timer.wait(now_s)))

    def pause(self) -> list[Samples]:
        """Nothing has arrived for a while: release what waits, and judge what comes next as at the start."""
        passed = self.wait(math.inf)
        self.calibrator.recheck()
        return passed

    def restart(self) -> list[Samples]:
        """The device may be another from here on. Only time carries over."""
        passed = self.finish()
        self._begin(Layout(()))
        return passed

    def finish(self) -> list[Samples]:
        if not self.readings:
            return []
        return self._dated(self._calibrate(self.timer.finish()) + self.calibrator.finish())

    def _begin(self, layout: Layout) -> None:
        self.layout = layout
        self.timer = Timer(layout, self._overrides, live=self._live, after=self.timer)
        self.calibrator, earlier = Calibrator(layout, self._overrides), self.calibrator
        self.calibrator.lost_samples = earlier.lost_samples
        self._refusal = why_no_acceleration(layout.channels)

    def _calibrate(self, readings: Readings) -> list[Samples]:
        if not len(readings):
            return []
        self.last_s = float(readings.t_s[-1])
        self.calibrator.trusts_time = not self.timer.is_untimed
        if self.watcher and not self.timer.is_untimed:
            self.watcher(readings)
        return self.calibrator.push(readings)

    def _dated(self, passed: list[Samples]) -> list[Samples]:
        """As few blocks as possible, with their calendar time."""
        if self._refusal or self.timer.is_untimed:
            return []
        if len(passed) == 1:
            return self.timer.dated(passed[0])
        runs = (list(run) for _, run in groupby(passed, lambda samples: samples.channels))
        joined = [run[0] if len(run) == 1 else Samples.join(run) for run in runs]
        return [part for samples in joined for part in self.timer.dated(samples)]
