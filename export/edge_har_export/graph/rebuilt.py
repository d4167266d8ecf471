"""A trainable PyTorch module from a model file."""

import json

import numpy as np
import torch
from torch import Tensor, nn

from edge_har.model.file import Model
from edge_har_export.graph.channels_last import normalise
from edge_har_export.graph.network import INPUT, Layer, Network
from edge_har_export.graph.onnx_writer import read_weights
from edge_har_export.graph.primitives import PRIMITIVES

_TRAINABLE = ("conv", "linear", "lstm", "gru")


def stored_network(model: Model) -> Network:
    """The traced layers up to the features. BN's parameters are in `model.arrays` instead."""
    layers = [Layer(**fields) for fields in json.loads(model.layers)]
    return Network(layers, read_weights(model.graphs["onnx"]))


def rebuild(model: Model) -> "Rebuilt":
    """The model's network, in evaluation mode. It has no dropout, which tracing leaves out."""
    return Rebuilt(model).eval()


class Rebuilt(nn.Module):
    """Takes windows × time × channel, after the front end. `norms` holds real BN modules, in depth order."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        network = stored_network(model)
        arrays = {
            name: torch.tensor(a)
            for name, a in model.arrays.items()
            if name.startswith(("bn_", "classifier_"))
        }
        self._layers = network.layers[1:]
        for layer in self._layers:
            for name in filter(network.weights.__contains__, layer.inputs):
                weight = torch.tensor(network.weights[name])
                if layer.op in _TRAINABLE:
                    self.register_parameter(name, nn.Parameter(weight))
                else:
                    self.register_buffer(name, weight)

        self.norms = nn.ModuleDict()
        for layer, end in zip(network.norms, np.cumsum(model.arrays["bn_sizes"]), strict=True):
            norm = (nn.BatchNorm2d if len(layer.shape) == 4 else nn.BatchNorm1d)(
                layer.shape[1], **layer.settings
            )
            sources = {"running_var": "bn_var", "weight": "bn_gamma", "bias": "bn_beta"}
            channels = slice(end - layer.shape[1], end)
            norm.load_state_dict({key: arrays[name][channels] for key, name in sources.items()}, strict=False)
            self.norms[layer.name] = norm

        classes, width = arrays["classifier_weight"].shape
        self.classifier = nn.Linear(width, classes)
        self.classifier.load_state_dict({key: arrays[f"classifier_{key}"] for key in ("weight", "bias")})

    def features(self, windows: Tensor) -> Tensor:
        values, result = {INPUT: windows}, windows
        for layer in self._layers:
            if layer.op == "norm":
                result = normalise(self.norms[layer.name], values[layer.inputs[0]])
            else:
                operands = [values[name] if name in values else getattr(self, name) for name in layer.inputs]
                result = PRIMITIVES[layer.op](*operands, **layer.settings)
            values[layer.name] = result
        return result

    def forward(self, windows: Tensor) -> Tensor:
        scores: Tensor = self.classifier(self.features(windows))
        return scores
