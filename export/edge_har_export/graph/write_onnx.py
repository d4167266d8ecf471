"""Writes a traced network as ONNX, with every BN split."""

import json
import math
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from edge_har.model.file import Model
from edge_har_export.graph.network import INPUT, Layer, Network, Shape
from edge_har_export.graph.primitives import UNARY

# What onnxruntime 1.23, the last for Python 3.10 and so for JetPack 6, can load.
OPSET, IR_VERSION = 17, 8
_SAME_ARGUMENTS = {
    **{op: op.capitalize() for op in (*UNARY, "add", "sub", "mul", "div", "softmax", "concat")},
    "matmul": "MatMul",
    "maximum": "Max",
    "minimum": "Min",
    "log_softmax": "LogSoftmax",
}
# Where each of ONNX's gates lies in PyTorch's order.
GATES = {"lstm": (0, 3, 1, 2), "gru": (1, 0, 2)}


def write_onnx(network: Network) -> bytes:
    """The graph takes window, scale and shift, and returns features and moments."""
    return _Writer(network).write()


def stored_network(model: Model) -> Network:
    """The layers up to the features. BN's parameters are in `model.arrays` instead.

    The ONNX graph holds the other weights, under their own names and in PyTorch's layout.
    """
    tensors = onnx.load_from_string(model.graphs["onnx"]).graph.initializer
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in tensors}
    return Network([Layer(**fields) for fields in json.loads(model.layers)], weights)


class _Writer:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._nodes: list[onnx.NodeProto] = []
        self._constants = dict(network.weights)
        self._moments: list[tuple[str, str]] = []

    def write(self) -> bytes:
        layers, norms = self._network.layers, self._network.norms
        inputs, outputs = [_port(INPUT, layers[0].shape)], [_port("features", layers[-1].shape)]
        sizes = [norm.shape[1] for norm in norms]
        for name in ("scale", "shift") if norms else ():
            inputs.append(_port(name, (sum(sizes),)))
            parts = [f"{norm.name}_{name}" for norm in norms]
            self._nodes.append(helper.make_node("Split", [name, self._integers(sizes)], parts))
        for layer in layers[1:]:
            self._layer(layer)
            self._nodes[-1].output[0] = layer.name
        self._node("Identity", layers[-1].name, output="features")
        if norms:
            outputs.append(_port("moments", (2, sum(sizes))))
            means = [name for row in zip(*self._moments, strict=True) for name in row]
            self._node(
                "Reshape", self._node("Concat", *means, axis=1), self._integers([2, -1]), output="moments"
            )
        used = {name for node in self._nodes for name in node.input}
        constants = [numpy_helper.from_array(c, name) for name, c in self._constants.items() if name in used]
        graph = helper.make_graph(self._nodes, "edge-har", inputs, outputs, constants)
        model = helper.make_model(
            graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)]
        )
        return bytes(model.SerializeToString())

    def _layer(self, layer: Layer) -> None:
        """Add nodes, of which the last gives the layer's output."""
        x, settings = layer.inputs[0], layer.settings
        match layer.op:
            case "conv":
                geometry = {"strides": settings["stride"], "dilations": settings["dilation"]}
                pads = settings["padding"] + settings.get("padding_after", settings["padding"])
                self._node("Conv", *layer.inputs, pads=pads, group=settings["groups"], **geometry)
            case "linear":
                product = self._node("MatMul", x, self._node("Transpose", layer.inputs[1]))
                self._node("Add", product, layer.inputs[2])
            case "norm":
                self._norm(layer)
            case "max_pool" | "avg_pool":
                op = "MaxPool" if layer.op == "max_pool" else "AveragePool"
                self._node(op, x, kernel_shape=settings["kernel"], strides=settings["stride"])
            case "mean" | "amax":
                self._node("ReduceMean" if layer.op == "mean" else "ReduceMax", x, axes=settings["axes"])
            case "reshape":
                self._node("Reshape", x, self._integers(layer.shape))
            case "permute":
                self._node("Transpose", x, perm=settings["axes"])
            case "take":
                self._node("Gather", x, self._integers(settings["indices"]), axis=settings["axis"])
            case "pad":
                amounts = self._integers(settings["before"] + settings["after"])
                self._node("Pad", x, amounts, self._floats(settings["value"]))
            case "gelu":
                erf = self._node("Erf", self._node("Div", x, self._floats(math.sqrt(2))))
                self._node(
                    "Mul", self._node("Mul", x, self._node("Add", erf, self._floats(1))), self._floats(0.5)
                )
            case "lstm" | "gru":
                self._recurrent(layer)
            case _:
                self._node(_SAME_ARGUMENTS[layer.op], *layer.inputs, **settings)

    def _norm(self, layer: Layer) -> None:
        z, channels = layer.inputs[0], layer.shape[1]
        self._moments.append((self._mean(z, layer), self._mean(self._node("Mul", z, z), layer)))
        # With mean 0 and variance 1, this is z * scale + shift in one pass.
        unit = self._floats(np.zeros(channels)), self._floats(np.ones(channels))
        self._node("BatchNormalization", z, f"{layer.name}_scale", f"{layer.name}_shift", *unit, epsilon=0.0)

    def _mean(self, x: str, norm: Layer) -> str:
        """Per channel, with as many axes as the other BN layers' means."""
        shape = norm.shape
        if repeats := norm.settings.get("repeats"):
            shares = np.broadcast_to(repeats, (shape[1], 1, 1, shape[3])) / sum(repeats)
            by_column = self._node("AveragePool", x, kernel_shape=[shape[2], 1])
            x = self._node("Conv", by_column, self._floats(shares), group=shape[1])
            if shape[0] > 1:
                x = self._node("ReduceMean", x, axes=[0])
        elif len(shape) > 2 and shape[0] == 1:  # the quickest form: it can stay in the convolution's layout
            x = self._node("GlobalAveragePool", x)
        else:
            x = self._node("ReduceMean", x, axes=[0, *range(2, len(shape))])
        rank = max(len(other.shape) for other in self._network.norms)
        return x if len(shape) == rank else self._node("Reshape", x, self._integers([1, -1, 1, 1][:rank]))

    def _recurrent(self, layer: Layer) -> None:
        hidden = layer.shape[2]
        rows = self._integers([[gate * hidden + unit for gate in GATES[layer.op] for unit in range(hidden)]])
        x, *weights = layer.inputs
        from_input, from_state, *biases = (self._node("Gather", name, rows) for name in weights)
        options: dict[str, Any] = {"linear_before_reset": 1} if layer.op == "gru" else {}
        bias = self._node("Concat", *biases, axis=1)
        states = self._node(layer.op.upper(), x, from_input, from_state, bias, hidden_size=hidden, **options)
        self._node("Reshape", states, self._integers(layer.shape))

    def _node(self, op: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"t{len(self._nodes)}"
        self._nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def _integers(self, values: Any) -> str:
        return self._constant(np.asarray(values, np.int64))

    def _floats(self, values: Any) -> str:
        return self._constant(np.asarray(values, np.float32))

    def _constant(self, array: Any) -> str:
        name = f"c{len(self._constants)}"
        self._constants[name] = array
        return name


def _port(name: str, shape: Shape) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
