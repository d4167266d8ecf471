"""ActiGraph: a zip whose `log.bin` has a record for each second of samples, and none while it sleeps."""

import json
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from edge_har.archive import DAMAGE
from edge_har.arrays import F64, Ints
from edge_har.errors import EdgeHarError
from edge_har.sensors.decoder import Block, Layout
from edge_har.sensors.files.loggers import HEAD_BYTES, LoggerFile, offset_named
from edge_har.signal.samples import ACC
from edge_har.signal.units import G

_LAYOUT = Layout(ACC, G, tick_s=1.0, is_recording=True, calendar=(0.0, 0.0))
_HEADER = struct.Struct("<BBIH")  # the mark, type, second and length
_MARK, _ACTIVITY, _EVENT, _PARAMETERS, _ACTIVITY_2 = 0x1E, 0, 3, 21, 26
_FALLS_ASLEEP, _SCALE_PARAMETER = b"\x08", 55 << 16
_LOG_ENTRY = re.compile(rb"PK\x03\x04.{4}(.).{17}\x07\x00(..)log\.bin", re.DOTALL)
_LONGEST_SILENCE_S = 86400  # even asleep it logs its battery each minute, so past this it was off
_SECONDS_AT_ONCE = 300
_CHUNK_BYTES = 1 << 17
_BY_CSV = "Export its raw samples from ActiLife as CSV."


