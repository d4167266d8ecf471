"""What a run reports. Each kind of event writes itself, so an output needs no code for a new one."""

from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

State: TypeAlias = Literal[
    "waiting",  # the device is absent or cannot be opened yet
    "detecting",  # bytes arrive, and their format is not known yet
    "ok",
    "no_data",  # the device fell silent or was unplugged
    "unusable",  # garbage, no acceleration with gravity, or too slow
    "stuck",  # one value repeats
    "clipping",  # values sit at the end of the sensor's range
    "lagging",  # samples were dropped to keep up
]
WORKING_STATES: frozenset[State] = frozenset({"ok", "clipping", "lagging"})  # in which predictions go on
LONGEST_PAUSE_S = 5.0  # between two labels; a longer one ends a bout, and is reported
_UNIX_EPOCH = datetime(1970, 1, 1)


def iso_time(unix_s: float | None) -> str | None:
    """UTC to the millisecond, such as 2027-01-02T09:00:12.800Z."""
    if unix_s is None:
        return None
    moment = _UNIX_EPOCH + timedelta(milliseconds=round(unix_s * 1000))
    return f"{moment.isoformat(timespec='milliseconds')}Z"


@dataclass(frozen=True, slots=True)
class Event:
    """What happened `t_s` seconds after the first sample. A new kind is a dataclass with its own `type`."""

    type: ClassVar[str]
    is_printed: ClassVar[bool] = True  # it is a JSON line; what merely restates other lines is not
    is_notable: ClassVar[bool] = True  # each one is logged, published and shown, whatever its kind

    t_s: float
    unix_s: float | None

    def details(self) -> dict[str, Any]:
        """The fields of this kind, as JSON values."""
        return _plain({one.name: getattr(self, one.name) for one in fields(self)[2:]})

    def as_record(self) -> dict[str, Any]:
        return {"type": self.type, "t": round(self.t_s, 3), "time": iso_time(self.unix_s), **self.details()}

    def describe(self) -> str:
        """One line for a person."""
        return f"{self.type}: {in_words(self.details())}".removesuffix(": ")


@dataclass(frozen=True, slots=True)
class Prediction(Event):
    """The activity in the window that ends at `t_s`. Later analysers add their `measures` to its line."""

    type, is_notable = "prediction", False

    label: str
    confidence: float
    probabilities: dict[str, float]
    measures: dict[str, Any] = field(default_factory=dict)

    def details(self) -> dict[str, Any]:
        shares = {label: round(share, 4) for label, share in self.probabilities.items()}
        own = {"label": self.label, "confidence": round(self.confidence, 4), "probabilities": shares}
        return own | _plain(self.measures) if self.measures else own


@dataclass(frozen=True, slots=True)
class Status(Event):
    """A change in the sensor's state; `detail` is one line for a person."""

    type, is_notable = "status", False

    state: State
    detail: str
    unlabelled_s: float | None = None  # the length of a stretch without labels that ends here

    def details(self) -> dict[str, Any]:
        length = {} if self.unlabelled_s is None else {"unlabelled_seconds": round(self.unlabelled_s, 1)}
        return {"state": self.state, "detail": self.detail, **length}


@dataclass(frozen=True, slots=True)
class End(Event):
    """The stream is over, so analysers give what they have held back."""

    type, is_printed, is_notable = "end", False, False


class Bout(NamedTuple):
    """An unbroken stretch of one activity. Times are Unix time if `dated`, else those of `t_s`."""

    label: str
    start_s: float
    end_s: float
    confidence: float  # the mean over its predictions
    dated: bool = True
    is_repeat: bool = False  # the board's clock had shown its time before, so it is no duplicate

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    def as_record(self) -> dict[str, Any]:
        start, end = (iso_time(s) if self.dated else round(s, 3) for s in (self.start_s, self.end_s))
        confidence = round(self.confidence, 4)
        record = {"type": "bout", "label": self.label, "start": start, "end": end, "confidence": confidence}
        return record | {"repeat": True} if self.is_repeat else record

    def moved(self, by_s: float) -> "Bout":
        return self._replace(start_s=self.start_s + by_s, end_s=self.end_s + by_s) if self.dated else self


@dataclass(frozen=True, slots=True)
class BoutUpdate(Event):
    """A bout so far, after each of its predictions, and once more when it has ended."""

    type, is_printed, is_notable = "bout_update", False, False

    bout: Bout
    predictions: int
    has_ended: bool


@dataclass(frozen=True, slots=True)
class Change(Event):
    """A bout's first prediction, and the bout that it ended."""

    type, is_printed, is_notable = "change", False, False

    first: Prediction
    previous: Bout | None

    def details(self) -> dict[str, Any]:
        details = {name: value for name, value in self.first.details().items() if name != "probabilities"}
        return details | {"previous": self.previous and self.previous.as_record()}


@dataclass(frozen=True, slots=True)
class ClockStep(Event):
    """The board's clock was set, so all that this run has dated so far is out by `seconds`."""

    type, is_printed, is_notable = "clock_step", False, False

    seconds: float


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    """JSON takes neither numpy's numbers nor its arrays."""
    return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in values.items()}


def in_words(values: dict[str, Any]) -> str:
    known = ((name.replace("_", " "), value) for name, value in _plain(values).items() if value is not None)
    return ", ".join(f"{name} {round(v, 2) if isinstance(v, float) else v}" for name, v in known)
