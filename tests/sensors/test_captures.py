"""Recordings of real devices, against the figures of an independent decoder."""

import json
import os
import threading
import time

import numpy as np
import pytest

from edge_har.sensors import open_file
from edge_har.sensors.survey import survey
from edge_har.signal.samples import GYRO, Samples
from tests.cli.commands import Port, running
from tests.sensors.wire import rows

# Samples, rate, median size and first value of acceleration, and first rotation.
EXPECTED = {
    "xsens-float32/capture.bin": (96, 100, 9.811, (-0.0174, -7.2557, -1.2096), (-0.0030, 0.0022, 0.0017)),
    "xsens-fp1632/capture.bin": (96, 100, 9.813, (0.0462, -7.2636, -1.2181), (0.0011, 0.0017, -0.0038)),
    "witmotion-11byte/capture.bin": (
        1200,
        None,
        10.185,
        (0.0144, 0.0527, 10.1754),
        (-0.0117, -0.0234, 0.0224),
    ),
    "witmotion-20byte/capture.bin": (288, None, 9.839, (7.5417, 2.1261, 7.9344), (0.0905, -0.2993, -1.4275)),
    "ximu3-csv/Inertial.csv": (362, 49.48, 9.788, (0.0025, 0.0211, 9.7733), (0.0002, -0.0007, 0.0012)),
    "xio-foot-walk/walk.csv": (2000, 397.52, 11.217, (-4.5392, 4.0460, 7.9072), (-0.0706, 0.1743, -0.1983)),
    "arduino-imu-capture/punch.csv": (
        2023,
        None,
        9.923,
        (-3.7952, -13.1998, 12.1701),
        (0.0202, 0.7926, 0.147),
    ),
    "arduino-counts-pocket/log.csv": (1500, 37.47, 9.587, (-9.5193, -0.6129, -1.1301), None),
    "xsens-text-export/walking.txt": (
        1050,
        120,
        10.481,
        (-10.1561, -5.9444, -1.8143),
        (0.2858, -0.0243, -0.4263),
    ),
    "axivity-ax3/ax3.csv": (210, 99.17, 10.373, (3.2178, 9.6534, 1.9920), None),
    "physics-toolbox-multi/multi.csv": (800, 43.96, 10.173, (-1.4102, 4.5071, 7.9336), (0, 0, 0)),
    "sensor-logger-ios": (500, 100.01, 9.777, (-1.2785, -1.0708, -9.7689), (0.3615, 0.2796, 0.3955)),
    "phyphox-two-files": (500, 99.87, 9.780, (0.1052, 0.2955, 9.7937), (0.0006, 0.0017, 0.0010)),
    "metawear/Accelerometer.csv": (202, 12.5, 10.358, (0.4315, -9.8753, -1.3925), None),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_capture_decodes_to_its_expected_values(reference, name):
    count, rate_hz, median, first_acc, first_gyro = EXPECTED[name]
    path = reference("captures") / name
    report = survey(open_file(path), 0)
    assert (report.samples, report.has_gyro) == (count, first_gyro is not None)
    assert report.rate_hz == (rate_hz and pytest.approx(rate_hz, abs=0.01))
    assert [report.median_acc_mps2, *report.first_acc_mps2] == pytest.approx([median, *first_acc], abs=1e-3)
    assert report.usable == bool(rate_hz and count / rate_hz > 2.56)
    with open_file(path, rate_hz=None if rate_hz else 119) as source:
        blocks = list(source)
    sign = -1 if "ios" in name else 1
    expected = [*(sign * np.array(first_acc)), *(first_gyro or ())]
    assert blocks[0].values[0, : len(expected)] == pytest.approx(expected, abs=1e-3)
    assert all(block.has(GYRO) == bool(first_gyro) for block in blocks)


def test_metawear_files_are_aligned_on_their_epoch(reference):
    folder = reference("captures") / "metawear"
    gyro = np.loadtxt(folder / "Gyroscope.csv", delimiter=",", skiprows=1, usecols=(0, 3))
    with open_file(folder) as source:
        (block,) = source
    expected = np.interp(block.epoch_s + block.t_s, gyro[:, 0] / 1000, np.radians(gyro[:, 1]))
    np.testing.assert_allclose(block.values[:, 3], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("xsens-free-acceleration-only/capture.bin", "free acceleration"),
        ("sensor-logger-ios/Accelerometer.csv", "gravity removed"),
        ("sensor-logger-ios/Gravity.csv", "gravity alone"),
        ("phyphox-two-files/Gyroscope.csv", "no acceleration"),
    ],
)
def test_a_capture_is_refused_for_its_reason(reference, name, reason):
    (problem,) = survey(open_file(reference("captures") / name), 0).problems
    assert reason in problem


def test_real_bluetooth_bursts_get_an_even_clock(reference, wire):
    lines = (reference("captures") / "witmotion-20byte/arrivals.jsonl").read_text().splitlines()
    arrivals = [json.loads(line) for line in lines]
    wire.send([bytes.fromhex(arrival["hex"]) for arrival in arrivals], [arrival["t"] for arrival in arrivals])
    steps_s = np.diff(wire.listen(3.3).samples.t_s)
    assert len(steps_s) >= 285
    # Three packets never came, so 288 samples of a nominal 100 Hz fill three seconds.
    assert steps_s.sum() == pytest.approx(3.0, rel=0.1)
    assert steps_s.max() < 1.1 * steps_s.min()


def test_a_real_recording_sent_as_bare_rows_is_labelled_with_no_flag(reference):
    raw = next(reference("data/hapt").rglob("labels.txt")).parent
    _, _, _, start, end = next(
        row for row in np.loadtxt(raw / "labels.txt", int) if row[1] == 1 and row[2] == 1
    )
    # The steps from standing are a toss-up with stairs, which the measured rate would decide.
    acc_g = np.loadtxt(raw / "acc_exp01_user01.txt")[start + 100 : end]
    lines = rows(Samples.of(np.arange(len(acc_g)) / 50, acc_g * 9.80665), acc_per_g=1)
    port, done = Port(), threading.Event()

    def play():
        started_s = time.monotonic()
        for n, line in enumerate(lines):
            if done.wait(started_s + n / 50 - time.monotonic()):
                return
            os.write(port.master, line)

    player = threading.Thread(target=play)
    with running("run", "--device", port.path) as run:
        run.wait_since(0, type="status")
        player.start()
        try:
            first = run.wait_since(0, type="prediction")
        finally:
            done.set()
            player.join()
    port.close()
    assert first["label"] == "walking"
    assert first["confidence"] > 0.7
