"""Reads a PyTorch module by running it."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from edge_har.arrays import F32
from edge_har.errors import EdgeHarError
from edge_har_export.graph.network import Network
from edge_har_export.graph.one_window import for_one_window
from edge_har_export.graph.original import Original, Ports, misfit
from edge_har_export.graph.read_torch.tracing import record, trace


class TorchOriginal(Original):
    """The module is not changed."""

    name = "PyTorch"

    def __init__(self, module: nn.Module, ports: Ports) -> None:
        self._module, self._ports = _copied(module).cpu().float().eval(), ports
        self._takes_batches = True

    def scores(self, windows: F32) -> F32:
        try:
            results, size = [self._run(windows)], len(windows)
        except EdgeHarError:
            # A TorchScript trace may have its example's batch of one written into it.
            results, size, self._takes_batches = [self._run(one[None]) for one in windows], 1, False
        return np.concatenate([self._among(result, size).numpy() for result in results], dtype=np.float32)

    def read(self, examples: F32) -> Network:
        if self._takes_batches:
            return trace(self._module, examples, self._ports, self._among)
        return for_one_window(record(self._module, examples[:1], self._ports, self._among))

    def _run(self, windows: F32) -> Any:
        try:
            with torch.no_grad():
                return self._module(torch.from_numpy(self._ports.fed(windows)))
        except EdgeHarError:
            raise
        except Exception as error:  # the user's code may raise anything
            raise misfit(windows, f"{type(error).__name__}: {error}") from error

    def _among(self, result: Any, windows: int) -> Tensor:
        outputs = dict(_named(result))
        shapes = {name: tuple(tensor.shape) for name, tensor in outputs.items()}
        return outputs[self._ports.choose(shapes, windows, ordered=isinstance(result, tuple | list))]


def _named(result: Any) -> list[tuple[str, Tensor]]:
    """The tensors in a dict, an object's fields or a tuple, under their keys or places."""
    if isinstance(result, Tensor):
        result = [result]
    if isinstance(result, tuple | list):
        result = dict(zip(getattr(result, "_fields", range(len(result))), result, strict=True))
    fields = result if isinstance(result, Mapping) else getattr(result, "__dict__", {})
    return [(str(name), part) for name, part in fields.items() if isinstance(part, Tensor)]


def _copied(module: nn.Module) -> nn.Module:
    # deepcopy refuses computed tensors, such as the one that the older weight_norm leaves on a layer.
    loose = (value for part in module.modules() for value in vars(part).values() if isinstance(value, Tensor))
    return copy.deepcopy(module, {id(tensor): tensor.detach().cpu().clone() for tensor in loose})
