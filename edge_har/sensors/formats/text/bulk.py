"""Parses many clean rows at once, at numpy's speed. Each function gives None if any row is not clean."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Column: TypeAlias = Sequence[str] | NDArray[Any]

NUMBER, TEXT, UNUSED = "f8", "O", "U1"
_WORTH_A_TRICK = 100  # lines
_POWERS = 10.0 ** np.arange(16)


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
    """Reads 12.345 as 12345 / 1000, which takes half the time and rounds exactly alike."""
    whole = "\n".join([*lines, ""])
    data = np.frombuffer(whole.encode(), np.uint8)
    found = np.flatnonzero((data == ord(".")) | (data == ord(separator)) | (data == ord("\n")))
    if len(found) % len(lines) or '"' in whole:
        return None
    marks = found.reshape(len(lines), -1)
    points = np.flatnonzero(data[marks[0]] == ord("."))
    pointed = (points - np.arange(len(points))).tolist()  # the column that each point is in
    places = marks[:, points + 1] - marks[:, points] - 1
    # Old numpy reads 15e-3 as a whole number, and a space after the digits would count as a place.
    is_odd = (data[:-1] - ord(".") < 12) & (data[1:] | 32 == ord("e"))
    if is_odd.any() or (data[marks[:, points + 1] - 1] <= ord(" ")).any() or places.max(initial=0) > 15:
        return None
    is_sound = len(set(pointed)) == len(pointed) and all(TEXT not in kinds[i : i + 1] for i in pointed)
    if not is_sound or (data[marks] != data[marks[0]]).any():
        return None
    whole_kinds = ["i8" if kind == NUMBER else kind for kind in kinds]
    columns = _load(whole.replace(".", "").split("\n")[:-1], separator, whole_kinds)
    for place, i in zip(places.T, pointed, strict=True):
        if columns and kinds[i] == NUMBER:
            if np.abs(columns[i]).max() > 2**53:  # more digits than a float holds
                return None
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
