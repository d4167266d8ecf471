"""What the user says about a source, in place of what would be detected."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from edge_har.errors import EdgeHarError
from edge_har.signal.units import TICKS_S, Unit, acc_unit_named, gyro_unit_named

T = TypeVar("T")

ACC_UNITS = "m/s2, g, mg, or counts such as 8192/g"
GYRO_UNITS = "rad/s, deg/s, or counts such as 131/dps"
ACC_SIGNS = {"keep": False, "flip": True}


@dataclass(frozen=True, slots=True)
class Overrides:
    format: str | None = None
    columns: tuple[str, ...] | None = None
    rate_hz: float | None = None
    acc_unit: Unit | None = None
    gyro_unit: Unit | None = None
    tick_s: float | None = None
    is_inverted: bool | None = None
    sensor: str | None = None
    start_s: float | None = None  # the Unix time of the first sample

    @classmethod
    def parse(
        cls,
        *,
        format: str | None = None,
        columns: str | Sequence[str] | None = None,
        rate_hz: float | None = None,
        acc_unit: str | None = None,
        gyro_unit: str | None = None,
        time_unit: str | None = None,
        acc_sign: str | None = None,
        sensor: str | None = None,
        start_time: str | None = None,
    ) -> "Overrides":
        if rate_hz is not None and not 0 < rate_hz < math.inf:
            raise EdgeHarError(f"{rate_hz:g} is not a sample rate. Give a positive number of Hz.")
        if columns and format not in (None, "text"):
            raise EdgeHarError(f"The format {format} has no columns to name. Leave out --columns.")
        names = columns.split(",") if isinstance(columns, str) else columns
        return cls(
            "text" if columns else format,
            tuple(name.strip() for name in names) if columns and names else None,
            rate_hz,
            _look_up(acc_unit, acc_unit_named, "a unit of acceleration", ACC_UNITS),
            _look_up(gyro_unit, gyro_unit_named, "a unit of rotation", GYRO_UNITS),
            _look_up(time_unit, TICKS_S.get, "a unit of time", ", ".join(TICKS_S)),
            _look_up(acc_sign, ACC_SIGNS.get, "a sign for acceleration", " or ".join(ACC_SIGNS)),
            sensor,
            _look_up(
                start_time, _unix_s, "a date and time", "2027-01-31T09:00, or add a zone such as +01:00"
            ),
        )


def _unix_s(text: str) -> float | None:
    try:
        unix_s = datetime.fromisoformat(str(text).replace("Z", "+00:00")).timestamp()
    except (ValueError, OverflowError):
        return None
    return unix_s if 0 <= unix_s < 2**32 else None


def _look_up(text: str | None, find: Callable[[str], T | None], what: str, choices: str) -> T | None:
    if text is None:
        return None
    if (found := find(text)) is None:
        raise EdgeHarError(f"{text!r} is not {what}. Use {choices}.")
    return found
