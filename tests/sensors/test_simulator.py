import os
from contextlib import closing

import numpy as np
import pytest

from edge_har.errors import EdgeHarError
from edge_har.recogniser import Recogniser
from edge_har.sensors.simulator import ACTIVITIES, simulate
from edge_har.sensors.simulator.port import SimulatedPort
from edge_har.signal.samples import ACC, GRAVITY_MPS2, GYRO


def test_bouts_are_labelled_and_seeded():
    bouts = [("still", 1), ("walking", 2)]
    samples = simulate(bouts, 25, seed=3)
    assert samples.labels.tolist() == ["still"] * 25 + ["walking"] * 50
    np.testing.assert_allclose(samples.t_s, np.arange(75) / 25)
    np.testing.assert_array_equal(simulate(bouts, 25, seed=3, gyro=False).values, samples.columns(ACC))
    assert not np.allclose(simulate(bouts, 25, seed=4).values, samples.values, atol=0.5)


def test_the_motion_is_the_same_at_every_rate():
    bouts = [("walking", 20), ("running", 5)]
    np.testing.assert_allclose(simulate(bouts, 400).values[::16], simulate(bouts, 25).values, atol=0.15)


@pytest.mark.parametrize("activity", ACTIVITIES)
def test_following_the_gyro_leaves_only_gravity(activity):
    rate_hz = 200
    samples = simulate([("still", 1), (activity, 10)], rate_hz)
    acc, gyro = samples.columns(ACC), samples.columns(GYRO)
    attitude, in_room = np.eye(3), []
    for force, turn in zip(acc, (gyro[:-1] + gyro[1:]) / 2 / rate_hz, strict=False):
        in_room.append(attitude @ force)
        skew = np.cross(np.eye(3), turn)
        attitude = attitude @ (np.eye(3) + skew + skew @ skew / 2)
    at_rest = acc[:rate_hz].mean(axis=0)
    assert np.linalg.norm(at_rest) == pytest.approx(GRAVITY_MPS2, abs=0.01)
    np.testing.assert_allclose(np.mean(in_room, axis=0), at_rest, atol=0.25)


def test_an_unknown_activity_lists_the_known():
    with pytest.raises(EdgeHarError, match="walking"):
        simulate([("flying", 1)])


@pytest.mark.parametrize("gyro", [True, False])
@pytest.mark.parametrize("activity", ["still", "walking", "running", "jumping", "cycling"])
def test_the_default_model_knows_each_activity_of_the_demo(activity, gyro):
    for seed in range(3):
        predictions = Recogniser(adapt="off").push(simulate([(activity, 8)], seed=seed, gyro=gyro))
        assert {prediction.label for prediction in predictions} == {activity}


def test_the_simulated_port_keeps_nothing_while_it_is_closed():
    changes = []
    with closing(SimulatedPort([("still", 10), ("walking", 10)], changes.append)) as port:
        steps = port.steps()
        for opened_s in (10, 30):
            while next(steps) < opened_s:
                pass
            with os.fdopen(os.open(port.path, os.O_RDONLY | os.O_NOCTTY), "rb", 0) as reader:
                next(steps)
                line = next(line for line in reader if line.startswith(b"$IMU"))  # leaves the rest unread
            assert int(line.split(b",")[1]) / 1e6 == pytest.approx(opened_s, abs=0.11)
    assert changes == ["walking", "still", "walking"]
