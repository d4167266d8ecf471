"""What holds for every adapter, including those from outside the package."""

from dataclasses import replace

import numpy as np
import pytest

from edge_har import Recogniser
from edge_har.adapt.profile_store import ProfileStore
from edge_har.model.backends import open_backend, tflite
from edge_har.model.file import load_model
from edge_har.sensors.simulator import simulate
from edge_har.session.profile_keeper import ProfileKeeper

MODEL = load_model()
DAY = simulate([("still", 10), ("walking", 15), ("running", 10), ("squatting", 15)])
LATER = replace(DAY, t_s=DAY.t_s + 128)


class Plain:
    def __init__(self):
        self.backend = open_backend(MODEL)

    def push(self, window, inputs):
        return [MODEL.scores(self.backend.features(inputs))]

    def flush(self):
        return []


class Centred(Plain):
    mean = 0

    def push(self, window, inputs):
        (scores,) = super().push(window, inputs)
        self.mean = self.mean + 0.01 * (scores - self.mean)
        return [scores - 0.1 * self.mean]

    def state(self):
        return {"mean": np.asarray(self.mean)}

    def restore(self, stored):
        self.mean = stored.get("mean", 0)


def started(adapt, **options):
    return Recogniser(MODEL, adapt=adapt if isinstance(adapt, str) else adapt(), batch=64, **options)


def shares(recogniser, samples):
    return np.array([list(p.probabilities.values()) for p in recogniser.push(samples) + recogniser.flush()])


@pytest.mark.parametrize("adapt", ["stream", "oftta", Centred])
def test_what_it_learns_is_saved_and_reset(tmp_path, adapt):
    store, first, resumed = ProfileStore(tmp_path, pytest.fail), started(adapt), started(adapt)
    keeper = ProfileKeeper(store, "ann", first)
    fresh = shares(first, DAY)
    keeper.save()
    for other in ("stream", "off"):  # which must leave it alone
        if other != adapt:
            ProfileKeeper(store, "ann", started(other)).save()
    ProfileKeeper(store, "ann", resumed)
    expected = shares(first, LATER)
    np.testing.assert_allclose(shares(resumed, LATER), expected, atol=1e-5)
    assert not np.allclose(expected, fresh, atol=1e-5)
    resumed.reset()
    np.testing.assert_allclose(shares(resumed, DAY), fresh, atol=1e-5)


@pytest.mark.parametrize("adapt", ["stream", "oftta", "off", Plain, Centred])
def test_it_can_be_taught_and_untaught(adapt):
    recogniser = started(adapt)
    recogniser.teach("squats", simulate([("squatting", 10)]))
    assert (recogniser.push(DAY) + recogniser.flush())[-1].label == "squats"
    recogniser.forget("Squats")
    assert recogniser.labels == MODEL.manifest.labels


@pytest.mark.parametrize("adapt", ["stream", "off"])
def test_teaching_shares_its_pass_through_the_graph(monkeypatch, adapt):
    recogniser = started(adapt, backend="tflite", settings={"edtn_strength": 0.01})
    recogniser.teach("squats", simulate([("squatting", 10)]))
    recogniser.push(DAY[:200])
    passes, run = [], tflite.Runner.features
    monkeypatch.setattr(tflite.Runner, "features", lambda *args: passes.append(1) or run(*args))
    assert len(recogniser.push(DAY[200:])) == len(passes) > 40
