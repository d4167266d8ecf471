from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from edge_har import EdgeHarError, Recogniser
from edge_har.adapt.profile_store import Profile, decode, encode
from edge_har.sensors.simulator import simulate
from edge_har.signal.samples import ACC
from edge_har.teaching.lessons import MAX_KEPT_S, duration_s

POSTURES = {"standing": "still", "sitting": "sitting", "lying": "lying"}  # as the simulator names them


def taught(*labels, **options):
    recogniser = Recogniser(**options)
    for label in labels:
        recogniser.teach(label, simulate([(POSTURES.get(label, label), 10)]))
    return recogniser


def settled(recogniser, samples):
    """For each simulated activity, the predictions well inside it."""
    found = {}
    for prediction in recogniser.push(samples):
        first, last = samples.labels[samples.t_s.searchsorted([prediction.t_s - 4, prediction.t_s - 0.1])]
        if first == last:
            found.setdefault(last, []).append(prediction)
    return found


def usual(recogniser, samples):
    found = settled(recogniser, samples)
    return {name: Counter(p.label for p in each).most_common(1)[0][0] for name, each in found.items()}


def turned(samples, seed):
    turn = np.linalg.qr(np.random.default_rng(seed).standard_normal((3, 3)))[0]
    values = samples.values.reshape(-1, 3) @ (turn * np.linalg.det(turn)).astype(np.float32)
    return replace(samples, values=values.reshape(samples.values.shape))


def routine(*activities, **options):
    return simulate([(activity, 14) for activity in activities], **options)


@pytest.mark.parametrize("seed", range(3))
def test_a_new_movement_is_known_any_way_round_and_the_rest_are_untouched(seed):
    samples = turned(routine("walking", "squatting", "still", "running"), seed)
    assert usual(taught("squatting"), samples) == {name: name for name in set(samples.labels)}


def test_a_known_label_is_corrected_and_can_be_forgotten():
    recogniser, samples = Recogniser(), routine("cycling")
    recogniser.teach("Upstairs", simulate([("cycling", 10)]))
    assert usual(recogniser, samples) == {"cycling": "upstairs"}
    recogniser.forget("upstairs")
    assert usual(recogniser, samples) == {"cycling": "cycling"}


@pytest.mark.parametrize("lesson_has_gyro", [True, False])
def test_a_lesson_serves_a_sensor_with_or_without_a_gyro(lesson_has_gyro):
    recogniser = Recogniser()
    recogniser.teach("squats", simulate([("squatting", 10)], gyro=lesson_has_gyro))
    assert usual(recogniser, routine("squatting", gyro=not lesson_has_gyro)) == {"squatting": "squats"}


def test_postures_are_named_at_once_and_believed_after_a_walk():
    before = settled(taught(*POSTURES), routine("lying", "still"))
    assert {(p.label, p.confidence < 0.5) for p in before["lying"][2:]} == {("lying", True)}
    after = settled(taught(*POSTURES), routine("walking", "lying"))
    assert {(p.label, p.confidence > 0.8) for p in after["lying"][2:]} == {("lying", True)}


@pytest.mark.parametrize("walk_was_taught", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_a_turned_sensor_never_gives_a_confident_wrong_posture(seed, walk_was_taught):
    recogniser = taught(*POSTURES, *["walking"] * walk_was_taught)
    unwalked = settled(recogniser, turned(routine("still", "lying", "sitting"), seed))
    walked = settled(recogniser, turned(routine("walking", "still", "lying"), seed))
    for label, activity in POSTURES.items():
        wrong = set(POSTURES) - {label}
        assert not [
            p
            for p in unwalked[activity] + walked.get(activity, [])
            if p.label in wrong and p.confidence > 0.5
        ]
    if walk_was_taught:
        assert (walked["still"][-1].label, walked["lying"][-1].label) == ("standing", "lying")


def test_a_posture_is_not_bound_to_the_mounting_of_an_earlier_run():
    yesterday, today = taught("squatting"), Recogniser()
    yesterday.push(turned(routine("walking"), 1))
    today.restore(yesterday.state())
    today.teach("lying", simulate([("lying", 10)]))
    assert usual(today, routine("walking", "lying"))["lying"] == "lying"


def test_lessons_outlive_the_model_and_edtn():
    state = taught("squatting").state()
    model = replace(Recogniser().model, checksum="another")
    recogniser = Recogniser(model, settings={"edtn_strength": 1})
    recogniser.restore(state)
    assert usual(recogniser, routine(*["walking", "running"] * 5, "squatting"))["squatting"] == "squatting"


def test_a_look_alike_is_pointed_out():
    recogniser = taught("squatting", "lying")
    assert recogniser.teach("bends", simulate([("squatting", 10)])).resembles == "squatting"
    assert recogniser.teach("resting", simulate([("lying", 10)])).resembles == "lying"
    assert recogniser.teach("jogging", simulate([("running", 10)])).resembles == "running"
    assert recogniser.teach("standing", simulate([("still", 10)])).resembles is None


def test_a_long_recording_is_sampled_from_end_to_end():
    recogniser = Recogniser()
    lesson = recogniser.teach("squats", simulate([("squatting", 1200)], rate_hz=25))
    kept = recogniser.state().lessons[0].samples
    assert lesson.seconds == pytest.approx(1200, abs=1)
    assert duration_s(kept) <= MAX_KEPT_S
    assert np.ptp(kept.t_s) > 1100
    assert usual(recogniser, routine("squatting")) == {"squatting": "squats"}


@pytest.mark.parametrize("fault", ["short", "stuck", "no acceleration"])
def test_a_useless_lesson_is_refused_and_changes_nothing(fault):
    recogniser, samples = Recogniser(), simulate([("squatting", 10)], gyro=False)
    samples = {
        "short": samples[:100],
        "stuck": replace(samples, values=samples.values * 0 + samples.values[0]),
        "no acceleration": replace(samples, channels=tuple(f"m{name}" for name in ACC)),
    }[fault]
    with pytest.raises(EdgeHarError, match="Nothing was learnt about squats"):
        recogniser.teach("squats", samples)
    assert "squats" not in recogniser.labels
    assert not recogniser.state().lessons


@pytest.mark.parametrize("spell", [str.upper, lambda label: label[::-1]])
def test_nothing_hangs_on_how_labels_are_spelt(spell):
    plain = taught(*POSTURES, "walking", "squatting")
    manifest = plain.model.manifest
    roles = {spell(label): role for label, role in manifest.roles.items()}
    manifest = replace(manifest, labels=tuple(map(spell, manifest.labels)), roles=roles)
    renamed = Recogniser(replace(plain.model, manifest=manifest))
    for lesson in plain.state().lessons:
        needs_role = lesson.label in ("standing", "sitting") and spell is not str.upper
        renamed.teach(spell(lesson.label), lesson.samples, lesson.label if needs_role else None)
    renamed.restore(decode(encode(Profile(renamed.state())), "stored").state)
    samples = turned(routine("walking", "still", "sitting", "lying", "squatting", "running", "walking"), 0)
    expected = [{spell(k): v for k, v in p.probabilities.items()} for p in plain.push(samples)]
    assert [p.probabilities for p in renamed.push(samples)] == expected
