"""Settles the gyro's unit by comparing its readings with how gravity turns in the sensor's frame.

In that frame da/dt = -ω × a, plus jerk. The jerk of human motion averages out over a second, so after
smoothing, the slope of one side against the other is the gyro's scale.
"""

import math
from collections import Counter

import numpy as np

from edge_har.arrays import F64
from edge_har.signal.samples import GRAVITY_MPS2
from edge_har.signal.units import DEG_S, RAD_S, Unit, counts_per_dps

FASTEST_RAD_S = 36.0  # past the range of common gyros, and of limbs

_UNITS = (RAD_S, DEG_S, *(counts_per_dps(counts) for counts in (16.4, 32.8, 65.5, 131, 1000)))
_BIN_S = 0.1
_SLOPE = np.diff(np.hanning(15)) / np.hanning(15).sum() / _BIN_S  # smooths, and takes the derivative
_TURNING_RAD_S = 0.2
_ENOUGH_TURN_RAD = 0.35
_STRIDING_MPS2 = 2.0
_ENOUGH_STRIDING = 12  # stretches


class GyroJudge:
    """`unit` is None, and the gyro unused, while no unit is known or the claimed one is contradicted."""

    def __init__(self, unit: Unit | None, *, is_settled: bool) -> None:
        self.unit = unit
        self.is_settled = is_settled
        self._votes: Counter[Unit] = Counter()
        self._strides = 0

    def review(self, t_s: F64, acc_mps2: F64, gyro: F64) -> None:
        if t_s[-1] - t_s[0] < (len(_SLOPE) + 2) * _BIN_S or np.diff(t_s).max() > 0.3:
            return
        seen, predicted = _turning(t_s, acc_mps2 / GRAVITY_MPS2, gyro)
        shaking_mps2 = float(np.linalg.norm(acc_mps2.std(axis=0)))
        if self.unit and _contradicts(self.unit, seen, predicted, shaking_mps2, gyro):
            self.unit = None
        # Striding would have exposed a mix-up of radians and degrees by now, so stop paying to look.
        self._strides += self.unit in (RAD_S, DEG_S) and shaking_mps2 > _STRIDING_MPS2
        self.is_settled = self._strides >= _ENOUGH_STRIDING
        if found := _fitted_unit(seen, predicted):
            self._votes[found] += 1
            # Scales in counts lie only a factor of two apart, and overruling a header takes more.
            is_plain = found == self.unit or (self.unit is None and found in (RAD_S, DEG_S))
            if self._votes[found] >= (1 if is_plain else 2):
                self.unit, self.is_settled = found, True


def _turning(t_s: F64, acc_g: F64, gyro: F64) -> tuple[F64, F64]:
    """How fast gravity turned, in rad/s, and how fast the gyro says it did, in the gyro's unit."""
    steps_s = np.diff(t_s, prepend=t_s[0])[:, None]
    turned = np.cumsum(np.cross(acc_g, gyro) * steps_s, axis=0)
    areas = np.cumsum(np.hstack((acc_g, turned)) * steps_s, axis=0)
    edges_s = np.arange(t_s[0], t_s[-1], _BIN_S)
    bins = (np.diff(np.interp(edges_s, t_s, area)) / _BIN_S for area in areas.T)
    slopes = np.array([np.convolve(means, _SLOPE, "valid") for means in bins]).T
    return slopes[:, :3], slopes[:, 3:]


def _fitted_unit(seen: F64, predicted: F64) -> Unit | None:
    speeds = np.linalg.norm(seen, axis=1)
    turning = speeds > _TURNING_RAD_S
    if speeds[turning].sum() * _BIN_S < _ENOUGH_TURN_RAD:
        return None
    seen, predicted = seen[turning].ravel(), predicted[turning].ravel()
    agreement, power = float(seen @ predicted), float(predicted @ predicted)
    if agreement**2 <= 0.9 * power * float(seen @ seen):
        return None
    scale = agreement / power
    unit = min(_UNITS, key=lambda unit: abs(math.log(abs(scale) / unit.to_si)))
    if abs(math.log(abs(scale) / unit.to_si)) > 0.22:
        return None
    return unit if scale > 0 else Unit(f"{unit.name}, reversed", -unit.to_si)


def _contradicts(unit: Unit, seen: F64, predicted: F64, shaking_mps2: float, gyro: F64) -> bool:
    seen_rad_s = float(np.linalg.norm(seen, axis=1).mean())
    predicted_rad_s = float(np.linalg.norm(predicted, axis=1).mean()) * unit.to_si
    # The harder the motion, the more jerk survives the smoothing.
    if predicted_rad_s > 0.4 + 5 * seen_rad_s + shaking_mps2 / 2:
        return True
    # A body cannot stride while turning by only a degree or two a second: those are radians.
    turning_rad_s = float(np.linalg.norm(gyro.std(axis=0))) * unit.to_si
    return unit != RAD_S and shaking_mps2 > _STRIDING_MPS2 and turning_rad_s < 0.05
