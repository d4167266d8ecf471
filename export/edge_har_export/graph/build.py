"""Turns a PyTorch module into a model whose graphs have been checked against it."""

import copy
import hashlib
import json
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from edge_har.arrays import F32
from edge_har.errors import EdgeHarError
from edge_har.model.backends import open_backend, usable_backends
from edge_har.model.file import Model
from edge_har.model.manifest import Manifest
from edge_har_export.graph.network import Layer, Network
from edge_har_export.graph.onnx_writer import write_onnx
from edge_har_export.graph.primitives import PRIMITIVES
from edge_har_export.graph.tflite_writer import inexpressible, write_tflite
from edge_har_export.graph.tracing import trace
from edge_har_export.graph.twin_columns import without_twin_columns

TOLERANCE = 1e-4  # relative to the largest score
CHECKED_WINDOWS = 32


def build_model(module: nn.Module, manifest: Manifest, examples: F32) -> Model:
    """`module` takes windows × time × channel, after the front end, as `examples` are; it is not changed.

    The model has no TFLite graph if TFLite cannot express one of the layers.
    """
    module = _copied(module).cpu().float().eval()
    picks = np.linspace(0, len(examples) - 1, min(len(examples), CHECKED_WINDOWS)).astype(int)
    windows = torch.tensor(examples[picks], dtype=torch.float32)
    expected = _scores(module, windows, len(manifest.labels))

    network, ending = trace(module, windows), None
    if network.layers[-1].op in ("softmax", "log_softmax", "sigmoid"):  # adapters work on logits
        ending = network.layers[-1]
        network = network.up_to(ending.inputs[0])
    network, classifier = _split_classifier(network)
    arrays = _norm_arrays(network) | classifier
    lean = without_twin_columns(network)
    graphs = {"onnx": write_onnx(lean)}
    if not inexpressible(lean):
        graphs["tflite"] = write_tflite(lean)
    layers = json.dumps([asdict(layer) for layer in network.layers]).encode()
    content = b"".join([graphs["onnx"], *(array.tobytes() for array in arrays.values())])
    model = Model(manifest, arrays, graphs, layers, hashlib.sha256(content).hexdigest()[:16])
    for backend in usable_backends(model):
        _check(model, backend, windows.numpy(), ending, expected)
    return model


def _copied(module: nn.Module) -> nn.Module:
    # deepcopy refuses computed tensors, such as the one that the older weight_norm leaves on a layer.
    loose = (value for part in module.modules() for value in vars(part).values() if isinstance(value, Tensor))
    return copy.deepcopy(module, {id(tensor): tensor.detach().cpu().clone() for tensor in loose})


def _scores(module: nn.Module, windows: Tensor, classes: int) -> Tensor:
    try:
        with torch.no_grad():
            scores = module(windows.clone())
    except Exception as error:  # the user's code may raise anything
        raise EdgeHarError(
            f"The network fails on windows of {windows.shape[1]} samples × {windows.shape[2]} channels "
            f"({type(error).__name__}: {error!s:.200}). Check the window, the channels and the layout."
        ) from error
    if not isinstance(scores, Tensor) or scores.shape != (len(windows), classes):
        found = f"shape {tuple(scores.shape)}" if isinstance(scores, Tensor) else f"a {type(scores).__name__}"
        raise EdgeHarError(
            f"For {len(windows)} windows and {classes} labels the network returns {found}. "
            "List one label for each score, and return one tensor of windows × scores."
        )
    if not scores.isfinite().all():
        raise EdgeHarError("The network's scores are not finite. Check its weights and its input.")
    return scores


def _split_classifier(network: Network) -> tuple[Network, dict[str, NDArray[Any]]]:
    """Take off the last linear layer, which runs in numpy. Without one, the scores serve as features."""
    last = network.layers[-1]
    if last.op == "linear":
        weight, bias = (network.weights[name] for name in last.inputs[1:])
        network = network.up_to(last.inputs[0])
    else:
        weight, bias = np.eye(last.shape[1], dtype=np.float32), np.zeros(last.shape[1], np.float32)
    return network, {"classifier_weight": weight, "classifier_bias": bias}


def _norm_arrays(network: Network) -> dict[str, NDArray[Any]]:
    norms = network.norms
    sizes = np.array([norm.shape[1] for norm in norms], np.int64)
    arrays: dict[str, NDArray[Any]] = {
        name: np.concatenate([np.zeros(0, np.float32), *(network.weights[norm.inputs[i]] for norm in norms)])
        for i, name in enumerate(("bn_var", "bn_gamma", "bn_beta"), 1)
    }
    eps = np.repeat([norm.settings["eps"] for norm in norms], sizes).astype(np.float32)
    return arrays | {"bn_eps": eps, "bn_sizes": sizes}


def _check(model: Model, name: str, windows: F32, ending: Layer | None, expected: Tensor) -> None:
    backend = open_backend(model, name)
    scores = torch.tensor(np.array([model.scores(backend.features(window)) for window in windows]))
    if ending:
        scores = PRIMITIVES[ending.op](scores, **ending.settings)
    error = float((scores - expected).abs().max() / expected.abs().max())
    if not error <= TOLERANCE:
        raise EdgeHarError(
            f"The {name} graph differs from PyTorch by {error:.1e} of the largest score. "
            "Check that the network keeps no state between calls and does all its arithmetic on tensors."
        )
