"""A sensor on a real pseudo-terminal, in simulated time: each sleep of the source sends what is due."""

import os
import random
import termios
import tty
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from edge_har.events import Status
from edge_har.sensors import open_sensor
from edge_har.signal.samples import GRAVITY_MPS2, Samples


@dataclass
class Heard:
    blocks: list = field(default_factory=list)
    statuses: list = field(default_factory=list)
    arrivals_s: list = field(default_factory=list)
    info: object = None

    @property
    def samples(self):
        return Samples.join(self.blocks)

    @property
    def states(self):
        return [status.state for status in self.statuses]

    def said(self, state):
        return next(status.detail for status in self.statuses if status.state == state)


class Wire:
    """Also the source's clock. With a `baud`, a listener at any other gets garbage."""

    def __init__(self, path):
        self.path, self.baud = path, None
        self.now_s, self.wall_offset_s, self.wake_ups = 0.0, 1.8e9, 0
        self.master = None
        self._script = deque()
        self._noise = random.Random(0)

    def plug(self):
        self.master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self.master, False)
        self.path.symlink_to(os.ttyname(self._slave))

    def unplug(self):
        if self.master is not None:
            self.path.unlink()
            os.close(self.master)
            os.close(self._slave)
        self.master = None

    def at(self, when_s, *items):
        """Schedule bytes to send, or functions to call."""
        self.send(items, [when_s] * len(items))

    def send(self, items, times_s):
        self._script = deque(sorted([*self._script, *zip(times_s, items, strict=True)], key=lambda e: e[0]))

    def stream(self, items, rate_hz, start_s=0.2):
        self.send(items, start_s + np.arange(len(items)) / rate_hz)

    def listen(self, until_s, device=None, delay_s=0.0, **options):
        """Read until then, taking `delay_s` over each block. `heard` survives an error."""
        heard = self.heard = Heard()
        with open_sensor(device or self.path, clock=self, **options) as source:
            for event in source.events():
                if isinstance(event, Status):
                    heard.statuses.append(event)
                elif len(event):
                    heard.blocks.append(event)
                    heard.arrivals_s.append(self.now_s)
                    self.now_s += delay_s
                if self.now_s > until_s:
                    break
            heard.info = source.info
        return heard

    def set_clock(self, by_s):
        self.wall_offset_s += by_s

    def monotonic(self):
        return self.now_s

    def time(self):
        return self.now_s + self.wall_offset_s

    def sleep(self, seconds):
        self.now_s += seconds + 0.0003
        self.wake_ups += 1
        while self._script and self._script[0][0] <= self.now_s:
            when_s, item = self._script.popleft()
            if callable(item):
                item()
            elif self.master is not None and (rest := self._write(item)):
                self._script.appendleft((when_s, rest))
                break

    def _write(self, data):
        if self.baud and termios.tcgetattr(self._slave)[4] != getattr(termios, f"B{self.baud}"):
            data = self._noise.randbytes(len(data))
        try:
            return data[os.write(self.master, data) :]
        except BlockingIOError:
            return data


def rows(samples, acc_per_g=GRAVITY_MPS2, gyro_per_rad_s=None, ticks=None, digits=3):
    """Bare comma-separated lines."""
    values = samples.values[:, :3] * (acc_per_g / GRAVITY_MPS2)
    if gyro_per_rad_s:
        values = np.hstack((values, samples.values[:, 3:6] * gyro_per_rad_s))
    lines = [",".join(f"{value:.{digits}f}" for value in row) for row in values.tolist()]
    if ticks is not None:
        lines = [f"{tick},{line}" for tick, line in zip(ticks, lines, strict=True)]
    return [f"{line}\r\n".encode() for line in lines]


def millis(samples):
    return np.rint(samples.t_s * 1000).astype(int) + 5000


def tilting(seconds, rate_hz=50):
    """A sensor at rest that is rocked slowly about its x axis."""
    t_s = np.arange(0, seconds, 1 / rate_hz)
    angle, speed = 0.9 * np.sin(1.3 * t_s), 0.9 * 1.3 * np.cos(1.3 * t_s)
    zero = np.zeros_like(t_s)
    values = np.column_stack((zero, np.sin(angle), np.cos(angle), speed, zero, zero))
    values[:, :3] *= GRAVITY_MPS2
    return Samples.of(t_s, values + np.random.default_rng(0).normal(0, 0.01, values.shape))
