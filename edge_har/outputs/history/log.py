"""Appends bouts and notable events to a file, in few writes and bounded space."""

import fcntl
import json
import os
import re
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from edge_har.atomic import append_whole
from edge_har.errors import EdgeHarError
from edge_har.events import BoutUpdate, Event
from edge_har.outputs import Output
from edge_har.outputs.screen import warn
from edge_har.signal.samples import Samples

WRITE_EVERY_S = 120.0
MAX_BYTES = 32_000_000
_MAX_WAITING = 100_000  # bouts held while the disk is full
_LARGE_WRITE = 2000  # bouts; only a replay gathers so many between timed writes
_BOUT_START = b'{"type": "bout"'
_EVENT_START = re.compile(rb'{"type": "(?!prediction"|status")[^"]+", "t": ')


def older_part(path: Path) -> Path:
    """Where a full log is moved."""
    return path.with_name(f"{path.name}.1")


class BoutLog(Output):
    def __init__(self, path: Path, every_s: float = WRITE_EVERY_S, max_bytes: int = MAX_BYTES) -> None:
        self._path, self._every_s, self._max_bytes = path, every_s, max_bytes
        self._file = _open_log(path)
        self._latest: BoutUpdate | None = None  # of the bout under way
        self._kept: BoutUpdate | None = None  # how much of that has been kept
        self._waiting: deque[str] = deque(maxlen=_MAX_WAITING)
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
        elif event.is_notable:
            self._waiting.append(json.dumps(event.as_record()))

    def observe(self, samples: Samples) -> None:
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
        if self._waiting:
            raise EdgeHarError(
                f"{len(self._waiting)} bouts could not be written to {self._path}: {self._failure}. "
                "Check its folder's permissions and free space."
            )

    def _keep_piece(self) -> None:
        """Keep what the bout has gained since its last piece."""
        latest, kept = self._latest, self._kept
        if latest is None:
            return
        piece = latest.bout
        if kept:
            added = latest.predictions - kept.predictions
            gained = piece.confidence * latest.predictions - kept.bout.confidence * kept.predictions
            piece = replace(
                piece, start_s=kept.bout.end_s, confidence=gained / added if added else piece.confidence
            )
        if piece.duration_s:
            self._waiting.append(json.dumps(piece.as_record()))
            self._kept = latest

    def _write(self) -> None:
        lines = [self._waiting.popleft() for _ in range(len(self._waiting))]
        if not lines:
            return
        try:
            self._append("".join(f"{line}\n" for line in lines).encode())
            self._failure = None
        except (OSError, EdgeHarError) as error:
            self._waiting.extendleft(reversed(lines))
            if not self._failure:
                warn(f"Cannot write {self._path} ({error}). Bouts are kept until that works again.")
            self._failure = str(error)

    def _append(self, lines: bytes) -> None:
        size = self._file.seek(0, os.SEEK_END)
        in_place = self._path.exists() and os.path.samestat(self._path.stat(), os.fstat(self._file.fileno()))
        if not in_place or (size and size + len(lines) > self._max_bytes):
            if in_place:
                self._path.replace(older_part(self._path))
            previous, self._file = self._file, _open_log(self._path)
            previous.close()
            size = self._file.seek(0, os.SEEK_END)
        if size and os.pread(self._file.fileno(), 1, size - 1) != b"\n":
            lines = b"\n" + lines  # a power cut tore the last line
        append_whole(self._file, lines, sync=True)


def _open_log(path: Path) -> BinaryIO:
    if path.exists() and not path.is_file():
        raise EdgeHarError(f"{path} is not a file. Give --log a file name, such as bouts.jsonl.")
    file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "a+b", buffering=0)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise EdgeHarError(f"Another run is writing {path}. Give each sensor its own --log.") from None
    first_line = os.pread(file.fileno(), 200, 0).split(b"\n")[0].strip(b"\0")
    if not (_BOUT_START.startswith(first_line[: len(_BOUT_START)]) or _EVENT_START.match(first_line)):
        file.close()
        raise EdgeHarError(f"{path} exists and is not a bout log. Give --log another file name.")
    return file
