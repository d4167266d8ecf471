"""What columns hold, judged by their numbers.

Every score is roughly the logarithm of the odds for a reading of the columns, so that scores add.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from edge_har.arrays import F64
from edge_har.sensors.calibration.gravity import USUAL_UNITS, gravity_size, in_g
from edge_har.sensors.formats.text.cells import clock_s, is_number
from edge_har.sensors.formats.text.schema import LARGEST_TICK, numbers
from edge_har.signal.median import median_of_rows
from edge_har.signal.units import MG, MPS2, TICKS_S, G, Unit

NO_GRAVITY = -6.0
_CALENDAR_S = (9.4e8, 4.2e9)  # the years 2000 to 2100


class Doubt(Exception):  # noqa: N818
    """No reading clearly wins. The message, if any, is for the user once more rows have not helped."""


class Look:
    """Some consecutive rows of a stream, by column."""

    def __init__(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self.names, self.rows = names, rows
        self.cells = list(zip(*rows, strict=True))
        self._some = [list(islice(filter(str.strip, cells), 9)) for cells in self.cells]
        self.clocks = [
            i for i, some in enumerate(self._some) if _mostly([clock_s(c) is not None for c in some])
        ]
        self.numeric = [i for i, some in enumerate(self._some) if _mostly(list(map(is_number, some)))]
        self.values = np.full((len(rows), len(names)), np.nan)
        for i in self.clocks + self.numeric:
            self.values[:, i] = numbers(self.cells[i], i in self.clocks)
        self.values[~(np.abs(self.values) < LARGEST_TICK)] = np.nan
        self.values[np.abs(self.values) < 1e-30] = 0.0  # its square would vanish

    def finite(self, columns: Sequence[int]) -> F64:
        """These columns, in the rows that have a value for each."""
        values: F64 = self.values[:, list(columns)]
        return values[np.isfinite(values).all(axis=1)]

    def column(self, index: int) -> F64:
        return self.finite([index])[:, 0]

    def decimals(self, index: int) -> int:
        return max(
            len(cell.strip().replace(",", ".").partition(".")[2]) for cell in self._some[index] or [""]
        )

    def title(self, columns: Sequence[int]) -> str:
        """These columns as the user knows them."""
        names = [self.names[i] for i in columns]
        if all(name and not name.startswith("#") for name in names):
            return ", ".join(names)
        return f"columns {columns[0] + 1}-{columns[-1] + 1}" if columns[1:] else f"column {columns[0] + 1}"


@dataclass(frozen=True, slots=True)
class Parse:
    """One way to cut unnamed columns into vectors and single columns."""

    score: float
    vectors: tuple[tuple[int, ...], ...] = ()
    singles: tuple[int, ...] = ()
    acc: tuple[int, ...] = ()

    def __add__(self, other: "Parse") -> "Parse":
        score, vectors = self.score + other.score, self.vectors + other.vectors
        return Parse(score, vectors, self.singles + other.singles, self.acc or other.acc)


def parses(look: Look, columns: Sequence[int], acc_unit: Unit | None) -> list[Parse]:
    """The best parse for each place of the acceleration, and the best with none; the likeliest first.

    A window that straddles two sensors may hold gravity too. It loses by the columns that it strands.
    """
    values, decimals = look.finite(columns), np.array([look.decimals(i) for i in columns])
    clocks = [clock_score(column) for column in values.T]
    signed = np.where(np.array(clocks) > 0, values, as_signed(values))
    groups: dict[tuple[int, int], Parse] = {}
    for at, index in enumerate(columns):
        groups[at, at + 1] = Parse(clocks[at] or _single_score(signed[:, at]), singles=(index,))
        three, four = slice(at, at + 3), slice(at, at + 4)
        if at + 3 <= len(columns) and columns[at + 2] == index + 2:
            groups[at, at + 3] = Parse(
                _vector_score(signed[:, three], decimals[three]), (tuple(columns[three]),)
            )
        if at + 4 <= len(columns) and _is_quaternion(signed[:, four], decimals[four]):
            groups[at, at + 4] = Parse(5.0 + sum(clocks[four]))
    before, after = {0: Parse(0.0)}, {len(columns): Parse(0.0)}
    for (start, end), group in groups.items():
        before[end] = _better(before[start] + group, before.get(end))
    for (start, end), group in reversed(groups.items()):
        after[start] = _better(group + after[end], after.get(start))
    found = [after[0]]
    spans = [span for span, group in groups.items() if group.vectors and group.score > -3]
    scores = {(a, b): gravity_score(signed[:, a:b], acc_unit) for a, b in spans}
    rivals = [(a, b) for a, b in spans if scores[a, b] > 0 and groups[a, b].vectors[0] in found[0].vectors]
    if (stir := min((moved(signed[:, a:b]) / 0.06 for a, b in rivals), default=1.0)) < 1:
        scores = {(a, b): gravity_score(signed[:, a:b], acc_unit, stir=stir) for a, b in spans}
    for (start, end), score in scores.items():
        group = groups[start, end]
        if score > NO_GRAVITY:
            # Acceleration seldom comes after a magnetometer, so each vector before it counts a little.
            acc = Parse(group.score + score - 0.25 * len(before[start].vectors), acc=group.vectors[0])
            found.append(before[start] + acc + after[end])
    return sorted(found, key=lambda parse: -parse.score)


def gravity_score(values: F64, unit: Unit | None = None, *, stir: float = 1.0) -> float:
    """How much these three columns are like an accelerometer's: 1 g throughout, and shaken as by a body.

    A `stir` below 1 says that other columns show the sensor at rest: shaking may then be a gyro's sway.
    """
    if not len(values) or not (size := gravity_size(values) or math.hypot(*values.mean(axis=0))):
        return NO_GRAVITY
    sizes = np.linalg.norm(values, axis=1)
    sizes = np.minimum(sizes, 10 * size)  # a misprint must not count for much
    swing, pull = float(sizes.std() / sizes.mean()), math.hypot(*values.mean(axis=0)) / float(sizes.mean())
    if (pull < 0.35 and swing > 0.2) or is_computed(values):
        return NO_GRAVITY  # it turns about zero, as a gyro does
    parts = np.array_split(values, min(len(values) // 24 + 1, 4))
    drift = float(np.log([gravity_size(part) or size / 2 for part in parts]).std())
    is_given, unit = bool(unit), unit or min(USUAL_UNITS, key=lambda unit: abs(math.log(in_g(size, unit))))
    error, slack = math.hypot(math.log(in_g(size, unit)), drift), 0.05 + 0.25 * min(swing, 0.7)
    # Other vectors may have any of these sizes too, except a steady 9.8, so the fit alone says little.
    fit = 2.5 - 2.5 * math.log1p((error / slack) ** 2 / 4) + 3.0 * (unit == MPS2 and error < 0.08)
    fit -= 1.0 * (not is_given and unit not in (G, MPS2, MG) and (values % 1).any())  # counts are whole
    # A magnetometer's size changes slowly if at all, and a resting gyro's only by noise.
    rhythm = _rhythm(sizes)
    life = 1.7 * math.log1p(min(swing, 0.25) * rhythm / 0.02) * math.exp(-((drift / (swing / 2 + 1e-9)) ** 2))
    life *= stir * math.exp(-((error / 0.07) ** 2)) if stir < 1 else 1.0
    noise = math.log1p(max(swing - 0.03, 0.0) * (1 - rhythm) / 0.1)
    return max(fit + life * min(pull / 0.9, 1.0) ** 4 - noise, NO_GRAVITY)


def is_computed(values: F64) -> bool:
    """Whether a vector turns while its size stays exactly as it is, as an estimate of gravity does."""
    sizes = np.linalg.norm(values, axis=1)
    return bool(sizes.std() < min(5e-4, moved(values) / 50) * sizes.mean())


def moved(values: F64) -> float:
    """How far a vector strays, as a share of its mean."""
    return float(np.linalg.norm(values.std(axis=0))) / (math.hypot(*values.mean(axis=0)) + 1e-30)


def _rhythm(sizes: F64) -> float:
    """0 for noise, and 1 for a signal that is plainly like itself a few rows on."""
    swings = sizes - sizes.mean()
    if len(sizes) < 12 or not (power := float(swings @ swings)):
        return 0.0
    likeness = max(abs(float(swings[lag:] @ swings[:-lag])) for lag in range(1, 9)) / power
    return min(max(likeness - 2 / math.sqrt(len(sizes)), 0.0) / 0.25, 1.0)


def smoothness(values: F64) -> float:
    """Near 1 if each row is like the one before it, and near 0 for noise."""
    power = float(values.var(axis=0).sum()) if len(values) > 2 else 0.0
    return max(1 - float(np.diff(values, axis=0).var(axis=0).sum()) / (2 * power), 0.0) if power else 0.0


def is_unsigned(values: F64) -> np.ndarray:
    """Which columns could be 16-bit counts, printed without their sign."""
    return np.asarray(((values >= 0) & (values < 2**16) & (values % 1 == 0)).all(axis=0))


def modulus(values: F64) -> int:
    """The power of two at which these unsigned counts wrap: 2**16, unless they are seen to wrap sooner."""
    top = 2 ** math.ceil(math.log2(values.max() + 1))
    return (
        top if top >= 1024 and np.count_nonzero(np.abs(np.diff(values, axis=0)) > 0.85 * top) > 1 else 2**16
    )


def as_signed(values: F64) -> F64:
    return np.where(is_unsigned(values) & (values >= 2**15), values - 2**16, values)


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
    return round(float((np.minimum(np.abs(steps - usual), usual) / usual).mean()), 1)


def advances(ticks: F64, least_share: float) -> bool:
    """Whether more than this share of steps rise, and few fall: a wrap or a misprint, not a temperature."""
    steps = np.diff(ticks)
    if not steps.any():  # a clock of whole seconds may not have moved yet; an id never will
        return len(ticks) == 1 or (1 < len(ticks) < 256 and calendar_tick_s(ticks) is not None)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(4 * falls < rises and (rises > least_share * len(steps) or calendar_tick_s(ticks)))


def clock_score(ticks: F64) -> float:
    """Above 0 if this column advances like a clock or a counter. A smooth signal does so only for a while."""
    if _is_shuffled_clock(ticks):
        ticks = np.unique(ticks)
    if len(ticks) < 2 or not advances(ticks, 0.2):
        return 0.0
    if calendar_tick_s(ticks):
        return 9.0
    steps = np.diff(ticks)
    is_even = unevenness(ticks) <= 0.1 and median_of_rows(
        np.abs(np.diff(steps, prepend=0))
    ) <= 0.1 * median_of_rows(steps)
    early, late = (median_of_rows(part) for part in (steps[: len(steps) // 4 + 1], steps[-len(steps) // 4 :]))
    is_curved = (
        (ticks % 1).any() and abs(early - late) > 0.15 * abs(early) and smoothness(steps[:, None]) > 0.5
    )
    if is_curved or (np.mean(steps < 0) > 0.03 and not is_even):
        return 0.0
    return min(np.count_nonzero(steps > 0) / 40, 3.0) + (3.0 if is_even else 0.0)


def _is_shuffled_clock(ticks: F64) -> bool:
    """Whether these are a clock's even steps, of which a few came late, as datagrams do."""
    steps = np.diff(ticks)
    if len(steps) < 7 or not 0 < np.count_nonzero(steps < 0) < 0.3 * len(steps) or (ticks % 1).any():
        return False
    sorted_steps = np.diff(np.unique(ticks))
    usual = median_of_rows(sorted_steps)
    is_even = np.mean(np.abs(sorted_steps - usual) <= 0.1 * usual) >= 0.6
    return bool(usual >= 4 and is_even and len(sorted_steps) >= 0.7 * len(steps))


