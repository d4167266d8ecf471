"""Sensors that connect to `tcp://HOST:PORT`. Nothing is ever sent back."""

import socket
from contextlib import suppress

from edge_har.sensors.links import READ_BYTES, Packet
from edge_har.sensors.links.listening import ListeningLink, host_and_port

MOST_CONNECTIONS = 8


class TcpLink(ListeningLink):
    def open(self) -> None:
        self._listener = self.listen()
        self._listener.setblocking(False)
        self._peers: dict[str, socket.socket] = {}
        self._heard_s: dict[str, tuple[bool, float]] = {}  # whether it has ever sent, and since when not
        self._undo.callback(self._drop_all)

    def read(self) -> list[Packet]:
        packets, now_s = [], self.options.clock.monotonic()
        self._accept(now_s)
        for sender, peer in list(self._peers.items()):
            try:
                data = peer.recv(READ_BYTES)
            except BlockingIOError:
                continue
            except OSError:
                data = b""
            packets.append(Packet(data, sender, now_s))
            self._heard_s[sender] = True, now_s
            if not data:
                self._drop(sender)
        return packets

    def _accept(self, now_s: float) -> None:
        with suppress(BlockingIOError, ConnectionError):
            for _ in range(MOST_CONNECTIONS):
                peer, address = self._listener.accept()
                peer.setblocking(False)
                sender = host_and_port(*address[:2])
                # A sensor that loses power leaves its connection open, so the quietest makes room.
                if sender in self._peers:
                    self._drop(sender)
                elif len(self._peers) >= MOST_CONNECTIONS:
                    self._drop(min(self._peers, key=self._heard_s.__getitem__))
                self._peers[sender], self._heard_s[sender] = peer, (False, now_s)

    def _drop_all(self) -> None:
        for sender in list(self._peers):
            self._drop(sender)

    def _drop(self, sender: str) -> None:
        self._peers.pop(sender).close()
        del self._heard_s[sender]
