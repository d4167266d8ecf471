"""Appends bouts, their measures and notable events to a file, in few writes."""

import fcntl
import json
import math
import os
import re
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any, BinaryIO

from edge_har.atomic import append_whole, write_atomically
from edge_har.errors import EdgeHarError, explain
from edge_har.events import BoutUpdate, ClockStep, Event, StretchUpdate, WearerChange, iso_time
from edge_har.names import DEFAULT_WEARER
from edge_har.outputs import Output
from edge_har.outputs.history.reader import older_part, recent_entries, unix_s_of
from edge_har.outputs.screen import warn

WRITE_EVERY_S = 120.0
_MAX_WAITING = 100_000  # lines held while the disk is full
_LARGE_WRITE = 2000  # lines; only a replay gathers so many between timed writes
_LOOK_BYTES = 1 << 16  # at either end of a log that is opened
_ENTRY_STARTS = b'{"type": "bout"', b'{"type": "measures"'
_EVENT_START = re.compile(rb'{"type": "(?!prediction"|status")[^"]+", "t": ')


class BoutLog(Output):
    """Nothing is deleted without a `limit_mb`, which the log and its older part then share."""

    def __init__(
        self, path: Path, is_live: bool = False, limit_mb: float | None = None, every_s: float = WRITE_EVERY_S
    ) -> None:
        self._path, self._is_live, self._every_s = path, is_live, every_s
        self._max_bytes = limit_mb * 1e6 / 2 if limit_mb else math.inf
        if limit_mb and older_part(path).exists():
            _open_log(older_part(path)).close()  # it will be replaced, so it must be a log too
        self._file = _open_log(path)
        self._own_from = self._file.seek(0, os.SEEK_END)  # where this run's lines start
        ends_s = [bout.end_s for bout in recent_entries(path, _LOOK_BYTES)] if is_live else []
        self._earlier_end = self._latest_end = iso_time(max(ends_s, default=0.0)) or ""
        self._latest: BoutUpdate | None = None  # of the bout under way
        self._kept: BoutUpdate | None = None  # how much of that has been kept
        self._waiting: deque[dict[str, Any] | ClockStep] = deque()
        self._dropped = 0
        self._wearer = self._owner = DEFAULT_WEARER  # a bout ends just after its owner has left
        self._due_s = time.monotonic() + every_s
        self._writer = ThreadPoolExecutor(1, "bout-log")
        self._writing: Future[None] | None = None
        self._failure: str | None = None

    def emit(self, event: Event) -> None:
        if isinstance(event, BoutUpdate):
            self._latest = event
            if event.has_ended:
                self._keep_piece()
                self._latest = self._kept = None
            else:
                self._owner = self._wearer
        elif isinstance(event, WearerChange):
            self._wearer = event.wearer
            self._owner = self._owner if self._latest else event.wearer
        elif isinstance(event, StretchUpdate):
            if event.has_ended:
                self._keep(event.stretch.as_record())
        elif isinstance(event, ClockStep):
            self._keep_piece()
            self._waiting.append(event)
            moved = self._kept and replace(self._kept, bout=self._kept.bout.moved(event.seconds))
            self._latest, self._kept, self._due_s = moved, moved, 0.0
        elif event.is_notable:
            self._keep(
                json.loads(json.dumps(event.as_record()))
            )  # what JSON cannot hold fails here, not later

    def observe(self, samples: object) -> None:
        due = time.monotonic() >= self._due_s
        large = len(self._waiting) >= _LARGE_WRITE and not self._failure
        if (due or large) and (self._writing is None or self._writing.done()):
            # A long bout goes out in pieces, or a power cut would take all of it.
            self._keep_piece()
            self._due_s = time.monotonic() + self._every_s
            self._writing = self._writer.submit(self._write)

    def close(self) -> None:
        self._keep_piece()
        self._writer.shutdown()
        self._write()
        self._file.close()
        if lost := len(self._waiting) + self._dropped:
            cause = self._failure or "For a long time it could not be written."
            raise EdgeHarError(f"{lost} bouts could not be written to {self._path}. {cause}")

    def _keep(self, record: dict[str, Any]) -> None:
        if len(self._waiting) < _MAX_WAITING:
            self._waiting.append(
                record if self._owner == DEFAULT_WEARER else record | {"wearer": self._owner}
            )
        else:
            self._dropped += 1

    def _keep_piece(self) -> None:
        """Keep what the bout has gained since its last piece."""
        latest, kept = self._latest, self._kept
        if latest is None:
            return
        piece = latest.bout
        if kept:
            added = latest.predictions - kept.predictions
            gained = piece.confidence * latest.predictions - kept.bout.confidence * kept.predictions
            confidence = gained / added if added else piece.confidence
            piece = piece._replace(start_s=kept.bout.end_s, confidence=confidence)
        if piece.duration_s:
            self._keep(piece.as_record())
            self._kept = latest

    def _write(self) -> None:
        """An item leaves the queue only once it is on disk."""
        try:
            while items := self._waiting.copy():
                if records := list(takewhile(lambda item: isinstance(item, dict), items)):
                    self._append(records)
                elif isinstance(step := items[0], ClockStep):
                    self._date_anew(step.seconds)
                for _ in range(len(records) or 1):
                    self._waiting.popleft()
            self._failure = None
        except (OSError, EdgeHarError) as error:
            if not self._failure:
                warn(f"Cannot write {self._path}, so bouts wait until that works again. {explain(error)}")
            self._failure = explain(error)

    def _append(self, records: list[Any]) -> None:
        latest_end, lines = self._latest_end, []
        for record in records:
            line, latest_end = self._line(record, latest_end)
            lines.append(line)
        text, size = b"".join(lines), self._file.seek(0, os.SEEK_END)
        if self._is_in_place() and size and size + len(text) > self._max_bytes:
            self._path.replace(older_part(self._path))
        if not self._is_in_place():
            self._reopen()
            self._own_from = size = self._file.seek(0, os.SEEK_END)
        if size and os.pread(self._file.fileno(), 1, size - 1) != b"\n":
            text = b"\n" + text  # a power cut tore the last line
        append_whole(self._file, text, sync=True)
        self._latest_end = latest_end

    def _line(self, record: dict[str, Any], latest_end: str) -> tuple[bytes, str]:
        """A live bout at a time that the log has already is marked, or it would pass for a duplicate."""
        if self._is_live and record["type"] == "bout" and isinstance(record["start"], str):
            record = record | {"repeat": True} if record["start"] < latest_end else record
            latest_end = max(latest_end, record["end"])
        elif self._is_live and record["type"] == "measures" and isinstance(record["start"], str):
            record = record | {"repeat": True} if record["start"] < self._earlier_end else record
        return f"{json.dumps(record)}\n".encode(), latest_end

    def _date_anew(self, by_s: float) -> None:
        """Move this run's lines by the step of the clock. Failing that they stay, and later ones go on."""
        latest_end = self._earlier_end

        def lines(log: BinaryIO) -> Iterator[bytes]:
            nonlocal latest_end
            while piece := log.read(min(_LOOK_BYTES, self._own_from - log.tell())):
                yield piece
            for line in log:
                with suppress(ValueError, LookupError):
                    record = {name: value for name, value in json.loads(line).items() if name != "repeat"}
                    for name in ("time",) if "time" in record else ("start", "end"):
                        record[name] = record[name] and iso_time(unix_s_of(record[name]) + by_s)
                    line, latest_end = self._line(record, latest_end)
                yield line

        if self._is_in_place() and self._file.seek(0, os.SEEK_END) > self._own_from:
            try:
                with self._path.open("rb") as log:
                    write_atomically(self._path.resolve(), lines(log), self._path.stat().st_mode & 0o777)
            except OSError as error:
                return warn(f"This run's earlier bouts stay dated {by_s:.0f} s out. {explain(error)}")
            self._latest_end = latest_end
            self._reopen()
        return None

    def _is_in_place(self) -> bool:
        return self._path.exists() and os.path.samestat(self._path.stat(), os.fstat(self._file.fileno()))

    def _reopen(self) -> None:
        previous, self._file = self._file, _open_log(self._path)
        previous.close()


def _open_log(path: Path) -> BinaryIO:
    if path.exists() and not path.is_file():
        raise EdgeHarError(f"{path} is not a file. Give --log a file name, such as bouts.jsonl.")
    file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "a+b", buffering=0)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise EdgeHarError(f"Another run is writing {path}. Give each sensor its own --log.") from None
    if not _is_log(os.pread(file.fileno(), _LOOK_BYTES, 0)):
        file.close()
        raise EdgeHarError(f"{path} exists and is not a bout log. Give --log another file name.")
    return file


def _is_log(start: bytes) -> bool:
    """A power cut may have torn the first line, or left zero bytes in its place."""
    for line in start.split(b"\n"):
        if (text := line.strip(b"\0\r")).startswith(_ENTRY_STARTS) or _EVENT_START.match(text):
            return True
        if not any(whole.startswith(text) for whole in _ENTRY_STARTS):
            return False
    return len(start) < _LOOK_BYTES
