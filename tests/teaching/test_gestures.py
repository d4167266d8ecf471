import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_har import open_run
from edge_har.analysers.moves import Moves
from edge_har.errors import EdgeHarError
from edge_har.events import End
from edge_har.fusion.recogniser import BodyRecogniser
from edge_har.moves import Gesture
from edge_har.recogniser import Recogniser
from edge_har.sensors.simulator import simulate
from edge_har.session.lesson import learn, start_lesson
from edge_har.signal.samples import NO_SAMPLES, Samples
from tests.cli.commands import (
    DEADLINE_S,
    edge_har,
    refusal,
    running,
    started,
    succeed,
    wait_for,
    write_recording,
)
from tests.teaching.hand import flicks, making, worn_by

NAMES = ["flick", "circle", "shake", "back", "flick", "flick", "circle"]
TAUGHT = [name for name in NAMES if name != "shake"]


@pytest.fixture(scope="module")
def taught():
    recogniser = Recogniser()
    for seed, name in enumerate(["flick", "circle", "back"]):
        report = recogniser.teach_gesture(name, making([name] * 5, seed)[0])
        assert (report.takes, report.doubt, report.resembles) == (5, None, None)
    return recogniser


def spotted(recogniser, samples, size=10**6):
    moves = Moves(recogniser)
    blocks = (samples[start : start + size] for start in range(0, len(samples), size))
    return [one for block in blocks for one in moves.push(block, [])] + moves.push(NO_SAMPLES, [End(0, None)])


@pytest.mark.parametrize(("pace", "tilt_deg", "every"), [(1, 0, 1), (0.75, 25, 1), (1.3, -25, 1), (1, 0, 3)])
def test_each_gives_one_event_within_half_a_second_however_it_varies(taught, pace, tilt_deg, every):
    samples, ends_s = making(NAMES, 7, pace=pace, tilt_deg=tilt_deg)
    found = spotted(taught, samples[::every])
    assert [one.label for one in found] == TAUGHT
    ends_s = [end_s for name, end_s in zip(NAMES, ends_s, strict=True) if name in TAUGHT]
    assert all(0 < one.t_s - end_s < 0.45 for one, end_s in zip(found, ends_s, strict=True))


@settings(max_examples=8, deadline=None)
@given(st.integers(1, 300))
def test_blocks_change_nothing(taught, size):
    samples = making(NAMES[:3], 7)[0]
    assert [(one.t_s, one.label) for one in spotted(taught, samples, size)] == [
        (one.t_s, one.label) for one in spotted(taught, samples)
    ]


def test_a_live_run_is_asked_for_samples_soon_enough(taught):
    (samples, ends_s), moves, start, late_s = making(["flick"] * 4, 9), Moves(taught), 0, []
    while start < len(samples):
        end = max(int(samples.t_s.searchsorted(moves.next_t_s)), start) + 1 if start else 1
        late_s += [samples[:end].t_s[-1] - ends_s[len(late_s)] for _ in moves.push(samples[start:end], [])]
        start = end
    assert len(late_s) == 4
    assert max(late_s) < 0.5


def test_gaps_bad_values_and_the_end_of_the_stream_lose_none(taught):
    samples, ends_s = making(["flick", "circle"], 3)
    samples.values[10] = np.nan
    t_s = samples.t_s + 3600 * (samples.t_s > ends_s[0] + 0.1)
    cut = replace(samples, t_s=t_s)[: round(50 * ends_s[1]) + 2]
    assert [one.label for one in spotted(taught, cut)] == ["flick", "circle"]


def test_daily_life_gives_none(taught):
    bouts = [(name, 8) for name in ("still", "walking", "running", "sitting", "jumping", "still", "lying")]
    assert spotted(taught, simulate(bouts)) == []


def test_a_live_lesson_shows_each_take_and_ends_after_the_fifth():
    (samples, ends_s), cuts, shown = making(["circle"] * 8), [], {}
    lesson = start_lesson(lambda _, cut, **__: cuts.append(cut) or "Learnt", "circle", None, 0.5, None, True)
    for start in range(0, len(samples), 5):
        lesson.push(samples[start : start + 5])
        shown.setdefault(lesson.progress.takes, samples.t_s[start])
    assert (list(shown), lesson.progress.phase) == ([0, 1, 2, 3, 4, 5], "done")
    assert all(0 < shown[take] - end_s < 1 for take, end_s in enumerate(ends_s[:5], 1))
    assert Recogniser().teach_gesture("circle", cuts[0]).takes == 5


