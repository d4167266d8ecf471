"""What a run reports. Each kind of event writes itself, so an output needs no code for a new one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, TypeAlias, get_args

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

State: TypeAlias = Literal[
    "waiting",  # the device is absent or cannot be opened yet
    "detecting",  # bytes arrive, and their format is not known yet
    "ok",
    "no_data",  # the device fell silent or was unplugged
    "unusable",  # garbage, no acceleration with gravity, or too slow
    "stuck",  # one value repeats
    "clipping",  # values sit at the end of the sensor's range
    "lagging",  # samples were dropped to keep up
    "not_worn",  # the sensor has lain still for an hour
]
# In which predictions go on.
WORKING_STATES: frozenset[State] = frozenset({"ok", "clipping", "lagging", "not_worn"})
POSTURES = ("standing", "sitting", "lying", "sitting_or_lying", "sitting_or_standing")
LONGEST_PAUSE_S = 5.0  # between two labels; a longer one ends a bout, and is reported
Placement: TypeAlias = Literal["trunk", "thigh", "wrist", "lower_leg"]
PLACEMENTS: tuple[Placement, ...] = get_args(Placement)
_WORDS = {
    "posture": "{}",
    "steps": "{:,} steps",
    "cadence_spm": "{:.0f} a minute",
    "enmo_mg": "intensity {:.0f} mg",
    "placement": "on the {}",
}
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
    placement: Placement | None = None  # where the sensor is worn, once the walk has shown it

    def details(self) -> dict[str, Any]:
        shares = {label: round(share, 4) for label, share in self.probabilities.items()}
        own = {"label": self.label, "confidence": round(self.confidence, 4), "probabilities": shares}
        return own | {"placement": self.placement} | _plain(self.measures)

    def measures_in_words(self) -> str:
        measures = {"placement": self.placement} | self.measures
        own = [
            _WORDS[name].format(v).replace("_", " ")
            for name in _WORDS
            if (v := measures.pop(name, None)) is not None
        ]
        return ", ".join(filter(None, [*own, in_words(measures)]))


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
class NotWorn(Status):
    """The state `not_worn`, which began `still_s` ago."""

    still_s: float = 0.0

    def details(self) -> dict[str, Any]:
        return Status.details(self) | {"still_seconds": round(self.still_s, 1)}


@dataclass(frozen=True, slots=True, eq=False)
class Motion(Event):
    """The acceleration that is new in a prediction's window, at the model's rate. Only analysers see it."""

    type, is_printed, is_notable = "motion", False, False

    prediction: Prediction
    role: str | None  # of its label
    acc_mps2: "NDArray[np.float32]"  # time × axis
    up: Sequence[float]  # the direction of its mean
    moves: bool
    follows_gap: bool


@dataclass(frozen=True, slots=True)
class Transition(Event):
    """The wearer has just got up or sat down, which took `seconds`."""

    type = "transition"

    kind: Literal["sit_to_stand", "stand_to_sit"]
    seconds: float

    def describe(self) -> str:
        return f"{'got up' if self.kind == 'sit_to_stand' else 'sat down'} in {self.seconds:.1f} s"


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
        record = {"type": "bout", "label": self.label, **_ends(self), "confidence": round(self.confidence, 4)}
        return record | {"repeat": True} if self.is_repeat else record

    def moved(self, by_s: float) -> "Bout":
        return self._replace(start_s=self.start_s + by_s, end_s=self.end_s + by_s) if self.dated else self


@dataclass(frozen=True, slots=True)
class BoutUpdate(Event):
    """A bout so far, after its first prediction and a block's last, and once more when it has ended."""

    type, is_printed, is_notable = "bout_update", False, False

    bout: Bout
    predictions: int
    has_ended: bool


class Stretch(NamedTuple):
    """The measures of up to a minute of a bout, in one posture, and stepping throughout or not at all.

    The first that is not worn starts when the sensor came to rest, and so overrules an hour of earlier ones.
    """

    start_s: float
    end_s: float
    dated: bool = True
    is_repeat: bool = False
    worn: bool = True
    posture: str | None = None
    steps: int | None = None
    cadence_spm: float | None = None
    enmo_mg: float | None = None
    rises: int = 0
    rise_s: float = 0.0  # of them all
    sits: int = 0

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    def as_record(self) -> dict[str, Any]:
        """Without the fields that have their default."""
        defaults = self._field_defaults
        stated = {name: v for name, v in zip(self._fields[4:], self[4:], strict=True) if v != defaults[name]}
        return {"type": "measures", **_ends(self), **stated}

    def moved(self, by_s: float) -> "Stretch":
        return self._replace(start_s=self.start_s + by_s, end_s=self.end_s + by_s) if self.dated else self


@dataclass(frozen=True, slots=True)
class StretchUpdate(Event):
    """A stretch so far, whenever its bout is updated, and once more when it has ended."""

    type, is_printed, is_notable = "stretch_update", False, False

    stretch: Stretch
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


@dataclass(frozen=True, slots=True)
class WearerChange(Event):
    """Whose profile is in use from now on. A run that keeps profiles starts with one."""

    type, is_printed, is_notable = "wearer_change", False, False

    wearer: str


def _ends(span: Bout | Stretch) -> dict[str, Any]:
    start, end = (iso_time(s) if span.dated else round(s, 3) for s in (span.start_s, span.end_s))
    return {"start": start, "end": end}


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    """JSON takes neither numpy's numbers nor its arrays."""
    return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in values.items()}


def in_words(values: dict[str, Any]) -> str:
    known = ((name.replace("_", " "), value) for name, value in _plain(values).items() if value is not None)
    return ", ".join(f"{name} {round(v, 2) if isinstance(v, float) else v}" for name, v in known)
