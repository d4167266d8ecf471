"""Embeddings: points that are close when one wearer does one thing, whatever the network calls it.

The classifier's features forget whatever does not separate the training classes. The BN moments, which
the graph returns anyway, still hold it.
"""

import numpy as np

from edge_har.adapt.class_means import SourceMeans, novelty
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


class Describer:
    """Lays out what the graph returns for a window as the vector that is projected."""

    def __init__(self, model: Model) -> None:
        classes, features = model.arrays["classifier_weight"].shape
        self._uses_features = features <= MAX_FEATURES
        self._floor: F32 = model.arrays["bn_var"] * np.float32(0.003) + np.float32(1e-12)
        channels = len(self._floor)
        head = features if self._uses_features else classes
        self.vector = np.empty(head + 2 * channels, np.float32)
        self._head, self._mean, self._spread = np.split(self.vector, (head, head + channels))

    def describe(self, features: F32, scores: F32, moments: F32) -> F32:
        """The result is valid until the next call."""
        self._head[:] = features if self._uses_features else scores
        self._mean[:] = moments[0]
        spread = np.square(self._mean, out=self._spread)
        np.subtract(moments[1], spread, out=spread)
        np.abs(spread, out=spread)  # rounding can take a variance below zero
        spread += self._floor
        np.log(spread, out=spread)
        return self.vector


class Embedder:
    """Runs the graph on a window, and returns all that adaptation and teaching need from it."""

    def __init__(self, model: Model, backend: Backend) -> None:
        self._model, self._backend, self._describer = model, backend, Describer(model)
        self._maps = {}
        for mode in model.manifest.modes:
            projection, centre = (
                model.arrays.get(f"{mode}.{name}", np.empty(0)) for name in ("projection", "centre")
            )
            if projection.shape != (len(centre), len(self._describer.vector)):
                raise EdgeHarError(
                    f"The model {model.manifest.name} lacks the statistics that adaptation needs. "
                    "Export it again with sample data, or use --adapt off."
                )
            self._maps[mode] = projection, centre
        self.dimensions = len(self._maps[model.manifest.modes[0]][1])

    def read(self, inputs: F32, mode: Mode) -> tuple[F32, F32, F32]:
        """The network's log-probabilities, the embedding, and the BN moments (valid until the next call)."""
        self.features, moments = self._backend.features_and_moments(inputs)
        scores = self._model.scores(self.features)
        return log_softmax(scores), self.embed(self.features, scores, moments, mode), moments

    def embed(self, features: F32, scores: F32, moments: F32, mode: Mode) -> F32:
        projection, centre = self._maps[mode]
        embedding: F32 = projection.dot(self._describer.describe(features, scores, moments)) - centre
        return embedding


class Novelty:
    """Lowers confidence when a window is unlike its class in training.

    A classifier picks the least bad class with great confidence, even for a spinning or vibrating sensor.
    Where the model has class means their descriptors tell, and otherwise the embedding does.
    """

    def __init__(self, model: Model, mode: Mode, source: SourceMeans | None) -> None:
        # Each class's means and inverse spreads.
        self._typical = source.typical if source else model.arrays.get(f"{mode}.class_signatures")
        # At rest, an embedding only describes the sensor's noise and bias.
        exempt = ("other",) if source else ("other", "still")
        self._exempt = [role in exempt for role in model.manifest.label_roles]

    def temper(self, scores: F32, point: F32) -> F32:
        """Scores with the same order, and as much flatter as the window is novel."""
        best = scores.argmax()
        if self._typical is None or self._exempt[best]:
            return scores
        excess = (novelty(point, self._typical[best]) - _USUAL) / (_UNHEARD_OF - _USUAL)
        if not excess > 0:
            return scores
        doubt = _MOST_DOUBT * min(excess, 1)
        return np.log(softmax(scores) * (1 - doubt) + doubt / len(scores))
