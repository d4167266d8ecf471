"""A serial port or pyserial URL, whose baud is found by listening."""

import errno
import re
import termios
from contextlib import suppress
from pathlib import Path

import serial

from edge_har.errors import EdgeHarError
from edge_har.sensors.links import AbsentError, Link, port_faults
from edge_har.sensors.links.baud import BaudMemory
from edge_har.sensors.links.ports import PortFinder, stable_path
from edge_har.sensors.overrides import Overrides

_LISTEN_S = 0.35  # to bytes that look like nothing, before the next baud
_LISTEN_BYTES = 64  # three of the shortest frames
_QUIET_S = 1.2
_GONE = (errno.ENOENT, errno.ENODEV, errno.ENXIO, errno.EIO)


class SerialLink(Link):
    def __init__(self, device: str, baud: int | None, overrides: Overrides, state_dir: Path | None) -> None:
        super().__init__(device, overrides)
        if baud is not None and not 0 < baud < 2**31:
            raise EdgeHarError(f"{baud} is not a baud. Give one such as 115200, or leave out --baud.")
        if re.match(r"(socket|rfc2217)://(?!.*:\d)", device):
            raise EdgeHarError(f"{device} has no port. Write it like socket://192.0.2.7:7000.")
        self._is_url = "://" in device
        self._bauds = [baud] if baud else []
        self._memory = BaudMemory(state_dir)
        self._finder = PortFinder(device)
        self._device = device
        self._port: serial.Serial | None = None
        self._tries = 0
        self._since_s: float | None = None

    def open(self) -> None:
        path = self._device if self._is_url else self._finder.find()
        if path is None:
            raise AbsentError(port_faults.why_absent(self._device))
        bauds = self._bauds or self._memory.order(stable_path(path))
        try:
            port = serial.serial_for_url(path, bauds[0], timeout=0, exclusive=True, do_not_open=True)
            # pyserial discards what has already come, which may be the only header that is ever sent.
            vars(port).update(reset_input_buffer=lambda: None, _reset_input_buffer=lambda: None)
            port.open()
        except (ValueError, termios.error) as error:
            raise EdgeHarError(f"{path} cannot be opened ({error}). Check --device and --baud.") from error
        except OSError as error:
            if self._is_url:
                raise AbsentError(f"{error}; waiting for it. Check the address.") from error
            if error.errno in _GONE:
                raise AbsentError(port_faults.why_absent(self._device)) from error
            raise EdgeHarError(port_faults.why_not_opened(path, error)) from error
        super().open()
        if not self._is_url:
            self._finder.opened(path)
        self.name, self._port, self._tries, self._since_s = path, port, 0, None
        if not path.startswith("socket://"):  # a socket has no baud
            self.baud, self._bauds = bauds[0], bauds

    def search(self, now_s: float) -> bool:
        """Silence before any byte is no reason to leave a baud: a wrong one gives garbage."""
        heard_bytes = self.detector.heard_bytes
        if self._port is None or len(self._bauds) < 2 or not (heard_bytes or self._tries):
            return False
        if self._since_s is None or (heard_bytes and self.detector.is_promising):
            self._since_s = now_s
            return self._tries < len(self._bauds) and not (heard_bytes and self.detector.is_promising)
        if now_s - self._since_s >= (_LISTEN_S if heard_bytes >= _LISTEN_BYTES else _QUIET_S):
            self._bauds.append(self._bauds.pop(0))
            with suppress(OSError, ValueError, termios.error):  # not every adapter can do every baud
                self._port.baudrate = self._bauds[0]
                self.baud = self._bauds[0]
            self.detector.restart()
            self._tries, self._since_s = self._tries + 1, now_s
        return self._tries < len(self._bauds)

    def found(self) -> None:
        self._tries, self._since_s = 0, None
        if self.baud and len(self._bauds) > 1:
            self._memory.remember(stable_path(self.name), self.baud)

    def suspicion(self) -> str:
        # Whatever feeds a pseudo-terminal usually holds it open too.
        is_real = (
            self._port is not None and not self._is_url and Path(self.name).resolve().parent.name != "pts"
        )
        return (is_real and port_faults.other_reader(self.name)) or ""

    def close(self) -> None:
        if self._port is not None:
            with suppress(OSError):
                self._port.close()
        self._port = None

    def _read(self) -> bytes:
        return self._port.read(1 << 16) if self._port else b""
