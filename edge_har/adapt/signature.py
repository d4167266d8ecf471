"""Signatures: points that are close when one wearer does one thing, whatever the network calls it.

The classifier's features forget whatever does not separate the training classes. The BN moments, which
the graph returns anyway, still hold it.
"""

import numpy as np

from edge_har.adapt.smoothing import log_softmax
from edge_har.arrays import F32
from edge_har.errors import EdgeHarError
from edge_har.model.backends import Backend
from edge_har.model.file import Model
from edge_har.signal.window import Mode

MAX_FEATURES = 1024  # projecting more would take as long as the graph, so the class scores stand in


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


class Signer:
    """Runs the graph on a window, and returns all that adaptation and teaching need from it."""

    def __init__(self, model: Model, backend: Backend) -> None:
        self._model, self._backend, self._describer = model, backend, Describer(model)
        arrays = model.arrays
        self._maps = {}
        for mode in model.manifest.modes:
            projection, centre = arrays.get(f"{mode}.projection"), arrays.get(f"{mode}.centre")
            if (
                projection is None
                or centre is None
                or projection.shape != (len(centre), len(self._describer.vector))
            ):
                raise EdgeHarError(
                    f"The model {model.manifest.name} lacks the statistics that adaptation needs. "
                    "Export it again with sample data, or use --adapt off."
                )
            self._maps[mode] = projection, centre
        self.dimensions = len(self._maps[model.manifest.modes[0]][1])

    def read(self, inputs: F32, mode: Mode) -> tuple[F32, F32, F32]:
        """The network's log-probabilities, the signature, and the BN moments (valid until the next call)."""
        features, moments = self._backend.features_and_moments(inputs)
        scores = self._model.scores(features)
        projection, centre = self._maps[mode]
        signature = projection.dot(self._describer.describe(features, scores, moments)) - centre
        return log_softmax(scores), signature, moments
