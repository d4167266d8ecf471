"""An IMU on the board's own I²C pins, read through the chip's FIFO so that the chip times the samples."""

import errno
import fcntl
import re
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from edge_har.errors import EdgeHarError, needs_extra
from edge_har.sensors.decoder import Block
from edge_har.sensors.links.i2c_chips import CHIPS, Chip

if TYPE_CHECKING:
    from smbus2 import SMBus

BUS_PATH = "/dev/i2c-{}"
DEVICE = re.compile(r"i2c:(\d{1,4})(?::0x([0-9a-f]{2}))?", re.IGNORECASE)


class I2cImu:
    """The chip that `i2c:BUS` or `i2c:BUS:0xADDRESS` names. An OSError means that it may yet appear."""

    def __init__(self, device: str) -> None:
        match = DEVICE.fullmatch(device)
        address = int(match[2], 16) if match and match[2] else None
        if not match or (address is not None and address not in CHIPS):
            raise EdgeHarError(
                f"{device!r} names no I²C sensor. Give the bus, and if need be an address from 0x68 to 0x6b, "
                "as in i2c:1 or i2c:1:0x69."
            )
        self._bus = _open_bus(BUS_PATH.format(match[1]))
        try:
            self._chip = _find_chip(self._bus, device, address)
            self._chip.start()
        except BaseException:
            self._bus.close()
            raise
        self.name = self._chip.NAMES.get(self._chip.id, f"chip with id {self._chip.id:#04x}")
        self._count = 0
        self._drained_s = time.monotonic()

    def read(self) -> list[Block]:
        """The samples since the last call. Those lost to a full FIFO leave a gap in the ticks."""
        counts = self._chip.drain()
        if counts is None:
            self._chip.write(self._chip.EMPTY_FIFO)
        before_s, self._drained_s = self._drained_s, time.monotonic()
        if counts is None:
            self._count += round((self._drained_s - before_s) * self._chip.RATE_HZ)
            return []
        ticks = self._count + np.arange(len(counts), dtype=np.float64)
        self._count += len(counts)
        return [Block(self._chip.LAYOUT, counts, ticks)] if len(counts) else []

    def close(self) -> None:
        with suppress(OSError):  # the chip may be gone
            self._chip.write(self._chip.SLEEP)
        self._bus.close()


def _open_bus(path: str) -> "SMBus":
    with needs_extra("i2c", "An I²C sensor"):
        from smbus2 import SMBus
    try:
        return SMBus(path)
    except FileNotFoundError as error:
        remedy = "List the buses with `ls /dev/i2c-*`; on a Pi, enable I²C in `sudo raspi-config`"
        raise OSError(error.errno, f"There is no {path}. {remedy}") from error
    except PermissionError as error:
        remedy = "Run `sudo usermod -aG i2c $USER`, then log in again"
        raise OSError(error.errno, f"No permission to open {path}. {remedy}") from error


def _find_chip(bus: "SMBus", device: str, named_address: int | None) -> Chip:
    problem = f"No chip answers on {device}. Check its power, SDA and SCL wires"
    for address in [named_address] if named_address else CHIPS:
        try:
            chip = CHIPS[address](bus, address)
        except OSError as error:
            if error.errno == errno.EBUSY:
                problem = f"A kernel driver owns {address:#04x} on {device}. If it is the IMU's, remove it"
            continue
        # Clock modules also sit at 0x68, so a stranger is only written to when the user names it.
        if chip.id not in chip.NAMES and not (named_address and chip.HAS_CLONES):
            problem = f"The chip at {address:#04x} has the unknown id {chip.id:#04x}. " + (
                f"If it is an MPU clone, use `--device {device}:{address:#04x}`"
                if chip.HAS_CLONES
                else "Read it through the Arduino bridge"
            )
        elif _claim(bus, address):
            return chip
        else:
            problem = f"Another edge-har is reading {address:#04x} on {device}. Stop it first"
    raise OSError(errno.ENODEV, problem)


def _claim(bus: "SMBus", address: int) -> bool:
    """Two readers would each get half of the FIFO. One locked byte an address leaves the other chips free."""
    assert bus.fd is not None
    try:
        fcntl.lockf(bus.fd, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, address)
    except (BlockingIOError, PermissionError):
        return False
    return True
