"""A network in primitives: the one description that both graph writers and the PyTorch rebuild read."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_har.arrays import F32

Shape: TypeAlias = tuple[int, ...]
INPUT = "window"


@dataclass(frozen=True)
class Layer:
    name: str  # also the name of its output
    op: str  # a primitive, or "input"
    inputs: tuple[str, ...]  # earlier layers, or weights
    shape: Shape  # of its output, for one window; axes are in PyTorch's order
    settings: dict[str, Any]
    origin: str  # the user's name for the layer that it came from


@dataclass(frozen=True)
class Network:
    """Layers in running order. The first is the input, and the last one's output is the result."""

    layers: list[Layer]
    weights: dict[str, F32]

    @property
    def norms(self) -> list[Layer]:
        """The BN layers. Each reads a centred input, then variance, gamma and beta."""
        return [layer for layer in self.layers if layer.op == "norm"]

    def up_to(self, name: str) -> "Network":
        """Only what is needed to compute this layer."""
        needed = {name, INPUT}
        for layer in reversed(self.layers):
            if layer.name in needed:
                needed.update(layer.inputs)
        return Network(
            [layer for layer in self.layers if layer.name in needed],
            {name: weight for name, weight in self.weights.items() if name in needed},
        )

    def norm_arrays(self) -> dict[str, NDArray[Any]]:
        """The BN layers' parameters, end to end, as a model file holds them."""
        norms = self.norms
        sizes = np.array([norm.shape[1] for norm in norms], np.int64)
        arrays: dict[str, NDArray[Any]] = {
            name: np.concatenate([np.zeros(0, np.float32), *(self.weights[norm.inputs[i]] for norm in norms)])
            for i, name in enumerate(("bn_var", "bn_gamma", "bn_beta"), 1)
        }
        eps = np.repeat([norm.settings["eps"] for norm in norms], sizes).astype(np.float32)
        return arrays | {"bn_eps": eps, "bn_sizes": sizes}
