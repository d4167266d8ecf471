"""Reads a TorchScript file without `torch.jit.load`, which would let its code read and write files.

Its tensors are read like a checkpoint's. Its code is parsed, and followed by an interpreter that knows only
operations on tensors, numbers and lists.
"""

import io
import zipfile
from pathlib import Path
from typing import Any

from edge_har.archive import pack, unpack
from edge_har.errors import EdgeHarError
from edge_har.names import printable
from edge_har_export.own_network.checkpoint import read_checkpoint
from edge_har_export.own_network.torchscript.interpreter import Program, Scripted

MAX_BYTES, MAX_CODE_BYTES = 256 * 2**20, 8 * 2**20


def read_script(path: Path) -> Scripted:
    try:
        with path.open("rb") as file:
            folder = zipfile.ZipFile(file).namelist()[0].partition("/")[0]
            packed = unpack(file, MAX_BYTES, MAX_BYTES, f"{folder}/data.pkl")
        members = {name.removeprefix(f"{folder}/"): content for name, content in packed.items()}
        sources = {
            name[len("code/") : -len(".py")].replace("/", "."): content
            for name, content in members.items()
            if name.startswith("code/") and name.endswith(".py")
        }
        if sum(map(len, sources.values())) > MAX_CODE_BYTES:
            raise ValueError
        return Program(sources, _data(members, "constants")).module(_data(members, "data"))
    except (EdgeHarError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # what a damaged archive or pickle raises is open-ended
        raise EdgeHarError(
            f"{printable(str(path))} is damaged, holds more than a network, or has over {MAX_BYTES >> 20} MB "
            f"of weights or {MAX_CODE_BYTES >> 20} MB of code. Export the network as ONNX instead."
        ) from error


def _data(members: dict[str, bytes], name: str) -> Any:
    """Each pickle and its folder of tensors are laid out as a checkpoint's."""
    kept: dict[str, bytes] = {
        key: members[key] for key in ("version", ".data/version", "byteorder") if key in members
    }
    kept |= {
        "data" + key[len(name) :]: members[key]
        for key in members
        if key.startswith((f"{name}/", f"{name}.pkl"))
    }
    return read_checkpoint(io.BytesIO(pack({f"archive/{key}": content for key, content in kept.items()})))
