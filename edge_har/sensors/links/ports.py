"""The serial ports of this machine, names for them that survive replugging, and why one cannot be had."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from serial.tools.list_ports import comports
from serial.tools.list_ports_common import ListPortInfo

from edge_har.atomic import write_atomically
from edge_har.errors import EdgeHarError

SERIAL_LINKS = Path("/dev/serial")
PROC = Path("/proc")
USB_DEVICES = Path("/sys/bus/usb/devices")
NUMBERED = re.compile(r"/dev/tty(USB|ACM)\d+")  # in the order in which they appear
PINS_VARIABLE = "EDGE_HAR_PIN_PORTS"  # those that were absent when their service was installed

# USB vendor -> its serial adapters, and their kernel module.
_ADAPTERS = {
    "1a86": ("CH340", "ch341"),
    "10c4": ("CP210x", "cp210x"),
    "0403": ("FTDI", "ftdi_sio"),
    "067b": ("PL2303", "pl2303"),
}
_NO_SERIALS = (None, "", "0001")  # a CH340 has none, and most CP2102s share one
_STOP_MODEM_MANAGER = "ModemManager probes new ports: `sudo systemctl disable --now ModemManager` stops it."


def list_ports() -> list[ListPortInfo]:
    return sorted(comports())


def usb_ports() -> list[ListPortInfo]:
    return [port for port in list_ports() if port.vid is not None]


def name_ports(ports: list[ListPortInfo]) -> str:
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
    """The port's by-id name if that tells it from its twins, else its by-path name, else `device`."""
    port = (only_usb_port() or device) if device == "auto" else device
    real = Path(port).resolve()
    by_id, by_path = (
        [str(link) for link in sorted((SERIAL_LINKS / kind).glob("*")) if link.resolve() == real]
        for kind in ("by-id", "by-path")
    )
    if port in by_path or not (by_id or by_path):
        return port
    ports = usb_ports()
    known = next((each for each in ports if Path(each.device).resolve() == real), None)
    if by_path and known and (known.serial_number in _NO_SERIALS or _is_doubled(known, ports)):
        return by_path[0]
    return port if port in by_id else (by_id + by_path)[0]


def pinned(device: str, state_dir: Path) -> str:
    """The stable name of the adapter that a service first read as `device`, or else `device`."""
    with suppress(OSError, ValueError):
        if file := _pin_file(device, state_dir):
            return file.read_text().strip() or device
    return device


def pin(device: str, path: str, state_dir: Path) -> None:
    with suppress(OSError):
        file, stable = _pin_file(device, state_dir), stable_path(path)
        if file and not file.exists() and not NUMBERED.fullmatch(stable):
            write_atomically(file, f"{stable}\n".encode())


def forget_pins(state_dir: Path) -> None:
    for file in state_dir.glob("*.port"):
        file.unlink()


def _pin_file(device: str, state_dir: Path) -> Path | None:
    name = Path(device).name
    return state_dir / f"{name}.port" if name in os.environ.get(PINS_VARIABLE, "").split(",") else None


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
        if Path(self._device).parent == SERIAL_LINKS / "by-path":
            return  # it names a socket, and whatever is plugged in elsewhere is another sensor
        if self._device == "auto" or any(re.match("tty(USB|ACM)", p.name) for p in (Path(path), real)):
            ports = usb_ports()
            self._known = known = next((port for port in ports if Path(port.device).resolve() == real), None)
            self._twins = _twins(known, ports) if known else set()


def _twins(known: ListPortInfo, ports: list[ListPortInfo]) -> set[str | None]:
    return {port.location for port in ports if port is not known and _identity(port) == _identity(known)}


def _is_doubled(known: ListPortInfo, ports: list[ListPortInfo]) -> bool:
    """Whether a twin is in another socket; one adapter's several ports differ only after the colon."""
    sockets = {str(location).partition(":")[0] for location in (known.location, *_twins(known, ports))}
    return len(sockets) > 1


def _identity(port: ListPortInfo) -> tuple[int | None, int | None, str | None]:
    return port.vid, port.pid, port.serial_number


def group_of(path: str) -> str | None:
    with suppress(OSError, KeyError):
        return Path(path).group()
    return None


def why_absent(device: str) -> str:
    found = list_ports()
    what = "No USB serial port is there" if device == "auto" else f"{device} is not there"
    listing = f"Ports now: {name_ports(found)}." if found else "There are no serial ports."
    return f"{what}; waiting for it. {unclaimed_adapter() or listing}"


def why_not_opened(path: str, error: OSError) -> str:
    if error.errno in (errno.EACCES, errno.EPERM):
        group = group_of(path) or "dialout"
        if group == "root":
            return f"No permission to open {path}, which is root's. Give it to dialout in a udev rule."
        return f"No permission to open {path}. Run `sudo usermod -aG {group} $USER`, then log in again."
    if error.errno in (errno.EBUSY, errno.EAGAIN):
        return other_reader(path) or f"{path} is in use by another program. Close it, or stop its service."
    if Path(path).is_file() or Path(path).is_dir():
        return f"{path} is not a serial port. To read a recording, give it with --file."
    reason = os.strerror(error.errno) if error.errno else error
    return f"{path} cannot be opened as a serial port ({reason}). Check the name; a pipe goes to --device -."


def other_reader(path: str) -> str | None:
    """Names a program that has the port open, or is known to grab such ports."""
    real = Path(path).resolve()
    is_modem_like = real.name.startswith(("ttyUSB", "ttyACM"))
    suspect = None
    for process, name in _processes():
        if name == "ModemManager" and is_modem_like:
            suspect = f"{path} may be disturbed. {_STOP_MODEM_MANAGER}"
        with suppress(OSError):  # other users' processes cannot be seen into
            if any(descriptor.readlink() == real for descriptor in (process / "fd").iterdir()):
                fix = _STOP_MODEM_MANAGER if name == "ModemManager" else "Close it, or stop its service."
                return f"{path} is in use by {name!r} (process {process.name}). {fix}"
    return suspect


def unclaimed_adapter() -> str | None:
    """Explains a USB serial adapter that is plugged in and has no port."""
    for vendor in sorted(USB_DEVICES.glob("*/idVendor")):
        with suppress(OSError, KeyError):
            chip, module = _ADAPTERS[vendor.read_text().strip()]
            device = vendor.parent
            is_vendor_class = any(
                kind.read_text().strip() == "ff" for kind in device.glob("*/bInterfaceClass")
            )
            if not is_vendor_class or any(device.glob("*/tty*")):
                continue
            drivers = {driver.resolve().name for driver in device.glob("*/driver")}
            if "usbfs" in drivers or any(name == "brltty" for _, name in _processes()):
                return (
                    f"brltty has probably claimed the {chip} adapter. Unless you use a braille display, "
                    "run `sudo apt remove brltty` and plug it in again."
                )
            return f"A {chip} adapter has no driver. Run `sudo modprobe {module}`, or install that module."
    return None


def _processes() -> Iterator[tuple[Path, str]]:
    for process in PROC.glob("[0-9]*"):
        with suppress(OSError):
            if int(process.name) != os.getpid():
                yield process, (process / "comm").read_text(errors="replace").strip()
