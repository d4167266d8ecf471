"""Time is right, through faults of the link, the device's clock and the board's, and in files."""

import json

import numpy as np
import pytest

from edge_har.errors import EdgeHarError
from edge_har.recogniser import Recogniser
from edge_har.sensors import open_file
from edge_har.sensors.simulator import simulate
from edge_har.signal.samples import GYRO, Samples
from tests.sensors.faults import Faulty
from tests.sensors.formats.encoders import ENCODERS
from tests.sensors.wire import millis, rows, tilting

WALK = simulate([("walking", 40)])
UNIX_MS = 1_700_000_000_000


def labelled_s(heard):
    recogniser = Recogniser(adapt="off")
    return np.array([prediction.t_s for block in heard.blocks for prediction in recogniser.push(block)])


def assert_true(sensor, within_s=0.35):
    assert np.abs(sensor.t_errors_s).max() < within_s
    assert np.abs(sensor.time_errors_s).max() < within_s
    assert sensor.kept_share > 0.98


def last_words(heard):
    assert heard.states[-1] == "ok"
    return heard.statuses[-1].detail


@pytest.mark.parametrize(("before", "after"), [("us", "ms"), ("ms", "us")])
def test_a_replug_finds_the_time_unit_again(wire, before, after):
    sensor = Faulty(wire, WALK, before)
    sensor.replug(10, 5, after)
    assert "clock" not in last_words(sensor.play())
    assert_true(sensor)


@pytest.mark.parametrize(("before", "after"), [(1, 57.3), (57.3, 1)])
@pytest.mark.parametrize("has_time", [False, True])
def test_a_replug_finds_the_gyros_unit_again(wire, before, after, has_time):
    tilt = tilting(26)
    for start_s, per_rad_s in ((0.2, before), (31, after)):
        wire.stream(
            rows(tilt, gyro_per_rad_s=per_rad_s, ticks=millis(tilt) if has_time else None), 50, start_s
        )
    wire.at(26.5, wire.unplug)
    wire.at(30, wire.plug)
    with_gyro = [block for block in wire.listen(57).blocks if block.has(GYRO)]
    assert with_gyro[0].t_s[0] < 26 < 50 < with_gyro[-1].t_s[0]
    assert max(np.abs(block.columns(GYRO)).max() for block in with_gyro) < 1.3
    assert np.abs(Samples.join(with_gyro[-30:]).columns(GYRO)).max() > 1


@pytest.mark.parametrize("seconds", [10, np.inf])
def test_labels_go_on_when_the_timestamp_stops(wire, seconds):
    sensor = Faulty(wire, WALK)
    sensor.pace_clock(10, 0, seconds)
    heard = sensor.play()
    assert_true(sensor, 0.1)
    assert np.diff([2, *labelled_s(heard), 40]).max() < 1.5
    assert "its clock stopped" in last_words(heard)


def test_a_timestamp_that_never_moves_is_not_used(wire):
    wire.stream(rows(WALK, ticks=[1234] * len(WALK)), 50)
    heard = wire.listen(40, columns="t,ax,ay,az")
    assert heard.samples.t_s[-1] == pytest.approx(39.8, abs=0.3)
    assert heard.states == ["detecting", "ok"]


@pytest.mark.parametrize("options", [{}, {"rate_hz": 50}])
def test_dropouts_without_device_time_leave_gaps_and_are_counted(wire, options):
    sensor = Faulty(wire, WALK, None)
    sensor.drop_out(6, 0.5)
    sensor.drop_out(7.5, 3)
    sensor.stall(10.5, 0.5)
    heard = sensor.play(**options)
    assert_true(sensor, 0.1)
    assert sensor.leads_s.max() < 0.1
    assert heard.info.lost_samples == pytest.approx(175, abs=5)


