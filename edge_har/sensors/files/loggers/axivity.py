"""Axivity AX3 and AX6: a header, then sectors that each hold samples and the time of one of them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_har.arrays import F64, Bools
from edge_har.errors import EdgeHarError
from edge_har.sensors.decoder import Block, Layout
from edge_har.sensors.files.loggers import LoggerFile
from edge_har.signal.samples import ACC, GYRO
from edge_har.signal.units import DEG_S, G

Sectors: TypeAlias = NDArray[Any]

HEADER_BYTES, MARK = 1024, b"AX\xfc\x01"
SECTOR = np.dtype(
    {
        "names": ["mark", "fraction", "date", "scales", "rate", "form", "offset", "count", "data"],
        "formats": ["S4", "<u2", "<u4", "<u2", "u1", "u1", "<i2", "<u2", ("<i2", 240)],
        "offsets": [0, 4, 14, 18, 24, 25, 26, 28, 30],
        "itemsize": 512,
    }
)
PACKED, _PLAIN, _WITH_GYRO = 0x30, 0x32, 0x62
_CAPACITY = np.zeros(256, np.intp)
_CAPACITY[[PACKED, _PLAIN, _WITH_GYRO]] = 120, 80, 40


class Cwa(LoggerFile):
    format = "axivity-cwa"
    _latest_s: float | None = None

    def blocks(self) -> Iterator[Block]:
        run: _Run | None = None
        offset_s: float | None = None
        for sectors in self._sectors():
            rates_hz = 3200 / 2.0 ** (15 - (sectors["rate"] & 15))
            fractions_s = np.where(sectors["fraction"] >> 15, sectors["fraction"] & 0x7FFF, 0) / 32768
            stamps_s = _clock_s(sectors["date"]) + fractions_s
            offset_s = self._clock_offset_s(stamps_s[0]) if offset_s is None else offset_s
            stamps_s -= offset_s
            stamped = sectors["offset"] + np.floor(fractions_s * rates_hz)  # which sample of each sector
            starts_s, lengths_s = stamps_s - stamped / rates_hz, sectors["count"] / rates_hz
            kinds = sectors["form"].astype(int) << 8 | sectors["rate"]
            due_s = np.append(run.due_s if run else np.inf, (starts_s + lengths_s)[:-1])
            is_new = np.abs(starts_s - due_s) > lengths_s / 2
            is_new |= kinds != np.append(run.kind if run else 0, kinds[:-1])
            for a, b in pairwise(sorted({0, *np.flatnonzero(is_new).tolist(), len(sectors)})):
                if run is None or is_new[a]:
                    yield from run.finish() if run else ()
                    run = _Run(int(kinds[a]), float(rates_hz[a]))
                yield from run.push(sectors[a:b], stamped[a:b], stamps_s[a:b])
                run.due_s = self._latest_s = float(starts_s[b - 1] + lengths_s[b - 1])
        if run is None:
            raise EdgeHarError(
                "It holds no whole block of Axivity samples. Download it from the logger again."
            )
        yield from run.finish()

    def _sectors(self) -> Iterator[Sectors]:
        """Runs of sound sectors. After a bad one it seeks the next mark, since bytes may be missing."""
        data, header_bytes = b"", None
        for chunk in self._chunks():
            data += chunk
            if header_bytes is None:
                header_bytes = HEADER_BYTES if data.startswith(b"MD") else 0
            at = min(header_bytes, len(data))
            header_bytes -= at
            while count := (len(data) - at) // SECTOR.itemsize:
                sectors = np.frombuffer(data, SECTOR, count, at)
                sums = np.frombuffer(data, "<u2", 256 * count, at).reshape(count, -1).sum(1, np.uint16)
                good = int(np.append(_is_sound(sectors) & (sums == 0), False).argmin())
                at += good * SECTOR.itemsize
                if good:
                    self._found()
                    if len(filled := sectors[:good][sectors["count"][:good] > 0]):
                        yield filled
                if good < count:
                    mark = data.find(MARK, at + 1)
                    mark = len(data) - len(MARK) + 1 if mark < 0 else mark
                    self._skip(mark - at, self._latest_s)
                    at = mark
            data = data[at:]
        if data and self._is_in_damage and not data.startswith(MARK):
            self._skip(len(data))
        elif data:
            self._cut(len(data), self._latest_s)


class _Run:
    """Samples with no break. The true rate is a per cent or so off, so times come from between the stamps."""

    def __init__(self, kind: int, rate_hz: float) -> None:
        self.kind, self.due_s, self._rate_hz = kind, np.inf, rate_hz
        channels = ACC + GYRO if kind >> 8 == _WITH_GYRO else ACC
        self._layout = Layout(channels, G, DEG_S, 1.0, is_recording=True, calendar=(0.0, 0.0))
        self._held: F64 = np.empty((0, len(channels)))  # these lie after the last stamp
        self._rows: F64 = np.empty(0)  # of the stamped samples, counted from the first that is held
        self._stamps_s: F64 = np.empty(0)

    def push(self, sectors: Sectors, stamped: F64, stamps_s: F64) -> Iterator[Block]:
        counts = sectors["count"].astype(int)
        rows = np.append(self._rows, len(self._held) + np.cumsum(counts) - counts + stamped)
        stamps_s = np.append(self._stamps_s, stamps_s)
        rises = np.append(True, rows[1:] > np.maximum.accumulate(rows)[:-1])
        self._rows, self._stamps_s = rows[rises], stamps_s[rises]
        self._held = np.concatenate((self._held, _values(sectors)))
        return self._release(int(np.clip(self._rows[-1], 0, len(self._held))))

    def finish(self) -> Iterator[Block]:
        return self._release(len(self._held))

    def _release(self, count: int) -> Iterator[Block]:
        if not count:
            return
        rows, stamps_s, reach = self._rows, self._stamps_s, count + abs(self._rows).max()
        edged_s = np.r_[stamps_s[0] - reach / self._rate_hz, stamps_s, stamps_s[-1] + reach / self._rate_hz]
        t_s = np.interp(np.arange(count), np.r_[rows[0] - reach, rows, rows[-1] + reach], edged_s)
        needed = max(int(rows.searchsorted(count, "right")) - 1, 0)
        self._rows, self._stamps_s = rows[needed:] - count, stamps_s[needed:]
        values, self._held = self._held[:count], self._held[count:]
        yield Block(self._layout, values, t_s)


def _is_sound(sectors: Sectors) -> Bools:
    month, day = sectors["date"] >> 22 & 15, sectors["date"] >> 17 & 31
    is_dated = (month >= 1) & (month <= 12) & (day >= 1)
    is_known = (capacity := _CAPACITY[sectors["form"]]) > 0
    is_sound: Bools = (sectors["mark"] == MARK) & is_dated & is_known & (sectors["count"] <= capacity)
    return is_sound


def _clock_s(dates: NDArray[np.uint32]) -> F64:
    """From the top, a date has 6 bits of year since 2000, 4 of month, 5 of day, 5 of hour, then 6 and 6."""
    date = dates.astype(np.int64)
    months = ((30 + (date >> 26)) * 12 + (date >> 22 & 15) - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]").astype(np.int64) + (date >> 17 & 31) - 1
    seconds: F64 = days * 86400.0 + (date >> 12 & 31) * 3600 + (date >> 6 & 63) * 60 + (date & 63)
    return seconds


def _values(sectors: Sectors) -> F64:
    """In g and deg/s."""
    form, words, scales = sectors["form"][0], np.ascontiguousarray(sectors["data"]), sectors["scales"]
    if form == PACKED:  # three signed numbers of ten bits, then an exponent of two
        packed = words.view("<i4")
        values, exponents = np.empty((*packed.shape, 3)), packed >> 30 & 3
        for axis in range(3):
            np.multiply((packed << (22 - 10 * axis) >> 22) << exponents, 1 / 256, out=values[..., axis])
    else:
        raw = words.reshape(len(words), _CAPACITY[form], -1)
        values = raw[..., -3:] / 2.0 ** (8 + (scales >> 13))[:, None, None]
        if form == _WITH_GYRO:
            full_dps = 8000 / 2.0 ** (scales >> 10 & 7)
            values = np.concatenate((values, raw[..., :3] * (full_dps / 32768)[:, None, None]), axis=2)
    if (sectors["count"] < _CAPACITY[form]).any():
        return values[np.arange(_CAPACITY[form]) < sectors["count"][:, None]]
    return values.reshape(-1, values.shape[2])
