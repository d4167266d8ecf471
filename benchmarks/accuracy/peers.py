"""Other libraries' walking detectors, which take a whole recording and say only whether the wearer walks."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec

import numpy as np

from edge_har.arrays import F64, Bools
from edge_har.signal.resample import resample
from edge_har.signal.samples import ACC, GRAVITY_MPS2, Samples

_RATE_HZ = 50.0


def _mobgap(acc_mps2: F64) -> F64:
    import pandas as pd
    from mobgap.gait_sequences import GsdIonescu

    columns = [f"{sensor}_{axis}" for sensor in ("acc", "gyr") for axis in "xyz"]
    table = pd.DataFrame(np.hstack((acc_mps2, 0 * acc_mps2)), columns=columns)
    return np.asarray(GsdIonescu().detect(table, sampling_rate_hz=_RATE_HZ).gs_list_[["start", "end"]], float)


def _skdh(acc_mps2: F64) -> F64:
    from skdh.context import PredictGaitLumbarLgbm

    t_s = np.arange(len(acc_mps2)) / _RATE_HZ
    found = PredictGaitLumbarLgbm().predict(time=t_s, accel=acc_mps2 / GRAVITY_MPS2, fs=_RATE_HZ)
    return np.column_stack((found["Gait Bout Start Index"], found["Gait Bout Stop Index"]))


# Each gives the first and last row of every walk.
_PEERS = {"mobgap": ("mobgap", _mobgap), "scikit-digital-health": ("skdh", _skdh)}
INSTALLED = {title: find for title, (module, find) in _PEERS.items() if find_spec(module)}


def is_walking(find: Callable[[F64], F64], blocks: list[Samples], t_s: F64) -> Bools:
    """For each time, whether the peer calls it walking. It is given each recording whole."""
    walking = np.zeros(len(t_s), bool)
    for block in blocks:
        for even in resample(replace(block, values=block.columns(ACC), channels=ACC), _RATE_HZ):
            if len(even) > 4 * _RATE_HZ:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    walks_s = even.t_s[0] + find(even.values.astype(np.float64)) / _RATE_HZ
                for start_s, end_s in walks_s:
                    walking |= (start_s <= t_s) & (t_s <= end_s)
    return walking
