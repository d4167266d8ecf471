"""The `.ehar` model file: a zip of a manifest, graphs, traced layers and arrays, with no pickle."""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_har.arrays import F32
from edge_har.atomic import write_atomically
from edge_har.errors import EdgeHarError
from edge_har.model.manifest import Manifest

FORMAT = 1
DEFAULT_MODEL = Path(__file__).with_name("default.ehar")
MAX_BYTES = 512 * 2**20
MAX_MANIFEST_BYTES = 2**20
# Weights hardly compress, so an archive that unpacks to far more than its size is not a model.
MAX_PACKING_RATIO = 20
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError)
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError)


@dataclass(frozen=True, eq=False)
class Model:
    manifest: Manifest
    arrays: dict[str, NDArray[Any]] = field(repr=False)  # BN parameters, classifier, source statistics
    graphs: dict[str, bytes] = field(repr=False)  # by back end
    layers: bytes = field(repr=False)  # JSON, from which a PyTorch module is rebuilt
    checksum: str  # of the network alone: statistics and settings do not change it

    def scores(self, features: F32) -> F32:
        """The classifier's logits for one window's features, or for a row of them each."""
        logits: F32 = features.dot(self.arrays["classifier_weight"].T) + self.arrays["classifier_bias"]
        return logits


class _TooLargeError(Exception):
    pass


class _NewerFormatError(Exception):
    pass


def save_model(model: Model, path: str | Path) -> None:
    """Write the file; the same model always gives the same bytes."""
    members = {f"model.{backend}": graph for backend, graph in model.graphs.items()}
    members["layers.json"] = model.layers
    for name, array in model.arrays.items():
        content = io.BytesIO()
        np.save(content, array, allow_pickle=False)
        members[f"arrays/{name}.npy"] = content.getvalue()
    header = {
        "format": FORMAT,
        **asdict(model.manifest),
        "checksum": model.checksum,
        "crc32": {name: zlib.crc32(member) for name, member in members.items()},
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, member in {"manifest.json": json.dumps(header, indent=1).encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), member)
    if packed.tell() > MAX_BYTES:
        raise EdgeHarError(f"{path} would be over {MAX_BYTES >> 20} MB. Use a smaller network.")
    write_atomically(Path(path), packed.getvalue())


def load_model(path: str | Path | None = None) -> Model:
    """Read and check a model file; without a path, the bundled one."""
    remedy = "Copy or export it again." if path else "Install edge-har again."
    path = Path(path or DEFAULT_MODEL)
    if not path.is_file():
        raise EdgeHarError(f"There is no model file at {path}. Give the path of an .ehar file.")
    with path.open("rb") as file:
        try:
            size_bytes = path.stat().st_size
            if size_bytes > MAX_BYTES:
                raise _TooLargeError
            with zipfile.ZipFile(file) as archive:
                return _read(archive, min(MAX_BYTES, MAX_MANIFEST_BYTES + MAX_PACKING_RATIO * size_bytes))
        except _TooLargeError:
            raise EdgeHarError(
                f"{path} is too large for a model file: the limit is {MAX_BYTES >> 20} MB, and "
                f"{MAX_PACKING_RATIO} times its packed size. Check the path, or export a smaller network."
            ) from None
        except _NewerFormatError as error:
            raise EdgeHarError(
                f"{path} has model format {error}, newer than this release's {FORMAT}. Upgrade edge-har."
            ) from None
        except (*_UNREADABLE, *_MALFORMED, EdgeHarError) as error:
            raise EdgeHarError(
                f"{path} is damaged, cut short or not a model file ({str(error)[:160]}). {remedy}"
            ) from error


def _read(archive: zipfile.ZipFile, max_bytes: int) -> Model:
    if sum(member.file_size for member in archive.infolist()) > max_bytes:
        raise _TooLargeError
    if archive.getinfo("manifest.json").file_size > MAX_MANIFEST_BYTES:
        raise _TooLargeError
    header = json.loads(_unpack(archive, "manifest.json"))
    if (version := header.pop("format")) > FORMAT:
        raise _NewerFormatError(version)
    members = {}
    for name, crc32 in header.pop("crc32").items():
        members[name] = _unpack(archive, name)
        if zlib.crc32(members[name]) != crc32:
            raise ValueError(f"{name} does not match its checksum")
    checksum = str(header.pop("checksum"))
    arrays = {
        name.removeprefix("arrays/").removesuffix(".npy"): _array(member)
        for name, member in members.items()
        if name.startswith("arrays/")
    }
    graphs = {name.removeprefix("model."): members[name] for name in members if name.startswith("model.")}
    model = Model(Manifest(**header), arrays, graphs, members["layers.json"], checksum)
    _check_shapes(model)
    return model


def _unpack(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    # Only for these two methods, and only when asked for a size, does zipfile bound what it unpacks.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is packed by an unknown method")
    with archive.open(member) as file:
        return file.read(member.file_size)


def _array(content: bytes) -> NDArray[Any]:
    return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)


def _check_shapes(model: Model) -> None:
    manifest, arrays, classes = model.manifest, model.arrays, len(model.manifest.labels)
    _, samples, channels = json.loads(model.layers)[0]["shape"]
    if samples != manifest.window_samples or (
        manifest.front_end == "raw" and channels != len(manifest.channels)
    ):
        raise ValueError("the manifest's window does not fit the network")
    shapes: dict[str, tuple[int, ...]] = {
        "classifier_weight": (classes, arrays["classifier_weight"].shape[1]),
        "classifier_bias": (classes,),
        **dict.fromkeys(("bn_var", "bn_gamma", "bn_beta", "bn_eps"), (arrays["bn_sizes"].sum(),)),
    }
    for name, shape in shapes.items():
        if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
            raise ValueError(f"{name} does not fit the network")
