"""Scores brief classes by event: each bout should give one run of its label, and nothing else should."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from statistics import median
from typing import NamedTuple

from edge_har_export.datasets.dataset import Classes
from edge_har_export.evaluation.replay import SETTLE_S, Outcome


class Events(NamedTuple):
    made: int
    found: int
    false: int

    @property
    def recall(self) -> float:
        return 100 * self.found / self.made

    @property
    def f1(self) -> float:
        return 200 * self.found / (self.made + self.found + self.false)


def by_event(outcomes: Sequence[Outcome]) -> dict[Classes, Events]:
    """For each class of which most bouts are shorter than the usual window, or the model's."""
    streams = [one for one in outcomes if one.window_s]
    lengths_s: defaultdict[Classes, list[float]] = defaultdict(list)
    for bout in (bout for one in streams for bout in one.bouts):
        lengths_s[bout.classes].append(bout.end_s - bout.start_s)
    brief_s = max([SETTLE_S, *(one.window_s for one in streams)])
    return {
        classes: Events(*map(sum, zip(*(_count(one, classes) for one in streams), strict=True)))
        for classes in sorted(lengths_s)
        if median(lengths_s[classes]) < brief_s
    }


def _count(outcome: Outcome, classes: Classes) -> Events:
    """A run is right if one of its windows saw the bout. Bouts with nothing between them are one event."""
    spans_s: list[list[float]] = []
    for bout in (bout for bout in outcome.bouts if bout.classes == classes):
        if spans_s and bout.start_s < spans_s[-1][1] + 0.1:
            spans_s[-1][1] = bout.end_s
        else:
            spans_s.append([bout.start_s, bout.end_s])
    rows = zip(outcome.t_s.tolist(), outcome.predicted, strict=True)
    runs = [list(run) for is_own, run in groupby(rows, lambda row: row[1] in classes) if is_own]
    found = index = 0
    for start_s, end_s in spans_s:
        while index < len(runs) and runs[index][-1][0] <= start_s:
            index += 1
        if index < len(runs) and runs[index][0][0] < end_s + outcome.window_s:
            found, index = found + 1, index + 1
    return Events(len(spans_s), found, len(runs) - found)
