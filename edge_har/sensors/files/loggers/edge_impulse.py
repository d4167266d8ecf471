"""Edge Impulse's data acquisition format: the interval, the sensors' names and then rows, in JSON or CBOR."""

import io
import json
import re
from abc import abstractmethod
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from edge_har.arrays import F64
from edge_har.errors import EdgeHarError, needs_extra
from edge_har.sensors.decoder import Block, Choice, Layout
from edge_har.sensors.files.loggers import HEAD_BYTES, LoggerFile
from edge_har.signal.samples import ACC, GYRO
from edge_har.signal.triples import find_triples, several_sensors, sites_of, why_no_axes

_NOT_ONE = "It lacks Edge Impulse's interval_ms, sensors or values. Export it from the project again."
_MISFITS = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
_ROW = re.compile(rb"\[([^\[\]]*)\]")
_END_OF_ROWS = re.compile(rb"\]\s*\]")
_CBOR_NUMBER = (
    rb"(?:[\x00-\x17\x20-\x37\xf6]|[\x18\x38].|[\x19\x39\xf9]..|[\x1a\x3a\xfa].{4}|[\x1b\x3b\xfb].{8})"
)


class _EdgeImpulse(LoggerFile):
    is_vouched_for = False

    @abstractmethod
    def _fields(self, head: bytes) -> tuple[Any, Any, bytes]:
        """The interval and the sensors, and the bytes from the first row on."""

    @abstractmethod
    def _rows(self, chunks: Iterator[bytes], width: int) -> Iterator[list[Any]]:
        """Some rows at a time. One that is damaged is None, so that the rest keep their times."""

    def blocks(self) -> Iterator[Block]:
        chunks = self._chunks()
        try:
            interval_ms, sensors, rest = self._fields(next(chunks, b""))
            names = [f"{sensor['name']} ({sensor.get('units', '')})" for sensor in sensors]
            step_s = float(interval_ms) / 1000
        except _MISFITS as error:
            raise EdgeHarError(_NOT_ONE) from error
        if not 0 < step_s < 3600:
            raise EdgeHarError(_NOT_ONE)
        layout, columns = self._layout(names, step_s)
        count = 0
        for rows in self._rows(chain([rest], chunks), len(names)):
            values = _table(rows, len(names))[:, columns]
            ticks, count = np.arange(count, count + len(rows), 1.0), count + len(rows)
            is_whole = (np.abs(values) < 1e9).all(axis=1)
            for _ in range(np.count_nonzero(np.diff(is_whole, prepend=True) & ~is_whole)):
                self._found()
                self._skip(0)
            if is_whole.any():
                yield Block(layout, values[is_whole], ticks[is_whole])

    def _tail(self) -> bytes:
        """Keys come in any order, so some may follow the rows."""
        with self.path.open("rb") as file:
            file.seek(max(self.path.stat().st_size - HEAD_BYTES, 0))
            return file.read()

    def _layout(self, names: list[str], step_s: float) -> tuple[Layout, list[int]]:
        given, sensor = self.overrides.columns, self.overrides.sensor
        triples = find_triples(given[: len(names)] if given else names)
        sites = sites_of(triples)
        if sensor not in sites and (sensor or len(sites) > 1):
            raise EdgeHarError(several_sensors(sites))
        own = {one.kind: one for one in reversed(triples) if one.site == (sensor or [*sites, ""][0])}
        if "acc" not in own:
            raise EdgeHarError(why_no_axes(names))
        acc, gyro = own["acc"], own.get("gyro")
        choices = tuple(
            Choice(role, tuple(i + 1 for i in one.columns), ", ".join(names[i] for i in one.columns), "named")
            for role, one in (("acceleration", acc), ("rotation", gyro))
            if one
        )
        channels, columns = (ACC + GYRO, acc.columns + gyro.columns) if gyro else (ACC, acc.columns)
        layout = Layout(
            channels, acc.unit, gyro.unit if gyro else None, step_s, units_are_claims=True, choices=choices
        )
        return layout, list(columns)


