"""Recordings, captures and the exports of apps. A file is decoded a piece at a time."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO

from edge_har.errors import EdgeHarError
from edge_har.sensors.decoder import Block
from edge_har.sensors.formats.detection import Detector
from edge_har.sensors.overrides import Overrides

_CHUNK_BYTES = 1 << 17
_SEARCH_BYTES = 1 << 20  # how far into a file its first readings may lie; JSON is parsed in long pieces

Opener = Callable[[], IO[bytes]]


def open_bytes(path: Path) -> IO[bytes]:
    return path.open("rb")


class DamagedError(EdgeHarError):
    pass


@contextmanager
def unpacking() -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise DamagedError(f"It is damaged or cut short ({error}). Copy or export it again.") from error


class FileReader:
    def __init__(self, name: str, opener: Opener, overrides: Overrides) -> None:
        self.name = name
        self.detector = Detector(overrides, PurePath(name).name.removesuffix(".gz"))
        self.bytes_read = 0  # of the file as it is packed
        self._opener = opener

    def blocks(self) -> Iterator[Block]:
        detector = self.detector
        with unpacking(), self._opener() as packed:
            file = gzip.GzipFile(fileobj=packed) if self.name.lower().endswith(".gz") else packed
            chunk = file.read(_CHUNK_BYTES)
            most_bytes = _SEARCH_BYTES * (
                8 if chunk.lstrip(b"\xef\xbb\xbf \r\n").startswith((b"{", b"[")) else 1
            )
            while chunk:
                self.bytes_read = packed.tell() if packed.seekable() else 0
                yield from detector.feed(chunk)
                if detector.refusal or (detector.heard_bytes >= most_bytes and not detector.has_decided):
                    raise EdgeHarError(detector.failure())
                chunk = file.read(_CHUNK_BYTES)
        yield from detector.finish()
        if detector.refusal or not detector.has_decided:
            raise EdgeHarError(detector.failure())
