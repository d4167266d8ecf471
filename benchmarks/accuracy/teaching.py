"""Ten seconds of each class, scored on the rest of the person's data."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy.streams import Group, People, altered
from benchmarks.accuracy.unseen_models import model_without
from edge_har.errors import EdgeHarError
from edge_har.model.file import Model
from edge_har.recogniser import Recogniser
from edge_har.signal.samples import Samples
from edge_har_export.datasets import dsads
from edge_har_export.datasets.dataset import Dataset, LabelMap
from edge_har_export.evaluation.replay import Outcome, replay
from edge_har_export.evaluation.scores import Scores
from edge_har_export.evaluation.tables import Table
from edge_har_export.evaluation.wearing import Wearing, generator_for, random_rotation, rotate, wearings

LESSON_S = 10.0
CONFIDENT = 0.5
POSTURES = ("sitting", "standing", "lying")
MOVEMENTS = ("walking", "upstairs", "downstairs")
_DSADS_CLASSES = [name for number, name in enumerate(dsads.ACTIVITIES, 1) if number not in (7, 8, 10, 11)]
_DSADS_UNITS = ("torso", "right_arm", "right_leg")


class Pupil(NamedTuple):
    model: Model
    lessons: dict[str, Samples]
    rest: Wearing  # in which nothing taught is scored

    def outcome(self, labels: Sequence[str] | None = None) -> Outcome:
        recogniser = Recogniser(self.model)
        for label in self.lessons if labels is None else labels:
            with suppress(EdgeHarError):  # a lesson that is refused counts as not learnt
                recogniser.teach(label, self.lessons[label])
        return replay(recogniser, self.rest)


def teaching(model: Model, people: People) -> Table:
    waist = list(waist_pupils(model, people.waist.dataset))
    limbs = [pupil for person in people.dsads for pupil in dsads_pupils(person)]
    six = Scores([pupil.outcome() for pupil in waist])
    turned = [_turned(pupil).outcome() for pupil in waist]
    rows = [
        (f"{people.waist.title}, six classes", six.accuracy),
        ("  its three movements", _share(six.outcomes, MOVEMENTS)),
        ("  its three postures", _share(six.outcomes, POSTURES)),
        ("DSADS, 15 classes, one unit", Scores([pupil.outcome() for pupil in limbs]).accuracy),
        ("strapped on another way: movements", _share(turned, MOVEMENTS)),
        ("  postures right", _share(turned, POSTURES)),
        (f"  postures wrong with confidence over {CONFIDENT}", _confidently_wrong(turned)),
        *((f"change for the others from teaching {label} alone", cost) for label, cost in costs(waist)),
    ]
    return Table("Teaching with 10 s a class", ["", "%"], [[name, f"{value:.1f}"] for name, value in rows])


def waist_pupils(model: Model, dataset: Dataset) -> Iterator[Pupil]:
    """Taught from the first bout of each class that is long enough, which is then not scored at all."""
    for stream in wearings(dataset, _as_is(POSTURES + MOVEMENTS), turn=True):
        lessons, bouts = {}, list(stream.bouts)
        whole = Samples.join(stream.blocks)
        for label in POSTURES + MOVEMENTS:
            alike = [bout for bout in bouts if bout.classes == (label,)]
            bout = max(alike, key=lambda bout: min(bout.end_s - bout.start_s, LESSON_S))
            lessons[label] = _between(whole, bout.start_s, min(bout.start_s + LESSON_S, bout.end_s))
            bouts.remove(bout)
        yield Pupil(model, lessons, replace(stream, bouts=bouts))


def dsads_pupils(person: int) -> Iterator[Pupil]:
    """Taught from the first ten seconds of each activity, which are cut from the stream."""
    dataset = Group("", "dsads", (person,)).dataset
    for unit in _DSADS_UNITS:
        chosen = [r for r in dataset.recordings if r.placement == unit and r.labels[0] in _DSADS_CLASSES]
        cut = round(LESSON_S * dsads.RATE_HZ)
        rest = replace(dataset, recordings=[replace(r, samples=r.samples[cut:]) for r in chosen])
        lessons = {r.labels[0]: r.samples[:cut] for r in chosen}
        yield Pupil(model_without(person), lessons, next(wearings(rest, _as_is(_DSADS_CLASSES))))


def costs(pupils: Sequence[Pupil]) -> Iterator[tuple[str, float]]:
    """For each label, the points that the other classes gain; an untaught posture is right as `still`."""

    def others(outcomes: Sequence[Outcome], label: str) -> float:
        return fmean(
            100
            * fmean(
                predicted == ("still" if truth[0] in POSTURES else truth[0])
                for predicted, truth in zip(one.predicted, one.truth, strict=True)
                if truth and truth[0] != label
            )
            for one in outcomes
        )

    untaught = [pupil.outcome([]) for pupil in pupils]
    for label in MOVEMENTS + POSTURES:
        yield label, others([pupil.outcome([label]) for pupil in pupils], label) - others(untaught, label)


def _turned(pupil: Pupil) -> Pupil:
    rotation = random_rotation(generator_for(1, pupil.rest.person))
    return pupil._replace(rest=altered([pupil.rest], lambda block: rotate(block, rotation))[0])


def _share(outcomes: Sequence[Outcome], labels: Sequence[str]) -> float:
    return 100 * float(np.concatenate([one.correct[_during(one, labels)] for one in outcomes]).mean())


def _confidently_wrong(outcomes: Sequence[Outcome]) -> float:
    wrong = [
        (~one.correct & np.isin(one.predicted, POSTURES) & (one.confidence > CONFIDENT))[
            _during(one, POSTURES)
        ]
        for one in outcomes
    ]
    return 100 * float(np.concatenate(wrong).mean())


def _during(outcome: Outcome, labels: Sequence[str]) -> list[bool]:
    return [bool(truth) and truth[0] in labels for truth in outcome.truth]


def _between(samples: Samples, start_s: float, end_s: float) -> Samples:
    return samples[slice(*samples.t_s.searchsorted((start_s, end_s)))]


def _as_is(labels: Sequence[str]) -> LabelMap:
    return {label: (label,) for label in labels}
