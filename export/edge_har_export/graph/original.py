"""A trained network as its maker left it, and how the runtime's windows are fed to it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from edge_har.arrays import F32
from edge_har.errors import EdgeHarError
from edge_har.names import printable
from edge_har_export.graph.formulas.arithmetic import variance
from edge_har_export.graph.network import Network, Shape
from edge_har_export.graph.value import Value

_LEAST_STD = 1e-6


@dataclass(frozen=True)
class Ports:
    """From windows × time × channel to the network's input, and from its outputs to the scores."""

    classes: int
    layout: str = "NTC"
    scale_and_shift: tuple[F32, F32] | None = None
    standardise: bool = False
    output: str | None = None

    def fed(self, windows: F32) -> F32:
        x = windows * self.scale_and_shift[0] + self.scale_and_shift[1] if self.scale_and_shift else windows
        if self.standardise:
            x = (x - x.mean(1, keepdims=True)) / (x.std(1, keepdims=True) + _LEAST_STD)
        return np.array(np.expand_dims(x.transpose(self._order()), self._unit_axes()), np.float32, order="C")

    def traced(self, x: Value) -> Value:
        """What `fed` does, in primitives."""
        x = x * self.scale_and_shift[0] + self.scale_and_shift[1] if self.scale_and_shift else x
        if self.standardise:
            x = (x - x.reduce("mean", [1])) / (variance(x, [1], 0, True).apply("sqrt") + _LEAST_STD)
        return x.transpose(self._order()).with_axes(self._unit_axes())

    def choose(self, outputs: Mapping[str, Shape], windows: int, ordered: bool = False) -> str:
        """The output that holds the scores. If they are `ordered`, it is the first that could."""
        fitting = [name for name, shape in outputs.items() if shape == (windows, self.classes)]
        if not fitting:
            found = " and ".join(f"shape {shape}" for shape in outputs.values()) or "no tensor"
            raise EdgeHarError(
                f"For {windows} windows and {self.classes} labels the network returns {found:.200}. "
                "List one label for each score, and return a tensor of windows × scores."
            )
        usual = fitting[0] if ordered or len(fitting) == 1 else "logits"
        if (chosen := self.output or usual) not in fitting:
            raise EdgeHarError(
                f"The outputs with a score for each label are: {printable(', '.join(fitting)):.200}. "
                f'Name one in the spec, as in output = "{printable(fitting[0]):.80}".'
            )
        return chosen

    def _order(self) -> list[int]:
        return ["NTC".index(axis) for axis in self.layout.replace("1", "")]

    def _unit_axes(self) -> tuple[int, ...]:
        return tuple(place for place, axis in enumerate(self.layout) if axis == "1")


class Original(ABC):
    """Both methods take windows × time × channel, after the front end."""

    name: str  # of what computes its scores

    @abstractmethod
    def scores(self, windows: F32) -> F32:
        """Computed with nothing of ours, since every graph is checked against them."""

    @abstractmethod
    def read(self, examples: F32) -> Network:
        """Its layers, for one window."""


def misfit(windows: F32, cause: str) -> EdgeHarError:
    return EdgeHarError(
        f"The network fails on windows of {windows.shape[1]} samples × {windows.shape[2]} channels "
        f"({printable(' '.join(cause.split())):.240}). Check the window, the channels and the layout."
    )
