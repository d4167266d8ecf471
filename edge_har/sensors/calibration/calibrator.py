"""Converts timed readings to SI units, and holds back those that cannot be classified."""

from collections import deque
from itertools import pairwise

import numpy as np

from edge_har.arrays import F64
from edge_har.sensors.calibration.gravity import GravityJudge, check_axes
from edge_har.sensors.calibration.timing import Readings
from edge_har.sensors.calibration.turning import FASTEST_RAD_S, GyroJudge
from edge_har.sensors.decoder import Layout
from edge_har.sensors.overrides import Overrides
from edge_har.sensors.problem import Problem
from edge_har.signal.samples import ACC, GYRO, MIN_RATE_HZ, Samples
from edge_har.signal.triples import find_triples
from edge_har.signal.units import Unit

# Readings are judged a stretch at a time. The first is shorter than a window, so it delays no label.
_FIRST_STRETCH_S = 2.0
_STRETCH_S = 8.0
_LONGEST_STRETCH_S = 40.0  # it lengthens as the stream proves itself, which keeps replay fast
_LEAST_READINGS = 5
_WILD_READINGS = 3  # impossibly fast ones that disprove a gyro's unit
_RATE_SLACK = 0.94  # a measured 8 Hz may read a little low
_LARGEST_MPS2 = 5000.0


