"""What each primitive means, in PyTorch."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from edge_har_export.graph.channels_last import convolve
from edge_har_export.graph.primitives import BINARY, UNARY


def _norm(x: Tensor, variance: Tensor, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    return functional.batch_norm(x, torch.zeros_like(variance), variance, gamma, beta, eps=eps)


def _max_pool(x: Tensor, kernel: list[int], stride: list[int]) -> Tensor:
    pooled: Tensor = (functional.max_pool1d if x.ndim == 3 else functional.max_pool2d)(x, kernel, stride)
    return pooled


def _avg_pool(x: Tensor, kernel: list[int], stride: list[int]) -> Tensor:
    return (functional.avg_pool1d if x.ndim == 3 else functional.avg_pool2d)(x, kernel, stride)


def _pad(x: Tensor, before: list[int], after: list[int], value: float) -> Tensor:
    pairs = reversed(list(zip(before, after, strict=True)))
    return functional.pad(x, [amount for pair in pairs for amount in pair], value=value)


def _lstm(x: Tensor, *weights: Tensor) -> Tensor:
    state = x.new_zeros(1, x.shape[1], weights[1].shape[1])
    return torch.lstm(x, (state, state), weights, True, 1, 0.0, torch.is_grad_enabled(), False, False)[0]


def _gru(x: Tensor, *weights: Tensor) -> Tensor:
    state = x.new_zeros(1, x.shape[1], weights[1].shape[1])
    return torch.gru(x, state, weights, True, 1, 0.0, torch.is_grad_enabled(), False, False)[0]


# Each takes a layer's inputs in order, then its settings by name.
PRIMITIVES: dict[str, Callable[..., Tensor]] = {
    **{name: getattr(torch, name) for name in (*UNARY, *BINARY, "matmul")},
    "gelu": functional.gelu,
    "softmax": lambda x, axis: x.softmax(axis),
    "log_softmax": lambda x, axis: x.log_softmax(axis),
    "conv": convolve,
    "linear": functional.linear,
    "norm": _norm,
    "max_pool": _max_pool,
    "avg_pool": _avg_pool,
    "mean": lambda x, axes: x.mean(axes, keepdim=True),
    "amax": lambda x, axes: x.amax(axes, keepdim=True),
    "reshape": lambda x, shape: x.reshape(shape),
    "permute": lambda x, axes: x.permute(axes),
    "concat": lambda *parts, axis: torch.cat(parts, axis),
    "take": lambda x, axis, indices: x.index_select(axis, torch.tensor(indices, device=x.device)),
    "pad": _pad,
    # One layer and one direction, from a zero state, over time × batch × channel.
    "lstm": _lstm,
    "gru": _gru,
}
