"""Wearer profiles: their file format, which is a zip of a JSON header and arrays, and their folder."""

import fcntl
import io
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote
from zipfile import ZIP_DEFLATED

from edge_har.adapt.state import Lesson, WearerState
from edge_har.archive import DAMAGE, from_npy, pack, to_npy, unpack
from edge_har.atomic import write_atomically
from edge_har.errors import EdgeHarError
from edge_har.names import DEFAULT_WEARER, check_name
from edge_har.signal.samples import Samples

FORMAT, VERSION = "edge-har wearer", 2
MAX_BYTES = 64 << 20
_HEADER, _MAX_HEADER_BYTES = "profile.json", 1 << 20
SUFFIX = ".wearer"
_CURRENT = "current"
# Escaped in file names; other scripts' letters are not, since escaped they would outgrow a name's 255 bytes.
_ESCAPES = {ord(c): quote(c, safe="") for c in '/\\%:*?"<>|'} | {ord("."): "%2E"}


class DamagedProfileError(EdgeHarError):
    """The bytes are not a whole profile."""


@dataclass(frozen=True)
class Profile:
    state: WearerState
    origin: str = ""  # changes with a reset or an import

    @classmethod
    def overruling(cls, state: WearerState) -> "Profile":
        """One for which a running process drops the adaptation that it holds."""
        return cls(state, os.urandom(8).hex())


def encode(profile: Profile) -> bytes:
    arrays, lessons = profile.state.arrays, profile.state.lessons
    about = [
        {"label": one.label, "channels": one.samples.channels, "role": one.role, "gesture": one.is_gesture}
        for one in lessons
    ]
    header = {"format": FORMAT, "version": VERSION, "origin": profile.origin}
    members = {_HEADER: json.dumps({**header, "arrays": list(arrays), "lessons": about}).encode()}
    members |= {f"arrays/{i}.npy": to_npy(array) for i, array in enumerate(arrays.values())}
    for i, lesson in enumerate(lessons):
        members[f"lessons/{i}/t_s.npy"] = to_npy(lesson.samples.t_s)
        members[f"lessons/{i}/values.npy"] = to_npy(lesson.samples.values)
    content, unpacked_bytes = pack(members, ZIP_DEFLATED), sum(map(len, members.values()))
    if max(len(content), unpacked_bytes) > MAX_BYTES or len(members[_HEADER]) > _MAX_HEADER_BYTES:
        raise EdgeHarError(
            f"A profile holds at most {MAX_BYTES >> 20} MB. Teach from a shorter file, or forget a label."
        )
    return content


def decode(content: bytes, where: str) -> Profile:
    """Read a profile; `where` names it in errors."""
    try:
        members = unpack(io.BytesIO(content), MAX_BYTES, _MAX_HEADER_BYTES, _HEADER)
        header = json.loads(members[_HEADER])
        if header["format"] != FORMAT:
            raise ValueError("another format")
        if header["version"] <= VERSION:
            return Profile(_read_state(header, members), str(header["origin"]))
    except DAMAGE as error:
        raise DamagedProfileError(
            f"{where} is damaged, or is not a wearer profile. Use a file from `edge-har wearer export`."
        ) from error
    raise EdgeHarError(f"{where} was written by a newer edge-har. Upgrade this one to read it.")


def _read_state(header: dict[str, Any], members: dict[str, bytes]) -> WearerState:
    keys, lessons = list(map(str, header["arrays"])), []
    if header["version"] == 1:  # only `stream` kept arrays, so they did not bear its name
        keys = [key if "/taught/" in key else key.replace("/", "/stream/", 1) for key in keys]
    for i, about in enumerate(header["lessons"]):
        t_s, values = (from_npy(members[f"lessons/{i}/{name}.npy"]) for name in ("t_s", "values"))
        samples = Samples.of(t_s, values, about["channels"])
        label = check_name(str(about["label"]), "label")
        lessons.append(Lesson(label, samples, about.get("role"), bool(about.get("gesture"))))
    return WearerState({key: from_npy(members[f"arrays/{i}.npy"]) for i, key in enumerate(keys)}, lessons)


def read_limited(path: Path) -> bytes:
    """A profile file's bytes; one over the limit comes back cut, and so counts as damaged."""
    with path.open("rb") as file:
        return file.read(min(os.fstat(file.fileno()).st_size or MAX_BYTES, MAX_BYTES))


class ProfileStore:
    """Hold `locked()` from a read to the write that depends on it: other processes write here too."""

    def __init__(self, state_dir: Path, warn: Callable[[str], None]) -> None:
        self.folder = state_dir / "wearers"
        self.warn = warn

    def names(self) -> list[str]:
        return sorted(unquote(path.stem) for path in self.folder.glob(f"*{SUFFIX}"))

    def current(self) -> str:
        """Whose profile to use when nobody is named."""
        try:
            return check_name((self.folder / _CURRENT).read_text("utf-8"), "wearer name")
        except (FileNotFoundError, UnicodeError, EdgeHarError):
            return DEFAULT_WEARER

    def make_current(self, wearer: str) -> None:
        write_atomically(self.folder / _CURRENT, check_name(wearer, "wearer name").encode(), 0o600)
        _give_to_folders_owner(self.folder / _CURRENT)

    def path(self, wearer: str) -> Path:
        return self.folder / f"{check_name(wearer, 'wearer name').translate(_ESCAPES)}{SUFFIX}"

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        if not self.folder.is_dir():
            self.folder.mkdir(0o700, exist_ok=True)
            _give_to_folders_owner(self.folder)
        # Locking the folder itself needs no free space, and the kernel unlocks it after a kill.
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def load(self, wearer: str) -> Profile | None:
        """`read`, for a caller that will not write."""
        with self.locked():
            return self.read(wearer)

    def read(self, wearer: str) -> Profile | None:
        """The stored profile, or None if there is none or it had to be set aside."""
        path = self.path(wearer)
        try:
            return decode(read_limited(path), str(path))
        except FileNotFoundError:
            return None
        except DamagedProfileError:
            self.set_aside(wearer)
            return None

    def write(self, wearer: str, profile: Profile) -> None:
        for draft in self.folder.glob(".*.tmp"):  # left by a writer that was killed
            draft.unlink()
        write_atomically(self.path(wearer), encode(profile), 0o600)
        _give_to_folders_owner(self.path(wearer))

    def set_aside(self, wearer: str) -> None:
        path = self.path(wearer)
        aside = path.with_suffix(f".damaged-{time.strftime('%Y%m%d')}-{os.urandom(3).hex()}")
        path.rename(aside)
        self.warn(f"The profile of {wearer} is damaged, so it was set aside as {aside}.")


def _give_to_folders_owner(path: Path) -> None:
    """What root writes into another user's state directory must stay open to that user."""
    if os.geteuid() == 0:
        owner = path.parent.stat()
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
