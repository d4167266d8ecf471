"""Movella (Xsens) DOT, in the payload mode that keeps gravity."""

import numpy as np

from edge_har.arrays import F64
from edge_har.sensors.decoder import Layout
from edge_har.sensors.links.ble.make import Make, NotificationDecoder, floats
from edge_har.signal.samples import ACC, GYRO
from edge_har.signal.units import DEG_S, MPS2

CONTROL = "15172001-4947-11e9-8646-d663bd873d93"
START, STOP = b"\x01\x01\x15", b"\x01\x00\x15"  # mode 21, "rate quantities"
SAMPLE_BYTES = 28  # padding follows


class MovellaDot(Make):
    NAME, NAMED = "Movella DOT", r"^(Movella|Xsens) DOT"
    SERVICE = "15172000-4947-11e9-8646-d663bd873d93"
    DATA = "15172003-4947-11e9-8646-d663bd873d93"

    async def start(self) -> None:
        self.decoder = DotDecoder()
        await super().start()
        await self.write(CONTROL, START)

    async def stop(self) -> None:
        await self.write(CONTROL, STOP)


class DotDecoder(NotificationDecoder):
    LAYOUT = Layout(ACC + GYRO, MPS2, DEG_S, tick_s=1e-6, wrap_ticks=2**32)

    def _read(self, data: bytes) -> tuple[F64, F64] | None:
        if len(data) < SAMPLE_BYTES:
            return None
        return floats(data[4:SAMPLE_BYTES])[None], np.array([int.from_bytes(data[:4], "little")], np.float64)
