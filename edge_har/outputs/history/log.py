"""Appends bouts to a file, in few writes and bounded space."""

import fcntl
import json
import os
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

from edge_har.atomic import append_whole
from edge_har.errors import EdgeHarError
from edge_har.events import Event
from edge_har.outputs.bouts import Bout, BoutTracker
from edge_har.outputs.screen import warn
from edge_har.signal.samples import Samples

WRITE_EVERY_S = 120.0
MAX_BYTES = 32_000_000
_MAX_WAITING = 100_000  # bouts held while the disk is full
_LARGE_WRITE = 2000  # bouts; only a replay gathers so many between timed writes
_LINE_START = b'{"type": "bout"'


def older_part(path: Path) -> Path:
    """Where a full log is moved."""
    return path.with_name(f"{path.name}.1")


class BoutLog:
    def __init__(self, path: Path, every_s: float = WRITE_EVERY_S, max_bytes: int = MAX_BYTES) -> None:
        self._path, self._every_s, self._max_bytes = path, every_s, max_bytes
        self._file = _open_log(path)
        self._tracker = BoutTracker()
        self._waiting: deque[Bout] = deque(maxlen=_MAX_WAITING)
        self._due_s = time.monotonic() + every_s
        self._writer = ThreadPoolExecutor(1, "bout-log")
        self._writing: Future[None] | None = None
        self._failure: str | None = None

    def emit(self, event: Event) -> None:
        self._keep(self._tracker.push(event))

    def observe(self, samples: Samples) -> None:
        due = time.monotonic() >= self._due_s
        large = len(self._waiting) >= _LARGE_WRITE and not self._failure
        if (due or large) and (self._writing is None or self._writing.done()):
            # A long bout goes out in pieces, or a power cut would take all of it.
            self._keep(self._tracker.cut())
            self._due_s = time.monotonic() + self._every_s
            self._writing = self._writer.submit(self._write)

    def close(self) -> None:
        self._keep(self._tracker.finish())
        self._writer.shutdown()
        self._write()
        self._file.close()
        if self._waiting:
            raise EdgeHarError(
                f"{len(self._waiting)} bouts could not be written to {self._path}: {self._failure}. "
                "Check its folder's permissions and free space."
            )

    def _keep(self, bout: Bout | None) -> None:
        if bout and bout.duration_s:
            self._waiting.append(bout)

    def _write(self) -> None:
        bouts = [self._waiting.popleft() for _ in range(len(self._waiting))]
        if not bouts:
            return
        try:
            self._append("".join(f"{json.dumps(bout.as_record())}\n" for bout in bouts).encode())
            self._failure = None
        except (OSError, EdgeHarError) as error:
            self._waiting.extendleft(reversed(bouts))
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
    if not _LINE_START.startswith(os.pread(file.fileno(), len(_LINE_START), 0).split(b"\n")[0].strip(b"\0")):
        file.close()
        raise EdgeHarError(f"{path} exists and is not a bout log. Give --log another file name.")
    return file
