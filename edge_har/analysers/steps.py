"""Steps and cadence, from the beat in the length of the acceleration, which no placement hides."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from edge_har.events import Event, Motion
from edge_har.signal.samples import Samples

_LONGEST_STEP_S = 1.5
_LEAST_PEAK_MPS2 = 0.3
_CONFIRMING_STEPS = 4


class Steps:
    """Gives each prediction `steps` and `cadence_spm`."""

    def __init__(self, rate_hz: float, has_gaits: bool) -> None:
        self._rate_hz, self._has_gaits = rate_hz, has_gaits
        t_s = np.arange(-round(0.6 * rate_hz), round(0.6 * rate_hz) + 1) / rate_hz
        narrow, wide = (np.exp(-0.5 * np.square(t_s / sd_s)) for sd_s in (0.08, 0.25))
        self._taps = narrow / narrow.sum() - wide / wide.sum()
        self._held = np.empty(0)
        self._steps, self._unconfirmed = 0, 0
        self._latest_s: deque[float] = deque(maxlen=9)

    def push(self, samples: Samples, so_far: Sequence[Event]) -> list[Event]:
        for motion in so_far:
            if not isinstance(motion, Motion):
                continue
            latest_s = self._latest_s
            if motion.follows_gap or not motion.moves:
                self._held = np.empty(0)
            if motion.moves:
                held = np.concatenate((self._held, np.linalg.norm(motion.acc_mps2, axis=1)))
                self._held = held[-len(self._taps) - 1 :]
                beat = np.convolve(held, self._taps, "valid")
                peaks = (beat[1:-1] > beat[:-2]) & (beat[1:-1] >= beat[2:]) & (beat[1:-1] > _LEAST_PEAK_MPS2)
                for peak in peaks.nonzero()[0].tolist() if len(held) > len(self._taps) else ():
                    latest_s.append(motion.t_s - (len(beat) - peak) / self._rate_hz)
                    self._unconfirmed += 1
            if latest_s and motion.t_s - latest_s[-1] > _LONGEST_STEP_S:
                latest_s.clear()
                self._unconfirmed = 0
            cadence_spm = None
            if motion.role in ("walking", "stepping") and len(latest_s) >= _CONFIRMING_STEPS:
                self._steps, self._unconfirmed = self._steps + min(self._unconfirmed, 12), 0
                cadence_spm = round(60 * (len(latest_s) - 1) / (latest_s[-1] - latest_s[0]), 1)
            motion.prediction.measures.update(
                steps=self._steps if self._has_gaits else None, cadence_spm=cadence_spm
            )
        return []
