"""The container of models and profiles: a zip of JSON and plain arrays, with no pickle."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from edge_har.errors import EdgeHarError

# What zipfile, json and numpy raise between them for bytes that are not what they expect.
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError)
DAMAGE = (*_UNREADABLE, ValueError, LookupError, TypeError, AttributeError, OverflowError, EdgeHarError)


class TooLargeError(ValueError):
    pass


def pack(members: Mapping[str, bytes], method: int = zipfile.ZIP_STORED) -> bytes:
    """The same members always give the same bytes."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, method, compresslevel=1)
    return content.getvalue()


def unpack(file: IO[bytes], max_bytes: int, max_header_bytes: int, header: str) -> dict[str, bytes]:
    """Every member. The sizes of all, and of the one named `header`, are checked before any is unpacked."""
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if (
            sum(m.file_size for m in members) > max_bytes
            or archive.getinfo(header).file_size > max_header_bytes
        ):
            raise TooLargeError
        # Only for these two methods, and only when asked for a size, does zipfile bound what it unpacks.
        if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
            raise ValueError("it is packed by an unknown method")
        return {member.filename: archive.open(member).read(member.file_size) for member in members}


def to_npy(array: NDArray[Any]) -> bytes:
    np.save(content := io.BytesIO(), array, allow_pickle=False)
    return content.getvalue()


def from_npy(content: bytes) -> NDArray[Any]:
    array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    if array.dtype.kind not in "biuf":
        raise ValueError("an array does not hold numbers")
    return array