@pytest.mark.parametrize("by_s", [3 * 3600, 2, -4])
@pytest.mark.parametrize("at_s", [0.5, 15])
def test_arrival_overrules_a_clock_that_jumps(wire, at_s, by_s):
    sensor = Faulty(wire, WALK)
    sensor.jump_clock(at_s, by_s)
    heard = sensor.play(columns="t,ax,ay,az")
    assert_true(sensor)
    assert "its clock jumped" in last_words(heard)


@pytest.mark.parametrize("pace", [0.5, 0.9, 1.1, 2])
def test_arrival_overrules_a_clock_at_the_wrong_rate(wire, pace):
    sensor = Faulty(wire, WALK)
    sensor.pace_clock(0, pace)
    heard = sensor.play()
    assert_true(sensor, 0.6 * max(pace, 1))  # what passed before the fault could show
    assert np.diff(heard.samples.t_s)[-1000:].mean() == pytest.approx(0.02, rel=0.01)
    assert "its clock disagrees with arrival" in last_words(heard)


def test_a_clock_that_becomes_noise_is_given_up(wire):
    sensor = Faulty(wire, WALK)
    sensor.clock_s[500:] = np.random.default_rng(0).uniform(0, 1e6, len(WALK) - 500)
    assert "its clock disagrees with arrival" in last_words(sensor.play())
    assert_true(sensor)


def test_a_crystals_drift_goes_into_the_date_and_costs_no_sample(wire):
    sensor = Faulty(wire, simulate([("walking", 200)], 20))
    sensor.pace_clock(0, 1.01)
    assert sensor.play().states == ["detecting", "ok"]
    assert np.abs(sensor.time_errors_s).max() < 0.4
    np.testing.assert_allclose(np.diff(sensor.heard.samples.t_s), 0.0505, atol=0.00051)


@pytest.mark.parametrize("by_s", [3 * 86400, -60])
def test_a_step_of_the_boards_clock_moves_the_date_at_once_and_nothing_else(wire, by_s):
    sensor = Faulty(wire, WALK)
    sensor.step_board(15, by_s)
    heard = sensor.play()
    assert_true(sensor, 0.05)
    assert np.diff([*dict.fromkeys(block.epoch_s for block in heard.blocks)]) == pytest.approx(
        [by_s], abs=0.05
    )


@pytest.mark.parametrize("unit", ["ms", None])
@pytest.mark.parametrize(("period_s", "rows_a_second"), [(0.5, 300), (2, 300), (2, 1e6), (2.8, 1000)])
def test_bursts_give_every_label_and_one_status(wire, unit, period_s, rows_a_second):
    sensor = Faulty(wire, WALK, unit)
    sensor.burst(0.2, 40, period_s, rows_a_second)
    heard = sensor.play()
    assert [state for state in heard.states if state != "no_data"] == ["detecting", "ok"]
    assert "no_data" not in heard.states[heard.states.index("ok") :]
    assert len(labelled_s(heard)) >= len(Recogniser(adapt="off").push(WALK)) - 1
    assert np.abs(sensor.t_errors_s).max() < 0.3
    assert sensor.leads_s.max() < 0.3


@pytest.mark.parametrize("unit", ["ms", None])
def test_a_backlog_that_drains_slowly_is_not_taken_for_a_new_rate(wire, unit):
    sensor = Faulty(wire, WALK, unit)
    sensor.burst(10, 4, 4, rows_a_second=100)
    assert "clock" not in last_words(sensor.play())
    assert_true(sensor)


@pytest.mark.parametrize("unit", ["us", "ms"])
def test_two_kilohertz_runs(wire, unit):
    sensor = Faulty(wire, simulate([("walking", 5)], 2000), unit)
    heard = sensor.play()
    assert heard.states == ["detecting", "ok"]
    assert heard.info.rate_hz == pytest.approx(2000, rel=0.02)
    assert_true(sensor, 0.1)


