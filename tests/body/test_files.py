"""A file for each sensor, and files that hold several."""

from dataclasses import replace

import numpy as np
import pytest

from edge_har import EdgeHarError, Samples, open_files, open_run
from edge_har.recording import RecordingWriter
from edge_har.signal.alignment import Line, align, movement
from edge_har.signal.body import one_sensor
from edge_har.signal.samples import ACC, GRAVITY_MPS2
from edge_har_export.datasets import load_dataset
from tests.body.wearer import blanked, labels_between, predictions, sensors, side_by_side
from tests.cli.commands import write_recording

PAIR = sensors("wrist", "ankle")
ERRANDS = [
    (activity, seconds)
    for activity, seconds in zip(
        ("still", "walking", "still", "running") * 6,
        np.random.default_rng(0).integers(5, 16, 24),
        strict=True,
    )
]


def read(files, **options):
    with open_files(files, **options) as source:
        return Samples.join(list(source)), source.warnings


def test_dated_files_meet_on_their_dates_at_the_faster_rate(tmp_path):
    slow, late = PAIR["wrist"][::2], PAIR["ankle"][250:]
    files = {
        name: write_recording(tmp_path / f"{name}.csv", replace(own, t_s=own.t_s + 1.8e9))
        for name, own in (("wrist", slow), ("ankle", late))
    }
    joined, warnings = read(files)
    ankle = one_sensor(joined, "ankle")
    assert (joined.epoch_s, ankle.t_s[0], warnings) == (1.8e9, 5.0, [])
    np.testing.assert_allclose(ankle.values, late.values, atol=1e-3)
    np.testing.assert_allclose(one_sensor(joined, "wrist").values[::2], slow.values, atol=1e-3)


@pytest.mark.parametrize(("start_s", "drift"), [(0, 0.0), (17, 0.0), (6, 0.01), (31, -0.01)])
def test_clocks_that_disagree_are_aligned_by_the_movement(tmp_path, start_s, drift):
    wrist, ankle = sensors("wrist", "ankle", plan=ERRANDS, rate_hz=25).values()
    ankle = ankle[25 * start_s :]
    own = Samples((ankle.t_s - start_s) * (1 + drift), np.c_[ankle.values[:, :3], ankle.t_s], (*ACC, "true"))
    files = {k: write_recording(tmp_path / f"{k}.csv", v) for k, v in (("wrist", wrist), ("ankle", own))}
    joined, warnings = read(files)
    assert np.nanmax(np.abs(joined.columns(["ankle_true"])[:, 0] - joined.t_s)) < (0.3 if start_s else 1e-3)
    assert ["aligned with wrist" in text for text in warnings] == [True] * bool(start_s)


def test_movement_that_matches_nowhere_or_everywhere_moves_no_clock():
    other = sensors("a", plan=[(activity, 20 - seconds) for activity, seconds in ERRANDS], rate_hz=25)["a"]
    own = sensors("a", plan=ERRANDS, rate_hz=25)["a"]
    assert align(movement([own]), movement([other]), Line(0.0)) == Line(0.0)
    drill = sensors("a", "b", plan=[("still", 10), ("walking", 10)] * 10, rate_hz=25)
    assert align(*(movement([one]) for one in drill.values()), Line(0.0)) == Line(0.0)


def test_a_recording_keeps_each_dropout_and_gives_the_labels_again(tmp_path):
    body = side_by_side({"wrist": blanked(PAIR["wrist"], 20, 30), "ankle": blanked(PAIR["ankle"], 0, 9)})
    (folder := tmp_path / "data").mkdir()
    writer = RecordingWriter(path := folder / "body.csv")
    writer.write(body, None, has_gyro=True)
    writer.close()
    assert "nan" not in path.read_text()
    joined, _ = read(path)
    assert (joined.channels, list(joined.labels)) == (body.channels, list(body.labels))
    known = np.isfinite(body.values)
    np.testing.assert_allclose(joined.values[known], body.values[known], atol=1e-4)
    assert np.isnan(joined.values[~known]).mean() > 0.98
    events = list(open_run(file=path))
    assert len(predictions(events)) == 54
    assert labels_between(events, 16, 36) == {"walking"}
    (whole,) = load_dataset(folder, all_units=True).recordings
    assert np.isfinite(whole.samples.values).all()
    assert len(whole.samples) == pytest.approx(37 * 50, abs=10)
    assert [one.placement for one in load_dataset(folder).each_sensor().recordings] == ["wrist", "ankle"]


def test_rows_in_turn_and_columns_in_other_units_are_one_body(tmp_path):
    wrist, ankle = (own.values[:, :3] / GRAVITY_MPS2 for own in PAIR.values())
    t_s, turns, columns = PAIR["wrist"].t_s, tmp_path / "turns.csv", tmp_path / "columns.csv"
    rows = (f"{t:.2f},{name},{x:.3f},{y:.3f},{z:.3f}" for t, *both in zip(t_s, wrist, ankle, strict=True)
            for name, (x, y, z) in zip(("Wrist", "Ankle"), both, strict=True))  # fmt: skip
    turns.write_text("\n".join(["t,device,ax,ay,az", *rows, ""]))
    names = tuple(f"{name}_accel_{axis}" for name in PAIR for axis in "xyz")
    write_recording(columns, Samples(t_s, np.hstack((wrist, ankle)), names))
    for path in (turns, columns):
        events = list(session := open_run(file=path))
        assert labels_between(events, 16, 36) == {"walking"}
        assert set(predictions(events)[-1].as_record()["sensors"]) == set(PAIR)
        assert "are read as one body" in session.source.warnings[0]
        assert "sensors" not in predictions(open_run(file=path, sensor="ankle"))[-1].as_record()
    assert read(columns, channels=names)[0].channels == names  # for a model that names them


def test_a_fault_names_its_sensor_and_an_option_is_for_one_alone(tmp_path):
    good = write_recording(tmp_path / "good.csv", PAIR["wrist"])
    np.savetxt(bare := tmp_path / "bare.csv", PAIR["ankle"].values[:, :3], "%.3f", ",")
    with pytest.raises(EdgeHarError, match=r"^ankle: .*--rate"):
        read({"wrist": good, "ankle": bare})
    joined, _ = read([f"wrist={good}", f"ankle={bare},rate=50"])
    np.testing.assert_allclose(one_sensor(joined, "ankle").values, PAIR["ankle"].values[:, :3], atol=1e-3)


def test_a_thigh_and_a_trunk_tell_all_three_postures(tmp_path):
    plan = [("walking", 14), ("still", 10), ("sitting", 10), ("lying", 12)]
    each = sensors("wrist", "thigh", plan=plan, rate_hz=25)
    each |= sensors("chest", plan=[(k.replace("sitting", "still"), s) for k, s in plan], rate_hz=25)
    files = {name: write_recording(tmp_path / f"{name}.csv", own) for name, own in each.items()}
    found = {round(one.t_s): one for one in predictions(open_run(file=files))}
    assert [found[t_s].measures["posture"] for t_s in (22, 32, 44)] == ["standing", "sitting", "lying"]
    alone = predictions(open_run(file=files["thigh"]))[-1]
    assert found[44].measures["steps"] == pytest.approx(alone.measures["steps"], abs=2)
