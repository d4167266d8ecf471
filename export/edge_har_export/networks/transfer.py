"""The network of Ding et al., "Empirical Study and Improvement on Deep Transfer Learning" (Sensors 2019).

In it and in its compact stand-in, the features are the output of the first fully connected layer.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from edge_har.arrays import F32
from edge_har.errors import EdgeHarError
from edge_har_export.networks.block import Block

SHORTEST_WINDOW_SAMPLES = 25  # what two convolutions and poolings reduce to one


class TransferNetwork(nn.Module):
    """Standardises each channel by `examples`, and hands its layers window × channel × time."""

    centre: Tensor
    spread: Tensor

    def __init__(self, layers: Sequence[nn.Module], width: int, n_labels: int, examples: F32) -> None:
        super().__init__()
        spread, centre = torch.std_mean(torch.from_numpy(examples), (0, 1))
        self.register_buffer("centre", centre)
        self.register_buffer("spread", torch.where(spread > 0, spread, 1.0))
        self.body = nn.Sequential(*layers)
        self.classifier = nn.Linear(width, n_labels)

    def features(self, windows: Tensor) -> Tensor:
        features: Tensor = self.body(((windows - self.centre) / self.spread).transpose(1, 2))
        return features

    def forward(self, windows: Tensor) -> Tensor:
        scores: Tensor = self.classifier(self.features(windows))
        return scores


def paper(n_labels: int, examples: F32, width: int = 500) -> TransferNetwork:
    """Every channel is convolved along time by the same kernels. The paper's width is 1,024 on DSADS."""
    _, samples, channels = examples.shape
    if samples < SHORTEST_WINDOW_SAMPLES:
        raise EdgeHarError(
            f"The paper's network needs windows of {SHORTEST_WINDOW_SAMPLES} samples, and these have "
            f"{samples}. Leave out --network."
        )
    layers: list[nn.Module] = [nn.Unflatten(1, (1, channels))]
    for before in (1, 50):
        layers += [nn.Conv2d(before, 50, (1, 5)), nn.ReLU(), nn.MaxPool2d((1, 3))]
        samples = (samples - 4) // 3
    layers += [nn.Flatten(), nn.Linear(50 * channels * samples, width), nn.ReLU()]
    return TransferNetwork(layers, width, n_labels, examples)


def compact(n_labels: int, examples: F32, width: int = 96) -> TransferNetwork:
    """About 100,000 weights, since it pools over time."""
    layers: list[nn.Module] = [Block(*widths, 5, 2) for widths in pairwise((examples.shape[2], 64, 96, 96))]
    layers += [nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(96, width), nn.ReLU()]
    return TransferNetwork(layers, width, n_labels, examples)
