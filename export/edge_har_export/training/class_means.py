"""Fits a model's class means to its training windows, and to varied copies that stand for other wearers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from edge_har.adapt.class_means import SourceMeans, ambiguity, nearness
from edge_har.adapt.descriptors import describe
from edge_har.adapt.state import prefixed
from edge_har.arrays import F32, Ints
from edge_har.model.backends import open_backend
from edge_har.model.file import Model
from edge_har.model.manifest import Manifest
from edge_har.signal.frontend import FRONT_ENDS
from edge_har.signal.samples import ACC
from edge_har.signal.triples import find_triples
from edge_har_export.statistics import means_by_id
from edge_har_export.training.fixed_mounting import augment, crop

MOST_CHANNELS = 128  # the fit takes time with the cube of their number
FEWEST_SAMPLES = 16
_MOST_PLAIN, _MOST_VARIED, _JUDGED = 6000, 2000, 500  # windows
_FEWEST_VARIED_A_CLASS = 50
_VARIED_SHARE = 0.3  # of the spread within classes
_SHRINKAGE = 0.3
_NEW_WEARER_ERRORS = 0.08  # what either classifier loses on someone new, beyond what varied copies show
_NETWORK_WEIGHT = 1.4  # if it errs as often as the means
_NOVELTY = 2.5
_LEAST_AMBIGUITY = 0.25  # what a new wearer has, however well the varied copies keep apart
_CHUNK_WINDOWS = 128


def with_class_means(model: Model, windows: F32, label_ids: Ints, seed: int = 0) -> Model:
    """`windows` are in the sensor's frame. If they lack a class or cannot be described, nothing is added."""
    manifest, classes = model.manifest, len(model.manifest.labels)
    _, samples, channels = windows.shape
    lacks_a_class = len(set(label_ids.tolist())) < max(classes, 2)
    if lacks_a_class or samples < FEWEST_SAMPLES or channels > MOST_CHANNELS:
        return model
    backend, arrays = open_backend(model), dict(model.arrays)

    def network(inputs: F32) -> F32:
        return np.array([model.scores(backend.features(one)) for one in inputs])

    for mode in manifest.modes:
        shown = windows[..., : len(ACC)] if mode == "no_gyro" else windows
        source = fit_means(shown, label_ids, manifest, network, np.random.default_rng(seed))
        arrays |= prefixed(f"{mode}.means", vars(source))
    # EDTN is off until validation shows a gain. A starting model's weight for its support set does not apply.
    adaptation = {"edtn_strength": 0.0} | manifest.adaptation | {"support_weight": 1.0}
    return replace(model, arrays=arrays, manifest=replace(manifest, adaptation=adaptation))


def fit_means(
    windows: F32, label_ids: Ints, manifest: Manifest, network: Callable[[F32], F32], rng: np.random.Generator
) -> SourceMeans:
    """`label_ids` have no gaps, and `network` gives the logits of those classes."""
    classes, front_end = int(label_ids.max()) + 1, FRONT_ENDS[manifest.front_end]
    members = [rng.permutation(np.flatnonzero(label_ids == label)) for label in range(classes)]
    kept = np.concatenate([rows[: _MOST_PLAIN // classes] for rows in members])
    each = max(min(_MOST_VARIED, 8 * len(windows)) // classes, _FEWEST_VARIED_A_CLASS)
    picks = np.stack([np.resize(rows, each) for rows in members], axis=1).ravel()
    _, samples, channels = windows.shape
    varied = front_end(augment(crop(list(windows), picks, rng, samples), manifest.channels[:channels], rng))
    plain, plain_ids, varied_ids = front_end(windows[kept]), label_ids[kept], label_ids[picks]

    width, triples = plain.shape[2], find_triples(manifest.channels if manifest.front_end == "raw" else ())
    vectors = np.array([np.isin(range(width), one.columns) for one in triples], np.float32).reshape(-1, width)
    variances = plain.var(axis=(0, 1))
    variances = np.where(vectors.any(axis=0), vectors @ variances @ vectors / 3, variances)
    scale = np.where(variances > 1e-12, np.sqrt(variances), 1).astype(np.float32)

    described = [
        np.concatenate([describe(some, scale, vectors).joined() for some in chunks(one)])
        for one in (plain, varied)
    ]
    ids = plain_ids, varied_ids
    means = np.array([means_by_id(*pair, classes) for pair in zip(described, ids, strict=True)], np.float32)
    residuals = [rows - own[at] for rows, own, at in zip(described, means, ids, strict=True)]
    within = np.average(
        [one.T @ one / len(one) for one in residuals], axis=0, weights=(1 - _VARIED_SHARE, _VARIED_SHARE)
    )
    root = np.linalg.cholesky((1 - _SHRINKAGE) * within + _SHRINKAGE * np.diag(within.diagonal() + 1e-4))
    whitened = solve_triangular(root, (means.mean(axis=0) - means.mean(axis=(0, 1))).T, lower=True)
    directions = np.linalg.svd(whitened, full_matrices=False)[0][:, : classes - 1]
    projection = np.ascontiguousarray(solve_triangular(root.T, directions), np.float32)

    near = np.concatenate([nearness(some @ projection, means @ projection) for some in chunks(described[1])])
    own_errors, network_errors = (
        _NEW_WEARER_ERRORS + np.mean(scores.argmax(axis=1) != varied_ids[:_JUDGED])
        for scores in (near[:_JUDGED], network(varied[:_JUDGED]))
    )
    typical = np.stack((means[1], _inverse_spreads(residuals[1], varied_ids, classes)), axis=1)
    ambiguities = np.array(list(map(ambiguity, near, varied_ids))).reshape(-1, classes)
    return SourceMeans(
        scale,
        vectors,
        projection,
        means @ projection,
        typical,
        np.maximum(np.quantile(ambiguities, 0.4, axis=0), _LEAST_AMBIGUITY).astype(np.float32),
        np.array(_NETWORK_WEIGHT * own_errors / network_errors, np.float32),
    )


def chunks(windows: F32) -> list[F32]:
    return np.split(windows, range(_CHUNK_WINDOWS, len(windows), _CHUNK_WINDOWS))


def _inverse_spreads(residuals: F32, label_ids: Ints, classes: int) -> F32:
    """Scaled so that nine in ten of a class's windows have a mean squared z-score below `_NOVELTY`."""
    squares = np.square(residuals)
    variances = means_by_id(squares, label_ids, classes)
    variances = (1 - _SHRINKAGE) * variances + _SHRINKAGE * variances.mean(axis=0) + 1e-4
    novelties = (squares / variances[label_ids]).mean(axis=1)
    usual = np.array([np.quantile(novelties[label_ids == label], 0.9) for label in range(classes)])
    return np.asarray(np.sqrt(_NOVELTY / (variances * (usual[:, None] + 1e-6))), np.float32)
