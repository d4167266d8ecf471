"""Tells what kind of file a network is in, and imports PyTorch only if that needs it."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge_har.archive import DAMAGE
from edge_har.errors import EdgeHarError, needs_extra
from edge_har_export.graph.original import Original, Ports

if TYPE_CHECKING:
    from torch import nn

_FROM_KERAS = 'In Keras, write an ONNX file with model.export("net.onnx", format="onnx"), and give that.'
_OTHER_FORMATS = {
    **dict.fromkeys((".keras", ".h5", ".hdf5", ".tflite", ".pb"), _FROM_KERAS),
    ".pt2": "Write an ONNX file with torch.onnx.export, and give that.",
    ".ehar": "It is a model file already: give it to edge-har run as --model.",
    **dict.fromkeys(
        (".py", ".pt", ".pth", ".ckpt"),
        "Name the code that makes the network, then its weights: my_net.py:MyNet --weights my_net.pt.",
    ),
}


def load_network(factory: str, weights: str | Path, arguments: Mapping[str, Any]) -> "nn.Module":
    """`factory` is `package.module:name` or `folder/file.py:name`, and is called with `arguments`."""
    with needs_extra("train", "Exporting from PyTorch"):
        from edge_har_export.own_network.factory import made_and_loaded

    return made_and_loaded(factory, Path(weights), arguments, _is_torchscript(Path(weights)))


def original_of(network: "nn.Module | str | Path", ports: Ports) -> Original:
    """A path is that of an ONNX or a TorchScript file."""
    if isinstance(network, str | Path) and not _is_torchscript(path := Path(network)):
        if remedy := _FROM_KERAS if path.is_dir() else _OTHER_FORMATS.get(path.suffix.lower()):
            path.stat()
            raise EdgeHarError(f"{path} is neither ONNX nor TorchScript. {remedy}")
        from edge_har_export.graph.read_onnx import OnnxOriginal

        return OnnxOriginal(path, ports)
    with needs_extra("train", "Exporting from PyTorch"):
        from edge_har_export.graph.read_torch import TorchOriginal
        from edge_har_export.own_network.torchscript import read_script

    return TorchOriginal(read_script(Path(network)) if isinstance(network, str | Path) else network, ports)


def _is_torchscript(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.endswith("/constants.pkl") for name in archive.namelist())
    except DAMAGE:
        return False
