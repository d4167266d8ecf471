"""Reads bouts back from logs and from saved `run` output."""

import gzip
import json
import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

from edge_har.analysers.bouts import Bouts
from edge_har.errors import EdgeHarError
from edge_har.events import Bout, End, Event, Prediction, Status
from edge_har.outputs.history.days import joined
from edge_har.outputs.history.log import older_part

_LONGEST_LINE = 1_000_000  # characters
_MOST_STRAY_LINES = 10_000  # beyond the number of good ones; past this it is some other file
_LONGEST_BOUT_S = 366 * 86400.0
_LATEST_UNIX_S = 2**33  # the year 2242
_TAIL_BYTES = 4_000_000  # about 30,000 bouts


@dataclass(slots=True)
class History:
    bouts: list[Bout] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was left out, for a person


def read_history(paths: Sequence[Path]) -> History:
    """The bouts of these files, and of each log's older part."""
    history = History()
    parts = [part for path in paths for part in (older_part(path), path) if part == path or part.is_file()]
    for part in dict.fromkeys(parts):
        try:
            with _open_text(part) as file:
                bouts, records, damaged = _parse(iter(lambda: file.readline(_LONGEST_LINE), ""))
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise EdgeHarError(f"{part} cannot be unpacked: {error}. Copy it again.") from error
        if damaged and not records:
            raise EdgeHarError(
                f"{part} has no bouts or predictions ({damaged[0]}). "
                "Give a file from `run --log FILE` or `run > FILE`, with one JSON object a line, in UTF-8."
            )
        if damaged:
            history.notes.append(f"{part}: skipped {len(damaged)} unreadable line(s), first {damaged[0]}.")
        history.bouts += bouts
    total_s = sum(bout.duration_s for bout in history.bouts)
    history.bouts = joined(history.bouts)
    if (overlap_s := total_s - sum(bout.duration_s for bout in history.bouts)) >= 1:
        history.notes.append(f"{overlap_s / 60:.1f} minutes appear more than once, and are counted once.")
    return history


def recent_bouts(path: Path) -> list[Bout]:
    """The dated bouts at the end of a log, in a time that does not grow with it."""
    tail = b""
    for part in (path, older_part(path)):
        if part.is_file():
            with part.open("rb") as file:
                file.seek(max(0, part.stat().st_size - (_TAIL_BYTES - len(tail))))
                tail = file.read() + tail
    bouts, _, _ = _parse(tail.decode(errors="replace").splitlines())
    return joined([bout for bout in bouts if bout.dated])


def _open_text(path: Path) -> TextIO:
    if path.suffix == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig", errors="replace")
    return path.open(encoding="utf-8-sig", errors="replace")


def _parse(lines: Iterable[str]) -> tuple[list[Bout], int, list[str]]:
    """The bouts, how many lines were understood, and what is wrong with each of the others."""
    tracker = Bouts()
    bouts, records, damaged = [], 0, []
    for number, line in _filled(lines):
        try:
            item = _item(json.loads(line))
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            damaged.append(f"line {number}: {_cause(error)}")
            if len(damaged) > records + _MOST_STRAY_LINES:
                return [], 0, damaged
            continue
        records += 1
        if ended := item if isinstance(item, Bout) else tracker.step(item):
            bouts.append(ended)
    if ended := tracker.step(End(0.0, None)):
        bouts.append(ended)
    return bouts, records, damaged


def _filled(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        # A power cut can leave zero bytes where a write was due.
        if text := line.strip().strip("\0"):
            yield number, text


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError | RecursionError):
        return "not JSON"
    return f"no field {error}" if isinstance(error, KeyError) else str(error)[:100]


def _item(record: Any) -> Bout | Event:
    if not isinstance(record, dict):
        raise TypeError("not a JSON object")
    kind = record["type"]
    if kind == "status":
        return Status(0.0, None, str(record["state"]), "")  # type: ignore[arg-type]
    if kind not in ("bout", "prediction"):
        if "time" not in record:
            raise ValueError(f"unknown type {kind!r}")
        return Event(_number(record["t"]), None)  # some other analyser's
    label, confidence = record["label"], _number(record["confidence"])
    if not (isinstance(label, str) and label):
        raise TypeError(f"the label {label!r} is not a name")
    if kind == "prediction":
        unix_s = None if record["time"] is None else _unix_s(record["time"])
        return Prediction(_number(record["t"]), unix_s, label, confidence, {})
    dated = isinstance(record["start"], str)
    start_s, end_s = map(_unix_s if dated else _number, (record["start"], record["end"]))
    if not 0 <= end_s - start_s <= _LONGEST_BOUT_S:
        raise ValueError("the bout ends before it starts, or over a year later")
    return Bout(label, start_s, end_s, confidence, dated)


def _number(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError(f"{value!r} is not a number")
    return number


def _unix_s(text: Any) -> float:
    """An ISO 8601 time; without a zone it is local."""
    unix_s = datetime.fromisoformat(str(text).replace("Z", "+00:00")).timestamp()
    if not 0 <= unix_s < _LATEST_UNIX_S:
        raise ValueError(f"the time {text!r} is out of range")
    return unix_s
