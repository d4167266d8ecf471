import itertools
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from smbus2 import smbus2

from edge_har.errors import EdgeHarError
from edge_har.events import Status
from edge_har.recogniser import Recogniser
from edge_har.sensors import open_sensor
from edge_har.sensors.links import AbsentError, LinkOptions, i2c, make_link
from edge_har.sensors.simulator import simulate
from edge_har.signal.samples import GRAVITY_MPS2
from tests.sensors.formats.decoding import in_si_units
from tests.sensors.i2c_model import BusModel, LsmModel, MpuModel
from tests.sensors.wire import Wire

MOTION = simulate([("running", 16)]).values
both_families = pytest.mark.parametrize(
    ("address", "model", "chip_id"), [(0x68, MpuModel, 0x68), (0x69, MpuModel, 0x71), (0x6A, LsmModel, 0x69)]
)


@pytest.fixture
def bus(tmp_path, monkeypatch):
    model = BusModel()
    (tmp_path / "i2c-1").touch()
    monkeypatch.setattr(i2c, "BUS_PATH", f"{tmp_path}/i2c-{{}}")
    monkeypatch.setattr(smbus2, "ioctl", model.ioctl)
    return model


class I2cImu:
    """An open link on a stepped clock, with its decoder."""

    def __init__(self, device, clock=None):
        self.clock = clock or Wire(None)
        self._link = make_link(device, LinkOptions(clock=self.clock))
        self._link.open()
        (self.name, self._decoder), self.close = self._link.brought, self._link.close

    def read(self):
        return [block for packet in self._link.read() for block in self._decoder.feed(packet.data)]


def move(chip, rows):
    for row in rows:
        chip.measure(row[:3] / GRAVITY_MPS2, np.degrees(row[3:]))


@pytest.mark.parametrize(
    ("address", "model", "chip_id", "name"),
    [
        (0x68, MpuModel, 0x68, "MPU-6050"),
        (0x69, MpuModel, 0x70, "MPU-6500"),
        (0x68, MpuModel, 0x71, "MPU-9250"),
        (0x68, MpuModel, 0x98, "MPU-6050 clone"),
        (0x6A, LsmModel, 0x69, "LSM6DS3"),
        (0x6B, LsmModel, 0x6A, "LSM6DS3TR-C"),
    ],
)
def test_every_sample_arrives_with_its_value_and_time(bus, address, model, chip_id, name):
    chip = bus.chips[address] = model(chip_id)
    with closing(I2cImu("i2c:1")) as imu:
        blocks = []
        for rows in np.split(MOTION[:100], [0, 1, 6, 40, 67]):
            move(chip, rows)
            blocks += imu.read()
        t_s, values = in_si_units(blocks)
        assert imu.name == name
        np.testing.assert_allclose(values, MOTION[:100], atol=2e-3)
        np.testing.assert_allclose(t_s, np.arange(100) / chip.rate_hz)
    assert not chip.is_awake


@both_families
@pytest.mark.parametrize("during_read", [False, True])
def test_an_overflow_leaves_a_gap_and_no_shifted_values(bus, address, model, chip_id, during_read):
    chip = bus.chips[address] = model(chip_id)
    with closing(I2cImu("i2c:1")) as imu:
        move(chip, MOTION[:5])
        if during_read:
            chip.on_fifo_read = lambda: move(chip, MOTION)
        else:
            move(chip, MOTION)
        imu.clock.sleep(16)
        assert imu.read() == []
        move(chip, MOTION[:5])
        t_s, values = in_si_units(imu.read())
    np.testing.assert_allclose(values, MOTION[:5], atol=2e-3)
    assert t_s[0] >= 16


@both_families
def test_a_loose_wire_is_a_lost_sensor_that_can_be_opened_again(bus, address, model, chip_id):
    chip = bus.chips[address] = model(chip_id)
    with closing(I2cImu("i2c:1")) as imu:
        chip.power_on()
        with pytest.raises(AbsentError, match="power"):
            imu.read()
        del bus.chips[address]
        with pytest.raises(AbsentError, match="Remote I/O"):
            imu.read()
    bus.chips[address] = chip
    with closing(I2cImu("i2c:1")) as imu:
        move(chip, MOTION[:3])
        np.testing.assert_allclose(in_si_units(imu.read())[1], MOTION[:3], atol=2e-3)


