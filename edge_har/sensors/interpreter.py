"""From a decoder's blocks to samples: one stream's clock and units, across changes of layout."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

from edge_har.sensors.calibration.calibrator import Calibrator
from edge_har.sensors.calibration.clock import RESTART_GAP_S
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
        self._pause_s = 0.0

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
            self._pause_s = 0.0
            if self.watcher:
                self.watcher(block)
            passed += self._dated(self._calibrate(self.timer.push(block, arrival_s)))
        return passed

    def pause(self, seconds: float) -> None:
        """Nothing arrived for this long."""
        self._pause_s = seconds
        self.timer.pause(seconds)
        self.calibrator.recheck()

    def finish(self) -> list[Samples]:
        if not self.readings:
            return []
        return self._dated(self._calibrate(self.timer.finish()) + self.calibrator.finish())

    def _begin(self, layout: Layout) -> None:
        start_s = self.last_s + max(self._pause_s, RESTART_GAP_S) if self.readings else 0.0
        self.layout = layout
        self.timer = Timer(layout, self._overrides, live=self._live, start_s=start_s)
        self.calibrator = Calibrator(layout, self._overrides)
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
        runs = (list(run) for _, run in groupby(passed, lambda samples: samples.channels))
        joined = [run[0] if len(run) == 1 else Samples.join(run) for run in runs]
        epoch_s = self.timer.epoch_s
        return joined if epoch_s is None else [replace(samples, epoch_s=epoch_s) for samples in joined]
