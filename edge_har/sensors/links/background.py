"""For links whose libraries wait: a thread does the waiting, and the reader collects what has come."""

import math
import threading
from abc import abstractmethod
from collections import deque

from edge_har.errors import EdgeHarError
from edge_har.sensors.links import READ_BYTES, AbsentError, Packet, WirelessLink

MOST_MESSAGE_BYTES = 1_000_000
GATHER_S = 0.1  # a thread rests this long when nothing is waiting: waking for each message costs more
_MOST_WAITING_BYTES = 4_000_000
_OVERHEAD_BYTES = 128  # so that tiny messages are bounded too
_RETRY_S = 1.0
_GOODBYE_S = 3.0


class Inbox:
    def __init__(self) -> None:
        self._messages: deque[tuple[bytes, str]] = deque()
        self._bytes, self._lock = 0, threading.Lock()

    def put(self, data: bytes, sender: str) -> bool:
        """False if the message is too long, or too much is waiting."""
        with self._lock:
            has_room = len(data) <= MOST_MESSAGE_BYTES and self._bytes < _MOST_WAITING_BYTES
            if has_room and data:
                self._messages.append((data, sender))
                self._bytes += len(data) + _OVERHEAD_BYTES
        return has_room

    def take(self, now_s: float) -> list[Packet]:
        packets = []
        with self._lock:
            least_bytes = self._bytes - READ_BYTES
            while self._messages and self._bytes > least_bytes:
                data, sender = self._messages.popleft()
                packets.append(Packet(data, sender, now_s))
                self._bytes -= len(data) + _OVERHEAD_BYTES
        return packets


class Call:
    """One try at reaching a device, and the stream that follows."""

    def __init__(self) -> None:
        self.inbox = Inbox()
        self.is_answered = False
        self.ending = threading.Event()
        self.failure: Exception | None = None


class DiallingLink(WirelessLink):
    """`open` never waits: it reports the device absent until a call has got through."""

    _call: Call | None = None
    _thread: threading.Thread
    _failure: Exception | None = None  # of the last call
    _dialled_s = -math.inf

    @abstractmethod
    def stream(self, call: Call) -> None:
        """Set `is_answered`, then fill the inbox until `ending` is set. Raises `EdgeHarError`."""

    def open(self) -> None:
        call, now_s = self._call, self.options.clock.monotonic()
        if call and call.is_answered:
            self._failure = None
            return
        if call and call.failure:
            self._call, self._failure = None, call.failure
        if self._call is None and now_s - self._dialled_s >= _RETRY_S:
            self._call, self._dialled_s = Call(), now_s
            self._thread = threading.Thread(target=self._run, args=[self._call], name="link", daemon=True)
            self._thread.start()
        raise (self._failure or AbsentError(f"Looking for {self.name}.")).with_traceback(None)

    def read(self) -> list[Packet]:
        assert self._call is not None
        failure, packets = self._call.failure, self._call.inbox.take(self.options.clock.monotonic())
        if failure and not packets:
            self._failure = AbsentError(str(failure)) if isinstance(failure, EdgeHarError) else failure
            raise self._failure
        return packets

    def close(self) -> None:
        if call := self._call:
            self._call = None
            call.ending.set()
            self._thread.join(_GOODBYE_S)

    def _run(self, call: Call) -> None:
        try:
            self.stream(call)
        except Exception as error:  # noqa: BLE001  # the reader raises it
            call.failure = error
