"""Events that the broker has not confirmed, kept on disk for the next run."""

import json
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from edge_har.atomic import append_whole, write_atomically


class Backlog:
    """One event a line. The file is there only while events wait, and is mostly appended to."""

    def __init__(self, path: Path, most: int) -> None:
        self.path, self._most = path, most
        self.lines = 0  # in the file, of which the oldest may have been sent or dropped since

    def load(self) -> deque[str]:
        events: deque[str] = deque(maxlen=self._most)
        with suppress(FileNotFoundError, NotADirectoryError), self.path.open(errors="replace") as file:
            for line in file:
                self.lines += 1
                with suppress(ValueError):  # a power cut tore it
                    events.append(json.dumps(json.loads(line)))
        return events

    def store(self, waiting: Sequence[str], fresh: int | None = None) -> None:
        """With `fresh`, only so many at the end are new to the file."""
        if not waiting:
            if self.lines:
                self.path.unlink(missing_ok=True)
            self.lines = 0
        elif fresh is None or not self.lines or self.lines + fresh > 2 * len(waiting):
            self.path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.path.parent.mkdir(0o700, exist_ok=True)
            write_atomically(self.path, "\n".join(waiting).encode(), 0o600)
            self.lines = len(waiting)
        elif fresh:
            with self.path.open("r+b", buffering=0) as file:
                append_whole(file, "".join(f"\n{event}" for event in waiting[-fresh:]).encode())
            self.lines += fresh
