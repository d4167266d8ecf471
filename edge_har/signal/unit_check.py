"""Refuses a stream that starts in the wrong units, which would give no labels or wrong ones."""

import numpy as np

from edge_har.arrays import F64
from edge_har.errors import EdgeHarError
from edge_har.signal.median import median
from edge_har.signal.samples import GYRO, MIN_RATE_HZ
from edge_har.signal.window import Window

_FIT = ("ok", "clipping", "saturated")
_PATIENCE_WINDOWS = 5
_LATEST_S = 1e11  # the year 5138, and Unix milliseconds since 1973
_USUAL_STEP_S = 0.02
_FAST_RAD_S = 5.0
# A body that swings also accelerates: by 0.8 m/s² or more for each rad/s, so by far less for each deg/s.
_LEAST_MPS2_PER_RAD_S = 0.3


class UnitCheck:
    """Each check ends once the stream has passed it, so that an odd moment never stops a long run."""

    def __init__(self, channels: tuple[str, ...]) -> None:
        self._early_s: list[float] = []  # sample times, until the first window
        self.has_windows = self._has_had_signal = False
        self._has_gyro_in_doubt = channels[3:6] == GYRO
        self._windows = self._spinning_windows = 0

    def waive(self) -> None:
        """For a stream whose units are certain, so that an odd start only loses its own windows."""
        self._has_had_signal, self._has_gyro_in_doubt = True, False

    def check_times(self, t_s: F64) -> None:
        """Call before they are cut into windows, until `has_windows`."""
        times_s, held = self._early_s, len(self._early_s)
        times_s += t_s[np.isfinite(t_s)][: 4096 - held].tolist()
        if not times_s or (abs(times_s[-1]) < _LATEST_S and len(times_s) // 32 == held // 32):
            return
        step_s = median(np.diff(times_s).tolist()) if len(times_s) > 1 else 0.0
        is_huge = abs(times_s[-1]) >= _LATEST_S
        # A logger may idle at about 1 Hz for a while.
        if is_huge or step_s >= 2 or (step_s > 0.4 and len(times_s) >= 1024):
            ratio = abs(times_s[-1]) / 2e9 if is_huge and not step_s else step_s / _USUAL_STEP_S
            unit = "milliseconds" if ratio < 3e4 else "microseconds" if ratio < 3e7 else "nanoseconds"
            raise EdgeHarError(
                f"The sample times look like {unit}, or the samples are too slow. "
                f"Give times in seconds, at {MIN_RATE_HZ:g} Hz or more."
            )
        if len(times_s) >= 256 and np.ptp(times_s) < 1e-5 * len(times_s):
            raise EdgeHarError("The sample times stand still. Give each sample its own time, in seconds.")

    def passed(self, windows: list[Window]) -> list[Window]:
        """Those that may be classified."""
        self.has_windows = True
        if self._has_had_signal and not self._has_gyro_in_doubt:
            return [window for window in windows if window.quality in _FIT]
        return list(filter(self._passes, windows))

    def _passes(self, window: Window) -> bool:
        self._windows += 1
        self._has_had_signal |= window.quality != "unusable"
        if not self._has_had_signal and self._windows >= _PATIENCE_WINDOWS:
            raise EdgeHarError(
                "The samples are too slow, or do not hold gravity. "
                f"Give times in seconds and acceleration in m/s² with gravity, at {MIN_RATE_HZ:g} Hz or more."
            )
        if window.quality not in _FIT:
            return False
        return not (self._has_gyro_in_doubt and window.mode == "full" and self._spins_too_fast(window))

    def _spins_too_fast(self, window: Window) -> bool:
        if window.turning_rad_s < 0.2:  # at rest, which says nothing
            return False
        acc_mps2, gyro_rad_s = np.sqrt(window.values[:, :6].var(axis=0).reshape(2, 3).sum(axis=1)).tolist()
        is_plausible = acc_mps2 > _LEAST_MPS2_PER_RAD_S * gyro_rad_s
        self._has_gyro_in_doubt = not (is_plausible and gyro_rad_s > 0.2 and acc_mps2 > 1)
        if is_plausible or gyro_rad_s < _FAST_RAD_S:
            return False
        self._spinning_windows += 1
        if self._spinning_windows >= 3:
            raise EdgeHarError(
                "The gyro turns far faster than the acceleration allows, so it looks like deg/s. "
                "Give rotation in rad/s, or state its unit with --gyro-unit."
            )
        return True
