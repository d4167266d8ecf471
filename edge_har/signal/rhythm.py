"""The beat of a gait in acceleration, wherever the sensor is and however it is turned."""

from functools import cached_property

import numpy as np

from edge_har.arrays import F32, F64

_SPECTRUM_S = 4.0
_RESOLUTION_HZ = 0.05
_STRIDE_BINS = np.arange(9, 39)  # 54 to 228 steps a minute
# The weight of each harmonic of the stride: in the length of the acceleration, and in its three axes.
_HARMONICS = {1: (0.0, 0.5), 2: (1.0, 0.0), 3: (0.0, 0.3), 4: (0.3, 0.0)}
_WALK_HZ, _RUN_HZ, _USUAL_SPREAD = 1.65, 2.6, 0.35  # steps a second, and the spread of their logarithm
_RUN_MPS2 = 5.0  # the standard deviation from which a gait that is not walking may be running
_MEMORY = 0.6  # of the evidence, from one call to the next
_FILTER_STEPS = 0.65  # the standard deviation of the filter's window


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

    def step_hz(self, motion: F32, may_run: bool) -> float:
        """From the latest of these rows of x, y, z and length, each less its mean."""
        recent = motion[-self._waves.shape[1] :]
        parts = np.square(self._waves[:, -len(recent) :] @ recent)
        sizes = np.sqrt((parts[::2] + parts[1::2]) @ _LENGTH_AND_AXES)
        self._evidence = _MEMORY * self._evidence + self._combs @ sizes.ravel()
        runs = may_run and bool(recent[:, 3] @ recent[:, 3] > len(recent) * _RUN_MPS2**2)
        return float(self._steps_hz[(self._evidence * self._priors[runs]).argmax()])

    def peaks(self, lengths_mps2: F32, step_hz: float) -> tuple[list[int], list[float]]:
        """The index and height of each peak of the beat."""
        if (taps := self._filters.get(step_hz)) is None:
            reach = round(2.5 * _FILTER_STEPS * self._rate_hz / step_hz)
            steps = np.arange(-reach, reach + 1) * step_hz / self._rate_hz
            window, wave = np.exp(-0.5 * np.square(steps / _FILTER_STEPS)), np.cos(2 * np.pi * steps)
            exact = window * (wave - wave @ window / window.sum())
            taps = self._filters[step_hz] = (exact / (exact @ wave)).astype(np.float32)
        beat = np.convolve(lengths_mps2, taps)[len(taps) // 2 : -(len(taps) // 2)]
        rises = beat[1:] > beat[:-1]
        indices = (rises[:-1] > rises[1:]).nonzero()[0] + 1
        return indices.tolist(), beat[indices].tolist()

    @cached_property
    def _frequencies_hz(self) -> F64:
        return _RESOLUTION_HZ * np.arange(max(_HARMONICS) * _STRIDE_BINS[-1] + 1, dtype=np.float64)

    @cached_property
    def _waves(self) -> F32:
        """A cosine and a sine for each frequency, under a window."""
        samples = round(_SPECTRUM_S * self._rate_hz)
        angles = 2 * np.pi * np.outer(self._frequencies_hz, np.arange(samples) / self._rate_hz)
        waves = np.stack((np.cos(angles), np.sin(angles)), axis=1) * np.sqrt(np.hanning(samples))
        waves[self._frequencies_hz > self._rate_hz / 2] = 0
        both: F32 = waves.reshape(-1, samples).astype(np.float32)
        return both

    @cached_property
    def _combs(self) -> F32:
        combs = np.zeros((len(_STRIDE_BINS), len(self._frequencies_hz), 2), np.float32)
        for harmonic, weights in _HARMONICS.items():
            combs[np.arange(len(combs)), harmonic * _STRIDE_BINS] = weights
        return combs.reshape(len(combs), -1)

    @cached_property
    def _priors(self) -> list[F64]:
        offsets = [np.log(self._steps_hz / usual_hz) for usual_hz in (_WALK_HZ, _RUN_HZ)]
        return [np.exp(-0.5 * np.square(offset / _USUAL_SPREAD)) for offset in offsets]


_LENGTH_AND_AXES = np.array([[0, 1], [0, 1], [0, 1], [1, 0]], np.float32)
