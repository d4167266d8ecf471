"""Register-level models of the I²C chips, behind the ioctl calls that the real smbus2 makes."""

import errno
import struct

import numpy as np
from smbus2 import smbus2


class ChipModel:
    """`measure` is one period of the chip's own clock; what it queues depends on the registers."""

    def __init__(self, chip_id):
        self.id = chip_id
        self.writes = []
        self.on_fifo_read = None
        self.power_on()

    def power_on(self):
        self.registers = bytearray(256)
        self.registers[self.ID_REGISTER] = self.id
        self.fifo = bytearray()

    def pop(self):
        if self.on_fifo_read:
            interruption, self.on_fifo_read = self.on_fifo_read, None
            interruption()
        return self.fifo.pop(0) if self.fifo else 0xFF


def counts(values):
    return np.clip(np.rint(values), -32768, 32767).astype(int)


class MpuModel(ChipModel):
    ID_REGISTER = 0x75
    always_queued = 0  # FIFO_EN bits; an ICM-20602 cannot leave out the temperature

    def power_on(self):
        super().power_on()
        self.registers[0x6B] = 0x40

    @property
    def is_awake(self):
        return not self.registers[0x6B] & 0x40

    @property
    def rate_hz(self):
        return (1000 if 1 <= self.registers[0x1A] & 7 <= 6 else 8000) / (1 + self.registers[0x19])

    def measure(self, acc_g, gyro_dps):
        registers = self.registers
        if not (self.is_awake and registers[0x6A] & 0x40):
            return
        acc = counts(acc_g * (16384 >> (registers[0x1C] >> 3 & 3)))
        gyro = counts(gyro_dps * (131, 65.5, 32.8, 16.4)[registers[0x1B] >> 3 & 3])
        for bit, words in (
            (0x08, acc),
            (0x80, [1234]),
            (0x40, gyro[:1]),
            (0x20, gyro[1:2]),
            (0x10, gyro[2:]),
        ):
            if (registers[0x23] | self.always_queued) & bit:
                self.fifo += struct.pack(f">{len(words)}h", *words)
        capacity = 1024 if self.id == 0x68 else 512
        if len(self.fifo) > capacity:
            del self.fifo[:-capacity]
            registers[0x3A] |= registers[0x38] & 0x10

    def write(self, register, value):
        self.registers[register] = value
        if register == 0x6B and value & 0x80:
            self.power_on()
        if register == 0x6A and value & 0x44 == 0x04:  # the reset only works while the FIFO is off
            self.fifo.clear()

    def read(self, register, count):
        if register == 0x74:
            return [self.pop() for _ in range(count)]
        self.registers[0x72:0x74] = struct.pack(">H", len(self.fifo))
        data = self.registers[register : register + count]
        if register <= 0x3A < register + count:
            self.registers[0x3A] = 0
        return data


class LsmModel(ChipModel):
    ID_REGISTER = 0x0F
    RATES_HZ = (0, 12.5, 26, 52, 104, 208, 416)

    def power_on(self):
        super().power_on()
        self.registers[0x12] = 0x04
        self.bytes_gone = 0
        self.is_overrun = False

    @property
    def is_awake(self):
        return self.registers[0x10] >> 4 and self.registers[0x11] >> 4

    @property
    def rate_hz(self):
        (rate,) = {self.registers[0x10] >> 4, self.registers[0x11] >> 4, self.registers[0x0A] >> 3}
        return self.RATES_HZ[rate]

    def measure(self, acc_g, gyro_dps):
        registers = self.registers
        if not (self.is_awake and registers[0x0A] & 7 == 6):
            return
        gyro = counts(gyro_dps * 1000 / (8.75, 17.5, 35, 70)[registers[0x11] >> 2 & 3])
        acc = counts(acc_g * 1000 / (0.061, 0.488, 0.122, 0.244)[registers[0x10] >> 2 & 3])
        for decimation, words in ((registers[0x08] >> 3 & 7, gyro), (registers[0x08] & 7, acc)):
            if decimation == 1:
                self.fifo += struct.pack("<3h", *words)
        if len(self.fifo) > 8192:
            self.bytes_gone += len(self.fifo) - 8192
            del self.fifo[:-8192]
            self.is_overrun = True

    def write(self, register, value):
        self.registers[register] = value
        if register == 0x12 and value & 1:
            self.power_on()
        if register == 0x0A and value & 7 == 0:
            self.fifo, self.bytes_gone, self.is_overrun = bytearray(), 0, False

    def read(self, register, count):
        assert count == 1 or self.registers[0x12] & 0x04, "the address would not advance"
        if register == 0x3E:
            data = [self.pop() for _ in range(count)]
            self.bytes_gone, self.is_overrun = self.bytes_gone + count, False
            return data
        status = len(self.fifo) // 2 & 0xFFF | (not self.fifo) << 12 | self.is_overrun << 14
        self.registers[0x3A:0x3E] = struct.pack("<HH", status, self.bytes_gone // 2 % 6)
        return self.registers[register : register + count]


class BusModel:
    """Stands in for the kernel's i2c-dev driver."""

    def __init__(self):
        self.chips = {}
        self.owned_by_kernel = set()

    def ioctl(self, fd, request, argument):
        if request == smbus2.I2C_SLAVE:
            if argument in self.owned_by_kernel:
                raise OSError(errno.EBUSY, "Device or resource busy")
            self.address = argument
        elif request == smbus2.I2C_SMBUS:
            if self.address not in self.chips:
                raise OSError(errno.EREMOTEIO, "Remote I/O error")
            chip, data = self.chips[self.address], argument.data.contents
            if argument.read_write == smbus2.I2C_SMBUS_WRITE:
                chip.writes.append((argument.command, data.byte))
                chip.write(argument.command, data.byte)
            else:
                data.block[1 : 1 + data.byte] = list(chip.read(argument.command, data.byte))
