"""Postures with no lesson, from the placement and from where upright was in the last walk."""

import math
from collections.abc import Sequence

from edge_har.events import Event, Motion, NotWorn
from edge_har.signal.samples import Samples

# By placement: the posture when upright, and when not.
_POSTURES = {"thigh": ("standing", "sitting_or_lying"), "trunk": ("sitting_or_standing", "lying")}


class Posture:
    """Gives each prediction `posture`."""

    def __init__(self) -> None:
        self._upright: Sequence[float] | None = None

    def push(self, samples: Samples, so_far: Sequence[Event]) -> list[Event]:
        for event in so_far:
            if isinstance(event, NotWorn):
                self._upright = None
            elif isinstance(event, Motion):
                posture, names = None, _POSTURES.get(getattr(event.prediction, "placement", ""))
                if event.role == "walking":
                    self._upright = event.up
                elif event.follows_gap:
                    self._upright = None
                elif names and self._upright and event.role != "stepping":
                    posture = names[math.dist(self._upright, event.up) > 0.9]
                event.prediction.measures["posture"] = posture
        return []
