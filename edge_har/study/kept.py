"""The logs of the recordings that are done, kept so that an interrupted study goes on where it stopped."""

import fcntl
import gzip
import hashlib
import json
import os
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edge_har.study.worker import Job

_KEEP_S = 30 * 86400


class Logged(NamedTuple):
    log: Path
    notes: list[str]
    utc_offset_s: int | None = None  # of the logger's clock, if its file says


class KeptLogs:
    """A log's name is a hash of all that it depends on, so a changed file or setting is run again."""

    def __init__(self, folder: Path, job: Job) -> None:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self._folder, self._lock = folder, os.open(folder, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_SH)
        model = Path(job.settings.get("model") or Path(__file__).parents[1] / "model" / "default.ehar")
        self._recipe = job._replace(files=[]), _stamps(model)
        self._paths: dict[Path, Path] = {}

    def path_for(self, recording: Path) -> Path:
        if recording not in self._paths:
            key = json.dumps([self._recipe, _stamps(recording)], sort_keys=True)
            self._paths[recording] = self._folder / f"{hashlib.sha256(key.encode()).hexdigest()}.jsonl.gz"
        return self._paths[recording]

    def find(self, recording: Path) -> Logged | None:
        path = self.path_for(recording)
        try:
            return read_logged(path)
        except (OSError, EOFError, zlib.error, ValueError, KeyError):
            return None

    def close(self, is_finished: bool) -> None:
        """Delete what has served, unless another study is under way and may need it."""
        with suppress(OSError):
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            served = set(self._paths.values()) if is_finished else set()
            for path in self._folder.iterdir():
                if path in served or (is_finished and path.stat().st_mtime < time.time() - _KEEP_S):
                    path.unlink()
        os.close(self._lock)


def read_logged(path: Path) -> Logged:
    about = json.loads(gzip.decompress(path.read_bytes()).partition(b"\n")[0])
    return Logged(path, about["notes"], about["utc_offset_s"])


def parts_of(recording: Path) -> list[Path]:
    """The files that it is read from."""
    if not recording.is_dir():
        return [recording]
    return sorted(file for pattern in ("*", "*/*") for file in recording.glob(pattern) if file.is_file())


def _stamps(recording: Path) -> list[tuple[str, int, int]]:
    return [
        (str(file.resolve()), (stat := file.stat()).st_size, stat.st_mtime_ns) for file in parts_of(recording)
    ]
