"""The beat of a gait in acceleration, wherever the sensor is and however it is turned."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge_har.arrays import F32, Ints

_SPECTRUM_S = 4.0
_RESOLUTION_HZ = 0.05
_STRIDE_BINS = np.arange(9, 39)  # 54 to 228 steps a minute
# The weight of each harmonic of the stride: in the length of the acceleration, and in its three axes.
_HARMONICS = {1: (0.0, 0.5), 2: (1.0, 0.0), 3: (0.0, 0.3), 4: (0.3, 0.0)}
_WALK_HZ, _RUN_HZ, _USUAL_SPREAD = 1.65, 2.6, 0.35  # steps a second, and the spread of their logarithm
_RUN_MPS2 = 5.0  # the standard deviation from which a gait that is not walking may be running
_MEMORY = np.float32(0.6)  # of the evidence, from one call to the next
_FILTER_STEPS = 0.65  # the standard deviation of the filter's window


class Beat(NamedTuple):
    """What the latest seconds of motion say by themselves."""

    rows: F32  # x, y, z and length by time, each less its mean
    evidence: F32  # for each step rate
    is_hard: bool  # enough for running


class Rhythm:
    """Finds the step rate from the harmonics of the stride, then the steps as the peaks at that rate.

    A limb swings once a stride and is jolted twice, so no single peak of a spectrum gives the rate.
    """

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._steps_hz = 2 * _RESOLUTION_HZ * _STRIDE_BINS
        self._evidence = np.zeros(len(_STRIDE_BINS), np.float32)
        self._filters: dict[float, F32] = {}

    def forget(self) -> None:
        self._evidence[:] = 0

    def beats(self, acc_mps2: F32) -> list[Beat]:
        """For each of these stretches, which are time × axis."""
        count, samples, _ = acc_mps2.shape
        rows = np.empty((count, 4, samples), np.float32)
        rows[:, :3] = acc_mps2.swapaxes(1, 2)
        np.sqrt(np.add.reduce(np.square(rows[:, :3]), 1), out=rows[:, 3])
        rows -= np.add.reduce(rows, 2, keepdims=True) / np.float32(samples)
        recent = rows[..., -len(self._waves) :]
        parts = np.square(recent @ self._waves[-recent.shape[2] :])
        sizes = np.sqrt(_LENGTH_AND_AXES @ parts.reshape(count, 8, -1))
        evidence = sizes.reshape(count, 1, -1) @ self._combs
        powers, least = (recent[:, 3:] @ recent[:, 3, :, None]).ravel(), recent.shape[2] * _RUN_MPS2**2
        return [Beat(rows[n], evidence[n, 0], power > least) for n, power in enumerate(powers.tolist())]

    def step_hz(self, beat: Beat, may_run: bool) -> float:
        self._evidence = _MEMORY * self._evidence + beat.evidence
        return self._steps_hz.item((self._evidence * self._priors[may_run and beat.is_hard]).argmax())

    def peaks(self, lengths_mps2: F32, step_hz: float, after: int) -> list[tuple[int, float]]:
        """The index and height of each peak of the beat, after an index."""
        if (taps := self._filters.get(step_hz)) is None:
            reach = round(2.5 * _FILTER_STEPS * self._rate_hz / step_hz)
            steps = np.arange(-reach, reach + 1) * step_hz / self._rate_hz
            window, wave = np.exp(-0.5 * np.square(steps / _FILTER_STEPS)), np.cos(2 * np.pi * steps)
            exact = window * (wave - wave @ window / window.sum())
            taps = self._filters[step_hz] = (exact / (exact @ wave)).astype(np.float32)
        reach = len(taps) // 2
        first = max(after - reach, 0)
        if first >= len(lengths_mps2):
            return []
        beat = np.correlate(lengths_mps2[first:], taps, "full")[reach + after - first : -reach]
        rises = beat[1:] > beat[:-1]
        return [(after + n + 1, beat.item(n + 1)) for n in (rises[:-1] > rises[1:]).nonzero()[0].tolist()]

    @cached_property
    def _bins(self) -> Ints:
        return np.array(sorted({harmonic * n for harmonic in _HARMONICS for n in _STRIDE_BINS.tolist()}))

    @cached_property
    def _waves(self) -> F32:
        """By time, a cosine for each frequency and then a sine for each, under a window."""
        samples, frequencies_hz = round(_SPECTRUM_S * self._rate_hz), _RESOLUTION_HZ * self._bins
        angles = 2 * np.pi * np.outer(np.arange(samples) / self._rate_hz, frequencies_hz)
        weights = np.outer(np.sqrt(np.hanning(samples)), frequencies_hz <= self._rate_hz / 2)
        return np.hstack((np.cos(angles) * weights, np.sin(angles) * weights)).astype(np.float32)

    @cached_property
    def _combs(self) -> F32:
        combs = np.zeros((2, len(self._bins), len(_STRIDE_BINS)), np.float32)
        for harmonic, weights in _HARMONICS.items():
            places = self._bins.searchsorted(harmonic * _STRIDE_BINS)
            combs[:, places, np.arange(len(_STRIDE_BINS))] = np.array(weights)[:, None]
        return combs.reshape(-1, len(_STRIDE_BINS))

    @cached_property
    def _priors(self) -> list[F32]:
        offsets = [np.log(self._steps_hz / usual_hz) for usual_hz in (_WALK_HZ, _RUN_HZ)]
        return [np.exp(-0.5 * np.square(offset / _USUAL_SPREAD)).astype(np.float32) for offset in offsets]


# Adds up the squares of the cosine and sine parts, of the length and of the three axes.
_LENGTH_AND_AXES = np.array([[0, 0, 0, 1], [1, 1, 1, 0]], np.float32).repeat(2, axis=1)
