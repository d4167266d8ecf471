"""Adapts one window at a time, to any mix of activities: by class means, or else by a support set."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from edge_har.adapt.adapter import Adapter, Answers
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
_REST_HOLDS = 0.5  # a gait changes its look as it goes on, but a jump from rest or a fidget ends it


class Stream(Adapter):
    def __init__(self, model: Model, backend: Backend, smooths: bool, settings: Mapping[str, float]) -> None:
        self._model, self._backend, self._smooths = model, backend, smooths
        self._settings = Settings.of(model, settings)
        self._embedder, self.rest_mps2 = Embedder(model, backend), self._settings.rest_mps2
        self._modes, self._roles = model.manifest.modes, model.manifest.label_roles
        self._sources = {mode: SourceMeans.of(model, mode) for mode in self._modes}
        self._novelty = {mode: Novelty(model, mode, source) for mode, source in self._sources.items()}
        self.restore({})

    def restore(self, stored: Arrays) -> None:
        settings, classes, dimensions = self._settings, len(self._roles), self._embedder.dimensions
        self._learners = {
            mode: ClassMeans(source, dimensions, settings)
            if source
            else SupportSet(dimensions, self._roles, settings)
            for mode, source in self._sources.items()
        }
        self._moments = {m: WearerMoments(self._model, m, settings.edtn_strength) for m in self._modes}
        self._smoother = Smoother(self._roles, settings.stay, settings.evidence)
        self._class_windows = np.zeros(classes, np.int64)  # confident ones
        self._previous = np.zeros(dimensions, np.float32)
        self._previous_mode = np.array([-1])
        self._normed_for: Mode | None = None
        fill(self.state(), stored)
        for learner in self._learners.values():
            learner.refresh()

    def push(self, window: Window, inputs: F32) -> list[F32]:
        return list(self.push_many([window], inputs[None], embeds=False).scores)

    def push_many(self, windows: Sequence[Window], inputs: F32, embeds: bool) -> Answers:
        """Only the learner and the smoother take the windows in turn."""
        settings, mode = self._settings, windows[0].mode
        if settings.edtn_strength and len(windows) > (room := self._moments[mode].windows_to_go):
            each = [self.push_many(windows[some], inputs[some], embeds) for some in np.s_[:room, room:]]
            scores, embeddings, features = ([*first, *rest] for first, rest in zip(*each, strict=True))
            return Answers(np.array(scores), embeddings, features)
        if mode != self._normed_for:
            self._normed_for = mode
            self._backend.set_norm(*self._moments[mode].norm())
        serves = embeds and not self._moments[mode].has_moved  # lessons are read at the source's statistics
        reading = self._embedder.read_many(inputs, mode)
        points, sizes = reading.embedding, np.add.reduce(reading.embedding, axis=1).tolist()
        learns = [window.trusted and math.isfinite(size) for window, size in zip(windows, sizes, strict=True)]
        likenesses = self._likenesses(points, windows, learns) if self._smooths else []
        learner, given = self._learners[mode], [points]
        if source := self._sources[mode]:
            points = source.describe(inputs).joined()
            given = [points, reading.embedding]
        adapted = np.array(list(map(learner.scores, *given, reading.log_probabilities, learns)))
        for row, logs in compress(enumerate(log_softmax(adapted).tolist()), learns):
            if (most := max(logs)) > _CONFIDENT:
                self._learn_class(logs.index(most), mode, reading.moments, row)
            if self._smooths:
                adapted[row] = self._smoother.step(
                    adapted[row], self._continuity(windows[row], likenesses[row])
                )
        adapted *= settings.sharpness
        shared = reading.embedding if serves else [None] * len(windows)
        return Answers(self._novelty[mode].temper(adapted, points), shared, reading.features)

    def repeat(self, class_id: int, mode: Mode, windows: int) -> None:
        self._class_windows[class_id] += windows
        if isinstance(learner := self._learners[mode], SupportSet):
            learner.repeat(windows)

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

    def _likenesses(self, embeddings: F32, windows: Sequence[Window], learns: list[bool]) -> list[float]:
        """How much each window is like the one before, 0 to 1."""
        mode_id = self._modes.index(windows[0].mode)
        likenesses = [0.0 if window.follows_gap else 0.5 for window in windows]
        if not (rows := list(compress(range(len(windows)), learns))):
            return likenesses
        learnt = embeddings if len(rows) == len(windows) else embeddings[rows]
        steps = np.concatenate((self._previous[None], learnt[:-1])) - learnt
        distances = list(zip(rows, np.add.reduce(steps * steps, axis=1).tolist(), strict=True))
        for row, distance in distances[0 if self._previous_mode.item(0) == mode_id else 1 :]:
            likenesses[row] = likenesses[row] and math.exp(-distance / _CHANGE_DISTANCE)
        self._previous[:], self._previous_mode[0] = learnt[-1], mode_id
        return likenesses

    def _continuity(self, window: Window, likeness: float) -> float:
        """How much this window goes on from the last, 0 to 1."""
        hold = 0.0 if window.follows_gap else self._settings.hold
        if self._roles[self._smoother.belief.argmax()] in ("still", "other"):
            hold *= _REST_HOLDS
        return likeness + hold * (1 - likeness)

    def _learn_class(self, class_id: int, mode: Mode, moments: F32, row: int) -> None:
        self._class_windows[class_id] += 1
        if self._settings.edtn_strength and self._moments[mode].add(class_id, moments[row]):
            self._normed_for = None
