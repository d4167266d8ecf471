"""The `.ehar` model file: a zip of a manifest, graphs, traced layers and arrays, with no pickle."""

import json
import re
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from edge_har.archive import DAMAGE, TooLargeError, from_npy, pack, to_npy, unpack
from edge_har.arrays import F32, Arrays
from edge_har.atomic import write_atomically
from edge_har.errors import EdgeHarError
from edge_har.events import PLACEMENTS
from edge_har.model.manifest import Manifest, roles_by_name

FORMAT = 2
DEFAULT_MODEL = Path(__file__).with_name("default.ehar")
MAX_BYTES = 512 * 2**20
MAX_MANIFEST_BYTES = 2**20
# Weights hardly compress, so an archive that unpacks to far more than its size is not a model.
MAX_PACKING_RATIO = 20
_HEADER = "manifest.json"
# An ONNX file starts with its IR version and a later field of ModelProto; a TFLite file has an identifier.
_BARE_GRAPHS = {"ONNX": rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]", "TFLite": rb"(?s).{4}TFL3"}


@dataclass(frozen=True, eq=False)
class Model:
    manifest: Manifest
    arrays: Arrays = field(repr=False)  # BN parameters, classifier, source statistics
    graphs: dict[str, bytes] = field(repr=False)  # by back end
    layers: bytes = field(repr=False)  # JSON, from which a PyTorch module is rebuilt
    checksum: str  # of the network alone: statistics and settings do not change it

    def scores(self, features: F32) -> F32:
        """The classifier's logits for one window's features, or for a row of them each."""
        logits: F32 = features.dot(self.arrays["classifier_weight"].T) + self.arrays["classifier_bias"]
        return logits


def save_model(model: Model, path: str | Path) -> None:
    """Write the file; the same model always gives the same bytes."""
    members = {f"model.{backend}": graph for backend, graph in model.graphs.items()}
    members["layers.json"] = model.layers
    members |= {f"arrays/{name}.npy": to_npy(array) for name, array in model.arrays.items()}
    crc32 = {name: zlib.crc32(member) for name, member in members.items()}
    header = {"format": FORMAT, **asdict(model.manifest), "checksum": model.checksum, "crc32": crc32}
    content = pack({_HEADER: json.dumps(header, indent=1).encode(), **members})
    if len(content) > MAX_BYTES:
        raise EdgeHarError(f"{path} would be over {MAX_BYTES >> 20} MB. Use a smaller network.")
    write_atomically(Path(path), content)


def load_model(path: str | Path | None = None) -> Model:
    """Read and check a model file; without a path, the bundled one."""
    remedy = "Copy or export it again." if path else "Install edge-har again."
    path = Path(path or DEFAULT_MODEL)
    if not path.is_file():
        raise EdgeHarError(f"There is no model file at {path}. Give the path of an .ehar file.")
    with path.open("rb") as file:
        if kind := next(
            (name for name, start in _BARE_GRAPHS.items() if re.match(start, file.peek(8))), None
        ):
            raise EdgeHarError(
                f"{path} is a bare {kind} graph, which lacks labels, a rate and statistics. "
                "Make an .ehar file from the network with `edge-har export`."
            )
        try:
            if (size_bytes := path.stat().st_size) > MAX_BYTES:
                raise TooLargeError
            max_bytes = min(MAX_BYTES, MAX_MANIFEST_BYTES + MAX_PACKING_RATIO * size_bytes)
            members = unpack(file, max_bytes, MAX_MANIFEST_BYTES, _HEADER)
            header = json.loads(members[_HEADER])
            if (version := header.pop("format")) <= FORMAT:
                if version == 1:  # it had no roles, and went by the labels' names
                    header["roles"] = roles_by_name(header["labels"])
                return _read(header, members)
        except TooLargeError:
            raise EdgeHarError(
                f"{path} is too large for a model file: the limit is {MAX_BYTES >> 20} MB, and "
                f"{MAX_PACKING_RATIO} times its packed size. Check the path, or export a smaller network."
            ) from None
        except DAMAGE as error:
            raise EdgeHarError(
                f"{path} is damaged, cut short or not a model file ({str(error)[:160]}). {remedy}"
            ) from error
    raise EdgeHarError(
        f"{path} has model format {version}, newer than this release's {FORMAT}. Upgrade edge-har."
    )


def _read(header: dict[str, Any], members: dict[str, bytes]) -> Model:
    arrays, graphs = {}, {}
    for name, crc32 in header.pop("crc32").items():
        if zlib.crc32(members[name]) != crc32:
            raise ValueError(f"{name} does not match its checksum")
        if name.startswith("arrays/"):
            arrays[name.removeprefix("arrays/").removesuffix(".npy")] = from_npy(members[name])
        elif name.startswith("model."):
            graphs[name.removeprefix("model.")] = members[name]
    checksum = str(header.pop("checksum"))
    model = Model(Manifest(**header), arrays, graphs, members["layers.json"], checksum)
    _check_shapes(model)
    return model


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
    if "ups" in arrays:
        shapes["ups"] = (max(len(arrays["ups"]), 1), 3)
    if "placement_weight" in arrays:
        shapes["placement_weight"] = len(PLACEMENTS), shapes["classifier_weight"][1]
        shapes["placement_bias"] = (len(PLACEMENTS),)
    for name, shape in shapes.items():
        if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
            raise ValueError(f"{name} does not fit the network")
