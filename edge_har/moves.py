"""The events of single movements: an exercise's repetitions and sets, and gestures."""

from dataclasses import dataclass

from edge_har.events import Event


@dataclass(frozen=True, slots=True)
class Repetition(Event):
    """The wearer has done `count` repetitions in the set that is under way."""

    type = "repetition"

    label: str
    count: int

    def describe(self) -> str:
        return f"{self.label}: {self.count}"


@dataclass(frozen=True, slots=True)
class ExerciseSet(Event):
    """A set has ended, or the stream has."""

    type = "set"

    label: str
    repetitions: int
    seconds: float

    def describe(self) -> str:
        return f"set of {self.repetitions} × {self.label} in {self.seconds:.0f} s"


@dataclass(frozen=True, slots=True)
class Gesture(Event):
    """A taught gesture has just ended."""

    type = "gesture"

    label: str
    confidence: float

    def describe(self) -> str:
        return f"gesture {self.label}, {self.confidence:.0%} sure"
