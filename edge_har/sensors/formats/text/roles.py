"""Chooses how to read a stream's columns: names propose, and the values decide."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge_har.arrays import F64
from edge_har.sensors.calibration.turning import FASTEST_RAD_S
from edge_har.sensors.decoder import Choice, Layout
from edge_har.sensors.formats.text import columns as numbers
from edge_har.sensors.formats.text import names as words
from edge_har.sensors.formats.text.columns import Doubt, Look, gravity_score
from edge_har.sensors.formats.text.interleaving import find_sensors, is_alternating
from edge_har.sensors.formats.text.schema import Schema
from edge_har.sensors.formats.text.times import add_time, usual_step
from edge_har.sensors.overrides import Overrides
from edge_har.signal.body import sensors_in
from edge_har.signal.samples import ACC, GYRO
from edge_har.signal.triples import Triple, find_triples, kind_of, several_sensors, sites_of
from edge_har.signal.units import MPS2

_LEAST_UNNAMED_ROWS = 15
_FULL_ROWS = 100  # fewer may show only a moment of one step, so a choice from them must win by more
_CLEAR = 1.5  # the least lead over the next reading
_SURE = 4.5  # a gravity score that only an accelerometer gets


@dataclass(frozen=True, slots=True)
class Context:
    """What is known of the rows besides their names and values."""

    overrides: Overrides
    file_name: str | None  # None for a live stream
    lines: Sequence[str] = ()  # the lines above the rows, the nearest first
    has_header: bool = False


class SeveralSensors(Doubt):
    pass


@dataclass(frozen=True, slots=True)
class _Motion:
    """Where the acceleration and rotation are, and why."""

    main: Triple | None = None
    why: str = ""
    gravity: Triple | None = None  # to be added to `main`
    gyro: Triple | None = None
    clocks: Sequence[int] = ()
    note: str = ""


def choose(look: Look, context: Context, *, is_last: bool) -> Schema:
    """`is_last` says that no longer look will follow."""
    look, device, note = _one_sensor(look, context.overrides.sensor)
    names, sensor = look.names, None if device else context.overrides.sensor
    label = next((i for i, name in enumerate(names) if words.is_label(name)), None)
    triples = words.with_kinds(find_triples(names), look, [context.file_name or "", *context.lines])
    taken = {label, device and device[0], *(column for triple in triples for column in triple.columns)}
    free = [i for i in look.numeric if i not in taken]
    named = [i for i in free if words.is_time(names[i]) or words.is_counter(names[i])]
    clocks = [i for i in named if _is_clock(look.column(i), names[i])]
    if not clocks:  # a file with its newest row first, which the timer refuses by name
        clocks = [i for i in named if words.is_time(names[i]) and (np.diff(look.column(i)) < 0).all()]
    free = [i for i in free if i not in clocks and len(look.column(i)) > 0.8 * len(look.rows)]
    if any(triple.kind in ("acc", "linear", "gravity") for triple in triples) or sensor:
        motion = _by_name(look, triples, sensor, context.overrides)
    else:
        unnamed = [i for i in free if not context.has_header or words.says_nothing(names[i])]
        motion = _by_place(look, unnamed, context, is_last) if len(unnamed) >= 3 else _Motion()
        motion = replace(motion, gyro=_first(triples, "gyro") or motion.gyro)
    clocks += look.clocks
    schema = _schema(look, motion, {*clocks, *motion.clocks, label, device and device[0]})
    others = [i for i in free if i not in schema.channels[: 3 * bool(motion.main) + 3 * bool(motion.gyro)]]
    if not motion.clocks and not any(i in look.clocks or words.is_time(names[i]) for i in clocks):
        clocks += [i for i in others if context.has_header and numbers.clock_score(look.column(i)) > 5]
    is_told = context.file_name is None or context.overrides.tick_s or context.overrides.rate_hz
    why_time = add_time(schema, look, [*clocks, *motion.clocks], must_know=not is_told)
    schema.label, schema.device, schema.is_chosen = label, device, bool(note or context.overrides.sensor)
    _add_statements(schema, look, context)
    roles = [
        (
            "acceleration",
            motion.main and motion.main.kind in words.CHANNELS and motion.main.columns,
            motion.why,
        ),
        ("gravity", motion.gravity and motion.gravity.columns, "it is added to the acceleration"),
        (
            "rotation",
            motion.gyro and motion.gyro.columns,
            "by name" if motion.gyro and motion.gyro.stem else "by place",
        ),
        ("time", schema.time is not None and (schema.time,), why_time),
        ("label", label is not None and (label,), "by name"),
    ]
    choices = (Choice(role, tuple(i + 1 for i in at), look.title(at), why) for role, at, why in roles if at)
    schema.layout = replace(schema.layout, choices=tuple(choices), note=note or motion.note)
    return schema


def is_sure(look: Look, schema: Schema, overrides: Overrides) -> bool:
    """Whether this schema's acceleration is so plain that it may replace an earlier choice."""
    values = numbers.as_signed(look.finite(schema.channels[:3]))
    return schema.layout.channels[:3] == ACC and gravity_score(values, overrides.acc_unit) > _SURE


