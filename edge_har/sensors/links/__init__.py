"""Connections to a live sensor. They only ever read."""

import os
import select
import sys
from abc import ABC, abstractmethod

from edge_har.errors import EdgeHarError
from edge_har.sensors.decoder import Block
from edge_har.sensors.formats.detection import Detector
from edge_har.sensors.overrides import Overrides

MOST_BYTES = 1 << 18  # taken in one poll


class AbsentError(EdgeHarError):
    """The device is not there, or has gone; it may come."""


class Link(ABC):
    def __init__(self, name: str, overrides: Overrides) -> None:
        self.name = name
        self.baud: int | None = None
        self.detector = Detector(overrides)
        self.polled_bytes = 0  # in the latest poll
        self.has_ended = False

    @property
    def format(self) -> str | None:
        return self.detector.format

    def open(self) -> None:
        """Raises `AbsentError`, or `EdgeHarError` if the user must act."""
        self.detector.restart()

    def poll(self) -> list[Block]:
        """The readings that have come since the last poll, without waiting. Raises `AbsentError`."""
        chunks: list[bytes] = []
        self.polled_bytes = 0
        while self.polled_bytes < MOST_BYTES:
            try:
                chunk = self._read()
            except OSError as error:
                if chunks:
                    break  # the next poll meets it again
                raise AbsentError(f"{self.name} has gone; waiting for it. Check the cable.") from error
            if not chunk:
                break
            chunks.append(chunk)
            self.polled_bytes += len(chunk)
        blocks = self.detector.feed(b"".join(chunks)) if chunks else []
        return blocks + self.detector.finish() if self.has_ended else blocks

    def search(self, now_s: float) -> bool:
        """Called while no format fits. Try another setting if it is time; False once all have been tried."""
        return False

    def found(self) -> None:  # noqa: B027
        """Called when readings begin to come."""

    def suspicion(self) -> str:
        """What else on this machine may be spoiling the stream."""
        return ""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _read(self) -> bytes: ...


class StdinLink(Link):
    def close(self) -> None:
        """Standard input is the caller's to close."""

    def _read(self) -> bytes:
        if not select.select([sys.stdin], [], [], 0)[0]:
            return b""
        chunk = os.read(sys.stdin.fileno(), 1 << 16)
        self.has_ended = not chunk
        return chunk
