"""The socket through which `teach`, `wearer` and `record` reach a run: one JSON object a line."""

import errno
import json
import os
import queue
import select
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from io import BufferedIOBase
from pathlib import Path

from edge_har.errors import EdgeHarError
from edge_har.events import Event, Status
from edge_har.outputs import Output
from edge_har.sensors.named import places_of
from edge_har.sensors.source import SourceInfo
from edge_har.session.lesson import LessonProgress
from edge_har.session.loop import Session
from edge_har.session.settings import Settings
from edge_har.session.wearers import Message, pack_samples, unpack_samples
from edge_har.signal.samples import Samples
from edge_har.state_dir import STATE_ROOT, default_state_dir

SOCKETS = "sockets"  # the folder, in a state directory
MAX_CLIENTS = 16
MAX_BACKLOG_BLOCKS = 2000  # for one client; past it, that client sees a gap
MAX_LINE_BYTES = 96 << 20  # the largest profile, in base64
CLIENT_TIMEOUT_S, GREETING_TIMEOUT_S, TIMEOUT_S = 60.0, 5.0, 120.0
_PROGRESS_EVERY_S = 0.1
_MAX_ADDRESS_BYTES = 100


class ControlServer(Output):
    """Each client has a thread, so that a slow one cannot delay the loop.

    Only the process's user, and root, can open the socket.
    """

    def __init__(self, session: Session, settings: Settings) -> None:
        self._session, self._settings = session, settings
        self._status: Status | None = None
        self._followers: set[queue.Queue[Samples | Status]] = set()
        self._vacancies = threading.Semaphore(MAX_CLIENTS)
        self._path = settings.state_folder / SOCKETS / f"{os.urandom(4).hex()}.sock"
        self._listener = _listen(self._path)
        threading.Thread(target=self._accept, daemon=True).start()

    def emit(self, event: Event) -> None:
        if isinstance(event, Status):
            self._status = event
            self._share(event)

    def observe(self, samples: Samples) -> None:
        self._share(samples)

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # wakes `accept`
        self._listener.close()

    def _share(self, item: Samples | Status) -> None:
        for follower in tuple(self._followers):
            with suppress(queue.Full):
                follower.put_nowait(item)

    def _accept(self) -> None:
        with suppress(OSError):
            while self._vacancies.acquire():
                connection, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        connection.settimeout(CLIENT_TIMEOUT_S)
        try:
            with (
                suppress(OSError, ValueError, LookupError, TypeError),
                connection,
                connection.makefile("rwb") as stream,
            ):
                request = _receive(stream)
                if request["do"] == "greet":
                    devices = [*places_of(self._settings.device), self._session.source.info.name]
                    _send(stream, {"name": self._settings.name, "devices": devices})
                elif request["do"] == "follow":
                    self._follow(stream)
                elif request["do"] == "lesson":
                    self._teach(request, connection, stream)
                else:
                    _send(stream, self._answer(request))
        finally:
            self._vacancies.release()

    def _answer(self, request: Message) -> Message:
        try:
            return self._session.answer(request)
        except EdgeHarError as error:
            return {"error": str(error), "warnings": []}

    def _follow(self, stream: BufferedIOBase) -> None:
        items: queue.Queue[Samples | Status] = queue.Queue(MAX_BACKLOG_BLOCKS)
        if self._status:
            items.put(self._status)
        self._followers.add(items)
        try:
            while True:
                item = items.get()
                message = {"status": asdict(item)} if isinstance(item, Status) else pack_samples(item)
                _send(stream, message | {"info": asdict(self._session.source.info)})
        finally:
            self._followers.remove(items)

    def _teach(self, request: Message, connection: socket.socket, stream: BufferedIOBase) -> None:
        """The run takes the lesson, as it does for the page. A client that leaves cancels it."""
        try:
            lesson = self._session.teach(*request["lesson"])
        except EdgeHarError as error:
            return _send(stream, asdict(LessonProgress("", "failed", 1.0, str(error))))
        try:
            while not select.select([connection], [], [], _PROGRESS_EVERY_S)[0]:
                _send(stream, asdict(lesson.progress))
        finally:
            with self._session.lock:
                lesson.cancel()


@dataclass
class Running:
    """A run in another process, which also stands in for the sensor that it holds."""

    socket_path: Path
    name: str | None
    devices: list[str]  # as given, and as found
    info: SourceInfo = field(init=False)  # from the first event on

    @property
    def state_dir(self) -> Path:
        return self.socket_path.parent.parent

    def answer(self, request: Message) -> Message:
        return next(self.replies(request))

    def teach(self, *lesson: object) -> Iterator[LessonProgress]:
        """Follow a lesson that `Session.teach` starts with these arguments."""
        return (LessonProgress(**reply) for reply in self.replies({"do": "lesson", "lesson": lesson}))

    def events(self) -> Iterator[Samples | Status]:
        for reply in self.replies({"do": "follow"}):
            self.info = SourceInfo(**reply["info"])
            yield Status(**reply["status"]) if "status" in reply else unpack_samples(reply)

    def replies(self, request: Message) -> Iterator[Message]:
        try:
            with _connect(self.socket_path, request, TIMEOUT_S) as stream:
                while True:
                    yield _receive(stream)
        except (ConnectionError, TimeoutError) as error:
            raise EdgeHarError(
                f"The edge-har on {self.devices[0]} stopped answering. Check that it runs, and try again."
            ) from error


def find_running(state_dir: Path | None) -> list[Running]:
    """Those in `state_dir`; without one, the user's own runs and the services that the user may open."""
    folders = [state_dir] if state_dir else [default_state_dir(), *sorted(STATE_ROOT.glob("*"))]
    found = []
    for folder in folders:
        with suppress(PermissionError):
            for path in sorted(folder.glob(f"{SOCKETS}/*.sock")):
                with suppress(OSError), _connect(path, {"do": "greet"}, GREETING_TIMEOUT_S) as stream:
                    greeting = _receive(stream)
                    found.append(Running(path, greeting["name"], greeting["devices"]))
    return found


@contextmanager
def _connect(path: Path, request: Message, timeout_s: float) -> Iterator[BufferedIOBase]:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout_s)
        with _address(path) as address:
            connection.connect(address)
        with connection.makefile("rwb") as stream:
            _send(stream, request)
            yield stream


def _listen(path: Path) -> socket.socket:
    path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
    path.parent.mkdir(0o700, exist_ok=True)
    for other in path.parent.glob("*.sock"):
        with suppress(OSError), socket.socket(socket.AF_UNIX) as probe, _address(other) as address:
            probe.setblocking(False)
            if probe.connect_ex(address) == errno.ECONNREFUSED:  # its process was killed
                other.unlink()
    listener = socket.socket(socket.AF_UNIX)
    try:
        with _address(path) as address:
            listener.bind(address)
        listener.listen()
        path.chmod(0o600)
    except OSError:
        listener.close()
        raise
    return listener


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """A name for `path` that is short enough for a socket."""
    if len(bytes(path)) <= _MAX_ADDRESS_BYTES:
        yield str(path)
        return
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def _send(stream: BufferedIOBase, message: Message) -> None:
    stream.write(f"{json.dumps(message)}\n".encode())
    stream.flush()


def _receive(stream: BufferedIOBase) -> Message:
    line = stream.readline(MAX_LINE_BYTES)
    if not line.endswith(b"\n"):
        raise ConnectionResetError("the other end has gone")
    return dict(json.loads(line))
