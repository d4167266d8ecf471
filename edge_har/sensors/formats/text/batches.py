"""JSON with many samples in a message or document, as Movesense and Sensor Logger write it.

Each is flattened into rows, whose names are the keys on the way to each value.
"""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from edge_har.sensors.decoder import Block
from edge_har.sensors.formats.text.decoder import RowDecoder
from edge_har.sensors.formats.text.names import is_time
from edge_har.sensors.formats.text.schema import numbers
from edge_har.sensors.overrides import Overrides
from edge_har.signal.median import median_of_rows
from edge_har.signal.triples import find_triples, kind_of

Record: TypeAlias = dict[str, str]
Tables: TypeAlias = dict[tuple[str, ...], list[list[str]]]

# The longest value that is parsed whole. Of a longer one, the objects inside are taken one by one.
_LIVE_CHARS, _FILE_CHARS = 1 << 20, 1 << 22
_DEEPEST = 12
_WIDEST = 256
_ROWS_TO_CHANGE = 16
_START = re.compile(r'\{\s*(?:"|\Z)|\[\s*(?:[{\[]|\Z)')
_END = re.compile(rb"[}\]][\r\n]|[}\]]\Z")
_KIND_KEYS = ("name", "sensor", "type")
_BOOKKEEPING = ("messageId", "accuracy")  # Sensor Logger's, which would pass for channels
_DEVICE = re.compile(r"(?i)(device|sensor)_?id|serial")
_RATE = re.compile(r"(?i)(.* )?(sampl\w*?)?_?(rate|freq(uency)?|fs)(_?hz)?|(.* )?hz")
_SERIES = re.compile(r"(?i).*[xyz]|t|.*(time|stamp)s?")  # under such a key, three numbers are three samples
_PARSER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


class BatchDecoder(RowDecoder):
    def __init__(self, overrides: Overrides | None = None, file_name: str | None = None) -> None:
        super().__init__(overrides, file_name)
        self._to_text = codecs.getincrementaldecoder("utf-8-sig")("replace").decode
        self._longest = _LIVE_CHARS if file_name is None else _FILE_CHARS
        self._text, self._due_chars = "", 0
        self._is_inside = False  # of a value too long to parse whole
        self._names: tuple[str, ...] = ()
        self._odd: tuple[tuple[str, ...], list[list[str]]] = (), []  # the latest rows, if named otherwise
        self._sides: dict[str, Tables] = {}  # each device's latest rows of gravity and rotation

    def feed(self, chunk: bytes) -> list[Block]:
        self._text += self._to_text(chunk)
        # Each try parses all that is held, so try when that has doubled, or a message may just have ended.
        if len(self._text) >= self._due_chars or (self._file_name is None and _END.search(chunk)):
            self._read(is_last=False)
        return self._drain()

    def finish(self) -> list[Block]:
        self._read(is_last=True)
        self._rows.finish()
        return self._drain()

    def _read(self, *, is_last: bool) -> None:
        devices: dict[str, Tables] = {}
        for record in self._records(is_last):
            device = next((value for key, value in record.items() if _DEVICE.fullmatch(key)), "")
            devices.setdefault(device, {}).setdefault(tuple(record), []).append(list(record.values()))
        self._sides = self._sides if len(self._sides) < _WIDEST else {}
        for device, tables in devices.items():
            names, rows = _joined(tables, self._sides.setdefault(device, {}), self._overrides.sensor)
            if rows and names != self._names:  # a damaged key must not start the reading again
                rows = (self._odd[1] if self._odd[0] == names else []) + rows
                if self._names and len(rows) < _ROWS_TO_CHANGE:
                    self._odd = names, rows
                    continue
                self._names = names
                self._begin(list(names), list(_statements(names, rows[0])), has_header=False)
            if self._is_inside and self._file_name is not None and _lacks_gravity(names, rows):
                self._problem = (
                    "It lists one sensor after another, and is too long to join. Export it as CSV."
                )
            for row in rows:
                self._odd = (), []
                self._rows.add(row, len(row))

    def _records(self, is_last: bool) -> Iterator[Record]:
        text, at, used = self._text, 0, 0
        while match := _START.search(text, at):
            at = match.start()
            try:
                value, end = _parse(text, at, self._longest)
            except json.JSONDecodeError as error:
                is_cut = error.msg.startswith("Unterminated") or len(error.doc) - error.pos < 10
                if is_cut and not is_last and len(text) - at < self._longest:
                    break
                self._is_inside |= is_cut and len(error.doc) > 256
                at += 1
                continue
            except RecursionError:
                at += 1000
                continue
            records = _flattened(value, "", 0)
            # One sample on one line is the text decoder's.
            if len(records) > 1 or self._is_inside or text.find("\n", at, end) > 0 or self._names:
                used += end - at
                yield from (record for record in records if 3 <= len(record) <= _WIDEST)
            at = end
        else:
            at = len(text)
        between = len(text[:at].strip()) - used
        self._stray_bytes += max(between, 0) if not used else 0
        self._text = text[at:]
        self._due_chars = min(2 * len(self._text), self._longest)


def _parse(text: str, at: int, longest: int) -> tuple[Any, int]:
    """The value that starts here, and its end. A short piece is tried first, as an error costs its length."""
    size = 2048
    while True:
        try:
            value, end = _PARSER.raw_decode(text[at : at + size])
        except json.JSONDecodeError as error:
            is_cut = error.msg.startswith("Unterminated") or size - error.pos < 10
            if not is_cut or size >= min(longest, len(text) - at):
                raise
            size = min(size * 8, longest)
        else:
            return value, at + end


