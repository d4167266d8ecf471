"""The registers of the chips that can be read over I²C, each set to ±8 g and ±2000 deg/s.

They sample at about 50 Hz: twice the default model's rate, and the smallest FIFO still holds 0.85 s.
"""

import errno
import time
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from edge_har.arrays import F64
from edge_har.sensors.decoder import Layout
from edge_har.signal.samples import ACC, GYRO
from edge_har.signal.units import counts_per_dps, counts_per_g

if TYPE_CHECKING:
    from smbus2 import SMBus

SAMPLE_BYTES = 12
TRANSFER_BYTES = 24  # whole samples, within SMBus's 32 bytes
SETTLE_S = 0.1

Writes = tuple[tuple[int, int], ...]  # register, value


class Chip(ABC):
    ADDRESSES: ClassVar[tuple[int, int]]
    NAMES: ClassVar[dict[int, str]]  # by id
    HAS_CLONES = False  # which work the same under other ids
    ID_REGISTER: ClassVar[int]
    RATE_HZ: ClassVar[float]
    LAYOUT: ClassVar[Layout]
    RESET: ClassVar[Writes]
    SETTINGS: ClassVar[Writes]  # the last is one that a loss of power undoes
    EMPTY_FIFO: ClassVar[Writes]
    SLEEP: ClassVar[Writes]

    def __init__(self, bus: "SMBus", address: int) -> None:
        self._bus, self.address = bus, address
        (self.id,) = self._read(self.ID_REGISTER)

    def start(self) -> None:
        for writes in (self.RESET, self._settings()):
            self.write(writes)
            time.sleep(SETTLE_S)
        self.write(self.EMPTY_FIFO)

    def write(self, writes: Writes) -> None:
        for register, value in writes:
            self._bus.write_byte_data(self.address, register, value)

    def drain(self) -> F64 | None:
        """The waiting samples as counts of acceleration, then rotation; None if the FIFO overflowed."""
        counts = self._drain()
        register, value = self.SETTINGS[-1]
        if self._read(register)[0] != value:
            raise OSError(errno.EIO, "The chip lost its settings. Check its power wires")
        return counts

    def _settings(self) -> Writes:
        return self.SETTINGS

    @abstractmethod
    def _drain(self) -> F64 | None: ...

    def _read(self, register: int, count: int = 1) -> bytes:
        return bytes(self._bus.read_i2c_block_data(self.address, register, count))

    def _read_fifo(self, register: int, waiting_bytes: int, dtype: str) -> F64:
        size = waiting_bytes - waiting_bytes % SAMPLE_BYTES
        parts = [
            self._read(register, min(TRANSFER_BYTES, size - at)) for at in range(0, size, TRANSFER_BYTES)
        ]
        return np.frombuffer(b"".join(parts), dtype).reshape(-1, 6).astype(np.float64)


class Mpu(Chip):
    ADDRESSES = (0x68, 0x69)
    NAMES: ClassVar = {
        0x68: "MPU-6050",
        0x70: "MPU-6500",
        0x71: "MPU-9250",
        0x73: "MPU-9255",
        0x72: "MPU-6050 clone",
        0x98: "MPU-6050 clone",
    }
    HAS_CLONES = True
    ID_REGISTER = 0x75
    RATE_HZ = 50.0
    LAYOUT = Layout(ACC + GYRO, counts_per_g(4096), counts_per_dps(16.4), 1 / RATE_HZ, rate_hz=RATE_HZ)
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

    def _settings(self) -> Writes:
        # Chips after the 6050 filter acceleration apart from rotation.
        return self.SETTINGS if self.id == 0x68 else (*self.SETTINGS, (0x1D, 0x04))

    def _drain(self) -> F64 | None:
        counts = self._read_fifo(self.FIFO_DATA, int.from_bytes(self._read(self.FIFO_COUNT, 2), "big"), ">i2")
        # An overflow drops bytes, not whole samples. Asking afterwards also catches one during the read.
        return None if self._read(self.INT_STATUS)[0] & self.OVERFLOWED else counts


class Lsm6ds3(Chip):
    ADDRESSES = (0x6A, 0x6B)
    NAMES: ClassVar = {0x69: "LSM6DS3", 0x6A: "LSM6DS3TR-C"}
    ID_REGISTER = 0x0F
    RATE_HZ = 52.0
    LAYOUT = Layout(
        ACC + GYRO, counts_per_g(1000 / 0.244), counts_per_dps(1000 / 70), 1 / RATE_HZ, rate_hz=RATE_HZ
    )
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

    def _drain(self) -> F64 | None:
        waiting_bytes = self._waiting_bytes()
        if waiting_bytes is None:
            return None
        rotation_first = self._read_fifo(self.FIFO_DATA, waiting_bytes, "<i2")
        return None if self._waiting_bytes() is None else np.roll(rotation_first, 3, axis=1)

    def _waiting_bytes(self) -> int | None:
        """None unless the FIFO is whole and the next word starts a sample."""
        status, next_word = np.frombuffer(self._read(self.FIFO_STATUS, 4), "<u2").tolist()
        return None if status & self.OVERRUN or next_word & 0x3FF else 2 * int(status & 0xFFF)


CHIPS: dict[int, type[Chip]] = {address: chip for chip in (Mpu, Lsm6ds3) for address in chip.ADDRESSES}
