"""Finds gravity in a stretch of acceleration, and from its size the unit."""

import math

import numpy as np

from edge_har.arrays import F64
from edge_har.sensors.problem import STUCK, Problem
from edge_har.signal.samples import GRAVITY_MPS2
from edge_har.signal.units import MG, MPS2, G, Unit, counts_per_g

_UNITS = (G, MPS2, MG, *(counts_per_g(counts) for counts in (256, 512, 2048, 4096, 8192, 16384)))
_VOTES = 3  # stretches in a row that overturn a verdict


class GravityJudge:
    """Keeps the unit of acceleration, and notices when gravity is missing."""

    def __init__(self, unit: Unit | None, *, is_fixed: bool) -> None:
        self.unit = unit
        self.streak = 0  # stretches in a row that went against the verdict
        self._is_fixed = is_fixed
        self._has_passed = False
        self._failures = 0

    def review(self, acc: F64, is_passing: bool) -> Problem | None:
        """`is_passing` is the verdict so far."""
        size = gravity_size(acc)
        found = self._unit_for(acc, size)
        if found is None and (acc == acc[0]).all():
            return None if is_passing or self._is_fixed else STUCK  # the recogniser sees it in what passes
        if is_passing:
            self.streak = 0 if found == self.unit else self.streak + 1
            if self.streak < _VOTES:
                return None
            self._failures, self.streak = (0 if found else _VOTES), 0
        else:  # after failures, one lucky stretch is not enough
            self.streak = self.streak + 1 if found else 0
            self._failures += not found
        if found is None or self.streak < min(self._failures, _VOTES):
            is_certain = self._failures >= _VOTES
            return Problem(self._complaint(size), "unusable" if is_certain else "detecting", is_certain)
        self.unit, self._has_passed, self.streak, self._failures = found, True, 0, 0
        return None

    def _unit_for(self, acc: F64, size: float | None) -> Unit | None:
        # A unit that was given is only tested for gravity; one that was found must stay the nearest.
        margin = 3.0 if self._is_fixed else 1.45
        if self.unit and size and 1 / margin < in_g(size, self.unit) < margin:
            return self.unit
        if self.unit and is_vigorous(acc, self.unit, least_pull_g=0.0 if self._has_passed else 0.4):
            return self.unit
        return None if self._is_fixed else unit_of_gravity(size)

    def _complaint(self, size: float | None) -> str:
        if size and self.unit and self._is_fixed and unit_of_gravity(size) not in (None, self.unit):
            return f"In {self.unit.name}, gravity reads {in_g(size, self.unit):.2g} g. Correct --acc-unit."
        return (
            "The acceleration holds no gravity. Use the raw or total acceleration, not the linear one; "
            "--columns picks its columns, and --acc-unit gives an unusual scale."
        )


def gravity_size(acc: F64) -> float | None:
    """1 g in the data's own unit, or None if the data holds no steady pull."""
    sizes = np.sqrt(np.einsum("ij,ij->i", acc, acc))
    ordered = np.sort(sizes)
    low, middle, high = (float(ordered[len(sizes) * tenths // 10]) for tenths in (1, 5, 9))
    if middle == 0:
        return None
    if high - low < 0.25 * middle:  # at rest, or only turning
        return middle
    sane = sizes <= 3 * high  # leaves out misprints
    pull, mean = math.hypot(*acc[sane].mean(axis=0)), float(sizes[sane].mean())
    # Motion adds to the mean size and turning takes from the mean vector: gravity lies between.
    return pull**0.7 * mean**0.3 if pull > 0.5 * mean else None


def is_vigorous(acc: F64, unit: Unit, least_pull_g: float) -> bool:
    """Whether this is motion so hard, like a running leg's, that it hides gravity's size."""
    sizes = np.linalg.norm(acc, axis=1)
    mean_g, pull_g = in_g(float(sizes.mean()), unit), in_g(math.hypot(*acc.mean(axis=0)), unit)
    return 0.9 < mean_g < 4 and pull_g >= least_pull_g and bool(sizes.std() > 0.25 * sizes.mean())


def in_g(size: float, unit: Unit) -> float:
    return size * unit.to_si / GRAVITY_MPS2


def unit_of_gravity(size: float | None) -> Unit | None:
    """The common unit in which 1 g is about `size`."""
    if not size:
        return None
    unit = min(_UNITS, key=lambda unit: abs(math.log(in_g(size, unit))))
    return unit if 0.7 < in_g(size, unit) < 2 else None
