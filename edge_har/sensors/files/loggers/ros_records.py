"""Walks ROS 1 and MCAP files from the front.

rosbags starts from a bag's index, which a recording that was cut off lacks, and for ROS 1 it holds an entry
for every message in memory.
"""

import io
import struct
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeAlias

_LARGEST_RECORD = 1 << 28


class Message(NamedTuple):
    topic: str
    unix_ns: int
    raw: bytes


class Loss(NamedTuple):
    size: int
    is_end: bool  # nothing after it can be found


Walk: TypeAlias = Callable[[Path, Collection[str]], Iterator[Message | Loss]]


def ros_1(path: Path, types: Collection[str]) -> Iterator[Message | Loss]:
    """The messages of these types. A record is a header of named fields, then data."""
    from rosbags.rosbag1.reader import decompressors

    topics: dict[bytes, str] = {}

    def record(file: BinaryIO, is_inner: bool) -> Iterator[Message | Loss]:
        header = _named(_sized(file, 4))
        if header[b"op"] == b"\x05" and not is_inner:
            size, packing = int.from_bytes(_exactly(file, 4), "little"), header[b"compression"].decode()
            if packing != "none":  # otherwise its records simply follow, even if it was never closed
                yield from _chunk(_exactly(file, size), decompressors[packing], record)
            return
        data = _sized(file, 4)
        if header[b"op"] == b"\x07" and _named(data)[b"type"].decode() in types:
            topics[header[b"conn"]] = header[b"topic"].decode()
        elif header[b"op"] == b"\x02" and (topic := topics.get(header[b"conn"])):
            s, ns = struct.unpack("<II", header[b"time"])
            yield Message(topic, s * 10**9 + ns, data)

    with path.open("rb") as file:
        file.seek(len(b"#ROSBAG V2.0\n"))
        yield from _records(file, path.stat().st_size, record, False)


def mcap(path: Path, types: Collection[str]) -> Iterator[Message | Loss]:
    """The messages of these types. A record is an opcode, then data."""
    from rosbags.rosbag2.storage_mcap import DECOMPRESSORS

    schemas: set[bytes] = set()
    topics: dict[bytes, str] = {}

    def record(file: BinaryIO, is_inner: bool) -> Iterator[Message | Loss]:
        opcode, data = _exactly(file, 1)[0], io.BytesIO(_sized(file, 8))
        key = data.read(2)
        if opcode == 2:  # the footer
            file.seek(0, io.SEEK_END)
        elif opcode == 3 and _sized(data, 4).decode() in types:
            schemas.add(key)
        elif opcode == 4 and data.read(2) in schemas:
            topics[key] = _sized(data, 4).decode()
        elif opcode == 5 and key in topics:
            yield Message(topics[key], struct.unpack("<4xQ8x", data.read(20))[0], data.read())
        elif opcode == 6 and not is_inner:
            (size,) = struct.unpack("<14xQ4x", data.read(26))
            unpack = DECOMPRESSORS[_sized(data, 4).decode()]
            yield from _chunk(_sized(data, 8), lambda packed: unpack(packed, size), record)

    with path.open("rb") as file:
        file.seek(len(b"\x89MCAP0\r\n"))
        yield from _records(file, path.stat().st_size, record, False)


_Record: TypeAlias = Callable[[BinaryIO, bool], Iterator[Message | Loss]]


def _records(file: BinaryIO, size: int, record: _Record, is_inner: bool) -> Iterator[Message | Loss]:
    while (start := file.tell()) < size:
        try:
            yield from record(file, is_inner)
        except (EOFError, LookupError, ValueError, struct.error):
            yield Loss(size - start, not is_inner)
            return


def _chunk(packed: bytes, unpack: Callable[[bytes], bytes], record: _Record) -> Iterator[Message | Loss]:
    try:
        content = unpack(packed)
    except Exception:  # noqa: BLE001  (each decompressor has its own)
        yield Loss(len(packed), False)
    else:
        yield from _records(io.BytesIO(content), len(content), record, True)


def _exactly(file: BinaryIO, size: int) -> bytes:
    if size > _LARGEST_RECORD or len(content := file.read(size)) < size:
        raise EOFError
    return content


def _sized(file: BinaryIO, length_bytes: int) -> bytes:
    return _exactly(file, int.from_bytes(_exactly(file, length_bytes), "little"))


def _named(header: bytes) -> dict[bytes, bytes]:
    fields, at = {}, 0
    while at < len(header):
        end = at + 4 + int.from_bytes(header[at : at + 4], "little")
        name, _, fields[name] = header[at + 4 : end].partition(b"=")
        at = end
    return fields
