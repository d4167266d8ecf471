"""Lines of text in any form: learns their shape from the first few, and again if it changes."""

import re

from edge_har.sensors.decoder import Block
from edge_har.sensors.formats.text.cells import Lines, is_number
from edge_har.sensors.formats.text.delimited import Table, find_table, header_names
from edge_har.sensors.formats.text.labelled import Records, find_records
from edge_har.sensors.formats.text.roles import Context
from edge_har.sensors.formats.text.rows import Rows
from edge_har.sensors.overrides import Overrides
from edge_har.signal.triples import find_triples

_MOST_HELD = 128
_LEARN_EVERY = 8
_LEAST_ROWS = 5
_FEW_LINES = 32
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1f]")
# JSON with many samples on a line, or with one sample on many lines, is another decoder's.
_DOCUMENT = re.compile(r'\A\s*("[^"]*"\s*:|[\[{]\s*$)|"\s*:\s*\[\s*[{\[]|\}\s*,\s*\{|[xX]"\s*:\s*\[')


class RowDecoder:
    """What the decoders of lines and of JSON share: rows of cells, whose names may change."""

    def __init__(self, overrides: Overrides | None = None, file_name: str | None = None) -> None:
        """A stream with no `file_name` is live, and may be joined in mid-line."""
        self._overrides, self._file_name = overrides or Overrides(), file_name
        self._rows = Rows((), Context(self._overrides, file_name))
        self._frames = self._stray_bytes = 0
        self._problem: str | None = None
        self._blocks: list[Block] = []

    @property
    def frames(self) -> int:
        return self._frames + self._rows.frames

    @property
    def dropped_bytes(self) -> int:
        return self._stray_bytes + self._rows.dropped_bytes

    @property
    def problem(self) -> str | None:
        return self._problem or self._rows.problem

    def start_again(self) -> None:
        """The device may be another now. Its header is kept, since that may not be sent again."""
        self._rows.start_again()

    def _begin(self, names: list[str], lines: list[str], *, has_header: bool) -> None:
        self._rows.finish()
        self._blocks = self._drain()
        if self._file_name is not None and self._rows.frames > _MOST_HELD:
            self._problem = self.problem  # so much of a file is never passed over in silence
        self._frames, self._stray_bytes = self.frames, self._stray_bytes + self._rows.dropped_bytes
        self._rows = Rows(names, Context(self._overrides, self._file_name, lines, has_header))

    def _drain(self) -> list[Block]:
        blocks, self._blocks = self._blocks + self._rows.drain(), []
        return blocks


class TextDecoder(RowDecoder):
    def __init__(self, overrides: Overrides | None = None, file_name: str | None = None) -> None:
        super().__init__(overrides, file_name)
        self._lines = Lines(may_start_mid_line=file_name is None)
        self._header = ""
        self._held: list[str] = []  # lines since the last row
        self._unlearnt = 0
        self._reader: Table | Records | None = None

    @property
    def dropped_bytes(self) -> int:
        return super().dropped_bytes + self._lines.dropped_bytes

    def feed(self, chunk: bytes) -> list[Block]:
        self._take_many(self._lines.feed(chunk))
        return self._drain()

    def finish(self) -> list[Block]:
        self._take_many(self._lines.finish())
        if self._reader is None and self._held:
            self._learn(is_final=True)
        self._rows.finish()
        return self._drain()

    def _take_many(self, lines: list[str]) -> None:
        """As `_take` on each, but runs of clean rows go to numpy together."""
        columns, schema = None, self._rows.schema
        is_plain = 0 < len(lines) <= self._rows.unchecked and not (self._held or self._rows.thousands)
        if isinstance(self._reader, Table) and schema and is_plain:
            columns = self._reader.all_rows(lines, schema.numeric_columns, schema.text_columns)
        if columns:
            self._rows.add_columns(columns)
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
            self._rows.add(row, len(line))
            if self._held:
                self._drop_held()
        elif is_cut or (row is None and (_CONTROL.search(line) or _DOCUMENT.search(line))):
            self._stray_bytes += len(line)
        elif row is None:
            self._hold(line)

    def _hold(self, line: str) -> None:
        if isinstance(self._reader, Table) and not self._overrides.columns and line != self._header:
            names = header_names(line, self._reader.least, self._reader.separator)
            if names and find_triples(names):  # new names for rows of the same shape
                self._reader = None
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
        lines, given = self._held, self._overrides.columns
        reader = find_table(lines, self._header) or find_records(lines, 2 if is_final else 3)
        if reader is None:
            return
        read = [reader.row(line) for line in lines]
        # A spreadsheet pads a title with empty cells, which gives it the shape of a row.
        read = [
            None if row and "".join(row).strip() and not any(map(is_number, row)) else row for row in read
        ]
        rows = [(row, line) for row, line in zip(read, lines, strict=True) if row and "".join(row).strip()]
        if (
            len(rows) < (1 if is_final else _LEAST_ROWS)
            or read[-_LEARN_EVERY:].count(None) > _LEARN_EVERY / 2
        ):
            return
        others = [line for line, row in zip(lines, read, strict=True) if not row]
        header, names = reader.heading([self._header, *others])
        if given and len(given) > len(names):
            self._problem = f"The rows have {len(names)} columns, and --columns names more. Correct it."
            self._frames, self._held = self._frames + len(rows), []
            return
        if given:
            names, self._problem = [*given, *[""] * (len(names) - len(given))], None
        self._begin(names, others[::-1], has_header=bool(header or given))
        self._reader, self._header = reader, header
        self._held = [line for line, row in zip(lines, read, strict=True) if row is None]
        self._drop_held()
        for row, line in rows:
            self._rows.add(row, len(line))
