"""Puts BN layers back where an exporter folded them away, since adaptation works through them.

Each one standardises its input by the sample data's statistics and then undoes that, so the scores stay.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from edge_har.arrays import F32, F64
from edge_har.errors import EdgeHarError
from edge_har_export.graph.network import INPUT, Layer, Network
from edge_har_export.graph.primitives import output_shape
from edge_har_export.graph.read_onnx.session import open_session
from edge_har_export.graph.write_onnx import write_onnx

_EPS = 1e-5
_MOST_WINDOWS = 2000
_WEIGHTED = ("conv", "linear", "lstm", "gru")


@dataclass(frozen=True)
class _Point:
    """A BN that is to compute `source * scale + shift`, by channel."""

    source: str
    axis: int
    scale: F32
    shift: F32


def with_norms_restored(network: Network, examples: F32) -> Network:
    points = _points(network)
    if not points:
        return network
    neutral = _with_norms(network, points, {})
    moments = _moments(neutral, examples[:: math.ceil(len(examples) / _MOST_WINDOWS)])
    return _with_norms(network, points, moments)


def _points(network: Network) -> dict[str, _Point]:
    """By the layer whose output each is to give."""
    layers = {layer.name: layer for layer in network.layers}
    readers = defaultdict(list)
    for layer in network.layers:
        for name in dict.fromkeys(layer.inputs):
            readers[name].append(layer)
    points = {
        layer.name: point for layer in network.layers if (point := _written_out(layer, layers, network))
    }

    def leads_to_norm(layer: Layer) -> bool:
        while len(readers[layer.name]) == 1 and (layer := readers[layer.name][0]).op not in _WEIGHTED:
            if layer.op == "norm" or layer.name in points:
                return True
            if layer.op in ("mean", "amax", "concat") or len(layers.keys() & layer.inputs) > 1:
                break
        return False

    # Nothing shows whether a convolution once had a BN, so each gets one. The last may be the classifier.
    weighted = [layer for layer in network.layers if layer.op in _WEIGHTED]
    hosts = [layer for layer in weighted if layer.op == "conv" and math.prod(layer.shape[2:]) > 1]
    if all(layer.op == "linear" and len(layer.shape) == 2 for layer in weighted):
        hosts = weighted
    for layer in hosts:
        is_classifier = layer is weighted[-1] and layer.shape[1] == network.layers[-1].shape[1]
        if not is_classifier and not leads_to_norm(layer):
            ones = np.ones(layer.shape[1], np.float32)
            points[layer.name] = _Point(layer.name, 1, ones, 0 * ones)
    return points


def _written_out(add: Layer, layers: dict[str, Layer], network: Network) -> _Point | None:
    """A BN that became a product and a sum with a number for each channel, as Keras's do."""

    def operands(layer: Layer, op: str) -> tuple[Layer, F32] | None:
        constants = [network.weights[name] for name in layer.inputs if name not in layers]
        if layer.op != op or len(constants) != 1:
            return None
        shape = (1,) * (len(layer.shape) - constants[0].ndim) + constants[0].shape
        return next(layers[name] for name in layer.inputs if name in layers), constants[0].reshape(shape)

    if not (summed := operands(add, "add")) or not (scaled := operands(summed[0], "mul")):
        return None
    (source, scale), shift = scaled, summed[1]
    axis, maker = int(np.argmax(scale.shape)), source
    while maker.op in ("reshape", "permute"):
        maker = layers[maker.inputs[0]]
    # The spec's units and the end of a LayerNorm look alike, but for what comes before them.
    if maker.op in ("input", "div") or (maker.op == "mul" and _divides(maker, layers)):
        return None
    by_channel = scale.shape == shift.shape and scale.size == scale.shape[axis] and source.shape == add.shape
    return (
        _Point(source.name, axis, scale.ravel(), shift.ravel())
        if by_channel and axis > 0 and scale.ndim <= 4
        else None
    )


def _divides(product: Layer, layers: dict[str, Layer]) -> bool:
    return any(name in layers and layers[name].op == "div" for name in product.inputs)


def _moments(network: Network, examples: F32) -> dict[str, F64]:
    """For each BN, the means of its input and of its square."""
    session, arrays = open_session(write_onnx(network)), network.norm_arrays()
    feeds = {
        "scale": arrays["bn_gamma"] / np.sqrt(arrays["bn_var"] + arrays["bn_eps"]),
        "shift": arrays["bn_beta"],
    }
    found = [
        session.run(["moments"], feeds | {INPUT: window[None].astype(np.float32)})[0] for window in examples
    ]
    if not np.isfinite(found).all():
        raise EdgeHarError(
            "The network's values are not finite on some of the data. Check its logarithms and divisions."
        )
    parts = np.split(np.mean(found, axis=0, dtype=np.float64), np.cumsum(arrays["bn_sizes"])[:-1], axis=1)
    return {norm.name: part for norm, part in zip(network.norms, parts, strict=True)}


def _with_norms(network: Network, points: dict[str, _Point], moments: dict[str, F64]) -> Network:
    layers: dict[str, Layer] = {}
    weights, renamed = dict(network.weights), dict[str, str]()

    def add(name: str, op: str, source: Layer, *constants: F32 | F64, **settings: object) -> Layer:
        named = {f"{name}_weight_{place}": one.astype(np.float32) for place, one in enumerate(constants)}
        weights.update(named)
        shape = output_shape(op, [source.shape, *(one.shape for one in constants)], settings)
        layers[name] = Layer(name, op, (source.name, *named), shape, settings, source.origin)
        return layers[name]

    for layer in network.layers:
        layers[layer.name] = replace(layer, inputs=tuple(renamed.get(name, name) for name in layer.inputs))
        if not (point := points.get(layer.name)):
            continue
        name, ones = f"{layer.name}_norm", np.ones(len(point.scale))
        mean, square = moments.get(name, (0 * ones, ones))
        variance = np.maximum(square - mean * mean, 1e-6 * square)  # rounding can take it below zero
        gamma, beta = point.scale * np.sqrt(variance + _EPS), point.shift + point.scale * mean
        axes = [0, point.axis, *(axis for axis in range(1, len(layer.shape)) if axis != point.axis)]
        x = layers[renamed.get(point.source, point.source)]
        x = x if point.axis == 1 else add(f"{name}_before", "permute", x, axes=axes)
        x = add(f"{name}_centred", "sub", x, mean.reshape(-1, *[1] * (len(axes) - 2)))
        x = add(name, "norm", x, variance, gamma, beta, eps=_EPS)
        x = x if point.axis == 1 else add(f"{name}_after", "permute", x, axes=np.argsort(axes).tolist())
        renamed[layer.name] = x.name
    last = network.layers[-1].name
    return Network(list(layers.values()), weights).up_to(renamed.get(last, last))
