"""Writes a traced network as TFLite, with every BN split.

TFLite convolves channels-last planes. Each tensor stays in the axis order that its layer produced, and
is rearranged only when a reader needs another.
"""

from typing import TypeAlias

import numpy as np

from edge_har_export.graph.network import INPUT, Layer, Network, Shape
from edge_har_export.graph.tflite_buffer import VALID, FlatGraph

# For each stored axis, the PyTorch axis that it holds, counted from the end; None is a filler of size 1.
Order: TypeAlias = tuple[int | None, ...]

_CHANNELS_LAST: dict[int, Order] = {2: (-2, None, None, -1), 3: (-3, -1, None, -2), 4: (-4, -2, -1, -3)}
_MOVES = ("reshape", "permute", "take", "concat")
_SAME_ARGUMENTS = {
    **{op: (op.upper(), "") for op in ("relu", "tanh", "exp", "log", "sqrt", "abs", "maximum", "minimum")},
    **{op: (op.upper(), op.capitalize()) for op in ("add", "sub", "mul", "div", "gelu")},
    "sigmoid": ("LOGISTIC", ""),
    "matmul": ("BATCH_MATMUL", "BatchMatMul"),
}


def inexpressible(network: Network) -> list[str]:
    """The layers that keep this network from having a TFLite graph."""
    found = (
        layer.origin
        for layer in network.layers
        if layer.op in ("lstm", "gru") or len(layer.shape) > (5 if layer.op in _MOVES else 4)
    )
    return list(dict.fromkeys(found))


def write_tflite(network: Network) -> bytes:
    """The graph takes window, scale and shift, and returns features and moments."""
    return _Writer(network).write()


def _natural(rank: int) -> Order:
    return tuple(range(-rank, 0))


def _stored_shape(shape: Shape, order: Order) -> Shape:
    return tuple(1 if axis is None or -axis > len(shape) else shape[axis] for axis in order)


def _plane(sizes: list[int], filler: int = 1) -> tuple[int, int]:
    """A setting for height and width, from one for a line or a plane."""
    return sizes[0], sizes[1] if len(sizes) > 1 else filler