def _one_sensor(look: Look, wanted: str | None) -> tuple[Look, tuple[int, str] | None, str]:
    """The rows of one sensor, the column and text that mark them, and a note if others are left out."""
    column, sensors = find_sensors(look) or (0, [])
    if len(sensors) < 2 and is_alternating(look):
        raise SeveralSensors(
            "Its rows come from several sensors in turn. Print each sensor's id in its rows."
        )
    if not sensors or (wanted and len(sensors) == 1 and sites_of(find_triples(look.names))[1:]):
        return look, None, ""
    # A column may name the kind of each row, and then only one kind is acceleration.
    fitting = [name for name in sensors if kind_of(name) == "acc"] or sensors
    if wanted:
        fitting = [name for name in sensors if name.casefold() == wanted.casefold()] or [wanted] * (
            len(sensors) == 1
        )
    if len(fitting) != 1:
        raise SeveralSensors(several_sensors(sensors))
    rows = [row for row in look.rows if row[column].strip() == fitting[0]]
    look = Look(look.names, rows) if 0 < len(rows) < len(look.rows) else look
    return look, (column, fitting[0]), f"only the rows of {fitting[0]} are read" if sensors[1:] else ""


def _is_clock(ticks: F64, name: str) -> bool:
    """A `T` may be a temperature. A longer name is believed even if every other time is misprinted."""
    if len(name) == 1:
        return numbers.advances(ticks, 0.0 if name == "t" and not (ticks % 1).any() else 0.45)
    return numbers.advances(ticks, 0.0) or (len(ticks) > 4 and numbers.advances(ticks[::2], 0.9))


def _first(triples: Sequence[Triple], kind: str) -> Triple | None:
    """The triple of this kind with the plainest name."""
    return min((t for t in triples if t.kind == kind), key=lambda triple: len(triple.stem), default=None)


def _by_name(look: Look, triples: Sequence[Triple], sensor: str | None, overrides: Overrides) -> _Motion:
    sites, note = sites_of(triples), ""
    if sensor:
        fitting = [site for site in sites if site.replace("_", "") == re.sub(r"[\W_]", "", sensor.lower())]
        if not fitting:
            raise SeveralSensors(f"It holds no sensor {sensor!r}. {several_sensors(sites)}")
        sites = fitting + [site for site in sites if site not in fitting]
    elif len(sites) > 1:
        if "" not in sites:
            return _Motion()  # each stays a channel of its own, for a model that names them all
        sites.sort(key=bool)
        note = f"it also holds {', '.join(sites[1:])}, which --sensor chooses"
    triples = [t for t in triples if t.site not in sites[1:]]
    triples = sorted(triples, key=lambda triple: triple.site not in sites[:1])
    own = [t for t in triples if t.site in sites[:1] or len(sites) < 2]
    acc, linear, gravity, gyro = (_first(own, kind) for kind in ("acc", "linear", "gravity", "gyro"))
    if (main := acc or linear) is None:
        return _Motion(gravity, "by name", gyro=gyro)

    def score(triple: Triple) -> float:
        return gravity_score(numbers.as_signed(look.finite(triple.columns)), overrides.acc_unit)

    if gravity and not _holds(look, main, gravity):
        return _Motion(replace(main, kind="acc"), "by name, without gravity", gravity, gyro, note=note)
    if len(look.rows) >= _FULL_ROWS / 2 and not overrides.columns:
        if acc is None and score(main) > _SURE:
            why = "it holds gravity, though its name says not"
            return _Motion(replace(main, kind="acc"), why, gyro=gyro, note=note)
        if acc and score(acc) <= numbers.NO_GRAVITY:
            for other in own:
                if other.kind in ("acc", "gyro") and score(other) > _SURE + 1:
                    why = f"it holds gravity, and {look.title(acc.columns)} do not"
                    gyro = replace(acc, unit=None) if other is gyro else gyro
                    return _Motion(replace(other, kind="acc", unit=None), why, gyro=gyro, note=note)
    why = "by name, and it holds gravity" if score(main) > 0 else "by name"
    return _Motion(main, why, gyro=gyro, note=note)


