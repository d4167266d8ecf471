"""Guesses a new wearer's activities, assuming nothing about which of them they performed.

One person's windows of one activity lie close together, wherever other people's lie. So evidence is
pooled among neighbours, and a cluster is labelled as a whole.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax
from sklearn.neighbors import kneighbors_graph

from edge_har.arrays import F32, F64, Ints
from edge_har_export.transfer.descriptors import Descriptors, describe

SHRINKAGE = 0.2
SHARPNESS = 2.0  # nats for each unit of Mahalanobis distance
NEW_WEARER_ERRORS = (0.08, 0.05)  # what the network and the descriptors lose on someone new
NEIGHBOURS = 7
POOLING_ROUNDS = 30
LIKENESS_WEIGHTS = (3.0, 1.7, 0.4, 0.6, 0.0)  # one for each of the descriptors
ROOM = 1.15  # a class is crowded above this multiple of the usual size
MAX_PENALTY_NATS = 4.0
MAX_SHARED_LINKS = 0.1


def guess_labels(
    network: Callable[[F32], F32],
    source: F32,
    label_ids: Ints,
    amounts: F64,
    target: F32,
    other_ids: Sequence[int] = (),
) -> Ints:
    """`source` is a sample of augmented windows; `amounts` says how much of each class was recorded."""
    scale = source.std((0, 1)) + np.float32(1e-6)
    known, described = describe(source, scale), describe(target, scale)
    nearness, present = _fit_class_means(known, label_ids), np.unique(label_ids)
    by_network = log_softmax(network(target).astype(np.float64), axis=1)
    # For a class that the source lacks, only the network can speak.
    by_descriptors = by_network.copy()
    by_descriptors[:, present] = nearness(described)
    # Each of the two counts in proportion to the other's errors.
    errors = NEW_WEARER_ERRORS + np.array(
        [
            np.mean(network(source).argmax(1) != label_ids),
            np.mean(present[nearness(known).argmax(1)] != label_ids),
        ]
    )
    evidence = np.average([by_descriptors, by_network], axis=0, weights=errors)
    links = _links(described)
    for _ in range(POOLING_ROUNDS):
        evidence = (evidence + links @ evidence) / 2
    guesses = _spread_out(evidence, links, np.maximum(amounts / np.median(amounts[present]), 1))
    # `other` is no cluster: pooling would draw the ends of every rest into it.
    return np.where(np.isin(guesses, other_ids), by_network.argmax(1), guesses)


def _fit_class_means(source: Descriptors, label_ids: Ints) -> Callable[[Descriptors], F64]:
    """Log-probabilities from the distances to the class means, in the metric of the spread within classes."""
    known = np.hstack(source, dtype=np.float64)
    present, rows = np.unique(label_ids, return_inverse=True)
    means = np.array([known[label_ids == label].mean(0) for label in present])
    covariance = np.cov(known - means[rows], rowvar=False)
    covariance = (1 - SHRINKAGE) * covariance + SHRINKAGE * np.diag(covariance.diagonal() + 1e-4)
    whiten = np.linalg.cholesky(np.linalg.inv(covariance))
    return lambda windows: log_softmax(
        -SHARPNESS * cdist(np.hstack(windows) @ whiten, means @ whiten), axis=1
    )


def _links(target: Descriptors) -> sparse.csr_matrix:
    """Window × window weights, each row summing to 1. Mutual neighbours count most."""
    parts = [
        weight * part / part.shape[1] ** 0.5 for weight, part in zip(LIKENESS_WEIGHTS, target, strict=True)
    ]
    near = kneighbors_graph(np.hstack(parts), NEIGHBOURS)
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
