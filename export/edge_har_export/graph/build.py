"""Turns a trained network into a model whose graphs have been checked against it."""

import hashlib
import json
from collections import Counter
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from edge_har.arrays import F32
from edge_har.errors import EdgeHarError
from edge_har.model.backends import open_backend, usable_backends
from edge_har.model.file import Model
from edge_har.model.manifest import Manifest
from edge_har_export.graph.network import Network
from edge_har_export.graph.original import Original, Ports
from edge_har_export.graph.twin_columns import without_twin_columns
from edge_har_export.graph.write_onnx import write_onnx
from edge_har_export.graph.write_tflite import inexpressible, write_tflite

if TYPE_CHECKING:
    from torch import nn

TOLERANCE = 1e-4  # relative to the largest score
CHECKED_WINDOWS = 32
_ENDINGS = {"softmax": special.softmax, "log_softmax": special.log_softmax, "sigmoid": special.expit}


def build_model(original: "Original | nn.Module", manifest: Manifest, examples: F32) -> Model:
    """A bare module takes windows × time × channel, after the front end, as `examples` are.

    The model has no TFLite graph if TFLite cannot express one of the layers.
    """
    if not isinstance(original, Original):
        from edge_har_export.graph.read_torch import TorchOriginal

        original = TorchOriginal(original, Ports(len(manifest.labels)))
    picks = np.linspace(0, len(examples) - 1, min(len(examples), CHECKED_WINDOWS)).astype(int)
    windows = examples[picks].astype(np.float32)
    expected = original.scores(windows)
    if not np.isfinite(expected).all():
        raise EdgeHarError("The network's scores are not finite. Check its weights and its input.")

    network = _centre_in_biases(original.read(examples))
    if ending := _ENDINGS.get(network.layers[-1].op):  # adapters work on logits
        network = network.up_to(network.layers[-1].inputs[0])
    network, classifier = _split_classifier(network)
    arrays = network.norm_arrays() | classifier
    lean = without_twin_columns(network)
    graphs = {"onnx": write_onnx(lean)}
    if not inexpressible(lean):
        graphs["tflite"] = write_tflite(lean)
    layers = json.dumps([asdict(layer) for layer in network.layers]).encode()
    content = b"".join([graphs["onnx"], *(array.tobytes() for array in arrays.values())])
    model = Model(manifest, arrays, graphs, layers, hashlib.sha256(content).hexdigest()[:16])
    for name in usable_backends(model):
        backend = open_backend(model, name)
        scores = [model.scores(backend.features(window)) for window in windows]
        found = np.array([*map(ending, scores)] if ending else scores)
        error = np.abs(found - expected).max() / max(np.abs(expected).max(), 1e-30)
        if not error <= TOLERANCE:
            raise EdgeHarError(
                f"The {name} graph differs from {original.name} by {error:.1e} of the largest score. Check "
                "that the network keeps no state between calls and does all its arithmetic on tensors."
            )
    return model


def _centre_in_biases(network: Network) -> Network:
    """Subtract each BN's mean in the bias of the layer before it, where nothing else reads that layer."""
    layers, weights = {layer.name: layer for layer in network.layers}, dict(network.weights)
    readers = Counter(name for layer in network.layers for name in layer.inputs)
    for norm in network.norms:
        centring = layers[norm.inputs[0]]
        if centring.op != "sub" or centring.inputs[0] not in layers or centring.inputs[1] not in weights:
            continue
        source, mean = layers[centring.inputs[0]], weights[centring.inputs[1]]
        per_channel = (source.shape[1], *[1] * (len(source.shape) - 2))
        has_channel_bias = source.op == "conv" or (source.op == "linear" and len(source.shape) == 2)
        if (
            has_channel_bias
            and mean.shape == per_channel
            and readers[source.name] == readers[centring.name] == readers[source.inputs[2]] == 1
        ):
            weights[source.inputs[2]] = weights[source.inputs[2]] - mean.ravel()
            layers[norm.name] = replace(norm, inputs=(source.name, *norm.inputs[1:]))
    return Network(list(layers.values()), weights).up_to(network.layers[-1].name)


def _split_classifier(network: Network) -> tuple[Network, dict[str, NDArray[Any]]]:
    """Take off the last linear layer, which runs in numpy. Without one, the scores serve as features."""
    last = network.layers[-1]
    if last.op == "linear":
        weight, bias = (network.weights[name] for name in last.inputs[1:])
        network = network.up_to(last.inputs[0])
    else:
        weight, bias = np.eye(last.shape[1], dtype=np.float32), np.zeros(last.shape[1], np.float32)
    return network, {"classifier_weight": weight, "classifier_bias": bias}
