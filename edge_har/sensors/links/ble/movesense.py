"""Movesense, through the sensor data service that its stock firmware has had since 2.3."""

import numpy as np

from edge_har.arrays import F64
from edge_har.sensors.decoder import Block, Layout
from edge_har.sensors.links.ble.make import Make, NotificationDecoder, floats
from edge_har.signal.samples import ACC, GYRO
from edge_har.signal.units import DEG_S, MPS2

COMMAND = "34800001-7185-4d5d-b431-630e7050e8f0"
RATE_HZ = 52
REFERENCE = b"\x63"  # any byte: the sensor repeats it in what it sends
SUBSCRIBE, UNSUBSCRIBE = b"\x01" + REFERENCE + b"/Meas/IMU6/%d" % RATE_HZ, b"\x02" + REFERENCE
REPLY, DATA, MORE_DATA = (kind + REFERENCE for kind in (b"\x01", b"\x02", b"\x03"))
HEAD_BYTES, SAMPLE_BYTES = 6, 24


class Movesense(Make):
    NAME, NAMED = "Movesense", r"^Movesense"
    SERVICE = "34802252-7185-4d5d-b431-630e7050e8f0"
    DATA = "34800002-7185-4d5d-b431-630e7050e8f0"

    async def start(self) -> None:
        self.decoder = MovesenseDecoder(RATE_HZ)
        await super().start()
        await self.write(COMMAND, SUBSCRIBE)

    async def stop(self) -> None:
        await self.write(COMMAND, UNSUBSCRIBE)


class MovesenseDecoder(NotificationDecoder):
    LAYOUT = Layout(ACC + GYRO, MPS2, DEG_S, tick_s=1e-3, wrap_ticks=2**32)
    _first_part = b""

    def feed(self, chunk: bytes) -> list[Block]:
        first_part, self._first_part = self._first_part, b""
        if chunk.startswith(MORE_DATA):
            return super().feed(first_part + chunk[len(MORE_DATA) :])
        self.dropped_bytes += len(first_part)
        if chunk.startswith(DATA) and (len(chunk) - HEAD_BYTES) % SAMPLE_BYTES:
            self._first_part = chunk
        return [] if self._first_part or chunk.startswith(REPLY) else super().feed(chunk)

    def _read(self, data: bytes) -> tuple[F64, F64] | None:
        count, rest = divmod(len(data) - HEAD_BYTES, SAMPLE_BYTES)
        if not data.startswith(DATA) or rest or count < 1:
            return None
        acc, gyro = floats(data[HEAD_BYTES:]).reshape(2, count, 3)
        first_ms = int.from_bytes(data[2:HEAD_BYTES], "little")
        return np.hstack((acc, gyro)), self._spread(first_ms, count, is_last=False)
