"""Signs that an accelerometer is not telling the truth."""

import numpy as np

from edge_har.arrays import F32
from edge_har.signal.samples import GRAVITY_MPS2

_RANGES_G = (2, 3, 4, 6, 8, 16)
_RANGE_SLACK = 0.07
LEAST_CLIPPED_MPS2 = min(_RANGES_G) * (1 - _RANGE_SLACK) * GRAVITY_MPS2
_MIN_PINNED_SAMPLES = 3


def is_constant(values: F32) -> bool:
    """Whether one sample repeats throughout."""
    if len(values) < 2 or values[0, :3].tolist() != values[-1, :3].tolist():
        return False  # the usual answer, for next to nothing
    return not (np.ptp(values, axis=0) > 0).any()


def is_coarse(acc_mps2: F32) -> bool:
    """Whether values come in steps above a sensor's noise, as g with two decimals does.

    Such a sensor repeats itself at rest without being stuck.
    """
    steps_mps2 = np.abs(np.diff(acc_mps2, axis=0))
    hundredths_g = steps_mps2 * (100 / GRAVITY_MPS2)
    return bool(steps_mps2.any() and np.abs(hundredths_g - np.rint(hundredths_g)).max() < 0.01)


def clipped_share(acc_mps2: F32, peak_mps2: float) -> float:
    """The share of samples pinned at the end of a common range, given the largest absolute value."""
    peak_g = peak_mps2 / GRAVITY_MPS2
    if not any(abs(peak_g / range_g - 1) < _RANGE_SLACK for range_g in _RANGES_G):
        return 0.0
    pinned = np.count_nonzero((np.abs(acc_mps2) > 0.999 * peak_mps2).any(axis=1))
    return pinned / len(acc_mps2) if pinned >= _MIN_PINNED_SAMPLES else 0.0


def stuck_and_clipped(acc_mps2: F32) -> tuple[bool, float]:
    """Whether one sample repeats throughout, and the share of samples that are clipped."""
    return is_constant(acc_mps2), clipped_share(acc_mps2, float(np.abs(acc_mps2).max()))
