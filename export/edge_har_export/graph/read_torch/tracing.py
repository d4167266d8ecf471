"""Runs a module and records what it does as primitives, refusing by name what they cannot reproduce."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from edge_har.arrays import F32
from edge_har.errors import EdgeHarError
from edge_har_export.graph.formulas.spectra import Spectrum
from edge_har_export.graph.network import INPUT, Layer, Network
from edge_har_export.graph.original import Ports
from edge_har_export.graph.read_torch.lowerings import COMPLEX_LOWERINGS, LOWERINGS
from edge_har_export.graph.torch_primitives import PRIMITIVES
from edge_har_export.graph.value import Tape, UnsupportedLayerError, Value

# These read a tensor's shape and not its values, so what they return is a constant.
SHAPE_ONLY = {"new_zeros", "new_ones", "new_full", "zeros_like", "ones_like", "full_like"}
_MISFITS = AssertionError, AttributeError, LookupError, RuntimeError, StopIteration, TypeError, ValueError
_HUGE = 1e30
Chooser = Callable[[Any, int], Tensor]  # the scores, from what a module returns for so many windows


def trace(module: nn.Module, examples: F32, ports: Ports, choose: Chooser) -> Network:
    """The layers of a module in evaluation mode, on the CPU."""
    # Two batch sizes show which axes are the batch, wherever the module moves it.
    two, three = (record(module, examples[np.arange(size) % len(examples)], ports, choose) for size in (2, 3))
    layers = []
    for layer, other in zip(two.layers, three.layers, strict=False):
        weights = [name for name in layer.inputs if name in two.weights]
        if _mixes_windows(layer, other) or any(
            two.weights[w].shape != three.weights[w].shape for w in weights
        ):
            raise UnsupportedLayerError(layer.origin, "its result depends on the other windows in a batch")
        sizes = list(zip(layer.shape, other.shape, strict=True))
        settings = (
            {"shape": [a if a == b else -1 for a, b in sizes]} if layer.op == "reshape" else layer.settings
        )
        layers.append(
            replace(layer, shape=tuple(a if a == b else b - a for a, b in sizes), settings=settings)
        )
    return Network(layers, two.weights)


def _mixes_windows(layer: Layer, other: Layer) -> bool:
    """Judged from the same layer at two batch sizes."""
    if (
        layer.inputs != other.inputs
        or sum(a != b for a, b in zip(layer.shape, other.shape, strict=True)) != 1
    ):
        return True
    if layer.op in ("softmax", "log_softmax"):
        return bool(layer.shape[layer.settings["axis"]] != other.shape[layer.settings["axis"]])
    return layer.op != "reshape" and layer.settings != other.settings


def record(module: nn.Module, windows: F32, ports: Ports, choose: Chooser) -> Network:
    tape, fed = Tape(windows.shape), torch.from_numpy(ports.fed(windows))
    recorder = _Recorder(tape, torch.tensor(windows, dtype=torch.float32))
    recorder.follow(fed, ports.traced(tape.input))

    def leave(*_: object) -> None:
        tape.origins.pop()

    with ExitStack() as stack:
        for name, part in module.named_modules():
            origin = f"layer {name} ({type(part).__name__})" if name else f"{type(part).__name__}.forward"
            stack.enter_context(part.register_forward_pre_hook(lambda *_, o=origin: tape.origins.append(o)))
            stack.enter_context(part.register_forward_hook(leave))
        stack.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
        torch.backends.mha.set_fastpath_enabled(False)  # it would hide attention in one fused operation
        # In inference mode, layers such as an LSTM reach the recorder whole.
        with torch.inference_mode(), recorder:
            returned = module(fed)
    if not isinstance(result := recorder.values.get(id(choose(returned, len(windows)))), Value):
        raise EdgeHarError("The network's result is not computed from its input by PyTorch. Keep to tensors.")
    return tape.network(result)


class _Recorder(TorchDispatchMode):
    def __init__(self, tape: Tape, windows: Tensor) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.values: dict[int, Value | Spectrum | None] = {}  # None: depends on the window, with no lowering
        self._tape = tape
        self._computed = {INPUT: windows}  # by the primitives
        self._alive: list[Tensor] = []  # so that no id is reused

    def follow(self, tensor: Tensor, value: Value | Spectrum | None) -> None:
        self.values[id(tensor)] = value
        self._alive.append(tensor)

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch.ops.aten._conj.default:  # it only sets a flag, which nothing heeds in this mode
            func = torch.ops.aten.conj_physical.default
        name = func.overloadpacket.__name__.rstrip("_")  # the same lowering serves the in-place form
        if name in SHAPE_ONLY or not any(id(leaf) in self.values for leaf in tree_leaves((args, kwargs))):
            return func(*args, **kwargs)
        table = COMPLEX_LOWERINGS if isinstance(self.values.get(id(args[0])), Spectrum) else LOWERINGS
        lowering = table.get(str(func.__name__)) or table.get(name)
        if not lowering:
            with self:
                result = func.decompose(*args, **kwargs)
            if result is NotImplemented:
                reason = "it branches on the data" if name == "_local_scalar_dense" else f"it uses {name}"
                raise UnsupportedLayerError(self._tape.origins[-1], reason)
            return result

        omitted = func._schema.arguments[len(args) :]
        arguments = [*args, *(kwargs.get(argument.name, argument.default_value) for argument in omitted)]
        try:
            # First, since an in-place operation may overwrite a constant.
            slack = 1e-5 * max(_size(one) for one in tree_leaves(arguments) if isinstance(one, Tensor))
            lowered = lowering(*tree_map_only(Tensor, self._operand, arguments))
            result = func(*args, **kwargs)
            for tensor, value in zip(tree_leaves(result), tree_leaves(lowered), strict=True):
                if value is not None:
                    self._compare(value, tensor, slack)
                self.follow(tensor, value)
        except _MISFITS as error:
            reason = f"it uses {name} with options or inputs that are not supported"
            raise UnsupportedLayerError(self._tape.origins[-1], reason) from error
        return result

    def _operand(self, tensor: Tensor) -> object:
        return self.values[id(tensor)] if id(tensor) in self.values else tensor.detach().numpy()

    def _compare(self, value: Value | Spectrum, expected: Tensor, slack: float) -> None:
        computed, weights = self._computed, self._tape.weights
        for layer in islice(self._tape.layers.values(), len(computed), None):
            inputs = [
                computed[name] if name in computed else torch.from_numpy(weights[name])
                for name in layer.inputs
            ]
            computed[layer.name] = PRIMITIVES[layer.op](*inputs, **layer.settings)
        if isinstance(value, Spectrum):
            ours = torch.complex(computed[value.real.name], computed[value.imag.name])
        else:  # a mask's infinities are kept as huge numbers
            ours, expected = computed[value.name].clamp(-_HUGE, _HUGE), expected.clamp(-_HUGE, _HUGE)
        torch.testing.assert_close(ours, expected, rtol=0, atol=1e-3 * _size(expected) + slack)


def _size(tensor: Tensor) -> float:
    sizes = tensor.abs() if tensor.is_complex() else tensor.float().abs()
    return float(sizes.where(sizes < _HUGE, 0).max()) if tensor.numel() else 0.0
