"""How results look wherever they are shown: one palette, and tables."""

from collections.abc import Iterable, Sequence
from unicodedata import combining, east_asian_width

from edge_har.names import printable

_PALETTE = (
    *("#8da2b8", "#14a37f", "#f0a020", "#9b6bdf", "#e5484d", "#2f7fed", "#ec6cb9", "#a08662"),
    *("#12b5cb", "#8fbf26", "#f2711c", "#5b5bd6", "#b5367f", "#d4c21a", "#3f7d58", "#b3541e"),
)


def colours_for(names: Iterable[str]) -> dict[str, str]:
    """By their order. Past the palette, hues step by the golden angle, which keeps neighbours apart."""
    return {
        name: _PALETTE[n] if n < len(_PALETTE) else f"hsl({n * 137.5 % 360:.0f} 65% {30 + n % 3 * 20}%)"
        for n, name in enumerate(dict.fromkeys(names))
    }


def text_table(heading: Sequence[str], rows: Iterable[Sequence[str]], gap: int = 3) -> str:
    """Names to the left, figures to the right."""
    return "\n".join((" " * gap).join(row) for row in _aligned([heading, *rows], 1))


def markdown_table(heading: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> str:
    """It reads well in a terminal too. The first `names` columns go to the left."""
    top, *body = _aligned([heading, *rows], names)
    rule = ["-" * max(len(cell) - 1, 1) + ("-" if n < names else ":") for n, cell in enumerate(top)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (top, rule, *body))


def _aligned(rows: Sequence[Sequence[str]], names: int) -> list[list[str]]:
    columns = []
    for n, column in enumerate(zip(*rows, strict=True)):
        cells = [printable(cell) for cell in column]
        widest = max(map(_width, cells))
        pad = str.ljust if n < names else str.rjust
        columns.append([pad(cell, widest + len(cell) - _width(cell)) for cell in cells])
    return [list(row) for row in zip(*columns, strict=True)]


def _width(text: str) -> int:
    """On a terminal."""
    return sum(2 if east_asian_width(c) in "WF" else 1 for c in text if not combining(c))
