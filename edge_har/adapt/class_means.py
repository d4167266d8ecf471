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
_LEAST_CHANCE = 0.1  # that the network is taken to give any class, since it is sure of its mistakes too
_TOTAL_WEIGHT = 1.3  # of both classifiers, as of the support set's vote and the window's own
# A novel window has less weight, or getting up would drag the mean of sitting far away.
_HALF_NOVELTY, _MOST_NOVELTY = 3.0, 15.0  # beyond the second it has no class; a new gain alone stays below
_PRIOR_WINDOWS = 6  # a class of this many windows counts half, and as many classes make half a shared shift
_MEMORY_WINDOWS = 100
# A window gains by lying near the wearer's own mean of a class, and loses beyond a reach of so many spreads.
_OWN_NATS, _REACH = 4.0, 4.3
_USUAL_LOG_SPREAD, _USUAL_CLASSES = 1.4, 3  # of a wearer's squared distances, and the weight of that guess
# The mean margin by which the network may be overruled. One that did badly on varied windows needs less.
_CLEAR_NATS, _SOUND_WEIGHT = 9.0, 1.4
_FREE_SHARE, _MOST_CREDIT = 0.004, 20.0  # in windows
_DOUBTFUL_NATS = 0.2


@dataclass(frozen=True)
class SourceMeans:
    """What training stores. Each class has two means: as recorded, and as other wearers might move."""

    scale: F32  # channel
    vectors: F32  # vector × channel
    projection: F32  # descriptor × dimension
    means: F32  # 2 × class × dimension
    typical: F32  # class × 2 × descriptor: the means and inverse spreads
    usual_ambiguity: F32  # class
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

    def ambiguity(self, descriptors: F32, class_id: int) -> float:
        """Against what is usual for the class."""
        near = nearness(descriptors.dot(self.projection), self.means)
        return ambiguity(near, class_id) / self.usual_ambiguity.item(class_id)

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


def ambiguity(nearness: F32, class_id: int) -> float:
    """A window's squared distance from a class, over that from the nearest other one."""
    others = nearness.tolist()
    own = min(others.pop(class_id), 0.0)
    return float(own / min(max(others), -_NATS)) ** 2


def novelty(point: F32, typical: F32) -> float:
    """The mean squared z-score, by one class's means and inverse spreads."""
    z_scores = (point - typical[0]) * typical[1]
    return float(z_scores.dot(z_scores)) / len(z_scores)


def moves(offsets: F32, windows: F32) -> tuple[F32, F32]:
    """How well each class is known, from 0 to 1, and the shift that the classes share."""
    known = windows / (windows + _PRIOR_WINDOWS)
    return known, known.dot(offsets) / (np.add.reduce(known) + _PRIOR_WINDOWS)


class ClassMeans:
    """The source's means say which class a window is like. The wearer's own say which windows go together.

    Those lie in the embedding too, since the descriptors' metric discounts what is particular to a wearer.
    """

    def __init__(self, source: SourceMeans, dimensions: int, settings: Settings) -> None:
        self._source, self._settings = source, settings
        self._clear_nats = _CLEAR_NATS * min(float(source.network_weight) / _SOUND_WEIGHT, 1)
        self._middles: F32 = source.means.mean(axis=0)
        classes, self._width = self._middles.shape
        self._stretch = math.sqrt(0.75 / self._width)  # so that both parts of a point vary about as much
        self._own = np.zeros((classes, self._width + dimensions), np.float32)
        self._windows, self._weights, self._log_spreads = np.zeros((3, classes), np.float32)
        self._credit = np.zeros(1, np.float32)
        self.refresh()

    def arrays(self) -> Arrays:
        """What is learnt, as live views; call `refresh` after writing to them."""
        return {
            "own_means": self._own,
            "mean_windows": self._windows,
            "mean_weights": self._weights,
            "log_spreads": self._log_spreads,
            "credit": self._credit,
        }

    def refresh(self) -> None:
        offsets = np.divide(self._own[:, : self._width], self._stretch) - self._middles
        known, shift = moves(offsets, self._windows)
        weight, measured = self._settings.support_weight, known * (self._windows > 1)
        self._means, self._own_nats = self._source.means + weight * shift, known * (weight * _OWN_NATS)
        # Each class counts once, or an hour of rest would make every movement seem far from its mean.
        total = float(measured.dot(self._log_spreads)) + _USUAL_CLASSES * _USUAL_LOG_SPREAD
        self._log_reach = math.log(_REACH) + total / (float(np.add.reduce(measured)) + _USUAL_CLASSES)

    def scores(self, descriptors: F32, embedding: F32, log_probabilities: F32, learn: bool) -> F32:
        """Class scores for a window; `learn` moves a mean towards it afterwards."""
        point = descriptors.dot(self._source.projection)
        by_source = self._source.combined(
            nearness(point, self._means), log_probabilities, self._settings.means_weight
        )
        offsets = np.concatenate((point * self._stretch, embedding)) - self._own
        log_distances = np.log(np.add.reduce(offsets * offsets, axis=1) + 0.1)
        scores = by_source + self._own_nats * (self._log_reach - log_distances)
        by_network = int(log_probabilities.argmax())
        if not self._overrules(float(scores.max() - scores[by_network]), learn):
            scores[by_network] = scores.max() + _DOUBTFUL_NATS
        # Its class is judged without the wearer's own means, so a wrong label cannot confirm itself.
        best = int(by_source.argmax())
        if learn and (novel := novelty(descriptors, self._source.typical[best])) < _MOST_NOVELTY:
            self._learn(best, offsets[best], log_distances.item(best), 1 / (1 + (novel / _HALF_NOVELTY) ** 4))
        return log_softmax(scores)

    def _overrules(self, margin_nats: float, learn: bool) -> bool:
        """Clear margins earn the credit that narrow ones spend. A wearer whom the network already suits
        gives few clear ones, and so keeps the network's answers.
        """
        credit = self._credit.item(0) + _FREE_SHARE
        left = credit + (margin_nats / self._clear_nats - 1 if margin_nats else 0.0)
        if learn:
            self._credit[0] = min(left if left >= 0 else credit, _MOST_CREDIT)
        return left >= 0

    def _learn(self, class_id: int, offset: F32, log_distance: float, weight: float) -> None:
        if before := self._windows.item(class_id):
            self._log_spreads[class_id] += (log_distance - self._log_spreads[class_id]) / before
        self._windows[class_id] = min(before + 1, _MEMORY_WINDOWS)
        self._weights[class_id] += weight - self._weights[class_id] / _MEMORY_WINDOWS
        self._own[class_id] += offset * (weight / self._weights[class_id])
        self.refresh()