def test_the_source_gives_the_right_label_before_and_after_a_loss_of_power(bus):
    chip = bus.chips[0x68] = MpuModel(0x68)
    recogniser, labels, states = Recogniser(adapt="off"), [], []
    half_seconds = itertools.cycle(np.split(MOTION, 32))
    with open_sensor("i2c:1", clock=Wire(None)) as source:
        for event in source.events():
            move(chip, next(half_seconds))
            if isinstance(event, Status):
                states.append(event.state)
            elif len(event):
                labels += [prediction.label for prediction in recogniser.push(event)]
            if labels and "no_data" not in states:
                chip.power_on()
            if "no_data" in states and len(labels) >= 4:
                break
        assert (source.info.format, source.info.reconnects) == ("MPU-6050", 1)
    assert set(labels) == {"running"}
    assert states[-1] == "ok"


def test_a_stranger_is_only_written_to_when_it_is_named(bus):
    stranger = bus.chips[0x68] = MpuModel(0x00)
    with pytest.raises(AbsentError, match=r"unknown id 0x00.*--device i2c:1:0x68"):
        I2cImu("i2c:1")
    bus.chips[0x69] = MpuModel(0x68)
    with closing(I2cImu("i2c:1")) as imu:
        assert (imu.name, stranger.writes) == ("MPU-6050", [])
    with closing(I2cImu("i2c:1:0x68")) as imu:
        assert imu.name == "chip with id 0x00"


@pytest.mark.parametrize("device", ["i2c:1", "i2c:1:0x68"])
def test_an_icm_20602_is_named_and_left_alone(bus, device):
    chip = bus.chips[0x68] = MpuModel(0x12)
    with pytest.raises(AbsentError, match="is an ICM-20602"):
        I2cImu(device)
    assert chip.writes == []


@pytest.mark.parametrize("has_temperature", [False, True])
def test_an_unknown_chip_passes_as_a_clone_only_if_its_fifo_does(bus, has_temperature):
    chip, clock = MpuModel(0x55), Wire(None)
    bus.chips[0x68], chip.always_queued = chip, 0x80 * has_temperature
    clock.stream([lambda: move(chip, MOTION[:1])] * 50, 50, start_s=0)
    if has_temperature:
        with pytest.raises(AbsentError, match="no MPU clone"):
            I2cImu("i2c:1:0x68", clock)
    else:
        with closing(I2cImu("i2c:1:0x68", clock)) as imu:
            np.testing.assert_allclose(in_si_units(imu.read())[1][-1], MOTION[0], atol=2e-3)


def test_each_reason_for_no_chip_is_named(bus):
    with pytest.raises(AbsentError, match="raspi-config"):
        I2cImu("i2c:2")
    with pytest.raises(AbsentError, match="No chip answers"):
        I2cImu("i2c:1")
    bus.owned_by_kernel.add(0x68)
    with pytest.raises(AbsentError, match="kernel driver owns 0x68"):
        I2cImu("i2c:1")
    bus.chips[0x6A] = LsmModel(0x6C)  # the LSM6DSOX, whose FIFO is another design
    with pytest.raises(AbsentError, match="Arduino bridge"):
        I2cImu("i2c:1:0x6a")


def test_a_second_reader_is_refused(bus):
    chip = bus.chips[0x68] = MpuModel(0x68)
    hold = "import sys, types; from edge_har.sensors.links.i2c import _claim; file = open(sys.argv[1], 'w');"
    hold += "print(_claim(types.SimpleNamespace(fd=file), 0x68), flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", hold, i2c.BUS_PATH.format(1)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        assert first.stdout.readline() == b"True\n"
        with pytest.raises(AbsentError, match="Another edge-har"):
            I2cImu("i2c:1")
    assert chip.writes == []


@pytest.mark.parametrize("device", ["i2c:", "i2c:one", "i2c:1:0x50", "i2c:1:68", "i2c:../1"])
def test_a_wrong_name_shows_the_right_form(device):
    with pytest.raises(EdgeHarError, match="i2c:1:0x69"):
        I2cImu(device)
