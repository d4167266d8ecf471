import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_har import open_run
from edge_har.analysers.moves import Moves
from edge_har.analysers.moves.repetitions import Repetitions
from edge_har.events import End, Prediction, Status
from edge_har.moves import ExerciseSet, Repetition
from edge_har.recogniser import Recogniser
from edge_har.sensors.simulator import simulate
from edge_har.signal.samples import GRAVITY_MPS2, NO_SAMPLES, Samples
from tests.cli.commands import write_recording


def lifting(*sets, seconds=2.5, rest_s=12, seed=0):
    """Curls, as a wrist feels them, each at its own pace."""
    rng, rest = np.random.default_rng(seed), np.zeros(50 * rest_s)
    parts = [rest]
    for count in sets:
        lengths = (50 * seconds * rng.uniform(0.88, 1.12, count)).astype(int)
        parts += [*(1.1 - 1.1 * np.cos(np.linspace(0, 2 * np.pi, n)) for n in lengths), rest]
    angles = np.concatenate(parts)
    values = GRAVITY_MPS2 * np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    return Samples.of(np.arange(len(angles)) / 50, values + rng.normal(0, 0.1, values.shape))


@pytest.fixture(scope="module")
def state():
    recogniser = Recogniser()
    assert recogniser.teach("curl", lifting(8, rest_s=0)).repetitions == 8
    return recogniser.state()


def counted(state, samples, size=10**6, last=End(0, None)):  # noqa: B008
    recogniser = Recogniser()
    recogniser.restore(state)
    moves, blocks = Moves(recogniser), (samples[i : i + size] for i in range(0, len(samples), size))
    found = [one for block in blocks for one in moves.push(block, recogniser.push(block))]
    return found + moves.push(NO_SAMPLES, [last])


def sets_in(events):
    return [(one.label, one.repetitions) for one in events if isinstance(one, ExerciseSet)]


@pytest.mark.parametrize("seconds", [1.6, 2.5, 3.6])
def test_sets_are_counted_at_any_pace_with_a_line_for_each_repetition(state, seconds):
    found = counted(state, lifting(10, 4, 17, seconds=seconds, seed=1))
    assert sets_in(found) == [("curl", 10), ("curl", 4), ("curl", 17)]
    counts = [one.count for one in found if isinstance(one, Repetition)]
    assert counts == [*range(1, 11), *range(1, 5), *range(1, 18)]
    assert found[10].seconds == pytest.approx(10 * seconds, rel=0.1)
    assert found[5].t_s == pytest.approx(12 + 6 * seconds, abs=0.4 * seconds)


@settings(max_examples=5, deadline=None)
@given(st.integers(5, 900))
def test_blocks_change_nothing(state, size):
    samples = lifting(5, seed=2)
    assert counted(state, samples, size) == counted(state, samples)


@pytest.mark.parametrize("last", [End(0, None), Status(0, None, "no_data", "")])
def test_a_set_ends_with_the_stream(state, last):
    assert sets_in(counted(state, lifting(6, rest_s=0, seed=3), last=last)) == [("curl", 6)]


def test_a_dropout_does_not_split_a_set_and_a_turned_sensor_still_counts(state):
    samples = lifting(9, seed=4)
    kept = np.abs(samples.t_s - 20) > 0.3
    assert sets_in(counted(state, Samples.of(samples.t_s[kept], samples.values[kept]))) == [("curl", 9)]
    assert sets_in(counted(state, replace(samples, values=samples.values[:, [2, 0, 1]]))) == [("curl", 9)]


def test_gaits_and_single_movements_are_no_sets(state):
    assert counted(state, simulate([("walking", 30), ("running", 20), ("cycling", 20), ("still", 5)])) == []
    assert counted(state, lifting(1, 2, 1)) == []


@pytest.mark.parametrize(("label", "role"), [("walking", None), ("gehen", "walking")])
def test_a_taught_gait_is_not_counted(label, role):
    recogniser = Recogniser()
    assert recogniser.teach(label, simulate([("walking", 10)]), role).repetitions == 0
    assert counted(recogniser.state(), simulate([("walking", 20)])) == []


def test_a_trained_exercise_is_counted_with_no_lesson():
    samples, counter = lifting(9, 4, 12, seed=5), Repetitions([], ["curl"], Recogniser().model.manifest)
    times_s = np.arange(3, samples.t_s[-1])
    moves = [samples.values[int(50 * t_s) - 128 : int(50 * t_s)].std(axis=0).max() > 3 for t_s in times_s]
    labels = np.where(moves, "curl", "still").tolist()
    predictions = [Prediction(t_s, None, label, 1, {}) for t_s, label in zip(times_s, labels, strict=True)]
    found = sets_in(counter.push(samples, predictions) + counter.finish())
    assert [count for _, count in found] == pytest.approx([9, 4, 12], abs=1)


def test_a_run_prints_them_in_order(state, tmp_path):
    session = open_run(file=write_recording(tmp_path / "in.csv", lifting(5)))
    session.recogniser.restore(state)
    records = [event.as_record() for event in session]
    assert [record["t"] for record in records] == sorted(record["t"] for record in records)
    own = [list(record) for record in records if record["type"] in ("repetition", "set")]
    head = ["type", "t", "time", "label"]
    assert own == [[*head, "count"]] * 5 + [[*head, "repetitions", "seconds"]]


def test_with_nothing_taught_nothing_is_loaded(tmp_path):
    path = write_recording(tmp_path / "in.csv", lifting(3))
    program = f"import sys, edge_har; list(edge_har.open_run(file={str(path)!r})); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert "edge_har.analysers.moves" in loaded
    assert "edge_har.teaching.shapes" not in loaded
