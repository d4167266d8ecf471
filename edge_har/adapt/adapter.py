"""The seam between the recogniser and an adaptation method, and the method that adapts nothing."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge_har.adapt.embedding import Embedder
from edge_har.adapt.smoothing import Smoother
from edge_har.arrays import F32, Arrays
from edge_har.model.backends import Backend
from edge_har.model.file import Model
from edge_har.signal.window import Mode, Window


class Answers(NamedTuple):
    """For the oldest windows that were not answered yet: what `push`, `embedding` and `features` give."""

    scores: F32  # window × class
    embeddings: F32 | Sequence[F32 | None]
    features: F32 | Sequence[F32 | None]


class Adapter(ABC):
    """A method needs `push` alone, and no base class. Its state is stored under its class's name."""

    rest_mps2 = 0.0  # see `Rest`; with 0, the method is given every window

    @abstractmethod
    def push(self, window: Window, inputs: F32) -> list[F32]:
        """Take a window and its front-end output (time × channel).

        Return class scores (logits) for the oldest windows not answered yet: a streaming method answers
        at once, a batch method when its batch is full.
        """

    def push_many(self, windows: Sequence[Window], inputs: F32, embeds: bool) -> Answers:
        """As `push` on each of these windows, which have one mode. `embeds` asks for their embeddings."""
        scores, embeddings, features = [], [], []
        for window, one in zip(windows, inputs, strict=True):
            for answer in self.push(window, one):
                scores.append(np.array(answer))
                embeddings.append(_copied(self.embedding()) if embeds else None)
                features.append(_copied(self.features()))
        return Answers(np.array(scores), embeddings, features)

    def repeat(self, class_id: int, mode: Mode, windows: int) -> None:  # noqa: B027
        """Hear that the latest answer has stood for so many more windows of rest."""

    def flush(self) -> list[F32]:
        """Answer the windows that still wait for their batch."""
        return []

    def state(self) -> Arrays:
        """What is learnt. The caller copies it."""
        return {}

    def restore(self, stored: Arrays) -> None:  # noqa: B027
        """Replace what is learnt. With nothing stored, start afresh."""

    def seen_windows(self) -> list[int]:
        """For each class, how many windows the adaptation rests on."""
        return []

    def embedding(self) -> F32 | None:
        """Of the window just answered. With None, teaching runs the graph on that window itself."""
        return None

    def features(self) -> F32 | None:
        """The graph's, for the window just answered. With None, the placement stays unknown."""
        return None


def _copied(array: F32 | None) -> F32 | None:
    return None if array is None else np.array(array)


def completed(method: object) -> Adapter:
    """The method, with the defaults of `Adapter` for whatever it lacks."""
    names = ("push", "flush", "state", "restore", "seen_windows", "embedding", "features")
    own = {
        name: staticmethod(getattr(method, name)) for name in names if callable(getattr(method, name, None))
    }
    adapter: Adapter = type(type(method).__name__, (Adapter,), own)()
    return adapter


class Batched(Adapter):
    """Holds windows back until they fill a batch."""

    def __init__(self, batch: int) -> None:
        self._batch = batch
        self._waiting: list[F32] = []

    def push(self, window: Window, inputs: F32) -> list[F32]:
        self._waiting.append(inputs.copy())
        return self.flush() if len(self._waiting) >= self._batch else []

    def flush(self) -> list[F32]:
        batch, self._waiting = self._waiting, []
        return list(self._answer(np.stack(batch))) if batch else []

    @abstractmethod
    def _answer(self, batch: F32) -> F32:
        """Adapt to these windows, and return the scores of each."""


class Frozen(Adapter):
    """The network as it was trained."""

    def __init__(self, model: Model, backend: Backend, smooths: bool = False) -> None:
        self._model, self._backend, self._smooths = model, backend, smooths
        self._shares = False
        self.restore({})

    def push(self, window: Window, inputs: F32) -> list[F32]:
        if self._shares:
            features, self._moments = self._backend.features_and_moments(inputs)
        else:
            features = self._backend.features(inputs)
        scores = self._model.scores(features)
        self._latest = features, scores, window.mode
        return [self._smoother.step(scores, not window.follows_gap) if self._smooths else scores]

    def restore(self, stored: Arrays) -> None:
        self._smoother = Smoother(self._model.manifest.label_roles)

    def embedding(self) -> F32 | None:
        if not self._shares:  # fetching the moments takes time, so it starts when they are first asked for
            self._shares = True
            return None
        features, scores, mode = self._latest
        return self._embedder.embed(features[None], scores[None], self._moments[None], mode).ravel()

    def features(self) -> F32:
        return self._latest[0]

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self._model, self._backend)