class _Writer:
    def __init__(self, network: Network) -> None:
        self._network, self._graph = network, FlatGraph()
        self._shapes = {layer.name: layer.shape for layer in network.layers}
        window = self._graph.add_input(INPUT, self._shapes[INPUT])
        self._stored = {INPUT: (window, _natural(3))}
        self._channels = sum(norm.shape[1] for norm in network.norms)
        names = ("scale", "shift") if network.norms else ()
        self._norm_inputs = [self._graph.add_input(name, (self._channels,)) for name in names]
        self._constants: dict[tuple[str, Order], int] = {}
        self._moments: list[tuple[int, int]] = []

    def write(self) -> bytes:
        graph = self._graph
        for layer in self._network.layers[1:]:
            self._stored[layer.name] = self._layer(layer)
        graph.add_output("features", self._read(self._network.layers[-1].name, _natural(2)))
        if self._moments:
            parts = [part for row in zip(*self._moments, strict=True) for part in row]
            joined = graph.add("CONCATENATION", parts, (1, 2 * self._channels), "Concatenation", axis=1)
            graph.add_output("moments", graph.reshape(joined, (2, self._channels)))
        return graph.to_bytes()

    def _read(self, name: str, order: Order) -> int:
        """A layer's output or a weight, with its axes in this order."""
        graph, weight = self._graph, self._network.weights.get(name)
        shape = self._shapes[name] if weight is None else weight.shape
        wanted = [axis for axis in order if axis is not None and -axis <= len(shape)]
        if weight is not None:
            if (name, order) not in self._constants:
                arranged = weight.transpose(wanted).reshape(_stored_shape(shape, order))
                self._constants[name, order] = graph.constant(arranged)
            return self._constants[name, order]
        tensor, stored = self._stored[name]
        if [a for a in stored if a is not None and shape[a] > 1] != [a for a in wanted if shape[a] > 1]:
            moved = [i for i, axis in enumerate(stored) if axis not in wanted] + [*map(stored.index, wanted)]
            moved_shape = tuple(graph.shape(tensor)[i] for i in moved)
            tensor = graph.add("TRANSPOSE", [tensor, graph.integers(moved)], moved_shape)
        return graph.reshape(tensor, _stored_shape(shape, order))

    def _order(self, layer: Layer) -> Order:
        """The axis order that this layer works in."""
        rank = len(layer.shape)
        if layer.op in ("conv", "max_pool", "avg_pool", "norm"):
            return _CHANNELS_LAST[rank]
        if layer.op in ("softmax", "log_softmax"):
            axis = layer.settings["axis"] - rank
            return (*(other for other in _natural(rank) if other != axis), axis)
        alike = [name for name in layer.inputs if len(self._shapes.get(name, ())) == rank]
        return self._stored[alike[0]][1] if alike and layer.op not in ("linear", "matmul") else _natural(rank)

    def _layer(self, layer: Layer) -> tuple[int, Order]:
        settings, rank = layer.settings, len(layer.shape)
        if layer.op == "permute":
            tensor, stored = self._stored[layer.inputs[0]]
            return tensor, tuple(a and settings["axes"].index(a + rank) - rank for a in stored)
        if layer.op == "reshape":
            return self._reshape(layer)
        order = self._order(layer)
        return self._operate(layer, self._read(layer.inputs[0], order), order), order

    def _reshape(self, layer: Layer) -> tuple[int, Order]:
        source, (tensor, stored) = self._shapes[layer.inputs[0]], self._stored[layer.inputs[0]]
        order = _natural(len(layer.shape))
        before = [axis for axis in range(-len(source), 0) if source[axis] > 1]
        after = [axis for axis in range(-len(layer.shape), 0) if layer.shape[axis] > 1]
        held = [axis for axis in stored if axis in before]
        if held != before and [source[a] for a in before] == [layer.shape[a] for a in after]:
            # Only axes of size 1 come or go, as around each of Keras's convolutions, so nothing need move.
            renamed = dict(zip(before, after, strict=True))
            order = (*(a for a in order if a not in after), *(renamed[a] for a in held if a is not None))
        else:
            tensor = self._read(layer.inputs[0], _natural(len(source)))
        return self._graph.reshape(tensor, _stored_shape(layer.shape, order)), order

    def _operate(self, layer: Layer, x: int, order: Order) -> int:
        graph, settings, rank = self._graph, layer.settings, len(layer.shape)
        shape = _stored_shape(layer.shape, order)
        match layer.op:
            case "conv":
                return self._conv(layer, x, shape)
            case "norm":
                return self._norm(x, shape, settings.get("repeats"))
            case "linear":
                weights = [
                    self._read(name, _natural(axes))
                    for name, axes in zip(layer.inputs[1:], (2, 1), strict=True)
                ]
                return graph.add("FULLY_CONNECTED", [x, *weights], shape, "FullyConnected", keepNumDims=True)
            case "max_pool" | "avg_pool":
                (height, width), (down, across) = _plane(settings["kernel"]), _plane(settings["stride"])
                op = "MAX_POOL_2D" if layer.op == "max_pool" else "AVERAGE_POOL_2D"
                geometry = {"filterHeight": height, "filterWidth": width, "strideH": down, "strideW": across}
                return graph.add(op, [x], shape, "Pool2D", padding=VALID, **geometry)
            case "mean" | "amax":
                axes = graph.integers(sorted(order.index(axis - rank) for axis in settings["axes"]))
                op = "MEAN" if layer.op == "mean" else "REDUCE_MAX"
                return graph.add(op, [x, axes], shape, "Reducer", keepDims=True)
            case "take":
                indices = graph.integers(settings["indices"])
                return graph.add(
                    "GATHER", [x, indices], shape, "Gather", axis=order.index(settings["axis"] - rank)
                )
            case "pad":
                pairs = [
                    (0, 0) if a is None else (settings["before"][a], settings["after"][a]) for a in order
                ]
                value = graph.constant(np.array([settings["value"]], np.float32))
                return graph.add("PADV2", [x, graph.integers(pairs), value], shape)
            case "softmax":
                return graph.add("SOFTMAX", [x], shape, "Softmax", beta=1.0)
            case "log_softmax":
                return graph.add("LOG_SOFTMAX", [x], shape)
        operands = [x, *(self._read(name, order) for name in layer.inputs[1:])]
        if layer.op == "concat":
            return graph.add(
                "CONCATENATION", operands, shape, "Concatenation", axis=order.index(settings["axis"] - rank)
            )
        op, options = _SAME_ARGUMENTS[layer.op]
        return graph.add(op, operands, shape, options)

    def _conv(self, layer: Layer, x: int, shape: Shape) -> int:
        graph, settings = self._graph, layer.settings
        kernel, bias = (self._network.weights[name] for name in layer.inputs[1:])
        kernel = kernel.reshape(*kernel.shape[:3], -1)
        _, height, width, channels = graph.shape(x)
        before, after = settings["padding"], settings.get("padding_after", settings["padding"])
        down, across = zip(_plane(before, 0), _plane(after, 0), strict=True)
        if any(down + across):
            amounts = graph.integers([(0, 0), down, across, (0, 0)])
            x = graph.add("PAD", [x, amounts], (1, height + sum(down), width + sum(across), channels))
        fields = {
            "padding": VALID,
            **dict(zip(("strideH", "strideW"), _plane(settings["stride"]), strict=True)),
            **dict(zip(("dilationHFactor", "dilationWFactor"), _plane(settings["dilation"]), strict=True)),
        }
        if settings["groups"] == channels > 1:
            inputs = [x, graph.constant(kernel.transpose(1, 2, 3, 0)), graph.constant(bias)]
            fields["depthMultiplier"] = len(kernel) // channels
            return graph.add("DEPTHWISE_CONV_2D", inputs, shape, "DepthwiseConv2D", **fields)
        inputs = [x, graph.constant(kernel.transpose(0, 2, 3, 1)), graph.constant(bias)]
        return graph.add("CONV_2D", inputs, shape, "Conv2D", **fields)

    def _norm(self, z: int, shape: Shape, repeats: list[int] | None) -> int:
        graph, channels = self._graph, shape[3]
        start = sum(graph.shape(mean)[1] for mean, _ in self._moments)
        span = [graph.integers([start]), graph.integers([channels])]
        scale, shift = (graph.add("SLICE", [source, *span], (channels,)) for source in self._norm_inputs)
        plane = graph.integers([1, 2])
        # A network may have folded time into the batch axis.
        counted = whole = graph.reshape(z, (1, shape[0] * shape[1], *shape[2:]))
        if repeats:
            counts = graph.constant(np.divide(repeats, np.mean(repeats)).astype(np.float32)[:, None])
            counted = graph.add("MUL", [whole, counts], graph.shape(whole), "Mul")
        square = graph.add("MUL", [counted, whole], graph.shape(whole), "Mul")
        mean, mean_square = (
            graph.add("MEAN", [x, plane], (1, channels), "Reducer") for x in (counted, square)
        )
        self._moments.append((mean, mean_square))
        return graph.add("ADD", [graph.add("MUL", [z, scale], shape, "Mul"), shift], shape, "Add")
