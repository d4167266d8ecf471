"""All that a TorchScript file's code may call."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from edge_har_export.graph.read_torch.lowerings import COMPLEX_LOWERINGS, LOWERINGS
from edge_har_export.graph.read_torch.tracing import SHAPE_ONLY

# Beside those that have a lowering: ones that PyTorch breaks down into them, and ones that make constants.
_COMPOUND = """
    _convolution_mode _weight_norm conv1d conv2d chunk expand_as view_as reshape_as narrow t mT swapaxes
    movedim numpy_T square max min norm frobenius_norm linalg_norm relu6 selu clip clamp_max concat
    feature_alpha_dropout reflection_pad1d replication_pad1d tile unsafe_chunk lstm_cell gru_cell rnn_tanh
    rnn_relu diff repeat_interleave arange cos sin zeros ones full eye tensor scalar_tensor hann_window
    hamming_window triu tril embedding floor_divide remainder logical_not eq ne lt le gt ge where
    conj _conj
"""
_ON_TENSORS = {*LOWERINGS, *COMPLEX_LOWERINGS, *SHAPE_ONLY, *_COMPOUND.split()}
_GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}
_CPU = torch.device("cpu")


def _format(text: str, *parts: object) -> str:
    for part in parts:  # str.format would follow attributes
        text = text.replace("{}", str(part), 1)
    return text


def _raise(message: str, *_: object) -> None:
    raise ValueError(message)


def _items(items: list[Any], start: int | None = None, end: int | None = None, step: int = 1) -> list[Any]:
    return items[start:end:step]


_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "floordiv", "neg")},
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{name: getattr(math, name) for name in ("sqrt", "log", "exp", "pow", "floor", "ceil")},
    "div": operator.truediv,
    "remainder": operator.mod,
    "any": any,
    "all": all,
}
_ON_LISTS: dict[str, Callable[..., Any]] = {
    "slice": _items,
    "add": operator.add,
    "append": list.append,
    "extend": list.extend,
    "list": list,
}
_BUILT_IN: dict[str, Callable[..., Any]] = {
    **{kind.__name__: kind for kind in (bool, int, float, range)},
    "torch.len": len,
    "torch.size": lambda x, *axis: x.size(*axis) if axis else list(x.shape),
    "torch.dim": Tensor.dim,
    "torch.numel": Tensor.numel,
    "torch.is_floating_point": Tensor.is_floating_point,
    "torch.__is__": operator.is_,
    "torch.__isnot__": operator.is_not,
    "torch.__not__": operator.not_,
    "torch.__contains__": operator.contains,
    "torch.__range_length": lambda *bounds: len(range(*bounds)),
    "torch.__derive_index": lambda index, start, step: start + index * step,
    "torch._set_item": operator.setitem,
    "torch.format": _format,
    "torch.warn": lambda *_, **__: None,
    "torch.device": lambda *_: _CPU,
    "torch.is_grad_enabled": lambda: False,
    "torch.is_autocast_enabled": lambda *_: True,  # which keeps attention off its fused path
    "ops.prim.RaiseException": _raise,
    "ops.prim.NumToTensor": torch.tensor,
    "ops.prim.device": lambda _: _CPU,
    "ops.prim.dtype": lambda x: x.dtype,
    "ops.prim.type": lambda _: "cpu",
    "ops.prim.min": lambda *numbers: min(*numbers),
    "ops.prim.max": lambda *numbers: max(*numbers),
    **dict.fromkeys(("ops.prim.is_nested", "ops.prim.is_cuda", "ops.prim.requires_grad"), lambda _: False),
}


def operation(name: str) -> Callable[..., Any] | None:
    space, _, short = name.partition(".")
    known = short in _ON_NUMBERS or short in _ON_LISTS or short.removesuffix("_") in _ON_TENSORS
    return _BUILT_IN.get(name) or (partial(_overloaded, short) if space == "torch" and known else None)


def _overloaded(name: str, *arguments: Any, **keywords: Any) -> Any:
    if name in _ON_LISTS and isinstance(arguments[0], list):
        return _ON_LISTS[name](*arguments)
    if name in _ON_NUMBERS and not any(isinstance(leaf, Tensor) for leaf in tree_leaves(arguments)):
        return _ON_NUMBERS[name](*arguments)
    if name.removesuffix("_") not in _ON_TENSORS:
        raise TypeError(f"{name} does not take tensors")
    if name in _GATES:
        _check_recurrent(name, *arguments, **keywords)
    return getattr(torch.ops.aten, name)(*arguments, **keywords)


def _check_recurrent(name: str, steps: Tensor, state: Any, weights: list[Tensor], *options: Any) -> None:
    """PyTorch's layers check these shapes. Its bare operators trust them, and overrun memory."""
    has_biases, layers, _, _, is_two_way, is_batch_first = options
    states, ways = state if name == "lstm" else [state], 1 + is_two_way
    size, windows = states[0].shape[-1], steps.shape[not is_batch_first]
    rows, wanted = _GATES[name] * size, []
    for width in [steps.shape[-1], *[ways * size] * min(layers - 1, len(weights))]:
        wanted += ways * [(rows, width), (rows, size), *[(rows,)] * 2 * has_biases]
    wanted += [(layers * ways, windows, size)] * len(states)
    if steps.dim() != 3 or [one.shape for one in (*weights, *states)] != wanted:
        raise ValueError(f"the state or weights of {name} do not fit {windows} windows")
