"""Reads bouts and their measures back from logs and from saved `run` output."""

import gzip
import json
import math
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache, partial
from heapq import merge
from operator import attrgetter
from pathlib import Path
from typing import Any, TextIO

from edge_har.analysers.bouts import Bouts
from edge_har.errors import EdgeHarError, explain
from edge_har.events import Bout, End, Event, NotWorn, Prediction, Status, Stretch, Transition
from edge_har.names import DEFAULT_WEARER
from edge_har.outputs.history.days import Entry, joined

# Nearly every line of a log, which this reads in half the time of the general way.
_OWN_LINE = re.compile(
    r'{"type": "bout", "label": "([\w -]+)", "start": "([\w:.-]+)", '
    r'"end": "([\w:.-]+)", "confidence": ([01]\.\d+)(?:, "wearer": "([\w -]+)")?}'
)
_OWN_TYPE = re.compile(r'"type"\s*:\s*"((bout|measures|prediction)"|\w+", "t": [\d.]+, "time": )')
_NUMBERS = {"steps": int, "cadence_spm": float, "enmo_mg": float, "rises": int, "rise_s": float, "sits": int}
_LONGEST_LINE = 1_000_000  # characters
_MOST_STRAY_LINES = 10_000  # beyond the number of good ones; past this it is some other file
_LONGEST_BOUT_S = 366 * 86400.0
_LATEST_UNIX_S = 2**33  # the year 2242
_TAIL_BYTES = 4_000_000  # about 30,000 bouts


def older_part(path: Path) -> Path:
    """Where a log that has reached its limit is moved."""
    return path.with_name(f"{path.name}.1")


def is_recording(path: Path) -> bool:
    """Whether this is anything but a log. A pipe, and what cannot be read, are left to `History`."""
    if not path.is_file():
        return path.is_dir()
    try:
        with _open_text(path) as file:
            start = file.read(_LONGEST_LINE // 16)
    except (OSError, EOFError, zlib.error):
        return not {".jsonl", ".log"} & set(path.suffixes)
    if not start.strip("\0 \t\n"):  # as a log is before its first write
        return path.suffix.lower() in (".csv", ".cwa", ".gt3x", ".bin")
    return not _OWN_TYPE.search(start)


class History:
    """The bouts of these files, and of each log's older part, in memory that does not grow with them.

    Lines may come in any order, so SQLite sorts them, in a private file that goes when this is closed.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        import sqlite3

        self.notes: list[str] = []  # what was left out, for a person
        self.errors: list[str] = []  # why whole files were
        self._store, self._runs = sqlite3.connect(""), _UndatedRuns()
        parts = [
            part for path in paths for part in (older_part(path), path) if part == path or part.is_file()
        ]
        try:
            self._store.execute("CREATE TABLE bouts (label, start_s, end_s, confidence, dated, is_repeat)")
            self._store.execute(f"CREATE TABLE stretches ({', '.join(Stretch._fields)})")
            for part in dict.fromkeys(parts):
                try:
                    with self._store:
                        self._store.executemany(
                            "INSERT INTO bouts VALUES (?, ?, ?, ?, ?, ?)", self._rows(part)
                        )
                except (EdgeHarError, OSError) as error:
                    self.errors.append(explain(error))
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

    def entries(self) -> Iterator[Entry]:
        """The bouts, and among them the stretches with their measures: what `by_day` takes."""
        rows = self._store.execute(
            "SELECT DISTINCT * FROM stretches ORDER BY dated DESC, start_s, end_s DESC"
        )
        return merge(self, _once(map(Stretch._make, rows)), key=lambda one: (not one.dated, one.start_s))

    def close(self) -> None:
        self._store.close()

    def _select(self, query: str) -> Iterator[Bout]:
        return map(Bout._make, self._store.execute(f"SELECT {query}"))

    def _rows(self, path: Path) -> Iterator[tuple[object, ...]]:
        parser, wearers = _Parser(), set()
        try:
            with _open_text(path) as file:
                for read in parser.entries(iter(partial(file.readline, _LONGEST_LINE), "")):
                    one = read if read.dated else self._runs.placed(read)
                    if isinstance(one, Stretch):
                        self._store.execute(f"INSERT INTO stretches VALUES ({','.join('?' * len(one))})", one)
                    else:
                        wearers.add(parser.wearer)
                        yield (*one[:4], int(one.dated), int(one.is_repeat))  # SQLite takes a bool slowly
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise EdgeHarError(f"{path} cannot be unpacked: {error}. Copy it again.") from error
        if parser.damaged and not parser.understood:
            raise EdgeHarError(
                f"{path} has no bouts or predictions ({parser.first_damage}). "
                "Give a file from `run --log FILE` or `run > FILE`, with one JSON object a line, in UTF-8."
            )
        if len(wearers) > 1:
            self.notes.append(f"{path} holds {len(wearers)} wearers, who are added together.")
        if parser.damaged:
            self.notes.append(
                f"{path}: skipped {parser.damaged} unreadable line(s), first {parser.first_damage}."
            )


class _UndatedRuns:
    """Each run's undated time starts from zero, so this puts one run after another."""

    def __init__(self) -> None:
        self._offset_s = self._end_s = 0.0
        self._ends_s: dict[type, float] = {}  # in this run, by kind of entry

    def placed(self, entry: Entry) -> Entry:
        # A run's first entry is a stretch, unless its log is of format 1.
        earlier_s = self._ends_s.get(type(entry), self._ends_s.get(Bout, 0.0))
        is_backdated = isinstance(entry, Stretch) and not entry.worn
        if (entry.end_s if is_backdated else entry.start_s) < earlier_s:
            self._offset_s, self._ends_s = self._end_s + 1, {}
        self._ends_s[type(entry)] = entry.end_s
        self._end_s = max(self._end_s, entry.end_s + self._offset_s)
        return entry._replace(start_s=entry.start_s + self._offset_s, end_s=entry.end_s + self._offset_s)


def _once(stretches: Iterable[Stretch]) -> Iterator[Stretch]:
    """Of stretches in order, those that do not tell again of a time that earlier ones have."""
    end_s = -math.inf
    for one in stretches:
        if not (one.dated and one.worn) or one.is_repeat:
            yield one
        elif one.start_s >= end_s:
            end_s = one.end_s
            yield one


def recent_by_wearer(path: Path, tail_bytes: int = _TAIL_BYTES) -> dict[str, list[Entry]]:
    """The dated bouts and stretches at the end of a log, in a time that does not grow with it."""
    parser, dated = _Parser(), defaultdict[str, list[Entry]](list)
    for one in parser.entries(_tail(path, tail_bytes)):
        if one.dated:
            dated[parser.wearer].append(one)
    for entries in dated.values():
        entries.sort(key=attrgetter("start_s"))
        stretches = _once(dict.fromkeys(one for one in entries if isinstance(one, Stretch)))
        entries[:] = [*joined(one for one in entries if isinstance(one, Bout)), *stretches]
    return dict(dated)


def recent_entries(path: Path, tail_bytes: int = _TAIL_BYTES) -> list[Entry]:
    """Of every wearer."""
    return [one for entries in recent_by_wearer(path, tail_bytes).values() for one in entries]


def log_bytes(path: Path) -> int:
    return sum(part.stat().st_size for part in (older_part(path), path) if part.is_file())


def _tail(path: Path, tail_bytes: int) -> Iterator[str]:
    skipped = log_bytes(path) - tail_bytes
    for part in filter(Path.is_file, (older_part(path), path)):
        with part.open("rb") as file:
            file.seek(max(skipped, 0))
            yield from (line.decode(errors="replace") for line in file)
            skipped -= file.seek(0, os.SEEK_END)


class _Parser:
    def __init__(self) -> None:
        self.understood = self.damaged = 0  # lines
        self.first_damage = ""
        self.wearer = DEFAULT_WEARER  # of the latest line

    def entries(self, lines: Iterable[str]) -> Iterator[Entry]:
        maker = Bouts()
        for number, line in enumerate(lines, 1):
            if not (
                text := line.strip().strip("\0")
            ):  # a power cut can leave zero bytes where a write was due
                continue
            try:
                if own := _OWN_LINE.fullmatch(text):
                    item: Entry | Event = _checked(
                        Bout(own[1], unix_s_of(own[2]), unix_s_of(own[3]), float(own[4]))
                    )
                    self.wearer = own[5] or DEFAULT_WEARER
                else:
                    item = _item(record := json.loads(text))
                    self.wearer = str(record.get("wearer", DEFAULT_WEARER))
            except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
                self.damaged += 1
                self.first_damage = self.first_damage or f"line {number}: {_cause(error)}"
                if self.damaged > self.understood + _MOST_STRAY_LINES:
                    self.understood = 0
                    return
                continue
            self.understood += 1
            if isinstance(item, Event):
                yield from _ended_by(item, maker)
            else:
                yield item
        yield from _ended_by(End(0.0, None), maker)


def _ended_by(event: Event, maker: Bouts) -> Iterator[Entry]:
    bout = maker.step(event)
    return filter(None, (maker.stretches.step(event, bout), bout))


def _open_text(path: Path) -> TextIO:
    if path.suffix == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig", errors="replace")
    return path.open(encoding="utf-8-sig", errors="replace")


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError | RecursionError):
        return "not JSON"
    return f"no field {error}" if isinstance(error, KeyError) else str(error)[:100]


