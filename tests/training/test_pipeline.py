from dataclasses import replace

import numpy as np
import pytest

from edge_har.cli.main import main
from edge_har.errors import EdgeHarError
from edge_har.model.file import load_model, save_model
from edge_har.recogniser import Recogniser
from edge_har_export.datasets import load_dataset
from edge_har_export.datasets.dataset import Dataset, Recording, label_runs
from edge_har_export.datasets.label_map import own_labels
from edge_har_export.evaluation.comparison import compare
from edge_har_export.evaluation.protocol import score
from edge_har_export.evaluation.tables import as_text
from edge_har_export.progress import Observer
from edge_har_export.training.corpus import Source
from edge_har_export.training.leave_one_out import leave_one_out
from edge_har_export.training.pipeline import train
from edge_har_export.training.plan import Plan
from edge_har_export.training.summary import summary
from edge_har_export.training.validation import FOR_CLASS_MEANS, WITH_EDTN
from edge_har_export.transfer.pipeline import transfer
from tests.datasets import made

QUICK = Plan(steps=40, refit=False)


def test_a_fixed_mounting_tells_a_new_persons_postures_apart():
    dataset = made.dataset(activities=("still", "sitting", "lying", "walking"), seconds=12)
    trained = train(dataset, QUICK)
    manifest, checked = trained.model.manifest, trained.validation
    assert sorted([*manifest.trained_on, *checked.people]) == ["made/ann", "made/bob", "made/cy"]
    assert checked.frozen.accuracy > 95
    assert checked.settings in [*FOR_CLASS_MEANS, WITH_EDTN]
    assert checked.settings.items() <= manifest.adaptation.items()
    assert "too high" not in summary(trained)


def test_a_seed_repeats_a_run():
    dataset = made.dataset(["ann"], seconds=3)
    first, again, other = (train(dataset, Plan(steps=3, seed=seed)).model for seed in (1, 1, 2))
    assert first.checksum == again.checksum != other.checksum
    assert all(np.array_equal(first.arrays[name], again.arrays[name]) for name in first.arrays)


def test_one_person_is_told_that_the_figure_flatters_and_that_data_is_scarce():
    observer = Observer()
    trained = train(made.dataset(["ann"], ("still", "walking", "still")), Plan(steps=5), observer)
    assert "too high" in summary(trained)
    assert observer.warnings == ["Too little data for walking: 20 s. Record 30 s or more."]


def test_any_channels_will_do():
    """The only sign of the activity is in a channel that is no vector; another never changes."""
    dataset = made.dataset(("ann", "bob"), ("still", "walking"), 12)
    rng = np.random.default_rng(0)

    def flex(samples):
        values = rng.normal(size=(len(samples), 2)) * [1, 0] + [500, 3.3]
        values[:, 0] += 8 * (samples.labels == "walking")
        return replace(samples, values=values.astype(np.float32), channels=("flex", "volts"))

    recordings = [replace(recording, samples=flex(recording.samples)) for recording in dataset.recordings]
    assert train(replace(dataset, recordings=recordings), QUICK).validation.frozen.accuracy > 95


def test_several_sets_train_one_model_for_any_orientation():
    label_map = {"still": ("still",), "walking": ("walk",), "running": ("run",)}
    first = Source(replace(made.dataset(), credit="First"), label_map, held_out=["cy"])
    bare = replace(made.dataset(["dee"], ("walking", "cycling"), gyro=False), name="second")
    second = Source(bare, {"walking": ("walk", "run")}, held_out=[])
    model = train([first, second], replace(QUICK, mounting="any", labels=["walk", "still", "run"])).model
    assert (model.manifest.labels, model.manifest.credits) == (("walk", "still", "run"), ("First",))
    assert model.manifest.trained_on == ("made/ann", "made/bob", "second/dee")
    assert score(model, made.dataset(["eve"], turned=True), "frozen", label_map=label_map).accuracy > 90


def test_starting_from_the_default_model_keeps_what_it_knew():
    default = load_model()
    model = train(made.dataset(["ann"], seconds=3), Plan(steps=2, start_from=default)).model
    assert model.manifest.labels == ("running", "still", "walking")
    assert (model.manifest.credits, model.manifest.trained_on[:-1]) == (
        default.manifest.credits,
        default.manifest.trained_on,
    )
    assert score(model, made.dataset(["eve"], seed=1), "frozen").accuracy > 90


