"""A back end that runs each pass once. The rows of the support sweep differ only after the graph."""

from typing import TypeAlias

from edge_har.arrays import F32
from edge_har.model.backends import open_backend
from edge_har.model.file import Model

Answers: TypeAlias = dict[tuple[bytes, bytes], tuple[F32, F32]]  # by scale and shift, and window


class Remembering:
    def __init__(self, model: Model, answers: Answers) -> None:
        self._backend, self._answers, self._norm = open_backend(model), answers, b""
        self.name = self._backend.name

    def set_norm(self, scale: F32, shift: F32) -> None:
        self._backend.set_norm(scale, shift)
        self._norm = scale.tobytes() + shift.tobytes()

    def features(self, inputs: F32) -> F32:
        return self.features_and_moments(inputs)[0]

    def features_and_moments(self, inputs: F32) -> tuple[F32, F32]:
        key = self._norm, inputs.tobytes()
        if key not in self._answers:
            features, moments = self._backend.features_and_moments(inputs)
            self._answers[key] = features.copy(), moments.copy()
        return self._answers[key]
