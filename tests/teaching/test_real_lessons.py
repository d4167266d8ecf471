"""Lessons in real motion: what they take in, and what they cost the labels that were not taught."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.accuracy.teaching import MOVEMENTS, POSTURES, waist_pupils
from edge_har import EdgeHarError, Recogniser, Samples
from edge_har.model.file import load_model
from edge_har.signal.samples import ACC
from edge_har_export.datasets import load_dataset
from edge_har_export.evaluation.wearing import rotate, splice

MODEL = load_model()


@pytest.fixture(scope="module")
def pupils(reference):
    return list(waist_pupils(MODEL, load_dataset(reference("data/hapt"), range(1, 5))))


@pytest.fixture(scope="module")
def wrists(reference):
    """For each person, a minute of each activity."""
    folder = reference("data/selfback") / "raw/9_class/wrist50"
    names = {"walking": "walk_mod"} | {
        name: name for name in ("upstairs", "downstairs", "sitting", "standing")
    }

    def read(path):
        acc_g = np.loadtxt(path, delimiter=",", skiprows=101, usecols=(1, 2, 3), max_rows=2500)
        return Samples.of(np.arange(len(acc_g)) / 50, 9.81 * acc_g)

    people = sorted(set.intersection(*({p.name for p in (folder / n).iterdir()} for n in names.values())))
    found = [{label: read(folder / name / person) for label, name in names.items()} for person in people[:14]]
    return [person for person in found if min(map(len, person.values())) > 2000]


def joined(*parts):
    return replace(Samples.join(splice(parts)), labels=None)


def recalls(people, taught):
    """Of each movement in per cent, after ten seconds of lessons from before what is scored."""
    found = []
    for person in people:
        recogniser = Recogniser(MODEL)
        for label in taught:
            try:
                recogniser.teach(label, person[label][:500])
            except EdgeHarError:
                continue
        blocks = splice([person[label][1000:] for label in MOVEMENTS], 5)
        pairs = zip(MOVEMENTS, blocks, strict=True)
        found.append([np.mean([p.label == label for p in recogniser.push(block)]) for label, block in pairs])
    return dict(zip(MOVEMENTS, 100 * np.mean(found, axis=0), strict=True))


def test_a_lesson_at_the_wrist_costs_no_other_movement_more_than_a_point(wrists):
    before = recalls(wrists, [])
    for taught in (["standing", "sitting", "walking"], ["upstairs"], ["downstairs"]):
        after = recalls(wrists, taught)
        assert {label: after[label] for label in before if after[label] < before[label] - 1} == {}


def test_a_gait_under_a_new_name_is_still_learnt(pupils):
    recalled = []
    for pupil in pupils:
        outcome = pupil._replace(lessons={"descent": pupil.lessons["downstairs"]}).outcome()
        truth = np.array([classes[0] if classes else "" for classes in outcome.truth])
        recalled.append(np.mean(outcome.predicted[truth == "downstairs"] == "descent"))
        assert np.mean(outcome.predicted[truth == "walking"] == "descent") <= 0.01
    assert np.mean(recalled) > 0.4


@pytest.mark.parametrize("columns", [3, 6])
def test_several_activities_are_refused_and_nothing_is_kept(pupils, columns):
    for pupil in pupils:
        mixed = joined(*(pupil.lessons[label] for label in ("walking", "downstairs", "sitting")))
        recogniser = Recogniser(MODEL)
        with pytest.raises(EdgeHarError, match="several activities"):
            recogniser.teach("rowing", Samples.of(mixed.t_s, mixed.values[:, :columns]))
        assert (recogniser.labels, recogniser.state().lessons) == (MODEL.manifest.labels, [])


def test_getting_ready_is_trimmed_off(pupils):
    for pupil in pupils:
        rest, stairs = pupil.lessons["standing"], pupil.lessons["downstairs"]
        recogniser = Recogniser(MODEL)
        lesson = recogniser.teach("descent", joined(rest[:400], stairs, stairs, stairs, stairs))
        assert 3 < lesson.left_out_s < 12
        assert recogniser.state().lessons[0].samples.t_s[0] > 3
        assert {p.label for p in recogniser.push(rest)} == {"still"}


def test_rows_that_bear_the_label_are_the_lesson(pupils):
    lessons = pupils[0].lessons
    mixed = Samples.join(splice([lessons[label] for label in MOVEMENTS + POSTURES]))
    recogniser = Recogniser(MODEL)
    assert recogniser.teach("Lying", mixed).seconds == pytest.approx(10, abs=0.1)
    assert np.array_equal(recogniser.state().lessons[0].samples.columns(ACC), lessons["lying"].columns(ACC))


def test_postures_are_guessed_but_not_believed_when_the_sensor_is_put_on_another_way(pupils):
    pupil = pupils[0]
    first, second = pupil.rest.blocks
    turned = rotate(second, np.diag([-1, -1, 1]).astype(np.float32))
    bouts = [
        bout for bout in pupil.rest.bouts if bout.start_s > second.t_s[0] and bout.classes[0] in POSTURES
    ]
    outcome = pupil._replace(rest=replace(pupil.rest, blocks=[first, turned], bouts=bouts)).outcome()
    assert outcome.correct[outcome.scored].mean() > 0.85
    assert np.median(outcome.confidence[outcome.scored]) < 0.5


def test_a_lesson_in_sitting_takes_no_more_than_a_point_from_standing_or_lying(reference):
    outcomes = [
        pupil.outcome(["sitting"])
        for pupil in waist_pupils(MODEL, load_dataset(reference("data/hapt"), [7, 9, 10]))
    ]
    for label in ("standing", "lying"):
        said = [
            x
            for one in outcomes
            for x, truth in zip(one.predicted, one.truth, strict=True)
            if truth == (label,)
        ]
        assert said.count("sitting") <= len(said) / 100
