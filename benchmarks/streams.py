"""Sensors that send over pseudo-terminals in simulated time, each by a clock of its own."""

import os
import select
import time
import tty
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import numpy as np

from edge_har.events import Event
from edge_har.recogniser import Recogniser
from edge_har.sensors import open_sensors
from edge_har.session.loop import Session
from edge_har.signal.samples import ACC, GYRO, Samples

EPOCH_S = 1.8e9  # the board's date when the wearer's time is 0
_UNITS = dict.fromkeys(ACC, " (m/s2)") | dict.fromkeys(GYRO, " (rad/s)")


@dataclass(frozen=True)
class Sender:
    samples: Samples  # at the wearer's times
    start_s: float = 0.0  # it is switched on then
    drift: float = 0.0  # the share by which its clock runs fast
    delay_s: float = 0.0  # the most that a row is late
    burst_s: float = 0.0  # it holds rows back, and sends them this often

    def rows(self, rng: np.random.Generator) -> tuple[list[float], list[bytes]]:
        """When each is sent, and what."""
        samples = self.samples[int(self.samples.t_s.searchsorted(self.start_s)) :]
        own_ms = rng.integers(1, 10**6) + 1000 * (1 + self.drift) * samples.t_s
        form = "%.0f" + ",%.4f" * len(samples.channels) + "\n"
        rows = [(form % (ms, *row)).encode() for ms, row in zip(own_ms, samples.values.tolist(), strict=True)]
        rows[0] = (
            f"time (ms),{','.join(k + _UNITS.get(k, '') for k in samples.channels)}\n".encode() + rows[0]
        )
        sent_s = np.ceil(samples.t_s / self.burst_s) * self.burst_s if self.burst_s else samples.t_s
        return np.maximum.accumulate(sent_s + rng.uniform(0, self.delay_s, len(rows))).tolist(), rows


class Streams(ExitStack):
    """Also the board's clock: each sleep sends what has fallen due."""

    def __init__(self, senders: Mapping[str, Sender], seed: int = 0) -> None:
        super().__init__()
        rng, self.now_s = np.random.default_rng(seed), -0.5
        self.end_s = max(float(sender.samples.t_s[-1]) for sender in senders.values())
        self.devices: dict[str, str] = {}
        self._readers: dict[int, int] = {}
        self._scripts: dict[int, tuple[list[float], list[bytes]]] = {}  # by descriptor, the last row first
        for name, sender in senders.items():
            ours, theirs = os.openpty()
            self.callback(os.close, ours)
            self.callback(os.close, theirs)
            tty.setraw(theirs)
            self._readers[ours] = theirs
            os.set_blocking(ours, False)
            times_s, rows = sender.rows(rng)
            self.devices[name], self._scripts[ours] = os.ttyname(theirs), (times_s[::-1], rows[::-1])

    def monotonic(self) -> float:
        return self.now_s

    def time(self) -> float:
        return self.now_s + EPOCH_S

    def sleep(self, seconds: float) -> None:
        self.now_s += seconds + 0.0003
        for port, (times_s, rows) in self._scripts.items():
            due = []
            while times_s and times_s[-1] <= self.now_s:
                times_s.pop()
                due.append(rows.pop())
            if due:
                with suppress(BlockingIOError):  # like a real sensor, it does not wait for its reader
                    os.write(port, b"".join(due))
                select.select([self._readers[port]], [], [], 0)  # makes the kernel hand the bytes over now

    def play(self, until_s: float) -> None:
        """Send in real time, for a reader in another process."""
        zero_s = time.monotonic() - self.now_s
        while self.now_s < until_s:
            time.sleep(0.01)
            self.sleep(time.monotonic() - zero_s - self.now_s)

    def samples(self, **others: object) -> list[Samples]:
        """The blocks that a run would get, from the senders and any other devices."""
        blocks = []
        with open_sensors({**self.devices, **others}, clock=self, baud=115200) as source:
            for item in source.events():
                if isinstance(item, Samples) and len(item):
                    blocks.append(item)
                if self.now_s > self.end_s:
                    break
        return blocks

    def run(self, recogniser: Recogniser) -> Iterator[Event]:
        """What `edge-har run` would print, until the senders have finished."""
        source = open_sensors(self.devices, clock=self, baud=115200)
        for event in self.enter_context(Session(source, recogniser)):
            if self.now_s > self.end_s + 1:
                return
            yield event
