"""Joins the sensors' probabilities: a label is likely when none of them doubts it."""

from collections.abc import Mapping, Sequence

import numpy as np

_FLOOR = 1e-3  # so that no one sensor can rule a label out


def vote(
    ballots: Sequence[Mapping[str, float]], own: Sequence[str], labels: Sequence[str]
) -> dict[str, float]:
    """The geometric mean, in which a sure ballot weighs more.

    `labels` start with the model's `own`. Each of the rest is judged by the sensors that were taught it.
    """
    shares = np.array([[ballot[label] for label in own] for ballot in ballots])
    if len(labels) > len(own):
        shares /= shares.sum(axis=1, keepdims=True) + 1e-12
    weights = shares.max(axis=1) ** 2 + 1e-12
    fused = np.exp(weights @ np.log(shares + _FLOOR) / weights.sum())
    fused = np.maximum(fused - _FLOOR, 1e-12)
    taught = [_taught_share([b[label] for b in ballots if label in b]) for label in labels[len(own) :]]
    fused *= max(1 - sum(taught), _FLOOR) / fused.sum()
    total = float(fused.sum()) + sum(taught)
    return {label: share / total for label, share in zip(labels, [*fused.tolist(), *taught], strict=True)}


def _taught_share(shares: list[float]) -> float:
    if not shares:
        return 0.0
    odds = float(np.exp(np.mean([np.log((p + _FLOOR) / (1 - p + _FLOOR)) for p in shares])))
    return odds / (1 + odds)
