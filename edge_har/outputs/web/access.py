"""Where the page listens, and who may use it."""

import hmac
import ipaddress
import os
import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from edge_har.errors import EdgeHarError
from edge_har.secret import read_secret

TOKEN_VARIABLE = "EDGE_HAR_HTTP_TOKEN"
_DEFAULT_HOST, _DEFAULT_PORT = "127.0.0.1", 8080
_SOCKET_TABLES = Path("/proc/net/tcp"), Path("/proc/net/tcp6")


@dataclass(frozen=True, slots=True)
class Access:
    host: str
    port: int
    token: bytes | None = field(default=None, repr=False)
    names: frozenset[str] = frozenset()  # that the Host header may hold, besides addresses

    def knows_host(self, header: str) -> bool:
        """Another site can point its own name at this board, and would then count as the same origin."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        return name == "localhost" or name in self.names or _address(name) is not None

    def admits(self, authorization: str) -> bool:
        if self.token is None:
            return True
        scheme, _, offered = authorization.partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(
            offered.encode(errors="replace"), self.token
        )


def parse_access(address: str, token_file: Path | None = None, names: Iterable[str] = ()) -> Access:
    """`address` is PORT, HOST or HOST:PORT."""
    try:
        parts = urlsplit(f"//:{address}" if address.isdigit() else f"//{address.removeprefix('http://')}")
        host, port = parts.hostname or _DEFAULT_HOST, _DEFAULT_PORT if parts.port is None else parts.port
        if parts.path.strip("/") or not host.encode("idna"):
            raise ValueError
    except ValueError:
        raise EdgeHarError(f"--http {address} is not an address. Write PORT or HOST:PORT.") from None
    token = read_secret(token_file, TOKEN_VARIABLE)
    known = {name.strip().lower() for name in names}
    if token is None:
        numeric = _address(host)
        if known or not (host == "localhost" or (numeric and numeric.is_loopback)):
            raise EdgeHarError(
                "Other machines could reach the page, so it needs a token. Make one with "
                "`(umask 077; openssl rand -hex 16 > token)`, then add --http-token-file token."
            )
        return Access(host, port)
    if not re.fullmatch(rb"[!-~]{16,256}", token):
        raise EdgeHarError(
            "The token needs 16 to 256 ASCII characters and no space. Use `openssl rand -hex 16`."
        )
    own = socket.gethostname().lower()
    return Access(host, port, token, frozenset({*known, host, own, f"{own}.local"}))


def is_own_user(client_port: int, server_port: int) -> bool:
    """Whether root or this user holds that connection over loopback, where the system tells."""
    rows: list[list[str]] = []
    for table in _SOCKET_TABLES:
        with suppress(OSError):
            rows += map(str.split, table.read_text().splitlines()[1:])
    ports = f"{client_port:04X}", f"{server_port:04X}"
    # A socket that has been closed has no inode, and passes for root's.
    users = {int(row[7]) if row[9] != "0" else -1 for row in rows if (row[1][-4:], row[2][-4:]) == ports}
    return not rows or (bool(users) and users <= {0, os.geteuid()})


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
