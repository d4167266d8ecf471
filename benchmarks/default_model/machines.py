"""Movement with a rhythm and no legs: motors, a sensor that swings on its cable, and vehicles."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from edge_har.arrays import F32, F64
from edge_har.signal.samples import GRAVITY_MPS2
from edge_har_export.training.any_orientation import RATE_HZ
from edge_har_export.training.trunk import as_sensed

_SAMPLES = 130
_T_S = np.arange(_SAMPLES)[:, None] / RATE_HZ


def motor(rng: np.random.Generator) -> F32:
    """A steady shake along a line or round an ellipse. Sampling can fold any speed down to a gait's."""
    turn = 2 * np.pi * (rng.uniform(0.7, 3.5) if rng.random() < 0.75 else rng.uniform(0.3, 11)) * _T_S
    motion, is_upright = np.zeros((_SAMPLES, 6)), rng.random() < 0.6
    is_flat = rng.random() < 0.35
    for harmonic, share in enumerate((1, *(rng.uniform(0, 0.3, 2) * (rng.random() < 0.3))), 1):
        sizes = share * rng.uniform(-1, 1, 6) * (_between(rng, 0.03, 1, 6) if is_flat else 1)
        sizes[2] = max(sizes[:3], key=abs) if is_upright else sizes[2]
        motion += sizes * np.sin(harmonic * turn + rng.uniform(0, 2 * np.pi, 6) * (rng.random() < 0.8))
    motion *= _between(rng, 0.7, 9) / np.abs(motion[:, :3]).max()
    motion[:, 3:] *= _between(rng, 0.001, 0.1)
    motion[:, :3] += rng.standard_normal((_SAMPLES, 3)) * _between(rng, 0.005, 0.1) * motion[:, :3].std()
    if rng.random() < 0.1:  # on a turntable
        motion *= rng.choice((0, 1))
        motion[:, 5] += rng.uniform(1.5, 10)
    motion[:, 2] += GRAVITY_MPS2
    return motion.astype(np.float32)


def pendulum(rng: np.random.Generator) -> F32:
    """On a cable the sensor feels only the pull along it, which rises twice a swing."""
    rad_s, reach_rad = np.sqrt(GRAVITY_MPS2 / _between(rng, 0.06, 1.5)), _between(rng, 0.12, 1.1)
    fading = reach_rad * np.exp(-_T_S * rng.uniform(0, 0.15))
    angle, rate = fading * np.sin(rad_s * _T_S), fading * rad_s * np.cos(rad_s * _T_S)
    motion = np.zeros((_SAMPLES, 6))
    # A sensor that is not at the centre of the swinging mass also feels part of gravity sideways.
    motion[:, :1] = GRAVITY_MPS2 * np.sin(angle) * rng.uniform(-0.3, 1) * (rng.random() < 0.5)
    motion[:, 2:3] = GRAVITY_MPS2 * (np.cos(angle) + (rate / rad_s) ** 2 * rng.choice((0, 1, 1, 1)))
    motion[:, 4:5] = rate
    motion[:, 5:] = rng.normal(0, 0.7) * np.sin(rng.uniform(0.5, 3) * _T_S) * (rng.random() < 0.5)
    return motion.astype(np.float32)


def vehicle(roughness_mps2: tuple[float, float], rng: np.random.Generator) -> F32:
    """A rough road through springs that ring near a gait's pace, with bends, braking and rattle."""
    road = rng.standard_normal((2 * _SAMPLES, 6))
    road *= 1 + rng.uniform(0, 8) * rng.integers(2) * (rng.random((len(road), 1)) < 0.02)
    turn, keep = 2 * np.pi * _between(rng, 1, 2.6).item() / RATE_HZ, rng.uniform(0.75, 0.96)
    motion = lfilter([1, 0, -rng.uniform(0.3, 1)], [1, -2 * keep * np.cos(turn), keep**2], road, axis=0)[
        _SAMPLES:
    ]
    motion /= motion.std(axis=0)
    motion += rng.standard_normal(motion.shape) * _between(rng, 0.02, 0.7)
    motion = gaussian_filter1d(motion, _between(rng, 0.1, 1.1).item(), axis=0)  # a seat and an arm are soft
    motion /= motion.std(axis=0)
    motion *= _between(rng, *roughness_mps2) * np.array(
        [*rng.uniform(0.1, 0.8, 2), 1, *_between(rng, 0.005, 0.1, 3)]
    )
    steering = gaussian_filter1d(rng.standard_normal((_SAMPLES, 2)), RATE_HZ, axis=0) * rng.integers(2)
    motion[:, :2] += steering * rng.uniform(0, 12)
    motion[:, 5] += steering[:, 1] * rng.uniform(0, 1.5)
    motion[:, 2] += GRAVITY_MPS2
    sensed: F32 = as_sensed(motion[None].astype(np.float32), RATE_HZ)[0]
    return sensed


def _between(rng: np.random.Generator, low: float, high: float, count: int = 1) -> F64:
    return np.exp(rng.uniform(np.log(low), np.log(high), count))
