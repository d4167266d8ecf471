"""A comparison as tables, for the terminal and the report."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from edge_har.names import printable
from edge_har.outputs.looks import text_table
from edge_har_export.evaluation.comparison import Comparison
from edge_har_export.evaluation.scores import Scores, name_of

ORDER_TITLES = {
    "recorded": "in recorded order",
    "files": "spliced in file order",
    "shuffled": "in a random order",
}


class Table(NamedTuple):
    title: str
    heading: list[str]
    rows: list[list[str]]


def as_text(comparison: Comparison) -> str:
    parts = [f"{title}\n{text_table(heading, rows)}" for title, heading, rows in tables(comparison)]
    return "\n\n".join([*parts, *map(printable, comparison.omissions())])


def tables(comparison: Comparison) -> list[Table]:
    """Per person, per class, by event if a class is brief, then the means over people in each order."""
    methods = comparison.headline
    frozen = methods["frozen"]
    people = [
        [name, str(person.counts.total())]
        + [f"{s.people[name].accuracy:.1f} / {s.people[name].macro_f1:5.1f}" for s in methods.values()]
        for name, person in frozen.people.items()
    ]
    classes = [
        [name_of(truth), str(frozen.pooled.total(truth))]
        + [f"{s.pooled.recall(truth):.1f} / {s.pooled.f1(truth):5.1f}" for s in methods.values()]
        for truth in frozen.pooled.truths
    ]
    return [
        Table("By person: accuracy / macro-F1, %", ["person", "scored", *methods], people),
        Table("By class: recall / F1, %", ["class", "scored", *methods], classes),
        *([_events(methods)] if frozen.events else []),
        *(_means(ORDER_TITLES[order], row) for order, row in comparison.by_order.items()),
    ]


def _events(methods: Mapping[str, Scores]) -> Table:
    rows = [
        [name_of(truth), str(events.made)]
        + [f"{s.events[truth].recall:.1f} / {s.events[truth].f1:5.1f}" for s in methods.values()]
        for truth, events in methods["frozen"].events.items()
    ]
    return Table("Brief classes, by event: recall / F1, %", ["class", "events", *methods], rows)


def _means(order: str, methods: Mapping[str, Scores]) -> Table:
    heading = ["method", "accuracy %", "macro-F1 %", "worst change", "median delay", "90% delay"]
    rows = [
        [
            *(name, f"{scores.accuracy:.1f}", f"{scores.macro_f1:.1f}"),
            "-" if name == "frozen" else f"{scores.worst_change(methods['frozen']):+.1f}",
            *(_delay(scores.delay_s(percentile)) for percentile in (50, 90)),
        ]
        for name, scores in methods.items()
    ]
    return Table(f"Means over people, {order}", heading, rows)


def _delay(delay_s: float | None) -> str:
    return "-" if delay_s is None else "missed" if delay_s == math.inf else f"{delay_s:.1f} s"
