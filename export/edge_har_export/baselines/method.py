"""What a baseline is, and how it plugs into the recogniser."""

from typing import Protocol

import torch
from torch import Tensor

from edge_har.adapt.adapter import Batched
from edge_har.arrays import F32


class Method(Protocol):
    """Built from a network, which it leaves as it was."""

    def __call__(self, batch: Tensor) -> Tensor:
        """Adapt to a batch (window × time × channel), and return its logits."""


class Baseline(Batched):
    def __init__(self, method: Method, batch: int, device: str = "cpu") -> None:
        super().__init__(batch)
        self._method, self._device = method, device

    def _answer(self, batch: F32) -> F32:
        return self._method(torch.from_numpy(batch).to(self._device)).cpu().numpy()
