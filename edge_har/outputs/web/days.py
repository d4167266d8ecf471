"""A wearer's days as the page shows them."""

from pathlib import Path
from typing import Any

from edge_har.events import iso_time
from edge_har.outputs.history.days import Day, by_day
from edge_har.outputs.history.reader import log_bytes, recent_by_wearer
from edge_har.outputs.history.totals import Totals
from edge_har.outputs.looks import colours_for

_TIMELINE_COLUMNS = 720
_SHORTEST_TIMELINE_S = 60.0
_EARLIER_DAYS = 7
_TAIL_BYTES = 12_000_000  # a busy day takes 1 MB


def day_view(day: Day, labels: list[str]) -> dict[str, Any]:
    """The timeline spans the part of the day that has bouts."""
    start_s = min((bout.start_s for bout in day.bouts), default=day.start_s)
    end_s = max([start_s + _SHORTEST_TIMELINE_S, *(bout.end_s for bout in day.bouts)])
    column_s = (end_s - start_s) / _TIMELINE_COLUMNS
    minutes = day.minutes()
    return {
        "day": day.name,
        "minutes": {label: round(total, 3) for label, total in minutes.items()},
        "totals": Totals.of(day).as_record(),
        "start": iso_time(start_s),
        "end": iso_time(end_s),
        "timeline": [
            {
                "label": label,
                "start": iso_time(start_s + column * column_s),
                "end": iso_time(start_s + (column + width) * column_s),
            }
            for label, column, width in day.timeline(start_s, end_s, _TIMELINE_COLUMNS)
        ],
        "colours": colours_for([*labels, *sorted(minutes)]),
    }


def earlier_days(log: Path, wearer: str, before_s: float, labels: list[str]) -> list[dict[str, Any]]:
    """The wearer's last days before this moment's, latest first."""
    by_wearer = recent_by_wearer(log, _TAIL_BYTES)
    first_s = min((one.start_s for entries in by_wearer.values() for one in entries), default=0.0)
    whole_from_s = first_s if log_bytes(log) > _TAIL_BYTES else -1.0  # the tail may begin within a day
    entries = sorted(by_wearer.get(wearer, ()), key=lambda one: one.start_s)
    days = [
        one for one in by_day(entries) if one.bouts and whole_from_s < one.start_s < one.end_s <= before_s
    ]
    days = days[-_EARLIER_DAYS:]
    labels = [*labels, *sorted({bout.label for day in days for bout in day.bouts})]
    return [day_view(day, labels) for day in reversed(days)]
