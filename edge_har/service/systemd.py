"""What a run tells systemd: that it is ready and alive, what it sees, and the lines of its journal."""

import os
import socket
import time
from contextlib import suppress
from typing import TextIO

from edge_har.events import Change, Event, Prediction, Status
from edge_har.names import printable
from edge_har.outputs import Output
from edge_har.signal.samples import Samples

_WARNING, _INFO = 4, 6  # syslog priorities


def is_journal(stream: TextIO) -> bool:
    """Children inherit $JOURNAL_STREAM even when piped, so it must match the stream itself."""
    if "JOURNAL_STREAM" not in os.environ:
        return False
    try:
        status = os.fstat(stream.fileno())
    except OSError:
        return False
    return os.environ["JOURNAL_STREAM"] == f"{status.st_dev}:{status.st_ino}"


class Journal(Output):
    """It gets changes, not every window."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def emit(self, event: Event) -> None:
        if isinstance(event, Status):
            priority = _INFO if event.state in ("ok", "detecting") else _WARNING
            self._write(priority, f"sensor {event.state}: {event.detail}")
        elif isinstance(event, Change):
            self._write(_INFO, f"activity {event.first.label} ({event.first.confidence:.0%})")
        elif event.is_notable:
            self._write(_INFO, event.describe())

    def _write(self, priority: int, text: str) -> None:
        print(f"<{priority}>{printable(text)}", file=self._stream, flush=True)


class Notifier(Output):
    """An output, so that only a turning loop feeds the watchdog."""

    def __init__(self, address: str) -> None:
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        # A quarter, not the usual half: a silent sensor turns the loop only once a second.
        self._feed_every_s = int(os.environ.get("WATCHDOG_USEC") or 60e6) / 4e6
        self._feed_at_s = 0.0
        self._shown = ""

    def emit(self, event: Event) -> None:
        if not isinstance(event, Prediction | Status):
            return
        text = event.label if isinstance(event, Prediction) else f"{event.state}: {event.detail}"
        if text != self._shown:
            self._shown = text
            self._send(f"STATUS={printable(text)}")
        self._feed()

    def observe(self, samples: Samples) -> None:
        self._feed()

    def close(self) -> None:
        self._send("STOPPING=1")
        self._socket.close()

    def _feed(self) -> None:
        # READY goes with every ping, so that a datagram dropped by a busy systemd does no harm.
        if time.monotonic() >= self._feed_at_s and self._send("READY=1\nWATCHDOG=1"):
            self._feed_at_s = time.monotonic() + self._feed_every_s

    def _send(self, message: str) -> bool:
        with suppress(OSError):
            return self._socket.sendto(message.encode(), self._address) > 0
        return False
