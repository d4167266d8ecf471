"""Works out a stream's schema from its column names and its first rows."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_har.sensors.decoder import Layout
from edge_har.sensors.formats.text.columns import (
    FirstRows,
    advances,
    calendar_tick_s,
    gravity_starts,
    gyro_start,
    time_columns,
    unevenness,
)
from edge_har.sensors.formats.text.names import (
    GRAVITY,
    LINEAR,
    fine_tick_s,
    implied_units,
    is_counter,
    is_from_ios,
    is_time,
    stated_rate_hz,
    tick_s_of,
    with_kinds,
)
from edge_har.sensors.formats.text.schema import Schema
from edge_har.signal.samples import ACC, GYRO
from edge_har.signal.triples import Triple, find_triples
from edge_har.signal.units import MPS2

_LABEL = re.compile(r"(?i)label|activity|class")
_DEVICE = re.compile(r"(?i)device ?_?(name|id)|设备名称")
_SKIP = ("", "-", "_", "skip")
_LEAST_UNNAMED_ROWS = 15
_MOST_UNNAMED_ROWS = 62
_DAY_S = 86400


def find_schema(
    first: FirstRows, context: Sequence[str], *, has_header: bool, is_final: bool
) -> Schema | None:
    """None if more rows are needed, or these hold no readings."""
    names = first.names
    label = next((i for i, name in enumerate(names) if _LABEL.fullmatch(name)), None)
    triples = with_kinds(find_triples(names), first, context)
    in_triples = {column for triple in triples for column in triple.columns}
    free = [i for i in first.numeric if i not in in_triples and i != label]
    rising = [i for i in free if advances(first.column(i), 0.45 if len(names[i]) == 1 else 0.0)]
    times = first.clocks + [i for i in rising if is_time(names[i])]
    counters = [i for i in rising if is_counter(names[i])]
    unnamed = [i for i in free if i not in times + counters and first.is_full(i)]
    if not triples and not has_header and unnamed:
        if len(first.finite(unnamed)) < (2 if is_final else _LEAST_UNNAMED_ROWS):
            return None
        times += [unnamed[i] for i in time_columns(first.finite(unnamed))]
        placed = _by_position(first, [i for i in unnamed if i not in times], context, is_final)
        if placed is None:
            return None
        triples = placed
    schema = _with_channels(first, triples, {*times, *counters, label})
    if schema is None:
        return None
    schema.label = label
    _add_time(schema, first, times or counters)
    _add_device(schema, first)
    steps = np.sort(np.diff(first.column(schema.time))) if schema.time is not None else np.empty(0)
    acc_unit, gyro_unit = implied_units(names, has_header, steps[len(steps) // 2] if len(steps) else None)
    schema.layout = replace(
        schema.layout,
        acc_unit=schema.layout.acc_unit or acc_unit,
        gyro_unit=schema.layout.gyro_unit or gyro_unit,
        rate_hz=stated_rate_hz(context),
        is_inverted=is_from_ios(names),
    )
    if has_header and acc_unit == MPS2 and list(names[:4]) == ["t", *ACC] and names[-1] == "label":
        schema.layout = replace(schema.layout, is_recording=True, units_are_claims=False)
    return schema


def _is_named(name: str) -> bool:
    return name not in _SKIP and not name.startswith("#")


def _by_position(
    first: FirstRows, columns: list[int], context: Sequence[str], is_final: bool
) -> list[Triple] | None:
    """The sensors in columns whose names say nothing; None while that is in doubt and more rows may come."""
    if len(columns) < 3:
        return []
    values = first.finite(columns)
    starts = gravity_starts(values)
    if starts != [0] and len(columns) > 3 and len(values) < _MOST_UNNAMED_ROWS and not is_final:
        return None
    if not starts and _is_named(first.names[columns[0]]):
        return []  # a user's own channels
    acc = starts[0] if starts else 0
    triple = Triple("acc", tuple(columns[acc : acc + 3]))
    if (gyro := gyro_start(values, acc)) is not None:
        return [triple, Triple("gyro", tuple(columns[gyro : gyro + 3]))]
    return with_kinds([replace(triple, kind="")], first, context)


def _best(triples: Sequence[Triple], kind: str) -> Triple | None:
    """The triple of this kind with the plainest name. Several as plain are a user's own channels."""
    own = [t for t in triples if t.kind == kind and not (t.site and t.stem.endswith(("a", "g")))]
    ranked = sorted(own, key=lambda triple: len(triple.stem))
    if len(ranked) > 1 and not re.fullmatch(r"[ag]|gf|acc|accel\w{0,8}|gyr\w{0,6}|", ranked[0].stem):
        return None
    return ranked[0] if ranked else None


