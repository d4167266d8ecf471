"""Messages posted to `http://HOST:PORT`, as Sensor Logger pushes them. Off loopback they need a token."""

import hmac
import os
import re
import socket
import threading
import time
from base64 import b32encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from edge_har.atomic import write_atomically
from edge_har.errors import EdgeHarError, explain
from edge_har.sensors.links import Packet
from edge_har.sensors.links.background import MOST_MESSAGE_BYTES, Inbox
from edge_har.sensors.links.invitation import show_address
from edge_har.sensors.links.listening import ListeningLink, host_and_port
from edge_har.state_dir import default_state_dir

TOKEN_FILE = "push-token"
MOST_CONNECTIONS = 16
_STEPS = "In Sensor Logger, turn on Accelerometer, Gravity and Gyroscope, and enable HTTP Push to"


def stored_token(folder: Path) -> str | None:
    with (
        suppress(OSError),
        os.fdopen(os.open(folder / TOKEN_FILE, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file,
    ):
        if match := re.fullmatch(rb"([\w-]{16,256})\s*", file.read(1024)):
            return match[1].decode()
    return None


def push_token(folder: Path) -> str:
    """Made once and kept, so that the address in the phone stays right."""
    path = folder / TOKEN_FILE
    try:
        if not path.exists():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(path, b32encode(os.urandom(15)).lower() + b"\n", 0o600)
    except OSError as error:
        raise EdgeHarError(f"HTTP push cannot keep its token. {explain(error)}") from error
    if token := stored_token(folder):
        return token
    raise EdgeHarError(f"{path} holds no token that can be read. Delete it, and a new one is made.")


class HttpLink(ListeningLink):
    has_messages = True

    def open(self) -> None:
        token, listener = self._token(), self.listen()
        self._server = _Server(listener, token)
        self._undo.callback(self._server.close)
        if "NOTIFY_SOCKET" not in os.environ:  # a journal is no place for the token
            self.invite()

    def read(self) -> list[Packet]:
        return self._server.inbox.take(self.options.clock.monotonic())

    def advice(self) -> str:
        if self.is_local:
            return super().advice()
        return "Enter the address that edge-har printed in the app, on the same Wi-Fi, and start recording."

    def invite(self) -> None:
        if not self.is_local:
            urls = [f"http://{host_and_port(host, self.port)}/{self._token()}" for host in self.hosts()]
            show_address(f"{_STEPS}:", *urls)

    def _token(self) -> str | None:
        return None if self.is_local else push_token(Path(self.options.state_dir or default_state_dir()))


class _Server:
    """A thread a connection. The standard library's needs no extra, and little memory."""

    def __init__(self, listener: socket.socket, token: str | None) -> None:
        self.inbox, self.token = Inbox(), token
        self.admitted_s: dict[socket.socket, float] = {}  # when each connection last posted
        self._listener, self._is_closed = listener, False
        self._thread = threading.Thread(target=self._accept, name="link", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_closed = True
        _hang_up(self._listener)
        self._thread.join()
        for peer in self.admitted_s.copy():
            _hang_up(peer)

    def _accept(self) -> None:
        while not self._is_closed:
            try:
                peer, address = self._listener.accept()
            except OSError:
                time.sleep(0 if self._is_closed else 0.1)
                continue
            if len(peers := self.admitted_s.copy()) >= MOST_CONNECTIONS:
                _hang_up(idlest := min(peers, key=peers.__getitem__))
                self.admitted_s.pop(idlest, None)
            self.admitted_s[peer] = 0.0
            threading.Thread(target=self._serve, args=[peer, address], name="link", daemon=True).start()

    def _serve(self, peer: socket.socket, address: Any) -> None:
        with suppress(OSError), peer:
            _Handler(peer, address, self)  # type: ignore[arg-type]  # it only stores the server
        self.admitted_s.pop(peer, None)


def _hang_up(connection: socket.socket) -> None:
    """This, unlike `close`, wakes a thread that waits on it."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    server: _Server  # type: ignore[assignment]
    protocol_version, server_version, sys_version = "HTTP/1.1", "edge-har", ""
    timeout, disable_nagle_algorithm = 30, True

    def do_GET(self) -> None:
        """A phone's camera opens the QR code in a browser."""
        if self._is_admitted():
            self._answer(200, f"edge-har is listening.\n\n{_STEPS} this page's address. Then record.")
        else:
            self._refuse()

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        size = int(length) if re.fullmatch(r"[0-9]{1,12}", length) else None
        if not self._is_admitted():
            self._refuse(size or 0)
        elif size is None or "Transfer-Encoding" in self.headers:
            self._answer(411, "Give the message a Content-Length.")
        elif size > MOST_MESSAGE_BYTES:
            self._answer(413, "A message may have 1 MB. Shorten the batch period.", size)
        elif self.headers.get("Content-Encoding", "identity") != "identity":
            self._answer(415, "Send the message uncompressed.", size)
        elif len(body := self.rfile.read(size)) < size:
            self.close_connection = True
        elif self.server.inbox.put(body, self.client_address[0]):
            self.server.admitted_s[self.connection] = time.monotonic()
            self._answer(200, "ok")
        else:
            self._answer(429, "Messages come faster than they are read. Lower the rate.")

    def log_message(self, format: str, *args: Any) -> None:
        """Its lines would hold the token."""

    def _is_admitted(self) -> bool:
        if (token := self.server.token) is None:
            return "Origin" not in self.headers  # any site can make a browser post to loopback
        bearer = self.headers.get("Authorization", "").rpartition(" ")[2]
        offers = (self.path.partition("?")[0].strip("/"), bearer)
        return any(hmac.compare_digest(offer.encode(errors="replace"), token.encode()) for offer in offers)

    def _refuse(self, unread_bytes: int = 0) -> None:
        why = "Use the whole address that edge-har printed." if self.server.token else "No browsers."
        self._answer(403, why, unread_bytes)

    def _answer(self, code: int, text: str, unread_bytes: int = 0) -> None:
        self.send_response(code)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Content-Length", str(len(text) + 1))
        if code != 200:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(f"{text}\n".encode())
        # Closing with a message unread resets the connection, and the sender would miss the answer.
        unread_bytes = min(unread_bytes, 4 * MOST_MESSAGE_BYTES)
        while unread_bytes and (part := self.rfile.read(min(unread_bytes, 1 << 16))):
            unread_bytes -= len(part)
