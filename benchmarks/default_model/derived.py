"""Movement that the public sets lack, made by reshaping movement that they have.

Each function takes six-channel stretches at the any-orientation recipe's rate, and returns a new one.
"""

import numpy as np

from edge_har.arrays import F32, F64
from edge_har.signal.samples import GRAVITY_MPS2
from edge_har.teaching.body import up_of
from edge_har_export.training.any_orientation import RATE_HZ
from edge_har_export.training.trunk import as_sensed, log_uniform

_SAMPLES = 110


def shaking(handiwork: F32, rng: np.random.Generator) -> F32:
    """Irregular movement at any pace and strength, which is none of the named activities."""
    motion = _motion(handiwork, rng.uniform(0.4, 2.5), rng)
    motion[:, :3] *= log_uniform(rng, 1.5, 12, 1)[0]
    motion[:, 3:] *= log_uniform(rng, 0.1, 3, 1)[0]
    return _with_gravity(motion)


def fidgeting(handiwork: F32, rng: np.random.Generator) -> F32:
    """A small, brief shift, after which one is still sitting or standing."""
    motion = _motion(handiwork, rng.uniform(0.4, 1.2), rng)
    from_peak_s = (np.arange(_SAMPLES)[:, None] - rng.uniform(0, _SAMPLES)) / RATE_HZ
    motion *= np.exp(-0.5 * np.square(from_peak_s / rng.uniform(0.15, 0.8))) * log_uniform(rng, 0.15, 1, 1)[0]
    motion[:, 3:] *= rng.uniform(0.2, 0.8)
    return _with_gravity(motion)


def single_jumps(skipping: F32, rng: np.random.Generator) -> F32:
    """Higher jumps with a rest between landing and push-off, from the quick hops that DSADS has."""
    piece = skipping[rng.integers(len(skipping) - _SAMPLES) :][:_SAMPLES]
    force = piece[:, :3] @ up_of(piece)
    peaks = (force > np.maximum(np.roll(force, 1), np.roll(force, -1))) & (force > 1.6 * GRAVITY_MPS2)
    # How many samples each step between samples will take.
    lengths = np.where(force < 0.6 * GRAVITY_MPS2, rng.uniform(1, 1.8), rng.uniform(1, 1.4))
    lengths += peaks * rng.uniform(0, 0.9) * RATE_HZ
    positions = np.interp(np.arange(_SAMPLES * 1.5), np.cumsum(lengths) - lengths, np.arange(_SAMPLES))
    positions = positions[positions < _SAMPLES - 1]
    jumps = _at(piece, positions)
    step = positions.astype(int)
    resting = np.minimum(np.sin(np.pi * (positions - step)) * (lengths[step] - 2).clip(0) / 6, 1)[:, None]
    at_rest = np.append(piece[:, :3].mean(axis=0) * rng.uniform(0.7, 1), np.zeros(3))
    jumps += resting * (at_rest - jumps)
    jumps[:, :3] *= GRAVITY_MPS2 / np.linalg.norm(jumps[:, :3].mean(axis=0))
    return jumps


def _motion(stretch: F32, pace: float, rng: np.random.Generator) -> F32:
    """A piece without its mean, of unit size, with the gyro turned against the accelerometer."""
    positions = np.arange(_SAMPLES) * pace
    piece = _at(stretch, positions + rng.uniform(0, len(stretch) - positions[-1]))
    piece -= piece.mean(axis=0)
    for part in (piece[:, :3], piece[:, 3:]):
        part[:] = part @ np.linalg.qr(rng.standard_normal((3, 3)))[0] / (part.std() + 1e-6)
    return piece


def _with_gravity(motion: F32) -> F32:
    motion[:, 2] += GRAVITY_MPS2
    sensed: F32 = as_sensed(motion[None], RATE_HZ)[0]
    return sensed


def _at(stretch: F32, positions: F64) -> F32:
    grid = np.arange(len(stretch))
    return np.column_stack([np.interp(positions, grid, column) for column in stretch.T]).astype(np.float32)


def change_of_posture(handiwork: F32, rng: np.random.Generator) -> F32:
    """Rising, sitting, bending or raising an arm: a lean, a rise or a drop, and a jolt on arrival."""
    t_s = np.arange(_SAMPLES)[:, None] / RATE_HZ
    motion = _motion(handiwork, rng.uniform(0.4, 1.2), rng)
    busy = np.zeros_like(t_s)
    sway = np.zeros_like(motion)
    start_s = rng.uniform(0, 1.8)
    for sign in (1, -1)[: rng.integers(1, 3)]:
        seconds = rng.uniform(0.7, 2.6)
        done = ((t_s - start_s) / seconds).clip(0, 1)
        hump, there_and_back = np.sin(np.pi * done) ** 2, np.sin(2 * np.pi * done) * np.sin(np.pi * done)
        axis = np.array([0, 1, 0]) + rng.normal(0, 0.25, 3)
        turn_rad, bow_rad = rng.uniform(0, 1.6) * (rng.random() < 0.6), rng.uniform(0, 0.9)
        sway[:, 3:] += axis * (2 * sign * turn_rad * hump + 3.5 * bow_rad * there_and_back) / seconds
        shift_m = rng.normal(0, (0.15, 0.05, 0.3))
        sway[:, :3] += shift_m * np.minimum(8 / seconds**2, 8) * there_and_back
        since_s = np.maximum(t_s - start_s - rng.uniform(0.5, 1) * seconds, 0)
        jolt = np.sin(since_s * rng.uniform(12, 40)) * np.exp(-since_s * rng.uniform(4, 12))
        sway[:, :3] += jolt * rng.normal(0, (2, 1, 4)) * (rng.random() < 0.5)
        busy += hump
        start_s += seconds + rng.uniform(0, 1.5)
    motion *= (busy + 0.15) * log_uniform(rng, 0.1, 1, 1)[0]
    motion[:, 3:] *= 0.3
    return _with_gravity(motion + sway)
