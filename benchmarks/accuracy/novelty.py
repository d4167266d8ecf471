"""What the model says about movement that it was never trained on."""

from collections.abc import Sequence

import numpy as np

from benchmarks.accuracy.repetitions import gym
from benchmarks.accuracy.situations import dataset
from benchmarks.accuracy.streams import TUNING, Group, People, scored
from benchmarks.accuracy.unseen_models import model_without
from benchmarks.reference_data import reference_path
from edge_har.model.file import Model
from edge_har.recogniser import Recogniser
from edge_har.signal.samples import Samples
from edge_har_export.datasets import load_dataset
from edge_har_export.datasets.dataset import Recording, label_runs
from edge_har_export.evaluation.tables import Table
from edge_har_export.training.corpus import Source
from edge_har_export.training.pipeline import train
from edge_har_export.training.plan import Plan

LOW_CONFIDENCE = 0.7
_MACHINES = ("stepper", "cross trainer")
_LYING_DOWN_AND_GETTING_UP = ("stand to lie", "lie to stand", "sit to lie", "lie to sit")


def novelty(model: Model, people: People) -> Table:
    rows = [_row("lying down and getting up", _answers(model, people.waist, _LYING_DOWN_AND_GETTING_UP))]
    for machine in _MACHINES:
        groups = [(model_without(person), Group("", "dsads", (person,))) for person in people.dsads]
        rows.append(
            _row(machine, [one for unseen, group in groups for one in _answers(unseen, group, [machine])])
        )
    outcomes = scored(model, people.waist.wearings(), "stream").outcomes
    known = [
        pair for o in outcomes for pair in zip(o.predicted[o.scored], o.confidence[o.scored], strict=True)
    ]
    rows.append(_row("for comparison: known activities", known))
    heading = ["", "`other`", f"confidence below {LOW_CONFIDENCE}", "either"]
    return Table("Activities left out of training: % of predictions", heading, rows)


def own_novelty(_: Model, people: People) -> Table:
    """Models of five lifts and rest, on other people's lifts and on wrists outside the gym."""
    everyone = load_dataset(reference_path("data/gym"), list(gym())[people is not TUNING :: 2])
    lifts = [one for one in sorted(everyone.activities) if one != "rest"]
    known = [*lifts[::3], "rest"]
    outside = [one for one in dataset("everyday").recordings if one.placement.endswith("wrist")]
    rows = []
    for count in (1, 4):
        trainers = everyone.people[:count]
        source = Source(everyone.only(trainers), {label: (label,) for label in known})
        model, others = train([source], Plan(steps=400)).model, everyone.without(trainers).recordings
        for title, bouts in (
            ("outside the gym", [one.samples for one in outside]),
            ("other lifts", _bouts(others, lifts[1::3] + lifts[2::3])),
            ("for comparison: its own lifts", _bouts(others, lifts[::3])),
        ):
            said = [p for bout in bouts for p in Recogniser(model).push(bout)]
            unsure = [p.confidence < LOW_CONFIDENCE for p in said if p.label != "rest"]
            shares = len(unsure) / len(said), np.mean(unsure)
            rows.append([str(count), title, *(f"{100 * share:.0f}" for share in shares)])
    heading = ["people in training", "", "called a lift", f"of those, confidence below {LOW_CONFIDENCE}"]
    return Table("A model of five lifts and rest: % of predictions", heading, rows)


def _bouts(recordings: Sequence[Recording], activities: Sequence[str]) -> list[Samples]:
    return [
        recording.samples[rows]
        for recording in recordings
        for activity, rows in label_runs(recording.labels)
        if activity in activities
    ]


def _answers(model: Model, group: Group, activities: Sequence[str]) -> list[tuple[str, float]]:
    """Label and confidence for each window that lies within one of these activities."""
    bouts = _bouts(group.dataset.recordings, activities)
    return [(p.label, p.confidence) for bout in bouts for p in Recogniser(model).push(bout)]


def _row(name: str, answers: list[tuple[str, float]]) -> list[str]:
    other = np.array([label == "other" for label, _ in answers])
    unsure = np.array([confidence < LOW_CONFIDENCE for _, confidence in answers])
    return [name, *(f"{100 * flags.mean():.0f}" for flags in (other, unsure, other | unsure))]
