"""Blocks of timed samples: what every source yields and the recogniser takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from edge_har.arrays import F32, F64, Texts
from edge_har.errors import EdgeHarError

ACC = ("ax", "ay", "az")
GYRO = ("gx", "gy", "gz")
GRAVITY_MPS2 = 9.80665
MIN_RATE_HZ = 8.0


@dataclass(frozen=True, slots=True)
class Samples:
    """Consecutive samples of named channels. Acceleration is in m/s² with gravity, rotation in rad/s.

    Time rises from one block of a stream to the next, and a jump in it is a gap. The channels may
    change between blocks, as when a gyro's unit becomes known.
    """

    t_s: F64
    values: F32  # samples × channels
    channels: tuple[str, ...]
    epoch_s: float | None = None  # Unix time at t_s = 0, if the calendar time is known
    labels: Texts | None = None  # per sample, "" where unlabelled
    is_vouched_for: bool = False  # by a logger: the units are certain, and a repeated reading is rest
    is_lossy: bool = False  # from a network, which loses whole messages: windows go on over such a hole

    @classmethod
    def of(cls, t_s: ArrayLike, values: ArrayLike, channels: Sequence[str] | None = None) -> "Samples":
        """Check and convert one sample or many. Unnamed columns are ax, ay, az, then gx, gy, gz."""
        times_s = np.atleast_1d(np.asarray(t_s, np.float64))
        rows = np.atleast_2d(np.asarray(values, np.float32))
        names = tuple(channels or (ACC if rows.shape[1] == len(ACC) else ACC + GYRO))
        if times_s.ndim != 1 or rows.shape != (len(times_s), len(names)):
            raise EdgeHarError(
                f"{times_s.size} times and channels {', '.join(names)} do not fit values of shape "
                f"{rows.shape}. Give one row a time and one column a channel."
            )
        return cls(times_s, rows, names)

    @classmethod
    def join(cls, blocks: Sequence["Samples"]) -> "Samples":
        """One block from one or more, with the channels that all of them have."""
        channels = tuple(name for name in blocks[0].channels if all(name in b.channels for b in blocks))
        labels = [block.labels for block in blocks if block.labels is not None]
        return cls(
            np.concatenate([block.t_s for block in blocks]),
            np.concatenate([block.columns(channels) for block in blocks]),
            channels,
            blocks[0].epoch_s,
            np.concatenate(labels) if len(labels) == len(blocks) else None,
            blocks[0].is_vouched_for,
            blocks[0].is_lossy,
        )

    def __len__(self) -> int:
        return len(self.t_s)

    def __getitem__(self, rows: slice) -> "Samples":
        labels = None if self.labels is None else self.labels[rows]
        return replace(self, t_s=self.t_s[rows], values=self.values[rows], labels=labels)

    def unix_s(self, t_s: float) -> float | None:
        """The calendar time of a moment in this block, if it is known."""
        return None if self.epoch_s is None else self.epoch_s + t_s

    def has(self, channels: Sequence[str]) -> bool:
        return channels == self.channels or all(name in self.channels for name in channels)

    def columns(self, channels: Sequence[str]) -> F32:
        """The values of these channels, in this order."""
        if channels == self.channels:
            return self.values
        return self.values[:, [self.channels.index(name) for name in channels]]


NO_SAMPLES = Samples(np.empty(0), np.empty((0, len(ACC)), np.float32), ACC)
