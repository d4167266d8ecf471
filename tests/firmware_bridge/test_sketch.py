"""The compiled sketch, run instruction by instruction in simavr against a simulated chip."""

import json
import os
import re
import shutil
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest

from edge_har.sensors.simulator import simulate
from edge_har.signal.samples import GRAVITY_MPS2
from tests.cli.commands import Port, running, succeed
from tests.sensors.formats.decoding import decode, in_si_units

SKETCH = Path(__file__).parents[2] / "firmware_bridge"
POSE = np.array([0.1, -7.5, 1.0, 10, -1900, 250])  # g, then deg/s; near the ends of both ranges
TO_SI = np.repeat([GRAVITY_MPS2, np.radians(1)], 3)
MPU, LSM = ("0x68", "0x68"), ("0x6a", "0x69")


@pytest.fixture(scope="module")
def build(tool, unavailable, tmp_path_factory):
    for program in ("avr-g++", "cc"):
        tool(program)
    for needed in ("/usr/include/simavr", "/usr/share/arduino/hardware/arduino/avr"):
        if not Path(needed).exists():
            unavailable(f"{needed} is missing; .ci/packages/firmware.txt names its Debian package.")
    folder = tmp_path_factory.mktemp("firmware")
    subprocess.run([tool("make"), "-C", SKETCH, f"BUILD={folder}", "firmware", "simulator"], check=True)
    return folder


def board(build, chip, fault="none"):
    return [build / "simulator", build / "firmware_bridge.elf", *chip, fault]


def hold_pose(build, chip, seconds, fault="none"):
    motion = np.tile(POSE.astype(np.float32), round(100 * seconds)).tobytes()
    output = subprocess.run(board(build, chip, fault), input=motion, capture_output=True, check=True).stdout
    return output[: output.rindex(b"\n") + 1]


def check_readings(output):
    """Every line is whole and every value right; returns the times."""
    decoder, blocks = decode("bridge", output)
    t_s, values = in_si_units(blocks)
    assert decoder.dropped_bytes == 0
    np.testing.assert_allclose(values, np.tile(POSE * TO_SI, (len(values), 1)), atol=0.012)
    return t_s


@pytest.mark.parametrize(
    ("address", "chip_id", "name"),
    [
        ("0x68", "0x68", "MPU-6050"),
        ("0x69", "0x70", "MPU-6500"),
        ("0x68", "0x71", "MPU-9250"),
        ("0x68", "0x72", "MPU-compatible"),
        ("0x68", "0x98", "MPU-compatible"),
        ("0x6a", "0x69", "LSM6DS3"),
        ("0x6b", "0x6A", "LSM6DS3"),
    ],
)
def test_each_chip_is_named_and_read_steadily(build, address, chip_id, name):
    output = hold_pose(build, (address, chip_id), 1.3)
    t_s = check_readings(output)
    assert len(t_s) > 100
    np.testing.assert_allclose(np.diff(t_s), 0.01, atol=50e-6)
    assert output.count(f"$CHIP,{name},id={chip_id},rate_hz=100*".encode()) == 2
    assert b"$COLS,t_us,ax_mg," in output


@pytest.mark.parametrize("chip", [MPU, LSM])
@pytest.mark.parametrize(("fault", "longest_gap_s"), [("hang", 0.3), ("brownout", 0.3), ("unplug", 1.0)])
def test_it_recovers_with_no_wrong_reading(build, chip, fault, longest_gap_s):
    t_s = check_readings(hold_pose(build, chip, 1.8, fault))
    (gap_s,) = [step_s for step_s in np.diff(t_s) if step_s > 0.0101]
    assert gap_s < longest_gap_s
    assert t_s[-1] > 1.75


@pytest.mark.parametrize("chip", [("0x50", "0x68"), ("0x6b", "0xD4")], ids=["absent", "another ST chip"])
def test_it_says_when_there_is_no_chip(build, chip):
    decoder, blocks = decode("bridge", hold_pose(build, chip, 0.6))
    assert blocks == []
    assert "wires" in decoder.problem


def test_the_wifi_form_sends_whole_lines_and_outlasts_a_lost_network(build, tool, tmp_path):
    """Built for the AVR, since no ESP32 core is at hand, with a stand-in that prints the datagrams."""
    folder = shutil.copytree(build, tmp_path / "build")
    (folder / "sketch.o").unlink()
    flags = f"SKETCH_FLAGS=-I{Path(__file__).parent / 'wifi'} -include settings.h"
    subprocess.run([tool("make"), "-C", SKETCH, f"BUILD={folder}", flags, "simulator"], check=True)
    datagrams = re.findall(rb"<192.0.2.7:1399>(.*?)</>", hold_pose(folder, MPU, 1.8), re.DOTALL)
    assert {datagram.count(b"\n") for datagram in datagrams} == {4}
    t_s = np.concatenate([check_readings(datagram) for datagram in datagrams])
    assert t_s[0] < 0.6 < 1.5 < t_s[-1]
    assert np.diff(t_s).max() == pytest.approx(0.4, abs=0.1)


@contextmanager
def plugged_in(build, chip, motion, folder):
    """The path of a serial port with the simulated board on it."""
    motion.astype(np.float32).tofile(folder / "motion")
    with closing(Port()) as port, (folder / "motion").open() as rows:
        os.set_blocking(port.master, True)
        with subprocess.Popen(board(build, chip), stdin=rows, stdout=port.master) as simulator:
            try:
                yield port.path
            finally:
                simulator.kill()


def test_probe_reads_the_right_values_from_its_serial_port(build, tmp_path):
    still = simulate([("still", 600)], rate_hz=100).values
    with plugged_in(build, LSM, still / TO_SI, tmp_path) as path:
        report = json.loads(succeed("probe", "--device", path, "--json"))
    assert (report["format"], report["has_gyro"], report["usable"]) == ("bridge", True, True)
    assert report["rate_hz"] == pytest.approx(100, abs=0.1)
    np.testing.assert_allclose(report["first_acc_mps2"], still[:, :3].mean(axis=0), atol=0.2)


def test_run_tells_what_its_wearer_is_doing(build, tmp_path):
    motion = simulate([("running", 600)], rate_hz=100).values / TO_SI
    with plugged_in(build, MPU, motion, tmp_path) as path, running("run", "--device", path) as process:
        assert process.wait_since(0, type="prediction")["label"] == "running"


@pytest.mark.parametrize(("setting", "advice"), [("PORT=", "PORT=/dev/ttyUSB0"), ("BOARD=mega", "nano-old")])
def test_flashing_asks_for_what_it_cannot_know(build, tool, setting, advice):
    command = [tool("make"), "-C", SKETCH, f"BUILD={build}", "flash", "PORT=", setting]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode
    assert advice in result.stderr
