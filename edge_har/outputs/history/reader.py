"""Reads bouts back from logs and from saved `run` output."""

import gzip
import json
import math
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache, partial
from heapq import merge
from operator import attrgetter
from pathlib import Path
from typing import Any, TextIO

from edge_har.analysers.bouts import Bouts
from edge_har.errors import EdgeHarError
from edge_har.events import Bout, End, Event, Prediction, Status
from edge_har.outputs.history.days import joined

# Nearly every line of a log, which this reads in half the time of the general way.
_OWN_LINE = re.compile(
    r'{"type": "bout", "label": "([\w -]+)", "start": "([\w:.-]+)", '
    r'"end": "([\w:.-]+)", "confidence": ([01]\.\d+)}'
)
_LONGEST_LINE = 1_000_000  # characters
_MOST_STRAY_LINES = 10_000  # beyond the number of good ones; past this it is some other file
_LONGEST_BOUT_S = 366 * 86400.0
_LATEST_UNIX_S = 2**33  # the year 2242
_TAIL_BYTES = 4_000_000  # about 30,000 bouts


def older_part(path: Path) -> Path:
    """Where a log that has reached its limit is moved."""
    return path.with_name(f"{path.name}.1")


class History:
    """The bouts of these files, and of each log's older part, in memory that does not grow with them.

    Lines may come in any order, so SQLite sorts them, in a private file that goes when this is closed.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        import sqlite3

        self.notes: list[str] = []  # what was left out, for a person
        self._store = sqlite3.connect("")
        parts = [
            part for path in paths for part in (older_part(path), path) if part == path or part.is_file()
        ]
        try:
            self._store.execute("CREATE TABLE bouts (label, start_s, end_s, confidence, dated, is_repeat)")
            for part in dict.fromkeys(parts):
                self._store.executemany("INSERT INTO bouts VALUES (?, ?, ?, ?, ?, ?)", self._rows(part))
            self._store.execute("CREATE INDEX by_time ON bouts (dated, is_repeat, start_s)")
        except sqlite3.OperationalError as error:
            raise EdgeHarError(
                f"The bouts cannot be sorted: {error}. Set TMPDIR to a folder with room."
            ) from error
        (self.total_s,) = self._store.execute("SELECT total(end_s - start_s) FROM bouts").fetchone()

    def __iter__(self) -> Iterator[Bout]:
        """Dated bouts in order with no moment counted twice, then undated ones."""
        once = self._select("* FROM bouts WHERE dated = 1 AND is_repeat = 0 ORDER BY start_s")
        again = self._select("DISTINCT * FROM bouts WHERE dated = 1 AND is_repeat = 1 ORDER BY start_s")
        yield from merge(joined(once), joined(again), key=attrgetter("start_s"))
        yield from joined(self._select("* FROM bouts WHERE dated = 0 ORDER BY rowid"))

    def close(self) -> None:
        self._store.close()

    def _select(self, query: str) -> Iterator[Bout]:
        return map(Bout._make, self._store.execute(f"SELECT {query}"))

    def _rows(self, path: Path) -> Iterator[tuple[object, ...]]:
        parser = _Parser()
        try:
            with _open_text(path) as file:
                for bout in parser.bouts(iter(partial(file.readline, _LONGEST_LINE), "")):
                    yield (*bout[:4], int(bout.dated), int(bout.is_repeat))  # SQLite takes a bool slowly
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise EdgeHarError(f"{path} cannot be unpacked: {error}. Copy it again.") from error
        if parser.damaged and not parser.understood:
            raise EdgeHarError(
                f"{path} has no bouts or predictions ({parser.first_damage}). "
                "Give a file from `run --log FILE` or `run > FILE`, with one JSON object a line, in UTF-8."
            )
        if parser.damaged:
            self.notes.append(
                f"{path}: skipped {parser.damaged} unreadable line(s), first {parser.first_damage}."
            )


def recent_bouts(path: Path, tail_bytes: int = _TAIL_BYTES) -> list[Bout]:
    """The dated bouts at the end of a log, in a time that does not grow with it."""
    tail = b""
    for part in (path, older_part(path)):
        if part.is_file():
            with part.open("rb") as file:
                file.seek(max(0, part.stat().st_size - (tail_bytes - len(tail))))
                tail = file.read() + tail
    bouts = _Parser().bouts(tail.decode(errors="replace").splitlines())
    return list(joined(sorted((bout for bout in bouts if bout.dated), key=attrgetter("start_s"))))


class _Parser:
    def __init__(self) -> None:
        self.understood = self.damaged = 0  # lines
        self.first_damage = ""

    def bouts(self, lines: Iterable[str]) -> Iterator[Bout]:
        maker = Bouts()
        for number, line in enumerate(lines, 1):
            if not (
                text := line.strip().strip("\0")
            ):  # a power cut can leave zero bytes where a write was due
                continue
            try:
                if own := _OWN_LINE.fullmatch(text):
                    item: Bout | Event = _checked(
                        Bout(own[1], unix_s_of(own[2]), unix_s_of(own[3]), float(own[4]))
                    )
                else:
                    item = _item(json.loads(text))
            except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
                self.damaged += 1
                self.first_damage = self.first_damage or f"line {number}: {_cause(error)}"
                if self.damaged > self.understood + _MOST_STRAY_LINES:
                    self.understood = 0
                    return
                continue
            self.understood += 1
            if ended := item if isinstance(item, Bout) else maker.step(item):
                yield ended
        if ended := maker.step(End(0.0, None)):
            yield ended


def _open_text(path: Path) -> TextIO:
    if path.suffix == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig", errors="replace")
    return path.open(encoding="utf-8-sig", errors="replace")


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
    if not label.isascii():  # JSON can hold half a character, which SQLite cannot
        label = label.encode(errors="backslashreplace").decode()
    if kind == "prediction":
        unix_s = None if record["time"] is None else unix_s_of(record["time"])
        return Prediction(_number(record["t"]), unix_s, label, confidence, {})
    dated = isinstance(record["start"], str)
    start_s, end_s = map(unix_s_of if dated else _number, (record["start"], record["end"]))
    return _checked(Bout(label, start_s, end_s, confidence, dated, record.get("repeat") is True))


def _checked(bout: Bout) -> Bout:
    if not 0 <= bout.end_s - bout.start_s <= _LONGEST_BOUT_S:
        raise ValueError("the bout ends before it starts, or over a year later")
    return bout


def _number(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError(f"{value!r} is not a number")
    return number


@lru_cache(2)  # a bout starts where the last one ended
def unix_s_of(text: Any) -> float:
    """An ISO 8601 time; without a zone it is local."""
    unix_s = datetime.fromisoformat(str(text).replace("Z", "+00:00")).timestamp()
    if not 0 <= unix_s < _LATEST_UNIX_S:
        raise ValueError(f"the time {text!r} is out of range")
    return unix_s
