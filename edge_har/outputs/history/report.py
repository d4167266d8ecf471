"""What `summary` makes of days: a table of minutes, CSVs of bouts and of days, and an SVG timeline."""

import csv
import io
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from html import escape
from typing import NamedTuple

from edge_har.events import Bout
from edge_har.names import is_formula, printable
from edge_har.outputs.history.days import Day, total_minutes
from edge_har.outputs.history.totals import WALK_LENGTHS, Totals
from edge_har.outputs.looks import colours_for, text_table

BOUT_COLUMNS = "day,label,start,end,utc_offset_h,seconds,confidence"
POSTURES = ("standing", "sitting", "lying", "sitting_or_lying", "sitting_or_standing")
_LEFT_PX, _TRACK_PX, _RIGHT_PX = 130, 960, 30
_WIDTH_PX = _LEFT_PX + _TRACK_PX + _RIGHT_PX
_ROW_PX, _BAR_PX = 30, 22
_LEGEND_COLUMNS = 4
_LONGEST_LEGEND = 20  # characters
_TICKS = 12


def minutes_table(days: Mapping[str, dict[str, float]]) -> str:
    """A row a day and a column an activity."""
    totals = total_minutes(days.values())
    named = [*days.items(), ("total", totals)] if len(days) > 1 else days.items()
    rows = []
    for name, minutes in named:
        cells = [f"{minutes[label]:.1f}" if label in minutes else "-" for label in totals]
        rows.append([name, *cells, f"{sum(minutes.values()):.1f}"])
    return text_table(["minutes", *totals, "total"], rows, gap=2) + "\n"


def bouts_csv(day: Day, file: str | None = None) -> str:
    """A row a bout, in local time, which is the form that spreadsheets read as a date."""
    name, last = day.name, [_inert(file)] if file else []
    return _csv(
        [name, _inert(bout.label), *_times(bout), f"{bout.duration_s:.3f}", f"{bout.confidence:.3f}", *last]
        for bout in day.bouts
    )


class DayRow(NamedTuple):
    file: str
    day: str
    totals: Totals
    notes: str


def days_csv(rows: Sequence[DayRow]) -> Iterator[str]:
    """A row a file and day. A cell is empty for what was not measured."""
    labels = sorted({label for row in rows for label in row.totals.activity_minutes})
    for n, row in enumerate(rows):
        cells = row.totals.as_record()
        walks, postures, minutes = map(cells.pop, ("walking_bouts", "posture_minutes", "activity_minutes"))
        cells |= {f"walking_bouts_{length}": walks and walks[length] for length in WALK_LENGTHS}
        cells |= {
            f"posture_{name}_minutes": postures.get(name, 0.0) if postures else None for name in POSTURES
        }
        by_activity = [minutes.get(label, 0.0) for label in labels]
        if not n:
            yield _csv(
                [["file", "day", *cells, *(f"activity_{printable(a)}_minutes" for a in labels), "notes"]]
            )
        yield _csv([[_inert(row.file), row.day, *cells.values(), *by_activity, _inert(row.notes)]])


def _csv(rows: Iterable[Iterable[object]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def _times(bout: Bout) -> tuple[str, str, str]:
    if not bout.dated:
        return f"{bout.start_s:.3f}", f"{bout.end_s:.3f}", ""
    start, end = (datetime.fromtimestamp(unix_s) for unix_s in (bout.start_s, bout.end_s))
    offset_h = time.localtime(bout.start_s).tm_gmtoff / 3600
    return start.isoformat(" ", "seconds"), end.isoformat(" ", "seconds"), f"{offset_h:g}"


def _inert(label: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    text = printable(label)
    return f"'{text}" if is_formula(text) else text


def timeline_svg(days: Iterable[Day], totals: Mapping[str, float], hours: Collection[int]) -> str:
    """`hours` are those of the clock in which any dated day has bouts."""
    colours = colours_for(totals)
    first_h, last_h = min(hours, default=0), max(hours, default=0) + 1
    marks_h = range(first_h, last_h + 1, -(-(last_h - first_h) // _TICKS))
    y = 16
    parts = list(_axis({(h - first_h) / (last_h - first_h): f"{h:02}:00" for h in marks_h if hours}, y))
    for day in days:
        if day.date:
            span_s, name = (_clock_s(day, first_h), _clock_s(day, last_h)), f"{day.date:%a} {day.name}"
        else:
            y += _ROW_PX + 8 if hours else 0
            parts += _axis({n / 4: f"{day.end_s * n / 240:.1f} min" for n in range(5)}, y)
            span_s, name = (0.0, day.end_s), day.name
        y += _ROW_PX
        parts += _row(day, name, span_s, y, colours)
    y += _ROW_PX + 8
    parts += _legend(totals, y, colours)
    height = y + 24 * -(-len(totals) // _LEGEND_COLUMNS) + 12
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH_PX} {height}" width="{_WIDTH_PX}" '
        f'height="{height}" font-family="sans-serif" font-size="13" fill="#1c2530">\n'
        '<title>Activity timeline</title>\n<rect width="100%" height="100%" fill="#fff"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def _clock_s(day: Day, hour: int) -> float:
    if hour == 24:
        return day.end_s
    return datetime.fromtimestamp(day.start_s).replace(hour=hour).timestamp()


def _axis(ticks: Mapping[float, str], y: int) -> Iterator[str]:
    for share, text in ticks.items():
        x = _LEFT_PX + share * _TRACK_PX
        yield f'<text x="{x:.1f}" y="{y + 16}" text-anchor="middle" fill="#5d6b7a">{text}</text>'
        yield f'<path d="M{x:.1f} {y + 21}v6" stroke="#9aa7b4"/>'


def _row(
    day: Day, name: str, span_s: tuple[float, float], y: int, colours: Mapping[str, str]
) -> Iterator[str]:
    yield f'<text x="{_LEFT_PX - 10}" y="{y + 16}" text-anchor="end">{name}</text>'
    yield f'<rect x="{_LEFT_PX}" y="{y}" width="{_TRACK_PX}" height="{_BAR_PX}" fill="#eef1f5"/>'
    strokes: dict[str, list[str]] = {}
    for label, column, width in day.timeline(*span_s, _TRACK_PX):
        strokes.setdefault(label, []).append(f"M{_LEFT_PX + column} {y + _BAR_PX // 2}h{width}")
    for label, path in strokes.items():
        yield (
            f'<path d="{"".join(path)}" stroke="{colours[label]}" stroke-width="{_BAR_PX}">'
            f"<title>{escape(printable(label))}</title></path>"
        )


def _legend(totals: Mapping[str, float], top: int, colours: Mapping[str, str]) -> Iterator[str]:
    for index, (label, minutes) in enumerate(totals.items()):
        row, column = divmod(index, _LEGEND_COLUMNS)
        x, y = _LEFT_PX + column * _TRACK_PX // _LEGEND_COLUMNS, top + row * 24
        name = label if len(label) <= _LONGEST_LEGEND else f"{label[: _LONGEST_LEGEND - 1]}…"
        yield f'<rect x="{x}" y="{y}" width="14" height="14" rx="3" fill="{colours[label]}"/>'
        yield (
            f'<text x="{x + 20}" y="{y + 12}">{escape(printable(name))} '
            f'<tspan fill="#5d6b7a">{minutes:,.1f} min</tspan></text>'
        )
