"""A model that knows one person, on other people's real motion."""

from dataclasses import replace

import numpy as np
import pytest

from edge_har import EdgeHarError, Recogniser, Samples
from edge_har.adapt.descriptors import describe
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
