"""Polar's measurement data service: the accelerometer of an H10, OH1 or Verity Sense."""

import asyncio
import struct

import numpy as np

from edge_har.arrays import F64
from edge_har.sensors.decoder import Layout
from edge_har.sensors.links import AbsentError
from edge_har.sensors.links.ble.make import Make, NotificationDecoder
from edge_har.signal.samples import ACC
from edge_har.signal.units import MG

CONTROL = "fb005c81-02e7-f387-1cad-8acd2d8df0c8"
# By rate, at 16 bits and ±8 g. The Verity Sense has only 52 Hz, and wants to be told of three channels.
STARTS = {
    50: bytes.fromhex("0202 00013200 01011000 02010800"),
    52: bytes.fromhex("0202 00013400 01011000 02010800 040103"),
}
STOP, STARTED = b"\x03\x02", b"\xf0\x02\x02"
SUCCESS, ALREADY_RUNNING = 0, 6
FACTOR, SETTING_BYTES = 5, {0: 2, 1: 2, 2: 2, 3: 4, 4: 1, 5: 4}
HEAD = struct.Struct("<BQB")  # measurement, ns of the last sample, frame type
ACCELERATION, PLAIN_MG, PACKED_G, PACKED_MG = 2, 0x01, 0x80, 0x81
TRIPLE_BYTES = 6


class Polar(Make):
    NAME, NAMED = "Polar", r"^Polar (H10|OH1|Sense|360|Loop)"
    SERVICE = "fb005c80-02e7-f387-1cad-8acd2d8df0c8"
    DATA = "fb005c82-02e7-f387-1cad-8acd2d8df0c8"

    async def start(self) -> None:
        replies: asyncio.Queue[bytes] = asyncio.Queue()

        def on_reply(_characteristic: object, data: bytearray) -> None:
            if data.startswith(STARTED) and len(data) > len(STARTED) and replies.empty():
                replies.put_nowait(bytes(data))

        await self.client.start_notify(CONTROL, on_reply)
        await super().start()
        for rate_hz in sorted(STARTS, reverse="Sense" in self.name):
            await self.write(CONTROL, STARTS[rate_hz])
            if (reply := await replies.get())[3] == ALREADY_RUNNING:  # only a fresh start tells the factor
                await self.stop()
                await self.write(CONTROL, STARTS[rate_hz])
                reply = await replies.get()
            if reply[3] == SUCCESS:
                self.decoder = PolarDecoder(rate_hz, _factor(reply[5:]))
                return
        raise AbsentError(
            f"{self.name} would not start (error {reply[3]}). Take it off its charger, and wear it."
        )

    async def stop(self) -> None:
        await self.write(CONTROL, STOP)


def _factor(settings: bytes) -> float:
    """Each setting is its type, a count, and that many values."""
    while len(settings) >= 6 and settings[0] in SETTING_BYTES:
        if settings[0] == FACTOR:
            return float(struct.unpack_from("<f", settings, 2)[0])
        settings = settings[2 + settings[1] * SETTING_BYTES[settings[0]] :]
    return 1.0


class PolarDecoder(NotificationDecoder):
    LAYOUT = Layout(ACC, MG, tick_s=1e-6)

    def __init__(self, rate_hz: float, factor: float = 1.0) -> None:
        super().__init__(rate_hz)
        self._to_mg = {PLAIN_MG: 1.0, PACKED_G: 1000 * factor, PACKED_MG: factor}

    def _read(self, data: bytes) -> tuple[F64, F64] | None:
        if len(data) < HEAD.size + TRIPLE_BYTES:
            return None
        (measurement, last_ns, kind), body = HEAD.unpack_from(data), data[HEAD.size :]
        is_cut = kind == PLAIN_MG and len(body) % TRIPLE_BYTES
        if measurement != ACCELERATION or kind not in self._to_mg or is_cut:
            return None
        counts = np.frombuffer(body, "<i2").reshape(-1, 3).tolist() if kind == PLAIN_MG else _unpacked(body)
        if not counts:
            return None
        values = np.array(counts, np.float64) * self._to_mg[kind]
        return values, self._spread(last_ns / 1000, len(counts), is_last=True)


def _unpacked(body: bytes) -> list[list[int]] | None:
    """One sample, then blocks of a bit width, a count, and that many signed steps on each axis."""
    rows, at = [list(struct.unpack_from("<3h", body))], TRIPLE_BYTES
    while at + 2 <= len(body):
        width, count = body[at : at + 2]
        start, at = at + 2, at + 2 + (3 * count * width + 7) // 8
        if at > len(body) or width > 32:
            return None
        bits, sign = int.from_bytes(body[start:at], "little"), 1 << width >> 1
        for _ in range(count):
            rows.append(rows[-1].copy())
            for axis in range(3):
                rows[-1][axis] += ((bits & (1 << width) - 1) ^ sign) - sign
                bits >>= width
    return rows
