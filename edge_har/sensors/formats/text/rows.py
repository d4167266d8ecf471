"""From rows of cells to blocks, by a schema that the rows must first suggest and then keep confirming."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_har.sensors.decoder import Block
from edge_har.sensors.formats.text.bulk import Column
from edge_har.sensors.formats.text.cells import is_number, thousands_mark
from edge_har.sensors.formats.text.columns import Doubt, Look
from edge_har.sensors.formats.text.names import without_preamble
from edge_har.sensors.formats.text.roles import Context, SeveralSensors, choose, is_sure
from edge_har.sensors.formats.text.schema import Schema
from edge_har.signal.triples import several_sensors

# Rows in the first look, and in the longest. A live stream's is as short as will do, since labels wait.
_LIVE_LOOKS, _FILE_LOOKS = (8, 256), (512, 8192)
_LOOK_CHARS = 400_000
_CHECK_ROWS = 128
_LONGEST_LIVE_SPELL = 4096  # rows between checks
_CELL_BYTES = 6  # what a cell of a damaged row counts for, its text being gone by then


class Rows:
    def __init__(self, names: Sequence[str], context: Context) -> None:
        self.frames = self.dropped_bytes = 0
        self.problem: str | None = None
        self.schema: Schema | None = None
        self.unchecked = 0  # rows that may pass before the next check begins
        self.thousands = ""  # the mark to take out of each number
        self._names, self._context = names, context
        self._is_file = context.file_name is not None
        self._due, self._longest = _FILE_LOOKS if self._is_file else _LIVE_LOOKS
        self._spell = self._due
        self._look: list[Sequence[str]] = []
        self._look_chars = 0
        self._rows: list[Sequence[str]] = []  # read one by one, and later than all in `_runs`
        self._runs: list[Sequence[Column]] = []
        self._blocks: list[Block] = []

    def add(self, row: Sequence[str], chars: int) -> None:
        self.frames += 1
        row = self._ungrouped(row) if self.thousands else row
        if self.schema:
            self._rows.append(row)
        if self.unchecked:
            self.unchecked -= 1
        elif not (self.problem and self._is_file):
            self._look.append(row)
            self._look_chars += chars
            is_full = self._look_chars > _LOOK_CHARS
            if self.schema and (is_full or len(self._look) >= _CHECK_ROWS):
                self._check(self.schema)
            elif not self.schema and (is_full or len(self._look) >= self._due):
                self._choose(is_last=is_full or self._due >= self._longest)

    def add_columns(self, columns: Sequence[Column]) -> None:
        """As `add`, for no more rows than are `unchecked`."""
        self._end_rows()
        self._runs.append(columns)
        self.frames += len(columns[0])
        self.unchecked -= len(columns[0])

    def finish(self) -> None:
        if not self.schema and self._look and not self.problem:
            self._choose(is_last=True)

    def drain(self) -> list[Block]:
        self._convert()
        blocks, self._blocks = self._blocks, []
        return blocks

    def start_again(self) -> None:
        """Keep the names, and judge the rows that follow as if they were the first."""
        self._convert()
        self.schema, self.problem, self._due, self._spell = None, None, _LIVE_LOOKS[0], _LIVE_LOOKS[0]
        self._rest(0)

    def _choose(self, *, is_last: bool) -> None:
        self._look, stated = without_preamble(self._look, self._context.lines)
        self._context = replace(self._context, lines=[*stated, *self._context.lines])
        if not self.thousands and (mark := thousands_mark(self._look)):
            self.thousands = mark
            self._look = list(map(self._ungrouped, self._look))
        try:
            self.schema = choose(Look(self._names, self._look), self._context, is_last=is_last)
        except Doubt as doubt:
            if is_last or (isinstance(doubt, SeveralSensors) and self._due >= 32):
                self.problem = str(doubt) or None
                self.dropped_bytes += 0 if self.problem else self._look_chars
                self._rest(0)
            else:
                self._due = min(self._due * (4 if self._is_file else 2), self._longest)
        else:
            self._rows, self.problem = self._look, None
            self._rest(self._spell if self._is_file else 0)

    def _check(self, schema: Schema) -> None:
        """A first look may have shown too little, and a sketch may be replaced by one with another order."""
        look = Look(self._names, self._look)
        self._spell = min(
            self._spell * (8 if self._is_file else 2), 2**40 if self._is_file else _LONGEST_LIVE_SPELL
        )
        self._rest(max(self._spell, 2 * _CHECK_ROWS))
        try:
            found = choose(look, self._context, is_last=False)
        except SeveralSensors as doubt:
            self._refuse(str(doubt))
        except Doubt:
            pass
        else:
            is_other = (found.channels[:3], found.gravity) != (schema.channels[:3], schema.gravity)
            if is_other and not found.gravity and is_sure(look, found, self._context.overrides):
                self._convert()
                self.schema = found

    def _ungrouped(self, row: Sequence[str]) -> Sequence[str]:
        return [cell.replace(self.thousands, "") if is_number(cell) else cell for cell in row]

    def _rest(self, rows: int) -> None:
        self._look, self._look_chars, self.unchecked = [], 0, rows

    def _refuse(self, problem: str) -> None:
        self.schema, self.problem, self._rows, self._runs = None, problem, [], []
        self._due = self._longest  # a short look could fall within one sensor's batch, and switch to it
        self._rest(0)

    def _end_rows(self) -> None:
        if self._rows:
            self._runs.append(list(zip(*self._rows, strict=True)))
            self._rows = []

    def _convert(self) -> None:
        """Turn all that was read under the present schema into a block."""
        self._end_rows()
        runs, self._runs = self._runs, []
        if self.schema and runs:
            block, damaged = self.schema.block(runs)
            self.dropped_bytes += int(np.count_nonzero(damaged)) * len(runs[0]) * _CELL_BYTES
            self._blocks += [block] if block else []
            if self.schema.device and self.schema.strangers:
                self._refuse(several_sensors([self.schema.device[1], *self.schema.strangers]))
