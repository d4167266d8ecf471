"""What sensors and files have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from edge_har.events import State, Status
from edge_har.sensors.interpreter import Interpreter
from edge_har.signal.samples import Samples

if TYPE_CHECKING:
    from edge_har.sensors.links import BoardClock

SourceT = TypeVar("SourceT", bound="Source")


@dataclass(frozen=True, slots=True)
class SourceInfo:
    """What is known of a source so far. `has_gyro` with no `gyro_unit` means the gyro is unused as yet."""

    name: str
    format: str | None = None
    baud: int | None = None
    rate_hz: float | None = None
    has_gyro: bool = False
    acc_unit: str | None = None
    gyro_unit: str | None = None
    samples: int = 0
    lost_samples: int = 0
    dropped_bytes: int = 0
    reconnects: int = 0
    notes: tuple[str, ...] = ()
    sensors: dict[str, str] = field(default_factory=dict)  # a line on each, if it is a body of several

    def describe(self) -> str:
        if self.sensors:
            return "; ".join(f"{name}: {line}" for name, line in self.sensors.items())
        gyro = (
            f"rotation in {self.gyro_unit}" if self.gyro_unit else "gyro unused until motion shows its unit"
        )
        facts = (
            self.format and self.format + (f" at {self.baud} baud" if self.baud else ""),
            self.rate_hz and f"{self.rate_hz:.4g} Hz",
            self.acc_unit and f"acceleration in {self.acc_unit}",
            self.format and (gyro if self.has_gyro else "no gyro"),
            *self.notes,
        )
        return f"{self.name}: {', '.join(fact for fact in facts if fact) or 'nothing known yet'}"


class Source(ABC):
    """Iterate for blocks of samples, or over `events()` to follow the sensor's state as well."""

    live: bool
    interpreter: Interpreter
    clock: "BoardClock | None" = None  # of a live source
    wanted_s: float | None = None  # the sample time that the reader waits for, if it says so

    @abstractmethod
    def events(self) -> Iterator[Samples | Status]:
        """A live source yields something at least every second, if only an empty block."""

    @property
    @abstractmethod
    def info(self) -> SourceInfo: ...

    @abstractmethod
    def close(self) -> None: ...

    @property
    def last_s(self) -> float:
        """The time of the latest reading, usable or not."""
        return self.interpreter.last_s

    @property
    def warnings(self) -> list[str]:
        """What a person should be told once the source has been read, such as what was skipped."""
        return []

    def each(self) -> "Mapping[str, Source]":
        """Its sensors by name, to be read in its place. One alone has no name."""
        return {"": self}

    def withheld(self, start_s: float, end_s: float) -> tuple[State, str] | None:
        """Why samples between these times were kept back, if any were."""
        recent = reversed(self.interpreter.calibrator.withheld)
        return next(((why.state, why.detail) for t_s, why in recent if start_s < t_s <= end_s), None)

    def __iter__(self) -> Iterator[Samples]:
        return (event for event in self.events() if isinstance(event, Samples) and len(event))

    def __enter__(self: SourceT) -> SourceT:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _info(self, name: str, format_name: str | None, dropped_bytes: int) -> SourceInfo:
        layout, calibrator = self.interpreter.layout, self.interpreter.calibrator
        acc_unit, gyro_unit = calibrator.acc_unit, calibrator.gyro_unit
        is_corrected = layout.acc_unit and acc_unit != layout.acc_unit
        notes = (
            f"not in {layout.acc_unit.name} as its names imply" if is_corrected and layout.acc_unit else "",
            "sign of acceleration flipped" if calibrator.is_inverted else "",
            layout.note,
            self.interpreter.timer.note,
        )
        return SourceInfo(
            name,
            format_name,
            rate_hz=None if self.interpreter.timer.is_untimed else calibrator.rate_hz,
            has_gyro=calibrator.has_gyro,
            acc_unit=acc_unit.name if acc_unit else None,
            gyro_unit=gyro_unit.name if gyro_unit else None,
            samples=self.interpreter.readings,
            lost_samples=calibrator.lost_samples + self.interpreter.timer.lost_samples,
            dropped_bytes=dropped_bytes,
            notes=tuple(filter(None, notes)),
        )
