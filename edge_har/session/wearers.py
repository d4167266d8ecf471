"""All that is done to wearers' profiles, for the command line, the control socket and the page alike."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from edge_har.adapt.profile_store import Profile, ProfileStore, decode, encode
from edge_har.adapt.state import WearerState, overruled
from edge_har.errors import EdgeHarError, explain
from edge_har.fusion.recogniser import BodyRecogniser
from edge_har.model.manifest import Role
from edge_har.names import check_name
from edge_har.outputs.screen import warn
from edge_har.recogniser import Recogniser
from edge_har.sensors.links.ports import stable_path
from edge_har.session.lesson import forget, learn, taught_labels, undo
from edge_har.session.profile_keeper import UNFIT_STATE_ERRORS, ProfileKeeper
from edge_har.session.settings import Settings
from edge_har.signal.samples import Samples

Message: TypeAlias = dict[str, Any]  # a request or a reply, which may travel as JSON


def pack(state: WearerState) -> str:
    return b64encode(encode(Profile(state))).decode()


def pack_samples(samples: Samples) -> Message:
    t_s, values = (b64encode(array.tobytes()).decode() for array in (samples.t_s, samples.values))
    return {"t_s": t_s, "values": values, "channels": samples.channels, "epoch_s": samples.epoch_s}


def unpack_samples(message: Message) -> Samples:
    t_s, channels = np.frombuffer(b64decode(message["t_s"]), np.float64), tuple(message["channels"])
    values = np.frombuffer(b64decode(message["values"]), np.float32).reshape(len(t_s), len(channels))
    return Samples(t_s.copy(), values.copy(), channels, message["epoch_s"])


class Wearers:
    """`live` keeps the profile of a run's wearer, who is then the current one. Hold the run's lock."""

    def __init__(self, settings: Settings, running: Recogniser | None = None) -> None:
        """Resume the settings' wearer in the `running` recogniser, if there is one."""
        self._store, self._settings, self._running = (
            ProfileStore(settings.state_folder, warn),
            settings,
            running,
        )
        self.live: ProfileKeeper | None = None
        if running:
            self._sensor = stable_path(settings.device) if isinstance(settings.device, str) else ""
            self.live = ProfileKeeper(self._store, self.named(settings.wearer), running, self._sensor)

    @property
    def current(self) -> str:
        return self.live.wearer if self.live else self._store.current()

    def named(self, wearer: str | None) -> str:
        return self.current if wearer is None else check_name(wearer, "wearer name")

    def names(self) -> list[str]:
        return sorted({*self._store.names(), self.current})

    def teach(
        self, wearer: str, label: str, samples: Samples, role: Role | None = None, gesture: bool = False
    ) -> str:
        keeper = self._resume(wearer)
        said = learn(keeper.recogniser, label, samples, role, gesture)
        keeper.save()
        return f"{said}\nSaved for the wearer {wearer}."

    def answer(self, request: Message) -> Message:
        """A request has "do", "wearer" and the action's details; a reply, what it "said" or an "error"."""
        warnings: list[str] = []
        self._store.warn = warnings.append  # they are for whoever asks
        try:
            if self.live:
                # A switch would lose what is unsaved; the rest can go on with a full disk.
                with suppress(*() if request["do"] == "use" else [OSError]):
                    self.live.save_if_changed()
            said = self._act(request, self.named(request["wearer"]))
            if self.live:
                self.live.refresh()
        except (EdgeHarError, OSError) as error:
            return {"error": explain(error), "warnings": warnings}
        finally:
            self._store.warn = warn
        return {"said": said, "warnings": warnings}

    def _act(self, request: Message, wearer: str) -> str:
        actions: dict[str, Callable[[], str]] = {
            "list": self._list,
            "show": lambda: self._show(wearer),
            "use": lambda: self._use(wearer),
            "learn": lambda: self.teach(
                wearer,
                request["label"],
                unpack_samples(request["samples"]),
                request.get("role"),
                bool(request.get("gesture")),
            ),
            "forget": lambda: self._unlearn(wearer, forget, request["label"]),
            "undo": lambda: self._unlearn(wearer, undo),
            "reset": lambda: self._reset(wearer, request["keep_lessons"]),
            "export": lambda: pack(self._read(wearer)),
            "import": lambda: self._import(
                wearer, decode(b64decode(request["profile"]), "The profile").state
            ),
        }
        if request["do"] not in actions:
            raise EdgeHarError("The running edge-har is older than this command. Restart it.")
        return actions[request["do"]]()

    def _use(self, wearer: str) -> str:
        with self._store.locked():
            for name in {wearer, self.current} if self.live else ():  # so that both can be chosen again
                if not self._store.path(name).exists():
                    self._store.write(name, Profile(WearerState()))
            self._store.make_current(wearer)
        if self.live:
            self.live = ProfileKeeper(self._store, wearer, self.live.recogniser, self._sensor)
        return f"The wearer is now {wearer}."

    def _list(self) -> str:
        lines = []
        for name in self._store.names():
            if profile := self._store.load(name):
                notes = ["current"] if name == self.current else []
                if taught := taught_labels(profile.state.lessons):
                    notes.append(f"taught {', '.join(taught)}")
                lines.append(f"{name} ({'; '.join(notes)})" if notes else name)
        return "\n".join(lines) or f"No profiles in {self._store.folder} yet. `run` and `teach` make them."

    def _show(self, wearer: str) -> str:
        self._read(wearer)
        learnt = self._resume(wearer).recogniser.learnt()
        return "\n".join([f"Wearer {wearer}, in {self._store.path(wearer)}", *learnt.sentences()])

    def _unlearn(self, wearer: str, action: Callable[..., str], *details: str) -> str:
        if not (self.live and self.live.wearer == wearer):
            self._read(wearer)
        keeper = self._resume(wearer)
        said = action(keeper.recogniser, wearer, *details)
        keeper.save()
        return said

    def _reset(self, wearer: str, keep_lessons: bool) -> str:
        with self._store.locked():
            if (profile := self._store.read(wearer)) is None:
                raise self._unknown(wearer)
            if keep_lessons:
                self._store.write(wearer, Profile.overruling(WearerState(lessons=profile.state.lessons)))
                return f"{wearer} adapts afresh, and keeps what was taught."
            self._store.path(wearer).unlink()
        return f"Removed everything learnt about {wearer}."

    def _import(self, wearer: str, state: WearerState) -> str:
        try:
            self._new_recogniser().restore(state)
        except UNFIT_STATE_ERRORS as error:
            raise EdgeHarError(
                "The profile does not fit the model that it names. Export it again."
            ) from error
        with self._store.locked():
            there = self._store.read(wearer)
            self._store.write(wearer, Profile.overruling(overruled(there.state, state) if there else state))
        kept = ", beside what was taught here" if there and there.state.lessons else ""
        return f"Imported the profile as {wearer}{kept}."

    def _resume(self, wearer: str) -> ProfileKeeper:
        if self.live and self.live.wearer == wearer:
            self.live.refresh()
            return self.live
        return ProfileKeeper(self._store, wearer, self._new_recogniser())

    def _new_recogniser(self) -> Recogniser:
        if self._running:
            return BodyRecogniser(self._running.model, backend=self._running.backend.name)
        return self._settings.open_recogniser()

    def _read(self, wearer: str) -> WearerState:
        if (profile := self._store.load(wearer)) is None:
            raise self._unknown(wearer)
        return profile.state

    def _unknown(self, wearer: str) -> EdgeHarError:
        names = self._store.names()
        remedy = f"Name one of: {', '.join(names)}." if names else "`edge-har run` and `teach` make one."
        return EdgeHarError(f"{wearer} has no profile in {self._store.folder}. {remedy}")
