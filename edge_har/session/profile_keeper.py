"""Keeps a recogniser and its wearer's stored profile in step."""

import os
import time
import zlib

from edge_har.adapt.profile_store import Profile, ProfileStore
from edge_har.adapt.state import WearerState, below, lesson_ids, merge, owner_of, prefixed
from edge_har.errors import EdgeHarError
from edge_har.recogniser import Recogniser

SAVE_EVERY_S = 300.0  # SD cards wear out
LOOK_EVERY_S = 2.0
UNFIT_STATE_ERRORS = (EdgeHarError, LookupError, ValueError)  # from `restore`, on misshapen arrays


class ProfileKeeper:
    """Resumes `wearer` in the recogniser at once. Other processes may change the profile meanwhile.

    With a `sensor`, the adaptation is also kept under its name, where a run with another cannot replace it.
    A sensor that has none yet starts from the latest.
    """

    def __init__(self, store: ProfileStore, wearer: str, recogniser: Recogniser, sensor: str = "") -> None:
        self.store, self.wearer, self.recogniser = store, wearer, recogniser
        self._shared = recogniser.owners[0]
        self._own = f"{self._shared}@{zlib.crc32(os.fsencode(sensor)):08x}" if sensor else self._shared
        self._path = store.path(wearer)
        self._origin: str | None = None  # of the stored profile as last seen, if there was one
        self._stored_lessons: frozenset[int] = frozenset()
        self._stamp: tuple[int, int] | None = None
        self._unsaved = self._has_warned = False
        self._saved_at_s = self._looked_at_s = time.monotonic()
        if self._look() is None:  # no lock, so a run starts on a full or read-only disk too
            recogniser.reset()
        else:
            with store.locked():
                self._resume()

    def tick(self, has_adapted: bool) -> None:
        """Call often: now and then it saves, or takes in what others have stored."""
        self._unsaved |= has_adapted
        now_s = time.monotonic()
        if now_s - self._looked_at_s < LOOK_EVERY_S:
            return
        self._looked_at_s = now_s
        try:
            if self._unsaved and now_s - self._saved_at_s >= SAVE_EVERY_S:
                self.save()
            else:
                self.refresh()
        except (OSError, EdgeHarError) as error:
            if not self._has_warned:
                self.store.warn(
                    f"The profile of {self.wearer} is not being saved; the last one stands: {error}"
                )
            self._has_warned = True

    def refresh(self) -> None:
        if self._look() != self._stamp:
            with self.store.locked():
                self._take_in()

    def save(self) -> None:
        self._saved_at_s, self._unsaved = time.monotonic(), True
        with self.store.locked():
            state = self._take_in()
            own = WearerState(prefixed(self._own, below(self._shared, state.arrays)))
            profile = Profile(merge(state, own), self._origin or "")
            self.store.write(self.wearer, profile)
            self._remember(profile)
        self._unsaved = self._has_warned = False

    def save_if_changed(self) -> None:
        if self._unsaved:
            self.save()

    def _resume(self) -> None:
        profile = self.store.read(self.wearer)
        state = profile.state if profile else WearerState()
        try:
            self.recogniser.restore(self._for_this_sensor(state))
        except UNFIT_STATE_ERRORS:  # lessons are raw samples, so they still hold
            self.store.set_aside(self.wearer)
            profile = Profile.overruling(WearerState(lessons=state.lessons))
            self.recogniser.restore(profile.state)
            self.store.write(self.wearer, profile)
        self._remember(profile)

    def _take_in(self) -> WearerState:
        """Merge the stored profile into the recogniser, and return what should be stored."""
        self._stamp = self._look()
        ours = self.recogniser.state()
        stored = self.store.read(self.wearer)
        if stored is None and (self._stamp is not None or self._origin is None):
            self._remember(None)  # never stored, or damaged: ours is the only good copy
            self._unsaved |= bool(ours.lessons)
            return ours
        replaced = stored is None or stored.origin != (self._origin or "")
        # Other models' and adapters' arrays are only carried along here, so the stored ones are the newer.
        owners = self.recogniser.owners
        arrays = {} if replaced else {k: v for k, v in ours.arrays.items() if owner_of(k) in owners}
        theirs = stored.state if stored else WearerState()
        state = merge(theirs, WearerState(arrays, ours.lessons), self._stored_lessons)
        state = self._for_this_sensor(state) if replaced else state
        if replaced or lesson_ids(state) != lesson_ids(ours):
            self.recogniser.restore(state)
        self._remember(stored)
        return state

    def _for_this_sensor(self, state: WearerState) -> WearerState:
        return merge(state, WearerState(prefixed(self._shared, below(self._own, state.arrays))))

    def _remember(self, stored: Profile | None) -> None:
        self._origin = stored.origin if stored else None
        self._stored_lessons = lesson_ids(stored.state) if stored else frozenset()
        self._stamp = self._look()

    def _look(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns
