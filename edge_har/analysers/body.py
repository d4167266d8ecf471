"""For several sensors: which of them have a say in the labels, and a motion for the measures to read."""

from collections.abc import Sequence

from edge_har.events import Event, Prediction, State, Status
from edge_har.fusion.motion import Motions
from edge_har.fusion.recogniser import BodyPrediction, BodyRecogniser
from edge_har.signal.body import sensors_in
from edge_har.signal.samples import ACC, Samples

_MISSED_WINDOWS = 4  # by one sensor, before that is reported


class RollCall:
    """It comes straight after the activity."""

    def __init__(self, recogniser: BodyRecogniser) -> None:
        self._recogniser, manifest = recogniser, recogniser.model.manifest
        self._missed: dict[str, int] = {}  # windows in a row
        self._state: State = "ok"
        first = next(iter(sensors_in(manifest.channels).values()), None)
        has_none = ACC[0] not in manifest.channels and manifest.hop_samples <= manifest.window_samples
        self._motions = Motions(manifest, first[: len(ACC)]) if first and has_none else None

    def push(self, samples: Samples, so_far: Sequence[Event]) -> list[Event]:
        body = self._recogniser
        if self._motions and (predictions := [one for one in so_far if isinstance(one, Prediction)]):
            pairs = zip(predictions, body.windows, strict=True)
            return [self._motions.of(one, window, body.roles.get(one.label)) for one, window in pairs]
        found: list[Event] = []
        for event in so_far if body.sensors else ():
            if isinstance(event, Status):
                self._state = "clipping" if event.state == "clipping" else "ok"
            elif isinstance(event, BodyPrediction) and (news := self._news(event)):
                detail = f"{news} The labels come from {', '.join(event.views)}."
                found.append(Status(event.t_s, event.unix_s, self._state, detail))
        return found

    def _news(self, one: BodyPrediction) -> str:
        news = []
        for name in self._recogniser.sensors:
            missed = self._missed.get(name, 0)
            self._missed[name] = 0 if name in one.views else missed + 1
            if self._missed[name] == _MISSED_WINDOWS:
                news.append(f"The sensor {name} {one.unheard[name]}.")
            elif name in one.views and missed >= _MISSED_WINDOWS:
                news.append(f"The sensor {name} has joined.")
        return " ".join(news)
