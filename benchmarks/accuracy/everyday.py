"""Accuracy in daily life, brief walks, what is no gait, and where the sensor is worn."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Literal

import numpy as np

from benchmarks.accuracy import peers
from benchmarks.accuracy.not_gaits import NOT_GAITS
from benchmarks.accuracy.situations import (
    GAITS,
    GUARDS,
    QUIET,
    SETS,
    SITUATIONS,
    WALKING,
    dataset,
    streams,
    unseen,
)
from benchmarks.accuracy.streams import People
from benchmarks.accuracy.unseen_models import model_without
from edge_har.events import Prediction
from edge_har.model.file import Model
from edge_har.recogniser import Recogniser
from edge_har.signal.samples import Samples
from edge_har_export.datasets.dataset import Dataset, label_runs, labels_of, step_s
from edge_har_export.evaluation.replay import SETTLE_S, judge
from edge_har_export.evaluation.tables import Table
from edge_har_export.evaluation.wearing import Wearing, bouts_of, splice

_METHODS: dict[str, Literal["off", "stream"]] = {"frozen": "off", "smoothing": "off", "stream": "stream"}
_WALKS = ("walking", "walk_slow", "walk_mod", "walk_fast")
# By the last word of a set's name for it.
_PLACEMENTS = {
    **dict.fromkeys(("waist", "chest", "back", "hip", "neck"), "trunk"),
    **dict.fromkeys(("thigh", "pocket"), "thigh"),
    **dict.fromkeys(("ankle", "shin", "foot"), "lower_leg"),
    "wrist": "wrist",
}
FIVE_STEPS_S = 2.75  # at 109 steps a minute
_MINUTE_S, _LEAST_WALK_S = 60.0, 20.0


def everyday(model: Model, people: People) -> Table:
    said: defaultdict[tuple[str, str], list[str]] = defaultdict(list)  # by row and column
    for name, own, wearing in _wearings(model, people):
        rows = {one.title: one.activities for one in SITUATIONS + GUARDS if one.covers(name, wearing)}
        for column, adapt in _METHODS.items():
            predictions = _run(Recogniser(own, adapt=adapt, smoothing=column != "frozen"), wearing.blocks)
            scored_s = {}
            for title, activities in (rows | {"quiet": QUIET}).items():
                if bouts := bouts_of(wearing.blocks, dict.fromkeys(activities, WALKING)):
                    outcome = judge(predictions, replace(wearing, bouts=bouts), 1.0)
                    said[title, column] += outcome.predicted[outcome.scored].tolist()
                    scored_s[title] = outcome.t_s[outcome.scored]
        for column, find in peers.INSTALLED.items() if scored_s else ():
            found = peers.is_walking(
                find, wearing.blocks, np.concatenate([*scored_s.values()]) - SETTLE_S / 2
            )
            edges = np.cumsum([len(t_s) for t_s in scored_s.values()])
            for title, part in zip(scored_s, np.split(found, edges), strict=False):
                said[title, column] += np.where(part, "walking", "").tolist()

    def share(title: str, column: str, labels: Sequence[str]) -> float:
        return 100 * fmean(label in labels for label in said[title, column])

    def row(title: str, key: str, labels: Sequence[str]) -> list[str]:
        cells = [
            f"{share(key, c, labels):.1f}" if c in _METHODS or "walking" in labels else "" for c in columns
        ]
        return [title, f"{len(said[key, 'stream']):,}", *cells]

    columns = [*_METHODS, *peers.INSTALLED]
    means = [f"**{fmean(share(one.title, c, one.right) for one in SITUATIONS):.1f}**" for c in _METHODS]
    table = [
        *(row(one.title, one.title, one.right) for one in SITUATIONS),
        ["**Mean**", "", *means, *[""] * len(peers.INSTALLED)],
        *(row(one.title, one.title, one.right) for one in GUARDS),
        row("Quiet time taken for moving about", "quiet", GAITS),
    ]
    return Table("Everyday situations: % of predictions", ["situation", "predictions", *columns], table)


def walks(model: Model, people: People) -> Table:
    """By placement: how often it is known after a minute's walk, and how often five steps are found."""
    results = defaultdict(list)
    laboratory = [(model, one) for group in (people.waist, people.hip) for one in group.wearings()]
    for own, wearing in [*((own, one) for _, own, one in _wearings(model, people)), *laboratory]:
        truth = _PLACEMENTS.get(wearing.placement.split("-")[-1])
        if truth and (minute := first_minute_of_walking(wearing)):
            placement = _run(Recogniser(own), minute)[-1].placement
            gaits = {p.label for p in Recogniser(own).push(five_steps(max(minute, key=len)))} & set(GAITS)
            for title in (truth, "all"):
                results[title].append((placement == truth, placement is None, gaits == {"walking"}))
    rows = [
        [
            title,
            str(len(results[title])),
            *(f"{100 * share:.0f}" for share in np.mean(results[title], axis=0)),
        ]
        for title in sorted(results, reverse=True)
    ]
    heading = ["placement", "wearers", "placement right", "placement null", "five steps are `walking` alone"]
    return Table("Placement and brief walks: % of wearers", heading, rows)


