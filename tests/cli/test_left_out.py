"""A command says why part of its input did not count."""

from pathlib import Path

import numpy as np

from edge_har import Samples
from edge_har.cli.main import main
from edge_har.sensors.simulator import simulate
from tests.cli.commands import edge_har, write_recording


def test_summary_says_how_long_the_sensor_was_not_worn():
    result = edge_har("summary", Path(__file__).parents[1] / "formats/bouts-2.jsonl")
    assert "61.0 minutes are left out, since the sensor was not worn" in result.stderr


def test_labels_may_outlast_a_sensor_and_the_time_without_it_is_reported(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    own = simulate([("walking", 15), ("still", 15)], rate_hz=25)
    names = [f"{sensor}_{axis}" for sensor in ("wrist", "ankle") for axis in own.channels[:3]]
    values = np.hstack([own.values[:, :3], own.values[:, 2::-1]])
    values[own.t_s > 15, 3:] = np.nan
    write_recording(tmp_path / "both.csv", Samples.of(own.t_s, values, names))
    (tmp_path / "both.labels.csv").write_text("start,end,label\n0,15,walking\n16,30,still")
    assert main(["train", str(tmp_path), "--out", str(tmp_path / "my.ehar")]) == 1
    said = capsys.readouterr().err
    assert "15 s are left out, since a sensor was missing" in said
    assert "the data has only walking" in said
