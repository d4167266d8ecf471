"""An IMU on the board's own I²C pins, read through the chip's FIFO so that the chip times the samples.

Each is set to ±8 g, ±2000 deg/s and about 50 Hz, at which the smallest FIFO still holds 0.85 s.
"""

import errno
import fcntl
import re
from abc import ABC, abstractmethod
from contextlib import ExitStack, closing, suppress
from typing import ClassVar

import numpy as np

from edge_har.errors import EdgeHarError, needs_extra
from edge_har.sensors.decoder import Block, Layout
from edge_har.sensors.links import AbsentError, Access, Link, LinkOptions, Packet
from edge_har.signal.samples import ACC, GYRO
from edge_har.signal.units import counts_per_dps, counts_per_g

with needs_extra("i2c", "An I²C sensor"):
    from smbus2 import SMBus

BUS_PATH = "/dev/i2c-{}"
SAMPLE_BYTES = 12
TRANSFER_BYTES = 24  # whole samples, within SMBus's 32 bytes
SETTLE_S = 0.1
_UNSUPPORTED = "whose samples are laid out otherwise. Read it with an Arduino sketch that prints them"

Writes = tuple[tuple[int, int], ...]  # register, value


class Chip(ABC):
    """Also the `Decoder` of its own FIFO, whose bytes come in whole samples."""

    NAMES: ClassVar[dict[int, str]]  # by id
    UNLIKE: ClassVar[dict[int, str]] = {}  # relatives that share the id register, and not the FIFO
    HAS_CLONES = False  # which work the same under other ids
    ID_REGISTER: ClassVar[int]
    RATE_HZ: ClassVar[float]
    LAYOUT: ClassVar[Layout]
    WORD: ClassVar[str]
    ORDER: ClassVar[list[int]]  # where ax, ay, az, gx, gy and gz lie in a sample
    RESET: ClassVar[Writes]
    SETTINGS: ClassVar[Writes]  # the last is one that a loss of power undoes
    EMPTY_FIFO: ClassVar[Writes]
    SLEEP: ClassVar[Writes]
    frames = dropped_bytes = 0
    problem = None

    def __init__(self, bus: SMBus, address: int) -> None:
        self._bus, self.address = bus, address
        (self.id,) = self._read(self.ID_REGISTER)

    def write(self, writes: Writes) -> None:
        for register, value in writes:
            self._bus.write_byte_data(self.address, register, value)

    def drain(self) -> bytes | None:
        """The waiting samples; None if the FIFO overflowed."""
        data = self._drain()
        register, value = self.SETTINGS[-1]
        if self._read(register)[0] != value:
            raise OSError(errno.EIO, "it lost power")
        return data

    def skip(self, seconds: float) -> None:
        """After an overflow: leave a gap in the ticks."""
        self.write(self.EMPTY_FIFO)
        self.frames += round(seconds * self.RATE_HZ)

    def feed(self, chunk: bytes) -> list[Block]:
        counts = np.frombuffer(chunk, self.WORD).reshape(-1, 6)[:, self.ORDER].astype(np.float64)
        ticks = self.frames + np.arange(len(counts), dtype=np.float64)
        self.frames += len(counts)
        return [Block(self.LAYOUT, counts, ticks)]

    def finish(self) -> list[Block]:
        return []

    def settings(self) -> Writes:
        return self.SETTINGS

    @abstractmethod
    def _drain(self) -> bytes | None: ...

    def _read(self, register: int, count: int = 1) -> bytes:
        return bytes(self._bus.read_i2c_block_data(self.address, register, count))

    def _read_fifo(self, register: int, waiting_bytes: int) -> bytes:
        rests = range(waiting_bytes - waiting_bytes % SAMPLE_BYTES, 0, -TRANSFER_BYTES)
        return b"".join(self._read(register, min(rest, TRANSFER_BYTES)) for rest in rests)


