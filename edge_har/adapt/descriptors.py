"""Plain statistics of windows. They owe nothing to the network, so they make different mistakes."""

from functools import cache
from typing import NamedTuple

import numpy as np

from edge_har.arrays import F32, Ints

_BAND_EDGES = np.array([1, 3, 6, 9, 13, 18, 26, 40]) / 63  # as shares of the spectrum
_PIECES = 5  # of a window, which tell a fall or a rise by its order in time
_PARTNERS = 4  # each channel is compared with this many before it


class Descriptors(NamedTuple):
    """Each is window × value."""

    mean: F32
    log_spread: F32
    spectrum: F32  # its shape alone: log band powers less their mean
    course: F32  # the mean of each piece, less the window's
    envelope: F32  # the log power of each piece's slope, less their mean
    skew: F32  # of each signal, and of its slope
    correlation: F32
    lead: F32  # the correlation of a channel with its partners' slopes

    def joined(self) -> F32:
        return np.concatenate(self, axis=1, dtype=np.float32)


def describe(windows: F32, scale: F32, vectors: F32) -> Descriptors:
    """Of window × time × channel, and of the length of each vector that a row of `vectors` marks.

    `scale` is each channel's usual size, which makes the result independent of units.
    """
    count, samples, channels = windows.shape
    taper, edges, pieces, (own, partner) = _layout(samples, channels)
    signals = (windows / scale).swapaxes(1, 2)
    signals = np.concatenate((signals, np.sqrt(vectors @ (signals * signals))), axis=1)
    mean = np.add.reduce(signals, axis=2, keepdims=True) / samples
    moving = signals - mean
    bands = np.log(np.add.reduceat(np.square(np.abs(np.fft.rfft(moving * taper))), edges, axis=2) + 3e-5)
    bands -= np.add.reduce(bands, axis=2, keepdims=True) / len(edges)
    shape, spread, skew = _standardised(moving)
    slope, _, slope_skew = _standardised(shape[..., 2:] - shape[..., :-2])
    envelope = np.log(np.square(moving[..., 1:] - moving[..., :-1]) @ pieces[1:] + 1e-4)
    parts = (
        mean,
        np.log(spread + 3e-3),
        bands,
        moving @ pieces,
        envelope - np.add.reduce(envelope, axis=2, keepdims=True) / _PIECES,
        np.concatenate((skew, slope_skew), axis=1),
        (shape @ shape.swapaxes(1, 2))[:, own, partner] / samples,
        (shape[..., 1:-1] @ slope.swapaxes(1, 2))[:, own, partner] / samples,
    )
    return Descriptors(*(part.reshape(count, -1) for part in parts))


def _standardised(centred: F32) -> tuple[F32, F32, F32]:
    """Signals at one size, then their spreads and their skews."""
    samples = centred.shape[2]
    spread = np.sqrt(np.add.reduce(centred * centred, axis=2, keepdims=True) / samples)
    shape = centred / (spread + 1e-2)
    return shape, spread, np.tanh(np.add.reduce(shape * shape * shape, axis=2) / samples)


@cache
def _layout(samples: int, channels: int) -> tuple[F32, Ints, F32, Ints]:
    taper = (np.hanning(samples) / samples**0.5).astype(np.float32)
    edges = np.unique((_BAND_EDGES * (samples // 2 + 1)).round().astype(int))
    pieces = np.eye(_PIECES, dtype=np.float32)[np.arange(samples) * _PIECES // samples]
    own = np.tile(np.arange(channels), min(_PARTNERS, channels // 2))
    partner = (own - 1 - np.arange(len(own)) // channels) % channels
    return taper, edges, pieces / pieces.sum(axis=0), np.stack((own, partner))
