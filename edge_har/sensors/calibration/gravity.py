"""Finds gravity in a stretch of acceleration, and from its size the unit."""

import math

import numpy as np

from edge_har.arrays import F64
from edge_har.sensors.problem import STUCK, Problem
from edge_har.signal.samples import GRAVITY_MPS2
from edge_har.signal.units import MG, MPS2, G, Unit, counts_per_g

USUAL_UNITS = (G, MPS2, MG, *(counts_per_g(counts) for counts in (256, 512, 2048, 4096, 8192, 16384)))
_VOTES = 3  # stretches in a row that overturn a verdict


class GravityJudge:
    """Keeps the unit of acceleration, and notices when gravity is missing."""

    def __init__(self, unit: Unit | None, *, is_fixed: bool, where: str = "") -> None:
        self.unit, self._where = unit, where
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
            return Problem(self._complaint(acc, size), "unusable" if is_certain else "detecting", is_certain)
        self.unit, self._has_passed, self.streak, self._failures = found, True, 0, 0
        return None

    def _unit_for(self, acc: F64, size: float | None) -> Unit | None:
        # A unit that was given is only tested for gravity; one that was found must stay the nearest.
        margin = 3.0 if self._is_fixed else 1.45
        if self.unit and size and 1 / margin < in_g(size, self.unit) < margin:
            return self.unit
        if self.unit and is_vigorous(acc, self.unit, least_pull_g=0.0 if self._has_passed else 0.4):
            return self.unit
        return None if self._is_fixed or _is_analogue(acc) else unit_of_gravity(acc, size)

    def _complaint(self, acc: F64, size: float | None) -> str:
        if size and self.unit and self._is_fixed and unit_of_gravity(acc, size) not in (None, self.unit):
            return f"In {self.unit.name}, gravity reads {in_g(size, self.unit):.2g} g. Correct --acc-unit."
        if _is_analogue(acc):
            return (
                "Its counts seem to have an offset, as an analogue sensor's do. Subtract the offset in the "
                "sketch; if there is none, give the scale with --acc-unit."
            )
        where = f" ({self._where})" if self._where else ""
        return (
            f"The acceleration{where} holds no gravity. Use the raw or total acceleration, not the linear "
            "one; --columns picks its columns, and --acc-unit gives a scale that is unusual or hidden by "
            "hard motion."
        )


def check_axes(acc: F64) -> Problem | None:
    """The three axes of a moving sensor all vary, and never agree to the last digit."""
    axes = np.ascontiguousarray(acc.T)
    lows, highs = axes.min(axis=1), axes.max(axis=1)
    spans, peak = highs - lows, max(highs.max(), -lows.min())
    if len(acc) < 16 or spans.max() <= 0.1 * peak:
        return None
    if any(spans[a] > 0.1 * peak and (axes[a] == axes[b]).all() for a, b in ((0, 1), (1, 2), (0, 2))):
        return Problem("The axes of acceleration are equal. Check that the source prints x, y and z.")
    if (
        spans.min() == 0
        and (np.abs(np.diff(axes[spans.argmax()])) > 0).mean() > 0.5
        and spans.max() > 0.3 * peak
    ):
        return Problem(
            "An axis of acceleration never changes. Check that the source prints x, y and z.",
            is_certain=False,
        )
    return None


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


def unit_of_gravity(acc: F64, size: float | None) -> Unit | None:
    """The common unit in which 1 g is about `size`."""
    if not size:
        return None
    unit = min(USUAL_UNITS, key=lambda unit: abs(math.log(in_g(size, unit))))
    if unit in (G, MPS2) and is_vigorous(acc, unit, least_pull_g=0.0):
        return unit if 0.7 < in_g(size, unit) < 2 else None
    # Scales in counts lie only a factor of two apart, so a running leg could pass for half its size.
    pull, sizes = math.hypot(*acc.mean(axis=0)), np.linalg.norm(acc, axis=1)
    if pull > 0.5 * size and is_vigorous(acc, unit, least_pull_g=0.0):
        unit = min(USUAL_UNITS, key=lambda unit: abs(math.log(in_g(pull, unit))))
        is_swung = sizes.mean() > 1.35 * pull and sizes.std() < 0.7 * sizes.mean()
        return unit if 0.85 < in_g(pull, unit) < 1.35 and not is_swung else None
    margin = 1.3 if unit in (G, MPS2, MG) else 1.22  # counts further off may have an unusual scale
    return unit if 1 / margin < in_g(size, unit) < margin else None


def _is_analogue(acc: F64) -> bool:
    """Whether all three axes are whole numbers that stay near one level, far above zero."""
    if not 100 < acc.min() <= acc.max() < 4096 or (acc % 1).any():
        return False
    levels = acc.mean(axis=0)
    return bool(levels.min() > 0.65 * levels.max())
