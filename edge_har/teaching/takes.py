"""Finds the takes of a gesture: the bursts of movement between pauses."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_har.arrays import F32
from edge_har.signal.samples import Samples
from edge_har.teaching.shapes import ticked

RATE_HZ = 25.0
MOST_TAKES = 10
STIR_TICKS = 7
LONGEST_S = 5.0
_SHORTEST, _PAUSE = 5, 14  # ticks
_STILL_MPS2, _LEAST_PEAK_MPS2 = 0.25, 0.7
_STILL_SHARE, _WEAK_SHARE = 0.12, 0.3  # of the strongest stir


def stirs_mps2(acc_mps2: F32) -> F32:
    """How much the sensor moves in the `STIR_TICKS` from each row on."""
    stirs: F32 = np.sqrt(sliding_window_view(acc_mps2, STIR_TICKS, axis=0).var(axis=2).sum(axis=1))
    return stirs


def takes_in(samples: Samples, has_ended: bool = True) -> list[Samples]:
    """Unless the recording `has_ended`, a take counts only once a pause has followed it."""
    half, bursts = STIR_TICKS // 2, []
    for piece in ticked(samples, RATE_HZ):
        stirs = stirs_mps2(np.pad(piece.acc_mps2, ((half, half), (0, 0)), "edge"))
        # A hand that never quite rests, as on a walk, raises the bar.
        floor_mps2 = min(2 * np.percentile(stirs, 20), stirs.max() / 4) if len(stirs) > 3 * RATE_HZ else 0
        for burst in _bursts(stirs, max(_STILL_MPS2, float(floor_mps2))):
            peak_mps2 = float(stirs[burst].max())
            first, last = burst[stirs[burst] > _STILL_SHARE * peak_mps2][[0, -1]].tolist()
            # The stir begins before the movement does, and outlasts it.
            first, end = first + (half - 1) * (first > 0), last + 1 - half * (last < len(stirs) - 1)
            is_over = has_ended or len(stirs) - burst[-1] > _PAUSE
            if is_over and _SHORTEST <= end - first <= LONGEST_S * RATE_HZ:
                bursts.append((peak_mps2, (piece.first_tick + np.array([first, end])) / RATE_HZ))
    peaks_mps2 = sorted(peak for peak, _ in bursts)[-2:]  # the very strongest may be a knock
    least_mps2 = max(_LEAST_PEAK_MPS2, _WEAK_SHARE * peaks_mps2[0]) if bursts else 0
    return [_between(samples, *edges_s) for peak_mps2, edges_s in bursts if peak_mps2 > least_mps2]


def _bursts(stirs: F32, still_mps2: float) -> list[NDArray[np.intp]]:
    moving = np.flatnonzero(stirs > still_mps2)
    return np.split(moving, np.flatnonzero(np.diff(moving) > _PAUSE) + 1) if len(moving) else []


def _between(samples: Samples, start_s: float, end_s: float) -> Samples:
    first = max(int(samples.t_s.searchsorted(start_s + 1e-6)) - 1, 0)
    return samples[first : int(samples.t_s.searchsorted(end_s - 1e-6)) + 1]
