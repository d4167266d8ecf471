"""A model that knows one person, on other people's real motion."""

from dataclasses import replace

import numpy as np
import pytest

from edge_har import EdgeHarError, Recogniser, Samples
from edge_har.adapt.class_means import ClassMeans, SourceMeans
from edge_har.adapt.descriptors import describe
from edge_har.adapt.settings import Settings
from edge_har.model.file import load_model, save_model
from edge_har.signal.samples import GRAVITY_MPS2
from edge_har_export.datasets import load_dataset
from edge_har_export.evaluation.methods import Options
from edge_har_export.evaluation.protocol import score
from edge_har_export.training.corpus import Corpus, Source
from edge_har_export.training.finishing import finished
from edge_har_export.training.fit import fit
from edge_har_export.training.layout import manifest_for
from edge_har_export.training.plan import Plan
from edge_har_export.training.recipe import FIXED_MOUNTING
from edge_har_export.training.validation import validate

LABELS = {name: (name,) for name in ("downstairs", "lying", "sitting", "standing", "upstairs", "walking")}


@pytest.fixture(scope="module")
def people(reference):
    return load_dataset(reference("data/hapt"), [6, 7, 8, 9])


@pytest.fixture(scope="module")
def model(people, tmp_path_factory):
    sources = [Source(people.only(["6"]), LABELS)]
    corpus = Corpus.of(sources, manifest_for(sources, list(LABELS), Plan(mounting="fixed")))
    path = tmp_path_factory.mktemp("model") / "one.ehar"
    save_model(finished(fit(FIXED_MOUNTING, corpus, 60, 0, "cpu", lambda: None), corpus), path)
    return load_model(path)


def test_the_means_and_then_learning_remove_errors(model, people):
    def scores(method, **settings):
        return score(
            model, people.without(["6"]), method, Options(smoothing=False, settings=settings), LABELS
        )

    frozen, unlearnt, once, twice = (
        scores("frozen"),
        scores("stream", support_weight=0),
        scores("stream"),
        scores("two-pass"),
    )
    assert frozen.accuracy < unlearnt.accuracy < min(once.accuracy, twice.accuracy)
    assert twice.accuracy != once.accuracy
    assert once.worst_change(frozen) > -2


def on_a_line(**settings):
    """Labels for two classes, at -6 and 6. The network leans to the first, wherever the window is."""
    one = np.ones((1, 1), np.float32)
    typical = np.float32([[[-6], [0.1]], [[6], [0.1]]])
    source = SourceMeans(
        one[0], one[:0], one, np.float32([[[-6], [6]]] * 2), typical, np.ones(2), np.float32(1.4)
    )
    means, rng = ClassMeans(source, 16, Settings(**settings)), np.random.default_rng(0)

    def label_of(level, place=0, learn=True):
        embedding = rng.normal(place, 1, 16).astype(np.float32) / 4  # as widely spread as training makes it
        return int(
            means.scores(np.float32([level]), embedding, np.log(np.float32([0.6, 0.4])), learn).argmax()
        )

    return label_of


def test_narrow_margins_overrule_the_network_only_on_the_credit_of_clear_ones():
    label_of = on_a_line(support_weight=0)
    assert [label_of(2) for _ in range(5)] == [0] * 5
    assert [label_of(6) for _ in range(5)] == [1] * 5
    narrow = [label_of(2) for _ in range(10)]
    assert narrow == sorted(narrow, reverse=True)
    assert 0 < sum(narrow) < 10


def test_a_wearer_whom_the_network_suits_is_seldom_overruled():
    label_of, levels = on_a_line(), np.random.default_rng(0).normal(0, 0.5, 2000)
    assert 0 < np.mean([label_of(level) for level in levels]) < 0.02 < np.mean(levels > 0.5)


def test_a_doubtful_window_goes_with_the_wearer_s_own_windows_that_it_is_like():
    label_of = on_a_line()
    for level in [-6, 6] * 30:
        label_of(level, place=2 * level)
    assert [label_of(0, place, learn=False) for place in (-12, 12)] == [0, 1]


