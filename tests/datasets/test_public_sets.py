import shutil

import numpy as np
import pytest

from edge_har.errors import EdgeHarError
from edge_har.signal.samples import ACC, GYRO
from edge_har_export.datasets import classes_of, load_dataset, opportunity
from edge_har_export.datasets.dataset import label_runs


@pytest.mark.parametrize(
    ("name", "person", "recordings", "activities", "rate_hz", "walk"),
    [
        ("dsads", "1", 95, 19, 25, "walking"),
        ("hapt", "10", 3, 12, 50, "walking"),
        ("motionsense", "3", 15, 6, 50, "walking"),
        ("usc-had", "5", 60, 12, 100, "walking forward"),
        ("wisdm", "1600", 36, 18, 20, "walking"),
    ],
)
def test_recordings_are_labelled_and_in_si_units(
    reference, name, person, recordings, activities, rate_hz, walk
):
    dataset = load_dataset(reference(f"data/{name}"), [person])
    assert (dataset.name, dataset.people) == (name, [person])
    assert (len(dataset.recordings), len(dataset.activities)) == (recordings, activities)
    assert classes_of(dataset.default_labels, walk) == ("walking",)
    for recording in dataset.recordings:
        steps_s = np.diff(recording.samples.t_s)
        assert steps_s.min() > 0
        assert 1 / np.median(steps_s) == pytest.approx(rate_hz, rel=0.02)
        assert recording.samples.columns(ACC).any(axis=1).all(), "padding is trimmed"

    def sizes(activity, channels):
        rows = [r.samples.columns(channels)[r.labels == activity] for r in dataset.recordings]
        return np.linalg.norm(np.concatenate(rows), axis=1)

    assert np.median(sizes("sitting", ACC)) == pytest.approx(9.8, abs=0.4)
    assert np.median(sizes("sitting", GYRO)) < 0.1 < 0.3 < np.median(sizes(walk, GYRO)) < 4


@pytest.mark.parametrize(
    ("name", "person", "placements", "rate_hz", "walking_s"),
    [
        ("selfback", "26", {"thigh", "wrist"}, 50, (900, 1300)),
        ("sp-sw-har", "2", {"pocket", "wrist"}, 100, (80, 250)),
        (
            "oxford-steps",
            "P3",
            {"hand", "upper arm", "pocket", "back pocket", "neck", "purse"},
            50,
            (1200, 2400),
        ),
    ],
)
def test_everyday_walks_are_labelled_and_in_si_units(reference, name, person, placements, rate_hz, walking_s):
    dataset = load_dataset(reference(f"data/{name}"), [person])
    assert {recording.placement for recording in dataset.recordings} == placements
    steps_s = np.concatenate([np.diff(recording.samples.t_s) for recording in dataset.recordings])
    assert steps_s.min() > 0
    assert 1 / np.median(steps_s) == pytest.approx(rate_hz, rel=0.12)
    walks = [
        recording.samples[rows]
        for recording in dataset.recordings
        for activity, rows in label_runs(recording.labels)
        if classes_of(dataset.default_labels, activity) == ("walking",)
    ]
    assert walking_s[0] < sum(walk.t_s[-1] - walk.t_s[0] for walk in walks) < walking_s[1]
    sizes_mps2 = np.linalg.norm(np.concatenate([walk.columns(ACC) for walk in walks]), axis=1)
    assert sizes_mps2.mean() == pytest.approx(10.3, abs=1)
    assert sizes_mps2.std() > 1


def test_hapt_labels_count_samples_from_one(reference):
    first = load_dataset(reference("data/hapt"), [1]).recordings[0]
    assert label_runs(first.labels)[:3] == [
        ("", slice(0, 249)),
        ("standing", slice(249, 1232)),
        ("stand to sit", slice(1232, 1392)),
    ]


def test_motionsense_has_the_sign_of_an_accelerometer(reference):
    root = reference("data/motionsense")
    row = np.genfromtxt(
        root / "A_DeviceMotion_data/dws_1/sub_1.csv", delimiter=",", skip_header=1, max_rows=1
    )
    first = load_dataset(root, [1]).recordings[0]
    np.testing.assert_allclose(
        first.samples.values[0], [*(-9.80665 * (row[4:7] + row[10:])), *row[7:10]], 1e-5
    )


