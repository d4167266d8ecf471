"""Where the sensor is worn, from what the network makes of the wearer's level walking."""

import numpy as np

from edge_har.arrays import F32
from edge_har.events import PLACEMENTS, Placement
from edge_har.model.file import Model

# Two sums of log-probabilities, over about 50 windows and about 5. The second notices a sensor that is moved.
_KEPT = np.array([[0.98], [0.8]], np.float32)
_SURE_LEADS = 7.0, 11.0
_MOST_LEAD = 3.0  # that one window can give, so that a few odd steps never settle it


class Locator:
    """It starts afresh with each run, since the sensor may have been put on elsewhere."""

    def __init__(self, model: Model) -> None:
        self._weight: F32 | None = model.arrays.get("placement_weight")
        self._bias: F32 | None = model.arrays.get("placement_bias")
        self._evidence = np.zeros((len(_KEPT), len(PLACEMENTS)), np.float32)
        self.placement: Placement | None = None

    def learn(self, features: F32 | None) -> None:
        """Take the graph's features for one window of walking."""
        if features is None or self._weight is None:
            return
        scores = self._weight.dot(features) + self._bias
        self._evidence *= _KEPT
        self._evidence += np.maximum(scores - scores.max(), -_MOST_LEAD)
        lasting, recent = map(_leader, self._evidence.tolist(), _SURE_LEADS)
        if recent and recent != lasting:
            self._evidence[0] = self._evidence[1]
        self.placement = recent or lasting or self.placement


def _leader(evidence: list[float], lead: float) -> Placement | None:
    *_, second, best = sorted(evidence)
    return PLACEMENTS[evidence.index(best)] if best - second >= lead else None
