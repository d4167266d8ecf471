"""The simulated IMU behind a pseudo-terminal, speaking as the Arduino bridge does."""

import itertools
import os
import select
import termios
import threading
import time
import tty
from binascii import crc_hqx
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from edge_har.sensors.formats.bridge import ACC_UNIT, GYRO_UNIT
from edge_har.sensors.simulator import simulate

RATE_HZ = 50
BURST_SAMPLES = 5


class SimulatedPort:
    """A serial port at `path` that repeats the bouts, at `speed` times real time, until it is closed."""

    def __init__(
        self, bouts: Sequence[tuple[str, float]], on_change: Callable[[str], None], speed: float = 1.0
    ) -> None:
        self._samples = simulate(bouts, RATE_HZ)
        self._on_change, self._speed = on_change, speed
        self.activity = bouts[0][0]
        self._device_end, reader_end = os.openpty()
        tty.setraw(reader_end)
        self.path = os.ttyname(reader_end)
        os.close(reader_end)
        os.set_blocking(self._device_end, False)
        self._hang_ups = select.poll()
        self._hang_ups.register(self._device_end, select.POLLHUP)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._play, name="simulated IMU", daemon=True)

    def __enter__(self) -> "SimulatedPort":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        self.close()

    def close(self) -> None:
        os.close(self._device_end)

    def _play(self) -> None:
        self._on_change(self.activity)
        started_s = time.monotonic()
        for due_s in self.steps():
            if self._closing.wait(started_s + due_s / self._speed - time.monotonic()):
                return

    def _send(self, burst: bytes) -> None:
        """Like a real port, it keeps nothing while it is closed. A busy machine only delays it."""
        while burst and not self._closing.is_set():
            if self._hang_ups.poll(0):
                reader_end = os.open(self.path, os.O_RDONLY | os.O_NOCTTY)
                termios.tcflush(reader_end, termios.TCIFLUSH)  # what the last reader left
                os.close(reader_end)
                return
            try:
                burst = burst[os.write(self._device_end, burst) :]
            except BlockingIOError:
                self._closing.wait(0.01)

    def steps(self) -> Iterator[float]:
        """Yields when each burst is due, and sends it on resuming. Entering the port does this on a timer."""
        assert self._samples.labels is not None
        to_si = np.repeat([ACC_UNIT.to_si, GYRO_UNIT.to_si], 3)
        rows = np.rint(self._samples.values / to_si).astype(int).tolist()
        burst, motion = b"", itertools.cycle(zip(rows, self._samples.labels, strict=True))
        for count, (row, activity) in enumerate(motion):
            if count % RATE_HZ == 0:
                burst += _line("CHIP", "simulated", f"rate_hz={RATE_HZ}")
            burst += _line("IMU", count * 1_000_000 // RATE_HZ % 2**32, *row)
            if count % BURST_SAMPLES == 0:
                yield count / RATE_HZ
                if activity != self.activity:
                    self.activity = activity
                    self._on_change(activity)
                self._send(burst)
                burst = b""


def _line(*fields: object) -> bytes:
    text = ",".join(map(str, fields)).encode()
    return b"$%s*%04X\r\n" % (text, crc_hqx(text, 0))
