"""What is particular to Bluetooth LE."""

import json
import struct
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_har.cli.main import main
from edge_har.errors import EdgeHarError
from edge_har.sensors import open_sensors
from edge_har.sensors.links.ble.movella import DotDecoder
from edge_har.sensors.links.ble.movesense import MovesenseDecoder
from edge_har.sensors.links.ble.polar import PolarDecoder
from tests.cli.commands import edge_har
from tests.sensors.wireless.bluez import Peripheral
from tests.sensors.wireless.stand_ins import (
    BLUETOOTH,
    MovellaDot,
    Movesense,
    NordicUart,
    PolarH10,
    PolarSense,
)
from tests.sensors.wireless.test_contract import WALK, assert_is_part_of, joined

SPEAKER = Peripheral("Speaker", "0000180f-0000-1000-8000-00805f9b34fb", (), "C0:00:00:00:00:99", True)


def test_probe_lists_what_it_could_read_and_connects_to_nothing(stand_in, bluez, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    sensors = [stand_in(kind).peripheral for kind in BLUETOOTH]
    for number, sensor in enumerate(sensors):
        sensor.address, sensor.advertises = f"C0:00:00:00:00:0{number}", number == 0
        bluez.arrive(sensor)
    bluez.arrive(SPEAKER)
    assert main(["probe", "--json", "--seconds", "1"]) == 0
    listed = json.loads(capsys.readouterr().out)["bluetooth"]
    assert {one["device"]: one["name"] for one in listed} == {f"ble://{s.address}": s.name for s in sensors}
    assert not any(sensor.writes or bluez.is_connected(sensor) for sensor in sensors)


def test_namesakes_are_listed_and_an_address_picks_one(stand_in, air, bluez, monkeypatch):
    monkeypatch.setattr("edge_har.sensors.links.ble.radio.NAMESAKE_S", 0.3)
    sensor = stand_in(MovellaDot)
    twin = replace(sensor.peripheral, address="C0:00:00:00:00:02", writes=[], notifying=set())
    bluez.arrive(twin)
    sensor.arrive()
    with pytest.raises(EdgeHarError, match=r"Several sensors.*ble://C0:00:00:00:00:02"):
        air.listen(5, sensor.device)
    air.play(sensor, WALK[:150], start_s=air.now_s + 1)
    assert air.listen(air.now_s + 4, f"ble://{sensor.peripheral.address.lower()}").states[-1] == "ok"
    assert twin.writes == []


def test_a_namesake_is_not_taken_for_a_sensor_that_has_gone(stand_in, air, bluez):
    sensor = stand_in(MovellaDot)
    twin = replace(sensor.peripheral, address="C0:00:00:00:00:02", writes=[], notifying=set())
    sensor.arrive()
    air.at(2, sensor.vanish, lambda: bluez.arrive(twin))
    assert "not in range" in air.listen(6, "ble://movella").statuses[-1].detail
    assert twin.writes == []


def test_a_connection_that_a_killed_run_left_is_taken_over(stand_in, air, bluez):
    sensor = stand_in(Movesense)
    sensor.arrive()
    bluez.leave_connected(sensor.peripheral)
    air.play(sensor, WALK[:200], start_s=1)
    assert_is_part_of(joined(air.listen(5.5, sensor.device)), WALK, least=200)


def test_a_sensor_that_falls_silent_is_connected_to_again(stand_in, air):
    sensor = stand_in(Movesense)
    sensor.arrive()
    air.listen(14, sensor.device)
    assert [data for _, data in sensor.peripheral.writes] == (sensor.START + sensor.STOP) * 2


def test_a_device_of_another_kind_is_refused_and_not_written_to(air, bluez):
    bluez.arrive(SPEAKER)
    with pytest.raises(EdgeHarError, match="no sensor that edge-har knows"):
        air.listen(5, "ble://Speaker")
    assert (SPEAKER.writes, bluez.is_connected(SPEAKER)) == ([], False)


def test_a_polar_of_unknown_name_gets_the_rate_that_it_takes(stand_in, air):
    sensor = stand_in(PolarSense)
    sensor.peripheral.name = "Polar 360"
    sensor.arrive()
    air.play(sensor, WALK[:200], start_s=1)
    assert_is_part_of(joined(air.listen(6, "ble://Polar")), WALK, least=200)
    assert [data for _, data in sensor.peripheral.writes] == PolarH10.START + sensor.START + sensor.STOP


def test_sensors_on_one_body_share_the_adapter(stand_in, air):
    wrist, ankle = stand_in(NordicUart), stand_in(Movesense)
    ankle.peripheral.address = "C0:00:00:00:00:02"
    wrist.arrive()
    ankle.arrive()
    with open_sensors({"wrist": wrist.device, "ankle": ankle.device}) as body:
        next(_ for _ in body.events() if wrist.peripheral.notifying and ankle.peripheral.writes)
        assert all(wrist.bluez.is_connected(one.peripheral) for one in (wrist, ankle))


def test_an_adapter_that_is_off_is_named_and_waited_for(stand_in, air, bluez):
    sensor = stand_in(Movesense)
    sensor.arrive()
    bluez.power(False)
    air.at(2, lambda: bluez.power(True))
    air.play(sensor, WALK[:150], start_s=5)
    heard = air.listen(8, sensor.device)
    assert any("bluetoothctl power on" in status.detail for status in heard.statuses)
    assert heard.states[-1] == "ok"


def test_a_machine_without_bluetooth_is_told_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/none")
    result = edge_har("probe")
    assert (result.returncode, result.stderr, "apt install bluez" in result.stdout) == (0, "", True)


def test_a_long_movesense_packet_is_joined_from_its_two_parts():
    values = np.arange(48, dtype="<f4")
    whole = struct.pack("<I", 500) + values.tobytes()
    decoder = MovesenseDecoder(104)
    assert decoder.feed(b"\x01c\xc8\x00") + decoder.feed(b"\x02c" + whole[:150]) == []
    (block,) = decoder.feed(b"\x03c" + whole[150:])
    np.testing.assert_array_equal(block.values[1], [3, 4, 5, 27, 28, 29])
    assert (block.ticks[0], decoder.dropped_bytes) == (500, 0)


@pytest.mark.parametrize("make", [DotDecoder, lambda: MovesenseDecoder(52), lambda: PolarDecoder(50)])
@given(
    st.lists(
        st.tuples(st.sampled_from([b"", b"\x02c", b"\x03c", b"\x02" * 9 + b"\x80"]), st.binary(max_size=80))
    )
)
def test_any_notification_gives_finite_readings_or_none(make, notifications):
    decoder = make()
    for block in (block for parts in notifications for block in decoder.feed(b"".join(parts))):
        assert np.isfinite(block.values).all()
        assert block.values.shape == (len(block.ticks), len(block.layout.channels))