def _with_channels(first: FirstRows, triples: Sequence[Triple], taken: set[int | None]) -> Schema | None:
    acc, linear, gravity, gyro = (_best(triples, kind) for kind in ("acc", "linear", "gravity", "gyro"))
    added = gravity.columns if linear and gravity and not acc else ()
    main = acc or linear or gravity
    channels: dict[str, int] = {}
    if main:
        channels.update(
            zip(ACC if acc or added else LINEAR if linear else GRAVITY, main.columns, strict=True)
        )
    if gyro:
        channels.update(zip(GYRO, gyro.columns, strict=True))
    taken = taken | {*channels.values(), *added}
    for i in first.numeric:
        name = first.names[i]
        if (
            i not in taken
            and _is_named(name)
            and name.lower() not in ACC + GYRO
            and not _DEVICE.fullmatch(name)
        ):
            channels.setdefault(name, i)
    if not channels:
        return None
    acc_unit, gyro_unit = (triple.unit if triple else None for triple in (main, gyro))
    layout = Layout(tuple(channels), acc_unit, gyro_unit, units_are_claims=True)
    return Schema(layout, list(channels.values()), added)


def _add_time(schema: Schema, first: FirstRows, candidates: Sequence[int]) -> None:
    """Take the steadiest clock, and the calendar time from any column that has it."""
    ticks = {i: column for i in candidates if len(column := first.column(i))}
    if not ticks:
        return
    calendars = {i: tick_s for i in ticks if (tick_s := calendar_tick_s(ticks[i]))}
    units_s = {
        i: 1.0
        if i in first.clocks
        else calendars.get(i) or tick_s_of(first.names[i]) or fine_tick_s(first, i)
        for i in ticks
    }

    def rank(i: int) -> tuple[bool, float, bool]:
        is_count = units_s[i] is None and bool(np.mean(np.diff(ticks[i], prepend=ticks[i][0] - 1) == 1) > 0.7)
        return is_count, unevenness(ticks[i]), i in first.clocks

    schema.time = time = min(ticks, key=rank)
    schema.time_is_clock = time in first.clocks
    calendar = None
    for i in sorted(calendars, key=first.clocks.__contains__):  # a written time may be in any zone
        if calendar is None and len(pairs := first.finite([time, i])):
            calendar = float(pairs[0, 0]), float(pairs[0, 1]) * calendars[i]
    wrap_ticks = _DAY_S if schema.time_is_clock and time not in calendars else None
    schema.layout = replace(schema.layout, tick_s=units_s[time], wrap_ticks=wrap_ticks, calendar=calendar)


def _add_device(schema: Schema, first: FirstRows) -> None:
    """An export may interleave several sensors. Keep to the first."""
    for i, name in enumerate(first.names):
        # A header in another encoding hides the name, but WitMotion's device names give the column away.
        if _DEVICE.fullmatch(name) or ("\ufffd" in name and first.cells[i][0].strip().startswith("WT")):
            devices = list(dict.fromkeys(cell.strip() for cell in first.cells[i]))
            schema.device = i, devices[0]
            if len(devices) > 1:
                schema.layout = replace(
                    schema.layout, note=f"of several devices, only {devices[0]!r} is read"
                )