class Mpu(Chip):
    NAMES: ClassVar = {0x68: "MPU-6050", 0x70: "MPU-6500", 0x71: "MPU-9250", 0x73: "MPU-9255"}
    NAMES |= dict.fromkeys((0x72, 0x98), "MPU-6050 clone")
    UNLIKE: ClassVar = {0x11: "ICM-20600", 0x12: "ICM-20602", 0x20: "ICM-20690"}
    HAS_CLONES = True
    ID_REGISTER = 0x75
    RATE_HZ = 50.0
    LAYOUT = Layout(ACC + GYRO, counts_per_g(4096), counts_per_dps(16.4), 1 / RATE_HZ, rate_hz=RATE_HZ)
    WORD, ORDER = ">i2", [0, 1, 2, 3, 4, 5]
    RESET = ((0x6B, 0x80),)
    SETTINGS = (
        (0x6B, 0x01),  # PWR_MGMT_1: awake, on the gyro's clock
        (0x1A, 0x04),  # CONFIG: 20 Hz low-pass, 1 kHz base rate
        (0x19, 19),  # SMPLRT_DIV: 50 Hz
        (0x1B, 0x18),  # GYRO_CONFIG
        (0x38, 0x10),  # INT_ENABLE: flag a FIFO overflow
        (0x23, 0x78),  # FIFO_EN: acceleration and rotation
        (0x1C, 0x10),  # ACCEL_CONFIG
    )
    EMPTY_FIFO = ((0x6A, 0x00), (0x6A, 0x04), (0x6A, 0x40))  # USER_CTRL: off, reset, on
    SLEEP = ((0x6B, 0x40),)
    INT_STATUS, OVERFLOWED, FIFO_COUNT, FIFO_DATA = 0x3A, 0x10, 0x72, 0x74

    def settings(self) -> Writes:
        # Chips after the 6050 filter acceleration apart from rotation.
        return self.SETTINGS if self.id == 0x68 else (*self.SETTINGS, (0x1D, 0x04))

    def waiting_bytes(self) -> int:
        return int.from_bytes(self._read(self.FIFO_COUNT, 2), "big")

    def _drain(self) -> bytes | None:
        data = self._read_fifo(self.FIFO_DATA, self.waiting_bytes())
        # An overflow drops bytes, not whole samples. Asking afterwards also catches one during the read.
        return None if self._read(self.INT_STATUS)[0] & self.OVERFLOWED else data


class Lsm6ds3(Chip):
    NAMES: ClassVar = {0x69: "LSM6DS3", 0x6A: "LSM6DS3TR-C"}
    ID_REGISTER = 0x0F
    RATE_HZ = 52.0
    LAYOUT = Layout(
        ACC + GYRO, counts_per_g(1000 / 0.244), counts_per_dps(1000 / 70), 1 / RATE_HZ, rate_hz=RATE_HZ
    )
    WORD, ORDER = "<i2", [3, 4, 5, 0, 1, 2]
    RESET = ((0x12, 0x01),)
    SETTINGS = (
        (0x12, 0x44),  # CTRL3_C: keep a value's two bytes together; auto-increment
        (0x08, 0x09),  # FIFO_CTRL3: every sample of both sensors
        (0x11, 0x3C),  # CTRL2_G: 52 Hz
        (0x10, 0x3C),  # CTRL1_XL: 52 Hz
    )
    EMPTY_FIFO = ((0x0A, 0x00), (0x0A, 0x1E))  # FIFO_CTRL5: bypass, then continuous at 52 Hz
    SLEEP = ((0x0A, 0x00), (0x10, 0x00), (0x11, 0x00))
    FIFO_STATUS, OVERRUN, FIFO_DATA = 0x3A, 0x4000, 0x3E

    def _drain(self) -> bytes | None:
        if (waiting_bytes := self._waiting_bytes()) is None:
            return None
        data = self._read_fifo(self.FIFO_DATA, waiting_bytes)
        return None if self._waiting_bytes() is None else data

    def _waiting_bytes(self) -> int | None:
        """None unless the FIFO is whole and the next word starts a sample."""
        status, next_word = np.frombuffer(self._read(self.FIFO_STATUS, 4), "<u2").tolist()
        return None if status & self.OVERRUN or next_word & 0x3FF else 2 * int(status & 0xFFF)


CHIPS: dict[int, type[Chip]] = {0x68: Mpu, 0x69: Mpu, 0x6A: Lsm6ds3, 0x6B: Lsm6ds3}  # by address


