"""Measured figures, their targets, and the table that shows both."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

import numpy as np

from edge_har.outputs.looks import markdown_table

Spread: TypeAlias = dict[str, float]  # p50, p99 and max


@dataclass(frozen=True)
class Figure:
    name: str
    value: float | Spread
    unit: str
    backend: str | None = None
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool | None:
        """None if there is no target."""
        if isinstance(self.value, dict):
            return None
        if self.at_most is not None:
            return self.value <= self.at_most
        return None if self.at_least is None else self.value >= self.at_least

    def as_record(self) -> dict[str, Any]:
        return asdict(self) | {"met": self.met}


def spread_ms(times_s: Sequence[float]) -> Spread:
    return dict(
        zip(("p50", "p99", "max"), (1000 * np.percentile(times_s, (50, 99, 100))).tolist(), strict=True)
    )


def table(figures: Sequence[Figure]) -> str:
    """A row for each name, a column for each back end."""
    backends = list(dict.fromkeys(figure.backend for figure in figures if figure.backend))
    by_name: dict[tuple[str, str], list[Figure]] = {}
    for figure in figures:
        by_name.setdefault((figure.name, figure.unit), []).append(figure)
    heading, rows = ["Measure", "Unit", *backends, "Target"], []
    for (name, unit), group in by_name.items():
        cells = {figure.backend or backends[0]: _cell(figure) for figure in group}
        targets = " / ".join(dict.fromkeys(map(_target, group)))
        rows.append([name, unit, *(cells.get(backend, "") for backend in backends), targets])
    return markdown_table(heading, rows, names=len(heading))


def _cell(figure: Figure) -> str:
    values = figure.value.values() if isinstance(figure.value, dict) else [figure.value]
    return " / ".join(map(_number, values)) + (" MISSED" if figure.met is False else "")


def _target(figure: Figure) -> str:
    if figure.at_most is not None:
        return f"≤ {figure.at_most:,g}"
    return "" if figure.at_least is None else f"≥ {figure.at_least:,g}"


def _number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 1 else 3}f}"
