"""Writing so that a crash or a full disk leaves what was there whole."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from edge_har.errors import EdgeHarError

# What a command may write again: how each kind of file starts.
_STARTS = {
    "a model": rb"PK\x03\x04.{26}manifest\.json",
    "a report": rb"<!doctype html>.*<title>edge-har: (?!daily activity<)",
    "a daily report": rb"<!doctype html>.*<title>edge-har: daily activity<",
    "a table of days": rb"(\xef\xbb\xbf)?file,day,wear_minutes,",
    "a timeline": rb"<svg .*<title>Activity timeline<",
    "a table of bouts": rb"(\xef\xbb\xbf)?day,label,start,end,",
}


def check_output(path: Path, kind: str) -> None:
    """Fail before the work, and never replace a file of another kind, whatever its name."""
    if not path.parent.is_dir():
        raise EdgeHarError(f"There is no folder {path.parent}. Create it, or write somewhere else.")
    if path.is_file():
        with path.open("rb") as file:
            if not (start := file.read(1000)) or re.match(_STARTS[kind], start, re.DOTALL):
                return
    if path.exists():
        raise EdgeHarError(
            f"{path} exists and is not {kind} from edge-har. Choose another name, or remove it."
        )


def write_atomically(path: Path, content: bytes | Iterable[bytes], mode: int = 0o666) -> None:
    """Write `content` to `path`; `mode` is narrowed by the umask, as for any new file."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
    # The rename survives a power cut only once the folder is on disk too.
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def append_whole(file: BinaryIO, content: bytes, sync: bool = False) -> None:
    """Add all of `content` to an unbuffered file, or none of it."""
    size = file.seek(0, os.SEEK_END)
    try:
        while content:
            content = content[file.write(content) :]
        if sync:
            os.fsync(file.fileno())
    except OSError:
        file.truncate(size)
        raise
