"""The report's pictures, as HTML and SVG. Every name in them is escaped."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from edge_har.arrays import F32, Bools
from edge_har_export.datasets.dataset import label_runs
from edge_har_export.evaluation.replay import MISSING, Outcome
from edge_har_export.evaluation.scores import Confusion, name_of

_NONE = "no prediction"


def legend(colours: Mapping[str, str]) -> str:
    keys = (f'<li><i style="background:{colour}"></i>{escape(name)}</li>' for name, colour in colours.items())
    return f'<ul class="legend">{"".join(keys)}</ul>'


def figure(caption: str, content: str) -> str:
    return f"<figure><figcaption>{escape(caption)}</figcaption>{content}</figure>"


def confusion_matrix(confusion: Confusion, labels: Sequence[str]) -> str:
    """A row for each truth, in per cent of the row."""
    heading = "".join(f'<th scope="col"><span>{escape(label or _NONE)}</span></th>' for label in labels)
    rows = []
    for truth in confusion.truths:
        cells, total = "", confusion.total(truth)
        for label in labels:
            count = confusion.counts[truth, label]
            shade = (
                f"rgb(var({'--right' if label in truth else '--wrong'})/{0.7 * (count / total) ** 0.6:.2f})"
            )
            text = f"{100 * count / total:.0f}" if 200 * count > total else "·" * bool(count)
            cells += f'<td style="background:{shade}" title="{count} of {total}">{text}</td>'
        rows.append(f'<tr><th scope="row">{escape(name_of(truth))}</th>{cells}</tr>')
    return f'<table class="matrix"><tr><td></td>{heading}</tr>{"".join(rows)}</table>'


def gain_bars(changes: Mapping[str, float]) -> str:
    widest = max(1.0, *map(abs, changes.values()))
    rows = []
    for person, change in sorted(changes.items(), key=lambda item: -item[1]):
        width = 50 * abs(change) / widest
        left, kind = (50, "--right") if change >= 0 else (50 - width, "--wrong")
        bar = f'<i style="margin-left:{left:.1f}%;width:{width:.1f}%;background:rgb(var({kind}))"></i>'
        rows.append(f"<span>{escape(person)}</span><div>{bar}</div><span>{change:+.1f}</span>")
    return f'<div class="lanes gains">{"".join(rows)}</div>'


def timeline(by_method: Mapping[str, Outcome], colours: Mapping[str, str]) -> str:
    """The truth, and under it each method's labels for the same stream."""
    bouts = next(iter(by_method.values())).bouts
    end_s = bouts[-1].end_s
    lanes = {"truth": [(bout.start_s, bout.end_s, name_of(bout.classes)) for bout in bouts]}
    for method, outcome in by_method.items():
        edges_s = np.append(outcome.t_s, end_s)
        runs = label_runs(outcome.predicted)
        lanes[method] = [
            (edges_s[rows.start], edges_s[rows.stop], label) for label, rows in runs if label != MISSING
        ]
    rows = []
    for name, spans in lanes.items():
        paths: dict[str, str] = {}
        for start_s, stop_s, label in spans:
            paths[label] = f"{paths.get(label, '')}M{start_s:.1f} 0v1H{stop_s:.1f}V0z"
        shapes = "".join(
            f'<path d="{path}" fill="{colours[label]}"><title>{escape(label)}</title></path>'
            for label, path in paths.items()
        )
        frame = f'viewBox="0 0 {end_s:.1f} 1" preserveAspectRatio="none"'
        rows.append(f"<span>{escape(name)}</span><svg {frame}>{shapes}</svg>")
    ticks = "".join(f"<span>{end_s * quarter / 240:.1f}</span>" for quarter in range(5))
    return f'<div class="lanes">{"".join(rows)}<span>minutes</span><div class="ticks">{ticks}</div></div>'


def scatter(points: F32, names: Sequence[str], colours: Mapping[str, str], ringed: Bools) -> str:
    """Points within ±1. The ringed ones are drawn last, so that none is hidden."""
    dots = ""
    for row in np.argsort(ringed).tolist():
        (x, y), name, kind = 480 * points[row], names[row], "ringed" if ringed[row] else ""
        dots += f'<circle cx="{x:.0f}" cy="{y:.0f}" r="8" class="{kind}" fill="{colours[name]}">'
        dots += f"<title>{escape(name)}</title></circle>"
    return f'<svg class="scatter" viewBox="-500 -500 1000 1000">{dots}</svg>'
