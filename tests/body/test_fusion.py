"""One answer from several sensors, and what they are taught."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_har import EdgeHarError, Recogniser, Samples, load_model, open_run
from edge_har.adapt.profile_store import Profile, decode, encode
from edge_har.analysers.moves import Moves
from edge_har.fusion.recogniser import BodyRecogniser
from edge_har.fusion.vote import vote
from edge_har.sensors.simulator import simulate
from edge_har.session.lesson import learn, start_lesson
from edge_har.signal.samples import ACC, GYRO
from tests.body.wearer import blanked, labels_between, model_for, sensors, side_by_side
from tests.cli.commands import write_recording
from tests.teaching.hand import making

MODEL = load_model()
PAIR = sensors("wrist", "thigh", plan=[("walking", 14), ("running", 10)], rate_hz=25)


def replay(recogniser, samples, size=10_000):
    blocks = (samples[at : at + size] for at in range(0, len(samples), size))
    return [one for block in blocks for one in recogniser.push(block)] + recogniser.flush()


def test_one_named_sensor_gives_the_answers_that_it_gives_unnamed():
    alone = replay(Recogniser(MODEL), PAIR["wrist"])
    named = replay(BodyRecogniser(MODEL), side_by_side({"left": PAIR["wrist"]}))
    for one, other in zip(alone, named, strict=True):
        assert other.probabilities == pytest.approx(one.probabilities, abs=2e-3)


@settings(max_examples=10)
@given(st.floats(0, 18), st.floats(0.1, 9), st.integers(3, 200), st.sampled_from(["stream", "oftta"]))
def test_any_dropout_leaves_one_label_a_hop_and_both_sensors_in_step(start_s, away_s, size, adapt):
    body = side_by_side(PAIR | {"thigh": blanked(PAIR["thigh"], start_s, start_s + away_s)})
    found = replay(BodyRecogniser(MODEL, adapt=adapt, batch=7), body, size)
    np.testing.assert_allclose([one.t_s for one in found], 2.68 + np.arange(22), atol=1e-3)
    for one in found:
        assert len(one.views) == 2 or start_s - 0.1 < one.t_s < start_s + away_s + 3.8
        assert np.ptp([view.window.t_s for view in one.views.values()]) < 1e-6


@given(st.lists(st.lists(st.floats(1e-6, 1), min_size=4, max_size=4), min_size=1, max_size=5), st.booleans())
def test_a_vote_is_a_distribution_that_keeps_a_unanimous_choice(rows, is_taught):
    labels = "abcd"
    ballots = [dict(zip(labels, np.divide(row, sum(row)), strict=True)) for row in rows]
    shares = vote(ballots, labels[: 3 if is_taught else 4], labels)
    assert sum(shares.values()) == pytest.approx(1)
    assert min(shares.values()) >= 0
    for label in labels:
        assert shares[label] > 0.5 or not all(ballot[label] > 0.55 for ballot in ballots)


def test_sensors_that_were_left_on_a_table_do_not_outvote_the_worn_one():
    table = sensors("hip", "ankle", plan=[("sitting", 24)], rate_hz=25)
    found = replay(BodyRecogniser(MODEL), side_by_side({"wrist": PAIR["wrist"]} | table))
    assert labels_between(found, 6, 14) == {"walking"}
    assert labels_between(found, 18, 24) == {"running"}
    assert found[-1].unheard == dict.fromkeys(table, "lies still while the others move")


def test_the_body_is_worn_while_any_sensor_is(tmp_path):
    t_s = np.arange(0, 3700, 0.1)
    values = np.random.default_rng(0).normal([0, 0, 9.8] * 2, 0.02, (len(t_s), 6))
    states = []
    for stirs in (False, True):
        values[:, 3:5] += stirs * (t_s % 600 < 3)[:, None] * np.sin(4 * t_s)[:, None]
        body = Samples.of(t_s, values, [f"{name}_{axis}" for name in ("thigh", "wrist") for axis in ACC])
        events = open_run(file=write_recording(tmp_path / "night.csv", body))
        states.append({event.state for event in events if event.type == "status"})
    assert states == [{"not_worn"}, {"ok"}]


def test_a_stuck_sensor_loses_its_say():
    stuck = replace(PAIR["thigh"], values=np.tile(PAIR["thigh"].values[7], (len(PAIR["thigh"]), 1)))
    recogniser = BodyRecogniser(MODEL)
    found = replay(recogniser, side_by_side(PAIR | {"thigh": stuck}))
    assert (found[-1].label, found[-1].unheard) == ("running", {"thigh": "repeats one reading"})
    assert recogniser.quality == "ok"


def exercise(plan, seed):
    """One sensor moves, and the other stands by."""
    rest = simulate([("still", sum(seconds for _, seconds in plan))], 25, seed=seed + 1)
    return side_by_side({"hip": rest, "knee": simulate(plan, 25, seed=seed)})


def test_a_lesson_is_one_lesson_for_the_sensors_that_took_part_and_is_kept():
    teacher = BodyRecogniser(MODEL)
    teacher.teach("squat", exercise([("squatting", 12)], 0))
    replay(teacher, exercise([("still", 8)], 0))
    (lesson,) = teacher.lessons
    assert lesson.samples.channels == tuple(f"knee_{axis}" for axis in ACC + GYRO)
    state = decode(encode(Profile(teacher.state())), "It").state
    (later := BodyRecogniser(MODEL)).restore(state)
    assert later.learnt() == teacher.learnt()
    assert later.learnt().seen_s["still"] > 3
    found = replay(later, exercise([("still", 10), ("squatting", 14)], 0))
    assert (labels_between(found, 0, 10), labels_between(found, 15, 24)) == ({"still"}, {"squat"})
    later.forget("squat")
    assert "squat" not in later.labels
    assert not later.members["knee"].recogniser.lessons


def test_a_lesson_for_several_is_carried_through_a_run_with_one():
    teacher, single = BodyRecogniser(MODEL), BodyRecogniser(MODEL)
    teacher.teach("squat", exercise([("squatting", 12)], 0))
    single.restore(teacher.state())
    assert list(replay(single, PAIR["wrist"])[-1].probabilities) == list(MODEL.manifest.labels)
    assert teacher.state().arrays.keys() <= single.state().arrays.keys()
    assert len(single.state().lessons) == 1


def test_a_model_of_one_fixed_mounting_is_not_run_on_each_of_several():
    with pytest.raises(EdgeHarError, match=r"reads one, worn as in training.*wrist, thigh"):
        BodyRecogniser(model_for(ACC + GYRO), adapt="off").push(side_by_side(PAIR))


def gesturing(count, seed):
    hand = making(["circle"] * count, seed)[0]
    rest = simulate([("still", hand.t_s[-1] + 1)], gyro=False)[: len(hand)]
    return {"hip": rest, "wrist": hand}


def test_a_gesture_is_taught_to_the_sensor_that_makes_it_and_outlasts_its_dropout():
    recogniser, body = BodyRecogniser(MODEL), side_by_side(gesturing(7, 0))
    lesson = start_lesson(partial(learn, recogniser), "circle", None, 0.5, None, True)
    for at in range(0, len(body), 10):
        lesson.push(body[at : at + 10])
    assert lesson.progress.detail.startswith("Learnt the gesture circle from 5 takes")
    each, moves = gesturing(4, 1), Moves(recogniser)
    body = side_by_side(each | {"wrist": blanked(each["wrist"], 3.9, 6.4)})
    found = [one for at in range(0, len(body), 10) for one in moves.push(body[at : at + 10], [])]
    assert [one.label for one in found] == ["circle"] * 3
