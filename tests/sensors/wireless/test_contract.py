"""What every wireless link must do."""

import random
import threading
from functools import cache

import numpy as np
import pytest

from edge_har.recogniser import Recogniser
from edge_har.sensors.links import BUILT_IN, LinkOptions, make_link
from edge_har.sensors.links.ble import MAKES
from edge_har.sensors.simulator import simulate
from edge_har.signal.samples import ACC, GRAVITY_MPS2, Samples
from tests.sensors.wireless.stand_ins import BLUETOOTH, EVERY, Http, Listened, Mqtt, Udp, WitmotionWifi, soon

WALK = simulate([("walking", 24)])
every_link = pytest.mark.parametrize("kind", EVERY)


def assert_is_part_of(samples, motion, least):
    """Every sample is one of the motion's, in order and once; there are at least so many."""
    errors = np.abs(samples.columns(ACC)[:, None] - motion.columns(ACC)).max(axis=2)
    assert errors.min(axis=1).max() < 0.01
    assert (np.diff(errors.argmin(axis=1)) > 0).all()
    assert len(samples) >= least
    return errors.argmin(axis=1)


def joined(heard):
    return Samples.join([Samples.of(block.t_s, block.columns(ACC)) for block in heard.blocks])


def test_every_link_and_make_has_a_stand_in(stand_in):
    schemes = {stand_in(kind).device.partition(":")[0] for kind in EVERY}
    assert schemes == BUILT_IN.keys() - {"", "-", "i2c", "mqtts"}  # those have tests of their own
    assert {kind.UUIDS[0] + kind.UUID_END for kind in BLUETOOTH} == {make.SERVICE for make in MAKES}


@every_link
def test_absent_then_lost_without_a_goodbye_then_back(kind, stand_in, air):
    sensor = stand_in(kind)
    air.at(1, sensor.arrive)
    air.play(sensor, WALK[:300], start_s=4)
    air.at(10.2, sensor.vanish)
    air.at(14.5, sensor.arrive)
    air.play(sensor, WALK[700:1050], start_s=4)
    heard = air.listen(26, sensor.device)
    states = [state for state in heard.states if state != "detecting"]
    assert [state for n, state in enumerate(states) if states[n - 1 : n] != [state]][:4] == [
        *("waiting", "ok", "no_data", "ok")
    ]
    assert not any("TX" in status.detail or "cable" in status.detail for status in heard.statuses)
    rows = assert_is_part_of(joined(heard), WALK, least=640)
    np.testing.assert_allclose(joined(heard).t_s, WALK.t_s[rows] - WALK.t_s[rows[0]], atol=0.35)
    assert heard.info.has_gyro == sensor.has_gyro
    if sensor.has_gyro:
        np.testing.assert_allclose(heard.blocks[-1].values[-1, 3:6], WALK.values[rows[-1], 3:], atol=0.01)


@every_link
def test_garbage_is_skipped_and_the_stream_goes_on(kind, stand_in, air):
    sensor, noise = stand_in(kind), random.Random(1)
    air.at(0, sensor.arrive)
    air.play(sensor, WALK[:600], start_s=3)
    junk = [b"\xff", b'{"payload": [{"name": "test"}]}', b"[" * 200, *(noise.randbytes(n) for n in (3, 19))]
    air.send([lambda one=one: sensor.send(one) for one in junk], [2.5, 2.7, 6.03, 6.55, 7.07])
    heard = air.listen(16, sensor.device)
    assert_is_part_of(joined(heard), WALK, least=560)
    assert heard.states[-1] == "ok"


@every_link
def test_nothing_but_garbage_gives_no_samples_and_a_reason(kind, stand_in, air):
    sensor, noise = stand_in(kind), random.Random(2)
    air.at(0, sensor.arrive)
    air.stream([lambda: sensor.send(noise.randbytes(27)) for _ in range(40)], 5, start_s=1)
    heard = air.listen(8.5, sensor.device)
    assert heard.blocks == []
    assert "no known form" in heard.statuses[-1].detail or "not phyphox's" in heard.statuses[-1].detail


