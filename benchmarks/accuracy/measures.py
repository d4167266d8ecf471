"""Steps, postures, rises and sits, from the analysers that a run uses."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from statistics import fmean

import numpy as np

from benchmarks.accuracy import peers
from benchmarks.accuracy.everyday import unseen_by
from benchmarks.accuracy.not_gaits import NOT_GAITS
from benchmarks.accuracy.situations import dataset, streams, unseen
from benchmarks.accuracy.streams import People
from benchmarks.accuracy.teaching import MOVEMENTS, POSTURES
from benchmarks.reference_data import reference_path
from edge_har.analysers import analyse
from edge_har.analysers.activity import Activity
from edge_har.events import Event, Prediction, Transition
from edge_har.model.file import Model
from edge_har.recogniser import Recogniser
from edge_har.session.loop import measures
from edge_har.signal.samples import Samples
from edge_har_export.datasets.dataset import Recording, label_runs, labels_of, step_s
from edge_har_export.datasets.oxford_steps import steps_ns
from edge_har_export.evaluation.replay import SETTLE_S
from edge_har_export.evaluation.tables import Table
from edge_har_export.evaluation.wearing import generator_for, random_rotation, rotate, splice

RISE, SIT = "sit_to_stand", "stand_to_sit"
_KINDS = {"sit to stand": RISE, "standing up": RISE, "stand to sit": SIT, "sitting down": SIT}
_UNSCORED = ("", "stand to lie", "lie to stand")  # HAPT leaves some rises unlabelled, and these hold one too
_SQUATS = "D15"
_BETWEEN_S, _PUTTING_ON_S, _REPORTED_WITHIN_S = 5.0, 30.0, 5.0

Run = tuple[str, float, float]  # a label, its start and its end


def measured(model: Model, blocks: Sequence[Samples]) -> list[Event]:
    analysers = [Activity(Recogniser(model)), *measures(model.manifest)]
    events = [event for block in blocks for event in analyse(analysers, block, [])]
    return [event for event in events if isinstance(event, Prediction | Transition)]


def steps(model: Model, people: People) -> Table:
    def counters(own: Model, samples: Samples) -> list[np.ndarray]:
        """For edge-har and each peer, the times at which steps were counted."""
        lines = [one for one in measured(own, [samples]) if isinstance(one, Prediction)]
        added = np.diff([one.measures["steps"] for one in lines], prepend=0)
        times_s = np.repeat([one.t_s - 0.5 for one in lines], added)
        return [times_s, *(peers.times_s(find, samples) for find in peers.STEPS.values())]

    def row(title: str, values: Sequence[Sequence[float]]) -> list[str]:
        return [title, *(f"{value:.1f}" for value in np.mean(values, axis=0))]

    def errors(own: Model, cases: Sequence[tuple[Samples, int]]) -> list[list[float]]:
        return [[100 * abs(len(found) / truth - 1) for found in counters(own, one)] for one, truth in cases]

    oxford, own = unseen_by(model, "oxford-steps", people)
    folders = {path.name: path for path in reference_path("data/oxford-steps").rglob("*_*_*")}
    walks = [(one.samples, len(steps_ns(folders[one.name]))) for one in oxford.recordings]
    slow = [(one[:: round(0.08 / step_s(one))], truth) for one, truth in walks]
    named = {one.name: one for one in dataset("everyday").recordings}
    tasks, drive = named["00-tasks"], named["drive-0"].samples
    bouts = [(start_s, end_s) for label, start_s, end_s in _runs([tasks.samples]) if label]
    within = [
        sum(((start_s < found) & (found < end_s + 0.5)).sum() for start_s, end_s in bouts)
        for found in counters(model, tasks.samples)
    ]
    wrist = [(one.samples, _count(one)) for name, one in named.items() if name.startswith("walk-")]
    shaken = [make(np.random.default_rng(seed)) for make in NOT_GAITS.values() for seed in range(10)]
    rows = [
        row(f"{len(walks)} Oxford walks: mean error, %", errors(own, walks)),
        row("The same at about 12.5 Hz", errors(own, slow)),
        row("Two long walks, wrist, 12.5 Hz: mean error, %", errors(model, wrist)),
        row("Within the daily-task bouts: error, %", [[100 * abs(n / _count(tasks) - 1) for n in within]]),
        *(
            row(
                f"{title}: steps an hour",
                [[3600 * len(t) / one.t_s[-1] for t in counters(model, one)] for one in some],
            )
            for title, some in (("A real drive", [drive]), ("Simulated machines, cables and rides", shaken))
        ),
    ]
    return Table("Steps", ["", "edge-har", *peers.STEPS], rows)


def postures(model: Model, people: People) -> Table:
    said: defaultdict[str, list[tuple[str, str | None]]] = defaultdict(list)
    selfback, own = unseen_by(model, "selfback", people)
    for wearing in streams(selfback):
        said[f"selfBACK, {wearing.placement}"] += _resting(own, wearing.blocks)
        if wearing.placement == "thigh":
            walks = [one for one in wearing.blocks if labels_of(one)[0] == "walk_mod"]
            for rest in [one for one in wearing.blocks if labels_of(one)[0] in POSTURES] if walks else ():
                said["  put on anew"] += _resting(own, _put_on_anew(walks[0], rest, wearing.person))
    for recording in people.waist.dataset.recordings:
        samples = recording.samples
        moving = np.flatnonzero(np.isin(labels_of(samples), MOVEMENTS))
        if len(moving) and np.isin(labels_of(samples), POSTURES).any():
            walks_of, rests = samples[moving[0] : moving[-1]], samples[: moving[0]]
            said[f"{people.waist.title}, waist"] += _resting(model, splice([walks_of, rests], _BETWEEN_S))
            said["  put on anew "] += _resting(model, _put_on_anew(walks_of, rests, recording.name))
    rows = []
    for title in (
        "selfBACK, thigh",
        "  put on anew",
        f"{people.waist.title}, waist",
        "  put on anew ",
        "selfBACK, wrist",
    ):
        right = fmean(truth in (posture or "") for truth, posture in said[title])
        null = fmean(posture is None for _, posture in said[title])
        rows.append([title, *(f"{100 * share:.1f}" for share in (right, abs(1 - right - null), null))])
    return Table(
        "Postures with no lesson: % of resting time after a walk", ["", "right", "wrong", "null"], rows
    )


def rises(model: Model, people: People) -> Table:
    counts: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    timed, own = unseen_by(model, "sp-sw-har", people)
    sets = {
        f"{people.waist.title}, waist": (model, people.waist.dataset, "waist"),
        "sp-sw-har, pocket": (own, timed, "pocket"),
        "SisFall, waist": (model, unseen("everyday", people.dsads[0]), "sisfall-waist"),
    }
    for title, (judge, chosen, placement) in sets.items():
        for person in chosen.people:
            recordings = [
                one for one in chosen.recordings if (one.person, one.placement) == (person, placement)
            ]
            blocks = splice([one.samples for one in recordings], _BETWEEN_S)
            found = [
                (str(one.kind), one.t_s) for one in measured(judge, blocks) if isinstance(one, Transition)
            ]
            for recording, block in zip(recordings, blocks, strict=True):
                answers = {"edge-har": [one for one in found if block.t_s[0] < one[1] <= block.t_s[-1]]}
                for name, find in peers.RISES.items() if placement != "pocket" else ():
                    answers[f"{name}, rises alone"] = [(RISE, t_s) for t_s in peers.times_s(find, block)]
                for name, answer in answers.items():
                    score = _matched(recording, block, answer, (RISE, SIT) if name == "edge-har" else (RISE,))
                    counts[title, name] += score
                    if placement == "sisfall-waist" and not recording.name.endswith(_SQUATS):
                        counts["  without its squats", name] += score
    rows = [
        [
            *key,
            str(n["due"]),
            *(f"{100 * n['hit'] / max(whole, 1):.1f}" for whole in (n["due"], n["hit"] + n["false"])),
        ]
        for key, n in sorted(counts.items(), key=lambda item: item[0][1])
    ]
    return Table("Rises and sits", ["", "by", "number", "recall %", "precision %"], rows)


def _matched(
    recording: Recording, block: Samples, found: list[tuple[str, float]], kinds: Sequence[str]
) -> Counter[str]:
    runs, left = list(_runs([block])), list(found)
    due = [(_KINDS[label], start_s, end_s) for label, start_s, end_s in runs if label in _KINDS]
    if _count(recording):  # SisFall says only that a trial has one of each
        due = [(kind, block.t_s[0], block.t_s[-1]) for kind in (RISE, SIT)]
    due = [one for one in due if one[0] in kinds]
    for kind, start_s, end_s in due:
        if hits := [one for one in left if one[0] == kind and start_s < one[1] < end_s + _REPORTED_WITHIN_S]:
            left.remove(hits[0])
    spared = [run for run in runs if run[0] in _UNSCORED and recording.placement == "waist"]
    false = [
        t_s for _, t_s in left if not any(start_s < t_s - SETTLE_S < end_s for _, start_s, end_s in spared)
    ]
    return Counter(due=len(due), hit=len(found) - len(left), false=len(false))


def _resting(model: Model, blocks: list[Samples]) -> list[tuple[str, str | None]]:
    """The truth and the answer, for each prediction at rest after the first walk."""
    runs = list(_runs(blocks))
    walked_s = min((end_s for label, _, end_s in runs if label.startswith("walk")), default=np.inf)
    lines = [one for one in measured(model, blocks) if isinstance(one, Prediction)]
    return [
        (label, one.measures["posture"])
        for label, start_s, end_s in runs
        if label in POSTURES and start_s > walked_s
        for one in lines
        if start_s + SETTLE_S <= one.t_s < end_s
    ]


def _put_on_anew(walk: Samples, rest: Samples, name: str) -> list[Samples]:
    rotation = random_rotation(generator_for(1, name, labels_of(rest)[0]))
    return splice([walk, rotate(rest, rotation)], _PUTTING_ON_S)


def _runs(blocks: Sequence[Samples]) -> Iterator[Run]:
    for block in blocks:
        for label, rows in label_runs(labels_of(block)):
            yield label, block.t_s[rows.start], block.t_s[rows.stop - 1]


def _count(recording: Recording) -> int:
    return _counts().get(f"{recording.placement}/{recording.person}/{recording.name}.csv", 0)


@cache
def _counts() -> dict[str, int]:
    with (reference_path("data/everyday") / "counts.csv").open() as file:
        return {row["file"]: int(row["count"]) for row in csv.DictReader(file)}
