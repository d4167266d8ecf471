"""Embeddings: points that are close when one wearer does one thing, whatever the network calls it.

The classifier's features forget whatever does not separate the training classes. The BN moments, which
the graph returns anyway, still hold it.
"""

from typing import NamedTuple

import numpy as np

from edge_har.adapt.class_means import SourceMeans
from edge_har.adapt.smoothing import log_softmax, softmax
from edge_har.arrays import F32
from edge_har.errors import EdgeHarError
from edge_har.model.backends import Backend
from edge_har.model.file import Model
from edge_har.signal.window import Mode

MAX_FEATURES = 1024  # projecting more would take as long as the graph, so the class scores stand in
_USUAL = 1.8  # mean squared z-score; about 19 in 20 windows of new people stay below it
_UNHEARD_OF = 3.3
_MOST_DOUBT = 0.6


class Reading(NamedTuple):
    log_probabilities: F32  # the network's own
    embedding: F32
    moments: F32  # of the BN layers
    features: F32


class Describer:
    """Lays out what the graph returns for a window as the vector that is projected."""

    def __init__(self, model: Model) -> None:
        classes, features = model.arrays["classifier_weight"].shape
        self._uses_features = features <= MAX_FEATURES
        self._floor: F32 = model.arrays["bn_var"] * np.float32(0.003) + np.float32(1e-12)
        self.size = (features if self._uses_features else classes) + 2 * len(self._floor)

    def describe(self, features: F32, scores: F32, moments: F32) -> F32:
        """For one window, or for a row of them each."""
        mean = moments[..., 0, :]
        spread = np.abs(moments[..., 1, :] - mean * mean)  # rounding can take a variance below zero
        spread += self._floor
        return np.concatenate((features if self._uses_features else scores, mean, np.log(spread)), -1)


class Embedder:
    """Runs the graph on windows, and returns all that adaptation and teaching need from them."""

    def __init__(self, model: Model, backend: Backend) -> None:
        self._backend, self._describer = backend, Describer(model)
        self._weight, self._bias = model.arrays["classifier_weight"].T, model.arrays["classifier_bias"]
        self._features, self._channels = len(self._weight), len(model.arrays["bn_var"])
        self._maps = {}
        for mode in model.manifest.modes:
            projection, centre = (
                model.arrays.get(f"{mode}.{name}", np.empty(0)) for name in ("projection", "centre")
            )
            if projection.shape != (len(centre), self._describer.size):
                raise EdgeHarError(
                    f"The model {model.manifest.name} lacks the statistics that adaptation needs. "
                    "Export it again with sample data, or use --adapt off."
                )
            self._maps[mode] = projection, centre
        self.dimensions = len(self._maps[model.manifest.modes[0]][1])

    def read(self, inputs: F32, mode: Mode) -> Reading:
        """For one window."""
        return Reading._make(part[0] for part in self.read_many(inputs[None], mode))

    def read_many(self, inputs: F32, mode: Mode) -> Reading:
        """Every product is taken window by window, so that none is rounded by the company that it keeps."""
        features = np.empty((len(inputs), self._features), np.float32)
        moments = np.empty((len(inputs), 2, self._channels), np.float32)
        for row in range(len(inputs)):
            features[row], moments[row] = self._backend.features_and_moments(inputs[row])
        scores = (features[:, None] @ self._weight)[:, 0] + self._bias
        return Reading(log_softmax(scores), self.embed(features, scores, moments, mode), moments, features)

    def embed(self, features: F32, scores: F32, moments: F32, mode: Mode) -> F32:
        """For a row of windows."""
        projection, centre = self._maps[mode]
        described = self._describer.describe(features, scores, moments)
        embeddings: F32 = (projection @ described[..., None])[..., 0] - centre
        return embeddings


class Novelty:
    """Lowers confidence when a window is unlike its class in training.

    A classifier picks the least bad class with great confidence, even for a spinning or vibrating sensor.
    Where the model has class means their descriptors tell, and otherwise the embedding does. A new wearer may
    be far from all the means too, but is then clearly nearest to one, which unknown movement is not.
    """

    def __init__(self, model: Model, mode: Mode, source: SourceMeans | None) -> None:
        self._source = source
        # Each class's means and inverse spreads.
        self._typical = source.typical if source else model.arrays.get(f"{mode}.class_signatures")
        # At rest, an embedding only describes the sensor's noise and bias.
        exempt = ("other",) if source else ("other", "still")
        self._exempt = [role in exempt for role in model.manifest.label_roles]

    def temper(self, scores: F32, points: F32) -> F32:
        """Each window's scores in the same order, and as much flatter as the window is novel."""
        best = scores.argmax(axis=1)
        exempt = [self._exempt[one] for one in best.tolist()]
        if self._typical is None or all(exempt):
            return scores
        typical = self._typical.take(best, axis=0)
        z_scores = (points - typical[:, 0]) * typical[:, 1]
        for row, total in enumerate(np.add.reduce(z_scores * z_scores, axis=1).tolist()):
            if exempt[row]:
                continue
            if self._source:
                total *= self._source.ambiguity(points[row], best.item(row))
            excess = (total / points.shape[1] - _USUAL) / (_UNHEARD_OF - _USUAL)
            if excess > 0:
                doubt = _MOST_DOUBT * min(excess, 1)
                scores[row] = np.log(softmax(scores[row]) * (1 - doubt) + doubt / scores.shape[1])
        return scores
