"""Someone who does as they are told, on a 50 Hz sensor whose clock may run faster than life."""

import itertools
import select
import threading

from edge_har.sensors.simulator import simulate
from tests.cli.commands import Port

HEADER = "time_s,ax [m/s^2],ay [m/s^2],az [m/s^2],gx [rad/s],gy [rad/s],gz [rad/s]"


class Wearer:
    def __init__(self, activity, speed=8):
        self.port, self.speed, self.is_unplugged = Port(), speed, False
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=self._play, daemon=True)
        self.do(activity)

    def do(self, activity):
        """An activity by its name, or samples, over and over."""
        rows = (simulate([(activity, 60)]) if isinstance(activity, str) else activity).values.tolist()
        rows = [(row + [0.0] * 3)[:6] for row in rows]  # some have no gyro
        self._rows = itertools.cycle([",".join(f"{value:.3f}" for value in row) for row in rows])

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._leaving.set()
        self._thread.join()
        self.port.close()

    def _play(self):
        times_s = itertools.count(0, 0.02)
        while not self._leaving.wait(0.5 / self.speed):
            if self.is_unplugged or not select.select([], [self.port.master], [], 0)[1]:
                continue  # the wearer waits for a busy reader
            self.port.send([HEADER, *(f"{next(times_s):.2f},{next(self._rows)}" for _ in range(25))])
