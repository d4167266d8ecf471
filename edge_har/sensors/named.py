"""`NAME=PLACE[,OPTION=VALUE...]`: how each of a body's sensors is given, as a device or as a file."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from edge_har.errors import UsageError
from edge_har.names import MOST_SENSORS

_NAME = re.compile(r"[a-z0-9]+(_[a-z0-9]+)*")
_MOST_NAME_CHARS = 24
_NAMED = re.compile(r"([\w-]+)=(.*)", re.DOTALL)
# Each flag that one sensor may have to itself, with its type.
_OPTIONS: dict[str, type] = {"baud": int, "rate": float} | dict.fromkeys(
    ("format", "columns", "acc-unit", "gyro-unit", "time-unit", "acc-sign", "sensor", "start-time"), str
)
_OPTION = re.compile(f",({'|'.join(_OPTIONS).replace('-', '[-_]')})=")


@dataclass(frozen=True)
class Named:
    name: str
    place: str  # a device, or a file's path
    options: Mapping[str, str] = field(default_factory=dict)  # by flag

    def __str__(self) -> str:
        return f"{self.name}={self.place}" + "".join(f",{k}={v}" for k, v in self.options.items())

    def at(self, place: object) -> "Named":
        return replace(self, place=str(place))

    def keywords(self) -> dict[str, Any]:
        """Its options, as `open_sensor` and `open_file` take them."""
        try:
            return {
                "rate_hz" if flag == "rate" else flag.replace("-", "_"): _OPTIONS[flag](text)
                for flag, text in self.options.items()
            }
        except ValueError as error:
            raise UsageError(f"in {self}, baud and rate must be numbers") from error


def is_named(text: str) -> bool:
    return bool(_NAMED.fullmatch(text))


def parse_named(given: Iterable[str] | Mapping[str, object]) -> list[Named]:
    texts = [f"{name}={place}" for name, place in given.items()] if isinstance(given, Mapping) else given
    sensors = list(map(_parse, texts))
    names = [one.name for one in sensors]
    if not 0 < len(names) <= MOST_SENSORS:
        raise UsageError(f"a body has 1 to {MOST_SENSORS} sensors, and {len(names)} are given")
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise UsageError(f"two sensors are named {twice}: give each a name of its own")
    places = [(one.place, one.options.get("sensor")) for one in sensors]
    if shared := next((place for place in places if places.count(place) > 1), None):
        raise UsageError(f"two sensors are both at {shared[0]}: give each a port or file of its own")
    return sensors


def places_of(given: str | Iterable[str] | None) -> list[str]:
    """Each device in the setting `device`, without its sensor's name and options."""
    return [] if not given else [given] if isinstance(given, str) else [n.place for n in parse_named(given)]


def name_for(text: str) -> str:
    """A sensor's name, from what a file calls it."""
    return "_".join(re.findall(r"[a-z0-9]+", text.lower()))[-_MOST_NAME_CHARS:].strip("_")


def _parse(text: str) -> Named:
    if not (match := _NAMED.fullmatch(text)) or not match[2]:
        raise UsageError(f"each of several sensors needs a name and a place, as in wrist={text or 'PORT'}")
    if not _NAME.fullmatch(match[1]) or len(match[1]) > _MOST_NAME_CHARS:
        raise UsageError(
            f"{match[1]!r} cannot name a sensor: use up to {_MOST_NAME_CHARS} small letters and digits, "
            "with _ between words"
        )
    place, *rest = _OPTION.split(match[2])
    flags = (flag.replace("_", "-") for flag in rest[::2])
    return Named(match[1], place, dict(zip(flags, rest[1::2], strict=True)))
