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


class Guesses(NamedTuple):
    label_ids: Ints
    by_means: Ints  # what the class means say with no help from the network or from neighbours

    def show_gain(self, before: Ints, after: Ints) -> bool:
        """With no labels, the one sign of a gain is that a classifier which errs differently agrees more."""
        return bool(np.sum(after == self.by_means) > np.sum(before == self.by_means))


def guess_labels(logits: F32, target: F32, source: SourceMeans, amounts: F64, others: Bools) -> Guesses:
    """`amounts` says how much of each class was recorded, and `source` has the means of those with any."""
    described = Descriptors(*map(np.concatenate, zip(*map(source.describe, chunks(target)), strict=True)))
    points, links = described.joined() @ source.projection, _links(described)
    by_network, present = log_softmax(logits, axis=1), np.flatnonzero(amounts)
    allowance = np.maximum(amounts / np.median(amounts[present]), 1)

    def by_means(shift: F32) -> F32:
        # For a class that the source lacks, only the network can speak.
        logs: F32 = by_network.copy()
        near = np.concatenate([nearness(some, source.means + shift) for some in chunks(points)])
        logs[:, present] = log_softmax(near, axis=1)
        return logs

    def pooled(shift: F32) -> Ints:
        evidence = log_softmax(source.combined(by_means(shift), by_network), axis=1)
        for _ in range(POOLING_ROUNDS):
            evidence = (evidence + links @ evidence) / 2
        return _spread_out(evidence, links, allowance)

    # The first guesses show where this wearer's classes lie, and the second start from there.
    first = pooled(np.zeros_like(points[0]))
    offsets = means_by_id(points, first, len(amounts))[present] - source.means.mean(axis=0)
    own, shared = moves(
        offsets.astype(np.float32), np.bincount(first, minlength=len(amounts))[present].astype(np.float32)
    )
    guesses = pooled(own)
    # `other` is no cluster: pooling would draw the ends of every rest into it.
    return Guesses(np.where(others[guesses], by_network.argmax(1), guesses), by_means(shared).argmax(1))


def _links(target: Descriptors) -> sparse.csr_matrix:
    """Window × window weights, each row summing to 1. Mutual neighbours count most."""
    parts = {name: getattr(target, name) for name in LIKENESS_WEIGHTS}
    likeness = [LIKENESS_WEIGHTS[name] * part / part.shape[1] ** 0.5 for name, part in parts.items()]
    near = kneighbors_graph(np.hstack(likeness), NEIGHBOURS)
    links = near.multiply(near.T) + 0.1 * (near + near.T)
    return sparse.csr_matrix(links.multiply(1 / links.sum(1)))


def _spread_out(evidence: F64, links: sparse.csr_matrix, allowance: F64) -> Ints:
    """Where separate clusters crowd into one class, send the doubtful one to its next best.

    Nothing pulls windows towards an empty class, and one long activity is never cut in two. A class
    that is large in the source has that much more room.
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
    return after