def _mostly(passed: Sequence[bool]) -> bool:
    return 2 * sum(passed) > len(passed)


def _better(parse: Parse, other: Parse | None) -> Parse:
    return parse if other is None or parse.score > other.score else other


def _single_score(column: F64) -> float:
    """An id, a label or a temperature stands alone. A column that moves like an axis seldom does."""
    level, spread = abs(float(column.mean())), float(column.std())
    if np.count_nonzero(np.diff(column)) < len(column) / 10 or (12 < level < 50 and spread < 0.6):
        return 0.0
    return -1.5 if spread < 0.02 * level else -3.0


def _vector_score(values: F64, decimals: np.ndarray) -> float:
    """The axes of one sensor are printed alike, and are about as rough as each other."""
    rough = np.abs(np.diff(values, axis=0)).mean(axis=0) + 0.3 * 10.0 ** -np.minimum(decimals, 9)
    unlike = min(1.5 * max(math.log(rough.max() / rough.min() / 2.5), 0.0), 8.0)
    if np.ptp(decimals):
        unlike += 4.0 if decimals.min() == 0 else 1.0
    return 1.0 - unlike


def _is_quaternion(values: F64, decimals: np.ndarray) -> bool:
    """Its size is 1 to the last digit, which no measured vector's is."""
    sizes = np.linalg.norm(values, axis=1)
    usual, slack = median_of_rows(sizes), 3e-4 + 10.0 ** -min(decimals.max(), 9)
    return bool(
        decimals.max() > 0 and abs(usual - 1) < 0.01 and np.mean(np.abs(sizes - usual) < slack) > 0.95
    )
