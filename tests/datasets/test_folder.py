import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edge_har import Samples, open_file
from edge_har.errors import EdgeHarError
from edge_har.sensors.simulator import simulate
from edge_har_export.datasets import load_dataset
from edge_har_export.datasets.dataset import label_runs, repeated
from edge_har_export.datasets.folder import label_from_name
from tests.datasets.made import write

TWO = simulate([("still", 5), ("walking", 5)])


def runs(recording):
    return [(label, rows.stop - rows.start) for label, rows in label_runs(recording.labels)]


def test_labels_come_from_a_column_the_name_or_a_file_beside(tmp_path):
    write(tmp_path / "ann/monday.csv", TWO)
    write(tmp_path / "ann/Walking_2.csv", TWO[250:], labelled=False)
    write(tmp_path / "bob/tuesday.csv", TWO)
    (tmp_path / "bob/tuesday.labels.csv").write_text("start,end,label\n1,4,rowing\n")
    for clutter in ("README.md", "labels.toml", "my.ehar", "ann/.DS_Store", "bob/notes.txt"):
        (tmp_path / clutter).write_text("not a recording")
    dataset = load_dataset(tmp_path)
    assert {(r.person, r.name): runs(r) for r in dataset.recordings} == {
        ("ann", "monday.csv"): [("still", 250), ("walking", 250)],
        ("ann", "Walking_2.csv"): [("walking", 250)],
        ("bob", "tuesday.csv"): [("", 50), ("rowing", 150), ("", 300)],
    }
    assert not dataset.one_activity_a_file
    assert load_dataset(tmp_path, ["bob"]).people == ["bob"]


def test_a_flat_folder_or_one_file_is_one_person(tmp_path):
    path = write(tmp_path / "ann/walking.csv", TWO, labelled=False)
    for dataset in map(load_dataset, (path, path.parent, tmp_path)):
        assert ([*map(dataset.key, dataset.people)], dataset.one_activity_a_file) == (
            ["recordings/ann"],
            True,
        )


def test_a_phone_export_is_one_recording(reference, tmp_path):
    for name in ("ann/rowing-1", "ann/second"):
        shutil.copytree(reference("captures") / "phyphox-two-files", tmp_path / name)
    (tmp_path / "ann/second/labels.csv").write_text("0,1,hopping\n")
    first, second = load_dataset(tmp_path).recordings
    assert (first.person, set(first.labels), set(second.labels)) == ("ann", {"rowing"}, {"hopping", ""})
    assert first.samples.channels == ("ax", "ay", "az", "gx", "gy", "gz")


@pytest.mark.parametrize(
    ("name", "label"),
    [
        *[(name, "walking") for name in ("walking.csv", "walking2.txt", "03_walking.csv", "walking (2).csv")],
        *[(name, "walking") for name in ("walking.3fa9c.csv", "Ann-walking-1.csv", "walking_ann.csv")],
        *[(name, "walking") for name in ("walking/01.csv", "walking_2027-01-02T09-30-00Z.csv")],
        ("stairs_up_01.csv", "stairs_up"),
        ("planning.csv", "planning"),
        ("0001.csv", ""),
    ],
)
def test_label_from_name(name, label):
    assert label_from_name(Path("data/ann") / name, "ann") == label


def test_the_file_at_fault_is_named(tmp_path):
    with pytest.raises(EdgeHarError, match="holds no recordings"):
        load_dataset(tmp_path)
    write(tmp_path / "ann/a.csv", TWO)
    write(tmp_path / "ann/b.csv", TWO)
    (tmp_path / "ann/labels.csv").write_text("0,1,still\n")
    with pytest.raises(EdgeHarError, match=r"unclear which recording .*labels\.csv labels"):
        load_dataset(tmp_path)
    assert [r.samples.labels for r in load_dataset(tmp_path, labelled=False).recordings] == [None, None]
    (tmp_path / "ann/labels.csv").rename(tmp_path / "ann/shopping.csv")
    with pytest.raises(EdgeHarError, match=r"shopping\.csv"):
        load_dataset(tmp_path)


def test_an_empty_label_column_is_unlabelled_whatever_the_name(tmp_path):
    write(tmp_path / "ann/session.csv", TWO)
    write(tmp_path / "ann/monday.csv", replace(TWO, labels=repeated("", len(TWO))))
    dataset = load_dataset(tmp_path)
    assert dataset.activities == ["still", "walking"]
    assert "ann/monday.csv" in dataset.unlabelled_warning()


@pytest.mark.parametrize(
    "names",
    [
        [
            f"A_MetaWear_2019-01-11T16.10.08.270_C427_{end}Hz_1.4.4.csv"
            for end in ("Accelerometer_50.0", "Gyroscope_50.0")
        ],
        ["acc_01.csv", "gyro_01.csv"],
        ["Accelerometer.csv", "Gyroscope.csv"],
    ],
)
def test_a_folder_that_run_reads_as_one_recording_is_one(tmp_path, names):
    (folder := tmp_path / "ann/squat-0111").mkdir(parents=True)
    for name, unit, values in zip(
        names, ("g", "deg/s"), (TWO.values[:, :3] / 9.81, np.degrees(TWO.values[:, 3:])), strict=True
    ):
        header = ",".join(["epoch (ms)", *(f"{axis}-axis ({unit})" for axis in "xyz")])
        np.savetxt(
            folder / name, np.c_[1.8e12 + 1000 * TWO.t_s, values], "%.4f", ",", header=header, comments=""
        )
    (recording,) = load_dataset(tmp_path).recordings
    with open_file(folder) as source:
        assert np.array_equal(recording.samples.values, Samples.join(list(source)).values)
    assert (recording.person, set(recording.labels), len(recording.samples.channels)) == ("ann", {"squat"}, 6)


def test_recordings_that_only_mention_a_sensor_stay_apart(tmp_path):
    for name in ("acc_walking.csv", "acc_rowing.csv", "still.csv"):
        write(tmp_path / "ann" / name, TWO)
    assert len(load_dataset(tmp_path).recordings) == 3
