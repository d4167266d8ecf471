"""What a make of Bluetooth sensor must say: how to know it, start it and read its notifications."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np
from bleak import BleakClient

from edge_har.arrays import F64
from edge_har.sensors.decoder import Block, Decoder, Layout
from edge_har.sensors.formats.framing import MAX_READING

_PATIENCE = 16  # notifications in a row that hold no reading
_RATE_ERROR = 0.1


class Make:
    """As it stands, it subscribes and writes nothing, and the format is detected."""

    NAME: ClassVar[str]
    SERVICE: ClassVar[str]
    DATA: ClassVar[str]  # the characteristic that notifies
    NAMED: ClassVar[str | None] = None  # a pattern, since few advertise their service
    decoder: Decoder | None = None

    def __init__(self, client: BleakClient, name: str, deliver: Callable[[bytearray], object]) -> None:
        self.client, self.name, self._deliver = client, name, deliver

    @classmethod
    def suits(cls, name: str, services: list[str]) -> bool:
        return cls.SERVICE in services or bool(cls.NAMED and re.search(cls.NAMED, name))

    async def start(self) -> None:
        await self.client.start_notify(self.DATA, self._on_data)

    async def stop(self) -> None:
        """Undo `start`, since some sensors would go on measuring until they are flat."""

    async def write(self, characteristic: str, data: bytes) -> None:
        found = self.client.services.get_characteristic(characteristic)
        is_answered = found is None or "write" in found.properties
        await self.client.write_gatt_char(characteristic, data, response=is_answered)

    def _on_data(self, _characteristic: object, data: bytearray) -> None:
        self._deliver(data)


class NotificationDecoder(ABC):
    """A `Decoder` that is fed one notification at a time."""

    LAYOUT: ClassVar[Layout]

    def __init__(self, rate_hz: float = 1.0) -> None:
        self.frames = self.dropped_bytes = self._failures = 0
        self._nominal = self._step = 1 / rate_hz / (self.LAYOUT.tick_s or 1.0)
        self._tick = np.nan

    @property
    def problem(self) -> str | None:
        is_lost = self._failures >= _PATIENCE
        return "Its notifications are in no known form. Update its firmware." if is_lost else None

    def feed(self, chunk: bytes) -> list[Block]:
        values, ticks = self._read(chunk) or (np.empty((0, 0)), np.empty(0))
        if not len(values) or not (np.abs(values) <= MAX_READING).all():
            self.dropped_bytes, self._failures = self.dropped_bytes + len(chunk), self._failures + 1
            return []
        self.frames, self._failures = self.frames + 1, 0
        return [Block(self.LAYOUT, values, ticks)]

    def finish(self) -> list[Block]:
        return []

    @abstractmethod
    def _read(self, data: bytes) -> tuple[F64, F64] | None:
        """The readings and their ticks."""

    def _spread(self, tick: float, count: int, *, is_last: bool) -> F64:
        """Ticks for readings of which only the first or the last has one. A chip's rate is a little off."""
        step, self._tick = (tick - self._tick) / count, tick
        if abs(step / self._nominal - 1) < _RATE_ERROR:
            self._step = step
        return tick + (np.arange(count, dtype=np.float64) - (count - 1) * is_last) * self._step


def floats(data: bytes) -> F64:
    with np.errstate(invalid="ignore"):
        return np.frombuffer(data, "<f4").astype(np.float64)
