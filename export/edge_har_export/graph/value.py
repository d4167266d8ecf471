"""A tensor, known by its shape and by how it is made from primitives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_har.arrays import F32
from edge_har.errors import EdgeHarError
from edge_har_export.graph.network import INPUT, Layer, Network, Shape
from edge_har_export.graph.primitives import output_shape

Constant: TypeAlias = NDArray[Any]  # whatever does not depend on the window
Tensor: TypeAlias = "Value | Constant"
Operand: TypeAlias = "Value | Constant | float"
MAX_LAYERS = 50_000


class UnsupportedLayerError(EdgeHarError):
    def __init__(self, origin: str, reason: str) -> None:
        super().__init__(
            f"Cannot export {origin}: {reason}. Replace it with one of the layers in docs/export.md."
        )


class Tape:
    """The layers and weights so far, starting from windows of this shape."""

    def __init__(self, shape: Sequence[int]) -> None:
        self.origins = ["the input"]  # the user's layers that are now being read, outermost first
        self.layers = {INPUT: Layer(INPUT, "input", (), tuple(shape), {}, self.origins[0])}
        self.weights: dict[str, F32] = {}
        self.input = Value(self, INPUT, tuple(shape))
        self._seen: dict[object, tuple[Constant, str]] = {}

    def weight(self, constant: Constant | float) -> "Value":
        """An array that a loop uses many times is kept once."""
        source = np.asarray(constant)
        key, weight = (source.ctypes.data, source.shape, source.strides), source.astype(np.float32, "C")
        if key not in self._seen or not np.array_equal(self.weights[self._seen[key][1]], weight):
            self._seen[key] = source, f"weight_{len(self.weights)}"  # held, so that its address is not reused
            self.weights[self._seen[key][1]] = weight
        return Value(self, self._seen[key][1], source.shape)

    def shape(self, name: str) -> Shape:
        return self.layers[name].shape if name in self.layers else self.weights[name].shape

    def network(self, result: "Value") -> Network:
        return Network(list(self.layers.values()), self.weights).up_to(result.name)


@dataclass(frozen=True)
class Value:
    tape: Tape
    name: str
    shape: Shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def apply(self, op: str, *others: Operand, **settings: Any) -> "Value":
        """Record a primitive of this value and any others."""
        operands, layers = [self, *map(self.lift, others)], self.tape.layers
        if len(layers) >= MAX_LAYERS:
            raise EdgeHarError(f"The network takes over {MAX_LAYERS} operations. Shorten its loops.")
        shape = output_shape(op, [operand.shape for operand in operands], settings)
        name, inputs = f"{op}_{len(layers)}", tuple(operand.name for operand in operands)
        layers[name] = Layer(name, op, inputs, shape, settings, self.tape.origins[-1])
        return Value(self.tape, name, shape)

    def lift(self, operand: Operand) -> "Value":
        return operand if isinstance(operand, Value) else self.tape.weight(operand)

    def __add__(self, other: Operand) -> "Value":
        return self.apply("add", other)

    def __sub__(self, other: Operand) -> "Value":
        return self.apply("sub", other)

    def __mul__(self, other: Operand) -> "Value":
        return self.apply("mul", other)

    def __truediv__(self, other: Operand) -> "Value":
        return self.apply("div", other)

    def reshape(self, shape: Sequence[int]) -> "Value":
        """One size may be -1."""
        shape = output_shape("reshape", [self.shape], {"shape": shape})
        return self if shape == self.shape else self.apply("reshape", shape=list(shape))

    def without(self, axes: Iterable[int]) -> "Value":
        """Drop these axes of size 1."""
        dropped = {axis % self.ndim for axis in axes}
        return self.reshape([size for axis, size in enumerate(self.shape) if axis not in dropped])

    def with_axes(self, axes: Sequence[int]) -> "Value":
        """Add axes of size 1, which end up at these places."""
        return self.reshape(np.expand_dims(np.broadcast_to(0, self.shape), tuple(axes)).shape)

    def take(self, axis: int, indices: Iterable[int]) -> "Value":
        indices = [int(index) % self.shape[axis] for index in indices]
        if indices == list(range(self.shape[axis])):
            return self
        return self.apply("take", axis=axis % self.ndim, indices=indices)

    def reduce(self, op: str, axes: Iterable[int], keep: bool = True) -> "Value":
        axes = sorted(axis % self.ndim for axis in axes)
        reduced = self.apply(op, axes=axes)
        return reduced if keep else reduced.without(axes)

    def transpose(self, axes: Sequence[int]) -> "Value":
        axes = [axis % self.ndim for axis in axes]
        return self if axes == sorted(axes) else self.apply("permute", axes=axes)

    def swapaxes(self, first: int, second: int) -> "Value":
        axes = list(range(self.ndim))
        axes[first], axes[second] = axes[second], axes[first]
        return self.transpose(axes)

    def pad(self, before: Sequence[int], after: Sequence[int], value: float) -> "Value":
        """Pad the last axes."""
        if not any([*before, *after]):
            return self
        others = [0] * (self.ndim - len(before))
        return self.apply("pad", before=[*others, *before], after=[*others, *after], value=float(value))


def first_value(*operands: Operand) -> Value:
    return next(operand for operand in operands if isinstance(operand, Value))
