"""Several sensors as a user names them: in flags, in a settings file and to each command."""

import json
import shlex

import pytest

from edge_har import EdgeHarError, Settings, open_run
from edge_har.cli.main import main
from edge_har.session.settings import read_settings
from tests.body.wearer import sensors
from tests.cli.commands import write_recording


@pytest.fixture
def edge_har(capsys, monkeypatch, tmp_path):
    def run(line):
        assert main(shlex.split(line)) == 0, capsys.readouterr().err
        return capsys.readouterr().out

    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    return run


def test_a_table_and_a_list_give_the_same_settings(tmp_path):
    (config := tmp_path / "a.toml").write_text(
        '[device]\nwrist = "/dev/a,baud=9600"\nankle = "udp://127.0.0.1:9750"'
    )
    wanted = ("wrist=/dev/a,baud=9600", "ankle=udp://127.0.0.1:9750")
    assert read_settings(config)["device"] == Settings(device=list(wanted)).device == wanted
    config.write_text('file = ["wrist=w.csv,columns=t,ax,ay,az,rate=50"]')
    assert read_settings(config)["file"] == (f"wrist={tmp_path}/w.csv,columns=t,ax,ay,az,rate=50",)


def test_a_plain_place_that_holds_an_equals_sign_stays_plain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rate=50.csv").touch()
    assert Settings(file="rate=50.csv").file.name == "rate=50.csv"
    assert Settings(device="socket://host:1?logging=debug").device == "socket://host:1?logging=debug"


@pytest.mark.parametrize(
    ("devices", "cause"),
    [
        (["/dev/a", "ankle=/dev/b"], "needs a name"),
        (["wrist=/dev/a", "wrist=/dev/b"], "two sensors are named wrist"),
        (["wrist=/dev/a", "ankle=/dev/a"], "both at /dev/a"),
        (["Left-Wrist=/dev/a"], "cannot name a sensor"),
        (["wrist="], "needs a name and a place"),
        ([f"s{n}=/dev/{n}" for n in range(17)], "1 to 16 sensors"),
    ],
)
def test_bad_names_are_refused(devices, cause):
    with pytest.raises(EdgeHarError, match=cause):
        Settings(device=devices)


def test_the_service_holds_each_sensor_and_opens_the_sandbox_for_any(edge_har):
    text = edge_har(
        "service install --print --device wrist=/dev/ttyUSB7,baud=9600 --device ankle=tcp://127.0.0.1:9750"
    )
    assert '#   device = ["wrist=/dev/ttyUSB7,baud=9600", "ankle=tcp://127.0.0.1:9750"]' in text
    assert "edge-har@wrist-ankle.service" in text
    assert "AF_INET" in text


def test_files_are_probed_joined_taught_summed_trained_on_and_scored(edge_har, tmp_path):
    plan = [("still", 20), ("walking", 20), ("squatting", 20)]
    for name, own in sensors("wrist", "ankle", plan=plan, rate_hz=25).items():
        write_recording(tmp_path / f"{name}.csv", own)
    files = "--file wrist=wrist.csv --file ankle=ankle.csv"
    (tmp_path / "data").mkdir()
    (tmp_path / "data/both.labels.csv").write_text("start,end,label\n0,20,still\n20,40,walking\n40,60,squat")
    edge_har(f"record {files} --out data/both.csv")
    assert (tmp_path / "data/both.csv").read_text().splitlines()[2].startswith("0.0400,")
    for given in (files, "--file data/both.csv"):
        reports = map(json.loads, edge_har(f"probe {given} --json").splitlines())
        assert [(one["sensor"], one["usable"]) for one in reports] == [("wrist", True), ("ankle", True)]
    assert "walking" in edge_har("summary wrist=wrist.csv ankle=ankle.csv")

    def last(line):
        return [one for one in map(json.loads, edge_har(line).splitlines()) if one["type"] == "prediction"][
            -1
        ]

    lines = (tmp_path / "data/both.csv").read_text().splitlines()
    (tmp_path / "squat.csv").write_text("\n".join([lines[0], *lines[1050:1350]]))
    assert "Learnt squat" in edge_har("teach squat --file squat.csv --wearer ann")
    assert last(f"run {files} --wearer ann")["sensors"] == {"wrist": "squat", "ankle": "squat"}

    stream = json.loads(edge_har("evaluate data --method stream --json"))["methods"]["stream"]
    assert (stream["accuracy"] > 90, stream["people"]["data"]["scored"]) == (True, 36)  # one answer a hop
    edge_har("train data --out both.ehar --steps 40")
    assert last(f"run {files} --model both.ehar")["label"] == "squat"
    with pytest.raises(EdgeHarError, match=r"lacks: wrist, ankle\..*--file wrist=PATH"):
        list(open_run(file="wrist.csv", model="both.ehar"))
