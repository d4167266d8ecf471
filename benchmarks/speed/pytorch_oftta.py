"""The yardstick: OFTTA in PyTorch with fused BN, and the prototypes rebuilt at each step as published."""

import copy
import os
from itertools import cycle, pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_har.adapt.edtn import depth_ratios
from edge_har.bench.processes import peak_mb
from edge_har.bench.steps import timed_steps
from edge_har_export.networks.oftta import PlaneNetwork, uci_har

SUPPORTS = 25


class MixedNorm(nn.Module):
    """One fused pass takes the batch's statistics, and one more applies the mixed ones."""

    def __init__(self, norm: nn.BatchNorm2d, ratio: float) -> None:
        super().__init__()
        assert norm.running_mean is not None
        assert norm.running_var is not None
        self.norm, self.share = norm, 1 - ratio
        self.mean, self.std = ratio * norm.running_mean, ratio * (norm.running_var.sqrt() + 1e-5)

    def forward(self, z: Tensor) -> Tensor:
        norm = self.norm
        mean, variance = torch.batch_norm_update_stats(z, None, None, 0.0)
        mean, std = self.mean + self.share * mean, self.std + self.share * (variance + norm.eps).sqrt()
        return functional.batch_norm(z, mean, std * std - norm.eps, norm.weight, norm.bias, eps=norm.eps)


def folded(network: PlaneNetwork) -> PlaneNetwork:
    """The frozen network, with each BN fused into its convolution."""
    network = copy.deepcopy(network)
    for index, (conv, norm) in enumerate(pairwise(list(network.body))):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            network.body[index] = nn.utils.fuse_conv_bn_eval(conv, norm)
            network.body[index + 1] = nn.Identity()
    return network


class PytorchOftta:
    @torch.no_grad()
    def __init__(self, network: PlaneNetwork) -> None:
        self._network = network = copy.deepcopy(network).eval()
        norms = {i: layer for i, layer in enumerate(network.body) if isinstance(layer, nn.BatchNorm2d)}
        for (index, norm), ratio in zip(norms.items(), depth_ratios(len(norms)), strict=True):
            network.body[index] = MixedNorm(norm, float(ratio))
        self._supports = network.classifier.weight.detach()
        self._logits: Tensor = network.classifier(self._supports)

    @torch.no_grad()
    def __call__(self, windows: Tensor) -> Tensor:
        features = self._network.features(windows)
        supports = torch.cat([self._supports, features])
        logits = torch.cat([self._logits, self._network.classifier(features)])
        by_entropy = (-logits.softmax(1) * logits.log_softmax(1)).sum(1).argsort()
        classes = logits.argmax(1)[by_entropy]
        kept = torch.cat([by_entropy[classes == label][:SUPPORTS] for label in range(logits.shape[1])])
        self._supports, self._logits = supports[kept], logits[kept]
        members = functional.one_hot(self._logits.argmax(1), logits.shape[1]).float()
        prototypes = functional.normalize(functional.normalize(self._supports, dim=1).T @ members, dim=0)
        return features @ prototypes


def quickest_steps(weights: str, windows: str, batch: int | None, budget_s: float) -> dict[str, float]:
    """Median time a window of OFTTA at this batch size, or of the frozen network. Run through `isolated`."""
    times_ms = [_step_ms(weights, windows, batch, is_last, budget_s / 2) for is_last in (False, True)]
    return {"ms": min(times_ms), "peak_mb": peak_mb(os.getpid())}


def _step_ms(weights: str, windows: str, batch: int | None, is_channels_last: bool, budget_s: float) -> float:
    torch.set_num_threads(1)
    network = uci_har().eval()
    network.load_state_dict(torch.load(weights, weights_only=True))
    for layer in network.body:
        if isinstance(layer, nn.ReLU):
            layer.inplace = True
        elif isinstance(layer, nn.Conv2d) and is_channels_last:
            layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)
    values = torch.tensor(np.load(windows))
    step = PytorchOftta(network) if batch else folded(network)
    with torch.inference_mode():
        for few in (
            torch.split(values, 6) if batch == 1 else ()
        ):  # fill the support set, as minutes of use would
            step(few)
        times_s = timed_steps(step, cycle(torch.split(values, batch or 1)), budget_s)
    return 1000 * float(np.median(times_s)) / (batch or 1)
