"""What the names of columns say, and what those of well-known sketches and apps imply."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from edge_har.sensors.formats.text.cells import clock_s, number
from edge_har.sensors.formats.text.columns import Look, as_signed, gravity_score
from edge_har.signal.samples import ACC, GYRO
from edge_har.signal.triples import Triple, kind_of, words_of
from edge_har.signal.units import (
    DEG_S,
    MG,
    MPS2,
    RAD_S,
    G,
    Unit,
    acc_unit_named,
    counts_per_dps,
    counts_per_g,
    gyro_unit_named,
)

LINEAR = ("linear_x", "linear_y", "linear_z")
GRAVITY = ("gravity_x", "gravity_y", "gravity_z")
CHANNELS = {"acc": ACC, "linear": LINEAR, "gravity": GRAVITY}
RECORDING_UNITS = MPS2, RAD_S

_TICKS_S = {
    r"ns|nanos(econds?)?": 1e-9,
    r"[uµμ]s(ec)?|micros(econds?)?": 1e-6,
    r"ms(ec)?|millis(econds?)?": 1e-3,
    r"s|secs?|seconds?": 1.0,
}
_TIME = r"t|ts|.*time(stamp)?s?|stamp|epoch|elapsed|clock|zeit|temps|tiempo|millis|micros|[mun]s|sec(ond)?s"
_COUNTER = r"n|i|count(er)?|index|sample|seq(uence)?|packet|frame"
_NOT_MOTION = r"yaw|pitch|roll|heading|temp|abs|total|^(ypr|q?[wxyz]|q\d|at|wt|tgf)$"
_STATED_RATE = re.compile(
    r"(?im)(?:(?:sampl\w+|update|output|data|measurement)[ _]?|^\W*)(?:rate|freq\w*|fs|odr)(?:\W*Hz)?\W{1,6}"
    r"(\d{1,5}(?:[.,]\d+)?)(?!\.?\d| ?[kms])"
)
_MENTIONED_RATE = re.compile(
    r"(?im)^(?:(?!filter|band|cut|pass|lpf|mag).)*?(?<![\w.,])(\d{1,5}(?:[.,]\d+)?) ?Hz"
)
_STATED_GYRO = re.compile(r"(?im)gyro\w*(?: units?| in)?\W+(deg(?:rees?)?/s|rad(?:ians?)?/s|dps)")
_TOOLBOX = r"(?i)g[ _]?f[ _]?x\b.*"
_SENSOR_LOGGER = r"(?i)(.* )?seconds[ _]?elapsed"
_ROS = r".*linear_acceleration[._/ ]x"
_WATCH = r"(.* )?rotationRateX"
# Patterns that must each match a name, then the units of acceleration and rotation. The first match wins.
# Case matters where it is all that sets a sketch apart from any other.
_UNITS: list[tuple[tuple[str, ...], Unit | None, Unit]] = [
    ((r"(?i)ax", r"(?i)output_hz|imu_degc|rtctime"), MG, DEG_S),  # OpenLog Artemis
    (("aX", "gX"), G, DEG_S),  # Arduino IMU_Capture
    (("AccelX", "GyroX"), MPS2, RAD_S),  # Adafruit plotter
    (("a x", "g x"), counts_per_g(16384), counts_per_dps(131)),  # i2cdevlib
    (("Acc_X", "Gyr_X"), MPS2, RAD_S),  # Xsens
    ((_TOOLBOX,), G, RAD_S),  # Physics Toolbox
    ((_SENSOR_LOGGER + "|.*gyroscope values x|" + _WATCH,), None, RAD_S),
    ((r"(userAcceleration\.|accelerometerAcceleration)[xX]",), G, RAD_S),  # Core Motion
    ((_ROS, r".*angular_velocity.x"), MPS2, RAD_S),
    ((r".*ArrayGyro x",), MPS2, DEG_S),  # Movesense
]


def is_named(name: str) -> bool:
    return name not in ("", "-", "_", "skip") and not name.startswith("#")


def says_nothing(name: str) -> bool:
    """Whether a name leaves open which axis of what its column is."""
    return name == "" or bool(
        re.fullmatch(r"(?i)#.*|(acc\w*?|a|axis|c|ch|col(umn)?|data|field|v|val(ue)?)[ _]?\d+", name)
    )


def is_label(name: str) -> bool:
    return name.lower() in ("label", "activity", "class")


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


def with_kinds(triples: Sequence[Triple], look: Look, context: Sequence[str]) -> list[Triple]:
    """Settle what the names leave open. `context` is the file's name, then the lines above the rows."""
    if _has(look.names, _TOOLBOX) or _has(look.names, r"(?i)a[ _]?t(otal)? ?\(m/s.*"):
        triples = [replace(triple, kind="linear") if triple.stem == "a" else triple for triple in triples]
    if _has(look.names, _ROS):  # where "linear" is only the opposite of "angular"
        triples = [replace(triple, kind="acc") if triple.kind == "linear" else triple for triple in triples]
    if any(triple.kind in ("acc", "linear") for triple in triples):
        return list(triples)
    unknown = sum(not triple.kind for triple in triples)
    return [
        t if t.kind else replace(t, kind=_kind(t, look, context if unknown == 1 else [""])) for t in triples
    ]


