"""Guesses a new wearer's activities, assuming nothing about which of them they performed.

One person's windows of one activity lie close together, wherever other people's lie. So evidence is
pooled among neighbours, and a cluster is labelled as a whole.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, softmax
from sklearn.neighbors import kneighbors_graph

from edge_har.adapt.class_means import SourceMeans, moves, nearness
from edge_har.adapt.descriptors import Descriptors
from edge_har.arrays import F32, F64, Bools, Ints
from edge_har_export.statistics import means_by_id
from edge_har_export.training.class_means import chunks

NEIGHBOURS = 7
POOLING_ROUNDS = 8
LIKENESS_WEIGHTS = {"mean": 3.0, "log_spread": 1.7, "spectrum": 0.4, "correlation": 0.6}
ROOM = 1.15  # a class is crowded above this multiple of the usual size
MAX_PENALTY_NATS = 4.0
MAX_SHARED_LINKS = 0.1
OVERRULING_NATS = 3.0  # below this margin a guess is too often wrong where the network is right
LEAST_GAIN, LEAST_GAIN_WINDOWS = 0.01, 5  # the first as a share of them all


class Guesses(NamedTuple):
    label_ids: Ints
    evidence: F64  # window × class, in nats, before the class means moved to this wearer

    def show_gain(self, before: Ints, after: Ints) -> bool:
        """With no labels, only a change with clear evidence counts. Narrow ones are as often wrong."""
        rows = np.arange(len(before))
        gains = self.evidence[rows, after] - self.evidence[rows, before]
        clear = np.count_nonzero(gains > OVERRULING_NATS) - np.count_nonzero(gains < -OVERRULING_NATS)
        return bool(clear > LEAST_GAIN * len(gains) and clear >= LEAST_GAIN_WINDOWS)


def likeness(windows: F32, source: SourceMeans) -> F32:
    """Points that lie close together for one wearer's one activity, whatever the network makes of them."""
    described = _described(windows, source)
    parts = {name: getattr(described, name) for name in LIKENESS_WEIGHTS}
    return np.hstack([LIKENESS_WEIGHTS[name] * part / part.shape[1] ** 0.5 for name, part in parts.items()])


def guess_labels(
    logits: F32, target: F32, places: F32, source: SourceMeans, amounts: F64, others: Bools
) -> Guesses:
    """Windows with close `places` are neighbours.

    `amounts` says how much of each class was recorded, and `source` has the means of those with any.
    """
    points, links = _described(target, source).joined() @ source.projection, _links(places)
    by_network, present = log_softmax(logits, axis=1), np.flatnonzero(amounts)
    allowance = np.maximum(amounts / np.median(amounts[present]), 1)

    def by_means(shift: F32) -> F32:
        # For a class that the source lacks, only the network can speak.
        logs: F32 = by_network.copy()
        near = np.concatenate([nearness(some, source.means + shift) for some in chunks(points)])
        logs[:, present] = log_softmax(near, axis=1)
        return logs

    def pooled(shift: F32) -> tuple[Ints, F64]:
        evidence = log_softmax(source.combined(by_means(shift), by_network), axis=1)
        for _ in range(POOLING_ROUNDS):
            evidence = (evidence + links @ evidence) / 2
        return _spread_out(evidence, links, allowance)

    # The first guesses show where this wearer's classes lie, and the second start from there.
    first, evidence = pooled(np.zeros_like(points[0]))
    offsets = means_by_id(points, first, len(amounts))[present] - source.means.mean(axis=0)
    known, shared = moves(
        offsets.astype(np.float32), np.bincount(first, minlength=len(amounts))[present].astype(np.float32)
    )
    guesses, _ = pooled(shared + known[:, None] * (offsets - shared))
    # `other` is no cluster: pooling would draw the ends of every rest into it.
    return Guesses(np.where(others[guesses], by_network.argmax(1), guesses), evidence)


def _described(windows: F32, source: SourceMeans) -> Descriptors:
    return Descriptors(*map(np.concatenate, zip(*map(source.describe, chunks(windows)), strict=True)))


def _links(places: F32) -> sparse.csr_matrix:
    """Window × window weights, each row summing to 1. Mutual neighbours count most."""
    near = kneighbors_graph(places, NEIGHBOURS)
    links = near.multiply(near.T) + 0.1 * (near + near.T)
    return sparse.csr_matrix(links.multiply(1 / links.sum(1)))


def _spread_out(evidence: F64, links: sparse.csr_matrix, allowance: F64) -> tuple[Ints, F64]:
    """Where separate clusters crowd into one class, send the doubtful one to its next best.

    Nothing pulls windows towards an empty class, and one long activity is never cut in two. A class
    that is large in the source has that much more room. The evidence comes back less that doubt.
    """
    before: Ints = evidence.argmax(1)
    penalty = np.zeros(evidence.shape[1])
    for _ in range(6):
        sizes = softmax(3 * (evidence - penalty), axis=1).sum(0)
        room = ROOM * allowance * np.median(sizes[(evidence - penalty).argmax(1)])
        for _ in range(50):
            crowding = softmax(3 * (evidence - penalty), axis=1).sum(0) / room
            penalty = (penalty + 0.1 * np.log(crowding + 1e-6).clip(-1, 1)).clip(0, MAX_PENALTY_NATS)
    after: Ints = (evidence - penalty).argmax(1)
    for old, new in set(zip(before, after, strict=True)):
        moved = (before == old) & (after == new)
        others = (before == old) & ~moved
        if (links @ others)[moved].mean() > MAX_SHARED_LINKS:
            after[moved] = old
    return after, evidence - penalty