class Json(_EdgeImpulse):
    format = "edge-impulse-json"

    def _fields(self, head: bytes) -> tuple[Any, Any, bytes]:
        def value(key: bytes) -> Any:
            after = re.split(rb'"%s"\s*:\s*' % key, head + self._tail(), maxsplit=1)[1]
            return json.JSONDecoder().raw_decode(after.decode(errors="replace"))[0]

        return value(b"interval_ms"), value(b"sensors"), re.split(rb'"values"\s*:\s*\[', head, maxsplit=1)[1]

    def _rows(self, chunks: Iterator[bytes], width: int) -> Iterator[list[Any]]:
        data = b""
        for chunk in chunks:
            data += chunk
            end = _END_OF_ROWS.search(data)
            whole = data[: end.start() + 1 if end else data.rfind(b"]") + 1].lstrip(b"] \t\r\n,")
            try:
                yield json.loads(b"[%s]" % whole)
            except _MISFITS:
                yield [_json_row(row) for row in _ROW.findall(whole)]
            if end:
                return
            data = data[max(data.rfind(b"]"), len(data) - HEAD_BYTES, 0) :]
        self._cut(len(data.lstrip(b"]")))


class Cbor(_EdgeImpulse):
    format = "edge-impulse-cbor"
    _rows_left = -1  # a device streams them with no count

    def _fields(self, head: bytes) -> tuple[Any, Any, bytes]:
        with needs_extra("cbor", "Reading CBOR"):
            import cbor2

        def after(key: str) -> bytes:
            return (head + self._tail()).split(cbor2.dumps(key), 1)[1]

        rows = head.split(cbor2.dumps("values"), 1)[1]
        count_bytes = {0x98: 1, 0x99: 2, 0x9A: 4, 0x9B: 8}.get(rows[0], 0)
        if rows[0] != 0x9F:
            self._rows_left = (
                int.from_bytes(rows[1 : 1 + count_bytes], "big") if count_bytes else rows[0] & 31
            )
        try:
            interval_ms, sensors = (cbor2.load(io.BytesIO(after(key))) for key in ("interval_ms", "sensors"))
        except cbor2.CBORError as error:
            raise ValueError from error
        return interval_ms, sensors, rows[1 + count_bytes :]

    def _rows(self, chunks: Iterator[bytes], width: int) -> Iterator[list[Any]]:
        import cbor2

        # Only whole rows of numbers reach the decoder, which cannot go on after damage.
        start, cells = re.escape(cbor2.dumps([0] * width)[:-width]), b"%s{%d}" % (_CBOR_NUMBER, width)
        row = re.compile(rb"%s%s|\x9f%s\xff" % (start, cells, cells), re.DOTALL)
        data, row_bytes = b"", 0
        for chunk in chunks:
            data, at, rows = data + chunk, 0, list[bytes]()
            while len(rows) != self._rows_left and (match := row.search(data, at)):
                if lost := match.start() - at:
                    self.dropped_bytes += lost
                    rows += [b"\xf6"] * max(round(lost / (row_bytes or len(match[0]))), 1)
                rows.append(match[0])
                at, row_bytes = match.end(), len(match[0])
            yield cbor2.loads(b"\x9f%s\xff" % b"".join(rows))
            if 0 <= self._rows_left <= len(rows):
                return
            self._rows_left -= len(rows)
            data = data[max(at, len(data) - HEAD_BYTES) :]
        if not data.startswith(b"\xff"):
            self._cut(len(data))


def _json_row(cells: bytes) -> Any:
    try:
        return json.loads(b"[%s]" % cells)
    except _MISFITS:
        return None


def _table(rows: list[Any], width: int) -> F64:
    """NaN stands for each row that is not `width` numbers."""
    try:
        return np.array(rows, np.float64).reshape(len(rows), width)
    except _MISFITS:
        if len(rows) == 1:
            return np.full((1, width), np.nan)
        return np.concatenate([_table([row], width) for row in rows])
