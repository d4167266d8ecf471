"""Picks and opens an inference runtime, importing only that one."""

from importlib import import_module
from importlib.util import find_spec
from typing import Protocol

import numpy as np

from edge_har.arrays import F32
from edge_har.errors import EdgeHarError, MissingExtraError, install_advice
from edge_har.model.file import Model

# Each is a module of this package with a class `Runner`. In order of preference: see docs/speed.md.
_PACKAGES = {"tflite": ("ai_edge_litert", "tflite_runtime"), "onnx": ("onnxruntime",)}
BACKENDS = tuple(_PACKAGES)


class Backend(Protocol):
    """Runs the frozen graph on one window. Results may be views, valid until the next call.

    K counts the channels of all BN layers, in depth order. Export centres each BN's input `z` on its
    source mean, and replaces the layer by `z * scale + shift`.
    """

    name: str

    def set_norm(self, scale: F32, shift: F32) -> None:
        """Use this scale and shift (K each) from now on. They start at the source statistics."""

    def features(self, inputs: F32) -> F32:
        """The classifier's input for one window (time × channel, after the front end)."""

    def features_and_moments(self, inputs: F32) -> tuple[F32, F32]:
        """The features, and the means of `z` and of its square (2 × K)."""


def usable_backends(model: Model) -> list[str]:
    """The back ends that are installed and that the model has a graph for, best first."""
    return [name for name in BACKENDS if name in model.graphs and any(map(find_spec, _PACKAGES[name]))]


def open_backend(model: Model, name: str = "auto", provider: str | None = None) -> Backend:
    """`provider` is an onnxruntime execution provider, such as `cuda` or `tensorrt`."""
    name = _choose(model, name, provider)
    options = {"provider": provider} if provider else {}
    runner = import_module(f"{__name__}.{name}").Runner
    arrays = model.arrays
    try:
        backend: Backend = runner(model.graphs[name], **options)
        scale = arrays["bn_gamma"] / np.sqrt(arrays["bn_var"] + arrays["bn_eps"])
        backend.set_norm(scale, arrays["bn_beta"])
    except EdgeHarError:
        raise
    except Exception as error:  # the runtimes' errors share no narrower base
        raise EdgeHarError(
            f"The {name} runtime cannot load the model {model.manifest.name} ({str(error)[:160]}). "
            "Upgrade the runtime, or export the model again."
        ) from error
    return backend


def _choose(model: Model, name: str, provider: str | None) -> str:
    if name not in ("auto", *BACKENDS):
        raise EdgeHarError(f"There is no back end {name!r}. Choose auto, {' or '.join(BACKENDS)}.")
    if provider and name == "tflite":
        raise EdgeHarError("Providers belong to onnxruntime. Choose the back end onnx, or no provider.")
    usable = usable_backends(model)
    if name == "auto":
        name = "onnx" if provider or not usable else usable[0]
    if name not in model.graphs:
        raise EdgeHarError(f"The model {model.manifest.name} has no {name} graph. Choose the back end auto.")
    if name not in usable:
        remedy = install_advice(name) if name == "tflite" else "`pip install onnxruntime`"
        raise MissingExtraError(f"The {name} back end is not installed. Run {remedy}.")
    return name
