"""Which columns of a text stream are used, and how they become a block."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from edge_har.arrays import F64, Bools
from edge_har.sensors.decoder import Block, Layout
from edge_har.sensors.formats.text.bulk import Column
from edge_har.sensors.formats.text.cells import clock_s, number
from edge_har.signal.body import sensors_in
from edge_har.signal.samples import ACC, GYRO

_LARGEST_VALUE = 1e15
LARGEST_TICK = 1e20
_GYRO_HOLD_ROWS = 8
_MOST_LABELS = 1000


def numbers(column: Column, is_clock: bool = False) -> F64:
    """A column's values, NaN where there is none."""
    if not is_clock:
        try:
            return np.asarray(column, np.float64)
        except ValueError:
            pass
    values = map(clock_s if is_clock else number, column)
    return np.array([math.nan if value is None else value for value in values])


@dataclass(slots=True)
class Schema:
    layout: Layout
    channels: Sequence[int]  # the column of each channel
    gravity: Sequence[int] = ()  # columns to add to the first three
    time: int | None = None
    time_is_clock: bool = False
    label: int | None = None
    device: tuple[int, str] | None = None  # only rows with this text in this column are read
    is_chosen: bool = False  # the other devices are known of
    fraction: tuple[int, float] | None = None  # a column to add to the time, and its unit in seconds
    next_row: int | None = None  # if rows are timed by their number
    unsigned: tuple[int, int] | None = None  # how many channels lack their sign, and where they wrap
    strangers: list[str] = field(init=False, default_factory=list)  # other devices that have turned up
    _labels: dict[str, str] = field(init=False, default_factory=dict)
    _latest: F64 = field(init=False)
    _ages: F64 = field(init=False)

    def __post_init__(self) -> None:
        self._latest = np.zeros(len(self.channels))
        self._ages = np.full(len(self.channels), np.inf)

    @property
    def numeric_columns(self) -> set[int]:
        times = (self.time, self.fraction and self.fraction[0])
        return {*self.channels, *self.gravity, *(column for column in times if column is not None)}

    @property
    def text_columns(self) -> set[int]:
        columns = (self.label, self.time if self.time_is_clock else None, self.device and self.device[0])
        return {column for column in columns if column is not None}

    @property
    def _sensors(self) -> list[list[int]]:
        """The columns of each, if there are several and none is the main one."""
        channels = self.layout.channels
        return [] if channels[:3] == ACC else list(sensors_in(channels).values())

    def block(self, runs: Sequence[Sequence[Column]]) -> tuple[Block | None, Bools]:
        """The readings in these runs of rows, each given by column, and which rows were damaged."""

        def read(index: int, is_clock: bool = False) -> F64:
            parts = [numbers(run[index], is_clock) for run in runs]
            return parts[0] if len(parts) == 1 else np.concatenate(parts)

        def texts(index: int) -> list[str]:
            return list(chain.from_iterable(run[index] for run in runs))

        values = np.array([read(index) for index in self.channels]).T
        if self.unsigned:
            counts, modulus = values[:, : self.unsigned[0]], self.unsigned[1]
            counts[(counts >= modulus / 2) & (counts < modulus)] -= modulus
        if self.gravity:
            with np.errstate(all="ignore"):
                values[:, :3] += np.array([read(index) for index in self.gravity]).T
        present = np.abs(values) < _LARGEST_VALUE
        keep = present[:, :3].all(axis=1)
        for columns in self._sensors:  # any one of a body's sensors makes a row
            keep |= present[:, columns[:3]].all(axis=1)
        ticks = None if self.time is None else read(self.time, self.time_is_clock)
        if self.next_row is not None:
            self.next_row += len(values)
            ticks = np.arange(self.next_row - len(values), self.next_row, dtype=np.float64)
        if ticks is not None:
            if self.fraction:
                ticks = ticks + read(self.fraction[0]).clip(0, 1e9) * self.fraction[1]
            keep &= np.abs(ticks) < LARGEST_TICK
        damaged = ~keep
        if self.device:
            owners = np.array([cell.strip() for cell in texts(self.device[0])], object)
            others = Counter(owners[keep & (owners != self.device[1])].tolist())
            self.strangers = (
                [] if self.is_chosen else [name for name, rows in others.most_common(16) if rows > 2]
            )
            keep &= owners == self.device[1]
        if present.all():
            self._latest, self._ages = values[-1].copy(), np.zeros(len(self.channels))
        else:
            values = self._filled(values, present)
        if not keep.any():
            return None, damaged
        rows = slice(None) if keep.all() else keep
        labels = None
        if self.label is not None:
            cells = texts(self.label)
            spelt = {cell: self._spelling(cell) for cell in dict.fromkeys(cells)}
            labels = np.fromiter(map(spelt.__getitem__, cells), object, len(cells))[rows]
        return Block(self.layout, values[rows], None if ticks is None else ticks[rows], labels), damaged

    def _spelling(self, cell: str) -> str:
        """Labels that differ only in case, width or a full stop are spelt as the first of them was."""
        label = unicodedata.normalize("NFKC", cell).strip()
        if len(self._labels) >= _MOST_LABELS:
            self._labels.clear()
        return self._labels.setdefault(label.casefold().rstrip("."), label)

    def _filled(self, values: F64, present: Bools) -> F64:
        """An empty cell repeats the value above it, as sensors of different rates need; rotation, briefly."""
        rows = np.arange(len(values))[:, None]
        source = np.maximum.accumulate(np.where(present, rows, -1), axis=0)
        filled: F64 = np.where(source < 0, self._latest, np.take_along_axis(values, source, axis=0))
        ages = np.where(source < 0, self._ages + rows + 1, rows - source)
        self._latest, self._ages = filled[-1].copy(), ages[-1]
        if self.layout.channels[3:6] == GYRO:
            filled[(ages[:, 3:6] > _GYRO_HOLD_ROWS).any(axis=1), 3:6] = np.nan
        for columns in self._sensors:
            for triple in filter(None, (columns[:3], columns[3:])):
                is_stale = (ages[:, triple] > _GYRO_HOLD_ROWS).any(axis=1, keepdims=True)
                filled[:, triple] = np.where(is_stale, np.nan, filled[:, triple])
        return filled
