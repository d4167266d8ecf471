"""Parses many clean rows at once, at numpy's speed. Each function gives None if any row is not clean."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_har.arrays import F64

Column: TypeAlias = Sequence[str] | NDArray[Any]
Places: TypeAlias = NDArray[np.intp]  # in the text, one for each line

NUMBER, TEXT, UNUSED = "f8", "O", "U1"
_WORTH_A_TRICK = 500  # lines
_MOST_DIGITS = 15  # that a float always holds
_POWERS = 10.0 ** np.arange(_MOST_DIGITS + 1)
_PADDING = 16
# For eight characters read as one little-endian word: masks for its last so many, and the steps that join
# neighbouring digits into numbers of two, four and eight.
_LAST = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(9)], np.uint64)
_ZEROS = np.uint64(0x3030303030303030)
_JOINS = [
    tuple(map(np.uint64, (10**digits << 8 * digits | 1, 8 * digits, mask)))
    for digits, mask in ((1, 0x00FF00FF00FF00FF), (2, 0x0000FFFF0000FFFF), (4, 0x00000000FFFFFFFF))
]


def parse_rows(lines: list[str], separator: str | None, kinds: Sequence[str]) -> list[Column] | None:
    """The columns of these lines. `kinds` says what each holds."""
    if separator is None:
        return _load(lines, separator, kinds)
    decimals = _load_decimals(lines, separator, kinds) if len(lines) >= _WORTH_A_TRICK else None
    return decimals or _load(lines, separator, kinds) or _load_respelt(lines, separator, kinds)


def _load(lines: list[str], separator: str | None, kinds: Sequence[str]) -> list[Column] | None:
    dtype = np.dtype([(f"f{i}", kind) for i, kind in enumerate(kinds)])
    try:
        rows = np.loadtxt(lines, dtype, comments=None, delimiter=separator, quotechar='"', ndmin=1)
    except (ValueError, OverflowError):
        return None
    return [rows[f"f{i}"] for i in range(len(kinds))] if len(rows) == len(lines) else None


def _load_decimals(lines: list[str], separator: str, kinds: Sequence[str]) -> list[Column] | None:
    """Reads 12.345 as 12345 / 1000, eight digits at a time. That takes half the time, and rounds alike."""
    whole = "\n".join([" " * (_PADDING - 1), *lines, ""])
    if not whole.isascii() or '"' in whole:
        return None
    data = np.frombuffer(whole.encode(), np.uint8)
    found = np.flatnonzero((data == ord(".")) | (data == ord(separator)) | (data == ord("\n")))
    if (len(found) - 1) % len(lines):
        return None
    signs = data.take(found[1:]).reshape(len(lines), -1)
    pointed = [len(points) for points in signs[0, :-1].tobytes().split(separator.encode())]
    if len(pointed) != len(kinds) or (signs[1:] != signs[:-1]).any():
        return None
    marks = iter(found[1:].reshape(len(lines), -1).T.copy())
    before = found[: -1 : signs.shape[1]]
    columns: list[Column] = []
    for kind, points in zip(kinds, pointed, strict=True):
        *point, end = islice(marks, points + 1)
        column: Column | None = [""] * len(lines)
        if kind == NUMBER:
            column = _decimals(data, before + 1, point[0] if point else end, end) if points < 2 else None
        elif kind == TEXT and (end - before).max() > 1:
            column = [whole[a:b] for a, b in zip((before + 1).tolist(), end.tolist(), strict=True)]
        if column is None:
            return None
        columns.append(column)
        before = end
    return columns


def _decimals(data: NDArray[np.uint8], starts: Places, points: Places, ends: Places) -> F64 | None:
    """The numbers between these places. If they have no point, `points` is `ends`."""
    is_negative = data.take(starts) == ord("-")
    digits, places = points - starts - is_negative, ends - points - (points is not ends)
    if digits.min() < 1 or (digits + places).max() > _MOST_DIGITS:
        return None
    values, fractions = _whole_numbers(data, points, digits), _whole_numbers(data, ends, places)
    if values is None or fractions is None:
        return None
    powers = _POWERS.take(places)
    values *= powers
    values += fractions
    values /= np.copysign(powers, 0.5 - is_negative)
    return values


def _whole_numbers(data: NDArray[np.uint8], ends: Places, digits: Places) -> F64 | None:
    words = np.ndarray(len(data) - 7, "V8", data, strides=(1,))[ends - 8].view("<u8")
    words ^= _ZEROS
    words &= _LAST.take(digits, mode="clip")
    if words.view(np.uint8).max() > 9:
        return None
    for factor, bits, mask in _JOINS:
        words *= factor
        words >>= bits
        words &= mask
    values: F64 = words.view("<i8").astype(np.float64)
    if digits.max() <= 8:
        return values
    higher = _whole_numbers(data, ends - 8, digits - 8)
    return None if higher is None else higher * 1e8 + values


def _load_respelt(lines: list[str], separator: str, kinds: Sequence[str]) -> list[Column] | None:
    """For decimal commas and empty cells. Text is taken from the lines as they were."""
    whole = "\n".join([*lines, ""])
    whole = whole if separator == "," else whole.replace(",", ".")
    for after in (separator, separator, "\n"):
        whole = whole.replace(separator + after, f"{separator}nan{after}")
    values = _load(whole.split("\n")[:-1], separator, [UNUSED if kind == TEXT else kind for kind in kinds])
    if values is None or TEXT not in kinds:
        return values
    texts = _load(lines, separator, [kind if kind == TEXT else UNUSED for kind in kinds])
    return texts and [(texts if kind == TEXT else values)[i] for i, kind in enumerate(kinds)]
