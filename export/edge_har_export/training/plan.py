"""The choices that a caller of `train` can make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from edge_har.model.file import Model
from edge_har.model.manifest import Role
from edge_har_export.training.recipe import Recipe


@dataclass(frozen=True)
class Plan:
    """Whatever is None is chosen from the data."""

    name: str = "own"
    mounting: Literal["fixed", "any"] | None = None
    channels: Sequence[str] | None = None  # for a fixed mounting
    window_s: float | None = None  # for a fixed mounting
    start_from: Model | None = None  # its input replaces the three above
    labels: Sequence[str] | None = None  # the classes, in order
    steps: int | None = None
    seed: int = 0
    refit: bool = True  # false keeps the validated network, which never saw the held-out data
    device: str | None = None
    recipe: Recipe | None = None
    roles: Mapping[str, Role] = field(default_factory=dict)  # by label; the rest are worked out

    @property
    def takes_all_units(self) -> bool:
        """Whether a set with several units on one body should come as one wide sensor."""
        return self.mounting != "any" and self.start_from is None
