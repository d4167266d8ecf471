"""Fourier transforms of real signals, as products with a fixed matrix, which every runtime has."""

from dataclasses import dataclass

import numpy as np

from edge_har_export.graph.formulas.arithmetic import root
from edge_har_export.graph.formulas.shapes import frames, stack
from edge_har_export.graph.value import Constant, Operand, Value

MAX_POINTS = 2048  # the matrix grows with their square


@dataclass(frozen=True)
class Spectrum:
    real: Value
    imag: Value

    def magnitude(self) -> Value:
        return root(self.real * self.real + self.imag * self.imag)

    def times(self, other: "Spectrum | Operand") -> "Spectrum":
        if not isinstance(other, Spectrum):
            return Spectrum(self.real * other, self.imag * other)
        real = self.real * other.real - self.imag * other.imag
        return Spectrum(real, self.real * other.imag + self.imag * other.real)

    def pairs(self) -> Value:
        """The two parts, along a new last axis."""
        return stack([self.real, self.imag], -1)


def fourier(
    x: Value, axis: int, points: int | None, one_sided: bool, taper: Constant | float = 1.0
) -> Spectrum:
    """The signal, times `taper`, is cut or padded with zeros to `points`."""
    length = x.shape[axis]
    if max(length, points or 0) > MAX_POINTS:
        raise NotImplementedError
    matrix = (np.fft.rfft if one_sided else np.fft.fft)(np.eye(length) * taper, points)
    rows = x.swapaxes(axis, -1)
    # Apart from the rest, since the rounding of gravity would swamp the faint frequencies.
    level = rows.reduce("mean", [-1])
    motion = rows - level
    parts = (motion.apply("matmul", part) + level * part.sum(axis=0) for part in (matrix.real, matrix.imag))
    return Spectrum(*(part.swapaxes(axis, -1) for part in parts))


def short_time_fourier(x: Value, taper: Constant, hop: int, one_sided: bool) -> Spectrum:
    """From batch × time to batch × frame × frequency."""
    return fourier(frames(x, -1, len(taper), hop), -1, None, one_sided, taper)
