from dataclasses import replace

import numpy as np
import pytest

from edge_har import Recogniser, Samples
from edge_har.cli import transfer as command
from edge_har.errors import EdgeHarError
from edge_har.model.file import load_model
from edge_har_export.datasets import load_dataset
from edge_har_export.datasets.label_map import label_map_for, own_labels
from edge_har_export.evaluation.protocol import score
from edge_har_export.training.corpus import Source
from edge_har_export.training.pipeline import train
from edge_har_export.training.plan import Plan
from edge_har_export.transfer.labelling import Guesses
from edge_har_export.transfer.pipeline import PAPER_NETWORK, transfer
from edge_har_export.transfer.tuning import METHODS
from tests.datasets import made

PEOPLE = made.dataset(["ann", "bob"])
SOURCE = Source(PEOPLE, own_labels(PEOPLE))


@pytest.fixture(scope="module")
def start():
    return train([SOURCE], Plan(steps=40, refit=False)).model


@pytest.fixture
def always_tuned(monkeypatch):
    """The simulated wearers are right from the start, so tuning could show no gain on them."""
    monkeypatch.setattr(Guesses, "show_gain", lambda *_: True)


def with_labels(dataset, change):
    (recording,) = dataset.recordings
    samples = replace(recording.samples, labels=change(recording.samples.labels))
    return replace(dataset, recordings=[replace(recording, samples=samples)])


def test_the_command_offers_every_method():
    assert set(command.METHODS) == set(METHODS)


@pytest.mark.parametrize("method", METHODS)
def test_a_wearer_who_only_walks_is_not_spread_over_the_other_classes(method, start, always_tuned):
    result = transfer(SOURCE, made.dataset(["cy"], ["walking"], 30), method, start, Plan(steps=25))
    assert {start.manifest.labels[label] for label in result.after} == {"walking"}
    assert result.model.checksum != start.checksum
    assert "made/cy" in result.model.manifest.trained_on
    assert score(result.model, made.dataset(["cy"], seconds=8), "frozen").accuracy == 100


def test_the_starting_model_comes_back_when_tuning_shows_no_gain(start):
    result = transfer(SOURCE, made.dataset(["cy"], ["walking"], 30), start=start, plan=Plan(steps=5))
    assert result.model.graphs == start.graphs
    assert "starting model" in result.summary()


def test_the_targets_labels_change_nothing(start, always_tuned):
    wearer = made.dataset(["cy"])
    targets = [wearer, with_labels(wearer, np.flip), with_labels(wearer, lambda _: None)]
    assert len({transfer(SOURCE, one, "cmmd", start, Plan(steps=3)).model.checksum for one in targets}) == 1


def test_it_removes_errors_on_a_real_wearer(reference):
    people = load_dataset(reference("data/dsads"), [1, 2], all_units=True)
    source, wearer = people.only("2"), people.only("1")
    source = Source(source, own_labels(source))
    start = train([source], Plan(steps=100, refit=False)).model
    tuned = transfer(source, wearer, start=start, plan=Plan(steps=50)).model
    before, after = (100 - score(model, wearer, "frozen").accuracy for model in (start, tuned))
    assert after < 0.7 * before


def test_the_papers_network_trains_and_transfers(always_tuned):
    plan = Plan(steps=30, mounting="fixed", recipe=PAPER_NETWORK, refit=False, window_s=1.0)
    model = transfer(SOURCE, made.dataset(["cy"]), "mmd", plan=plan).model
    assert model.arrays["classifier_weight"].shape == (3, 500)
    assert score(model, made.dataset(["cy"], seconds=8)).accuracy > 90


def test_the_default_model_keeps_the_classes_that_source_and_target_lack(always_tuned):
    default = load_model()
    source = Source(PEOPLE, label_map_for(PEOPLE, default.manifest.labels))
    wearer = made.dataset(["cy"], ["still", "walking"], gyro=False)
    tuned = transfer(source, wearer, "mmd", default, Plan(steps=25)).model
    later = made.dataset(["cy"], ["cycling", "jumping", "walking"])
    assert score(tuned, later).accuracy >= score(default, later).accuracy - 5 > 50


def test_getting_up_and_sitting_down_do_not_turn_rests_into_other(reference, always_tuned):
    default, wearer = load_model(), load_dataset(reference("data/hapt"), [9])
    people = load_dataset(reference("data/dsads"), [1])
    source = Source(people, label_map_for(people, default.manifest.labels))
    result = transfer(source, wearer, start=default, plan=Plan(steps=60))
    other = default.manifest.labels.index("other")
    assert np.sum(result.after == other) < np.sum(result.before == other) + 10
    assert score(result.model, wearer).accuracy >= score(default, wearer).accuracy - 0.5
    walk, t_s = next(one for one in people.recordings if one.labels[0] == "walking"), np.arange(500) / 50
    assert Recogniser(result.model).push(walk.samples[:1000])[-1].placement == "trunk"
    shaken = np.random.default_rng(0).normal([0, 0, 9.8], 0.02, (500, 3))
    shaken[:, 2] += 4 * np.sin(2 * np.pi * 5 * t_s)
    predictions = Recogniser(result.model).push(Samples.of(t_s, shaken))
    assert {p.label == "other" or p.confidence < 0.7 for p in predictions} == {True}


@pytest.mark.parametrize(
    ("wearer", "message"),
    [
        (made.dataset(["cy"], seconds=2), "usable windows"),
        (made.dataset(["cy"], gyro=False), "no channel gx"),
    ],
)
def test_an_unusable_target_is_refused_before_training(wearer, message):
    with pytest.raises(EdgeHarError, match=message):
        transfer(SOURCE, wearer, plan=Plan(steps=10**9))


def test_a_source_without_the_models_classes_is_refused(start):
    with pytest.raises(EdgeHarError, match="--label-map"):
        transfer(Source(PEOPLE, {}), made.dataset(["cy"]), start=start)
