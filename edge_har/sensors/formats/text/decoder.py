"""Lines of text in any form: learns their shape from the first few, and again if it changes."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_har.sensors.decoder import Block
from edge_har.sensors.formats.text.bulk import Column
from edge_har.sensors.formats.text.cells import Lines
from edge_har.sensors.formats.text.columns import FirstRows
from edge_har.sensors.formats.text.delimited import Table, find_table, header_names
from edge_har.sensors.formats.text.labelled import Records, find_records
from edge_har.sensors.formats.text.roles import find_schema
from edge_har.sensors.formats.text.schema import Schema
from edge_har.signal.triples import find_triples

_MOST_HELD = 128
_LEARN_EVERY = 8
_LEAST_ROWS = 5
_FEW_LINES = 32
_CELL_BYTES = 6  # what a cell of a damaged row counts for, its text being gone by then
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1f]")


class TextDecoder:
    def __init__(self, columns: Sequence[str] | None = None, file_name: str | None = None) -> None:
        """`columns` replaces any header. A stream with no `file_name` may be joined in mid-line."""
        self.frames = self._stray_bytes = self._unlearnt = 0
        self.problem: str | None = None
        self._columns, self._file_name = columns, file_name or ""
        self._lines = Lines(may_start_mid_line=file_name is None)
        self._header = ""
        self._held: list[str] = []  # lines since the last row
        self._reader: Table | Records | None = None
        self._schema: Schema | None = None
        self._rows: list[list[str]] = []  # read one by one, and later than all in `_runs`
        self._runs: list[Sequence[Column]] = []
        self._blocks: list[Block] = []

    @property
    def dropped_bytes(self) -> int:
        return self._stray_bytes + self._lines.dropped_bytes

    def feed(self, chunk: bytes) -> list[Block]:
        self._take_many(self._lines.feed(chunk))
        return self._drain()

    def finish(self) -> list[Block]:
        self._take_many(self._lines.finish())
        if self._schema is None and self._held:
            self._learn(is_final=True)
        return self._drain()

    def _take_many(self, lines: list[str]) -> None:
        """As `_take` on each, but runs of clean rows go to numpy together."""
        columns = None
        if isinstance(self._reader, Table) and self._schema and lines and not self._held:
            columns = self._reader.all_rows(lines, self._schema.numeric_columns, self._schema.text_columns)
        if columns:
            self._end_rows()
            self._runs.append(columns)
        elif len(lines) > _FEW_LINES:
            step = max(len(lines) // 16, _FEW_LINES)
            for start in range(0, len(lines), step):
                self._take_many(lines[start : start + step])
        else:
            for line in lines:
                self._take(line)

    def _take(self, line: str) -> None:
        is_cut = self._lines.first_may_be_cut and not header_names(line, 3, ",") and not line.endswith(":")
        self._lines.first_may_be_cut = False
        row = self._reader.row(line) if self._reader else None
        if row:
            self._rows.append(row)
            if self._held:
                self._drop_held()
        elif is_cut or (row is None and _CONTROL.search(line)):
            self._stray_bytes += len(line)
        elif row is None:
            self._hold(line)

    def _hold(self, line: str) -> None:
        if isinstance(self._reader, Table) and not self._columns and line != self._header:
            names = header_names(line, self._reader.least, self._reader.separator)
            if names and find_triples(names):  # new names for rows of the same shape
                self._convert()
                self._reader = self._schema = None
        self._held.append(line)
        self._unlearnt += 1
        if self._unlearnt % _LEARN_EVERY == 0:
            self._learn(is_final=False)
        if len(self._held) > _MOST_HELD:
            self._stray_bytes += len(self._held.pop(0))

    def _drop_held(self) -> None:
        strays = (line for line in self._held if line != self._header)
        self._stray_bytes += sum(len(line) for line in strays if not line.startswith(("#", "//")))
        self._held, self._unlearnt = [], 0

    def _learn(self, is_final: bool) -> None:
        lines = self._held
        reader = find_table(lines, self._header) or find_records(lines, 2 if is_final else 3)
        if reader is None:
            return
        read = [reader.row(line) for line in lines]
        rows = [row for row in read if row and "".join(row).strip()]
        if (
            len(rows) < (1 if is_final else _LEAST_ROWS)
            or read[-_LEARN_EVERY:].count(None) > _LEARN_EVERY / 2
        ):
            return
        others = [line for line, row in zip(lines, read, strict=True) if not row]
        header, names = reader.heading([self._header, *others])
        if self._columns and len(self._columns) > len(names):
            self.problem = f"The rows have {len(names)} columns, and --columns names more. Correct it."
            self.frames, self._held = self.frames + len(rows), []
            return
        if self._columns:
            names = [*self._columns, *[""] * (len(names) - len(self._columns))]
        context, is_named = [self._file_name, *reversed(others)], bool(header or self._columns)
        if schema := find_schema(FirstRows(names, rows), context, has_header=is_named, is_final=is_final):
            if self._columns and not any("(" in name for name in names):  # names typed in imply no units
                schema.layout = replace(schema.layout, acc_unit=None, gyro_unit=None)
            self._convert()
            self._reader, self._schema, self._header, self._rows = reader, schema, header, rows
            self._held = [line for line, row in zip(lines, read, strict=True) if row is None]
            self._drop_held()

    def _end_rows(self) -> None:
        if self._rows:
            self._runs.append(list(zip(*self._rows, strict=True)))
            self._rows = []

    def _convert(self) -> None:
        """Turn all that was read under the present schema into a block."""
        self._end_rows()
        if self._schema and self._runs:
            block, damaged = self._schema.block(self._runs)
            self.frames += len(damaged)
            self._stray_bytes += int(np.count_nonzero(damaged)) * len(self._runs[0]) * _CELL_BYTES
            self._blocks += [block] if block else []
        self._runs = []

    def _drain(self) -> list[Block]:
        self._convert()
        blocks, self._blocks = self._blocks, []
        return blocks
