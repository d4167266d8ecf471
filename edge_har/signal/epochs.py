"""Cuts raw acceleration into epochs, for the measures that are defined on samples as they came."""

from typing import NamedTuple

import numpy as np

from edge_har.arrays import F32, F64, Ints
from edge_har.signal.resample import is_sound, without_bad_values
from edge_har.signal.samples import ACC, Samples

EPOCH_S = 5.0


class Epochs(NamedTuple):
    ends_s: F64
    edges: Ints  # the first row of each, and one past the last row
    acc_mps2: F32  # axis × time, in which order numpy adds up quickest


class Epocher:
    """An epoch is given out once a later sample has come, so it never depends on how they were chunked."""

    def __init__(self) -> None:
        self._due_s = -np.inf
        self._times_s: list[F64] = []
        self._axes: list[F32] = []

    def push(self, samples: Samples) -> Epochs | None:
        if not len(samples) or not samples.has(ACC):
            return None
        is_first = samples.channels[: len(ACC)] == ACC
        self._times_s.append(samples.t_s.copy())
        self._axes.append((samples.values[:, : len(ACC)] if is_first else samples.columns(ACC)).T.copy())
        if self._due_s - EPOCH_S <= samples.t_s[-1] < self._due_s:
            return None
        t_s, acc_mps2 = np.concatenate(self._times_s), np.concatenate(self._axes, axis=1)
        if not is_sound(t_s, acc_mps2):
            t_s, rows = without_bad_values(t_s, acc_mps2.T, len(ACC))
            acc_mps2 = rows.T
        numbers = np.floor(t_s / EPOCH_S)
        edges = np.concatenate(([0], (numbers[1:] != numbers[:-1]).nonzero()[0] + 1))
        whole = edges[-1]
        self._times_s, self._axes = [t_s[whole:].copy()], [acc_mps2[:, whole:].copy()]
        self._due_s = (numbers[-1] + 1) * EPOCH_S if len(t_s) else -np.inf
        return Epochs((numbers[edges[:-1]] + 1) * EPOCH_S, edges, acc_mps2[:, :whole]) if whole else None
