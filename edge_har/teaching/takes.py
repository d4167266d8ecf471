"""Finds the takes of a gesture: the bursts of movement between pauses."""

import numpy as np

from edge_har.signal.resample import resample
from edge_har.signal.samples import ACC, Samples

WANTED_TAKES, LEAST_TAKES, MOST_TAKES = 5, 3, 10
_RATE_HZ = 25.0
_PAUSE_S = 0.7
_SHORTEST_S, _LONGEST_S = 0.2, 5.0
_MOVING_MPS2 = 0.6


def takes_in(samples: Samples, has_ended: bool = True) -> list[Samples]:
    """Unless the recording `has_ended`, a take counts only once a pause has followed it."""
    takes = []
    for even in resample(Samples(samples.t_s, samples.columns(ACC), ACC), _RATE_HZ):
        change = np.linalg.norm(even.values[2:] - even.values[:-2], axis=1)
        moving_s = even.t_s[1:-1][change > _MOVING_MPS2]
        for burst_s in np.split(moving_s, np.flatnonzero(np.diff(moving_s) > _PAUSE_S) + 1):
            if len(burst_s) and _SHORTEST_S <= burst_s[-1] - burst_s[0] <= _LONGEST_S:
                first, end = samples.t_s.searchsorted(burst_s[[0, -1]]).tolist()
                if has_ended or samples.t_s[-1] - burst_s[-1] > _PAUSE_S:
                    takes.append(samples[first : end + 1])
    return takes
