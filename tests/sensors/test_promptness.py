"""When a live run reads its sensor, in simulated time."""

import numpy as np
import pytest

from edge_har.events import Prediction
from edge_har.outputs import Output
from edge_har.recogniser import Recogniser
from edge_har.sensors import open_sensor
from edge_har.sensors.simulator import simulate
from edge_har.session.loop import Session
from tests.sensors.wire import millis, rows

START_S = 0.2


class Watcher(Output):
    def __init__(self, wire, until_s):
        self.delays_s, self._wire, self._until_s = [], wire, until_s

    def emit(self, event):
        if isinstance(event, Prediction):
            self.delays_s.append(self._wire.now_s - START_S - event.t_s)

    def observe(self, samples):
        if self._wire.now_s > self._until_s:
            raise KeyboardInterrupt


def delays_s(wire, rate_hz, is_timed, until_s):
    samples = simulate([("walking", 30)], rate_hz)
    wire.stream(rows(samples, ticks=millis(samples) if is_timed else None), rate_hz, START_S)
    watcher = Watcher(wire, until_s)
    with Session(open_sensor(wire.path, clock=wire), Recogniser()) as session:
        session.add(watcher)
        session.run()
    return np.array(watcher.delays_s)


@pytest.mark.parametrize("is_timed", [True, False])
@pytest.mark.parametrize("rate_hz", [25, 100, 500])
def test_a_label_follows_its_last_sample_closely_on_few_wake_ups(wire, rate_hz, is_timed):
    delays = delays_s(wire, rate_hz, is_timed, until_s=30)
    assert len(delays) >= 26
    assert np.median(delays) < 0.02 + 2 / rate_hz
    assert wire.wake_ups < 30 * 10


def test_a_sensor_that_falls_silent_is_not_waited_for_busily(wire):
    delays_s(wire, 100, True, until_s=130)
    assert wire.wake_ups < 130 * 6