def test_leaving_one_out_of_a_pre_cut_set(reference):
    dataset = load_dataset(reference("data/unimib-shar"), [3, 5])
    model, left_out = next(leave_one_out(Source(dataset, own_labels(dataset)), Plan(steps=3), Observer()))
    assert (model.manifest.trained_on, model.manifest.evaluation_only) == (("unimib-shar/5",), True)
    (outcome,) = score(model, left_out).outcomes
    assert outcome.scored.sum() == len(left_out.windows[0].labels)
    assert np.mean([a != b for a, b in zip(outcome.truth, outcome.truth[1:], strict=False)]) > 0.5, "shuffled"
    with pytest.raises(EdgeHarError, match="pre-cut into windows of 151 × 3"):
        score(load_model(), left_out)
    with pytest.raises(EdgeHarError, match="trained on pre-cut windows"):
        score(model, made.dataset(seconds=1))


def test_data_that_cannot_be_learnt_is_refused():
    with pytest.raises(EdgeHarError, match="has only walking"):
        train(made.dataset(activities=["walking"], seconds=3))
    with pytest.raises(EdgeHarError, match=r"No bout of running, still, walking .* \(1\.00 s\)"):
        train(made.dataset(seconds=0.5))


def test_brief_movements_are_scored_or_said_to_be_left_out():
    samples = made.wearer(0, [("still", 4), ("running", 1.3), ("still", 4), ("jumping", 1.3)] * 6)
    dataset = Dataset("made", recordings=[Recording("ann", "all", samples)])
    trained = train(dataset, QUICK)
    scores = score(trained.model, dataset, "frozen")
    assert [scores.pooled.total((label,)) for label in ("running", "jumping")] == [6, 6]
    assert "leaving out" not in summary(trained)
    assert [(truth, one.made) for truth, one in scores.events.items()] == [
        (("jumping",), 6),
        (("running",), 6),
    ]
    assert "event F1" in summary(trained)
    bundled = compare([(load_model(), dataset)], own_labels(dataset), ["frozen"])
    assert bundled.as_record()["too_brief"] == ["jumping", "running"]
    assert "long enough: jumping, running." in as_text(bundled)
    assert "by event" in as_text(bundled)
    assert bundled.as_record()["methods"]["frozen"]["events"]["jumping"]["made"] == 6
    checked = replace(trained.validation, stream=bundled.headline["frozen"])
    assert "leaving out jumping, running" in summary(replace(trained, validation=checked))


@pytest.mark.parametrize("signs", [[-1, -1, -1, 1, 1, 1], [-1, -1, 1, -1, -1, 1]], ids=["iOS", "upside down"])
def test_a_fixed_mounting_notices_an_inverted_sensor(reference, tmp_path, capsys, signs):
    hapt = load_dataset(reference("data/hapt"), ["1", "2"])
    source = Source(
        hapt.only(["1"]), {name: (name,) for name in ("walking", "standing", "lying")}, held_out=[]
    )
    model = train([source], Plan(mounting="fixed", steps=2)).model
    worn = hapt.only(["2"]).recordings[0].samples
    usual = Recogniser(model)
    usual.push(worn)
    assert "inverted" not in dict(usual.qualities).values()

    standing = worn[next(rows for label, rows in label_runs(worn.labels) if label == "standing")]
    inverted = replace(standing, values=standing.values * np.float32(signs))
    save_model(model, tmp_path / "fixed.ehar")
    path = made.write(tmp_path / "inverted.csv", inverted)
    command = ["run", "--file", str(path), "--model", str(tmp_path / "fixed.ehar")]
    assert main(command) == 1
    said = capsys.readouterr()
    assert ('"prediction"' in said.out, "upside down, or has the iOS sign" in said.err) == (False, True)
    assert main([*command, "--acc-sign", "flip"]) == 0

    with pytest.raises(EdgeHarError, match="opposite way in the target"):
        transfer(source, Dataset("new", recordings=[Recording("bob", "all", inverted)]), start=model)

    usual.teach("handstand", inverted)
    assert usual.push(inverted)[-1].label == "handstand"
