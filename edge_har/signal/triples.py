"""Finds the vectors among named columns: `ax, ay, az`, `left_leg_gx, ...` or `Accel X (g), ...`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from edge_har.signal.units import Unit, acc_unit_named, gyro_unit_named

# The first that matches wins.
_KINDS = {
    "mag": r"^(m|h|b|mg)$|mag|磁",
    "other": r"^q$|angle|euler|quat|orient|attitude|angularacc|bias|^角度",
    "linear": r"^lin|(lin|user|free|earth|body|dynamic).*ac|acc.*(lin|without)|^aw(orld)?$|^areal$",
    "gravity": r"^(motion)?grav",
    "gyro": r"^(g|gy|w|r|as|omega)$|g[iy]ro|gyr|rot|angular|角速度",
    "acc": r"^(a|ac|gf|gforce)$|acc|acel|beschleunigung|加速度",
}
# Words that say which of a sensor's outputs this is, not which sensor.
_QUALIFIER = (
    r"user|free|earth|body|total|raw|(un)?cal(ibrated)?|ln|wr|rate|velocity|field|motion|f|force|filt(ered)?"
    r"|values?|data|payload|array|samples?|including|with|high|hg|scaled"
)
_BRACKETS = r"[(\[]([^()\[\]]*)[)\]]"


@dataclass(frozen=True, slots=True)
class Triple:
    """The x, y and z columns of one vector. `kind` is a key of _KINDS, or "" if the names do not say."""

    kind: str
    columns: tuple[int, ...]
    stem: str = ""  # the name's letters, without the axis and the unit
    site: str = ""  # the sensor that it belongs to, such as `left_leg`
    unit: Unit | None = None


def find_triples(names: Sequence[str]) -> list[Triple]:
    axes = [_axis_of(name) for name in names]
    free: dict[tuple[tuple[str, ...], str], list[int]] = {}
    for i, axis in enumerate(axes):
        if axis:
            free.setdefault(axis[:2], []).append(i)
    triples = []
    for words in dict.fromkeys(words for words, _ in free):
        for repeat, columns in enumerate(zip(*(free.get((words, axis), []) for axis in "xyz"), strict=False)):
            unit = next((axis[2] for i in columns if (axis := axes[i]) and axis[2]), None)
            site = [word for word in words if not (kind_of(word) or re.fullmatch(_QUALIFIER, word))]
            site += [str(repeat + 1)] if repeat else []
            triples.append(Triple(_kind_given(words, unit), columns, "".join(words), "_".join(site), unit))
    return sorted(triples, key=lambda triple: triple.columns)


def sites_of(triples: Sequence[Triple]) -> list[str]:
    """The sensors that have acceleration among these."""
    return list(dict.fromkeys(triple.site for triple in triples if triple.kind in ("acc", "linear")))


def several_sensors(sensors: Sequence[str]) -> str:
    """What to tell a user who must choose among these."""
    if not any(sensors):
        return "It names no sensors, so leave out --sensor."
    return f"Its sensors are {', '.join(filter(None, sensors))}. Choose one with --sensor NAME."


def sensors_listed(message: str) -> list[str]:
    """The sensors that a message from `several_sensors` names."""
    return match[1].split(", ") if (match := re.search(r"Its sensors are (.+)\. Choose one", message)) else []


def why_no_axes(channels: Sequence[str]) -> str:
    """Why channels that lack `ax`, `ay` and `az` are of no use to a model that needs those."""
    triples = find_triples(channels)
    if len(sites := sites_of(triples) or [triple.site for triple in triples if not triple.kind]) > 1:
        return several_sensors(sites)
    return (
        f"Acceleration on three axes is needed, and it holds {', '.join(channels[:8])}. "
        "If the axes are among those, name them with --columns."
    )


def words_of(name: str) -> list[str]:
    if name.startswith("#"):  # stands in for a value that has no name
        return []
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-zµμ]+|\d+|[^\W\x00-\x7f]+", name)]


def kind_of(text: str) -> str:
    letters = "".join(word for word in words_of(text) if not word.isdigit())
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, letters)), "")


def unit_named(text: str) -> Unit | None:
    return None if text.strip()[:1].isdigit() else acc_unit_named(text) or gyro_unit_named(text)


def _kind_given(words: Sequence[str], unit: Unit | None) -> str:
    """A unit outranks a short name: `gx (g)` is acceleration."""
    kind = kind_of("".join(words)) or next(filter(None, map(kind_of, reversed(words))), "")
    if unit is None or kind not in ("", "acc", "gyro"):
        return kind
    return "gyro" if gyro_unit_named(unit.name) else "acc" if kind else ""


@lru_cache(maxsize=1024)
def _axis_of(name: str) -> tuple[tuple[str, ...], str, Unit | None] | None:
    """A name's other words, its axis and its unit."""
    unit = next(filter(None, map(unit_named, re.findall(_BRACKETS, name))), None)
    words = [word for word in words_of(re.sub(_BRACKETS, " ", name)) if word != "axis"]
    for tail in (3, 2, 1):
        if unit is None and len(words) > tail and (unit := unit_named("".join(words[-tail:]))):
            words = words[:-tail]
    last = [(i, word[-1], word[:-1]) for i, word in enumerate(words) if word[-1] in "xyz"]
    first = [(i, word[0], word[1:]) for i, word in enumerate(words) if word[0] in "xyz" and kind_of(word[1:])]
    if not last + first:
        return None
    i, letter, rest = min(last + first, key=lambda found: (bool(found[2]), not kind_of(found[2]), -found[0]))
    return tuple(filter(None, (*words[:i], rest, *words[i + 1 :]))), letter, unit