class I2cLink(Link):
    """The chip that `i2c:BUS` or `i2c:BUS:0xADDRESS` names."""

    def __init__(self, device: str, options: LinkOptions) -> None:
        super().__init__(device, options)
        match = re.fullmatch(r"i2c:(\d{1,4})(?::0x([0-9a-f]{2}))?", device, re.IGNORECASE)
        self._address = int(match[2], 16) if match and match[2] else None
        if not match or self._address not in (None, *CHIPS):
            raise EdgeHarError(
                f"{device!r} names no I²C sensor. Give the bus, and if need be an address from 0x68 to 0x6b, "
                "as in i2c:1 or i2c:1:0x69."
            )
        self._path, self._undo = BUS_PATH.format(match[1]), ExitStack()

    def access(self) -> Access:
        return Access(self.device, ("i2c",))

    def open(self) -> None:
        try:
            with ExitStack() as undo:
                bus = undo.enter_context(closing(_open_bus(self._path)))
                self._chip = chip = _find_chip(bus, self.device, self._address)
                undo.callback(chip.write, chip.SLEEP)
                for writes in (chip.RESET, chip.settings()):
                    chip.write(writes)
                    self.options.clock.sleep(SETTLE_S)
                chip.write(chip.EMPTY_FIFO)
                if isinstance(chip, Mpu) and chip.id not in chip.NAMES:
                    self._check_clone(chip)
                self._undo = undo.pop_all()
        except OSError as error:
            raise AbsentError(f"{self.name}: {error.strerror or error}") from error
        self.brought = chip.NAMES.get(chip.id, f"chip with id {chip.id:#04x}"), chip
        self._drained_s = self.options.clock.monotonic()

    def read(self) -> list[Packet]:
        try:
            data = self._chip.drain()
            before_s, self._drained_s = self._drained_s, self.options.clock.monotonic()
            if data is None:
                self._chip.skip(self._drained_s - before_s)
        except OSError as error:
            gone = f"{self.name} has stopped answering ({error.strerror}); waiting for it. Check its wires."
            raise AbsentError(gone) from error
        return [Packet(data, self.name, self._drained_s)] if data else []

    def close(self) -> None:
        with suppress(OSError):  # the chip may be gone
            self._undo.close()

    def _check_clone(self, chip: Mpu) -> None:
        """Its FIFO must fill in whole samples. One count may catch a sample half written."""
        strays = 0
        for _ in range(4):
            self.options.clock.sleep(1.25 / chip.RATE_HZ)
            strays += chip.waiting_bytes() % SAMPLE_BYTES > 0
        if strays > 1:
            raise OSError(errno.ENODEV, f"It is no MPU clone but a chip {_UNSUPPORTED}")


def _open_bus(path: str) -> SMBus:
    try:
        return SMBus(path)
    except FileNotFoundError as error:
        remedy = "List the buses with `ls /dev/i2c-*`; on a Pi, enable I²C in `sudo raspi-config`"
        raise OSError(error.errno, f"There is no {path}. {remedy}") from error
    except PermissionError as error:
        remedy = "Run `sudo usermod -aG i2c $USER`, then log in again"
        raise OSError(error.errno, f"No permission to open {path}. {remedy}") from error


def _find_chip(bus: SMBus, device: str, named_address: int | None) -> Chip:
    problem = f"No chip answers on {device}. Check its power, SDA and SCL wires"
    for address in [named_address] if named_address else CHIPS:
        try:
            chip = CHIPS[address](bus, address)
        except OSError as error:
            if error.errno == errno.EBUSY:
                problem = f"A kernel driver owns {address:#04x} on {device}. If it is the IMU's, remove it"
            continue
        # Clock modules also sit at 0x68, so a stranger is only written to when the user names it.
        if chip.id in chip.UNLIKE:
            problem = f"The chip at {address:#04x} is an {chip.UNLIKE[chip.id]}, {_UNSUPPORTED}"
        elif chip.id not in chip.NAMES and not (named_address and chip.HAS_CLONES):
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


def _claim(bus: SMBus, address: int) -> bool:
    """Two readers would each get half of the FIFO. One locked byte an address leaves the other chips free."""
    assert bus.fd is not None
    try:
        fcntl.lockf(bus.fd, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, address)
    except (BlockingIOError, PermissionError):
        return False
    return True
