"""WitMotion's four framings, which share their scales and their clock."""

import re
import struct
from functools import cache

from edge_har.sensors.decoder import Block, Layout
from edge_har.sensors.formats.framing import FramedDecoder
from edge_har.signal.samples import ACC, GYRO
from edge_har.signal.units import counts_per_dps, counts_per_g

DAY_MS = 86_400_000
NO_ACCELERATION = (
    "This WitMotion sensor sends frames but no acceleration. "
    "Tick Acceleration and Angular velocity under Content in WitMotion's app."
)
CLOCK, ACCELERATION, ROTATION = 0x50, 0x51, 0x52
XYZ = struct.Struct("<2x3h")
MAX_DAMAGED_BURSTS = 3  # in a row; after that, the missing frame was switched off and not lost
DATA, REGISTER_REPLY = b"\x55\x61", b"\x55\x71"
READING = struct.Struct("<2x6h")
WIFI_ID, WIFI_READING = re.compile(rb"WT[0-9A-Za-z]{10}"), struct.Struct("<20x6h")
FRAMES_TO_CHANGE_ID = 50


@cache
def layout(has_gyro: bool, has_clock: bool, /) -> Layout:
    return Layout(
        ACC + GYRO if has_gyro else ACC,
        acc_unit=counts_per_g(32768 / 16),
        gyro_unit=counts_per_dps(32768 / 2000) if has_gyro else None,
        tick_s=1e-3 if has_clock else None,
        wrap_ticks=DAY_MS if has_clock else None,
    )


def time_of_day_ms(clock: bytes) -> int | None:
    """From the bytes year, month, day, hour, minute, second and two of ms; None if they are no time."""
    hour, minute, second = clock[3:6]
    ms = clock[6] | clock[7] << 8
    if not any(clock) or hour > 23 or minute > 59 or second > 59 or ms > 999:
        return None
    return ((hour * 60 + minute) * 60 + second) * 1000 + ms


class Witmotion11Decoder(FramedDecoder):
    """JY901, WT901, WT61 and HWT905: one reading is a burst of several frames."""

    SYNC = b"\x55"
    FRAME_BYTES = 11
    PATIENCE_FRAMES = 64
    no_readings = NO_ACCELERATION

    def __init__(self) -> None:
        super().__init__()
        self._clock_ms: int | None = None
        self._acc: tuple[int, ...] = ()
        self._had_gyro = self._had_clock = False
        self._damaged_bursts = 0

    def finish(self) -> list[Block]:
        blocks = super().finish()
        self._end_burst()
        return blocks + self._take_blocks()

    def _read(self, frame: bytes) -> bool:
        kind = frame[1]
        if kind & 0xF0 != 0x50 or sum(frame[:10]) & 0xFF != frame[10]:
            return False
        if self._acc:
            self._end_burst(XYZ.unpack_from(frame) if kind == ROTATION else ())
        if kind == ACCELERATION:
            self._acc = XYZ.unpack_from(frame)
        else:
            self._clock_ms = time_of_day_ms(frame[2:10]) if kind == CLOCK else None
        return True

    def _end_burst(self, gyro: tuple[int, ...] = ()) -> None:
        acc, clock_ms = self._acc, self._clock_ms
        self._acc, self._clock_ms = (), None
        has_gyro, has_clock = bool(gyro), clock_ms is not None
        is_poorer = has_gyro < self._had_gyro or has_clock < self._had_clock
        if is_poorer and self._damaged_bursts < MAX_DAMAGED_BURSTS:
            self._damaged_bursts += 1
        elif acc:
            self._had_gyro, self._had_clock, self._damaged_bursts = has_gyro, has_clock, 0
            self._emit(layout(has_gyro, has_clock), acc + gyro, clock_ms or 0)


class Witmotion20Decoder(FramedDecoder):
    """WT901BLE and WT9011DCL. With no checksum, the next header vouches for each frame."""

    SYNC = b"\x55"
    FRAME_BYTES = 20
    LOOKAHEAD_BYTES = 2
    DATA_BYTES = 20
    no_readings = NO_ACCELERATION

    def _size(self, data: bytes, start: int) -> int:
        if data.startswith(DATA, start):
            return self.DATA_BYTES
        return self.FRAME_BYTES if data.startswith(REGISTER_REPLY, start) else 0

    def _read(self, frame: bytes) -> bool:
        following = frame[self._size(frame, 0) :]
        if not (DATA.startswith(following) or following == REGISTER_REPLY):
            return False
        return frame.startswith(REGISTER_REPLY) or self._read_data(frame)

    def _read_data(self, frame: bytes) -> bool:
        self._emit(layout(True, False), READING.unpack_from(frame))
        return True


class Witmotion28Decoder(Witmotion20Decoder):
    """As the loggers store them: the 20-byte frame, then a clock."""

    DATA_BYTES = 28

    def _read_data(self, frame: bytes) -> bool:
        clock = frame[20:28]
        clock_ms = time_of_day_ms(clock)
        if clock_ms is None and any(clock):
            return False
        self._emit(layout(True, clock_ms is not None), READING.unpack_from(frame), clock_ms or 0)
        return True


class WitmotionWifiDecoder(FramedDecoder):
    """WT901WIFI: an id, a clock and the reading. With no checksum, the next id vouches for each frame."""

    SYNC = b"WT"
    FRAME_BYTES = 54
    LOOKAHEAD_BYTES = 2

    def __init__(self) -> None:
        super().__init__()
        self._id, self._others = b"", 0

    def _read(self, frame: bytes) -> bool:
        own, clock = frame[:12], frame[12:20]
        clock_ms = time_of_day_ms(clock)
        is_whole = WIFI_ID.fullmatch(own) and self.SYNC.startswith(frame[self.FRAME_BYTES :])
        if not is_whole or (clock_ms is None and any(clock)):
            return False
        self._others += 1
        if own != self._id and self._id and self._others < FRAMES_TO_CHANGE_ID:
            return False  # a relay may carry two sensors
        self._id, self._others = own, 0
        self._emit(layout(True, clock_ms is not None), WIFI_READING.unpack_from(frame), clock_ms or 0)
        return True
