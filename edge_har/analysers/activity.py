"""The first analyser: the recogniser's predictions, and what its windows show of the sensor's state."""

from collections.abc import Sequence

from edge_har.events import End, Event, State, Status
from edge_har.recogniser import Recogniser
from edge_har.signal.samples import Samples
from edge_har.signal.window import Quality

# One clipped window is a knock, and a run that clips on and off is one episode.
CLIPPING_AFTER_WINDOWS = 3
CLEAN_FOR_S = {"stuck": 5.0, "clipping": 20.0}
DETAILS: dict[State, str] = {
    "ok": "The readings look normal again.",
    "stuck": "The sensor repeats one reading. Check its wiring, or unplug it and plug it in again.",
    "clipping": "Readings reach the end of the sensor's range. Set it to ±8 g or more if you can.",
}


class Activity:
    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self._health = Health()

    def overrules(self, status: Status) -> bool:
        """Whether the windows know better than the source, which calls a stuck sensor "ok"."""
        if status.state != "ok":
            self._health = Health()  # a fault that outlasts this one is reported anew
        return self._health.state != "ok"

    def push(self, samples: Samples, so_far: Sequence[Event]) -> list[Event]:
        if not len(samples):
            return [*self._recogniser.flush()] if any(isinstance(event, End) for event in so_far) else []
        predictions = self._recogniser.push(samples)
        statuses = [
            Status(t_s, samples.unix_s(t_s), state, DETAILS[state])
            for t_s, quality in self._recogniser.qualities
            if (state := self._health.step(t_s, quality))
        ]
        return [*statuses, *predictions]


class Health:
    """Turns the quality of single windows into states that do not flap."""

    def __init__(self) -> None:
        self.state: State = "ok"
        self._clipped_windows = 0
        self._last_seen_s = 0.0  # the fault that `state` names

    def step(self, t_s: float, quality: Quality) -> State | None:
        """Take the next window, and return the new state if it changed."""
        clipped = quality in ("clipping", "saturated")
        self._clipped_windows = self._clipped_windows + 1 if clipped else 0
        seen: State = "stuck" if quality == "stuck" else "clipping" if clipped else "ok"
        if seen == self.state:
            self._last_seen_s = t_s
            return None
        settled = t_s - self._last_seen_s >= CLEAN_FOR_S.get(self.state, 0.0) or self.state == "ok"
        if seen != "stuck" and not settled:
            return None
        if clipped and self._clipped_windows < CLIPPING_AFTER_WINDOWS:
            return None
        self.state, self._last_seen_s = seen, t_s
        return seen
