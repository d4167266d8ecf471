"""A file, folder or zip as a source of samples."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from edge_har.errors import EdgeHarError
from edge_har.events import State, Status
from edge_har.sensors.decoder import Block
from edge_har.sensors.files import FileReader, open_bytes
from edge_har.sensors.interpreter import Interpreter
from edge_har.sensors.overrides import Overrides
from edge_har.sensors.source import Source, SourceInfo
from edge_har.signal.samples import Samples

_PATIENCE_S = 600.0  # how far to look for usable samples before refusing the file


class FileSource(Source):
    live = False

    def __init__(self, path: Path, overrides: Overrides) -> None:
        self._path, self._overrides = path, overrides
        self._exits = ExitStack()
        self._reader: FileReader | None = None
        self.interpreter = Interpreter(overrides, live=False)
        if not path.exists():
            raise EdgeHarError(f"{path} does not exist. Check the path.")
        if path.suffix.lower() in (".xls", ".xlsx", ".ods", ".cwa", ".gz"):
            raise EdgeHarError(f"{path} is a {path.suffix} file. Export or unpack it as CSV.")
        if path.is_char_device() and path.name.startswith(("tty", "rfcomm")):
            raise EdgeHarError(f"{path} is a serial port, not a file. Give it with --device.")

    @property
    def info(self) -> SourceInfo:
        if self._reader is None:
            return SourceInfo(str(self._path))
        return self._info(str(self._path), self._reader.detector.format, self._reader.detector.dropped_bytes)

    def events(self) -> Iterator[Samples | Status]:
        """Raises `EdgeHarError` if no part of the file is usable; an unusable part is only skipped."""
        try:
            yield from self._events()
        except EdgeHarError as error:
            raise EdgeHarError(f"{self._path}: {error}") from error

    def close(self) -> None:
        self._exits.close()

    def _events(self) -> Iterator[Samples | Status]:
        interpreter = self.interpreter
        if interpreter.readings:  # a second pass starts afresh
            interpreter = self.interpreter = Interpreter(self._overrides, live=False)
        state: State | None = None
        for passed in self._passes():
            yield from passed
            problem = interpreter.problem
            if passed:
                state = state or "ok"
            if state is None:
                if (
                    problem
                    and problem.is_certain
                    and interpreter.last_s > _PATIENCE_S
                    and not interpreter.watcher
                ):
                    break
            elif state != (now := problem.state if problem else "ok"):
                state, epoch_s, t_s = now, interpreter.timer.epoch_s, interpreter.last_s
                detail = problem.detail if problem else self.info.describe()
                yield Status(t_s, None if epoch_s is None else epoch_s + t_s, state, detail)
        if state is None:
            problem = interpreter.problem
            raise EdgeHarError(
                problem.detail if problem else "It holds no usable samples. Check the recording."
            )

    def _passes(self) -> Iterator[list[Samples]]:
        for block in self._blocks():
            yield self.interpreter.push([block])
        yield self.interpreter.finish()

    def _blocks(self) -> Iterator[Block]:
        if self._path.is_dir() or self._path.suffix.lower() == ".zip":
            from edge_har.sensors.files.exports import read_export

            self._reader, blocks = read_export(self._path, self._overrides, self._exits)
            return blocks
        self._reader = FileReader(self._path.name, partial(open_bytes, self._path), self._overrides)
        return self._reader.blocks()
