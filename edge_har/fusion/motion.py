"""One sensor's `Motion`, from the windows of its predictions."""

import math
from collections.abc import Sequence

from edge_har.events import Motion, Prediction
from edge_har.model.manifest import Manifest
from edge_har.signal.window import Window
from edge_har.teaching.body import up_of

MOVING_MPS2 = 0.15  # the standard deviation of a hop; a sensor's noise and breathing stay below


class Motions:
    def __init__(self, manifest: Manifest, columns: Sequence[int] | None = None) -> None:
        """`columns` are the sensor's acceleration, where that is not the first three."""
        self._hop_samples, self._hop_s = manifest.hop_samples, manifest.hop_samples / manifest.rate_hz
        self._columns, self._last_s = columns, -math.inf

    def of(self, one: Prediction, window: Window, role: str | None) -> Motion:
        follows_gap, self._last_s = not 0 < one.t_s - self._last_s < 1.5 * self._hop_s, one.t_s
        acc = window.in_time[0 if follows_gap else -self._hop_samples :, self._columns or slice(3)]
        up, spread_mps2 = window.up, window.hop_spread_mps2
        if self._columns:
            hop = acc[-self._hop_samples :]
            up, spread_mps2 = up_of(hop).tolist(), math.sqrt(hop.var(axis=0).sum())
        return Motion(one.t_s, one.unix_s, one, role, acc, up, spread_mps2 > MOVING_MPS2, follows_gap)
