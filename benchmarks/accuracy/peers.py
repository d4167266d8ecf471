"""Other libraries' detectors of walks, steps and rises, which each take a whole recording."""

import warnings
from collections.abc import Callable, Iterator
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


def _mobgap_steps(acc_mps2: F64) -> F64:
    """In each of its walks, by the one of its detectors that takes a sensor turned any way."""
    import pandas as pd
    from mobgap.initial_contacts import IcdShinImproved

    table, rows = pd.DataFrame(acc_mps2, columns=["acc_is", "acc_ml", "acc_pa"]), [np.empty(0)]
    table[["gyr_is", "gyr_ml", "gyr_pa"]] = 0.0
    for start, end in _mobgap(acc_mps2).astype(int):
        found = IcdShinImproved(axis="norm").detect(table[start:end], sampling_rate_hz=_RATE_HZ)
        rows.append(start + found.ic_list_["ic"].to_numpy(float))
    return np.concatenate(rows)


def _skdh_rises(acc_mps2: F64) -> F64:
    from skdh.sit2stand import Sit2Stand

    found = Sit2Stand().predict(time=np.arange(len(acc_mps2)) / _RATE_HZ, accel=acc_mps2 / GRAVITY_MPS2)
    rows: F64 = np.array(found["STS End"], float) * _RATE_HZ
    return rows


# Each gives the first and last row of every walk.
_PEERS = {"mobgap": ("mobgap", _mobgap), "scikit-digital-health": ("skdh", _skdh)}
INSTALLED = {title: find for title, (module, find) in _PEERS.items() if find_spec(module)}
# Each gives the row of every step, or at which every rise ends.
STEPS = {"mobgap": _mobgap_steps} if "mobgap" in INSTALLED else {}
RISES = {"scikit-digital-health": _skdh_rises} if "scikit-digital-health" in INSTALLED else {}


def is_walking(find: Callable[[F64], F64], blocks: list[Samples], t_s: F64) -> Bools:
    """For each time, whether the peer calls it walking. It is given each recording whole."""
    walking = np.zeros(len(t_s), bool)
    for start_s, end_s in (walk for block in blocks for found in _found_s(find, block) for walk in found):
        walking |= (start_s <= t_s) & (t_s <= end_s)
    return walking


def times_s(find: Callable[[F64], F64], samples: Samples) -> F64:
    return np.concatenate([np.empty(0), *_found_s(find, samples)])


def _found_s(find: Callable[[F64], F64], samples: Samples) -> Iterator[F64]:
    for even in resample(replace(samples, values=samples.columns(ACC), channels=ACC), _RATE_HZ):
        if len(even) > 4 * _RATE_HZ:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                rows = find(even.values.astype(np.float64))
            yield even.t_s[0] + rows / _RATE_HZ
