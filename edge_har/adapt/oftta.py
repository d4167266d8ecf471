"""OFTTA as published (Wang et al., IMWUT 2024): EDTN on each batch, then a prototype support set."""

from dataclasses import dataclass

import numpy as np

from edge_har.adapt.adapter import Batched
from edge_har.adapt.edtn import Edtn, depth_ratios
from edge_har.adapt.settings import filled
from edge_har.adapt.smoothing import log_softmax
from edge_har.arrays import F32, F64, Arrays, Ints
from edge_har.errors import EdgeHarError
from edge_har.model.backends import Backend
from edge_har.model.file import Model

_STORED = ("label_ids", "entropies", "features")


@dataclass(frozen=True)
class Settings:
    """The defaults are those of the authors' code. Their text has `decay` and `mix_variances` instead."""

    edtn: float = True  # off: source statistics, which leaves T3A
    prototypes: float = True  # off: the classifier's own scores
    first_ratio: float = 0.1  # the source's share in the first BN layer
    last_ratio: float = 0.99
    decay: float = 0.0  # if set, layer i of n has the ratio decay ** (n - i)
    mix_variances: float = False
    supports: float = 25  # M, the entries kept per class

    def ratios(self, layers: int) -> F64:
        if self.decay:
            return depth_ratios(layers, self.decay ** (layers - 1), 1.0)
        return depth_ratios(layers, self.first_ratio, self.last_ratio)


class Oftta(Batched):
    """Answers `batch` windows at a time, holding no more than those and M features a class."""

    def __init__(self, model: Model, backend: Backend, batch: int = 180, **settings: float) -> None:
        super().__init__(batch)
        self._settings = chosen = filled(Settings, settings, "oftta")
        if batch < 1 or chosen.supports < 1:
            raise EdgeHarError("oftta's batch and supports count windows. Give 1 or more.")
        low, high = sorted((chosen.first_ratio, chosen.last_ratio))
        if not (0 < low <= high <= 1 or low == high == 0) or not 0 <= chosen.decay <= 1:
            raise EdgeHarError("oftta's ratios and decay are shares. Give values above 0 and up to 1.")
        self._model, self._backend = model, backend
        ends = np.cumsum(model.arrays["bn_sizes"])
        self._layers = list(map(slice, [0, *ends], ends)) if chosen.edtn else []
        self._edtn = Edtn(model, chosen.ratios(len(ends)), bool(chosen.mix_variances))
        self._moments = np.zeros((2, len(model.arrays["bn_var"])), np.float32)
        self.restore({})

    def state(self) -> Arrays:
        """The support set. EDTN's statistics are those of one batch, so there are none to keep."""
        rows = [(label, *entry) for label, entries in enumerate(self._supports.entries) for entry in entries]
        return dict(zip(_STORED, map(np.array, zip(*rows, strict=True)), strict=True))

    def restore(self, stored: Arrays) -> None:
        weight = self._model.arrays["classifier_weight"]
        self._supports = _Supports(weight.shape, int(self._settings.supports))
        if stored:
            self._supports.keep(*(stored[name] for name in _STORED))
        else:
            self._supports.add(weight, self._model.scores(weight))

    def _answer(self, batch: F32) -> F32:
        self._normalise_on(batch)
        features = np.array([self._backend.features(inputs).copy() for inputs in batch])
        scores = self._model.scores(features)
        if self._settings.prototypes:
            self._supports.add(features, scores)
            scores = features @ self._supports.prototypes.T
        return scores

    def _normalise_on(self, batch: F32) -> None:
        """A layer's statistics depend on those before it, so each pass over the batch settles one layer."""
        for channels in self._layers:
            total = np.zeros_like(self._moments[:, channels], np.float64)
            for inputs in batch:
                total += self._backend.features_and_moments(inputs)[1][:, channels]
            self._moments[:, channels] = total / len(batch)
            self._backend.set_norm(*self._edtn.norm(self._moments))


class _Supports:
    """Per class, the features of lowest entropy so far, and their prototype."""

    def __init__(self, shape: tuple[int, ...], capacity: int) -> None:
        self.prototypes = np.zeros(shape, np.float32)  # class × feature
        self._capacity = capacity
        self.entries: list[list[tuple[float, F32]]] = [[] for _ in self.prototypes]

    def add(self, features: F32, logits: F32) -> None:
        log_shares = log_softmax(logits - logits.max(axis=1, keepdims=True))
        entropies = -(np.exp(log_shares) * log_shares).sum(axis=1)
        self.keep(logits.argmax(axis=1), entropies, features)

    def keep(self, label_ids: Ints, entropies: F32, features: F32) -> None:
        changed = set()
        for label, entropy, feature in zip(label_ids, entropies, features, strict=True):
            entries = self.entries[label]
            if len(entries) < self._capacity or entropy < entries[-1][0]:
                entries.append((entropy, _unit(feature)))
                entries.sort(key=lambda entry: entry[0])
                del entries[self._capacity :]
                changed.add(label)
        for label in changed:
            self.prototypes[label] = _unit(np.sum([feature for _, feature in self.entries[label]], axis=0))


def _unit(vector: F32) -> F32:
    return vector / np.float32(max(float(np.linalg.norm(vector)), 1e-12))