@pytest.mark.parametrize(("form", "speed"), [("bridge", 2), ("bridge", 20), ("text", 4)])
def test_a_replay_at_speed_keeps_its_times_and_says_so(wire, form, speed):
    lines = rows(WALK, ticks=millis(WALK)) if form == "text" else ENCODERS[form].encode(WALK)
    wire.stream(lines, 50 * speed)
    heard = wire.listen(40 / speed + 0.5)
    np.testing.assert_allclose(np.diff(heard.samples.t_s), 0.02, atol=1e-6)
    assert len(heard.samples) >= len(WALK) - 1
    assert "faster than life" in last_words(heard)


def read(path, ticks_ms, values):
    lines = [
        f"{tick},{x:.4f},{y:.4f},{z:.4f}\n" for tick, (x, y, z) in zip(ticks_ms, values[:, :3], strict=True)
    ]
    path.write_text("epoch (ms),ax,ay,az\n" + "".join(lines))
    with open_file(path) as source:
        return list(source)


@pytest.mark.parametrize("seed", range(4))
def test_a_files_blocks_are_put_back_in_order(tmp_path, seed):
    motion, rng = simulate([("walking", 200)]), np.random.default_rng(seed)
    blocks = np.split(np.arange(len(motion)), 100)
    places = np.arange(100) + rng.uniform(0, 4, 100)
    order = np.concatenate([blocks[index] for index in [*places.argsort(), 98]])  # and one is written twice
    samples = Samples.join(read(tmp_path / "r.csv", UNIX_MS + 20 * order, motion.values[order]))
    np.testing.assert_allclose(samples.t_s, motion.t_s, atol=1e-6)
    np.testing.assert_allclose(samples.values, motion.values[:, :3], atol=1e-3)
    assert samples.epoch_s == UNIX_MS / 1000


def test_a_quick_reboot_is_not_shuffled_into_what_came_before(tmp_path):
    ticks_ms = np.concatenate((900 + 20 * np.arange(500), 907 + 20 * np.arange(1500)))
    samples = Samples.join(read(tmp_path / "r.csv", ticks_ms, WALK.values))
    np.testing.assert_allclose(samples.values, WALK.values[:, :3], atol=1e-3)


def test_each_part_of_a_file_keeps_its_own_date(tmp_path):
    ticks_ms = UNIX_MS + 20 * np.arange(2000) - 86_400_000 * (np.arange(2000) >= 1000)
    blocks = read(tmp_path / "r.csv", ticks_ms, WALK.values)
    assert (np.diff(Samples.join(blocks).t_s) > 0).all()
    dates_s = np.concatenate([block.epoch_s + block.t_s for block in blocks])
    np.testing.assert_allclose(dates_s, ticks_ms / 1000, rtol=0, atol=1e-3)


def test_a_files_clock_that_stops_loses_no_stretch(tmp_path):
    ticks_ms = UNIX_MS + 20 * np.arange(2000)
    ticks_ms[500:1500] = ticks_ms[500]
    samples = Samples.join(read(tmp_path / "r.csv", ticks_ms, WALK.values))
    assert np.diff(samples.t_s).max() < 0.11
    assert samples.t_s[-1] == pytest.approx(WALK.t_s[-1])


def test_two_clocks_in_turn_are_refused_by_name(tmp_path):
    readings = zip(WALK.values[:, :3].tolist(), (UNIX_MS + 20 * np.arange(2000)).tolist(), strict=True)
    lines = [json.dumps({"acc": acc, "ts": times * tick}) for acc, tick in readings for times in (2, 1)]
    (tmp_path / "r.jsonl").write_text("\n".join(lines))
    with (
        pytest.raises(EdgeHarError, match="clock goes back and forth"),
        open_file(tmp_path / "r.jsonl") as source,
    ):
        list(source)


def test_a_file_with_the_newest_row_first_is_refused_by_name(tmp_path):
    with pytest.raises(EdgeHarError, match="Sort the rows oldest first"):
        read(tmp_path / "r.csv", UNIX_MS - 20 * np.arange(2000), WALK.values[::-1])
