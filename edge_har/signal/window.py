"""A stretch of evenly spaced samples: the unit that is classified."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from edge_har.arrays import F32

# "full" has every channel that the model names; "no_gyro" has acceleration alone.
Mode: TypeAlias = Literal["full", "no_gyro"]
# Stuck and unusable windows (too few samples, or no gravity) are not classified. Nor are inverted ones,
# in which gravity points against the way that a fixed-mounting model was trained for.
Quality: TypeAlias = Literal["ok", "clipping", "saturated", "stuck", "unusable", "inverted"]


@dataclass(slots=True)  # not frozen, which would make it five times slower to build
class Window:
    t_s: float  # when it ends
    values: F32  # time × channel, in the sensor's frame, at the model's rate
    mode: Mode = "full"
    quality: Quality = "ok"
    follows_gap: bool = False
    trusted: bool = True  # whether anything may be learnt from it
    spread_mps2: float = math.inf  # the standard deviation of its acceleration, over the three axes
    turning_rad_s: float = math.inf  # the RMS of its other channels, which are usually the gyro's
    hop_spread_mps2: float = math.inf  # the same for its last hop alone
    up: Sequence[float] = (0.0, 0.0, 0.0)  # the direction of that hop's mean acceleration
    # Where `values` closes up a hole, these are true to time instead, and level through the hole.
    holed: F32 | None = None

    @property
    def in_time(self) -> F32:
        return self.values if self.holed is None else self.holed
