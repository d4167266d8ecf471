"""Says why a port is absent, forbidden or disturbed, and what would fix it. It changes nothing."""

import errno
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from edge_har.sensors.links import ports

PROC = Path("/proc")
USB_DEVICES = Path("/sys/bus/usb/devices")

# USB vendor -> its serial adapters, and their kernel module.
_ADAPTERS = {
    "1a86": ("CH340", "ch341"),
    "10c4": ("CP210x", "cp210x"),
    "0403": ("FTDI", "ftdi_sio"),
    "067b": ("PL2303", "pl2303"),
}
_STOP_MODEM_MANAGER = "ModemManager probes new ports: `sudo systemctl disable --now ModemManager` stops it."


def why_absent(device: str) -> str:
    found = ports.list_ports()
    what = "No USB serial port is there" if device == "auto" else f"{device} is not there"
    listing = f"Ports now: {ports.name_ports(found)}." if found else "There are no serial ports."
    return f"{what}; waiting for it. {unclaimed_adapter() or listing}"


def why_not_opened(path: str, error: OSError) -> str:
    if error.errno in (errno.EACCES, errno.EPERM):
        group = "dialout"
        with suppress(OSError, KeyError):
            group = Path(path).group()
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
