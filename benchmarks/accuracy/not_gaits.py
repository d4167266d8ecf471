"""Half a minute at 50 Hz of things that move to a rhythm, made apart from the ones in training."""

import numpy as np
from scipy.integrate import odeint
from scipy.signal import lsim

from edge_har.arrays import F64
from edge_har.signal.samples import GRAVITY_MPS2, Samples
from edge_har_export.evaluation.wearing import random_rotation, rotate

_T_S = np.arange(1500) / 50


def _shaken(rate_hz: float, rng: np.random.Generator) -> Samples:
    sizes_mps2 = rng.uniform(1, 5) * np.array([rng.random(), rng.random(), 1])
    acc_mps2 = sizes_mps2 * np.sin(2 * np.pi * rate_hz * _T_S[:, None] + rng.uniform(0, 2, 3))
    acc_mps2[:, 2] += GRAVITY_MPS2
    return _sensed(acc_mps2, np.zeros_like(acc_mps2), rng)


def _swinging(rng: np.random.Generator) -> Samples:
    length_m, start_rad = rng.uniform(0.15, 0.8), rng.uniform(0.2, 0.9)
    angle, rate = odeint(lambda y, _: (y[1], -GRAVITY_MPS2 / length_m * np.sin(y[0])), (start_rad, 0), _T_S).T
    pull_mps2 = GRAVITY_MPS2 * np.cos(angle) + length_m * rate**2
    return _sensed(np.outer(pull_mps2, (0, 0, 1)), np.outer(rate, (0, 1, 0)), rng)


def _rough_ride(rng: np.random.Generator) -> Samples:
    rad_s = 2 * np.pi * rng.uniform(1, 2)
    springs = [rad_s, 0], [1, 2 * rng.uniform(0.2, 0.4) * rad_s, rad_s**2]
    motion = np.column_stack([lsim(springs, rng.standard_normal(len(_T_S)), _T_S)[1] for _ in range(6)])
    motion *= rng.uniform(0.8, 2) * np.array([0.4, 0.4, 1, 0.04, 0.04, 0.02]) / motion.std(axis=0)
    motion[:, 2] += GRAVITY_MPS2
    return _sensed(motion[:, :3], motion[:, 3:], rng)


def _sensed(acc_mps2: F64, gyro_rad_s: F64, rng: np.random.Generator) -> Samples:
    values = np.hstack((acc_mps2, gyro_rad_s)) + rng.normal(0, np.repeat((0.05, 0.01), 3), (len(_T_S), 6))
    return rotate(Samples.of(_T_S, values[:, : rng.choice((3, 6))]), random_rotation(rng))


NOT_GAITS = {
    "A 48 Hz motor": lambda rng: _shaken(48 + rng.uniform(-0.3, 0.3), rng),
    "A machine that wobbles at 2 Hz": lambda rng: _shaken(2, rng),
    "A sensor that swings on its cable": _swinging,
    "A rough car ride": _rough_ride,
}