def _flattened(value: Any, path: str, depth: int) -> list[Record]:
    if depth > _DEEPEST:
        return []
    if isinstance(value, list):
        if any(isinstance(item, dict | list) for item in value):
            return [record for item in value for record in _flattened(item, path, depth + 1)]
        cells = list(map(_cell, value))
        if _SERIES.fullmatch(path.rpartition(" ")[2]):
            return [{path: cell} for cell in cells]
        names = (
            [f"{path} {axis}" for axis in "xyz"]
            if len(cells) == 3
            else [f"#{path}{i}" for i in range(len(cells))]
        )
        return [dict(zip(names, cells, strict=True))]
    if not isinstance(value, dict):
        return [{path: _cell(value)}]
    kinds = (name for key in _KIND_KEYS if isinstance(name := value.get(key), str))
    if kind := next((name for name in kinds if kind_of(name) or name.startswith("wrist")), ""):
        path = f"{path} {kind}"
    shared: Record = {}
    series: dict[int, list[Record]] = {}  # lists of one length that hold different names are one table
    apart: list[Record] = []
    for key, item in value.items():
        name = f"{path} {key}".strip()
        if not isinstance(item, dict | list):
            is_blank = key in _BOOKKEEPING or (kind and item == kind)
            shared[key if _DEVICE.fullmatch(key) else name] = "" if is_blank else _cell(item)
            continue
        records = _flattened(item, name, depth + 1)
        if len(records) == 1:
            shared.update(records[0])
        elif records and len(records[0]) > 3:  # they have times of their own
            apart += records
        elif records:
            rows = series.setdefault(len(records), [{} for _ in records])
            for row, record in zip(rows, records, strict=True):
                row.update(record)
    rows = [row for table in series.values() for row in table] + apart
    return [shared | row for row in rows] if rows and len(shared) <= _WIDEST else [shared]


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _statements(names: tuple[str, ...], row: list[str]) -> Iterator[str]:
    """A stated rate, as a title line would put it."""
    for name, value in zip(names, numbers(row).tolist(), strict=True):
        if 0 < value < 1e6 and (_RATE.fullmatch(name) or name.endswith("interval_ms")):
            yield f"sample rate {1000 / value if name.endswith('_ms') else value:f} Hz"


def _lacks_gravity(names: tuple[str, ...], rows: list[list[str]]) -> bool:
    gravity = (triple.columns[0] for triple in find_triples(names) if triple.kind == "gravity")
    return any(sum(not row[column] for row in rows) > _ROWS_TO_CHANGE for column in gravity)


def _joined(tables: Tables, sides: Tables, sensor: str | None) -> tuple[tuple[str, ...], list[list[str]]]:
    """The table with the acceleration, with the nearest gravity and rotation beside each of its rows."""
    triples = {names: find_triples(names) for names in tables | sides}
    kinds = {names: {triple.kind for triple in found} for names, found in triples.items()}
    sites = {names: {triple.site for triple in found} for names, found in triples.items()}
    mains = [names for names in tables if kinds[names] & {"acc", "linear"}]
    for names in tables:
        if names not in mains and kinds[names] & {"gravity", "gyro"} and len(sides) < _DEEPEST:
            sides[names] = sides.get(names, [])[-1:] + tables[names]

    def rank(names: tuple[str, ...]) -> tuple[bool, bool, bool, int]:
        text = " ".join(names).lower()
        is_other = sensor.lower() not in text if sensor else "wrist" in text
        return is_other, "uncalib" in text, "total" not in text, -len(tables[names])

    unnamed = [names for names in tables if kinds[names] <= {""} and not sides]
    if not (mains := mains or unnamed):
        return (), []
    main = min(mains, key=rank)
    names, rows = main, tables[main]
    rivals = [other for other in mains if rank(other)[:3] == rank(main)[:3] and sites[other] != sites[main]]
    rivals = [other for other in rivals if 8 * len(tables[other]) > len(rows) > 1 and len(tables[other]) > 1]
    for side, cells in (sides | {other: tables[other] for other in rivals}).items():
        if side not in rivals and kinds[main] >= kinds[side]:
            continue
        columns = [i for triple in triples[side] for i in triple.columns if side[i] not in names]
        beside = [
            [cells[at][i] if at >= 0 else "" for i in columns] for at in _nearest(main, rows, side, cells)
        ]
        names, rows = (
            (*names, *(side[i] for i in columns)),
            [a + b for a, b in zip(rows, beside, strict=True)],
        )
    return names, rows


def _nearest(
    names: tuple[str, ...], rows: list[list[str]], side: tuple[str, ...], cells: list[list[str]]
) -> list[int]:
    """For each row, the other sensor's row that is nearest in time, or -1 if none is near."""
    own, other = (
        max((i for i, name in enumerate(each) if is_time(name)), default=-1) for each in (names, side)
    )
    if min(own, other) < 0:
        return [-1] * len(rows)
    ticks, others = (
        np.nan_to_num(numbers([row[i] for row in table]), posinf=0, neginf=0).clip(-1e20, 1e20)
        for i, table in ((own, rows), (other, cells))
    )
    order = np.argsort(others, kind="stable")
    others = others[order]
    found = np.rint(np.interp(ticks, others, np.arange(len(others)))).astype(int).clip(0, len(others) - 1)
    steps = np.diff(others)
    reach = 5 * median_of_rows(steps[steps > 0]) if (steps > 0).any() else np.inf
    nearest: list[int] = np.where(np.abs(others[found] - ticks) <= reach, order[found], -1).tolist()
    return nearest
