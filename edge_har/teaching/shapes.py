"""Stretches of acceleration as shapes: a few steps each, however long they took."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_har.arrays import F32, F64
from edge_har.signal.resample import gap_starts, without_bad_values
from edge_har.signal.samples import ACC, Samples

_MOST_IN_A_TICK = 4096  # samples, even if their time stands still


@dataclass(frozen=True, slots=True)
class Piece:
    """The mean acceleration in consecutive ticks of sample time. Tick n ends at (n + 1) / rate."""

    first_tick: int
    acc_mps2: F32


class Ticker:
    """Averages a stream over even ticks. Unlike the model's resampler it waits for no later samples."""

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._t_s, self._acc = np.empty(0), np.empty((0, len(ACC)), np.float32)
        self._next: int | None = None

    def push(self, samples: Samples) -> Iterator[Piece]:
        if not (len(samples) and samples.has(ACC)):
            return
        t_s, acc = without_bad_values(samples.t_s, samples.columns(ACC), len(ACC))
        t_s, acc = np.concatenate((self._t_s, t_s)), np.concatenate((self._acc, acc))
        edges = [0, *gap_starts(t_s, self._rate_hz), len(t_s)]
        for start, end in zip(edges, edges[1:] if len(t_s) else (), strict=False):
            self._next = None if start else self._next
            yield from self._average(t_s[start:end], acc[start:end])

    def _average(self, t_s: F64, acc: F32) -> Iterator[Piece]:
        ticks = t_s * self._rate_hz
        first = math.ceil(ticks[0] - 1e-6) if self._next is None else self._next
        end = math.floor(ticks[-1] + 1e-6)
        kept = max(int(ticks.searchsorted(end, "right")) - 1, 0) if end > first else 0
        kept = max(kept, len(t_s) - _MOST_IN_A_TICK)
        self._t_s, self._acc = t_s[kept:], acc[kept:]
        if end > first:
            areas = np.zeros(acc.shape)
            np.cumsum((acc[1:] + acc[:-1]) * (np.diff(ticks) / 2)[:, None], axis=0, out=areas[1:])
            at_edges = np.array([np.interp(np.arange(first, end + 1), ticks, axis) for axis in areas.T])
            self._next = end
            yield Piece(first, np.diff(at_edges).T.astype(np.float32))


def ticked(samples: Samples, rate_hz: float) -> list[Piece]:
    """A whole recording, as one piece for each stretch between gaps."""
    return list(Ticker(rate_hz).push(samples))


