import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from edge_har import EdgeHarError, Recogniser, Samples
from edge_har.adapt.edtn import WearerMoments
from edge_har.model.file import load_model
from edge_har.sensors.simulator import simulate
from edge_har.signal.samples import GRAVITY_MPS2

DAY = [("still", 12), ("walking", 20), ("running", 12), ("walking", 12), ("cycling", 12)]


def later(samples, seconds):
    return replace(samples, t_s=samples.t_s + seconds)


def learnt_arrays(recogniser):
    return {name: array.tolist() for name, array in recogniser.state().arrays.items()}


@pytest.mark.parametrize("fault", ["nan", "infinite", "stuck", "zeros", "saturated"])
def test_bad_input_never_enters_the_state(fault):
    recogniser = Recogniser()
    recogniser.push(simulate(DAY))
    before, bad = learnt_arrays(recogniser), later(simulate([("running", 20)]), 100)
    rail_mps2 = 2 * GRAVITY_MPS2
    bad.values[:] = {
        "nan": np.nan,
        "infinite": np.inf,
        "stuck": bad.values[0],
        "zeros": 0,
        "saturated": np.clip(bad.values * 20, -rail_mps2, rail_mps2),
    }[fault]
    assert bool(recogniser.push(bad)) == (fault == "saturated")
    assert learnt_arrays(recogniser) == before
    recogniser.push(later(simulate(DAY), 200))
    assert learnt_arrays(recogniser) != before


def test_resuming_gives_the_same_predictions_as_never_stopping():
    first, resumed = Recogniser(), Recogniser()
    first.teach("squats", simulate([("squatting", 10)]))
    first.teach("lying", simulate([("lying", 10)]))
    first.push(simulate(DAY))
    resumed.restore(first.state())
    rest = later(simulate([("lying", 9), ("squatting", 9), *DAY]), 500)

    def answers(recogniser):  # the placement is found anew, since the sensor may have moved
        return [replace(prediction, placement=None) for prediction in recogniser.push(rest)]

    expected = answers(first)
    assert answers(resumed) == expected
    assert answers(Recogniser()) != expected


@pytest.mark.parametrize(("frequency_hz", "spin_rad_s"), [(0.5, 0), (1, 0), (5, 0), (8, 0), (0, 5)])
def test_a_machine_s_movement_is_other_or_doubted(frequency_hz, spin_rad_s):
    t_s = np.arange(1000) / 50
    values = np.random.default_rng(0).normal([0, 0, GRAVITY_MPS2, 0, 0, spin_rad_s], 0.02, (1000, 6))
    values[:, 2] += 4 * np.sin(2 * np.pi * frequency_hz * t_s)
    predictions = Recogniser().push(Samples.of(t_s, values))
    assert len(predictions) == 18
    assert all(p.label == "other" or p.confidence < 0.7 for p in predictions)


def test_a_quiet_sensor_with_a_biased_gyro_is_confidently_still():
    values = np.random.default_rng(0).normal([0, 0, 10.2, 0.08, 0.08, 0.08], 0.002, (500, 6))
    predictions = Recogniser().push(Samples.of(np.arange(500) / 50, values))
    assert {(p.label, p.confidence > 0.8) for p in predictions} == {("still", True)}


def test_memory_does_not_grow():
    recogniser, minute = Recogniser(), simulate(DAY, rate_hz=25)
    sizes = []
    tracemalloc.start()
    for lap in range(12):
        recogniser.push(later(minute, lap * len(minute) / 25))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[2] < 20_000


def test_edtn_follows_the_wearer_and_not_the_mix_of_activities():
    model = load_model()
    source = model.arrays["full.class_moments"]
    offset = np.stack((1.2 * np.sqrt(model.arrays["bn_var"]), 0 * model.arrays["bn_var"]))
    typical, close, unusual = (WearerMoments(model, "full", strength=1) for _ in range(3))
    _, start = typical.norm()
    for _ in range(2000):
        typical.add(4, source[4])
        close.add(4, source[4] + offset / 6)
        unusual.add(4, source[4] + offset)
    assert typical.norm()[1] == pytest.approx(start, abs=1e-5)
    assert close.norm()[1] == pytest.approx(start, abs=1e-5)
    moved = np.abs(unusual.norm()[1] - start)
    first, *_, last = np.split(moved, np.cumsum(model.arrays["bn_sizes"])[:-1])
    assert first.mean() > 10 * last.mean() > 0


def test_other_models_state_is_carried_along_and_a_misfit_is_refused():
    recogniser = Recogniser()
    state = recogniser.state()
    recogniser.restore(replace(state, arrays={"elsewhere/stream/points": np.ones(3)}))
    assert recogniser.state().arrays["elsewhere/stream/points"].tolist() == [1, 1, 1]
    with pytest.raises(EdgeHarError, match="does not fit the model"):
        recogniser.restore(replace(state, arrays=dict.fromkeys(state.arrays, np.ones(3))))
