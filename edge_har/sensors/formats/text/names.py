"""What a column's name says: which sensor and axis, or which clock, and in what unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from edge_har.signal.samples import ACC, GYRO
from edge_har.signal.units import Unit, acc_unit_named, gyro_unit_named

LINEAR = ("linear_x", "linear_y", "linear_z")
GRAVITY = ("gravity_x", "gravity_y", "gravity_z")

# The first that matches wins.
_KINDS = {
    "other": r"^(m|h|b|q|mg)$|mag|angle|euler|quat|orient|attitude|angularacc|bias|^角度|磁",
    "linear": r"^lin|(lin|user|free|earth|body|dynamic).*ac|acc.*(lin|without)|^aw(orld)?$|^areal$",
    "gravity": r"^(motion)?grav",
    "gyro": r"^(g|gy|w|r|as|omega)$|g[iy]ro|gyr|rot|angular|角速度",
    "acc": r"^(a|ac|gf|gforce)$|acc|acel|beschleunigung|加速度",
}
_TICKS_S = {
    r"ns|nanos(econds?)?": 1e-9,
    r"[uµμ]s(ec)?|micros(econds?)?": 1e-6,
    r"ms(ec)?|millis(econds?)?": 1e-3,
    r"s|secs?|seconds?": 1.0,
}
_TIME = r"t|ts|.*time(stamp)?s?|stamp|epoch|elapsed|clock|zeit|temps|tiempo|millis|micros|[mun]s|sec(ond)?s"
_COUNTER = r"n|i|count(er)?|index|sample|seq(uence)?|packet|frame"
_NOT_MOTION = r"yaw|pitch|roll|heading|temp|abs|total|^(ypr|q?[wxyz]|q\d|at|wt|tgf)$|" + _KINDS["other"]


@dataclass(frozen=True, slots=True)
class Triple:
    """The x, y and z columns of one sensor. `kind` is a key of _KINDS, or "" if the names do not say."""

    kind: str
    stem: str
    columns: tuple[int, ...]
    unit: Unit | None


def words_of(name: str) -> list[str]:
    if name.startswith("#"):  # stands in for a value that has no name
        return []
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-zµμ]+|\d+|[^\W\x00-\x7f]+", name)]


def kind_of(text: str) -> str:
    letters = "".join(word for word in words_of(text) if not word.isdigit())
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, letters)), "")


def unit_named(text: str) -> Unit | None:
    return None if text.strip()[:1].isdigit() else acc_unit_named(text) or gyro_unit_named(text)


def find_triples(names: Sequence[str]) -> list[Triple]:
    axes = [_axis_of(name) for name in names]
    triples = []
    taken: set[int] = set()
    for first, start in enumerate(axes):
        if start is None or start[1] != "x":
            continue
        stem, columns = start[0], [first]
        for letter in "yz":
            free = [
                i for i, axis in enumerate(axes) if axis and axis[:2] == (stem, letter) and i not in taken
            ]
            columns += free[:1]
        if len(columns) == 3:
            taken.update(columns)
            unit = next((axis[2] for i in columns if (axis := axes[i]) and axis[2]), None)
            triples.append(Triple(_kind_given(kind_of(stem), unit), stem, tuple(columns), unit))
    return triples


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
    if all(name in GYRO or re.search(_NOT_MOTION, "".join(words_of(name))) for name in channels):
        return (
            f"It holds {', '.join(channels[:6])} and no acceleration. Turn acceleration on at the source, "
            "give the folder that has the accelerometer's file too, or name the columns with --columns."
        )
    return None


def _kind_given(kind: str, unit: Unit | None) -> str:
    """A unit outranks a short name: `gx (g)` is acceleration."""
    if unit is None or kind in ("other", "linear", "gravity"):
        return kind
    if gyro_unit_named(unit.name):
        return "gyro"
    return "acc" if kind else ""


@lru_cache(maxsize=256)
def _axis_of(name: str) -> tuple[str, str, Unit | None] | None:
    """A name's stem, axis and unit."""
    brackets = r"[(\[]([^()\[\]]*)[)\]]"
    unit = next(filter(None, map(unit_named, re.findall(brackets, name))), None)
    words = [word for word in words_of(re.sub(brackets, " ", name)) if word != "axis"]
    for tail in (3, 2, 1):
        if unit is None and len(words) > tail and (unit := unit_named("".join(words[-tail:]))):
            words = words[:-tail]
    exact = [(i, word, "") for i, word in enumerate(words) if word in ("x", "y", "z")]
    joined = [(i, word[-1], word[:-1]) for i, word in enumerate(words)]
    joined += [(i, word[0], word[1:]) for i, word in enumerate(words)]
    for i, letter, rest in exact + joined:
        stem = "".join([*words[:i], rest, *words[i + 1 :]])
        if letter in "xyz" and (not rest or kind_of(stem)):
            return stem, letter, unit
    return None
