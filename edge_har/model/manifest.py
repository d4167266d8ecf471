"""What a model expects of its input, what it answers, and where it came from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, get_args

from edge_har.errors import EdgeHarError
from edge_har.signal.window import Mode
from edge_har.signal.windowing import Windower

MAX_RATE_HZ = 10_000
MAX_WINDOW_SAMPLES = 100_000

# What a label means: no movement, level walking, another gait with steps, or whatever has no class.
Role: TypeAlias = Literal["still", "walking", "stepping", "other", "standing", "sitting", "lying"]
ROLES: tuple[Role, ...] = get_args(Role)[:4]  # of a model's labels; the rest are for taught postures
GAITS: tuple[Role, ...] = ("walking", "stepping")
_OTHER_NAMES = dict.fromkeys(("upstairs", "downstairs", "stairs", "running", "jogging"), "stepping")


def roles_by_name(labels: Sequence[str], roles: Sequence[Role] = ROLES) -> dict[str, Role]:
    """The default when a model or a lesson is made: a label that is named after a role or a gait has it."""
    names = {label: _OTHER_NAMES.get(label.casefold(), label.casefold()) for label in labels}
    return {label: role for role in roles for label in labels if names[label] == role}


@dataclass(frozen=True)
class Manifest:
    name: str
    labels: tuple[str, ...]
    rate_hz: float
    window_samples: int
    hop_samples: int
    channels: tuple[str, ...]  # of the samples, before the front end
    front_end: Literal["gravity", "raw"]
    modes: tuple[Mode, ...] = ("full",)
    evaluation_only: bool = False  # trained on pre-cut windows in their publisher's units
    adaptation: dict[str, float] = field(default_factory=dict)
    credits: tuple[str, ...] = ()
    trained_on: tuple[str, ...] = ()  # people, such as "hapt/3"
    roles: dict[str, Role] = field(default_factory=dict)  # by label; most have none

    def __post_init__(self) -> None:
        for name in ("labels", "channels", "modes", "credits", "trained_on"):
            texts = getattr(self, name)
            listed = isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts)
            self._require(name, listed, "a list of texts")
            object.__setattr__(self, name, tuple(texts))
            differ = all(texts) and 0 < len(texts) == len(set(texts))
            self._require(name, differ or name in ("credits", "trained_on"), "names that all differ")
        for name in ("window_samples", "hop_samples"):
            count = getattr(self, name)
            fits = isinstance(count, int) and 0 < count <= MAX_WINDOW_SAMPLES
            self._require(name, fits, f"a whole number from 1 to {MAX_WINDOW_SAMPLES}")
        fits = _is_number(self.rate_hz) and 0 < self.rate_hz <= MAX_RATE_HZ
        self._require("rate_hz", fits, f"a number above 0 and up to {MAX_RATE_HZ}")
        self._require("name", isinstance(self.name, str), "a text")
        self._require("front_end", self.front_end in ("gravity", "raw"), "gravity or raw")
        self._require("modes", set(self.modes) <= set(get_args(Mode)), " or ".join(get_args(Mode)))
        numeric = isinstance(self.adaptation, dict) and all(map(_is_number, self.adaptation.values()))
        self._require("adaptation", numeric, "a table of numbers")
        fits = isinstance(self.roles, dict) and all(
            k in self.labels and v in ROLES for k, v in self.roles.items()
        )
        self._require("roles", fits, f"some of its labels, each with one of {', '.join(ROLES)}")

    @property
    def label_roles(self) -> list[Role | None]:
        """In the order of the labels."""
        return [self.roles.get(label) for label in self.labels]

    def windower(self, hop_samples: int | None = None) -> Windower:
        """Cuts a stream into this model's windows."""
        timing = self.rate_hz, self.window_samples, hop_samples or self.hop_samples
        return Windower(self.channels, *timing, "no_gyro" in self.modes, self.front_end == "gravity")

    def _require(self, name: str, holds: bool, wanted: str) -> None:
        if not holds:
            raise EdgeHarError(f"A model cannot have {name} = {getattr(self, name)!r:.80}. Give {wanted}.")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