class Gt3x(LoggerFile):
    format = "actigraph-gt3x"
    _offset_s: float | None = None
    _per_g = _rate_hz = 0.0

    def blocks(self) -> Iterator[Block]:
        seconds: list[int] = []
        payloads: list[bytes] = []
        kind = heard = 0
        due: int | None = None  # the second that follows the last samples, unless something has come between
        last, is_asleep, dropped_bytes = np.empty(3), False, 0

        def flush() -> Iterator[Block]:
            nonlocal last
            if seconds:
                block = self._block(np.array(seconds), self._values(kind, payloads))
                last = block.values[-1]
                seconds.clear()
                payloads.clear()
                yield block

        for new_kind, second, payload in self._records():
            if self.dropped_bytes > dropped_bytes or second - heard > _LONGEST_SILENCE_S:
                due, dropped_bytes = None, self.dropped_bytes
            heard, is_activity = second, new_kind in (_ACTIVITY, _ACTIVITY_2)
            has_samples = is_activity and len(payload) >= (6 if new_kind else 5)
            if is_activity and due is not None and second > due and (has_samples or is_asleep):
                yield from flush()
                yield from self._held(last, due, second)
            if has_samples:
                is_other = payloads and (new_kind, len(payload)) != (kind, len(payloads[0]))
                if is_other or len(seconds) >= _SECONDS_AT_ONCE:
                    yield from flush()
                seconds.append(second)
                payloads.append(payload)
                kind, due, is_asleep = new_kind, second + 1, False
            elif is_activity:  # it was plugged in to a computer
                due = None
            elif new_kind == _EVENT:
                is_asleep = is_asleep or payload == _FALLS_ASLEEP
            elif new_kind == _PARAMETERS:
                self._per_g = _scale_in(payload) or self._per_g
        yield from flush()
        if is_asleep and due is not None:
            yield from self._held(last, due, heard)

    def _held(self, last: F64, start: int, end: int) -> Iterator[Block]:
        """Idle sleep, as ActiLife fills it: the last reading, over and over."""
        for first in range(start, end, _SECONDS_AT_ONCE):
            seconds = np.arange(first, min(first + _SECONDS_AT_ONCE, end))
            yield self._block(seconds, np.tile(last, (len(seconds), int(self._rate_hz), 1)))

    def _block(self, seconds: Ints, values: F64) -> Block:
        self._rate_hz = max(self._rate_hz, values.shape[1])
        if self._offset_s is None:
            self._offset_s = self._clock_offset_s(float(seconds[0]))
        t_s = (seconds[:, None] - self._offset_s) + np.arange(values.shape[1]) / self._rate_hz
        return Block(_LAYOUT, values.reshape(-1, 3), t_s.ravel())

    def _values(self, kind: int, payloads: list[bytes]) -> F64:
        """Seconds × samples × axes, in g."""
        if not self._per_g:
            raise EdgeHarError(
                "The scale of its samples is lost or missing. Download it from the logger again."
            )
        raw = np.frombuffer(b"".join(payloads), np.uint8).reshape(len(payloads), -1)
        if kind == _ACTIVITY_2:
            counts = raw[:, : raw.shape[1] // 6 * 6].copy().view("<i2").reshape(len(raw), -1, 3)
        else:  # twelve bits each, the high ones first, in the order y, x, z
            bits = 36 * np.arange(raw.shape[1] * 8 // 36)[:, None] + np.array([12, 0, 24])
            pairs = raw[:, bits // 8].astype(np.int16) << 8 | raw[:, bits // 8 + 1]
            counts = pairs << (bits % 8).astype(np.int16) >> 4
        values: F64 = counts / self._per_g
        return values

    def _records(self) -> Iterator[tuple[int, int, bytes]]:
        data, is_over, chunks, latest = b"", False, self._log(), None
        while not is_over:
            chunk = next(chunks, b"")
            data, is_over, at = data + chunk, not chunk, 0
            sums = np.bitwise_xor.accumulate(np.frombuffer(b"\0" + data, np.uint8)).tobytes()
            while at + _HEADER.size <= len(data):
                mark, kind, second, size = _HEADER.unpack_from(data, at)
                end = at + _HEADER.size + size + 1
                if mark == _MARK and end >= len(data) and not is_over:
                    break
                is_sound = mark == _MARK and end <= len(data) and sums[at] ^ sums[end] == 0xFF
                if is_sound and self._is_in_damage:  # one sum in 256 is right by chance
                    is_near = latest is None or abs(second - latest) < 366 * 86400
                    is_sound = is_near and data[end : end + 1] in (b"\x1e", b"\0", b"")
                if is_sound:
                    self._found()
                    yield kind, second, data[at + _HEADER.size : end - 1]
                    at, latest = end, second
                    continue
                following = data.find(_MARK, at + 1)
                following = len(data) if following < 0 else following
                if mark == _MARK and end > len(data) and self._how_cut and not self._is_in_damage:
                    break
                if data[at:following].strip(b"\0"):  # zeros are padding
                    self._skip(following - at, latest and latest - self._clock_offset_s(latest))
                at = following
            data = data[at:]
        if data.strip(b"\0"):
            self._cut(len(data), latest and latest - self._clock_offset_s(latest))

    def _log(self) -> Iterator[bytes]:
        """`zipfile` gives nothing of a zip that is cut short, so the log is unpacked from its own header."""
        start, size = self._read_index()
        with self.path.open("rb") as file:
            file.seek(start)
            if not (entry := _LOG_ENTRY.search(file.read(HEAD_BYTES))):
                raise EdgeHarError("It is not an ActiGraph file, or its start is damaged. Download it again.")
            file.seek(start + entry.end() + int.from_bytes(entry[2], "little"))
            inflater = zlib.decompressobj(-15) if entry[1][0] == zipfile.ZIP_DEFLATED else None
            while size > 0 and (packed := file.read(min(size, _CHUNK_BYTES >> (4 if inflater else 0)))):
                size, self.bytes_read = size - len(packed), file.tell()
                try:
                    if chunk := inflater.decompress(packed) if inflater else packed:
                        yield chunk
                except zlib.error:
                    return self._cut(len(packed) + min(size, self.path.stat().st_size - file.tell()))
                if inflater and inflater.eof:
                    break
        return None

    def _read_index(self) -> tuple[int, int]:
        """Take in `info.txt`, and return where the log starts and how long it is."""
        texts: dict[str, bytes] = {}
        try:
            with zipfile.ZipFile(self.path) as archive:
                members = {member.filename: member for member in archive.infolist()}
                for name in members.keys() & {"info.txt", "calibration.json"}:
                    with suppress(*DAMAGE):
                        texts[name] = archive.open(name).read(HEAD_BYTES)
        except (PermissionError, IsADirectoryError):
            raise
        except DAMAGE:
            self._cut()
            return 0, self.path.stat().st_size
        if "log.bin" not in members:
            raise EdgeHarError(f"It has no log.bin, as with firmware before 3.0. {_BY_CSV}")
        with suppress(ValueError, AttributeError, RecursionError):
            if json.loads(texts.get("calibration.json", b"{}")).get("isCalibrated") is False:
                raise EdgeHarError(f"Its samples are not calibrated. {_BY_CSV}")
        info = dict(
            re.findall(r"(?m)^(.*?): *(.*?)\s*$", texts.get("info.txt", b"").decode(errors="replace"))
        )
        by_serial = {"NEO": 341, "CLE": 341, "MOS": 256, "TAS": 256}.get(info.get("Serial Number", "")[:3], 0)
        self._per_g = _whole(info.get("Acceleration Scale", "")) or by_serial
        self._rate_hz = _whole(info.get("Sample Rate", ""))
        self.utc_offset_s = offset_named(info.get("TimeZone", ""))
        log = members["log.bin"]  # its offset is negative if bytes have gone from the zip
        return max(log.header_offset, 0), log.compress_size + min(log.header_offset, 0)


def _whole(text: str) -> int:
    """ActiLife writes the decimal mark of its computer's locale."""
    return int(match[1]) if (match := re.fullmatch(r"(\d{1,4})([.,]\d*)?", text)) else 0


def _scale_in(parameters: bytes) -> float:
    """Counts per g, which is stored as a fraction of 24 bits and an exponent of 8."""
    for key, value in struct.iter_unpack("<Ii", parameters[: len(parameters) // 8 * 8]):
        if key == _SCALE_PARAMETER:
            return float((value & 0x7FFFFF) * 2.0 ** ((value >> 24) - 23))
    return 0.0
