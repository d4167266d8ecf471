"""Numbers and times of day, as sketches, apps and spreadsheets spell them."""

import math
import re
import unicodedata
from datetime import datetime, timedelta, timezone
from functools import lru_cache

CLOCK = (
    r"(?:(?:(\d{4})[-/.](\d\d?)[-/.](\d\d?)|\d\d?[-/.]\d\d?[-/.]\d{2,4})[ T_]+)?"
    r"(\d\d?):(\d\d?):(\d\d?)(?:([.,:])(\d{1,9}))?(?: ?([AP]M))?(?: ?(Z|[-+]\d\d:?\d\d))?"
)
_CLOCK = re.compile(CLOCK)
_GROUPED = re.compile(r"[-+]?\d{1,3}([,.' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_NO_VALUE = {"", "ovf", "null", "none", "na", "n/a", "#n/a", "-"}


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
