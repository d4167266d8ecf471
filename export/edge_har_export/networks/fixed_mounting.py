"""A small network for sensors that are always worn the same way round, with any channels."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from edge_har.arrays import F32
from edge_har.signal.triples import find_triples
from edge_har_export.networks.block import Block

WIDTHS = (32, 48, 64, 96)
_QUIET = 0.01  # of the usual motion: below this, a window's shape is not magnified further


class FixedMounting(nn.Module):
    """Four strided convolutions over `Views`, pooled by mean and by peak."""

    def __init__(self, channels: Sequence[str], n_labels: int, examples: F32) -> None:
        super().__init__()
        self.views = Views(channels, torch.from_numpy(examples))
        self.body = nn.Sequential(*(Block(*widths, 5, 2) for widths in pairwise((self.views.width, *WIDTHS))))
        self.classifier = nn.Linear(2 * WIDTHS[-1], n_labels)

    def forward(self, windows: Tensor) -> Tensor:
        maps = self.body(self.views(windows).transpose(1, 2))
        scores: Tensor = self.classifier(torch.cat([maps.mean(2), 0.5 * maps.amax(2)], 1))
        return scores


class Views(nn.Module):
    """A window as it is, its motion about its mean, that motion scaled to one size, and its vectors' lengths.

    The scaled view shows the faint sway that tells one posture from another. Nothing here is trained.
    """

    centre: Tensor
    spread: Tensor
    swing: Tensor
    length: Tensor

    def __init__(self, channels: Sequence[str], examples: Tensor) -> None:
        super().__init__()
        triples = [triple.columns for triple in find_triples(channels)]
        mates = {column: columns for columns in triples for column in columns}
        self._mates = [mate for column in range(len(channels)) for mate in mates.get(column, (column,) * 3)]
        self._axes = [column for columns in triples for column in columns]
        self._firsts = self._axes[::3]
        self.width = 3 * len(channels) + len(triples)
        self.register_buffer("centre", examples.mean((0, 1)))
        self.register_buffer("spread", self._usual_size(examples - self.centre))
        swing = self._usual_size(examples - examples.mean(1, keepdim=True))
        self.register_buffer("swing", torch.maximum(swing, _QUIET * self.spread))
        if triples:
            self.register_buffer("length", self._lengths(examples).mean((0, 1)))

    def forward(self, windows: Tensor) -> Tensor:
        centred = windows - self.centre
        motion = (centred - centred.mean(1, keepdim=True)) / self.swing
        views = [centred / self.spread, motion, motion / (self._size(motion) + _QUIET)]
        if self._axes:
            views.append((self._lengths(windows) - self.length) / self.swing[self._firsts])
        return torch.cat(views, 2)

    def _size(self, windows: Tensor) -> Tensor:
        """Each window's root mean square by channel, shared by the three axes of a vector."""
        power = (windows * windows).mean(1)
        return torch.unflatten(power[:, self._mates], 1, (-1, 3)).mean(2).sqrt().unsqueeze(1)

    def _usual_size(self, examples: Tensor) -> Tensor:
        size = self._size(examples).square().mean((0, 1)).sqrt()
        return torch.where(size > 1e-5 * self.centre.abs() + 1e-12, size, 1.0)  # a constant channel has none

    def _lengths(self, windows: Tensor) -> Tensor:
        return torch.unflatten((windows * windows)[:, :, self._axes], 2, (-1, 3)).sum(3).sqrt()