def _item(record: Any) -> Entry | Event:
    if not isinstance(record, dict):
        raise TypeError("not a JSON object")
    kind = record["type"]
    if kind == "measures":
        return _checked(Stretch(*_times(record), record.get("worn") is not False, **_measures(record)))
    if kind == "transition":
        return Transition(0.0, None, record["kind"], _number(record["seconds"]))
    if kind == "status" and "still_seconds" in record:
        return NotWorn(_number(record["t"]), None, "not_worn", "", still_s=_number(record["still_seconds"]))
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
        return Prediction(_number(record["t"]), unix_s, label, confidence, {}, _measures(record))
    start_s, end_s, dated, is_repeat = _times(record)
    return _checked(Bout(label, start_s, end_s, confidence, dated, is_repeat))


def _times(record: dict[str, Any]) -> tuple[float, float, bool, bool]:
    dated = isinstance(record["start"], str)
    start_s, end_s = map(unix_s_of if dated else _number, (record["start"], record["end"]))
    return start_s, end_s, dated, record.get("repeat") is True


def _measures(record: dict[str, Any]) -> dict[str, Any]:
    measures: dict[str, Any] = {}
    for name, kind in _NUMBERS.items():
        if (value := record.get(name)) is not None:
            if not 0 <= (number := _number(value)) < 2**53:
                raise ValueError(f"{name} cannot be {value!r}")
            measures[name] = kind(number)
    if (posture := record.get("posture")) is not None:
        if not (isinstance(posture, str) and posture.isascii() and posture.isidentifier()):
            raise ValueError(f"{posture!r} is not a posture")
        measures["posture"] = posture
    return measures


def _checked(entry: Entry) -> Entry:
    if not 0 <= entry.end_s - entry.start_s <= _LONGEST_BOUT_S:
        raise ValueError("the bout ends before it starts, or over a year later")
    return entry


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