def _kind(triple: Triple, look: Look, context: Sequence[str]) -> str:
    is_pulled = gravity_score(as_signed(look.finite(triple.columns))) > 0
    if triple.stem:
        return "acc" if is_pulled or triple.unit else ""
    if any(re.match(r"(?i)gyro\w* in ", line) for line in context[1:]):  # Arduino's SimpleGyroscope
        return "gyro"
    if _has(look.names, _SENSOR_LOGGER) and re.fullmatch(r"(?i)(watch)?accelerometer\W.*", context[0]):
        return "linear"
    # A name counts if it is only the sensor's; "gyro test.csv" counts only if the data agrees.
    words = re.findall(r"(?i)(?:linear|user|earth)[ _]?acc\w*|(?:acc|gyr|grav|mag|orient)[a-z]*", context[0])
    is_exact = len(words) == 1 and context[0].partition(".")[0] == words[0]
    return kind_of(words[0]) if len(words) == 1 and (is_exact or not is_pulled) else "acc"


def implied_units(names: Sequence[str], step: float) -> tuple[Unit | None, Unit | None]:
    """`step` is the time column's usual advance."""
    if "SampleTimeFine" in names and step >= 1500:  # the Xsens DOT has its maker's names, but degrees
        return MPS2, DEG_S
    found = ((acc, gyro) for needed, acc, gyro in _UNITS if all(_has(names, pattern) for pattern in needed))
    return next(found, (None, None))


def is_recording(names: Sequence[str]) -> bool:
    return {"t", *ACC}.issubset(name.lower() for name in names)


def is_from_ios(names: Sequence[str]) -> bool:
    is_watch = _has(names, _WATCH) and _has(names, r"(.* )?accelerationX")
    return is_watch or _has(names, r"(userAcceleration|accelerometerAcceleration|motionUserAcceleration).*")


@dataclass(frozen=True, slots=True)
class Stated:
    rate_hz: float | None
    start_s: float | None  # Unix time
    acc_unit: Unit | None
    gyro_unit: Unit | None


def stated(lines: Sequence[str]) -> Stated:
    """What the lines above the rows say of them."""
    text = "\n".join(line[:300] for line in lines)
    rates = {
        float(rate.replace(",", ".")) for rate in _STATED_RATE.findall(text) or _MENTIONED_RATE.findall(text)
    }
    is_summed = re.search(r"Epoch Period.*[1-9]", text)  # ActiLife's counts, whose rate is not the rows'
    acc, gyro = re.search(r"acceleration in (\S+/g)", text), _STATED_GYRO.search(text)
    return Stated(
        (rates.pop() or None) if len(rates) == 1 and not is_summed else None,
        _start_s(text),
        acc_unit_named(acc[1]) if acc else None,
        gyro_unit_named(gyro[1]) if gyro else None,
    )


def without_preamble(
    rows: list[Sequence[str]], lines: Sequence[str]
) -> tuple[list[Sequence[str]], list[str]]:
    """Empatica writes its start, then its rate, in each of three columns. They are returned as statements."""
    for skipped, first in ((2, rows[0]), (1, lines[0].split(",") if lines else [])):
        if len(rows) <= skipped or {len(first), len(rows[0])} != {3}:
            continue
        start, rate = ({cell.strip() for cell in row} for row in (first, rows[skipped - 1]))
        if len(start) == len(rate) == 1 and 1 <= (rate_hz := number(*rate) or 0) <= 1000:
            start_s = number(*start) or clock_s(f"{min(start)}Z") or 0
            if 1e9 < start_s < 4e9:
                return rows[skipped:], [
                    f"start {start_s:f}",
                    f"sample rate {rate_hz} Hz",
                    "acceleration in 64/g",
                ]
    return rows, []


def _start_s(text: str) -> float | None:
    date = re.search(r"(?i)start[ _]?date\W+(\d+)\W(\d+)\W(\d+)", text)
    start = re.search(r"(?im)^\W*start(?:[ _]?time)?\W+(\d[-+/:.\dTZ ]*(?:[AP]M)?)", text)
    if start is None:
        return None
    when = start[1].strip()
    if date:  # its order is stated, as by ActiLife, or the year comes first
        order = re.search(r"date format ([dMy])+\W([dMy])+\W([dMy])+", text)
        parts = dict(zip(order.groups() if order else "yMd", date.groups(), strict=True))
        when = f"{parts.get('y')}-{parts.get('M')}-{parts.get('d')} {when}"
    start_s = clock_s(when) or number(when) or 0
    return start_s if 1e9 < start_s < 4e9 else None


def _has(names: Sequence[str], pattern: str) -> bool:
    return any(re.fullmatch(pattern, name) for name in names)
