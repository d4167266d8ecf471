"""What the links that listen on a port share: the address, its socket, and how others reach it."""

import errno
import fcntl
import ipaddress
import socket
import struct
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit

from edge_har.errors import EdgeHarError
from edge_har.sensors.links import AbsentError, Access, LinkOptions, WirelessLink

ROUTES = Path("/proc/net/route")
_SIOCGIFADDR = 0x8915
_FIRST_FREE_PORT = 1024


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def split_address(device: str, example: str) -> tuple[str, int | None]:
    """The host, which may be empty, and the port of SCHEME://HOST:PORT."""
    with suppress(ValueError):
        parts = urlsplit(device)
        host = parts.hostname or ""
        host.encode("idna")
        is_plain = not (parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc)
        if parts.netloc and is_plain and parts.port != 0 and device.isprintable():
            return host, parts.port
    raise EdgeHarError(f"{device} is not an address. Write it like {example}.")


def own_addresses() -> list[str]:
    """This machine's IPv4 addresses, the one with the default route first. Nothing is sent to find them."""
    found = []
    with suppress(OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as asker:
        routes = [line.split() for line in ROUTES.read_text().splitlines()[1:]]
        routes.sort(key=lambda route: (int(route[7], 16) != 0, int(route[6])))  # by mask, then metric
        for name in dict.fromkeys(route[0] for route in routes):
            with suppress(OSError):
                answer = fcntl.ioctl(asker, _SIOCGIFADDR, struct.pack("40s", name.encode()))
                found.append(socket.inet_ntoa(answer[20:24]))
    return found


class ListeningLink(WirelessLink):
    KIND = socket.SOCK_STREAM
    stopped_advice = "Check that the sensor is still sending, and is in reach of the network."

    def __init__(self, device: str, options: LinkOptions) -> None:
        super().__init__(device, options)
        self.scheme = device.partition(":")[0].lower()
        example = f"{self.scheme}://0.0.0.0:8000"
        host, port = split_address(device, example)
        if port is None:
            raise EdgeHarError(f"{device} has no port. Write it like {example}.")
        self.host, self.port = host or "127.0.0.1", port
        self.is_local = is_loopback(self.host)
        self.name = f"{self.scheme}://{host_and_port(self.host, port)}"
        self._undo = ExitStack()

    def access(self) -> Access:
        if self.port < _FIRST_FREE_PORT:
            raise EdgeHarError(f"A service may not listen on port {self.port}. Choose one from 1024 up.")
        return Access(self.name, network=True, is_local=self.is_local)

    def close(self) -> None:
        self._undo.close()

    def hosts(self) -> list[str]:
        """What a sensor can be pointed at, the likeliest first."""
        if self.host not in ("0.0.0.0", "::"):
            return [self.host]
        return own_addresses() or [f"{socket.gethostname().partition('.')[0]}.local"]

    def advice(self) -> str:
        if self.is_local:
            return f"Only this machine can send there; for Wi-Fi, give {self.scheme}://0.0.0.0:{self.port}."
        where = f"{self.hosts()[0]}, {self.scheme.upper()} port {self.port}"
        return (
            f"Check that the sensor is on this network and sends to {where}, and that no firewall blocks it."
        )

    def listen(self) -> socket.socket:
        """A socket that `close` closes."""
        try:
            with ExitStack() as undo:
                found = socket.getaddrinfo(self.host, self.port, type=self.KIND)
                family, _, _, _, address = min(found, key=lambda one: one[0] != socket.AF_INET)
                listener = undo.enter_context(socket.socket(family, self.KIND))
                if self.KIND == socket.SOCK_STREAM:  # with UDP it would let two readers share the port
                    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                listener.bind(address)
                if self.KIND == socket.SOCK_STREAM:
                    listener.listen()
                self._undo = undo.pop_all()
        except OSError as error:
            raise self._explained(error) from error
        self.silence_advice = self.advice()
        return listener

    def _explained(self, error: OSError) -> EdgeHarError:
        if isinstance(error, socket.gaierror) or error.errno == errno.EADDRNOTAVAIL:
            dial = ", or socket://HOST:PORT to connect to a sensor" if self.scheme == "tcp" else ""
            return AbsentError(
                f"{self.host} is not an address of this machine; waiting for it. "
                f"Give 0.0.0.0 to listen on all of its own{dial}."
            )
        remedy = {
            errno.EADDRINUSE: "Stop the program or service that has the port, or choose another",
            errno.EACCES: "Choose a port from 1024 up",
        }.get(error.errno or 0, "Check the address")
        return EdgeHarError(f"Cannot listen on {self.name}: {error.strerror}. {remedy}.")
