"""A file, folder or zip as a source of samples."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from edge_har.errors import EdgeHarError
from edge_har.events import State, Status
from edge_har.names import MOST_SENSORS
from edge_har.sensors.decoder import Block
from edge_har.sensors.files import FileReader, open_bytes
from edge_har.sensors.files.loggers import LoggerFile, logger_file
from edge_har.sensors.interpreter import Interpreter
from edge_har.sensors.named import name_for
from edge_har.sensors.overrides import Overrides
from edge_har.sensors.problem import Problem
from edge_har.sensors.source import Source, SourceInfo
from edge_har.signal.samples import ACC, Samples
from edge_har.signal.triples import sensors_listed, why_no_axes

_BRIEF_S = 2.5  # a shorter unusable start costs no more than the first window
_ONE_SENSOR = (".cwa", ".gt3x", ".zip")  # not worth opening twice
_BLOCK_SAMPLES = 7000
_PATIENCE_S = 600.0  # how far to look for usable samples before refusing the file


class FileSource(Source):
    live = False
    logger: LoggerFile | None = None  # once reading has begun, if the file is a logger's

    def __init__(self, path: Path, overrides: Overrides) -> None:
        self._path, self._overrides = path, overrides
        self._exits = ExitStack()
        self._reader: FileReader | None = None
        self._has_own_date = False
        self.interpreter = Interpreter(overrides, live=False)
        if not path.exists():
            raise EdgeHarError(f"{path} does not exist. Check the path.")
        if path.suffix.lower() in (".xls", ".xlsx", ".ods"):
            raise EdgeHarError(f"{path} is a {path.suffix} file. Export it as CSV.")
        if path.is_char_device() and path.name.startswith(("tty", "rfcomm")):
            raise EdgeHarError(f"{path} is a serial port, not a file. Give it with --device.")

    @property
    def info(self) -> SourceInfo:
        if not (reader := self.logger or (self._reader and self._reader.detector)):
            return SourceInfo(str(self._path))
        info = self._info(str(self._path), reader.format, reader.dropped_bytes)
        return replace(info, notes=(*info.notes, *self.warnings))

    @property
    def warnings(self) -> list[str]:
        losses = [self.logger.losses] if self.logger and self.logger.losses else []
        is_unused = self._has_own_date and self._overrides.start_s is not None
        return losses + (["The file has its own date, so --start-time is not used."] if is_unused else [])

    @property
    def share_read(self) -> float:
        """Roughly, and 0 for a folder, a zip or a bag."""
        reader = self.logger or (self._reader if self._path.suffix.lower() != ".zip" else None)
        return reader.bytes_read / self._path.stat().st_size if reader and self._path.is_file() else 0.0

    @property
    def can_repeat(self) -> bool:
        """A pipe is read only once."""
        return self._path.is_file() or self._path.is_dir()

    def again(self) -> "FileSource":
        """Another reader of the same file, from its start."""
        return FileSource(self._path, self._overrides)

    def each(self) -> "dict[str, FileSource]":
        if not 1 < len(held := self._sensors_held()) <= MOST_SENSORS:
            return {"": self}
        names = {name_for(sensor): sensor for sensor in held}
        if len(names) < len(held) or "" in names:
            names = {f"sensor_{number}": sensor for number, sensor in enumerate(held, 1)}
        return {k: FileSource(self._path, replace(self._overrides, sensor=v)) for k, v in names.items()}

    def _sensors_held(self) -> list[str]:
        """Their names, if the file starts with several and none is plainly the main one."""
        if self._overrides.sensor or not self._path.is_file() or self._path.suffix.lower() in _ONE_SENSOR:
            return []
        try:
            with self.again() as peek:
                first = next(peek._blocks(), None)
        except EdgeHarError as error:
            return sensors_listed(str(error))
        channels = first.layout.channels if first else ACC
        return [] if channels[: len(ACC)] == ACC else sensors_listed(why_no_axes(channels))

    def events(self) -> Iterator[Samples | Status]:
        """Raises `EdgeHarError` if no part of the file is usable; an unusable part is only skipped."""
        try:
            yield from _gathered(self._events()) if self._path.is_file() else self._events()
        except EdgeHarError as error:
            raise EdgeHarError(f"{self._path}: {error}") from error

    def close(self) -> None:
        self._exits.close()

    def _events(self) -> Iterator[Samples | Status]:
        interpreter = self.interpreter
        if interpreter.readings:  # a second pass starts afresh
            interpreter = self.interpreter = Interpreter(self._overrides, live=False)
        state: State = "ok"
        has_passed = False
        for passed in self._passes():
            problem, calibrator = interpreter.problem, interpreter.calibrator
            if passed and not has_passed and calibrator.withheld and passed[0].t_s[0] > _BRIEF_S:
                yield self._status(0.0, calibrator.withheld[-1][1])
                yield self._status(float(passed[0].t_s[0]), None)
            yield from map(self._completed, passed)
            has_passed = has_passed or bool(passed)
            if has_passed and state != (now := problem.state if problem else "ok"):
                state = now
                yield self._status(interpreter.last_s, problem)
            is_hopeless = problem and problem.is_certain and interpreter.last_s > _PATIENCE_S
            if is_hopeless and not (has_passed or interpreter.watcher):
                break
        if not has_passed:
            cause = interpreter.problem.detail if interpreter.problem else self._emptiness()
            raise EdgeHarError(" ".join([*self.warnings, cause]))

    def _completed(self, samples: Samples) -> Samples:
        """With what is known of the file as a whole."""
        self._has_own_date = self._has_own_date or samples.epoch_s is not None
        if self._overrides.start_s is not None and not self._has_own_date:
            samples = replace(samples, epoch_s=self._overrides.start_s)
        return (
            replace(samples, is_vouched_for=True) if self.logger and self.logger.is_vouched_for else samples
        )

    def _emptiness(self) -> str:
        if self._overrides.sensor:
            return f"It holds no sensor {self._overrides.sensor!r}. Leave out --sensor to list them."
        return "It holds no usable samples. Check the recording."

    def _status(self, t_s: float, problem: Problem | None) -> Status:
        epoch_s = self.interpreter.timer.epoch_at(t_s)
        epoch_s = self._overrides.start_s if epoch_s is None else epoch_s
        problem = problem or Problem(self.info.describe(), "ok")
        return Status(t_s, None if epoch_s is None else epoch_s + t_s, problem.state, problem.detail)

    def _passes(self) -> Iterator[list[Samples]]:
        for block in self._blocks():
            yield self.interpreter.push([block])
        yield self.interpreter.finish()

    def _blocks(self) -> Iterator[Block]:
        self.logger = logger_file(self._path, self._overrides)
        if self.logger:
            return self.logger.blocks()
        if self._path.is_dir() and (own := next(_study_files(self._path), None)):
            raise EdgeHarError(
                f"It is a folder of recordings. Name its files, as in {self._path}/*{own.suffix}"
            )
        if self._path.is_dir() or self._path.suffix.lower() == ".zip":
            from edge_har.sensors.files.exports import read_export

            self._reader, blocks = read_export(self._path, self._overrides, self._exits)
            return blocks
        self._reader = FileReader(self._path.name, partial(open_bytes, self._path), self._overrides)
        return self._reader.blocks()


def _gathered(events: Iterator[Samples | Status]) -> Iterator[Samples | Status]:
    """In larger blocks than they are decoded in, since each block costs its reader a fixed time."""
    held: list[Samples] = []
    try:
        for event in events:
            if held and (isinstance(event, Status) or _kind(event) != _kind(held[0])):
                yield _taken(held)
            if isinstance(event, Status):
                yield event
                continue
            held.append(event)
            if sum(map(len, held)) >= _BLOCK_SAMPLES:
                yield _taken(held)
    except (EdgeHarError, OSError):
        yield from [_taken(held)] if held else []
        raise
    yield from [_taken(held)] if held else []


def _kind(samples: Samples) -> tuple[object, ...]:
    return samples.channels, samples.epoch_s, samples.labels is None


def _taken(held: list[Samples]) -> Samples:
    whole = Samples.join(held) if len(held) > 1 else held[0]
    held.clear()
    return whole


def _study_files(folder: Path) -> Iterator[Path]:
    return (file for file in folder.iterdir() if file.suffix.lower() in (".cwa", ".gt3x", ".bag", ".cbor"))
