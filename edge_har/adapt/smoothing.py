"""A forward filter over labels: activities last, so one odd window should not change the answer."""

from collections.abc import Sequence

import numpy as np

from edge_har.arrays import F32
from edge_har.model.manifest import Role

_MINGLING = 0.17  # the share of belief that passes each way between rest and unnamed movement


def log_softmax(scores: F32) -> F32:
    logs: F32 = scores - np.logaddexp.reduce(scores, -1, keepdims=True)
    return logs


def softmax(scores: F32) -> F32:
    return np.exp(log_softmax(scores))


class Smoother:
    """`stay` is the chance that an activity goes on, and `evidence` the weight on one window's scores.

    The defaults are the best found for the default model without adaptation.
    """

    def __init__(self, roles: Sequence[Role | None], stay: float = 0.9, evidence: float = 0.5) -> None:
        self._stay, self._evidence, classes = stay, np.array(evidence, np.float32), len(roles)
        # Chores and car rides flicker between those two. Kept apart, each would lose to a doubtful gait.
        still, other = (np.array([role == wanted for role in roles]) for wanted in ("still", "other"))
        links = (np.outer(still, other) + np.outer(other, still)) / max(still.sum(), other.sum(), 1)
        self._carry = (np.eye(classes) + _MINGLING * (links - np.diag(links.sum(axis=0)))).astype(np.float32)
        self.belief: F32 = np.zeros(classes, np.float32)
        self._ways = np.full((2, classes), 1 / classes, np.float32)  # where staying leads, and a change
        self._carried = self._ways[0]
        self._shares = np.zeros(2, np.float32)

    def step(self, scores: F32, continuity: float) -> F32:
        """Scores that take the earlier windows into account, on the scale of those given.

        `continuity` scales the chance of staying: 0 after a gap, 1 if nothing hints at a change.
        """
        stay = self._stay * continuity
        self._shares[0], self._shares[1] = stay, 1 - stay
        self._carry.dot(self.belief, self._carried)
        logs: F32 = np.log(self._shares.dot(self._ways))
        logs += scores * self._evidence
        np.exp(logs - np.logaddexp.reduce(logs), self.belief)
        logs /= self._evidence
        return logs