def _holds(look: Look, acc: Triple, gravity: Triple) -> bool:
    """Whether this acceleration has the gravity beside it in it already."""
    both = look.finite(acc.columns + gravity.columns)
    sizes = np.linalg.norm(both[:, :3], axis=1) * np.linalg.norm(both[:, 3:], axis=1)
    if not sizes.any():
        return acc.kind == "acc" and not both[:, 3:].any()
    along = float(np.sum(both[:, :3] * both[:, 3:]) / sizes.sum())
    return abs(along) > 0.6 and gravity_score(both[:, :3]) > 0


def _by_place(look: Look, columns: list[int], context: Context, is_last: bool) -> _Motion:
    """The sensors in columns whose names say nothing."""
    count = len(look.finite(columns))
    if count < (2 if is_last else _LEAST_UNNAMED_ROWS):
        raise Doubt
    best, *rest = found = numbers.parses(look, columns, context.overrides.acc_unit)
    if best.score < (plain := next(parse for parse in found if not parse.acc)).score + 1:
        best = plain
    lead = best.score - max((p.score for p in rest if p.acc), default=-np.inf)
    needed = _CLEAR * (1 if count >= _FULL_ROWS else 2 if count >= _FULL_ROWS / 2 else 3)
    is_alone = len(columns) - sum(numbers.clock_score(look.column(i)) > 3 for i in best.singles) == 3
    if best.acc and lead < needed and not (is_alone or (is_last and lead >= _CLEAR)):
        rivals = [look.title(p.acc) for p in found if p.acc and best.score - p.score < needed]
        hint = ",".join(["_"] * best.acc[0] + list(ACC))
        raise Doubt(
            f"The acceleration could be in {' or in '.join(rivals)}. Name the columns with --columns, "
            f"such as --columns {hint} for the first; t names the time."
        )
    clocks = [i for i in best.singles if numbers.clock_score(look.column(i)) > 0]
    acc, vectors, why = best.acc, best.vectors, "it holds gravity" + ("" if is_alone else " best")
    if not acc:  # the first vector is passed on, to be judged stretch by stretch
        signals = tuple(i for i in columns if i not in clocks)
        if not (is_alone or is_last):
            raise Doubt
        if not words.says_nothing(look.names[columns[0]]) or context.has_header:
            return _Motion(clocks=clocks)  # a user's own channels
        if len(signals) < 3 or not (vectors or len(signals) == 3):
            raise Doubt(
                "No three of its columns are like the three axes of acceleration. Name them with --columns."
            )
        if vectors[1:] and numbers.is_computed(look.finite(vectors[0])):
            raise Doubt(
                f"It seems to hold gravity alone in {look.title(vectors[0])}. Name those columns with "
                "--columns as gravity_x,gravity_y,gravity_z, and the acceleration to add as ax,ay,az."
            )
        acc, vectors, why = vectors[0] if vectors else signals, vectors[1:], "it is the first vector"
    main = Triple("acc", acc)
    if not vectors:
        main = words.with_kinds([Triple("", acc)], look, [context.file_name or "", *context.lines])[0]
        return _Motion(gyro=main, clocks=clocks) if main.kind == "gyro" else _Motion(main, why, clocks=clocks)

    def unlikeness(vector: tuple[int, ...]) -> float:
        steadiness = 1 / (numbers.moved(numbers.as_signed(look.finite(vector))) + 1e-9)
        return (steadiness + 0.5) * (1 + abs(vector[0] - acc[0] - 1) / 3)

    # Rotation swings about zero. A wrong guess is harmless: no motion will confirm its unit.
    gyro = min(vectors, key=unlikeness)
    return _Motion(main, why, gyro=Triple("gyro", gyro), clocks=clocks)


