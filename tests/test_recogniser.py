from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_har import EdgeHarError, Recogniser, Samples
from edge_har.model.backends import usable_backends
from edge_har.model.file import load_model
from edge_har.sensors.simulator import simulate
from edge_har.signal.samples import GRAVITY_MPS2

MODEL = load_model()
SAMPLES = simulate([("still", 8), ("walking", 10), ("running", 8)])


@given(st.sampled_from(["stream", "oftta", "off"]), st.integers(1, 400))
def test_chunk_boundaries_never_change_a_prediction(adapt, size):
    whole, chunked = (Recogniser(MODEL, adapt=adapt, batch=7) for _ in range(2))
    found = [p for start in range(0, len(SAMPLES), size) for p in chunked.push(SAMPLES[start : start + size])]
    assert len(found := found + chunked.flush()) == 24
    assert found == whole.push(SAMPLES) + whole.flush()


@pytest.mark.parametrize("backend", usable_backends(MODEL))
def test_predictions_come_every_second_with_the_calendar_time(backend):
    predictions = Recogniser(backend=backend).push(replace(SAMPLES, epoch_s=1000.0))
    assert [p.unix_s for p in predictions] == pytest.approx(1002.68 + np.arange(24))
    assert [predictions[index].label for index in (3, 13, 23)] == ["still", "walking", "running"]
    for prediction in predictions:
        assert sum(prediction.probabilities.values()) == pytest.approx(1, abs=1e-4)
        assert prediction.confidence == max(prediction.probabilities.values())


def test_plain_lists_can_be_pushed_a_sample_at_a_time():
    recogniser = Recogniser(MODEL)
    rows = zip(SAMPLES.t_s.tolist(), SAMPLES.values.tolist(), strict=True)
    found = [p for t_s, row in rows for p in recogniser.push(Samples.of(t_s, row))]
    assert [p.label for p in found] == [p.label for p in Recogniser(MODEL).push(SAMPLES)]


@pytest.mark.parametrize("columns", [3, 6])
def test_a_window_can_be_pushed_ready_cut(columns):
    (prediction,) = Recogniser(MODEL).push_window(SAMPLES.values[600:728:2, :columns])
    assert prediction.label == "walking"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda r: r.push(replace(SAMPLES, values=SAMPLES.values / GRAVITY_MPS2)), "m/s² with gravity"),
        (lambda r: r.push(SAMPLES[::10]), "8 Hz or more"),
        (lambda r: r.push_window(np.zeros((50, 6))), "Give 64 × 6"),
        (lambda r: r.push_window(np.full((64, 6), np.nan)), "finite"),
        (lambda r: Samples.of([0, 1], [[0, 0, 9.8]]), "one row a time"),
        (lambda r: Recogniser(MODEL, adapt="tent"), "Choose stream, oftta or off"),
        (lambda r: Recogniser(MODEL, settings={"speed": 2}), "no adaptation setting 'speed'"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(EdgeHarError, match=message):
        mistake(Recogniser(MODEL))


def test_an_any_orientation_model_trained_without_a_gyro_needs_gravity_too():
    model = replace(MODEL, manifest=replace(MODEL.manifest, channels=("ax", "ay", "az"), modes=("full",)))
    assert Recogniser(model).push(SAMPLES)
    with pytest.raises(EdgeHarError, match="m/s² with gravity"):
        Recogniser(model).push(replace(SAMPLES, values=SAMPLES.values / GRAVITY_MPS2))


@pytest.mark.parametrize("size", [1, 50, len(SAMPLES)])
@pytest.mark.parametrize(
    ("start_s", "factor", "message"),
    [
        *((start_s, 1e3, "milliseconds") for start_s in (0, 1.8e9)),
        *((start_s, 1e6, "microseconds") for start_s in (0, 1.8e9)),
        *((start_s, 1e9, "nanoseconds") for start_s in (0, 1.8e9)),
        (0, 0, "stand still"),
    ],
)
def test_times_in_another_unit_are_named(size, start_s, factor, message):
    recogniser, samples = Recogniser(MODEL), replace(SAMPLES, t_s=(start_s + SAMPLES.t_s) * factor)
    with pytest.raises(EdgeHarError, match=f"{message}.*in seconds"):
        [recogniser.push(samples[start : start + size]) for start in range(0, len(samples), size)]


def test_a_gyro_in_degrees_is_named_before_any_movement_gets_a_label():
    recogniser, walk = Recogniser(MODEL), simulate([("walking", 10)])
    walk.values[:, 3:] = np.degrees(walk.values[:, 3:])
    assert recogniser.push(walk[:200]) == []
    with pytest.raises(EdgeHarError, match=r"deg/s.*rad/s"):
        recogniser.push(walk[200:])


def test_a_spin_later_on_does_not_stop_a_sound_stream():
    samples = simulate([("walking", 20)])
    samples.values[500:, 3:] *= 50
    assert len(Recogniser(MODEL).push(samples)) == len(Recogniser(MODEL).push(simulate([("walking", 20)])))
