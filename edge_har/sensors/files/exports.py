"""A folder or zip with a file for each sensor, joined on the acceleration's times."""

import errno
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path, PurePath

import numpy as np

from edge_har.arrays import F64
from edge_har.errors import EdgeHarError
from edge_har.sensors.calibration.timing import Readings, Timer
from edge_har.sensors.decoder import Block, Choice, Layout
from edge_har.sensors.files import DamagedError, FileReader, Opener, open_bytes
from edge_har.sensors.formats.text.names import GRAVITY, LINEAR, why_no_acceleration
from edge_har.sensors.overrides import Overrides
from edge_har.signal.samples import ACC, GYRO
from edge_har.signal.triples import words_of

MOST_FILES = 100
_SUFFIXES = (".csv", ".tsv", ".txt", ".bin", ".dat", ".log", ".json", ".jsonl", ".gz")
_SECOND_BEST = re.compile(r"(?i)(uncalib|high.?g|watch|wrist|headphone)[^/]*$")
_OTHER_DEVICE = re.compile(r"(?i)(watch|wrist|headphone)")
_NEAREST_S = 0.25  # a reading further off than this says nothing about the moment


@dataclass(frozen=True, slots=True)
class _Member:
    name: str
    opener: Opener
    first: Block


def read_export(path: Path, overrides: Overrides, exits: ExitStack) -> tuple[FileReader, Iterator[Block]]:
    """The reader of the file with the acceleration, and its blocks with the other sensors joined on."""
    with _unzipping():
        openers = everything = _openers(path, exits)
        if overrides.sensor and (own := _named(openers, overrides.sensor)):
            openers, overrides = own, replace(overrides, sensor=None)
        members, refusals = _members(openers, overrides)
        acc, linear, gravity = (_best(members, channels) for channels in (ACC, LINEAR, GRAVITY))
        if linear and gravity and (acc is None or _SECOND_BEST.search(acc.name)):
            acc = linear
        else:
            gravity = None
        gyro = _best(members, GYRO)
        if acc is None:
            known = linear or gyro or _best(members, GRAVITY)
            reason = refusals[0] if refusals else known and why_no_acceleration(known.first.layout.channels)
            raise EdgeHarError(reason or "No file in it holds acceleration. Export the recording as CSV.")
        is_inverted = _is_from_ios(everything, gravity)
    if acc.first.layout.channels[3:6] == GYRO or (gyro and _site(gyro.name) != _site(acc.name)):
        gyro = None
    main = FileReader(acc.name, acc.opener, overrides)
    added, turning = (FileReader(m.name, m.opener, overrides) if m else None for m in (gravity, gyro))
    blocks = join_by_time(main, added, turning, overrides) if added or turning else main.blocks()
    others = sorted({_site(member.name) for member in members} - {_site(acc.name), ""})
    note = f"it also holds {', '.join(others)}, which --sensor chooses" if others else ""
    return main, _marked(blocks, is_inverted, note)


@contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError) as error:
        if isinstance(error, OSError) and error.errno != errno.EINVAL:  # which a damaged offset gives
            raise
        raise EdgeHarError(f"The zip cannot be read ({error}). Export it again, or unpack it.") from error


def _marked(blocks: Iterator[Block], is_inverted: bool, note: str) -> Iterator[Block]:
    """The blocks, with what only the other files could tell."""
    with _unzipping():
        for block in blocks:
            layout = block.layout
            layout = replace(layout, is_inverted=is_inverted or layout.is_inverted, note=layout.note or note)
            yield replace(block, layout=layout)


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


def _named(openers: dict[str, Opener], sensor: str) -> dict[str, Opener]:
    """The files that have this name, or else this word in their names."""
    exact = {name: opener for name, opener in openers.items() if name == sensor}
    wanted = f" {' '.join(words_of(sensor))} "
    return exact or {
        name: opener for name, opener in openers.items() if wanted in f" {' '.join(words_of(name))} "
    }


def _site(name: str) -> str:
    """The other device, if any, whose file this is in a phone's export."""
    return match[1].lower() if (match := _OTHER_DEVICE.match(PurePath(name).name)) else ""


def _members(openers: dict[str, Opener], overrides: Overrides) -> tuple[list[_Member], list[str]]:
    """The files that give readings, and why others that hold sound rows do not."""
    members, refusals = [], []
    for name, opener in openers.items():
        reader = FileReader(name, opener, overrides)
        try:
            members.append(_Member(name, opener, next(reader.blocks())))
        except DamagedError as error:
            raise EdgeHarError(f"{name}: {error}") from error
        except (EdgeHarError, StopIteration):  # notes, metadata and other sensors
            refusals += [f"{name}: {reader.detector.refusal}"] if reader.detector.refusal else []
    return members, refusals


