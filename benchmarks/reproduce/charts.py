"""Tables and pictures for the reports."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from edge_har.arrays import F32
from edge_har.outputs.looks import markdown_table


def table(title: str, heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """In Markdown."""
    return f"## {title}\n\n{markdown_table(heading, rows)}\n"


def mean(values: Sequence[float], digits: int = 1) -> str:
    return f"{np.mean(values):.{digits}f}" if values else "–"


def embed(features: F32) -> list[list[float]]:
    points: list[list[float]] = TSNE(metric="cosine", random_state=0).fit_transform(features).tolist()
    return points


@contextmanager
def panels(path: Path, rows: int, columns: int) -> Iterator[Any]:
    """A grid of axes, saved to `path` at the end."""
    figure = Figure((4.2 * columns + 1, 3.6 * rows), layout="constrained")
    yield figure.subplots(rows, columns, squeeze=False)
    figure.savefig(path, dpi=110)


def scatter(
    axes: Axes, title: str, points: Sequence[Sequence[float]], groups: Sequence[str], key: bool
) -> None:
    names = sorted(set(groups))
    colours = colormaps["tab10" if len(names) <= 10 else "tab20"]
    for number, name in enumerate(names):
        x, y = np.array(points)[np.array(groups) == name].T
        axes.scatter(x, y, s=5, color=colours(number), label=name)
    axes.set(title=title, xticks=[], yticks=[])
    if key:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=7, markerscale=2, frameon=False)
