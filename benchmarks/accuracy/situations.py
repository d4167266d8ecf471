"""Fifteen everyday situations, and the streams that they are scored on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from benchmarks.accuracy.unseen_models import FOLDS
from benchmarks.reference_data import reference_path
from edge_har.sensors import open_file
from edge_har.signal.samples import Samples
from edge_har_export.datasets import load_dataset
from edge_har_export.datasets.dataset import Classes, Dataset, Recording
from edge_har_export.evaluation.wearing import Wearing, generator_for, random_rotation, rotate, splice

SETS = ("selfback", "sp-sw-har", "oxford-steps", "everyday")
WALKING, GAITS = ("walking",), ("walking", "upstairs", "downstairs", "running", "cycling", "jumping")
QUIET = ("quiet", "sitting", "standing", "lying")
_FIRST_S, _BETWEEN_S = 60.0, 5.0


@dataclass(frozen=True)
class Situation:
    title: str
    dataset: str
    placements: Sequence[str]
    activities: Sequence[str] = WALKING
    right: Classes = WALKING
    older: bool = False

    def covers(self, name: str, wearing: Wearing) -> bool:
        is_of_age = not self.older or wearing.person.endswith("-older")
        return name == self.dataset and wearing.placement in self.placements and is_of_age


SITUATIONS = (
    Situation("Slow walk, thigh", "selfback", ["thigh"], ["walk_slow"]),
    Situation("Slow walk, wrist", "selfback", ["wrist"], ["walk_slow"]),
    Situation("Brisk walk, wrist", "selfback", ["wrist"], ["walk_mod", "walk_fast"]),
    Situation("Upstairs, wrist", "selfback", ["wrist"], ["upstairs"], ("upstairs",)),
    Situation("Downstairs, wrist", "selfback", ["wrist"], ["downstairs"], ("downstairs",)),
    Situation("Short walks with turns, pocket", "sp-sw-har", ["pocket"]),
    Situation("Short walks with turns, wrist", "sp-sw-har", ["wrist"]),
    Situation("Phone in a hand, purse or back pocket", "oxford-steps", ["hand", "purse", "back pocket"]),
    Situation("Walking at 60-75, waist", "everyday", ["sisfall-waist"], older=True),
    Situation(
        "Jogging at 60-75, waist", "everyday", ["sisfall-waist"], ["running"], ("running",), older=True
    ),
    Situation("Walking at 77-95, wrist", "everyday", ["weda-fall-wrist"], older=True),
    Situation("Indoor walk, chest or waist", "everyday", ["umafall-chest", "umafall-waist"]),
    Situation("Indoor walk, ankle", "everyday", ["umafall-ankle"]),
    Situation("Walking, foot or shin", "everyday", ["hugadb-right-foot", "hugadb-right-shin"]),
    Situation("Daily tasks, lower back", "everyday", ["mobilise-lower-back"]),
)
GUARDS = (
    Situation("Upstairs, thigh", "selfback", ["thigh"], ["upstairs"], ("upstairs",)),
    Situation("Downstairs, thigh", "selfback", ["thigh"], ["downstairs"], ("downstairs",)),
)


@cache
def dataset(name: str) -> Dataset:
    """`everyday` is folders SET-PLACEMENT/PERSON of recordings. Its placements are the folders' names."""
    root = reference_path(f"data/{name}")
    if name != "everyday":
        return load_dataset(root)
    recordings = []
    for path in sorted(root.glob("*/*/*.csv")):
        with open_file(path) as source:
            recordings.append(
                Recording(path.parent.name, path.stem, Samples.join(list(source)), path.parts[-3])
            )
    return Dataset(name, recordings=recordings)


def unseen(name: str, fold: int) -> Dataset:
    """The people of a fold. Those of `everyday` alternate between the two, but for a set's only person."""
    everyone = dataset(name)
    if name != "everyday":
        return everyone.only(FOLDS[fold][name])

    def group_of(recording: Recording) -> tuple[str, bool]:
        return recording.placement.split("-")[0], recording.person.endswith("-older")

    def is_in(recording: Recording) -> bool:
        people = sorted({one.person for one in groups[group_of(recording)]})
        return len(people) == 1 or people.index(recording.person) % 2 == list(FOLDS).index(fold)

    groups: dict[tuple[str, bool], list[Recording]] = {}
    for recording in everyone.recordings:
        groups.setdefault(group_of(recording), []).append(recording)
    return replace(everyone, recordings=list(filter(is_in, everyone.recordings)))


def streams(people: Dataset) -> Iterator[Wearing]:
    """For each person and placement: the first minute of each recording, shuffled, with gaps, and turned."""
    groups: dict[tuple[str, str], list[Recording]] = {}
    for recording in people.recordings:
        groups.setdefault((recording.person, recording.placement), []).append(recording)
    for (person, placement), recordings in groups.items():
        rng = generator_for(0, person, placement)
        rotation, wholes = (
            random_rotation(rng),
            [recordings[i].samples for i in rng.permutation(len(recordings))],
        )
        firsts = [whole[: int(whole.t_s.searchsorted(whole.t_s[0] + _FIRST_S))] for whole in wholes]
        yield Wearing(
            person, placement, splice([rotate(first, rotation) for first in firsts], _BETWEEN_S), []
        )
