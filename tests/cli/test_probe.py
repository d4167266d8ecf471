import json
import shlex
from types import SimpleNamespace

import numpy as np
import pytest

from edge_har.cli.main import main
from edge_har.sensors.simulator import simulate
from tests.cli.commands import succeed, worn, write_recording
from tests.sensors.wire import rows

FIELDS = {"format", "baud", "samples", "rate_hz", "has_gyro", "acc_unit", "gyro_unit"}
FIELDS |= {"median_acc_mps2", "first_acc_mps2", "usable", "problems"}


@pytest.fixture
def probe(capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def probe(*arguments):
        return main(["probe", *map(str, arguments)]), *capsys.readouterr()

    return probe


def test_a_live_sensor():
    with worn() as port:
        report = json.loads(succeed("probe", "--device", port.path, "--json"))
    assert (report["format"], report["baud"], report["usable"]) == ("bridge", 115200, True)
    assert report["rate_hz"] == pytest.approx(50, rel=0.02)
    assert report["command"] == f"edge-har run --device {port.path}"


def test_the_printed_command_runs(tmp_path, probe):
    path = tmp_path / "my walk.csv"
    path.write_bytes(b"".join(rows(simulate([("walking", 5)]))))
    code, out, _ = probe("--file", path, "--rate", 50)
    assert (code, out.splitlines()[-2].split()) == (0, ["Verdict", "usable"])
    command = shlex.split(out.splitlines()[-1].removeprefix("Run it with"))
    assert '"walking"' in succeed(*command[1:])


def test_losses_and_clipping_are_reported(tmp_path, probe):
    motion = simulate([("running", 10)])
    np.clip(motion.values[:, :3], -19.6133, 19.6133, out=motion.values[:, :3])
    path = write_recording(tmp_path / "r.csv", motion)
    path.write_text(
        "".join(line for n, line in enumerate(path.read_text().splitlines(True)) if n % 100 != 50)
    )
    report = json.loads(probe("--file", path, "--json")[1])
    assert (report["usable"], report["lost_samples"]) == (True, 5)
    assert "clipped" in report["warnings"][0]


@pytest.mark.parametrize(
    ("text", "samples", "problem"),
    [
        (None, 0, "does not exist"),
        ("", 0, "empty"),
        ("t,ax,ay,az\n0,0,0,9.8\n0.02,0.1,0,9.8\n", 2, "too short"),
        ("0.1,0,1\n0,0.1,1\n" * 200, 400, "--rate"),
        ("t,ax,ay,az\n" + "".join(f"{n / 50},0,0,9.8\n" for n in range(400)), 400, "repeats one reading"),
        ("t,flex,emg\n" + "".join(f"{n / 50},{n % 7},2\n" for n in range(400)), 400, "--columns"),
    ],
    ids=range(6),
)
def test_unusable_input_still_gets_its_json(tmp_path, probe, text, samples, problem):
    if text is not None:
        (tmp_path / "r.csv").write_text(text)
    code, out, err = probe("--file", tmp_path / "r.csv", "--json")
    report = json.loads(out)
    assert report.keys() >= FIELDS
    assert (code, report["usable"], report["samples"], err.count("\n")) == (1, False, samples, 1)
    assert problem in report["problems"][0]


def test_an_absent_device_is_not_waited_for(tmp_path, probe):
    code, _, err = probe("--device", tmp_path / "ttyUSB0")
    assert (code, "is not there." in err) == (1, True)


def test_with_no_argument_it_lists_ports(probe, monkeypatch, tmp_path):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/none")
    port = SimpleNamespace(device="/dev/ttyUSB7", description="USB Serial")
    monkeypatch.setattr("edge_har.sensors.links.ports.list_ports", lambda: [port])
    assert probe()[1].startswith("/dev/ttyUSB7  USB Serial\n")
    assert json.loads(probe("--json")[1])["ports"][0]["device"] == "/dev/ttyUSB7"