class Track:
    """The latest ticks of a stream. Before its start and over a short gap, the nearest value is held."""

    def __init__(self, rate_hz: float, kept: int, changed: Callable[[F32], F32] = lambda acc: acc) -> None:
        self._rate_hz, self._kept, self._changed = rate_hz, kept, changed
        self.start = self.end = 0  # ticks
        self.stop()

    def stop(self) -> None:
        self._ticker, self._acc = Ticker(self._rate_hz), np.empty((0, len(ACC)), np.float32)

    @property
    def has_begun(self) -> bool:
        return bool(len(self._acc))

    def push(self, samples: Samples) -> Iterator[bool]:
        """Yields whenever it has grown: true if it has begun anew, after a long gap."""
        for piece in self._ticker.push(samples):
            acc, gap = self._changed(piece.acc_mps2), piece.first_tick - self.end
            if gap > 0 and self.has_begun:
                self.hold(min(gap, self._kept // 4))
                yield False
            if is_new := not self.has_begun or piece.first_tick != self.end:
                self.start = self.end = piece.first_tick
                self._acc = acc[:1].repeat(self._kept, axis=0)
            self._add(acc)
            yield is_new

    def hold(self, ticks: int) -> None:
        self._add(self._acc[-1:].repeat(ticks, axis=0))

    def between(self, start: int, end: int) -> F32:
        """It reaches back `kept` ticks from before it last grew."""
        return self._acc[start - self.end + len(self._acc) : end - self.end + len(self._acc)]

    def _add(self, acc: F32) -> None:
        self._acc, self.end = np.concatenate((self._acc[-self._kept :], acc)), self.end + len(acc)


def averaging(length: float, steps: int) -> F32:
    """The matrix that takes the last `length` ticks to their means over `steps` equal parts."""
    ticks = math.ceil(length)
    edges = np.linspace(ticks - length, ticks, steps + 1)[:, None]
    width = max(length / steps, 1.0)  # parts that are shorter than a tick are interpolated
    middles = (edges[1:] + edges[:-1]) / 2
    starts = np.arange(ticks)
    overlap = (np.minimum(middles + width / 2, starts + 1) - np.maximum(middles - width / 2, starts)).clip(0)
    weights: F32 = (overlap / overlap.sum(axis=1, keepdims=True)).T.astype(np.float32)
    return weights


@dataclass(frozen=True, slots=True)
class Shapes:
    """Any number of stretches, along the leading axes."""

    forms: F32  # ... × axis × step: the movement about the mean, at length 1
    ups: F32  # ... × axis: the direction of the mean, which is close to gravity's
    sizes_mps2: F32  # the movement's root mean square

    @classmethod
    def of(cls, steps: F32) -> "Shapes":
        """From ... × axis × step."""
        means = steps.mean(axis=-1)
        forms = steps - means[..., None]
        lengths = np.sqrt(np.einsum("...ij,...ij->...", forms, forms)) + np.float32(1e-6)
        ups = means / (np.linalg.norm(means, axis=-1, keepdims=True) + np.float32(1e-6))
        return cls(forms / lengths[..., None, None], ups, lengths / np.float32(math.sqrt(steps.shape[-1])))

    def likeness(self, forms: F32) -> F32:
        """The correlation of each with each in a row of known forms, in the sensor's frame."""
        flat = self.forms.reshape(-1, math.prod(self.forms.shape[-2:]))
        products: F32 = flat @ forms.reshape(len(forms), -1).T
        return products.reshape(*self.sizes_mps2.shape, -1)

    def likeness_if_turned(self, known: "Shapes") -> F32:
        """The same, with the sensor turned so that the means agree, and about them as fits best."""
        (vertical, level), (known_vertical, known_level) = self._split(), known._split()
        products: F32 = vertical @ known_vertical.T + np.abs(level @ known_level.conj().T)
        return products.reshape(*self.sizes_mps2.shape, -1)

    def _split(self) -> tuple[F32, NDArray[np.complex64]]:
        """The movement along the mean, and across it as a complex number."""
        forms = self.forms.reshape(-1, *self.forms.shape[-2:])
        x, y, z = self.ups.reshape(-1, 3).T
        sign = np.copysign(np.float32(1), z)  # an orthonormal basis with no singular direction
        a = -1 / (sign + z)
        b = x * y * a
        bases = np.array([[x, y, z], [1 + sign * x * x * a, sign * b, -sign * x], [b, sign + y * y * a, -y]])
        turned = bases.transpose(2, 0, 1) @ forms
        return turned[:, 0], turned[:, 1] + np.complex64(1j) * turned[:, 2]


class Stretches:
    """Cuts the stretches of several lengths that end at a tick."""

    def __init__(self, shortest: float, longest: float, ratio: float, steps: int) -> None:
        powers = np.arange(math.floor(math.log(shortest, ratio)), math.ceil(math.log(longest, ratio)) + 1)
        self.lengths = (ratio**powers).astype(np.float32)  # in ticks
        self.reach = math.ceil(self.lengths[-1])
        weights = np.zeros((self.reach, len(powers), steps), np.float32)
        for index, length in enumerate(self.lengths.tolist()):
            weights[-math.ceil(length) :, index] = averaging(length, steps)
        self._weights = weights.reshape(self.reach, -1)

    def cut(self, acc_mps2: F32, ends: NDArray[np.intp]) -> Shapes:
        """End × length. An end is the row after a stretch, and has at least `reach` rows before it."""
        rows = sliding_window_view(acc_mps2, self.reach, axis=0)[ends - self.reach]
        steps = (rows.reshape(-1, self.reach) @ self._weights).reshape(len(ends), 3, len(self.lengths), -1)
        return Shapes.of(np.ascontiguousarray(steps.swapaxes(1, 2)))
