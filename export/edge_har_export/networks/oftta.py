"""The networks of Wang et al., "Optimization-Free Test-Time Adaptation" (IMWUT 2024)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

Pair = tuple[int, int]


class PlaneNetwork(nn.Module):
    """Convolves a window as one plane of time × channel, flattens, and classifies."""

    def __init__(self, layers: Sequence[nn.Module], window: Pair, n_labels: int) -> None:
        super().__init__()
        self.body = nn.Sequential(*layers).eval()
        with torch.no_grad():
            width = self.features(torch.zeros(1, *window)).shape[1]
        self.classifier = nn.Linear(width, n_labels)
        self.train()

    def features(self, windows: Tensor) -> Tensor:
        return torch.flatten(self.body(windows.unsqueeze(1)), 1)

    def forward(self, windows: Tensor) -> Tensor:
        scores: Tensor = self.classifier(self.features(windows))
        return scores


class Residual(nn.Module):
    def __init__(self, path: Sequence[nn.Module], shortcut: Sequence[nn.Module]) -> None:
        super().__init__()
        self.path, self.shortcut = nn.Sequential(*path), nn.Sequential(*shortcut)

    def forward(self, planes: Tensor) -> Tensor:
        return torch.relu(self.path(planes) + self.shortcut(planes))


def uci_har(
    n_labels: int = 6, window: Pair = (128, 9), residual: bool = False, widths: Sequence[int] = (64, 128, 256)
) -> PlaneNetwork:
    layers: list[nn.Module] = []
    for before, width in zip((1, *widths), widths, strict=False):
        layers += _stage(before, width, (6, 1), (3, 1), (1, 1), residual)
    return PlaneNetwork(layers, window, n_labels)


def unimib_shar(n_labels: int = 17, window: Pair = (151, 3), residual: bool = False) -> PlaneNetwork:
    layers = [
        *_stage(1, 128, (6, 1), (2, 1), (1, 0), residual),
        *_stage(128, 256, (6, 1), (3, 1), (1, 0), residual),
        *_stage(256, 384, (6, 2), (2, 1), (1, 0), residual),
    ]
    return PlaneNetwork(layers, window, n_labels)


def opportunity(n_labels: int = 17, window: Pair = (30, 77), residual: bool = False) -> PlaneNetwork:
    layers: list[nn.Module] = []
    for before, width in ((1, 64), (64, 128), (128, 512)):
        path = _conv_bn(before, width, (9, 5), (1, 1), (4, 2))
        if residual:
            layers.append(Residual(path, _conv_bn(before, width, (1, 1), (1, 1), (0, 0))))
        else:
            layers += [*path, nn.ReLU()]
        layers.append(nn.MaxPool2d(3))
    return PlaneNetwork(layers, window, n_labels)


def _stage(
    before: int, width: int, kernel: Pair, stride: Pair, padding: Pair, residual: bool
) -> list[nn.Module]:
    """A strided convolution, then one that keeps the size."""
    path = [
        *_conv_bn(before, width, kernel, stride, padding),
        nn.ReLU(),
        *_conv_bn(width, width, (3, 1), (1, 1), (1, 0)),
    ]
    if residual:
        return [Residual(path, _conv_bn(before, width, kernel, stride, padding))]
    return [*path, nn.ReLU()]


def _conv_bn(before: int, width: int, kernel: Pair, stride: Pair, padding: Pair) -> list[nn.Module]:
    return [nn.Conv2d(before, width, kernel, stride, padding), nn.BatchNorm2d(width)]