def test_a_network_of_few_wearers_with_no_class_means_is_seldom_overruled(model, people):
    arrays = {name: array for name, array in model.arrays.items() if ".means/" not in name}
    older = replace(model, arrays=arrays, manifest=replace(model.manifest, adaptation={"rivalry": 4.0}))
    samples = people.only(["7"]).recordings[0].samples[:9000]

    def labels(**options):
        return np.array([prediction.label for prediction in Recogniser(older, **options).push(samples)])

    frozen, usual = labels(adapt="off"), {"support_weight": 1, "own_weight": 0.3}
    cautious, bold = (np.mean(labels(smoothing=False, settings=given) != frozen) for given in ({}, usual))
    assert cautious < 0.02 < bold


def test_edtn_removes_errors_when_the_gain_has_changed(model, people):
    wearers = people.only(["7", "8"])
    weaker = [
        replace(r, samples=replace(r.samples, values=0.7 * r.samples.values)) for r in wearers.recordings
    ]
    without, with_edtn = (
        score(model, replace(wearers, recordings=weaker), "stream", Options(settings=settings), LABELS)
        for settings in ({}, {"edtn_strength": 1})
    )
    assert with_edtn.accuracy > without.accuracy + 2


def test_validation_turns_edtn_on_only_where_it_helps_and_costs_nothing(model, people, monkeypatch):
    def strength(model):
        held_out = [Source(people.only(["7"]), LABELS)]
        return validate(model, held_out, 0, lambda: None).settings["edtn_strength"]

    unheard = replace(model, arrays=model.arrays | {"full.means/network_weight": np.array(1e-3, np.float32)})
    assert (strength(model), strength(unheard)) == (1, 0)
    monkeypatch.setattr("edge_har.adapt.edtn._WEARERS_DIFFER", 0)  # following this wearer costs a point
    assert strength(model) == 0


def test_with_edtn_the_size_of_the_blocks_changes_nothing(model, people):
    samples = people.only(["7"]).recordings[0].samples[:6000]
    samples = replace(samples, values=1.4 * samples.values)

    def confidences(size, strength=1):
        recogniser = Recogniser(model, settings={"edtn_strength": strength})
        return [p.confidence for at in range(0, 6000, size) for p in recogniser.push(samples[at : at + size])]

    assert confidences(6000) == pytest.approx(confidences(25), abs=1e-4)
    assert confidences(6000) != pytest.approx(confidences(6000, strength=0), abs=0.01)


def test_resuming_gives_the_same_predictions_as_never_stopping(model, people):
    before, after = (recording.samples for recording in people.only(["7"]).recordings)
    after = replace(after, t_s=after.t_s + 1024)[:3000]
    first, resumed = Recogniser(model), Recogniser(model)
    first.push(before)
    resumed.restore(first.state())
    expected, found, fresh = (
        [p.confidence for p in one.push(after)] for one in (first, resumed, Recogniser(model))
    )
    assert found == pytest.approx(expected, abs=1e-4)
    assert fresh != pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("frequency_hz", "spin_rad_s"), [(0.5, 0), (5, 0), (8, 0), (0, 5)])
def test_a_machine_s_movement_is_doubted(model, frequency_hz, spin_rad_s):
    t_s = np.arange(1000) / 50
    values = np.random.default_rng(0).normal([GRAVITY_MPS2, 0, 0, spin_rad_s, 0, 0], 0.02, (1000, 6))
    values[:, 0] += 4 * np.sin(2 * np.pi * frequency_hz * t_s)
    assert np.mean([p.confidence < 0.7 for p in Recogniser(model).push(Samples.of(t_s, values))]) >= 0.8


def test_the_source_s_own_activities_are_not_doubted(model, people):
    (outcome,) = score(model, people.only(["6"]), label_map=LABELS).outcomes
    assert np.mean(outcome.confidence[outcome.scored] < 0.7) < 0.15


def test_class_means_with_a_part_missing_are_refused(model):
    arrays = {name: array for name, array in model.arrays.items() if not name.endswith("means/scale")}
    with pytest.raises(EdgeHarError, match="Export it again"):
        Recogniser(replace(model, arrays=arrays))


@pytest.mark.parametrize("channels", [1, 2, 7])
def test_descriptors_are_finite_and_the_same_alone_as_in_a_batch(channels):
    windows = np.random.default_rng(0).normal(size=(3, 16, channels)).astype(np.float32)
    windows[0] = 0
    scale, vectors = np.ones(channels, np.float32), np.zeros((0, channels), np.float32)
    together = describe(windows, scale, vectors).joined()
    assert np.isfinite(together).all()
    np.testing.assert_allclose(describe(windows[2:], scale, vectors).joined()[0], together[2], atol=1e-5)
