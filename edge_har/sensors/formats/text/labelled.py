"""Lines whose numbers sit among words and brackets: plotter labels, JSON, tuples and example sketches.

All are read alike. A line is cut at its numbers, and the text between them names them.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from edge_har.sensors.formats.text.cells import CLOCK
from edge_har.sensors.formats.text.delimited import header_names
from edge_har.signal.triples import find_triples, unit_named

_CLOCK = re.sub(r"\((?!\?)", "(?:", CLOCK).replace("[.,:]", "[.:]")
_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?:nan|NaN|inf|ovf|null)\b)"
_VALUE = re.compile(rf"(?=[-+.\dnNio])(?<![\w^.])({_CLOCK}|{_NUMBER})")
_LEADING_UNIT = re.compile(r"\s*[(\[]?([^\s,;|:=()\[\]]+)[)\]]?(?=[\s,;|]|$)")
_AXIS = re.compile(r"[xyzXYZ]")
# Text that says whose a line is: `"device": "left"`, or `IMU 2` at its start.
_OWNER = re.compile(
    r"""(?i)\b(?:id|name|type|(?:device|sensor)(?:_?(?:id|name))?)["']?\s*[:=]\s*["']?([a-z][\w:-]*)["']?"""
    r"|^(imu ?\d\d?|sensor ?\d\d?)(?::|\s+(?=-?[\d.]+,))"
)
_MOST_VALUES = 256


class Records:
    """Gathers the values of one sample, which may be spread over several lines."""

    def __init__(self, kinds: Sequence[tuple[str, ...]]) -> None:
        self._renamed = {kind: _apart(kind, kinds) for kind in kinds}
        kinds = list(self._renamed.values())
        self.names = tuple(dict.fromkeys(name for kind in kinds for name in kind))
        self._opening, self._wanted = set(kinds[0]), set(self.names)
        self._values: dict[str, str] = {}
        self._section = ""

    def row(self, line: str) -> list[str] | None:
        """The sample that this line completes; [] if it completes none; None if the line is foreign."""
        names, values, self._section = _read(line, self._section)
        names = self._renamed.get(names, names)
        if not self._wanted.issuperset(names) and not self._opening.issubset(names):
            return None
        if self._opening.issubset(names):
            self._values = {}
        elif not self._values or not names:
            return [] if names or line.rstrip().endswith(":") else None
        self._values.update(zip(names, values, strict=True))
        if not self._wanted.issubset(self._values):
            return []
        found, self._values = self._values, {}
        return [found[name] for name in self.names]

    def heading(self, others: Sequence[str]) -> tuple[str, list[str]]:
        """The header among these lines, if any, and the column names. Even tuples can have a header."""
        bare = [name for name in self.names if name.startswith("#")]
        for line in reversed(others if bare else []):
            # The text that says whose a line is may have a heading too, with no comma after it.
            texts = [line, *line.split(None, 1)[1:]] if "sensor" in self.names else [line]
            found = [header_names(text, len(bare), ",") or [] for text in texts]
            names = max(found, key=lambda names: (len(names) == len(bare), len(find_triples(names))))
            if len(names) == len(bare) and find_triples(names):
                return line, [names[bare.index(name)] if name in bare else name for name in self.names]
        return "", list(self.names)


def find_records(lines: Sequence[str], least: int) -> Records | None:
    """Records made of the kinds of line that recur at least `least` times."""
    seen: Counter[tuple[str, ...]] = Counter()
    section = ""
    for line in lines:
        names, _, section = _read(line, section)
        seen[names] += 1
    del seen[()]
    most = max(seen.values(), default=0)
    kinds = [names for names, count in seen.items() if count >= max(least, most - 2, most * 0.6)]
    names = tuple(name for kind in kinds for name in kind)
    if len(set(names)) < 3:
        return None
    # A sample opens with its acceleration, wherever in the cycle the stream was joined.
    starts = [names[t.columns[0]] for t in find_triples(names) if t.kind in ("acc", "")]
    first = next((i for i, kind in enumerate(kinds) if starts and starts[0] in kind), 0)
    return Records(kinds[first:] + kinds[:first])


def _apart(names: tuple[str, ...], kinds: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """In `left ax:1 ay:2 az:3` beside `right ax:1 ay:2 az:3`, the first word belongs to every name."""
    if len(names) < 3 or not any(kind != names and kind[1:] == names[1:] for kind in kinds):
        return names
    return names[0], *(f"{names[0].split()[0]} {name}" for name in names[1:])


def _read(line: str, section: str) -> tuple[tuple[str, ...], list[str], str]:
    """A line's names and values, and the heading (such as `Gyroscope:`) that the next line is under."""
    if owner := _OWNER.search(line):
        line = line[: owner.start()] + line[owner.end() :]
    parts = _VALUE.split(line, _MOST_VALUES)
    if len(parts) == 1:
        return (), [], _label(line) if line.rstrip().endswith(":") else section
    names, values = _names(tuple(parts[::2]), section), parts[1::2]
    return (
        ((*names, "sensor"), [*values, owner[1] or owner[2]], section) if owner else (names, values, section)
    )


@lru_cache(maxsize=32)
def _names(texts: tuple[str, ...], stem: str) -> tuple[str, ...]:
    runs: list[tuple[str, list[str]]] = []  # a label, and the unit of each value that follows it
    for index, text in enumerate(texts):
        if runs and (leading := _LEADING_UNIT.match(text)) and unit_named(leading[1]):
            runs[-1][1][-1], text = f" ({leading[1]})", text[leading.end() :]
        if index == len(texts) - 1:
            break
        label = _label(text)
        if index == 0 and texts[1].startswith(" -> "):  # the Arduino IDE's time stamp
            label = "clock"
        if _AXIS.fullmatch(label):
            label = f"{stem} {label}".strip()
        elif label:
            stem = re.sub(r"[ _.][xyz]$|[ _.]?[XYZ]$", "", label)
        if label or not runs or text.startswith(" -> "):
            runs.append((label, []))
        runs[-1][1].append("")
    names = [
        name + unit
        for label, units in runs
        for name, unit in zip(_run(label, len(units)), units, strict=True)
    ]
    return tuple(name if name not in names[:i] else f"{name}#{i}" for i, name in enumerate(names))


def _run(label: str, count: int) -> list[str]:
    """Names for `count` values after one label. `a/g` names two sensors."""
    sensors = label.split("/") if count > 3 else [label]
    if label and count == 3 * len(sensors):
        return [f"{sensor} {axis}" for sensor in sensors for axis in "xyz"]
    return [label] if label and count == 1 else [f"#{label}{i}/{count}" for i in range(count)]


def _label(text: str) -> str:
    text = re.split(r"[,;|]", re.sub(r"(?i)\(?x[,/ ]*y[,/ ]*z\)?", "", text).rstrip(",;| "))[-1]
    text = " ".join(re.sub(r"""->|[{}"':=]|[(\[]\s*$|^\s*[)\]]""", " ", text).split())
    return text if re.search(r"[^\W\d]", text) else ""
