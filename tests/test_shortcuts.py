"""What makes a long recording quick must not change what is found in it."""

import io
import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from benchmarks.accuracy.streams import Group
from edge_har import Prediction, Recogniser, Samples, Session, Status, load_model
from edge_har.bench.steps import InMemory
from edge_har.events import BoutUpdate, StretchUpdate
from edge_har.outputs import Output
from edge_har.outputs.stdout import JsonLines
from edge_har.sensors.formats.text import bulk
from edge_har.sensors.simulator import ACTIVITIES, simulate
from edge_har.signal.median import median, median_of_rows
from edge_har.signal.resample import resample

MODEL = load_model()
NO_REST = {"rest_mps2": 0}


class Found(Output):
    """Every printed event, and every bout and stretch that has ended."""

    def __init__(self, blocks):
        self.events = []
        with Session(InMemory(blocks), Recogniser(MODEL)) as session:
            session.add(self)
            session.run()
        self.events.sort(key=lambda event: (event.t_s, event.type))

    def emit(self, event):
        if isinstance(event, Status):  # the cause of a pause is guessed from the latest block
            self.events.append(replace(event, state=None, detail=None))
        elif event.is_printed or (isinstance(event, BoutUpdate | StretchUpdate) and event.has_ended):
            self.events.append(event)


def passes_of(recogniser):
    passes, run = [], recogniser.backend.features_and_moments
    recogniser.backend.features_and_moments = lambda inputs: passes.append(1) or run(inputs)
    return passes


@pytest.mark.parametrize("seed", range(12))
def test_how_a_stream_is_cut_into_blocks_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    bouts = [("walking", 15), *((str(one), rng.uniform(3, 25)) for one in rng.choice(ACTIVITIES, 8))]
    rate_hz = rng.choice([20, 25, 50, 99.7, 200])
    samples = simulate([*bouts, ("sitting", 80), ("walking", 10)], rate_hz, seed=seed, gyro=bool(seed % 3))
    samples.t_s[:] += rng.choice([0, 0.3]) * rng.uniform(-1, 1, len(samples)) / rate_hz
    samples.t_s[rng.integers(len(samples)) :] += rng.choice([0.1, 2, 30])
    samples.values[rng.integers(len(samples), size=3), rng.integers(len(samples.channels))] = np.nan
    sizes = np.exp(rng.uniform(0, 7, len(samples))).astype(int)
    edges = [0, *(edge for edge in sizes.cumsum().tolist() if edge < len(samples)), len(samples)]
    whole = Found([samples]).events
    assert Found([samples[a:b] for a, b in pairwise(edges)]).events == whole
    assert [event for event in whole if isinstance(event, Prediction)][-1].measures["steps"] > 20


def test_rest_needs_no_graph_and_ends_with_the_first_movement():
    samples = simulate([("sitting", 120), ("walking", 10), ("lying", 60)])
    quick, thorough = Recogniser(MODEL), Recogniser(MODEL, settings=NO_REST)
    passes = passes_of(quick)
    assert [p.label for p in quick.push(samples)] == [p.label for p in thorough.push(samples)]
    assert 10 < len(passes) < 25
    assert quick.learnt().seen_s == pytest.approx(thorough.learnt().seen_s, abs=1)


@pytest.mark.parametrize("change", ["a lesson", "a reset", "a gap"])
def test_rest_is_looked_at_anew_after(change):
    recogniser, samples = Recogniser(MODEL), simulate([("sitting", 30)])
    recogniser.push(samples[:1000])
    if change == "a lesson":
        recogniser.teach("lying", simulate([("lying", 10)]))
    elif change == "a reset":
        recogniser.reset()
    else:
        samples.t_s[1000:] += 5
    passes = passes_of(recogniser)
    recogniser.push(samples[1000:])
    assert passes


def test_resting_changes_at_most_one_label_in_a_thousand(reference):
    reference("data/hapt")

    def labels(settings):
        for wearing in Group("HAPT", "hapt", range(1, 11)).wearings():
            recogniser = Recogniser(MODEL, settings=settings)
            yield from (p.label for block in wearing.blocks for p in recogniser.push(block))

    assert np.mean(np.array(list(labels({}))) != np.array(list(labels(NO_REST)))) <= 0.001


@pytest.mark.parametrize("rate_hz", [30, 47.3, 50])
def test_an_even_clock_is_resampled_as_any_other(rate_hz):
    samples = simulate([("running", 10)], rate_hz)
    nudged_s = samples.t_s.copy()
    nudged_s[1::20] += 0.004 / rate_hz  # too uneven for the shortcut, and too little to matter
    (even,), (uneven,) = resample(samples, 25), resample(replace(samples, t_s=nudged_s), 25)
    assert 0 < np.abs(even.values - uneven.values).max() < 0.02 * np.ptp(samples.values)


@pytest.mark.parametrize("seed", range(10))
def test_decimals_are_read_exactly_as_python_does(seed):
    rng = np.random.default_rng(seed)
    sizes, places = 10 ** rng.uniform(-3, [10, 2, 12], (600, 3)), rng.integers(1, [5, 12, 2], (600, 3))
    numbers = (sizes * rng.choice([-1, 1], (600, 3))).tolist()
    rows = [
        [f"{a:.{m}f}", str(rng.choice(["", "a walk"])), f"{b:.{n}f}", "unused", f"{c:.0f}"]
        for (a, b, c), (m, n, _) in zip(numbers, places, strict=True)
    ]
    kinds = [bulk.NUMBER, bulk.TEXT, bulk.NUMBER, bulk.UNUSED, bulk.NUMBER]
    columns = bulk._load_decimals([";".join(row) for row in rows], ";", kinds)
    assert columns[1] == [row[1] for row in rows]
    for index in (0, 2, 4):
        assert columns[index].tobytes() == np.array([float(row[index]) for row in rows]).tobytes()
    rows[rng.integers(600)][2] = str(rng.choice(["1.5e3", "1.2 ", "-.5", "1.-2", "", "1.2.3", "x.1"]))
    assert bulk._load_decimals([";".join(row) for row in rows], ";", kinds) is None


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize("epoch_s", [None, 1.8e9])
def test_each_json_line_is_its_event_s_record(is_live, epoch_s):
    events = Found([replace(simulate([("sitting", 30), ("walking", 10)]), epoch_s=epoch_s)]).events
    predictions, counts = [event for event in events if isinstance(event, Prediction)], []
    for prediction, own in zip(
        predictions[5:], [1, True, 1.0, np.ones(2), np.ones(2), counts, counts], strict=False
    ):
        prediction.measures["own"] = own
    lines, expected = JsonLines(stream := io.StringIO(), is_live), []
    for event in events:
        counts.append(1)
        lines.emit(event)
        expected += [json.dumps(event.as_record())] * event.is_printed
    assert (stream.getvalue().splitlines() == expected) == is_live
    lines.observe(Samples.of(0, [0, 0, 9.8]))
    assert stream.getvalue().splitlines() == expected


@pytest.mark.parametrize("rows", [1, 2, 7, 8])
def test_the_medians_are_numpy_s(rows):
    values = np.random.default_rng(rows).normal(size=(rows, 3))
    values[0, 2] = np.nan
    np.testing.assert_array_equal(median_of_rows(values), np.median(values, axis=0))
    assert median(values[:, 0].tolist()) == median_of_rows(values[:, 0]) == np.median(values[:, 0])
