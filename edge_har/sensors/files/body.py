"""Several sensors from files: a file for each, or one file that holds them all."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_har.arrays import F64
from edge_har.errors import EdgeHarError
from edge_har.events import Status
from edge_har.sensors.body import Body, about
from edge_har.sensors.files.loggers import LoggerFile
from edge_har.sensors.files.source import FileSource
from edge_har.sensors.overrides import Overrides
from edge_har.sensors.source import Source, SourceInfo
from edge_har.signal.alignment import Line, align, movement
from edge_har.signal.body import Joiner, one_sensor, sensors_in
from edge_har.signal.samples import ACC, GRAVITY_MPS2, Samples

_ONE_CLOCK_S = 60.0  # undated times that start closer together than this are taken to be from one clock


class FileBody(Body):
    live = False
    sensors: Mapping[str, FileSource]

    def __init__(self, sensors: Mapping[str, FileSource], whole: Path | None = None) -> None:
        """`whole` is the file that holds them all, if one does."""
        super().__init__(sensors)
        self._whole = whole
        self._notes: list[str] = []
        self._guessed: set[str] = set()  # the sensors whose start nothing tells

    @property
    def info(self) -> SourceInfo:
        return replace(super().info, name=str(self._whole)) if self._whole else super().info

    @property
    def warnings(self) -> list[str]:
        guess = (
            f"The files share no clock, so {' and '.join(sorted(self._guessed))} must start with the rest. "
            "If not, date each, as in NAME=PATH,start-time=2027-01-31T09:00:05"
        )
        return super().warnings + self._notes + [guess] * bool(self._guessed)

    @property
    def logger(self) -> LoggerFile | None:
        return next((source.logger for source in self.sensors.values() if source.logger), None)

    @property
    def share_read(self) -> float:
        return min(source.share_read for source in self.sensors.values())

    def events(self) -> Iterator[Samples | Status]:
        self._joiner = Joiner(self.sensors)
        tracks, streams = self._joiner.tracks, {name: self._blocks(name) for name in self.sensors}
        firsts = {name: next(stream) for name, stream in streams.items()}
        starts_s, epoch_s = self._starts_s(firsts)
        lines = self._aligned(starts_s)
        zero_s = min(line.offset_s for line in lines.values())
        epoch_s = None if epoch_s is None else epoch_s + zero_s
        for name, first in firsts.items():
            with about(name):
                self._add(name, first, lines[name].at(first.t_s) - zero_s)
        while streams:
            name = min(streams, key=lambda name: tracks[name].last_s)
            yield from self._joined(tracks[name].last_s, epoch_s)
            if (samples := next(streams[name], None)) is None:
                del streams[name]
            else:
                self._add(name, samples, lines[name].at(samples.t_s) - zero_s)
        yield from self._joined(math.inf, epoch_s)
        if max(line.offset_s for line in lines.values()) - zero_s > min(
            track.last_s for track in tracks.values()
        ):
            self._notes.append("One recording ends before another starts. Check that they are of one outing.")

    def _blocks(self, name: str) -> Iterator[Samples]:
        with about(name):
            yield from self.sensors[name]

    def _aligned(self, starts_s: Mapping[str, float]) -> dict[str, Line]:
        """Each sensor's clock against the first's, as the movement that they share shows it."""
        lines = {name: Line(start_s) for name, start_s in starts_s.items()}
        first, *others = self.sensors
        if not others or not all(one.can_repeat for one in self.sensors.values()):
            return lines
        reference = self._movement(first)
        for name in others:
            given = Line(starts_s[name] - starts_s[first])
            if (found := align(self._movement(name), reference, given)) != given:
                lines[name] = Line(found.offset_s + starts_s[first], found.drift)
                self._notes.append(
                    f"{name} is aligned with {first} by their movement: its times are moved by "
                    f"{found.offset_s - given.offset_s:+.1f} s, and stretched by {found.drift:+.3%}."
                )
                self._guessed.discard(name)
        return lines

    def _movement(self, name: str) -> F64:
        with about(name), self.sensors[name].again() as source:
            return movement(source)

    def _starts_s(self, firsts: Mapping[str, Samples]) -> tuple[dict[str, float], float | None]:
        """When each sensor's own time starts on the body's clock, and the date at which that one starts."""
        dates_s = {name: first.epoch_s for name, first in firsts.items() if first.epoch_s is not None}
        ticks_s = {name: source.interpreter.timer.first_tick_s for name, source in self.sensors.items()}
        epoch_s, self._notes = min(dates_s.values(), default=None), []
        if self._whole:
            self._notes.append(
                f"Its sensors, {', '.join(firsts)}, are read as one body. --sensor chooses one."
            )
        if epoch_s is not None and len(dates_s) == len(firsts):
            return {name: date_s - epoch_s for name, date_s in dates_s.items()}, epoch_s
        if not dates_s and max(ticks_s.values()) - min(ticks_s.values()) < _ONE_CLOCK_S:
            return {name: tick_s - min(ticks_s.values()) for name, tick_s in ticks_s.items()}, None
        self._guessed = {name for name in [*firsts][0 if dates_s else 1 :] if name not in dates_s}
        return {name: dates_s.get(name, epoch_s or 0.0) - (epoch_s or 0.0) for name in firsts}, epoch_s


def open_whole(path: Path, overrides: Overrides, wanted: Sequence[str]) -> Source:
    """A file's one sensor, or all if it holds several. Columns that serve as they are, are left so."""
    source = FileSource(path, overrides)
    return source if len(each := source.each()) < 2 or _serves(source, wanted) else FileBody(each, path)


def _serves(whole: FileSource, wanted: Sequence[str]) -> bool:
    """Whether it has columns for each sensor, which are those `wanted`, or are a recording's in its units."""
    try:
        with whole.again() as source:
            first = next(iter(source))
    except EdgeHarError:
        return False
    each = [one_sensor(first, name).columns(ACC) for name in sensors_in(first.channels)]
    gs = [float(np.median(np.linalg.norm(acc, axis=1))) / GRAVITY_MPS2 for acc in each if len(acc)]
    return first.has(wanted) or (bool(gs) and all(0.4 < g < 4 for g in gs))
