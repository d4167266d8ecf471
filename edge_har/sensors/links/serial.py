"""A serial port or pyserial URL. It is only ever read."""

import errno
import json
import os
import re
import select
import termios
from contextlib import suppress
from pathlib import Path

import serial

from edge_har.atomic import write_atomically
from edge_har.errors import EdgeHarError
from edge_har.sensors.links import AbsentError, Access, Link, LinkOptions, Packet, ports
from edge_har.state_dir import default_state_dir

_USUAL_BAUDS = (115200, 9600, 57600, 38400, 230400, 460800, 921600, 19200, 4800)
_BAUDS = (*_USUAL_BAUDS, 250000, 500000, 1000000, 2000000, 74880)
_MOST_REMEMBERED = 32
_REDIAL_S = 15.0
_GONE = (errno.ENOENT, errno.ENODEV, errno.ENXIO, errno.EIO)


class SerialLink(Link):
    def __init__(self, device: str, options: LinkOptions) -> None:
        super().__init__(device, options)
        if (baud := options.baud) is not None and not 0 < baud < 2**31:
            raise EdgeHarError(f"{baud} is not a baud. Give one such as 115200, or leave out --baud.")
        if re.match(r"(socket|rfc2217)://(?!.*:\d)", device):
            raise EdgeHarError(f"{device} has no port. Write it like socket://192.0.2.7:7000.")
        self._is_url = "://" in device
        if self._is_url:
            self.redial_s = _REDIAL_S
        self._bauds = [baud] if baud else []
        self._memory = Path(options.state_dir or default_state_dir()) / "bauds.json"
        self._finder = ports.PortFinder(ports.pinned(device, self._memory.parent))
        self._port: serial.Serial | None = None

    def access(self) -> Access:
        if self._is_url:
            return Access(self.device, network=True)
        path = ports.stable_path(self.device if self.device == "auto" else str(Path(self.device).absolute()))
        group = ports.group_of(path)
        return Access(path, (group,) if group and group != "root" else ("dialout", "uucp"))

    def open(self) -> None:
        path = self.device if self._is_url else self._finder.find()
        if path is None:
            raise AbsentError(ports.why_absent(self.device))
        last = self._remembered().get(ports.stable_path(path))
        bauds = self._bauds or sorted(_BAUDS, key=lambda baud: baud != last)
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
                raise AbsentError(ports.why_absent(ports.pinned(self.device, self._memory.parent))) from error
            raise EdgeHarError(ports.why_not_opened(path, error)) from error
        if not self._is_url:
            self._finder.opened(path)
        self.name, self._port = path, port
        if not path.startswith("socket://"):  # a socket has no baud
            self.baud, self._bauds, self.tunings = bauds[0], bauds, len(bauds)

    def read(self) -> list[Packet]:
        return self.drain(self._receive)

    def close(self) -> None:
        if self._port is not None:
            with suppress(OSError):
                self._port.close()
        self._port = None

    def retune(self) -> None:
        assert self._port is not None
        self._bauds.append(self._bauds.pop(0))
        with suppress(OSError, ValueError, termios.error):  # not every adapter can do every baud
            self._port.baudrate = self._bauds[0]
            self.baud = self._bauds[0]

    def keep_tuning(self) -> None:
        ports.pin(self.device, self.name, self._memory.parent)
        known, port = self._remembered(), ports.stable_path(self.name)
        if self.tunings > 1 and known.pop(port, _BAUDS[0]) != self.baud:
            recent = dict([*known.items(), (port, self.baud)][-_MOST_REMEMBERED:])
            with suppress(OSError):
                self._memory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_atomically(self._memory, json.dumps(recent).encode())

    def suspicion(self) -> str:
        # Whatever feeds a pseudo-terminal usually holds it open too.
        if self._port is None or self._is_url or Path(self.name).resolve().parent.name == "pts":
            return ""
        return ports.other_reader(self.name) or ""

    def _receive(self) -> bytes:
        assert self._port is not None
        if self._is_url:
            return self._port.read(1 << 16)
        is_ready = select.select([self._port], [], [], 0)[0]  # pyserial's own read takes twice as long
        if is_ready and not (data := os.read(self._port.fileno(), 4096)):
            raise OSError(errno.EIO, "hung up")
        return data if is_ready else b""

    def _remembered(self) -> dict[str, object]:
        """Each port's last good baud. It is only a head start, so a damaged file is no error."""
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._memory.read_bytes()))
        return {}
