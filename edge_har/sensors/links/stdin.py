"""Standard input, which is the caller's to close."""

import os
import select
import sys

from edge_har.sensors.links import Link, Packet


class StdinLink(Link):
    def open(self) -> None:
        self.name = "standard input"

    def read(self) -> list[Packet]:
        return self.drain(self._receive)

    def _receive(self) -> bytes:
        if not select.select([sys.stdin], [], [], 0)[0]:
            return b""
        data = os.read(sys.stdin.fileno(), 1 << 16)
        self.has_ended = not data
        return data
