"""Rows of cells between separators, with or without a header."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from edge_har.sensors.formats.text.bulk import NUMBER, TEXT, UNUSED, Column, parse_rows
from edge_har.sensors.formats.text.cells import clock_s, is_number, number
from edge_har.signal.triples import find_triples, unit_named

_SEPARATORS = ("\t", ";", ",", "|", None)  # None is any run of spaces
_TAGGED = re.compile(r"[A-Za-z].*\s[-+]?[\d.]+")
_DATE = re.compile(r"\s*\d+[-/.]\d+[-/.]\d+\s*")


def split(line: str, separator: str | None) -> list[str]:
    if '"' in line:
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
    return line.split(separator)


@dataclass(frozen=True, slots=True)
class Table:
    separator: str | None
    width: int  # cells in a usual row, empty ones at the end included
    least: int  # cells up to the last that holds a number
    key: int  # a column of numbers, which tells rows from other lines
    names: tuple[str, ...] = ()
    header: str = ""

    def row(self, line: str) -> list[str] | None:
        cells = split(line, self.separator)
        if len(cells) != self.width:
            if len(cells) < self.least or "".join(cells[self.width :]).strip():
                return None
            cells = (cells + [""] * self.width)[: self.width]
        return cells if number(cells[self.key]) is not None else None

    def all_rows(
        self, lines: list[str], numeric: Collection[int], text: Collection[int]
    ) -> list[Column] | None:
        """The columns, parsed at numpy's speed, if every line is a clean row."""
        kinds = [NUMBER if i in numeric or i == self.key else UNUSED for i in range(self.width)]
        return parse_rows(lines, self.separator, [TEXT if i in text else k for i, k in enumerate(kinds)])

    def heading(self, others: Sequence[str]) -> tuple[str, list[str]]:
        """The header line, if any, and the column names."""
        return self.header, list(self.names or [""] * self.width)


def find_table(lines: Sequence[str], earlier_header: str = "") -> Table | None:
    """The table that the last of these lines belong to, if it has a header or holds no words."""
    found = [(share, rows, s) for s in _SEPARATORS for share, rows in [_usual_rows(lines[-12:], s)] if rows]
    if not found or " -> " in lines[-1]:  # the Arduino IDE's stamp is no cell
        return None
    _, rows, separator = max(found, key=lambda candidate: (len(candidate[1]) > 1, candidate[0]))
    width = len(rows[0])
    numeric = [i for i in range(width) if 2 * sum(is_number(row[i]) for row in rows) > len(rows)]
    if not numeric:
        return None
    table = Table(separator, width, numeric[-1] + 1, numeric[len(numeric) // 2])
    others = [line for line in (earlier_header, *lines) if line and table.row(line) is None]
    headers = [
        (names, line) for line in reversed(others) if (names := header_names(line, table.least, separator))
    ]
    headers = [(names, line) for names, line in headers if len(names) <= width + 1]
    if headers:
        names, line = max(headers, key=lambda header: bool(find_triples(header[0])))
        names = _fitted(names, rows[-1], others[others.index(line) + 1 :], separator)
        if all(_TAGGED.fullmatch(row[0]) for row in rows) and re.search(r"\s\s|\t|[xX]$", names[0]):
            return None  # something stands before the numbers, so the separator is not the only one
        width = max(width, len(names))
        return Table(separator, width, table.least, table.key, (*names, *[""] * (width - len(names))), line)
    is_plain = all(number(cell) is not None or _is_when(cell) for cell in rows[-1])
    return table if is_plain and len(numeric) >= 3 else None


def header_names(line: str, least: int, separator: str | None) -> list[str] | None:
    """The line's names, if it could head `least` columns. It need not share the rows' separator."""
    line = re.sub(r"^(#|//|%|[\d:.]+ -> )\s*", "", line).lstrip("\ufffd\ufeff")
    for mark in dict.fromkeys((separator, "\t", ",", None)):
        cells = split(line, mark) if mark or '"' in line else re.split(r"\s+(?![(\[])", line.strip())
        names = [cell.strip().strip(":'") for cell in cells]
        while names and not names[-1]:
            names.pop()
        if len(names) < least or any(map(is_number, names)) or sum(map(bool, names)) < least - 1:
            continue
        # Any sentence splits into words, so those must name a sensor's axes.
        is_wordy = all(re.match(r"$|.*[^\W\d_]|.*\ufffd\ufffd", name) for name in names)
        if (mark == separator and mark is not None and is_wordy) or find_triples(names):
            return names
    return None


def _fitted(names: list[str], row: list[str], below: Sequence[str], separator: str | None) -> list[str]:
    """The names as they apply to the row, with the units from a line of those below the header."""
    for line in below:
        units = [re.sub(r"[()\[\]*]", "", cell).strip() for cell in split(line, separator)]
        if sum(map(bool, map(unit_named, units))) >= 3:
            names = [
                f"{name} ({unit})" if unit else name
                for name, unit in zip(names, units + [""] * len(names), strict=False)
            ]
    for i, (name, after) in enumerate(pairwise(names[: len(row)])):
        is_joined = "date" in name.lower() and "time" in after.lower() and clock_s(row[i]) is not None
        if is_joined and not _is_when(row[i + 1]) and len(names) > sum(bool(cell.strip()) for cell in row):
            return names[:i] + names[i + 1 :]
    return names


def _is_when(cell: str) -> bool:
    return clock_s(cell) is not None or bool(_DATE.fullmatch(cell))


def _usual_rows(lines: Sequence[str], separator: str | None) -> tuple[float, list[list[str]]]:
    """The rows of the commonest width, and the share of their cells that are numbers or times."""
    rows = [row for line in lines if len(row := split(line, separator)) > 1 and any(map(is_number, row))]
    if not rows:
        return 0.0, []
    width = Counter(len(row) for row in rows).most_common(1)[0][0]
    rows = [row for row in rows if len(row) == width]
    cells = [cell for row in rows for cell in row if cell.strip()]
    share = sum(is_number(cell) or _is_when(cell) for cell in cells) / len(cells)
    return share * (1.0 if separator else 0.75), rows  # spaces also occur inside cells
