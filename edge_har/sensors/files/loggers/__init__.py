"""The files of data loggers, which state their own units and clock. Each kind is read a piece at a time."""

import gzip
import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from importlib import import_module
from pathlib import Path
from typing import ClassVar

from edge_har.errors import EdgeHarError
from edge_har.sensors.decoder import Block
from edge_har.sensors.overrides import Overrides

HEAD_BYTES = 1 << 16
_BAD_PACKING = (gzip.BadGzipFile, zlib.error, EOFError)
# Each reader, with the endings of its files' names and, where those do not tell, a pattern for their start.
_KINDS = {
    "axivity:Cwa": ((".cwa",), rb"MD\xfc\x03"),
    "actigraph:Gt3x": ((".gt3x",), None),
    "geneactiv:GeneActiv": ((), rb"(\xef\xbb\xbf)?Device Identity\r?\n"),
    "edge_impulse:Cbor": ((".cbor",), None),
    "edge_impulse:Json": (
        (),
        rb'(\xef\xbb\xbf)?\s*\{(?=.*?"(protected|interval_ms)")'
        rb'(?=.*?"payload"\s*:\s*\{)(?=.*?"values"\s*:\s*\[\s*\[)',
    ),
    "ros:Bag": ((".bag", ".bag.active", ".db3", ".mcap"), rb"#ROSBAG V2\.0\n"),
}


class LoggerFile(ABC):
    format: ClassVar[str]
    chunk_bytes: ClassVar[int] = 1 << 17  # larger ones are quicker, and take about 60 times their size
    is_vouched_for: ClassVar[bool] = True  # see `Samples`; a logger sleeps, or its steps exceed its noise

    def __init__(self, path: Path, overrides: Overrides) -> None:
        self.path, self.overrides = path, overrides
        self.bytes_read = self.dropped_bytes = 0
        self.utc_offset_s: int | None = None  # of its clock, if it says
        self._damaged_places, self._first_damage = 0, ""
        self._is_in_damage, self._how_cut = False, ""

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """All the readings that are whole."""

    @property
    def losses(self) -> str:
        """What was skipped so far, for a person."""
        places = "1 place" if self._damaged_places == 1 else f"{self._damaged_places:,} places, the first"
        damage = f"damaged in {places}{self._first_damage}" if self._damaged_places else ""
        faults = " and ".join(filter(None, (damage, self._how_cut)))
        skipped = f"{self.dropped_bytes:,} bytes were skipped, and" if self.dropped_bytes else "only"
        return faults and f"The file is {faults}: {skipped} what is whole was read."

    def _skip(self, size: int, after_unix_s: float | None = None) -> None:
        """Note damage. What is skipped with nothing `_found` in between is one place."""
        self._first_damage = self._first_damage or self._after(after_unix_s) or " in its readings"
        self._damaged_places += not self._is_in_damage
        self.dropped_bytes, self._is_in_damage = self.dropped_bytes + size, True

    def _found(self) -> None:
        self._is_in_damage = False

    def _cut(self, size: int = 0, after_unix_s: float | None = None) -> None:
        self.dropped_bytes, self._how_cut = self.dropped_bytes + size, f"cut short{self._after(after_unix_s)}"

    def _after(self, unix_s: float | None) -> str:
        zone = None if self.utc_offset_s is None else timezone(timedelta(seconds=self.utc_offset_s))
        return "" if unix_s is None else f" after {datetime.fromtimestamp(unix_s, zone):%Y-%m-%d %H:%M:%S}"

    def _chunks(self) -> Iterator[bytes]:
        try:
            for chunk, position in _chunks(self.path, self.chunk_bytes):
                self.bytes_read = position
                yield chunk
        except _BAD_PACKING:
            self._cut()

    def _clock_offset_s(self, clock_s: float) -> float:
        """What to take from the logger's clock for Unix time. With no zone stated, it is this machine's.

        Loggers do not follow summer time, so the offset at the start holds throughout.
        """
        if self.utc_offset_s is not None:
            return self.utc_offset_s
        return clock_s - (datetime(1970, 1, 1) + timedelta(seconds=clock_s)).timestamp()


def logger_file(path: Path, overrides: Overrides) -> LoggerFile | None:
    """The reader for this file or folder, if it is a logger's."""
    name, head = path.name.lower().removesuffix(".gz"), b""
    if path.is_dir():
        name = ".db3" if is_ros_folder(path) else ""
    elif path.is_file():  # a pipe can be read only once
        try:
            head = next(_chunks(path, HEAD_BYTES), (b"", 0))[0]
        except _BAD_PACKING:
            return None
    for kind, (suffixes, start) in _KINDS.items():
        if name.endswith(suffixes) or (start and re.match(start, head, re.DOTALL)):
            module, reader = kind.split(":")
            if path.suffix.lower() == ".gz" and module in ("actigraph", "ros"):  # these are read by seeking
                raise EdgeHarError("This kind of file cannot be read while packed. Unpack it with gunzip.")
            found: LoggerFile = getattr(import_module(f"{__name__}.{module}"), reader)(path, overrides)
            return found
    return None


def is_ros_folder(folder: Path) -> bool:
    return any(
        next(folder.glob(pattern), None) for pattern in ("*.db3", "*.mcap", "*.db3.zstd", "*.mcap.zstd")
    )


def offset_named(text: str) -> int | None:
    """Seconds ahead of UTC, from `GMT +01:00` or `-05:00:00`."""
    match = re.search(r"(-?)\s*\b([01]?\d):([0-5]\d)", text)
    return match and (-60 if match[1] else 60) * (60 * int(match[2]) + int(match[3]))


def _chunks(path: Path, size: int) -> Iterator[tuple[bytes, int]]:
    """Each with how far into the file it reaches. `read` would lose what precedes a fault in the packing."""
    with path.open("rb") as packed:
        file = gzip.GzipFile(fileobj=packed) if path.suffix.lower() == ".gz" else packed
        is_over = False
        while not is_over:
            chunk = b""
            try:
                while len(chunk) < size and not is_over:
                    chunk += (more := file.read1(size - len(chunk)))
                    is_over = not more
            except _BAD_PACKING:
                yield chunk, packed.tell()
                raise
            if chunk:
                yield chunk, packed.tell()
