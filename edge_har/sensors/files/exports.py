"""Picks the files to read from a folder or zip that has one for each sensor."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path, PurePath

from edge_har.errors import EdgeHarError
from edge_har.sensors.decoder import Block
from edge_har.sensors.files.joining import join_by_time
from edge_har.sensors.files.reader import FileReader, Opener, open_bytes
from edge_har.sensors.formats.text.names import GRAVITY, LINEAR, why_no_acceleration
from edge_har.sensors.overrides import Overrides
from edge_har.signal.samples import ACC, GYRO

MOST_FILES = 100
_SUFFIXES = (".csv", ".tsv", ".txt", ".bin", ".dat", ".log", ".jsonl")
_SECOND_BEST = re.compile(r"(?i)(uncalib|high.?g|watch|wrist|headphone)[^/]*$")


@dataclass(frozen=True, slots=True)
class _Member:
    name: str
    opener: Opener
    first: Block


def read_export(path: Path, overrides: Overrides, exits: ExitStack) -> tuple[FileReader, Iterator[Block]]:
    """The reader of the file with the acceleration, and its blocks with the other sensors joined on."""
    with _unzipping():
        openers = _openers(path, exits)
        members = list(_members(openers, overrides))
        linear, gravity, gyro = (_best(members, channels) for channels in (LINEAR, GRAVITY, GYRO))
        acc = _best(members, ACC)
        if linear and gravity and (acc is None or _SECOND_BEST.search(acc.name)):
            acc = linear
        else:
            gravity = None
        if acc is None:
            known = linear or gyro or gravity
            reason = known and why_no_acceleration(known.first.layout.channels)
            raise EdgeHarError(reason or "No file in it holds acceleration. Export the recording as CSV.")
        is_inverted = gravity is not None and _is_from_ios(openers, gravity)
    gyro = None if acc.first.layout.channels[3:6] == GYRO else gyro
    main = FileReader(acc.name, acc.opener, overrides)
    if not gravity and not gyro:
        return main, _guarded(main.blocks())
    added, turning = (FileReader(m.name, m.opener, overrides) if m else None for m in (gravity, gyro))
    return main, _guarded(join_by_time(main, added, turning, replace(overrides, is_inverted=is_inverted)))


@contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise EdgeHarError(f"The zip cannot be read ({error}). Export it again, or unpack it.") from error


def _guarded(blocks: Iterator[Block]) -> Iterator[Block]:
    with _unzipping():
        yield from blocks


def _openers(path: Path, exits: ExitStack) -> dict[str, Opener]:
    """The data files in it or one folder down, by name."""
    found: Iterator[tuple[PurePath, Opener]]
    if path.is_dir():
        files = (file for pattern in ("*", "*/*") for file in path.glob(pattern) if file.is_file())
        found = ((file.relative_to(path), partial(open_bytes, file)) for file in files)
    else:
        archive = exits.enter_context(zipfile.ZipFile(path))
        found = ((PurePath(name), partial(archive.open, name)) for name in archive.namelist())
    data = ((str(name), opener) for name, opener in found if name.suffix.lower() in _SUFFIXES)
    visible = (item for item in data if not re.search(r"(^|/)(\.|__MACOSX/|meta/)", item[0]))
    openers = dict(islice(visible, MOST_FILES + 1))
    if len(openers) > MOST_FILES:
        raise EdgeHarError(
            f"It holds more than {MOST_FILES} data files. Give one recording's file or folder."
        )
    return dict(sorted(openers.items()))


def _members(openers: dict[str, Opener], overrides: Overrides) -> Iterator[_Member]:
    for name, opener in openers.items():
        with suppress(EdgeHarError):  # notes, metadata and other sensors
            yield _Member(name, opener, next(FileReader(name, opener, overrides).blocks()))


def _best(members: list[_Member], channels: tuple[str, ...]) -> _Member | None:
    def rank(member: _Member) -> tuple[bool, bool]:
        return bool(_SECOND_BEST.search(member.name)), member.first.layout.channels[3:6] != GYRO

    fitting = sorted((member for member in members if member.first.layout.channels[:3] == channels), key=rank)
    if channels == ACC and len(fitting) > 1 and rank(fitting[0]) == rank(fitting[1]) != (True, True):
        raise EdgeHarError(
            f"Both {fitting[0].name} and {fitting[1].name} hold acceleration. Give one recording."
        )
    return fitting[0] if fitting else None


def _is_from_ios(openers: dict[str, Opener], gravity: _Member) -> bool:
    """Sensor Logger's metadata names the platform, and says whether its signs were standardised."""
    for name, opener in openers.items():
        if PurePath(name).name.lower() == "metadata.csv":
            with opener() as file:
                words = re.split(r"\W+", file.read(4096).decode(errors="replace").lower())
            return "ios" in words and "true" not in words
    # Phones mostly start a recording face up, where iOS has gravity along -z.
    return PurePath(gravity.name).name == "Gravity.csv" and bool(gravity.first.values[0, 2] < 0)
