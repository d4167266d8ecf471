"""What a sensor on the shin, ankle or foot reads, from the geometry of a stride.

No set that may train shipped weights has a sensor below the knee. There the signal is set by the foot's path
and the pitch of the segment, which vary little between people, so they can be drawn from typical curves.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter, resample_poly
from scipy.spatial.transform import Rotation

from edge_har.arrays import F32, F64
from edge_har.signal.samples import GRAVITY_MPS2
from edge_har_export.training.any_orientation import RATE_HZ

Curve: TypeAlias = dict[int, float]  # by per cent of the stride, from the foot's landing
_FINER = 4  # than the model's rate, so that impacts are filtered as a sensor's are
_STEP_S = 1 / (_FINER * RATE_HZ)
_SAMPLES = _FINER * 150


@dataclass(frozen=True)
class Stride:
    seconds: tuple[float, float]
    length_m: tuple[float, float]  # the curves are for the upper end of this range
    rise_m: float
    speed: Curve  # of the ankle ahead, in any unit
    climb: Curve  # its share of the rise, in any unit
    lift_m: Curve  # its height beside that
    shin_deg: Curve  # positive with the ankle ahead of the knee
    foot_deg: Curve  # positive with the toes up
    impact_mps2: float


_LEVEL: Curve = {0: 1, 50: 1}
STRIDES = {
    "walking": Stride(
        (0.9, 1.7),
        (0.45, 1.55),
        0.0,
        {0: 0.14, 8: 0.01, 20: 0, 35: 0.01, 48: 0.12, 58: 0.45, 68: 0.8, 80: 1, 90: 0.75, 96: 0.35},
        _LEVEL,
        {0: 0.02, 8: 0, 20: 0, 35: 0, 47: 0.02, 57: 0.08, 66: 0.15, 74: 0.12, 84: 0.045, 94: 0.035},
        {0: 20, 15: 1, 30: -9, 45: -20, 55: -36, 66: -56, 75: -41, 85: -10, 96: 21},
        {0: 22, 9: 1, 20: 0, 35: -1, 45: -8, 54: -27, 65: -70, 75: -45, 85: -10, 96: 23},
        12.0,
    ),
    "upstairs": Stride(
        (1.0, 1.7),
        (0.5, 0.65),
        0.34,
        {0: 0.05, 10: 0, 30: 0, 50: 0.02, 62: 0.15, 72: 0.65, 83: 1, 93: 0.45},
        {0: 0, 20: 0, 40: 0.02, 52: 0.15, 62: 0.55, 72: 1, 82: 0.55, 92: 0.05},
        {0: 0.01, 10: 0, 30: 0, 50: 0, 65: 0.01, 80: 0.05, 90: 0.05},
        {0: -16, 14: -23, 35: -12, 50: -8, 62: -15, 76: -44, 86: -35, 95: -18},
        {0: 0, 12: 0, 30: 0, 48: -4, 63: -30, 73: -24, 87: 5},
        4.0,
    ),
    "downstairs": Stride(
        (0.85, 1.5),
        (0.5, 0.65),
        -0.34,
        {0: 0.05, 10: 0, 30: 0, 48: 0.08, 60: 0.4, 72: 0.9, 82: 1, 93: 0.4},
        {0: 0.65, 10: 0.15, 20: 0, 40: 0, 60: 0, 72: 0.15, 83: 0.7, 93: 1},
        {0: 0, 15: 0, 35: 0, 50: 0.025, 66: 0.08, 80: 0.05, 92: 0.01},
        {0: -5, 15: -17, 30: -22, 50: -36, 67: -56, 76: -48, 86: -22, 95: -4},
        {0: -22, 13: -2, 25: 0, 38: -2, 55: -22, 68: -44, 84: -30, 94: -27},
        12.0,
    ),
    "running": Stride(
        (0.62, 0.82),
        (0.6, 2.3),
        0.0,
        {0: 0.15, 8: 0, 18: 0.02, 30: 0.2, 42: 0.55, 56: 0.8, 72: 1, 84: 0.85, 94: 0.4},
        _LEVEL,
        {0: 0.02, 8: 0, 18: 0.005, 32: 0.08, 44: 0.2, 56: 0.29, 70: 0.2, 84: 0.08, 93: 0.06},
        {0: 6, 15: -24, 33: -46, 55: -84, 72: -55, 86: 0, 94: 14},
        {0: 12, 8: 0, 18: -5, 33: -52, 52: -100, 72: -58, 86: -3, 94: 17},
        30.0,
    ),
    "jumping": Stride(
        (0.42, 0.7),
        (0.02, 0.25),
        0.0,
        {0: 0.4, 15: 0, 35: 0, 52: 0.5, 75: 1},
        _LEVEL,
        {0: 0.09, 12: 0.02, 25: 0, 38: 0.025, 52: 0.11, 76: 0.2},
        {0: -8, 25: -28, 52: -6, 76: -5},
        {0: -25, 25: -3, 52: -32, 76: -35},
        35.0,
    ),
    # A pedal goes round, and the bicycle's own speed is not felt.
    "cycling": Stride(
        (0.6, 1.5),
        (1.07, 1.07),
        0.0,
        {12 * i + i // 2: 1 + float(np.cos(i * np.pi / 4)) for i in range(8)},
        _LEVEL,
        {12 * i + i // 2: 0.17 * float(np.cos(i * np.pi / 4)) for i in range(8)},
        {0: -30, 25: -9, 50: -25, 75: -48},
        {0: -22, 25: -5, 50: -22, 75: -40},
        0.0,
    ),
}


def lower_leg(activity: str, rng: np.random.Generator) -> F32:
    """Six seconds of one made-up wearer, with the sensor somewhere between mid-shin and the toes."""
    stride = STRIDES[activity]
    vigour = rng.beta(1.6, 1.2)
    length_m = float(np.interp(vigour, (0, 1), stride.length_m))
    seconds = np.interp(0.7 * vigour + 0.3 * rng.random(), (0, 1), stride.seconds[::-1])
    size = max(length_m / stride.length_m[1], 0.3) ** 0.7
    strides_per_s = (1 + _drift(rng, 0.06, 0.6)) / seconds
    phase = np.cumsum(strides_per_s) * _STEP_S + rng.random()
    # Slow strides spend longer on the ground.
    phase -= rng.uniform(0, 0.06) * (1 - size) * (1 - np.cos(2 * np.pi * phase))

    def follow(curve: Curve, spread: float = 0.12) -> F64:
        values = np.array([*curve.values()]) * rng.normal(1, spread, len(curve))
        knots = np.array([*curve]) + rng.uniform(-1.2, 1.2, len(curve))
        spline = CubicSpline(
            np.append(knots, knots[0] + 100), np.append(values, values[0]), bc_type="periodic"
        )
        followed: F64 = spline(100 * phase)
        return followed

    def travel(curve: Curve, each_m: float) -> F64:
        speed = follow(curve, 0.06 * (curve is not _LEVEL))
        travelled_m: F64 = np.cumsum(speed * strides_per_s) * (_STEP_S * each_m / float(speed.mean()))
        return travelled_m

    uneven = size * (1 + _drift(rng, 0.12, 0.5))
    is_foot = rng.random() < 0.4
    pitch_deg = follow(stride.foot_deg if is_foot else stride.shin_deg) * uneven * rng.uniform(0.85, 1.15)
    swing = np.maximum(follow(stride.speed), 0)
    swing /= swing.max()

    def wobble(spread: float) -> F64:
        return follow({part: rng.normal(0, spread) for part in range(0, 90, 14)}) * (
            swing + 0.25 * (not is_foot)
        )

    ankle_m = np.column_stack(
        (
            travel(stride.speed, length_m),
            wobble(0.008),
            travel(stride.climb, stride.rise_m)
            + follow(stride.lift_m, 0.06) * uneven * rng.uniform(0.75, 1.2),
        )
    )
    angles_deg = np.column_stack((wobble(4), -pitch_deg, wobble(4))) + np.outer(
        pitch_deg, rng.normal(0, 0.12, 3)
    )
    segment = Rotation.from_euler("zyx", gaussian_filter1d(angles_deg, 1.5, axis=0), degrees=True)
    from_ankle_m = (rng.uniform(0, 0.13), 0, -0.02) if is_foot else (0, 0, rng.uniform(0.02, 0.36))
    path_m = ankle_m + segment.apply(from_ankle_m + rng.normal(0, 0.02, 3))
    acc = gaussian_filter1d(np.diff(path_m, 2, axis=0), rng.uniform(1, 2.5), axis=0) / _STEP_S**2
    acc += _impacts(phase[1:-1], stride.impact_mps2 * size * rng.uniform(0.2, 2), rng)
    tremor = gaussian_filter1d(rng.standard_normal(acc.shape), rng.uniform(1, 3), axis=0)
    acc += tremor * (swing[1:-1, None] + 0.2) * rng.uniform(0, 4) * size
    acc[:, 2] += GRAVITY_MPS2
    gyro = (segment[:-2].inv() * segment[2:]).as_rotvec() / (2 * _STEP_S)
    sensed = resample_poly(np.hstack((segment[1:-1].inv().apply(acc), gyro)), 1, _FINER, axis=0)
    return np.asarray(sensed[6:-6], np.float32)


def _impacts(phase: F64, peak_mps2: float, rng: np.random.Generator) -> F64:
    """The ringing of shoe, flesh and strap as the foot lands, and more faintly as it leaves."""
    knocks = np.zeros((len(phase), 3))
    for at, share in ((0.0, 1.0), (0.07, rng.uniform(0, 0.6)), (0.6, rng.uniform(0, 0.4))):
        rows = np.flatnonzero(np.diff(np.floor(phase - at)))
        direction = rng.normal((-0.3, 0, 0.7), 0.45)
        knocks[rows] += share * peak_mps2 * rng.normal(direction, 0.2, (len(rows), 3))
    turn, keep = 2 * np.pi * rng.uniform(6, 16) * _STEP_S, rng.uniform(0.7, 0.88)
    ringing: F64 = lfilter([1, -keep * np.cos(turn)], [1, -2 * keep * np.cos(turn), keep**2], knocks, axis=0)
    return ringing


def _drift(rng: np.random.Generator, most: float, over_s: float) -> F64:
    noise = gaussian_filter1d(rng.standard_normal(_SAMPLES), over_s / _STEP_S, mode="wrap")
    drift: F64 = noise * (rng.uniform(0.2, 1) * most / noise.std())
    return drift