@every_link
def test_it_stops_cleanly(kind, stand_in, air):
    sensor = stand_in(kind)
    air.at(0, sensor.arrive)
    air.play(sensor, WALK[:250], start_s=2)
    assert air.listen(6, sensor.device).states[-1] == "ok"
    soon(lambda: "link" not in [thread.name for thread in threading.enumerate()])
    if issubclass(kind, Listened):  # the port is free
        link = make_link(sensor.device, LinkOptions())
        link.open()
        link.close()
    if kind in BLUETOOTH:
        assert not sensor.bluez.is_connected(sensor.peripheral)
        assert sensor.peripheral.writes == [(kind.UUIDS[2], data) for data in kind.START + kind.STOP]


@cache
def real_motion(folder):
    """The middle of six bouts of one person, and each sample's label."""
    bouts = np.loadtxt(next(folder.rglob("labels.txt")), int)
    acc, gyro = (np.loadtxt(next(folder.rglob(f"{kind}_exp03_user02.txt"))) for kind in ("acc", "gyro"))
    starts = {activity: start for experiment, _, activity, start, _ in bouts[::-1] if experiment == 3}
    names = {5: "still", 1: "walking", 3: "downstairs", 2: "upstairs"}
    rows = np.concatenate([starts[activity] + 20 + np.arange(500) for activity in names])
    values = np.hstack((acc * GRAVITY_MPS2, gyro))[rows]
    return Samples.of(np.arange(len(rows)) / 50, values), np.repeat(list(names.values()), 500)


def labels(blocks, first_s=0.0):
    recogniser = Recogniser()
    return {round((p.t_s + first_s) * 50): p.label for block in blocks for p in recogniser.push(block)}


@every_link
def test_real_motion_gives_the_labels_of_the_file(kind, stand_in, air, reference):
    sensor, (motion, _) = stand_in(kind), real_motion(reference("data/hapt"))
    air.at(0, sensor.arrive)
    air.play(sensor, motion, start_s=3)
    got = labels(air.listen(45, sensor.device).blocks)
    expected = labels([motion if sensor.has_gyro else Samples.of(motion.t_s, motion.columns(ACC))])
    assert len(set(expected.values())) >= 4
    assert len(got) >= len(expected)
    assert np.mean(np.array(list(got.values()))[: len(expected)] == list(expected.values())) >= 0.98


def spoil(air, sensor, motion, rng, start_s, loss=0.05):
    """Loses, delays and repeats 5% of the messages each, and stalls for 2 s in 10. Returns the losses."""
    messages = sensor.messages(motion)
    period_s, lost, schedule = messages[1][0] - messages[0][0], 0, []
    for t_s, message in messages:
        lost += (is_lost := rng.random() < loss)
        for _ in range(0 if is_lost else 1 + (rng.random() < 0.05)):
            when_s = t_s + (rng.random() < 0.05) * (period_s + rng.uniform(0.02, 0.3))
            when_s += (10 - when_s % 10) * 0.99 * (when_s % 10 > 8)
            schedule.append((start_s + when_s, lambda one=message: sensor.send(one)))
    air.send([send for _, send in schedule], [when_s for when_s, _ in schedule])
    return lost * sensor.batch


class Rows(Udp):
    form, batch = "recording", 1


@pytest.mark.parametrize("kind", [Udp, Rows, WitmotionWifi, Mqtt, Http])
def test_a_bad_network_costs_only_the_samples_that_it_loses(kind, stand_in, air, reference):
    sensor, (motion, truth) = stand_in(kind), real_motion(reference("data/hapt"))
    air.at(0, sensor.arrive)
    lost = spoil(air, sensor, motion, random.Random(3), start_s=3, loss=0 if kind is Http else 0.05)
    heard = air.listen(50, sensor.device)
    got = joined(heard)
    rows = np.rint(got.t_s * 50).astype(int) + assert_is_part_of(got[:1], motion[:60], least=1)
    np.testing.assert_allclose(got.values, motion.values[rows, :3], atol=0.01)
    assert len(set(rows)) == len(got) >= len(motion) - lost - 10
    assert heard.info.lost_samples == pytest.approx(rows[-1] - rows[0] + 1 - len(rows), abs=2)

    def right(found):
        return sum(label == truth[end - 64] for end, label in found.items())

    clean = labels([motion])
    assert right(labels(heard.blocks, rows[0] / 50)) >= right(clean) - 0.03 * len(clean)