class Calibrator:
    def __init__(self, layout: Layout, overrides: Overrides) -> None:
        self.problem: Problem | None = None
        self.withheld: deque[tuple[float, Problem]] = deque(maxlen=1000)  # by when each stretch ended
        self.rate_hz: float | None = None
        self.lost_samples = 0
        self.withheld_s = 0.0
        self.is_inverted = layout.is_inverted if overrides.is_inverted is None else overrides.is_inverted
        self.trusts_time = True
        self._channels, self._further = _further_vectors(layout.channels, overrides)
        self._has_acc = layout.channels[:3] == ACC
        self._is_judged = not layout.is_recording or overrides.acc_unit is not None
        self._is_doubted = self._is_judged or layout.units_are_claims
        self.has_gyro = layout.channels[:6] == ACC + GYRO
        acc_is_fixed = bool(overrides.acc_unit or (layout.acc_unit and not layout.units_are_claims))
        where = layout.choices[0].names if layout.choices else ""
        self._gravity = GravityJudge(
            overrides.acc_unit or layout.acc_unit, is_fixed=acc_is_fixed, where=where
        )
        self._gyro_is_fixed = bool(overrides.gyro_unit or (layout.gyro_unit and not layout.units_are_claims))
        self._gyro = GyroJudge(overrides.gyro_unit or layout.gyro_unit, is_settled=self._gyro_is_fixed)
        self._stretch: list[Readings] = []
        self.is_passing = False
        self._wild = 0

    @property
    def acc_unit(self) -> Unit | None:
        return self._gravity.unit

    @property
    def gyro_unit(self) -> Unit | None:
        return self._gyro.unit if self.has_gyro else None

    def push(self, readings: Readings) -> list[Samples]:
        passed: list[Samples] = []
        while len(readings):
            start_s = (self._stretch[0] if self._stretch else readings).t_s[0]
            end_s = start_s + self._stretch_s(start_s)
            count = int(readings.t_s.searchsorted(end_s))
            if count < min(len(readings), _LEAST_READINGS):
                count = max(count, _LEAST_READINGS - sum(map(len, self._stretch)))
            part, readings = readings[:count], readings[count:]
            if count:
                self._stretch.append(part)
                passed += self._convert(part) if self.is_passing else []
            if len(readings):
                passed += self.finish()
        return passed

    def recheck(self) -> None:
        """After a silence the device may be another, so hold its first stretch as at the start."""
        if self.is_passing:
            if self._stretch:
                self._check_rate(Readings.join(self._stretch).t_s)  # counts its losses
            self.is_passing, self._stretch, self._gravity.streak = False, [], 0
        self._gyro = GyroJudge(self._gyro.unit, is_settled=self._gyro_is_fixed)

    def finish(self) -> list[Samples]:
        """Judge the stretch so far; if it was held back and is sound, release it."""
        if not self._stretch:
            return []
        stretch, was_passing, self._stretch = Readings.join(self._stretch), self.is_passing, []
        self._wild = 0
        if was_passing and len(stretch) < _LEAST_READINGS:
            return []
        self.problem = self._check_rate(stretch.t_s) or (
            self._check_units(stretch) if self._has_acc else None
        )
        self.is_passing = self.problem is None
        if self.problem:
            self.withheld.append((float(stretch.t_s[-1]), self.problem))
            self.withheld_s += 0.0 if was_passing else float(stretch.t_s[-1] - stretch.t_s[0])
        return self._convert(stretch, is_whole=True) if self.is_passing and not was_passing else []

    def _stretch_s(self, start_s: float) -> float:
        if not self.is_passing or self._gravity.streak:
            return _FIRST_STRETCH_S
        if self.has_gyro and self._gyro.unit is None:  # the user may be tilting it, and waiting
            return _STRETCH_S
        return min(max(_STRETCH_S, start_s / 15), _LONGEST_STRETCH_S)

    def _check_rate(self, t_s: F64) -> Problem | None:
        if len(t_s) < 2:
            return None
        steps_s = np.sort(np.diff(t_s))
        usual_s = steps_s[len(steps_s) // 2]
        self.rate_hz = 1 / float(steps_s[steps_s <= max(3 * usual_s, 0.25)].mean())
        if steps_s[len(steps_s) // 10] > 0.75 * usual_s:  # only an even clock shows single losses
            self.lost_samples += int(
                np.rint(steps_s[(steps_s > 1.6 * usual_s) & (steps_s < 1)] / usual_s - 1).sum()
            )
        if self.rate_hz >= MIN_RATE_HZ * _RATE_SLACK:
            return None
        return Problem(
            f"Samples come at {self.rate_hz:.2g} Hz, and at least {MIN_RATE_HZ:g} Hz is needed. "
            "Raise the rate to 50 Hz: shorten the sketch's delay() and raise its baud, "
            "or use the sensor's or app's settings. If they are faster than that, correct --time-unit."
        )

    def _check_units(self, stretch: Readings) -> Problem | None:
        earlier = self.acc_unit
        acc = stretch.values[:, :3]
        if self._is_doubted and (problem := check_axes(acc)):
            return problem
        if self._is_judged and (problem := self._gravity.review(acc, self.is_passing)):
            return problem
        if earlier not in (None, self.acc_unit) and not self._gyro_is_fixed:
            self._gyro = GyroJudge(None, is_settled=False)  # a header wrong about one unit is no guide
        if self.has_gyro and self.acc_unit and self.trusts_time and not self._gyro.is_settled:
            whole = stretch[np.isfinite(stretch.values[:, 3])]
            if len(whole):
                self._gyro.review(whole.t_s, whole.values[:, :3] * self.acc_unit.to_si, whole.values[:, 3:6])
        return None

    def _convert(self, readings: Readings, is_whole: bool = False) -> list[Samples]:
        values = readings.values.astype(np.float32)
        for columns, unit in self._further:
            values[:, columns] *= unit.to_si
        if self.acc_unit and self._has_acc:
            values[:, :3] *= -self.acc_unit.to_si if self.is_inverted else self.acc_unit.to_si
            if np.abs(values[:, :3]).max() > _LARGEST_MPS2:
                sane = readings[np.abs(values[:, :3]).max(axis=1) <= _LARGEST_MPS2]
                return self._convert(sane, is_whole) if len(sane) else []
        samples = Samples(readings.t_s, values, self._channels, None, readings.labels)
        if not self.has_gyro:
            return [samples]
        if self._gyro.unit is None:
            return [_without_gyro(samples)]
        values[:, 3:6] *= self._gyro.unit.to_si
        speeds = np.abs(values[:, 3:6]).max(axis=1)
        if speeds.max() <= FASTEST_RAD_S:
            return [samples]
        usable = np.isfinite(speeds)
        if not self._gyro_is_fixed:  # a wrong unit ends at once, not with the stretch
            most = _WILD_READINGS * (5 if self._gyro.is_settled else 1)
            wild = self._wild + np.cumsum(speeds > FASTEST_RAD_S)
            self._wild = int(wild[-1])
            usable &= (wild[-1] if is_whole else wild) < most
            self._gyro = self._gyro if self._wild < most else GyroJudge(None, is_settled=False)
        edges = [0, *(np.flatnonzero(np.diff(usable)) + 1), len(usable)]
        return [samples[a:b] if usable[a] else _without_gyro(samples[a:b]) for a, b in pairwise(edges)]


def _further_vectors(
    channels: tuple[str, ...], overrides: Overrides
) -> tuple[tuple[str, ...], list[tuple[list[int], Unit]]]:
    """The channels as they are named once `wrist_ax (g)` is `wrist_ax`, and the unit of each such triple."""
    names, further = list(channels), []
    for triple in find_triples(channels):
        unit = triple.unit or (overrides.acc_unit if triple.kind == "acc" else overrides.gyro_unit)
        if unit and triple.kind in ("acc", "gyro") and channels[triple.columns[0]] not in ACC + GYRO:
            further.append((list(triple.columns), unit))
            for i, axis in zip(triple.columns, ACC if triple.kind == "acc" else GYRO, strict=True):
                name = f"{triple.site or triple.stem}_{axis}"
                names[i] = names[i] if name in names else name
    return tuple(names), further


def _without_gyro(samples: Samples) -> Samples:
    values = np.concatenate((samples.values[:, :3], samples.values[:, 6:]), axis=1)
    return Samples(samples.t_s, values, ACC + samples.channels[6:], None, samples.labels)
