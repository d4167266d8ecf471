"""From a trained network to a model file's graphs, and back.

read_torch, read_onnx -> (formulas, of primitives) -> Network -> write_onnx, write_tflite, rebuild
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from edge_har_export.graph.build import build_model

if TYPE_CHECKING:
    from edge_har_export.graph.rebuilt import rebuild

__all__ = ["build_model", "rebuild"]


def __getattr__(name: str) -> Any:
    """`rebuild` needs PyTorch, and reading an ONNX file does not."""
    if name != "rebuild":
        raise AttributeError(name)
    return import_module(f"{__name__}.rebuilt").rebuild
