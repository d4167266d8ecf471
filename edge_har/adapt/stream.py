"""Adapts one window at a time, to any mix of activities: by class means, or else by a support set."""

import math
from collections.abc import Mapping

import numpy as np

from edge_har.adapt.adapter import Adapter
from edge_har.adapt.class_means import ClassMeans, SourceMeans
from edge_har.adapt.edtn import WearerMoments
from edge_har.adapt.embedding import Embedder, Novelty
from edge_har.adapt.settings import Settings
from edge_har.adapt.smoothing import Smoother, log_softmax
from edge_har.adapt.state import fill, prefixed
from edge_har.adapt.support import SupportSet
from edge_har.arrays import F32, Arrays
from edge_har.model.backends import Backend
from edge_har.model.file import Model
from edge_har.signal.window import Mode, Window

_CONFIDENT = math.log(0.7)
_CHANGE_DISTANCE = 2.4  # a step in the embedding well beyond this is a new activity
_REST_HOLDS = 0.5  # movement changes its look as it goes on, but a jump from rest may be a brief walk
_FAMILIAR_WINDOWS = 20
_NEAR_SOURCE = 0.02  # standard deviations


class Stream(Adapter):
    def __init__(self, model: Model, backend: Backend, smooths: bool, settings: Mapping[str, float]) -> None:
        self._model, self._backend, self._smooths = model, backend, smooths
        self._settings = Settings.of(model, settings)
        self._embedder = Embedder(model, backend)
        self._modes, self._roles = model.manifest.modes, model.manifest.label_roles
        self._sources = {mode: SourceMeans.of(model, mode) for mode in self._modes}
        self._novelty = {mode: Novelty(model, mode, source) for mode, source in self._sources.items()}
        self.restore({})

    def restore(self, stored: Arrays) -> None:
        settings, classes, dimensions = self._settings, len(self._roles), self._embedder.dimensions
        self._learners = {
            mode: ClassMeans(source, settings) if source else SupportSet(dimensions, classes, settings)
            for mode, source in self._sources.items()
        }
        self._moments = {m: WearerMoments(self._model, m, settings.edtn_strength) for m in self._modes}
        self._smoother = Smoother(self._roles, settings.stay, settings.evidence)
        self._class_windows = np.zeros(classes, np.int64)  # confident ones
        self._previous = np.zeros(dimensions, np.float32)
        self._previous_mode = np.array([-1])
        self._normed_for: Mode | None = None
        fill(self.state(), stored)
        self._expect_the_familiar()
        for learner in self._learners.values():
            learner.refresh()

    def push(self, window: Window, inputs: F32) -> list[F32]:
        settings, mode = self._settings, window.mode
        if mode != self._normed_for:
            self._normed_for = mode
            self._backend.set_norm(*self._moments[mode].norm())
        log_probabilities, embedding, moments = self._embedder.read(inputs, mode)
        self._latest = mode, embedding
        learns = window.trusted and math.isfinite(embedding.dot(embedding))
        smooths = learns and self._smooths
        continuity = self._continuity(embedding, window) if smooths else 0.0
        source = self._sources[mode]
        point = source.describe(inputs[None]).joined()[0] if source else embedding
        scores = self._learners[mode].scores(point, log_probabilities, learns)
        if learns:
            self._learn_class(scores, mode, moments)
        if smooths:
            scores = self._smoother.step(scores, continuity)
        return [self._novelty[mode].temper(scores * settings.sharpness, point)]

    def embedding(self) -> F32 | None:
        """Lessons are read at the source's statistics, so it serves only while EDTN stays near those."""
        mode, embedding = self._latest
        return embedding if self._moments[mode].drift < _NEAR_SOURCE else None

    def features(self) -> F32:
        return self._embedder.features

    def seen_windows(self) -> list[int]:
        return list(self._class_windows.tolist())

    def state(self) -> Arrays:
        arrays: Arrays = {
            "class_windows": self._class_windows,
            "belief": self._smoother.belief,
            "signature": self._previous,
            "signature_mode": self._previous_mode,
        }
        for mode in self._modes:
            arrays |= prefixed(mode, self._learners[mode].arrays() | self._moments[mode].arrays())
        return arrays

    def _continuity(self, embedding: F32, window: Window) -> float:
        """How much this window goes on from the last, 0 to 1."""
        mode_id = self._modes.index(window.mode)
        continuity = 0.0 if window.follows_gap else 0.5
        if continuity and self._previous_mode[0] == mode_id:
            back = self._previous - embedding
            continuity = math.exp(-float(back.dot(back)) / _CHANGE_DISTANCE)
        self._previous[:] = embedding
        self._previous_mode[0] = mode_id
        hold = 0.0 if window.follows_gap else self._settings.hold
        if self._roles[self._smoother.belief.argmax()] == "still":
            hold *= _REST_HOLDS
        return continuity + hold * (1 - continuity)

    def _learn_class(self, scores: F32, mode: Mode, moments: F32) -> None:
        best = int(scores.argmax())
        if log_softmax(scores)[best] > _CONFIDENT:
            self._class_windows[best] += 1
            if self._class_windows[best] <= 10 * _FAMILIAR_WINDOWS:
                self._expect_the_familiar()
            if self._settings.edtn_strength and self._moments[mode].add(best, moments):
                self._normed_for = None

    def _expect_the_familiar(self) -> None:
        """A change is more likely to lead to something that this wearer has done before."""
        seen = np.minimum(self._class_windows, 10 * _FAMILIAR_WINDOWS) + 1
        odds = (seen / (seen + _FAMILIAR_WINDOWS)) ** self._settings.habit
        self._smoother.next_activity[:] = odds / odds.sum()