def test_dsads_as_one_wide_sensor_has_gaps_only_on_the_stairs(reference):
    dataset = load_dataset(reference("data/dsads"), [2], all_units=True)
    assert {recording.samples.values.shape for recording in dataset.recordings} == {(7500, 45)}
    assert {r.labels[0] for r in dataset.recordings if np.diff(r.samples.t_s).max() > 1} == {
        "upstairs",
        "downstairs",
    }


def test_pre_cut_sets_keep_time_and_axes_apart(reference):
    (uci,) = load_dataset(reference("data/uci-har"), [1]).windows
    assert uci.values.shape == (347, 128, 9)
    np.testing.assert_allclose(uci.values[0, 64:], uci.values[1, :64], atol=1e-6)
    (unimib,) = load_dataset(reference("data/unimib-shar"), [1]).windows
    assert unimib.values.shape == (384, 151, 3)
    assert np.abs(np.diff(unimib.values, axis=1)).mean() < 0.3 * np.abs(np.diff(unimib.values, axis=2)).mean()


@pytest.fixture
def download(reference, tmp_path):
    """Person 5 of USC-HAD, deep in a folder, with what macOS adds to an archive."""
    person = shutil.copytree(reference("data/usc-had") / "Subject5", tmp_path / "USC/USC-HAD/Subject5")
    (tmp_path / "__MACOSX/Subject6").mkdir(parents=True)
    (tmp_path / "__MACOSX/Subject6/a1t1.mat").write_text("junk")
    (person / "loop").symlink_to(tmp_path)
    return person


def test_a_set_is_found_at_any_depth(download, tmp_path):
    assert len(load_dataset(tmp_path).recordings) == len(load_dataset(download).recordings) == 60
    with pytest.raises(EdgeHarError, match=r"no person 6\. Choose from 5"):
        load_dataset(tmp_path, [5, 6])


@pytest.mark.parametrize("kept_bytes", [0, 100, 3000])
def test_a_damaged_file_is_named(download, kept_bytes):
    path = download / "a3t1.mat"
    path.write_bytes(path.read_bytes()[:kept_bytes])
    with pytest.raises(EdgeHarError, match=r"a3t1\.mat is not as its publisher wrote it"):
        load_dataset(download)


def test_two_sets_in_one_folder_are_refused(download, tmp_path):
    (tmp_path / "S1-Drill.dat").touch()
    with pytest.raises(EdgeHarError, match="holds 2 public data sets"):
        load_dataset(tmp_path)


def test_opportunity_on_generated_files(tmp_path):
    table = np.arange(250.0) + 1000 * np.arange(90.0)[:, None]
    table[:, 249] = np.repeat([0, 406516, 405506], 30)
    lossy = table.copy()
    lossy[10:15, 37] = lossy[:, 133] = np.nan
    (tmp_path / "dataset").mkdir()
    for name in ("S1-ADL1", "S1-Drill", "S4-ADL5"):
        np.savetxt(tmp_path / f"dataset/{name}.dat", lossy, "%.0f")
        path = tmp_path / f"dataset/{name}.dat"
        path.write_text(path.read_text().replace("nan", "NaN"))
    dataset = load_dataset(tmp_path)
    assert (dataset.people, len(dataset.recordings)) == (["1", "4"], 3)
    samples = dataset.recordings[0].samples
    columns = np.r_[37:46, 50:59, 63:72, 76:85, 89:98, 102:133]
    assert len(set(samples.channels)) == 77
    np.testing.assert_allclose((samples.values / opportunity.TO_SI)[:, :-1], table[:, columns], 1e-5)
    assert not samples.values[:, -1].any()
    assert samples.columns(["back_ax"])[1, 0] == pytest.approx(1.037 * 9.8)
    assert [label for label, _ in label_runs(samples.labels)] == ["", "open door 1", "toggle switch"]
    assert samples.t_s[30] == 1
