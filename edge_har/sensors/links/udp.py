"""Datagrams sent to `udp://HOST:PORT`. Nothing is ever sent back."""

import socket
from collections import deque
from contextlib import suppress

from edge_har.sensors.links import READ_BYTES, Packet
from edge_har.sensors.links.listening import ListeningLink, host_and_port

_BUFFER_BYTES = 1 << 22  # for bursts; the kernel grants what it allows
_MOST_DATAGRAMS = 4096  # in one read
_PORTS_TO_HOP = 16


class UdpLink(ListeningLink):
    KIND = socket.SOCK_DGRAM
    has_messages = True

    def open(self) -> None:
        self._socket = self.listen()
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        self._recent: deque[tuple[str, int]] = deque(maxlen=_PORTS_TO_HOP)
        self._sender = ""

    def read(self) -> list[Packet]:
        packets: list[Packet] = []
        size, now_s = 0, self.options.clock.monotonic()
        with suppress(BlockingIOError):
            for _ in range(_MOST_DATAGRAMS):
                data, address = self._socket.recvfrom(1 << 16)
                if data:
                    packets.append(Packet(data, self._name(address[:2]), now_s))
                if (size := size + len(data)) >= READ_BYTES:
                    break
        return packets

    def _name(self, address: tuple[str, int]) -> str:
        """Host and port; but some programs open a new socket, and so a new port, for each datagram."""
        recent = self._recent
        is_same = bool(recent) and recent[-1] == address
        recent.append(address)
        if not is_same:
            is_hopping = len({port for host, port in recent if host == address[0]}) == _PORTS_TO_HOP
            self._sender = address[0] if is_hopping else host_and_port(*address)
        return self._sender
