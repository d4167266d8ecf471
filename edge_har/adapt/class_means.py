"""A second classifier, by the nearest class mean of a window's descriptors. Its means follow the wearer.

A network that knows few people leans on whatever told their activities apart. The descriptors' metric is
fitted to discount what varies from one wearer to the next.
"""

import math
from dataclasses import dataclass, fields

import numpy as np

from edge_har.adapt.descriptors import Descriptors, describe
from edge_har.adapt.settings import Settings
from edge_har.adapt.smoothing import log_softmax
from edge_har.adapt.state import below
from edge_har.arrays import F32, Arrays
from edge_har.errors import EdgeHarError
from edge_har.model.file import Model
from edge_har.signal.window import Mode

_NATS = 2.0  # for each unit of distance
_LEAST_CHANCE = 0.01  # that the network is taken to give any class, since it is sure of its mistakes too
_TOTAL_WEIGHT = 1.3  # of both classifiers, as of the support set's vote and the window's own
OVERRULING_NATS = 2.0  # below this margin the means are wrong about as often as the network
_SOUND_WEIGHT = 1.8  # a network with less did badly on varied windows, and a smaller margin overrules it
_DOUBTFUL_NATS = 0.2
_LIKELY = math.log(0.5)
_MOST_NOVELTY = 15.0  # beyond this it is movement with no class; a new gain alone stays below
_CLEAR_NATS = 12.0  # a wider margin over the next class adds nothing to a window's weight
_PRIOR_WINDOWS = 4  # the source's weight in a class's mean
_PRIOR_CLASSES = 6  # the weight of no shift at all in the shift that the classes share
_MEMORY_WINDOWS = 100


@dataclass(frozen=True)
class SourceMeans:
    """What training stores. Each class has two means: as recorded, and as other wearers might move."""

    scale: F32  # channel
    vectors: F32  # vector × channel
    projection: F32  # descriptor × dimension
    means: F32  # 2 × class × dimension
    typical: F32  # class × 2 × descriptor: the means and inverse spreads
    network_weight: F32  # against 1 for these means

    @classmethod
    def of(cls, model: Model, mode: Mode) -> "SourceMeans | None":
        stored = below(f"{mode}.means", model.arrays)
        if not stored:
            return None
        if stored.keys() != {field.name for field in fields(cls)}:
            raise EdgeHarError(f"The model {model.manifest.name} has broken class means. Export it again.")
        return cls(**stored)

    def describe(self, inputs: F32) -> Descriptors:
        return describe(inputs, self.scale, self.vectors)

    def combined(self, nearness: F32, log_probabilities: F32, means_weight: float = 1.0) -> F32:
        weight = float(self.network_weight)
        scores: F32 = means_weight * nearness + weight * np.log(np.exp(log_probabilities) + _LEAST_CHANCE)
        scores *= _TOTAL_WEIGHT / (means_weight + weight)
        return scores


def nearness(points: F32, means: F32) -> F32:
    """Class scores for a point, or for a row of them each."""
    offsets = means - points[..., None, None, :]
    scores: F32 = np.logaddexp.reduce(-_NATS * np.sqrt(np.add.reduce(offsets * offsets, axis=-1)), axis=-2)
    return scores


def novelty(point: F32, typical: F32) -> float:
    """The mean squared z-score, by one class's means and inverse spreads."""
    z_scores = (point - typical[0]) * typical[1]
    return float(z_scores.dot(z_scores)) / len(z_scores)


def moves(offsets: F32, windows: F32) -> tuple[F32, F32]:
    """How far each class's mean moves, and the shift that they share, which an unseen class takes."""
    known = windows / (windows + _PRIOR_WINDOWS)
    shared = known.dot(offsets) / (np.add.reduce(known) + _PRIOR_CLASSES)
    return shared + known[:, None] * (offsets - shared), shared


class ClassMeans:
    def __init__(self, source: SourceMeans, settings: Settings) -> None:
        self._source, self._settings = source, settings
        self._margin_nats = OVERRULING_NATS * min(float(source.network_weight) / _SOUND_WEIGHT, 1)
        self._middles: F32 = source.means.mean(axis=0)
        self._offsets = np.zeros_like(self._middles)  # of the wearer's windows of each class
        self._windows, self._weights = np.zeros((2, len(self._middles)), np.float32)
        self._means = np.stack((source.means, source.means))  # each moved by itself, and all alike

    def arrays(self) -> Arrays:
        """What is learnt, as live views; call `refresh` after writing to them."""
        return {"mean_offsets": self._offsets, "mean_windows": self._windows, "mean_weights": self._weights}

    def refresh(self) -> None:
        own, shared = moves(self._offsets, self._windows)
        self._means[0] = self._source.means + self._settings.support_weight * own
        self._means[1] = self._source.means + self._settings.support_weight * shared

    def scores(self, descriptors: F32, log_probabilities: F32, learn: bool) -> F32:
        """Class scores for a window; `learn` moves a mean towards it afterwards.

        Where the two classifiers differ narrowly, the network's class stands and nothing is learnt.
        """
        point = descriptors.dot(self._source.projection)
        both = self._source.combined(
            nearness(point, self._means), log_probabilities, self._settings.means_weight
        )
        answer, teacher = log_softmax(both[0]), log_softmax(both[1])
        by_network = int(log_probabilities.argmax())
        # Its class is judged without that class's own move, so a wrong label cannot confirm itself.
        if learn and (teacher.argmax() == by_network or self._overrules(teacher, by_network)):
            self._learn(descriptors, point, teacher)
        if answer.argmax() != by_network and not self._overrules(answer, by_network):
            answer[by_network] = answer.max() + _DOUBTFUL_NATS
            return log_softmax(answer)
        return answer

    def _overrules(self, scores: F32, class_id: int) -> bool:
        """Whether these scores are clearly against the class that the network chose."""
        return bool(scores.max() - scores[class_id] > self._margin_nats)

    def _learn(self, descriptors: F32, point: F32, logs: F32) -> None:
        best = int(logs.argmax())
        if logs[best] > _LIKELY and novelty(descriptors, self._source.typical[best]) < _MOST_NOVELTY:
            # Where two activities pass for one class, the mean goes to the one that does so more clearly.
            weight = min(float(logs[best] - np.partition(logs, -2)[-2]), _CLEAR_NATS) ** 2 + 1e-6
            self._windows[best] = min(self._windows[best] + 1, _MEMORY_WINDOWS)
            self._weights[best] += weight - self._weights[best] / _MEMORY_WINDOWS
            step = point - self._middles[best] - self._offsets[best]
            self._offsets[best] += step * (weight / self._weights[best])
            self.refresh()