def _best(members: list[_Member], channels: tuple[str, ...]) -> _Member | None:
    def rank(member: _Member) -> tuple[bool, bool]:
        return bool(_SECOND_BEST.search(member.name)), member.first.layout.channels[3:6] != GYRO

    fitting = sorted((member for member in members if member.first.layout.channels[:3] == channels), key=rank)
    rivals = [member.name for member in fitting if rank(member) == rank(fitting[0])]
    if channels == ACC and len(rivals) > 1 and len(set(map(_site, rivals))) + (not rank(fitting[0])[0]) > 1:
        raise EdgeHarError(
            f"Several files hold acceleration: {', '.join(rivals)}. Give one recording, or choose a sensor "
            "with --sensor and a word that only its files have in their names."
        )
    return fitting[0] if fitting else None


def _is_from_ios(openers: dict[str, Opener], gravity: _Member | None) -> bool:
    """Sensor Logger's metadata names the platform, and says whether its signs were standardised."""
    for name, opener in openers.items():
        if PurePath(name).name.lower() == "metadata.csv":
            with opener() as file:
                words = re.split(r"\W+", file.read(4096).decode(errors="replace").lower())
            return "ios" in words and "true" not in words
    # Phones mostly start a recording face up, where iOS has gravity along -z.
    return bool(gravity and PurePath(gravity.name).name == "Gravity.csv" and gravity.first.values[0, 2] < 0)


class _Track:
    """One file's readings, on the calendar's clock if it has one."""

    def __init__(self, reader: FileReader, overrides: Overrides) -> None:
        self._blocks = reader.blocks()
        self._first = next(self._blocks)
        self.layout = self._first.layout
        self.timer = Timer(self.layout, overrides, live=False)
        self.parts = self._read(reader.name)
        self._ahead = Readings(np.empty(0), np.empty((0, len(self.layout.channels))), None)

    def at(self, t_s: F64) -> F64:
        """Its first three channels at these ever later times; NaN where it has no reading near."""
        ahead = self._ahead
        while not (len(ahead) and ahead.t_s[-1] >= t_s[-1]) and (part := next(self.parts, None)):
            ahead = Readings.join([ahead[max(int(ahead.t_s.searchsorted(t_s[0])) - 1, 0) :], part])
        self._ahead = ahead
        if not len(ahead):
            return np.full((len(t_s), 3), np.nan)
        values = np.array([np.interp(t_s, ahead.t_s, column) for column in ahead.values[:, :3].T]).T
        after = ahead.t_s.searchsorted(t_s).clip(0, len(ahead) - 1)
        nearest_s = np.minimum(np.abs(ahead.t_s[after] - t_s), np.abs(ahead.t_s[(after - 1).clip(0)] - t_s))
        values[nearest_s > _NEAREST_S] = np.nan
        return values

    def _read(self, name: str) -> Iterator[Readings]:
        block: Block | None = self._first
        while block is not None:
            part, block = self.timer.push(block), next(self._blocks, None)
            if block is not None and block.layout.channels != self.layout.channels:
                raise EdgeHarError(f"The columns of {name} change partway. Give that file alone.")
            for readings in (part,) if block else (part, self.timer.finish()):
                if self.timer.is_untimed:
                    raise EdgeHarError(f"{name} holds no sample times to join by. Give the rate with --rate.")
                if len(readings):
                    start_s = self.timer.first_tick_s if self.timer.epoch_s is None else self.timer.epoch_s
                    yield replace(readings, t_s=readings.t_s + start_s)


def join_by_time(
    acc: FileReader, gravity: FileReader | None, gyro: FileReader | None, overrides: Overrides
) -> Iterator[Block]:
    """Blocks of `acc` plus `gravity`, with `gyro`."""
    main = _Track(acc, overrides)
    added, turning = (_Track(reader, overrides) if reader else None for reader in (gravity, gyro))
    choices = tuple(
        Choice(role, choice.columns, f"{choice.names} of {reader.name}", choice.why)
        for role, reader, track in (
            ("acceleration", acc, main),
            ("gravity", gravity, added),
            ("rotation", gyro, turning),
        )
        if reader and track
        for choice in track.layout.choices[:1]
    )
    layout: Layout | None = None
    for part in main.parts:
        layout = layout or Layout(
            ACC + (GYRO if turning else ()),
            main.layout.acc_unit,
            turning.layout.gyro_unit if turning else None,
            tick_s=1.0,
            units_are_claims=True,
            is_inverted=main.layout.is_inverted,
            choices=choices,
            calendar=None if main.timer.epoch_s is None else (part.t_s[0], part.t_s[0]),
        )
        values = part.values[:, :3] + (added.at(part.t_s) if added else 0.0)
        values = np.hstack((values, turning.at(part.t_s))) if turning else values
        whole = Readings(part.t_s, values, part.labels)[np.isfinite(values[:, 0])]
        if len(whole):
            yield Block(layout, whole.values, whole.t_s, whole.labels)
