"""Parses many clean rows at once, at numpy's speed. Each function gives None if any row is not clean."""

import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Column: TypeAlias = Sequence[str] | NDArray[Any]

NUMBER, TEXT, UNUSED = "f8", "O", "U1"
_WORTH_A_TRICK = 100  # lines
_EXACT_DIGITS = 15  # a float holds any whole number this long
_TOO_LONG = re.compile(rf"[\d.]{{{_EXACT_DIGITS + 2}}}")
_POWERS = 10.0 ** np.arange(_EXACT_DIGITS + 1)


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
    """Reads 12.345 as 12345 / 1000, which is nearly three times as fast and rounds exactly alike."""
    whole = "\n".join([*lines, ""])
    if '"' in whole or "e-" in whole or "E-" in whole or _TOO_LONG.search(lines[0]):
        return None  # the usual obstacles, found before any work
    data = np.frombuffer(whole.encode(), np.uint8)
    found = np.flatnonzero((data == ord(".")) | (data == ord(separator)) | (data == ord("\n")))
    if len(found) % len(lines):
        return None
    marks = found.reshape(len(lines), -1)
    pattern = data[marks[0]]
    owners = np.cumsum(pattern != ord(".")) - (pattern != ord("."))  # the column that each mark is in or ends
    if owners[-1] + 1 != len(kinds) or (data[marks] != pattern).any():
        return None
    points = np.flatnonzero(pattern == ord("."))
    pointed = owners[points].tolist()
    lengths = np.diff(found, prepend=-1).reshape(marks.shape) - 1
    digits = np.bincount(owners, lengths.max(axis=0))
    if len(set(pointed)) < len(pointed) or any(kinds[i] == TEXT for i in pointed):
        return None
    if any(kind == NUMBER and count > _EXACT_DIGITS for kind, count in zip(kinds, digits, strict=True)):
        return None
    # Old numpy reads 15e-3 as a whole number, and a space after the digits would count as a place.
    is_odd = data > ord("9")
    is_odd[1:] |= (data[1:] <= ord(" ")) & (data[:-1] >= ord("."))
    is_odd[found] = False
    if is_odd.any():
        odd = np.logical_or.reduceat(is_odd, np.append(0, found[:-1])).reshape(marks.shape).any(axis=0)
        if any(kinds[i] == NUMBER for i in owners[odd]):
            return None
    columns = _load(
        whole.replace(".", "").split("\n")[:-1], separator, ["i8" if k == NUMBER else k for k in kinds]
    )
    for place, i in zip(lengths[:, points + 1].T, pointed, strict=True):
        if columns and kinds[i] == NUMBER:
            columns[i] = columns[i] / _POWERS[place]
    return columns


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
