"""`edge-har record`."""

import csv
import os
import resource
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from edge_har.recording import RecordingWriter
from edge_har.sensors import open_file
from edge_har.sensors.simulator import simulate
from edge_har.signal.samples import ACC, GYRO, Samples
from tests.cli.commands import (
    DEADLINE_S,
    Port,
    edge_har,
    refusal,
    running,
    started,
    succeed,
    wait_for,
    worn,
    write_recording,
)

SAMPLE = Path(__file__).parents[1] / "formats" / "recording-1.csv"


def read_back(path):
    with open_file(path) as source:
        return list(filter(len, source))


def rows_in(path):
    return list(csv.reader(path.read_text().splitlines())) if path.exists() else []


def test_the_first_release_format_opens():
    samples = Samples.join(read_back(SAMPLE))
    assert (len(samples), samples.channels, samples.epoch_s) == (100, ACC + GYRO, 1_800_000_000)
    assert set(samples.labels) == {"walking", ""}


def test_it_records_for_the_time_asked_in_the_recording_format(tmp_path):
    out, label = tmp_path / "walk.csv", 'a, "b" 5%'
    with worn() as sensor:
        succeed("record", "--device", sensor.path, "--out", out, "--label", label, "--seconds", 4)
    assert rows_in(out)[0] == ["t", *ACC, *GYRO, "label"]
    samples = Samples.join(read_back(out))
    assert (len(samples), set(samples.labels)) == (200, {label})
    assert abs(samples.epoch_s - time.time()) < 600
    sent = simulate([("walking", 60)]).values
    first = np.abs(sent - samples.values[0]).sum(axis=1).argmin()
    np.testing.assert_allclose(samples.values, sent[first : first + 200], atol=0.01)


def test_keys_switch_the_label_while_a_run_holds_the_port(tmp_path):
    out = tmp_path / "mixed.csv"
    with worn() as sensor, running("run", "--device", sensor.path) as run, closing(Port()) as keyboard:
        run.wait_for(type="prediction")
        with (
            os.fdopen(os.open(keyboard.path, os.O_RDWR | os.O_NOCTTY)) as keys,
            started("record", "--out", out, "--label", "sit", "--label", "stand", stdin=keys) as record,
        ):
            for label, key in (("sit", b"2"), ("stand", b"0"), ("", b"q")):
                wait_for(lambda label=label: [label] in [row[7:] for row in rows_in(out)], label)
                os.write(keyboard.master, key)
            assert record.wait(DEADLINE_S) == 0
        run.wait_for(type="prediction")
    assert list(dict.fromkeys(row[-1] for row in rows_in(out))) == ["label", "sit", "stand", ""]


def test_a_kill_leaves_whole_rows(tmp_path):
    out = tmp_path / "cut.csv"
    with worn() as sensor, started("record", "--device", sensor.path, "--out", out):
        seen = wait_for(lambda: rows_in(out)[200:]) and len(rows_in(out))
    assert len(Samples.join(read_back(out))) == len(rows_in(out)) - 1 >= seen - 1


def test_a_full_disk_leaves_whole_rows(tmp_path):
    out = tmp_path / "full.csv"

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    with (
        worn() as sensor,
        started("record", "--device", sensor.path, "--out", out, preexec_fn=limit) as record,
    ):
        assert record.wait(DEADLINE_S) == 1
        assert str(out) in record.stderr.readlines()[-1]
    assert {len(row) for row in rows_in(out)} == {8}
    assert out.read_text().endswith("\n")


def test_it_never_overwrites_and_leaves_no_empty_file(tmp_path):
    precious = tmp_path / "precious.csv"
    precious.write_text("keep")
    assert "exists already" in refusal("record", "--device", "/dev/absent", "--out", precious)
    assert "formula" in refusal("record", "--device", "/dev/absent", "--out", tmp_path / "a", "--label", "=1")
    with started("record", "--device", "/dev/absent", "--out", tmp_path / "b") as record:
        assert "/dev/absent" in record.stderr.readline()
        record.terminate()
        assert record.wait(DEADLINE_S) == 0
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("precious.csv", "keep")]


def test_a_gap_is_warned_of(tmp_path):
    walk = simulate([("walking", 20)])
    sent = write_recording(tmp_path / "in.csv", Samples.join([walk[:500], walk[650:]]))
    result = edge_har(
        "record", "--device", "-", "--out", tmp_path / "a.csv", stdin=None, input=sent.read_text()
    )
    assert "has a gap: 3.0 s" in result.stderr


def test_a_gyro_that_comes_late_is_kept(tmp_path):
    samples = simulate([("walking", 20)])
    with closing(RecordingWriter(tmp_path / "late.csv")) as writer:
        writer.write(Samples(samples.t_s[:400], samples.values[:400, :3], ACC), "", has_gyro=True)
        assert "--gyro-unit" in writer.summary()
        writer.write(samples[400:], "", has_gyro=True)
        assert "--gyro-unit" not in writer.summary()
    blocks = read_back(writer.path)
    assert sum(map(len, blocks)) == len(samples)
    assert blocks[-1].values[-1] == pytest.approx(samples.values[-1], rel=1e-4)