def not_gaits(model: Model, people: People) -> Table:
    drive = next(one.samples for one in dataset("everyday").recordings if one.name.startswith("drive"))
    cases = {
        title: [make(np.random.default_rng(seed)) for seed in range(20)] for title, make in NOT_GAITS.items()
    }
    rows = [
        [title, f"{100 * fmean(p.label in GAITS for one in case for p in Recogniser(model).push(one)):.1f}"]
        for title, case in (cases | {"A real drive, wrist": [drive]}).items()
    ]
    return Table("Not gaits: % of predictions", ["", "taken for moving about"], rows)


def first_minute_of_walking(wearing: Wearing) -> list[Samples]:
    """Nothing, if the wearer walked for less than a third of that."""
    pieces, left_s = [], _MINUTE_S
    for block in wearing.blocks:
        for label, rows in label_runs(labels_of(block)):
            if label in _WALKS and left_s > SETTLE_S and (walk := block[rows]).t_s[-1] - walk.t_s[0] > 4:
                pieces.append(walk[: int(walk.t_s.searchsorted(walk.t_s[0] + left_s))])
                left_s -= pieces[-1].t_s[-1] - walk.t_s[0]
    return splice(pieces, 5.0) if _MINUTE_S - left_s >= _LEAST_WALK_S else []


def five_steps(walk: Samples) -> Samples:
    """From the middle of a walk, between two rests of 8 s in the same pose."""
    each_s = step_s(walk)
    count, rest = round(FIVE_STEPS_S / each_s), round(8 / each_s)
    steps = walk.values[(len(walk) - count) // 2 :][:count]
    pose = np.zeros(steps.shape[1])
    pose[:3] = steps[:, :3].mean(axis=0) * 9.81 / np.linalg.norm(steps[:, :3].mean(axis=0))
    values = pose + np.random.default_rng(0).normal(0, 0.02, (2 * rest + count, len(pose)))
    values[rest:-rest] = steps
    return Samples.of(np.arange(len(values)) * each_s, values)


def unseen_by(model: Model, name: str, people: People) -> tuple[Dataset, Model]:
    """The people to score, and a model that never saw them."""
    chosen = unseen(name, people.dsads[0])
    is_known = any(chosen.key(person) in model.manifest.trained_on for person in chosen.people)
    return chosen, model_without(people.dsads[0]) if is_known else model


def _wearings(model: Model, people: People) -> Iterator[tuple[str, Model, Wearing]]:
    """Each stream, with its set's name and a model that never saw its wearer."""
    for name in SETS:
        chosen, own = unseen_by(model, name, people)
        yield from ((name, own, wearing) for wearing in streams(chosen))


def _run(recogniser: Recogniser, blocks: list[Samples]) -> list[Prediction]:
    return [prediction for block in blocks for prediction in recogniser.push(block)]
