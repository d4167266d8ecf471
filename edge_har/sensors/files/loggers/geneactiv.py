"""GENEActiv: a header in text, then pages that each have a time and a line of samples in hexadecimal."""

import re
from binascii import unhexlify
from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np

from edge_har.arrays import F64
from edge_har.errors import EdgeHarError
from edge_har.sensors.decoder import Block, Layout
from edge_har.sensors.files.loggers import HEAD_BYTES, LoggerFile, offset_named
from edge_har.signal.samples import ACC
from edge_har.signal.units import G

_LAYOUT = Layout(ACC, G, tick_s=1.0, is_recording=True, calendar=(0.0, 0.0))
_MARK = b"Recorded Data"
_PAGE = re.compile(
    rb"Page Time:(2[01]\d\d)-(\d\d?)-(\d\d?) (\d\d?):(\d\d?):(\d\d?):(\d{1,3})\s(?:.*\n){1,8}?"
    rb"Measurement Frequency:([1-9]\d{0,3}(?:[.,]\d+)?).*\n"
)
_PAGE_SAMPLES, _SAMPLE_DIGITS = 300, 12
_PAGES_AT_ONCE = 100
_YEAR_1970 = datetime(1970, 1, 1)


class GeneActiv(LoggerFile):
    format = "geneactiv-bin"

    def blocks(self) -> Iterator[Block]:
        pages = self._pages()
        gains, offsets = self._read_header(next(pages)[0].decode(errors="replace"))
        times: list[tuple[float, float]] = []  # each page's start and rate
        lines: list[bytes] = []
        offset_s = latest_s = None
        for page, is_last in pages:
            try:
                start_s, rate_hz, line = _parsed(page, is_last)
            except ValueError:
                self._cut(len(page), latest_s) if is_last else self._skip(len(_MARK) + len(page), latest_s)
            else:
                self._found()
                offset_s = self._clock_offset_s(start_s) if offset_s is None else offset_s
                count = 2 * len(line) // _SAMPLE_DIGITS
                latest_s = start_s - offset_s + count / rate_hz
                if count < _PAGE_SAMPLES:
                    self._cut(0, latest_s)
                times.append((start_s - offset_s, rate_hz))
                lines.append(line)
            if lines and (is_last or len(lines) == _PAGES_AT_ONCE):
                words = np.frombuffer(b"".join(lines), ">u2").reshape(-1, 3).astype(np.uint16)
                a, b, c = words.T  # x, y and z have twelve bits each; light and the button follow
                counts = np.stack((a, a << 12 | b >> 4, b << 8 | c >> 8), axis=1).view(np.int16) >> 4
                starts_s, rates_hz = np.array(times).T[..., None]
                t_s = (starts_s + np.arange(_PAGE_SAMPLES) / rates_hz).ravel()
                yield Block(_LAYOUT, (100.0 * counts - offsets) / gains, t_s[: len(counts)])
                times, lines = [], []

    def _pages(self) -> Iterator[tuple[bytes, bool]]:
        """The header and then each page, with whether it is the last."""
        data = b""
        for chunk in self._chunks():
            *pages, data = (data + chunk).split(_MARK)
            yield from ((page, False) for page in pages)
            if len(data) > HEAD_BYTES:  # far longer than any page
                yield data[: -len(_MARK)], False
                data = data[-len(_MARK) :]
        yield data, True

    def _read_header(self, text: str) -> tuple[F64, F64]:
        stated = dict(re.findall(r"(?m)^([xyz] (?:gain|offset)): *(-?\d{1,9})\s*$", text))
        gains, offsets = (
            np.array([float(stated.get(f"{axis} {name}", "nan")) for axis in "xyz"])
            for name in ("gain", "offset")
        )
        if not (gains > 0).all() or np.isnan(offsets).any():
            raise EdgeHarError("The calibration in its header is damaged. Extract it from the logger again.")
        zone = re.search(r"(?m)^Time Zone:(.*)", text)
        self.utc_offset_s = zone and offset_named(zone[1])
        return gains, offsets


def _parsed(page: bytes, is_last: bool) -> tuple[float, float, bytes]:
    """Its time by the logger's clock, its rate and its samples. Only the last page may have fewer."""
    if not (match := _PAGE.search(page)):
        raise ValueError
    year, month, day, hour, minute, second, ms = map(int, match.groups()[:7])
    start = datetime(year, month, day, hour, minute, second) + timedelta(milliseconds=ms)
    digits, whole = page[match.end() :].partition(b"\n")[0].rstrip(b"\r\0"), _PAGE_SAMPLES * _SAMPLE_DIGITS
    if len(digits) != whole and not (is_last and _SAMPLE_DIGITS <= len(digits) < whole):
        raise ValueError
    line = unhexlify(digits[: len(digits) // _SAMPLE_DIGITS * _SAMPLE_DIGITS])
    return (start - _YEAR_1970).total_seconds(), float(match[8].replace(b",", b".")), line
