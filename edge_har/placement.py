"""Where the sensor is worn, from what the network makes of the wearer's level walking."""

from edge_har.arrays import F32
from edge_har.events import PLACEMENTS, Placement
from edge_har.model.file import Model

# Two sums of log-probabilities, over about 50 windows and about 5. The second notices a sensor that is moved.
_KEPT_LONG, _KEPT_SHORT = 0.98, 0.8
_LASTING_LEAD, _RECENT_LEAD = 7.0, 11.0  # that are sure
_MOST_LEAD = 3.0  # that one window can give, so that a few odd steps never settle it


class Locator:
    """It starts afresh with each run, since the sensor may have been put on elsewhere."""

    def __init__(self, model: Model) -> None:
        self._weight: F32 | None = model.arrays.get("placement_weight")
        self._bias: F32 | None = model.arrays.get("placement_bias")
        self._lasting = self._recent = [0.0] * len(PLACEMENTS)
        self.placement: Placement | None = None

    def learn(self, features: F32 | None) -> None:
        """Take the graph's features for one window of walking."""
        if features is None or self._weight is None:
            return
        scores = (self._weight.dot(features) + self._bias).tolist()
        best, lasting_sums, recent_sums = max(scores), [], []
        for score, lasting_sum, recent_sum in zip(scores, self._lasting, self._recent, strict=True):
            evidence = score - best if best - score < _MOST_LEAD else -_MOST_LEAD
            lasting_sums.append(_KEPT_LONG * lasting_sum + evidence)
            recent_sums.append(_KEPT_SHORT * recent_sum + evidence)
        lasting, recent = _leader(lasting_sums, _LASTING_LEAD), _leader(recent_sums, _RECENT_LEAD)
        self._lasting = recent_sums if recent and recent != lasting else lasting_sums
        self._recent = recent_sums
        self.placement = recent or lasting or self.placement


def _leader(evidence: list[float], lead: float) -> Placement | None:
    *_, second, best = sorted(evidence)
    return PLACEMENTS[evidence.index(best)] if best - second >= lead else None
