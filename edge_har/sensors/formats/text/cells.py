"""Lines of text, and the numbers and times of day in them, as sketches, apps and spreadsheets spell them."""

import codecs
import math
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from functools import lru_cache

CLOCK = (
    r"(?:(?:(\d{4})[-/.](\d\d?)[-/.](\d\d?)|\d\d?[-/.]\d\d?[-/.]\d{2,4})[ T_]+)?"
    r"(\d\d?):(\d\d?):(\d\d?)(?:([.,:])(\d{1,9}))?(?: ?([AP]M))?(?: ?(Z|[-+]\d\d:?\d\d))?"
)
_CLOCK = re.compile(CLOCK)
_GROUPED = re.compile(r"[-+]?\d{1,3}([,.' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_NO_VALUE = {"", "ovf", "null", "none", "na", "n/a", "#n/a", "-"}
LONGEST_LINE = 16384


def number(cell: str) -> float | None:
    """The cell's value; NaN if it marks a missing one; None if it is not a number at all."""
    try:
        return float(cell)
    except ValueError:
        text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    if text.lower() in _NO_VALUE:
        return math.nan
    if negative := re.fullmatch(r"\(([\d.,]+)\)|([\d.,]+)-", text):  # a spreadsheet's accounting style
        text = f"-{negative[1] or negative[2]}"
    # One comma alone is a decimal comma; more marks than that are thousands.
    if (grouped := _GROUPED.fullmatch(text)) and not re.fullmatch(r"[-+]?\d+[.,]\d+", text):
        text = text.replace(grouped[1], "")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


def thousands_mark(rows: Sequence[Sequence[str]]) -> str:
    """The mark in `1,020` or `1.020`, if it parts thousands: the same column has a bare `980` too."""
    columns = [" ".join(["", *cells, ""]) for cells in zip(*rows, strict=True)]
    for mark in ",.":
        grouped = re.compile(rf" -?[1-9]\d{{0,2}}[{mark}]\d{{3}}(?= )")
        decimal = re.compile(rf" -?(0|\d{{4,}})[{mark}]\d|[{mark}](\d\d?|\d{{4,}}) ")
        is_mixed = (
            mark in text and grouped.search(text) and re.search(r" -?\d{3} ", text) for text in columns
        )
        if not any(map(decimal.search, columns)) and any(is_mixed):
            return mark
    return ""


def is_number(cell: str) -> bool:
    return bool(cell.strip()) and number(cell) is not None


def clock_s(cell: str) -> float | None:
    """Unix time if the date is written year first, else seconds since midnight: 01/02/03 is ambiguous."""
    if not (match := _CLOCK.fullmatch(cell.strip())):
        return None
    year, month, day, hour, minute, second, mark, fraction, half, zone = match.groups()
    hours = int(hour) % 12 + 12 * (half == "PM") if half else int(hour)
    seconds = int(minute) * 60.0 + int(second)
    if fraction:  # after a colon come milliseconds, which may lack their leading zeros
        seconds += int(fraction) / 10 ** (max(len(fraction), 3) if mark == ":" else len(fraction))
    if not year:
        return hours * 3600 + seconds
    return _hour_s(int(year), int(month), int(day), hours, zone) + seconds


@lru_cache(maxsize=16)
def _hour_s(year: int, month: int, day: int, hour: int, zone: str | None) -> float:
    """A time that names no zone is local."""
    try:
        if zone is None:
            return datetime(year, month, day, hour).timestamp()
        ahead = timedelta(hours=int(zone[1:3]), minutes=int(zone[-2:])) if zone != "Z" else timedelta()
        return datetime(
            year, month, day, hour, tzinfo=timezone(-ahead if zone[0] == "-" else ahead)
        ).timestamp()
    except (ValueError, OverflowError, OSError):
        return math.nan


class Lines:
    def __init__(self, *, may_start_mid_line: bool) -> None:
        self.dropped_bytes = 0
        self.first_may_be_cut = may_start_mid_line
        self._to_text = codecs.getincrementaldecoder("utf-8-sig")("replace").decode
        self._partial = self._previous = ""
        self._is_overlong = False

    def feed(self, chunk: bytes) -> list[str]:
        """The lines that this chunk completes, without blank and overlong ones."""
        text = self._to_text(chunk)
        if "\0" in text:  # a line break condition or a reset reads as zeros
            self.dropped_bytes += text.count("\0")
            text = text.replace("\0", "")
        *lines, self._partial = (self._partial + text).replace("\r", "\n").split("\n")
        if lines and self._is_overlong:
            self.dropped_bytes += len(lines.pop(0))
            self._is_overlong = False
        if len(self._partial) > LONGEST_LINE:
            self.dropped_bytes += len(self._partial)
            self._partial, self._is_overlong = "", True
        if lines and not lines[0]:
            self.first_may_be_cut = False
        if max(map(len, lines), default=0) > LONGEST_LINE:
            self.dropped_bytes += sum(len(line) for line in lines if len(line) > LONGEST_LINE)
            lines = [line for line in lines if len(line) <= LONGEST_LINE]
        lines = list(filter(str.strip, lines))
        self._previous = lines[-1] if lines else self._previous
        return lines

    def finish(self) -> list[str]:
        """A last line that has no line end, unless it stops short of where the one before it did."""
        last, self._partial = self._partial, ""
        end, usual = (re.split(r"[\s,;|]", line)[-1] for line in (last, self._previous))
        if re.fullmatch(r"-?\d+\.\d+", usual):
            is_cut = len(end.partition(".")[2]) < min(len(usual.partition(".")[2]), 2)
        else:
            is_cut = bool(re.search(r"\dE", usual) and "E" not in end) or (
                usual != end != "" and usual.startswith(end)
            )
        if last.strip() and not (is_cut or self._is_overlong):
            return [last]
        self.dropped_bytes += len(last)
        return []
