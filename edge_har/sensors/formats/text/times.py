"""Chooses a stream's clock among its columns, and its unit where the rows show it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_har.arrays import F64
from edge_har.sensors.formats.text.columns import Doubt, Look, calendar_tick_s, smoothness, unevenness
from edge_har.sensors.formats.text.names import tick_s_of
from edge_har.sensors.formats.text.schema import Schema
from edge_har.signal.units import TICKS_S

_DAY_S = 86400
_SLOWEST_HZ, _FASTEST_HZ = 1.5, 1500.0  # a thousand apart, as the units are


def add_time(schema: Schema, look: Look, candidates: Sequence[int], *, must_know: bool) -> str:
    """Take the steadiest clock, and the calendar time from any column that has it. Returns the reason.

    `must_know` is for a stream in which neither a flag nor arrival can settle the clock's unit.
    """
    ticks = {i: column for i in candidates if len(column := look.column(i))}
    if not ticks:
        return ""
    calendars = {i: tick_s for i in ticks if (tick_s := calendar_tick_s(ticks[i]))}
    for i in ticks:
        if calendars.get(i, 1) == 1 and (fraction_s := _fraction_s(look, i)):
            schema.time, schema.fraction, schema.time_is_clock = i, (i + 1, fraction_s), i in look.clocks
            schema.layout = replace(
                schema.layout, tick_s=1.0, calendar=(0.0, 0.0) if i in calendars else None
            )
            return "it counts seconds, and the next column their fraction"
    units_s = {i: 1.0 if i in look.clocks else calendars.get(i) or tick_s_of(look.names[i]) for i in ticks}
    known = [i for i in ticks if i in calendars or i in look.clocks]

    def rank(i: int) -> tuple[bool, bool, float, bool]:
        is_count = units_s[i] is None and bool(np.mean(np.diff(ticks[i], prepend=ticks[i][0] - 1) == 1) > 0.7)
        is_warm = (
            units_s[i] is None and 12 < ticks[i][0] < 50 and bool(np.ptp(ticks[i]) < 2 and ticks[i][0] % 1)
        )
        is_belied = i not in known and any(_disagree(ticks[i], ticks[k] * (units_s[k] or 1)) for k in known)
        return is_count, is_belied or is_warm, unevenness(ticks[i]), i in look.clocks

    schema.time = time = min(ticks, key=rank)
    schema.time_is_clock = time in look.clocks
    calendar = None
    for i in sorted(calendars, key=look.clocks.__contains__):  # a written time may be in any zone
        if calendar is None and len(pairs := look.finite([time, i])):
            calendar = float(pairs[0, 0]), float(pairs[0, 1]) * calendars[i]
    wrap_ticks = _DAY_S if schema.time_is_clock and time not in calendars else None
    tick_s = units_s[time] if time in known else _tick_s(look, schema, ticks[time], units_s[time], must_know)
    schema.layout = replace(schema.layout, tick_s=tick_s, wrap_ticks=wrap_ticks, calendar=calendar)
    if rank(time)[0]:
        return "it counts the samples"
    return (
        f"it is the steadiest of {len(ticks)} columns that rise"
        if len(ticks) > 1
        else "it rises like a clock"
    )


def usual_step(ticks: F64) -> float:
    steps = np.sort(np.diff(ticks))
    return float(steps[len(steps) // 2]) if len(steps) else 0.0


def _fraction_s(look: Look, seconds: int) -> float | None:
    """The unit of the next column, if it runs up within each second of this one, as in a ROS stamp."""
    if seconds + 1 not in look.numeric or len(pairs := look.finite([seconds, seconds + 1])) < 5:
        return None
    whole, part = np.diff(pairs, axis=0).T
    is_named = look.names[seconds + 1].lower().endswith(("nsec", "nsecs", "nanosec"))
    if (
        (pairs % 1).any()
        or pairs[:, 1].min() < 0
        or np.mean(whole == 0) < 0.5
        or (part[whole == 0] <= 0).any()
    ):
        return None
    if is_named or not whole.any():
        return 1e-9 if is_named else None
    top = pairs[:, 1].max()
    unit_s = next((unit_s for unit_s in (1e-3, 1e-6, 1e-9) if 0.6 < top * unit_s < 1), None)
    return unit_s if (part[whole == 1] < 0).all() else None


def _disagree(ticks: F64, times_s: F64) -> bool:
    """Whether a believable clock ran for seconds, and these ticks did not keep up with it in any unit."""
    span_s, span = times_s[-1] - times_s[0], usual_step(ticks) * (len(ticks) - 1)
    if span_s < max(len(times_s) / 1000, 2.0) or np.diff(times_s).max() > span_s / 4:
        return False
    return not any(0.8 < span * unit_s / span_s < 1.25 for unit_s in TICKS_S.values())


def _tick_s(look: Look, schema: Schema, ticks: F64, named_s: float | None, must_know: bool) -> float | None:
    """Motion is smooth when sampled fast and rough when sampled slowly, which tells units a thousand apart.

    None leaves it to the rate that each unit would give and, in a live stream, to arrival.
    """
    step, motion = usual_step(ticks), look.finite(schema.channels[:3])
    if look.names[schema.time or 0] == "SampleTimeFine":  # Xsens counts at 10 kHz, and its DOT at 1 MHz
        return 1e-4 if step < 1500 else 1e-6
    if step <= 0 or step == 1 or len(motion) < 32:
        return named_s
    smooth = smoothness(motion)
    if named_s:
        rate_hz = 1 / named_s / step
        return None if rate_hz > 20_000 or (rate_hz < _SLOWEST_HZ and smooth > 0.8) else named_s
    guess_s = min((s for s in TICKS_S.values() if step * s * _FASTEST_HZ >= 1), default=1.0)
    if guess_s == 1 or step * guess_s > 0.01:
        return None
    is_shaken = np.linalg.norm(motion.std(axis=0)) > 0.1 * np.linalg.norm(motion.mean(axis=0))
    if smooth > 0.8 or (smooth < 0.3 and is_shaken):
        return guess_s if smooth > 0.8 else guess_s * 1000
    if must_know and step * guess_s < 1 / 600:
        rate_hz = 1 / step / guess_s
        raise Doubt(f"Its times fit both {rate_hz:.0f} Hz and {rate_hz / 1000:.2g} Hz. Give --time-unit.")
    return None
