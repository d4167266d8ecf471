"""What streaming adaptation needs to know about the training data."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from edge_har.adapt.embedding import Describer
from edge_har.arrays import F32, F64, Ints
from edge_har.model.backends import open_backend
from edge_har.model.file import Model
from edge_har.signal.samples import ACC
from edge_har.signal.window import Mode
from edge_har.teaching.body import up_of

_FEWEST_DIMENSIONS, _MOST_DIMENSIONS = 16, 64
_SHRINKAGE = 0.05
_MOST_UPS = 400
ENOUGH_WEARERS = 20  # to know how much a class varies between people


def with_statistics(model: Model, windows: Mapping[Mode, F32], label_ids: Ints, wearer_ids: Ints) -> Model:
    """Add each mode's class moments and embedding projection, from the network's inputs in that mode."""
    arrays, classes = dict(model.arrays), len(model.manifest.labels)
    groups = np.unique(wearer_ids * classes + label_ids, return_inverse=True)[1]
    for mode, inputs in windows.items():
        descriptions, moments = _observe(model, inputs)
        projection = _projection(descriptions, groups)
        arrays[f"{mode}.projection"] = projection.astype(np.float32)
        centre = projection @ descriptions.mean(axis=0)
        arrays[f"{mode}.centre"] = centre.astype(np.float32)
        if len(set(wearer_ids.tolist())) >= ENOUGH_WEARERS:
            embeddings = descriptions @ projection.T - centre
            arrays[f"{mode}.class_signatures"] = _typical(embeddings, label_ids, classes).astype(np.float32)
        arrays[f"{mode}.class_moments"] = means_by_id(moments, label_ids, classes).astype(np.float32)
    arrays["class_shares"] = (np.bincount(label_ids, minlength=classes) / len(label_ids)).astype(np.float32)
    manifest = model.manifest
    if manifest.front_end == "raw" and manifest.channels[:3] == ACC and not manifest.evaluation_only:
        # The usual direction of gravity, then a sample of them all.
        ups = np.array([up_of(window) for window in windows["full"][:: 1 + len(label_ids) // _MOST_UPS]])
        arrays["ups"] = np.vstack((up_of(ups), ups))
    return replace(model, arrays=arrays)


def _observe(model: Model, inputs: F32) -> tuple[F64, F64]:
    backend, describer = open_backend(model), Describer(model)
    descriptions = np.empty((len(inputs), describer.size))
    moments = np.empty((len(inputs), 2, len(model.arrays["bn_var"])))
    for row, window in enumerate(inputs):
        features, own_moments = backend.features_and_moments(window)
        descriptions[row] = describer.describe(features, model.scores(features), own_moments)
        moments[row] = own_moments
    return descriptions, moments


def means_by_id(rows: F32 | F64, ids: Ints, count: int) -> F64:
    """The mean row for each id, and zeros for an id that has none."""
    members = ids == np.arange(count)[:, None]
    return np.tensordot(members / np.maximum(members.sum(axis=1, keepdims=True), 1), rows, 1)


def _typical(embeddings: F64, label_ids: Ints, classes: int) -> F64:
    """Each class's mean embedding and inverse spread; nothing is novel to a class that has no windows."""
    means = means_by_id(embeddings, label_ids, classes)
    variances = means_by_id(np.square(embeddings - means[label_ids]), label_ids, classes)
    floor = 0.25 / embeddings.shape[1]  # a quarter of the usual variance within one wearer
    return np.stack((means, (variances > 0) / np.sqrt(np.maximum(variances, floor))), axis=1)


def _projection(descriptions: F64, groups: Ints) -> F64:
    """Fisher's discriminants between groups, each being one wearer's one activity.

    They are scaled so that a window's squared distance from its group's mean is about 1.
    """
    count = int(groups.max()) + 1
    residuals = descriptions - means_by_id(descriptions, groups, count)[groups]
    within = residuals.T @ residuals / len(residuals)
    total = np.cov(descriptions, rowvar=False)
    # With fewer windows than numbers to estimate, the correlations are mostly chance.
    shrinkage = _SHRINKAGE + (len(within) / len(residuals)) ** 2
    within += np.diag(shrinkage * within.diagonal() + 1e-4 * total.diagonal() + 1e-9)
    whiten = np.linalg.inv(np.linalg.cholesky(within))
    dimensions = min(max(count - 1, _FEWEST_DIMENSIONS), _MOST_DIMENSIONS)
    projection: F64 = np.linalg.eigh(whiten @ total @ whiten.T)[1].T[::-1][:dimensions] @ whiten
    projection /= np.sqrt(np.square(residuals @ projection.T).sum(axis=1).mean() + 1e-9)
    return projection