def test_an_odd_take_is_named_and_left_out():
    report = Recogniser().teach_gesture("circle", making(["circle", "shake", *["circle"] * 3])[0])
    assert (report.takes, report.doubt) == (4, "Take 2 is unlike the rest, and was left out.")


def test_a_twin_is_named():
    recogniser = Recogniser()
    recogniser.teach_gesture("circle", making(["circle"] * 5)[0])
    assert recogniser.teach_gesture("ring", making(["circle"] * 5, 1)[0]).resembles == "circle"
    assert recogniser.teach_gesture("CIRCLE", making(["circle"] * 5, 2)[0]).label == "circle"


@pytest.mark.parametrize(
    ("label", "samples", "reason"),
    [
        ("wave", making(["flick"] * 2)[0], "3 takes or more"),
        ("wave", simulate([("walking", 20)]), "3 takes or more"),
        ("wave", making(["flick", "circle", "shake", "back"])[0], "unlike each other"),
        ("wave", Samples.of([0, 1], [[0, 0], [0, 0]], ["a", "b"]), "3 takes or more"),
        ("Walking", making(["flick"] * 5)[0], "name of an activity"),
    ],
)
def test_a_bad_lesson_is_refused(label, samples, reason):
    with pytest.raises(EdgeHarError, match=reason):
        Recogniser().teach_gesture(label, samples)


def test_a_plain_lesson_that_is_given_a_gesture_says_so():
    with pytest.raises(EdgeHarError, match="--gesture"):
        Recogniser().teach("flick", making(["flick"] * 5)[0])
    assert "--gesture" in Recogniser().teach("flick", making(["flick"], pause_s=15)[0]).doubt


def test_the_command_line_teaches_finds_and_undoes(tmp_path):
    lesson = write_recording(tmp_path / "lesson.csv", making(["flick"] * 5)[0])
    later = write_recording(tmp_path / "later.csv", making(NAMES, 5)[0])
    place = "--wearer", "ann", "--state-dir", tmp_path
    assert "from 5 takes" in succeed("teach", "flick", "--gesture", "--file", lesson, *place)
    lines = [json.loads(line) for line in succeed("run", "--file", later, *place).splitlines()]
    gestures = [line for line in lines if line["type"] == "gesture"]
    assert [list(line) for line in gestures] == [["type", "t", "time", "label", "confidence"]] * 3
    assert [line["t"] for line in lines] == sorted(line["t"] for line in lines)
    assert "flick" in succeed("teach", "--undo", *place)
    assert not [x for x in open_run(file=later, wearer="ann", state_dir=tmp_path) if isinstance(x, Gesture)]


def test_of_several_sensors_the_one_that_moves_is_taught_and_watched(tmp_path):
    names = ["flick"] * 7 + ["circle", "flick"]
    wrist = making(names, pause_s=2)[0]
    hip = replace(wrist, values=np.random.default_rng(0).normal([0, 9.8, 0], 0.03, wrist.values.shape))
    channels = [f"{name}_a{axis}" for name in ("hip", "wrist") for axis in "xyz"]
    both = Samples.of(wrist.t_s, np.hstack([hip.values, wrist.values]), channels)
    recogniser, found = BodyRecogniser(), []
    lesson, moves = start_lesson(partial(learn, recogniser), "flick", None, 0, None, True), Moves(recogniser)
    for start in range(0, len(both), 10):
        found += moves.push(both[start : start + 10], [])
        lesson.push(both[start : start + 10])
    assert "from 5 takes" in lesson.progress.detail
    assert [one.label for one in found] == ["flick"] * 3


def test_a_running_edge_har_takes_cancels_and_undoes_a_lesson(tmp_path, monkeypatch):
    place = "--state-dir", tmp_path
    with worn_by(monkeypatch, flicks(8, 0)) as port, running("run", "--device", port.path, *place) as run:
        run.wait_since(0, type="prediction")
        assert "No lesson is under way" in refusal("teach", "--cancel", *place)
        with started("teach", "wave", "--countdown", 500, *place) as waiting:
            wait_for(lambda: edge_har("teach", "--cancel", *place).returncode == 0)
            assert waiting.wait(DEADLINE_S) == 1
        assert "Learnt the gesture" in succeed("teach", "flick", "--gesture", *place)
        assert run.wait_for(type="gesture")["label"] == "flick"
        assert "flick" in succeed("wearer", "undo", *place)
        assert "no lesson to undo" in refusal("teach", "--undo", *place)
