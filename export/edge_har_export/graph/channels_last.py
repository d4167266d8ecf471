"""Convolution and BN with each sample's channels side by side in memory. Axes keep PyTorch's order.

PyTorch's plain layers reorder the data at every step, which can take as long as the arithmetic.
The tracer runs in inference mode, and there gets those layers, which the graph writers know.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional


def convolve(
    maps: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int] = (1,),
    groups: int = 1,
) -> Tensor:
    if torch.is_inference_mode_enabled():
        plain = functional.conv1d if maps.ndim == 3 else functional.conv2d
        return plain(maps, weight, bias, stride, padding, dilation, groups)
    if maps.ndim == 4:
        kernels = weight.contiguous(memory_format=torch.channels_last)
        return functional.conv2d(maps, kernels, bias, stride, padding, dilation, groups)
    planes = maps.mT.contiguous()[:, None].permute(0, 3, 1, 2)
    geometry = (1, *stride), (0, *padding), (1, *dilation)
    return functional.conv2d(planes, weight[:, :, None], bias, *geometry, groups).squeeze(2)


def normalise(norm: Callable[[Tensor], Tensor], maps: Tensor) -> Tensor:
    if maps.ndim != 3 or torch.is_inference_mode_enabled():
        return norm(maps)
    return torch.unflatten(norm(maps.mT.flatten(0, 1)), 0, (len(maps), -1)).mT
