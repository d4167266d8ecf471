"""EDTN: BN statistics that follow the wearer in shallow layers and the training data in deep ones."""

import numpy as np

from edge_har.arrays import F32, F64, Arrays
from edge_har.model.file import Model
from edge_har.signal.window import Mode

_PRIOR_WINDOWS = 4  # a class of this many windows counts half
_UNSEEN_WEIGHT = 0.1  # of no change at all, for the share of classes that the wearer has not shown
_MEMORY_WINDOWS = 100
_EVERY_WINDOWS = 8  # the statistics are set this often, so that so many windows can go through at once
_WEARERS_DIFFER = 0.22  # standard deviations; following a smaller shift costs as often as it gains


def depth_ratios(layers: int, first: float = 0.1, last: float = 0.99) -> F64:
    """The source statistics' share in each BN layer, growing geometrically with depth."""
    if first == last:
        return np.full(layers, first, np.float64)
    return np.geomspace(first, last, layers, dtype=np.float64)


class Edtn:
    """Turns the wearer's moments into the scale and shift of all K BN channels at once.

    `ratios` is the source's share per layer. The authors' code mixes standard deviations; the text of
    their paper mixes variances.
    """

    def __init__(self, model: Model, ratios: F64, mix_variances: bool = False) -> None:
        arrays = model.arrays
        source_share = np.repeat(ratios, arrays["bn_sizes"].tolist()).astype(np.float32)
        self._wearer_share = 1 - source_share
        self._gamma, self._beta, self._eps = arrays["bn_gamma"], arrays["bn_beta"], arrays["bn_eps"]
        self._mix_variances = mix_variances
        source = arrays["bn_var"] + self._eps if mix_variances else np.sqrt(arrays["bn_var"]) + 1e-5
        self._source_part = source_share * source

    def norm(self, moments: F32) -> tuple[F32, F32]:
        """Scale and shift, for `Backend.set_norm`, from means of `z` and `z²` (2 × K) as it returns them."""
        mean = moments[0]
        spread = moments[1] - mean * mean
        spread += self._eps
        np.maximum(spread, self._eps, out=spread)
        if not self._mix_variances:
            np.sqrt(spread, out=spread)
        spread *= self._wearer_share
        spread += self._source_part
        if self._mix_variances:
            np.sqrt(spread, out=spread)
        scale = self._gamma / spread
        # The source mean is zero, since export centres on it.
        return scale, self._beta - self._wearer_share * mean * scale


class WearerMoments:
    """The wearer's BN moments, estimated so that the mix of activities does not matter.

    A live stream shows one activity for minutes, so its plain moments describe the activity. Here each class
    keeps how the wearer differs from that class's source moments, and the classes count as in training.
    Those not yet seen are taken to differ likewise, as they do under a new gain. The source's statistics stay
    until the wearer's are further from them than one person is from the next.
    """

    def __init__(self, model: Model, mode: Mode, strength: float) -> None:
        self._arrays = arrays = model.arrays
        self._strength = strength
        self._edtn = Edtn(model, 1 - strength * (1 - depth_ratios(len(arrays["bn_sizes"]))))
        self._class_moments: F32 = arrays[f"{mode}.class_moments"]
        self._shares: F32 = arrays["class_shares"]
        self._source: F32 = np.stack((np.zeros_like(arrays["bn_var"]), arrays["bn_var"]))
        self._differences = np.zeros_like(self._class_moments)
        self._windows = np.zeros(len(self._shares), np.int64)
        self._applied = self._source.copy()

    def arrays(self) -> Arrays:
        return {"differences": self._differences, "class_windows": self._windows, "moments": self._applied}

    def norm(self) -> tuple[F32, F32]:
        return self._edtn.norm(self._applied)

    @property
    def has_moved(self) -> bool:
        return bool(self._strength and self._applied[0].any())

    @property
    def windows_to_go(self) -> int:
        """`norm` cannot change before this many more are added."""
        return _EVERY_WINDOWS - int(self._windows.sum()) % _EVERY_WINDOWS

    def add(self, label_id: int, moments: F32) -> bool:
        """Learn from one window of a class, and say whether `norm` has changed."""
        self._windows[label_id] = windows = int(self._windows[label_id]) + 1
        step = moments - self._class_moments[label_id]
        step -= self._differences[label_id]
        step /= min(windows, _MEMORY_WINDOWS)
        self._differences[label_id] += step
        if self.windows_to_go < _EVERY_WINDOWS:
            return False
        weights = self._shares * (self._windows / (self._windows + _PRIOR_WINDOWS)).astype(np.float32)
        unseen = _UNSEEN_WEIGHT * (1 - weights.sum())
        mean, square = np.tensordot(weights, self._differences, 1)
        usual_square = weights @ self._class_moments[:, 1] + unseen * self._source[1] + 1e-12
        own = np.stack((mean / (weights.sum() + unseen), self._source[1] * (1 + square / usual_square)))
        had_moved = self.has_moved
        self._applied[:] = own if self._shift(own) > _WEARERS_DIFFER else self._source
        return had_moved or self.has_moved

    def _shift(self, moments: F32) -> float:
        """How far these would move a BN channel: the RMS, in standard deviations."""
        scale, shift = self._edtn.norm(moments)
        gamma, beta, variance = (self._arrays[name] for name in ("bn_gamma", "bn_beta", "bn_var"))
        moves = np.stack((scale * np.sqrt(variance + self._arrays["bn_eps"]) - gamma, shift - beta))
        return float(np.linalg.norm(moves) / (np.linalg.norm(gamma) + 1e-9))
