"""Repetitions: one set of each exercise is taught, and that person's later sessions are counted."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import cycle
from statistics import fmean
from typing import NamedTuple, TypeVar

import numpy as np

from benchmarks.accuracy.situations import dataset
from benchmarks.accuracy.streams import TUNING, People
from benchmarks.reference_data import reference_path
from edge_har.analysers.moves import Moves
from edge_har.errors import EdgeHarError
from edge_har.events import End, Event
from edge_har.model.file import Model
from edge_har.moves import ExerciseSet
from edge_har.recogniser import Recogniser
from edge_har.sensors import open_file
from edge_har.signal.samples import NO_SAMPLES, Samples
from edge_har.teaching.lessons import duration_s
from edge_har_export.evaluation.tables import Table
from edge_har_export.evaluation.wearing import generator_for, random_rotation, rotate, splice

Kind = TypeVar("Kind", bound=Event)


class TrueSet(NamedTuple):
    label: str
    start_s: float
    end_s: float
    repetitions: int


def repetitions(model: Model, people: People) -> Table:
    """Every other person is for tuning."""
    everyone = list(gym())[people is not TUNING :: 2]
    taught = {person: pupil(model, person) for person in everyone}
    rows = []
    for title, change in (
        ("as recorded", _as_is),
        ("every other set cut short", cut_short),
        (_TURNED, _turned),
    ):
        results = [
            result
            for person in everyone
            for name in list(gym()[person])[1:]
            for result in counted(taught[person], *change(session(name), gym()[person][name]))
        ]
        rows.append(
            [title, f"{len(results)}", *(f"{100 * fmean(x):.1f}" for x in zip(*results, strict=True))]
        )
    false, hours = 0, 0.0
    for blocks, recogniser in zip(everyday_streams(""), cycle(taught.values())):
        false += len(found_in(recogniser, blocks, ExerciseSet))
        hours += sum(map(duration_s, blocks)) / 3600
    title = f"Repetitions, with {false / hours:.1f} false sets an hour in {hours:.1f} h of everyday life"
    return Table(title, ["", "sets", "% within one", "% also named rightly", "% exact"], rows)


_TURNED = "sensor turned at random since the lesson"


@cache
def gym() -> dict[str, dict[str, list[TrueSet]]]:
    """By person and session. A set of one is a false start."""
    sets: dict[str, dict[str, list[TrueSet]]] = {}
    with (reference_path("data/gym") / "sets.csv").open() as file:
        for row in sorted(csv.DictReader(file), key=lambda row: row["file"]):
            one = TrueSet(row["label"], float(row["start"]), float(row["end"]), int(row["repetitions"]))
            if one.repetitions > 1:
                sets.setdefault(row["file"].split("/")[0], {}).setdefault(row["file"], []).append(one)
    return sets


@cache
def session(name: str) -> Samples:
    with open_file(reference_path("data/gym") / name) as source:
        samples = Samples.join(list(source))
    return Samples(samples.t_s, samples.values, samples.channels)


def pupil(model: Model, person: str) -> Recogniser:
    recogniser, (name, sets) = Recogniser(model), next(iter(gym()[person].items()))
    for one in {one.label: one for one in reversed(sets)}.values():
        with suppress(EdgeHarError):  # its later sets then count as missed
            recogniser.teach(one.label, session(name)[slice(*session(name).t_s.searchsorted(one[1:3]))])
    return recogniser


def found_in(taught: Recogniser, blocks: Iterable[Samples], kind: type[Kind]) -> list[Kind]:
    """In a fresh run with these lessons."""
    recogniser = Recogniser(taught.model)
    recogniser.restore(taught.state())
    moves = Moves(recogniser)
    events = [event for block in blocks for event in moves.push(block, recogniser.push(block))]
    return [event for event in events + moves.push(NO_SAMPLES, [End(0, None)]) if isinstance(event, kind)]


def counted(taught: Recogniser, samples: Samples, sets: Sequence[TrueSet]) -> Iterator[tuple[bool, ...]]:
    """For each set, by the first that is reported after its start, if that comes before the next."""
    reported = found_in(taught, [samples], ExerciseSet)
    for one in sets:
        own = [x for x in reported if x.t_s > one.start_s + 2 and x.t_s - x.seconds < one.end_s + 5]
        miss = abs(own[0].repetitions - one.repetitions) if len(own) == 1 else np.inf
        yield miss <= 1, miss <= 1 and own[0].label == one.label, miss == 0


def cut_short(samples: Samples, sets: Sequence[TrueSet]) -> tuple[Samples, list[TrueSet]]:
    """Every other set keeps from four to eight repetitions' share of its time."""
    rng, kept, shorter = generator_for(0, f"{len(samples)}"), np.ones(len(samples), bool), []
    for index, one in enumerate(sets):
        count = min(int(rng.integers(4, 9)), one.repetitions) if index % 2 else one.repetitions
        end_s = one.start_s + (one.end_s - one.start_s) * count / one.repetitions
        kept &= (samples.t_s < end_s) | (samples.t_s >= one.end_s)
        shorter.append(TrueSet(one.label, one.start_s, end_s, count))
    moved_s = np.cumsum(~kept) * np.median(np.diff(samples.t_s))
    shifts_s = np.interp([one.start_s for one in sets], samples.t_s, moved_s).tolist()
    return Samples((samples.t_s - moved_s)[kept], samples.values[kept], samples.channels), [
        one._replace(start_s=one.start_s - by_s, end_s=one.end_s - by_s)
        for one, by_s in zip(shorter, shifts_s, strict=True)
    ]


def everyday_streams(placement: str) -> Iterator[list[Samples]]:
    """For each person, the whole of their recordings at the placements whose names end so."""
    groups: dict[tuple[str, str], list[Samples]] = {}
    for one in dataset("everyday").recordings:
        if one.placement.endswith(placement):
            groups.setdefault((one.placement, one.person), []).append(one.samples)
    return (splice(recordings, 5.0) for recordings in groups.values())


def _as_is(samples: Samples, sets: Sequence[TrueSet]) -> tuple[Samples, Sequence[TrueSet]]:
    return samples, sets


def _turned(samples: Samples, sets: Sequence[TrueSet]) -> tuple[Samples, Sequence[TrueSet]]:
    return rotate(samples, random_rotation(generator_for(0, f"{len(samples)}"))), sets
