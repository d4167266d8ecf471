"""One self-contained HTML page about a comparison."""

from collections.abc import Iterable, Mapping
from html import escape
from importlib.resources import files

import numpy as np

from edge_har.outputs.looks import colours_for
from edge_har_export.evaluation import charts
from edge_har_export.evaluation.comparison import Comparison
from edge_har_export.evaluation.conclusion import conclusion, explain_method
from edge_har_export.evaluation.features import FeatureMap
from edge_har_export.evaluation.replay import MISSING
from edge_har_export.evaluation.scores import Scores, name_of
from edge_har_export.evaluation.tables import Table, tables

MAX_TIMELINES = 30
_NOTHING_FROM_OUTSIDE = "default-src 'none'; style-src 'unsafe-inline'"


def report(title: str, comparison: Comparison, features: FeatureMap | None) -> str:
    methods = comparison.headline
    outcomes = [outcome for scores in methods.values() for outcome in scores.outcomes]
    truths = sorted({name_of(bout.classes) for outcome in outcomes for bout in outcome.bouts})
    predicted = sorted({label for outcome in outcomes for label in set(outcome.predicted)} - {MISSING})
    colours = colours_for(truths + predicted)
    by_person, by_class, *means = tables(comparison)
    body = [
        f"<h1>{escape(title)}</h1>",
        f'<p class="conclusion">{escape(" ".join(conclusion(methods)))}</p>',
        *(
            f'<p class="warning">{escape(warning)}</p>'
            for warning in comparison.warnings + comparison.omissions()
        ),
        "<h2>Methods</h2><dl>",
        *(f"<dt>{escape(name)}</dt><dd>{explain_method(name)}</dd>" for name in methods),
        "</dl>",
        *map(_table, means),
        "<p>Worst change is the least that any person gains over the frozen network.</p>",
        _gains(methods),
        _confusions(methods),
        _timelines(methods, colours),
        _features(features, colours) if features else "",
        "<h2>Tables</h2>",
        *map(_table, (by_person, by_class)),
    ]
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_NOTHING_FROM_OUTSIDE}">'
        f"<title>{escape(title)}</title><style>{(files(__package__) / 'report.css').read_text()}</style>"
        f"<body>{''.join(body)}</body></html>\n"
    )


def _section(title: str, explanation: str, *content: str) -> str:
    return f"<h2>{title}</h2><p>{explanation}</p>{''.join(content)}"


def _side_by_side(figures: Iterable[str]) -> str:
    return f'<div class="side-by-side">{"".join(figures)}</div>'


def _table(table: Table) -> str:
    """Each cell bears its heading, which a phone shows beside it."""
    heading = "".join(f"<th>{escape(cell)}</th>" for cell in table.heading)
    starts = [f'<td data-heading="{escape(cell)}">' for cell in table.heading[1:]]
    rows = "".join(
        f"<tr><th>{escape(name)}</th>"
        + "".join(f"{start}{escape(cell)}</td>" for start, cell in zip(starts, cells, strict=True))
        + "</tr>"
        for name, *cells in table.rows
    )
    return charts.figure(table.title, f'<table class="figures"><tr>{heading}</tr>{rows}</table>')


def _gains(methods: Mapping[str, Scores]) -> str:
    figures = (
        charts.figure(name, charts.gain_bars(scores.changes(methods["frozen"])))
        for name, scores in reversed(list(methods.items()))
        if name != "frozen"
    )
    explanation = "Points of accuracy over the frozen network. Each method has its own scale."
    return _section("Gain per person", explanation, _side_by_side(figures))


def _confusions(methods: Mapping[str, Scores]) -> str:
    performed = [label for truth in methods["frozen"].pooled.truths for label in truth]
    answered = {label for scores in methods.values() for _, label in scores.pooled.counts}
    labels = list(dict.fromkeys(performed + sorted(answered, key=lambda label: (label == MISSING, label))))
    figures = (charts.figure(name, charts.confusion_matrix(s.pooled, labels)) for name, s in methods.items())
    explanation = "Rows are the truth and columns the prediction, in per cent of each row."
    return _section("Confusion matrices", explanation, _side_by_side(figures))


def _timelines(methods: Mapping[str, Scores], colours: Mapping[str, str]) -> str:
    streams = [each for each in zip(*(s.outcomes for s in methods.values()), strict=True) if each[0].bouts]
    figures = (
        charts.figure(
            f"Person {each[0].person} {each[0].placement}",
            charts.timeline(dict(zip(methods, each, strict=True)), colours),
        )
        for each in streams[:MAX_TIMELINES]
    )
    more = f" The first {MAX_TIMELINES} of {len(streams)} streams are shown." * (len(streams) > MAX_TIMELINES)
    explanation = f"Truth against prediction. Where the truth is blank, nothing is scored.{more}"
    return _section("Timelines", explanation, charts.legend(colours), *figures)


def _features(features: FeatureMap, class_colours: Mapping[str, str]) -> str:
    centred = features.points - (features.points.max((0, 1)) + features.points.min((0, 1))) / 2
    before, after = centred / (np.abs(centred).max() or 1)
    classes = [name_of(truth) for truth in features.truth]
    rows = []
    for kind, names, colours in (
        ("class", classes, {name: colour for name, colour in class_colours.items() if name in classes}),
        ("person", features.people, colours_for(features.people)),
    ):
        figures = (
            charts.figure(f"{when}, by {kind}", charts.scatter(points, names, colours, ~correct))
            for when, points, correct in zip(
                ("Before", "After"), (before, after), features.correct, strict=True
            )
        )
        rows += [charts.legend(colours), _side_by_side(figures)]
    explanation = (
        "A t-SNE map of a sample of windows, through the frozen network and once <code>stream</code> has met "
        "their wearer. Ringed windows were labelled wrongly."
    )
    if not features.moved:
        explanation += " This model adapts by its support set alone, so labels change and features do not."
    return _section("Features before and after adaptation", explanation, *rows)
