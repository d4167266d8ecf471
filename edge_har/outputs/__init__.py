"""Where a run's events go, and what an output may ask of the run."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from edge_har.events import WORKING_STATES, Bout, BoutUpdate, Event, Prediction, Status

if TYPE_CHECKING:  # `--help` imports this module, and should not pay for numpy
    from edge_har.signal.samples import Samples

STALLED_S = 15.0  # without a call, when a live loop makes one every second
SEATED = ("sitting", "sitting_or_lying")  # the postures that count as sitting


class Output:
    """Called from the run loop's thread, so no method but `close` may wait."""

    def emit(self, event: Event) -> None:
        """Take an event of any kind."""

    def observe(self, samples: "Samples") -> None:
        """See a block before its events. A live run calls this at least once a second, if with no samples."""

    def close(self) -> None:
        """Deliver what is left."""


@dataclass
class Now:
    """What the events so far add up to, for an output that shows the present."""

    status: Status = field(default_factory=lambda: Status(0.0, None, "waiting", "No samples yet."))
    prediction: Prediction | None = None  # None while the sensor is not working
    bout: Bout | None = None
    steps: int | None = None
    predictions: Counter[str] = field(default_factory=Counter)  # by label
    seconds: dict[str, float] = field(default_factory=dict)  # by label, with the bout under way
    notable: dict[str, tuple[int, Event]] = field(default_factory=dict)  # by type: how many, and the latest

    def add(self, event: Event) -> None:
        if isinstance(event, Prediction):
            self.prediction, self.steps = event, event.measures.get("steps")
            self.predictions[event.label] += 1
            if self.status.state not in WORKING_STATES:
                self.status = Status(event.t_s, event.unix_s, "ok", "")
        elif isinstance(event, BoutUpdate):
            bout, counted_s = event.bout, self.bout.duration_s if self.bout else 0.0
            self.seconds[bout.label] = self.seconds.get(bout.label, 0.0) + bout.duration_s - counted_s
            self.bout = None if event.has_ended else bout
        elif isinstance(event, Status):
            self.status = event
            self.prediction = self.prediction if event.state in WORKING_STATES else None
        elif event.is_notable:
            self.notable[event.type] = self.notable.get(event.type, (0,))[0] + 1, event


class Controls(Protocol):
    """What an output may ask of the run, from any thread. A refusal is an EdgeHarError."""

    def snapshot(self) -> dict[str, Any]:
        """The run's labels, wearers, source and lessons, as JSON values."""

    def teach(self, label: str, *, gesture: bool = False) -> object:
        """Start a lesson, which `snapshot` follows."""

    def cancel_lesson(self) -> str:
        """This and those below say what they did."""

    def undo_lesson(self) -> str: ...

    def forget(self, label: str) -> str: ...

    def use_wearer(self, name: str) -> str: ...
