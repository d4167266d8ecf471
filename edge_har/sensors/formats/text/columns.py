"""What columns hold, judged by the numbers in a stream's first rows."""

from collections.abc import Callable, Sequence

import numpy as np

from edge_har.arrays import F64
from edge_har.sensors.calibration.gravity import gravity_size, unit_of_gravity
from edge_har.sensors.formats.text.cells import clock_s, is_number
from edge_har.sensors.formats.text.schema import LARGEST_TICK, numbers
from edge_har.signal.units import TICKS_S

_CALENDAR_S = (9.4e8, 4.2e9)  # the years 2000 to 2100


class FirstRows:
    def __init__(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self.names = names
        self.cells = list(zip(*rows, strict=True))
        self.clocks = self._mostly(lambda cell: clock_s(cell) is not None)
        self.numeric = self._mostly(is_number)
        self._values = np.array([numbers(cells, i in self.clocks) for i, cells in enumerate(self.cells)]).T

    def finite(self, columns: Sequence[int]) -> F64:
        """These columns, in the rows that have a value for each."""
        values: F64 = self._values[:, list(columns)]
        return values[(np.abs(values) < LARGEST_TICK).all(axis=1)]

    def column(self, index: int) -> F64:
        return self.finite([index])[:, 0]

    def is_full(self, index: int) -> bool:
        return len(self.column(index)) > 0.8 * len(self._values)

    def _mostly(self, test: Callable[[str], bool]) -> list[int]:
        counts = [(sum(map(test, cells)), sum(bool(cell.strip()) for cell in cells)) for cells in self.cells]
        return [i for i, (passed, filled) in enumerate(counts) if 2 * passed > filled]


def calendar_tick_s(ticks: F64) -> float | None:
    """The unit in which these are Unix times, if any.

    A board's uptime in micro- or nanoseconds reaches the same size, and is told by its long stride.
    """
    stride = np.sort(np.diff(ticks))[len(ticks) // 2 - 1] if len(ticks) > 1 else 0
    tick_s = next((s for s in TICKS_S.values() if _CALENDAR_S[0] < ticks[0] * s < _CALENDAR_S[1]), None)
    return None if tick_s and tick_s > 1e-9 and stride > (100 if tick_s == 1 else 2e6) else tick_s


def unevenness(ticks: F64) -> float:
    """0 for a clock that strides evenly; more for one that jitters or stands still."""
    steps = np.diff(ticks)
    if not (steps > 0).any():
        return 10.0
    usual = np.sort(steps[steps > 0])[(steps > 0).sum() // 2]
    return round(float(np.minimum(np.abs(steps / usual - 1), 1).mean()), 1)


def advances(ticks: F64, least_share: float) -> bool:
    """Whether more than this share of steps rise, and few fall: a wrap or a misprint, not a temperature."""
    steps = np.diff(ticks)
    if not steps.any():
        return len(ticks) == 1 or (len(ticks) > 1 and calendar_tick_s(ticks) is not None)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(4 * falls < rises and (rises > least_share * len(steps) or calendar_tick_s(ticks)))


def time_columns(values: F64) -> list[int]:
    """The unnamed columns that advance like a clock or a counter."""
    found: list[int] = []
    width = values.shape[1]
    for index, column in enumerate(values.T):
        if width - len(found) <= 3 or not advances(column, 0.2):
            continue
        # A smooth signal rises for a while too, so a column must be very even or be where a time belongs.
        steps, is_whole = np.diff(column), not (column % 1).any()
        is_even = np.ptp(steps) <= (1 if is_whole else 1e-6) or (is_whole and column[0] > 2**15)
        is_spare = not found and width % 3 != 0 and index in (0, width - 1)
        if is_spare and index == 0 and not is_even:
            is_spare = bool(gravity_starts(values[:, 1:]) or not gravity_starts(values))
        if (
            (is_spare and (index == 0 or advances(column, 0.85)))
            or (is_even and advances(column, 0.85))
            or calendar_tick_s(column)
        ):
            found.append(index)
    return found


def has_gravity(values: F64) -> bool:
    return bool(len(values) and unit_of_gravity(gravity_size(values)))


def gravity_starts(values: F64) -> list[int]:
    """Where three neighbouring columns look like acceleration, the likeliest first."""
    starts = sorted(range(values.shape[1] - 2), key=lambda start: start % 3 != 0)
    found = [start for start in starts if has_gravity(values[:, start : start + 3])]
    found = [start for start in found if start % 3 == 0] or found[-1:]
    # The first triple is the usual place, and loses only to one whose size is far steadier.
    sizes = {start: np.linalg.norm(values[:, start : start + 3], axis=1) for start in found}
    return sorted(found, key=lambda s: (sizes[s].std() / sizes[s].mean() + 0.1) * (1 + s / 3))


def gyro_start(values: F64, acc_start: int) -> int | None:
    """Where rotation probably is. A wrong guess is harmless: no motion will confirm its unit."""
    if acc_start >= 3:
        return acc_start - 3
    after = values[:, acc_start + 3 :]
    if (
        after.shape[1] == 4
    ):  # a temperature comes before the gyro, as in the MPU-6050's registers, or after it
        steadiness = np.abs(after.mean(axis=0)) / (after.std(axis=0) + 1e-3)
        return acc_start + 3 + int(steadiness[0] > steadiness[3])
    return acc_start + 3 if after.shape[1] >= 3 else None
