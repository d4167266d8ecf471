"""No adaptation: the network as it was trained."""

from edge_har.adapt.smoothing import Smoother
from edge_har.arrays import F32
from edge_har.model.backends import Backend
from edge_har.model.file import Model
from edge_har.signal.window import Window


class Frozen:
    def __init__(self, model: Model, backend: Backend, smooths: bool = False) -> None:
        self._smoother = Smoother(len(model.manifest.labels)) if smooths else None
        self._model, self._backend = model, backend

    def push(self, window: Window, inputs: F32) -> list[F32]:
        scores = self._model.scores(self._backend.features(inputs))
        return [self._smoother.step(scores, not window.follows_gap) if self._smoother else scores]

    def flush(self) -> list[F32]:
        return []
