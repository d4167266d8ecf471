"""Recordings, captures and the exports of apps. A file is decoded a piece at a time."""

from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import IO

from edge_har.errors import EdgeHarError
from edge_har.sensors.decoder import Block
from edge_har.sensors.formats.detection import Detector
from edge_har.sensors.overrides import Overrides

_CHUNK_BYTES = 1 << 17
_SEARCH_BYTES = 1 << 20  # how far into a file its first readings may lie

Opener = Callable[[], IO[bytes]]


def open_bytes(path: Path) -> IO[bytes]:
    return path.open("rb")


class FileReader:
    def __init__(self, name: str, opener: Opener, overrides: Overrides) -> None:
        self.name = name
        self.detector = Detector(overrides, PurePath(name).name)
        self._opener = opener

    def blocks(self) -> Iterator[Block]:
        detector = self.detector
        with self._opener() as file:
            while detector.heard_bytes < _SEARCH_BYTES and (chunk := file.read(_CHUNK_BYTES)):
                yield from detector.feed(chunk)
        yield from detector.finish()
        if not detector.has_decided:
            raise EdgeHarError(detector.failure())
