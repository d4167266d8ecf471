"""The serial ports of this machine, and names for them that survive replugging."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from edge_har.errors import EdgeHarError

if TYPE_CHECKING:
    from serial.tools.list_ports_common import ListPortInfo

SERIAL_LINKS = Path("/dev/serial")


def list_ports() -> "list[ListPortInfo]":
    from serial.tools.list_ports import comports

    return sorted(comports())


def usb_ports() -> "list[ListPortInfo]":
    return [port for port in list_ports() if port.vid is not None]


def name_ports(ports: "list[ListPortInfo]") -> str:
    return ", ".join(
        port.device + (f" ({port.description})" if port.vid is not None else "") for port in ports
    )


def only_usb_port() -> str | None:
    """What `--device auto` means."""
    ports = usb_ports()
    if len(ports) > 1:
        raise EdgeHarError(
            f"There are several USB serial ports: {name_ports(ports)}. Pick one with --device."
        )
    return ports[0].device if ports else None


def stable_path(device: str) -> str:
    """The port's by-id name, else its by-path name, else `device` as given."""
    port = (only_usb_port() or device) if device == "auto" else device
    if Path(port).parent.parent == SERIAL_LINKS:
        return port
    links = (link for kind in ("by-id", "by-path") for link in sorted((SERIAL_LINKS / kind).glob("*")))
    return next((str(link) for link in links if link.resolve() == Path(port).resolve()), port)


class PortFinder:
    """Follows one USB device when it returns under another name, and never takes its twin."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._known: ListPortInfo | None = None
        self._twins: set[str | None] = set()

    def find(self) -> str | None:
        if self._known is None:
            return only_usb_port() if self._device == "auto" else self._device
        known = self._known
        same = [port for port in usb_ports() if _identity(port) == _identity(known)]
        same = [port for port in same if port.location == known.location] or [
            port for port in same if port.location not in self._twins
        ]
        if same or self._device != "auto" or self._twins:
            return same[0].device if len(same) == 1 else None
        return only_usb_port()

    def opened(self, path: str) -> None:
        real = Path(path).resolve()
        if self._device == "auto" or any(re.match("tty(USB|ACM)", p.name) for p in (Path(path), real)):
            ports = usb_ports()
            self._known = known = next((port for port in ports if Path(port.device).resolve() == real), None)
            self._twins = {
                p.location for p in ports if known and p is not known and _identity(p) == _identity(known)
            }


def _identity(port: "ListPortInfo") -> tuple[int | None, int | None, str | None]:
    return port.vid, port.pid, port.serial_number