def _schema(look: Look, motion: _Motion, taken: set[int | None]) -> Schema:
    main, gyro, channels = motion.main, motion.gyro, dict[str, int]()
    main = main if main and main.kind in words.CHANNELS else None
    for triple, names in ((main, words.CHANNELS[main.kind] if main else ()), (gyro, GYRO)):
        channels.update(zip(names, triple.columns if triple else (), strict=False))
    added = motion.gravity.columns if motion.gravity else ()
    taken = taken | {*channels.values(), *added}
    # A body's sensor may be missing at first, or its gyro, and so have only empty cells.
    of_body = {i for columns in sensors_in(tuple(look.names)).values() for i in columns if not main}
    for i in sorted({*look.numeric, *of_body}):
        name = look.names[i]
        is_own = i not in taken or re.fullmatch(
            r"\w+_[ag][xyz]( .*)?|[ag][xyz]\d+", name
        )  # a model may name it
        if is_own and words.is_named(name) and name.lower() not in ACC + GYRO:
            channels.setdefault(name, i)
    if not channels:
        raise Doubt
    layout = Layout(
        tuple(channels), main.unit if main else None, gyro.unit if gyro else None, units_are_claims=True
    )
    schema = Schema(layout, list(channels.values()), added)
    if main and len(values := look.finite(main.columns)) and numbers.is_unsigned(values).all():
        modulus = numbers.modulus(values)
        schema.unsigned = 6 if gyro and modulus == 2**16 else 3, modulus
    return schema


def _add_statements(schema: Schema, look: Look, context: Context) -> None:
    """What the names imply, and what the lines above the rows state."""
    layout, stated = schema.layout, words.stated(context.lines)
    ticks = look.column(schema.time) if schema.time is not None else np.empty(0)
    acc_unit, gyro_unit = words.implied_units(look.names, usual_step(ticks))
    is_recording = context.has_header and words.is_recording(look.names) and usual_step(ticks) < 1
    if is_recording:
        acc_unit, gyro_unit = words.RECORDING_UNITS
    if context.overrides.columns:  # names typed in imply no units
        acc_unit, gyro_unit, is_recording = None, None, False
    layout = replace(
        layout,
        acc_unit=layout.acc_unit or stated.acc_unit or acc_unit,
        gyro_unit=layout.gyro_unit or stated.gyro_unit or gyro_unit,
        rate_hz=stated.rate_hz,
        is_inverted=words.is_from_ios(look.names),
    )
    if context.file_name is not None and stated.start_s and not layout.calendar:
        if schema.time is None and stated.rate_hz:
            schema.next_row, layout = 0, replace(layout, tick_s=1 / stated.rate_hz)
        layout = replace(layout, calendar=(float(ticks[0]) if len(ticks) else 0.0, stated.start_s))
    if is_recording and layout.acc_unit == MPS2 and layout.channels[:3] == ACC:
        layout = _as_recording(layout, look, schema, is_file=context.file_name is not None)
    schema.layout = layout


def _as_recording(layout: Layout, look: Look, schema: Schema, *, is_file: bool) -> Layout:
    """A recording is taken at its word, unless no part of it could be in its units."""
    acc, is_whole = look.finite(schema.channels[:3]), schema.label is not None
    if not len(acc):
        return layout
    low, high = np.quantile(np.linalg.norm(acc, axis=1), [0.1, 0.9])
    if is_whole and (low > 60 or high < 3) and gravity_score(acc) > 0:
        return layout
    # A sketch may print the same names, though never a label, over any kind of acceleration.
    if not is_whole and not (is_file and low < 60 and high > 6 and np.linalg.norm(acc.mean(axis=0)) > 2.5):
        return layout
    gyro = look.finite(schema.channels[3:6]) if layout.channels[3:6] == GYRO else acc[:0]
    is_wild = bool(np.count_nonzero(np.abs(gyro) > FASTEST_RAD_S) > len(gyro) / 50)
    return replace(layout, is_recording=True, units_are_claims=is_wild or not is_whole)
