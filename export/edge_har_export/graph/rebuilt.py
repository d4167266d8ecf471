"""A trainable PyTorch module from a model file."""

import numpy as np
import torch
from torch import Tensor, nn

from edge_har.errors import EdgeHarError
from edge_har.model.file import Model
from edge_har_export.graph.channels_last import normalise
from edge_har_export.graph.network import INPUT
from edge_har_export.graph.torch_primitives import PRIMITIVES
from edge_har_export.graph.write_onnx import stored_network

_TRAINABLE = ("conv", "linear", "lstm", "gru")


def rebuild(model: Model) -> "Rebuilt":
    """The model's network, in evaluation mode. It has no dropout, which tracing leaves out."""
    return Rebuilt(model).eval()


class Rebuilt(nn.Module):
    """Takes windows × time × channel, after the front end. `norms` holds real BN modules, in depth order."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        network = stored_network(model)
        if obstacle := network.layers[0].settings.get("unbatched_by"):
            raise EdgeHarError(
                f"The model {model.manifest.name} cannot be trained further, since {obstacle} "
                "takes one window at a time. Export a network that takes batches, or train a new one."
            )
        arrays = {
            name: torch.tensor(a)
            for name, a in model.arrays.items()
            if name.startswith(("bn_", "classifier_"))
        }
        self._layers = network.layers[1:]
        for layer in self._layers:
            for name in filter(network.weights.__contains__, layer.inputs):
                if hasattr(self, name):  # shared with an earlier layer
                    continue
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
