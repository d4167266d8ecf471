"""The layer that this project's networks are made of."""

from torch import Tensor, nn

from edge_har_export.graph.channels_last import convolve, normalise


class Block(nn.Module):
    """A convolution along time, BN and ReLU, on window × channel × time."""

    def __init__(self, before: int, after: int, kernel: int, stride: int) -> None:
        super().__init__()
        self._stride, self._padding = [stride], [kernel // 2]
        self.weight = nn.Conv1d(before, after, kernel, bias=False).weight
        self.norm = nn.BatchNorm1d(after)

    def forward(self, maps: Tensor) -> Tensor:
        return normalise(self.norm, convolve(maps, self.weight, None, self._stride, self._padding)).relu()
