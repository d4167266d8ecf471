"""Postures from several sensors: a thigh and a trunk together tell standing, sitting and lying apart."""

from collections.abc import Sequence

from edge_har.analysers.posture import Posture
from edge_har.events import POSTURES, Event, Motion, Prediction, Status
from edge_har.fusion.motion import Motions
from edge_har.fusion.recogniser import BodyPrediction
from edge_har.model.manifest import Manifest
from edge_har.signal.samples import Samples

_TELLING = ("thigh", "trunk", None)


class BodyPosture:
    """Transitions come from the sensor that leads, so that each is reported once."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._only = manifest, Posture(manifest)
        self._each: dict[str, tuple[Motions, Posture]] = {}

    def push(self, samples: Samples, so_far: Sequence[Event]) -> list[Event]:
        first = next((event for event in so_far if isinstance(event, Prediction)), None)
        if not (self._each or isinstance(first, BodyPrediction)):
            return self._only.push(samples, so_far)
        found: list[Event] = []
        for event in so_far:
            if isinstance(event, Status):
                for _, one in self._each.values():
                    one.push(samples, [event])
            elif isinstance(event, Motion) and isinstance(event.prediction, BodyPrediction):
                postures: list[str | None] = []
                for name, (own, window) in event.prediction.views.items():
                    if name not in self._each:
                        self._each[name] = Motions(self._manifest), Posture(self._manifest)
                    if not postures or own.placement in _TELLING:
                        motions, posture = self._each[name]
                        own.measures.update(event.prediction.measures)  # steps show what is a real walk
                        transitions = posture.push(samples, [motions.of(own, window, event.role)])
                        found += [] if postures else transitions
                        postures.append(own.measures["posture"])
                event.prediction.measures["posture"] = _agreed(postures)
        return found


def _agreed(postures: list[str | None]) -> str | None:
    """What all allow. A sensor that contradicts those before it is not heard."""
    possible: set[str] = set()
    for allowed in (set(posture.split("_or_")) for posture in postures if posture):
        possible = possible & allowed or possible or allowed
    return next((posture for posture in POSTURES if set(posture.split("_or_")) == possible), None)
