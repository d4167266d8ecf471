"""Joins files that each hold one sensor, with their own rates and starts, on the acceleration's times."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from edge_har.arrays import F64
from edge_har.errors import EdgeHarError
from edge_har.sensors.calibration.timing import Readings, Timer
from edge_har.sensors.decoder import Block, Layout
from edge_har.sensors.files.reader import FileReader
from edge_har.sensors.overrides import Overrides
from edge_har.signal.samples import ACC, GYRO

_NEAREST_S = 0.25  # a reading further off than this says nothing about the moment


class _Track:
    """One file's readings, on the calendar's clock if it has one."""

    def __init__(self, reader: FileReader, overrides: Overrides) -> None:
        self._blocks = reader.blocks()
        self._first = next(self._blocks)
        self.layout = self._first.layout
        self.timer = Timer(self.layout, overrides, live=False)
        self.parts = self._read(reader.name)
        self._ahead = Readings(np.empty(0), np.empty((0, len(self.layout.channels))), None)

    def at(self, t_s: F64) -> F64:
        """Its first three channels at these ever later times; NaN where it has no reading near."""
        ahead = self._ahead
        while not (len(ahead) and ahead.t_s[-1] >= t_s[-1]) and (part := next(self.parts, None)):
            ahead = Readings.join([ahead[max(int(ahead.t_s.searchsorted(t_s[0])) - 1, 0) :], part])
        self._ahead = ahead
        if not len(ahead):
            return np.full((len(t_s), 3), np.nan)
        values = np.array([np.interp(t_s, ahead.t_s, column) for column in ahead.values[:, :3].T]).T
        after = ahead.t_s.searchsorted(t_s).clip(0, len(ahead) - 1)
        nearest_s = np.minimum(np.abs(ahead.t_s[after] - t_s), np.abs(ahead.t_s[(after - 1).clip(0)] - t_s))
        values[nearest_s > _NEAREST_S] = np.nan
        return values

    def _read(self, name: str) -> Iterator[Readings]:
        block: Block | None = self._first
        while block is not None:
            part, block = self.timer.push(block), next(self._blocks, None)
            if block is not None and block.layout.channels != self.layout.channels:
                raise EdgeHarError(f"The columns of {name} change partway. Give that file alone.")
            for readings in (part,) if block else (part, self.timer.finish()):
                if self.timer.is_untimed:
                    raise EdgeHarError(f"{name} holds no sample times to join by. Give the rate with --rate.")
                if len(readings):
                    start_s = self.timer.first_tick_s if self.timer.epoch_s is None else self.timer.epoch_s
                    yield replace(readings, t_s=readings.t_s + start_s)


def join_by_time(
    acc: FileReader, gravity: FileReader | None, gyro: FileReader | None, overrides: Overrides
) -> Iterator[Block]:
    """Blocks of `acc` plus `gravity`, with `gyro`."""
    main = _Track(acc, overrides)
    added, turning = (_Track(reader, overrides) if reader else None for reader in (gravity, gyro))
    layout: Layout | None = None
    for part in main.parts:
        layout = layout or Layout(
            ACC + (GYRO if turning else ()),
            main.layout.acc_unit,
            turning.layout.gyro_unit if turning else None,
            tick_s=1.0,
            units_are_claims=True,
            is_inverted=bool(overrides.is_inverted),
            calendar=None if main.timer.epoch_s is None else (part.t_s[0], part.t_s[0]),
        )
        values = part.values[:, :3] + (added.at(part.t_s) if added else 0.0)
        values = np.hstack((values, turning.at(part.t_s))) if turning else values
        whole = Readings(part.t_s, values, part.labels)[np.isfinite(values[:, 0])]
        if len(whole):
            yield Block(layout, whole.values, whole.t_s, whole.labels)
