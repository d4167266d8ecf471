"""What the names of columns say, and what those of well-known sketches and apps imply."""

import re
from collections.abc import Sequence
from dataclasses import replace

from edge_har.sensors.formats.text.columns import FirstRows, has_gravity
from edge_har.signal.samples import ACC, GYRO
from edge_har.signal.triples import Triple, kind_of, words_of
from edge_har.signal.units import DEG_S, MG, MPS2, RAD_S, G, Unit, counts_per_dps, counts_per_g

LINEAR = ("linear_x", "linear_y", "linear_z")
GRAVITY = ("gravity_x", "gravity_y", "gravity_z")

_TICKS_S = {
    r"ns|nanos(econds?)?": 1e-9,
    r"[uµμ]s(ec)?|micros(econds?)?": 1e-6,
    r"ms(ec)?|millis(econds?)?": 1e-3,
    r"s|secs?|seconds?": 1.0,
}
_TIME = r"t|ts|.*time(stamp)?s?|stamp|epoch|elapsed|clock|zeit|temps|tiempo|millis|micros|[mun]s|sec(ond)?s"
_COUNTER = r"n|i|count(er)?|index|sample|seq(uence)?|packet|frame"
_NOT_MOTION = r"yaw|pitch|roll|heading|temp|abs|total|^(ypr|q?[wxyz]|q\d|at|wt|tgf)$"


def is_time(name: str) -> bool:
    return any(re.fullmatch(_TIME, word) for word in words_of(name))


def is_counter(name: str) -> bool:
    return any(re.fullmatch(_COUNTER, word) for word in words_of(name))


def tick_s_of(name: str) -> float | None:
    words = words_of(name)
    return next((s for pattern, s in _TICKS_S.items() if any(re.fullmatch(pattern, w) for w in words)), None)


def why_no_acceleration(channels: Sequence[str]) -> str | None:
    """Why these channels are of no use. Unfamiliar ones pass: a user's own model may name them."""
    if tuple(channels[:3]) == ACC:
        return None
    if tuple(channels[:3]) in (LINEAR, GRAVITY):
        what = "acceleration with gravity removed" if channels[0] in LINEAR else "gravity alone"
        return (
            f"It holds {what}. Use acceleration with gravity: TotalAcceleration.csv or the whole export of "
            'Sensor Logger, "Acceleration with g" in phyphox, or gFx, gFy, gFz in Physics Toolbox.'
        )
    if all(
        name in GYRO or kind_of(name) in ("mag", "other") or re.search(_NOT_MOTION, "".join(words_of(name)))
        for name in channels
    ):
        return (
            f"It holds {', '.join(channels[:6])} and no acceleration. Turn acceleration on at the source, "
            "give the folder that has the accelerometer's file too, or name the columns with --columns."
        )
    return None


# Patterns that must each match a name, then the units of acceleration and rotation. The first match wins.
# Case matters where it is all that sets a sketch apart from any other.
_TOOLBOX = r"(?i)g[ _]?f[ _]?x\b.*"
_SENSOR_LOGGER = r"(?i)seconds[ _]?elapsed"
_UNITS: list[tuple[tuple[str, ...], Unit | None, Unit]] = [
    ((r"(?i)ax", r"(?i)output_hz|imu_degc|rtctime"), MG, DEG_S),  # OpenLog Artemis
    (("aX", "gX"), G, DEG_S),  # Arduino IMU_Capture
    (("AccelX", "GyroX"), MPS2, RAD_S),  # Adafruit plotter
    (("a x", "g x"), counts_per_g(16384), counts_per_dps(131)),  # i2cdevlib
    (("Acc_X", "Gyr_X"), MPS2, RAD_S),  # Xsens
    ((_TOOLBOX,), G, RAD_S),  # Physics Toolbox
    ((_SENSOR_LOGGER,), None, RAD_S),
    ((r"userAcceleration\.x", r"rotationRate\.x"), G, RAD_S),  # Core Motion
]
_RECORDING = {"t", "ax", "ay", "az"}
_STATED_RATE = re.compile(r"(?i)(?:sampl\w+|update)[ _]?(?:rate|frequency)\D{0,4}(\d{1,5}(?:\.\d+)?) ?Hz")


def implied_units(
    names: Sequence[str], has_header: bool, step: float | None
) -> tuple[Unit | None, Unit | None]:
    """`step` is the time column's usual advance: a recording's is in seconds, a sketch's seldom."""
    for needed, acc_unit, gyro_unit in _UNITS:
        if all(_has(names, pattern) for pattern in needed):
            return acc_unit, gyro_unit
    if has_header and _RECORDING.issubset(name.lower() for name in names) and (step or 0) < 1:
        return MPS2, RAD_S
    return None, None


def with_kinds(triples: Sequence[Triple], first: FirstRows, context: Sequence[str]) -> list[Triple]:
    """Settle what the names leave open. `context` is the file's name, then the lines above the rows."""
    if _has(first.names, _TOOLBOX) or _has(first.names, r"(?i)a[ _]?t(otal)? ?\(m/s.*"):
        triples = [replace(triple, kind="linear") if triple.stem == "a" else triple for triple in triples]
    unknown = [triple for triple in triples if not triple.kind]
    if len(unknown) != 1 or any(triple.kind in ("acc", "linear") for triple in triples):
        return list(triples)
    kind = _lone_kind(unknown[0], first, context)
    return [triple if triple.kind else replace(triple, kind=kind) for triple in triples]


def _lone_kind(triple: Triple, first: FirstRows, context: Sequence[str]) -> str:
    is_pulled = has_gravity(first.finite(triple.columns))
    if triple.stem:
        return "acc" if is_pulled or triple.unit else ""
    if any(re.match(r"(?i)gyro\w* in ", line) for line in context[1:]):  # Arduino's SimpleGyroscope
        return "gyro"
    if _has(first.names, _SENSOR_LOGGER) and re.fullmatch(r"(?i)(watch)?accelerometer\W.*", context[0]):
        return "linear"
    # A name counts if it is only the sensor's; "gyro test.csv" counts only if the data agrees.
    words = re.findall(r"(?i)(?:linear|user|earth)[ _]?acc\w*|(?:acc|gyr|grav|mag|orient)[a-z]*", context[0])
    is_exact = len(words) == 1 and context[0].rpartition(".")[0] == words[0]
    return kind_of(words[0]) if len(words) == 1 and (is_exact or not is_pulled) else "acc"


def fine_tick_s(first: FirstRows, column: int) -> float | None:
    """Xsens's SampleTimeFine counts at 10 kHz, except on the DOT, where it is plain microseconds."""
    ticks = first.column(column)
    return (
        1e-4 if first.names[column] == "SampleTimeFine" and ticks[-1] - ticks[0] < 1500 * len(ticks) else None
    )


def is_from_ios(names: Sequence[str]) -> bool:
    return _has(names, r"(userAcceleration|accelerometerAcceleration|motionUserAcceleration).*")


def stated_rate_hz(lines: Sequence[str]) -> float | None:
    return next((float(match[1]) or None for line in lines if (match := _STATED_RATE.search(line))), None)


def _has(names: Sequence[str], pattern: str) -> bool:
    return any(re.fullmatch(pattern, name) for name in names)
