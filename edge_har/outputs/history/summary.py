"""Adds logs up by day, one wearer at a time, and writes the results that were asked for."""

import json
import os
import sys
import time
from codecs import iterencode
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import date
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from edge_har.atomic import write_atomically
from edge_har.errors import EdgeHarError
from edge_har.names import printable
from edge_har.outputs.history.days import Day, by_day, total_minutes
from edge_har.outputs.history.reader import History
from edge_har.outputs.history.report import (
    BOUT_COLUMNS,
    DayRow,
    bouts_csv,
    days_csv,
    minutes_table,
    timeline_svg,
)
from edge_har.outputs.history.totals import Totals
from edge_har.outputs.screen import warn


class Wanted(NamedTuple):
    since: date | None
    until: date | None
    days: Path | None
    report: Path | None
    picture: Path | None
    bouts: Path | None  # `-` is stdout
    as_json: bool
    files: Sequence[Path]

    def has(self, day: Day) -> bool:
        is_within = day.date and (self.since or date.min) <= day.date <= (self.until or date.max)
        return bool(is_within or not (self.since or self.until))


class Summary(ExitStack):
    """If files `are_apart`, results name their file. `on_error` hears of each that cannot be used."""

    def __init__(self, wanted: Wanted, are_apart: bool, on_error: Callable[[str], None]) -> None:
        super().__init__()
        self._wanted, self._are_apart, self._on_error = wanted, are_apart, on_error
        self._minutes: dict[str, dict[str, dict[str, float]]] = {}  # by file, day and activity
        self._rows: list[DayRow] = []
        self._bouts = self._page = None
        self._has_bouts = False
        if wanted.bouts:
            self._bouts = self.enter_context(TemporaryFile("w+", encoding="utf-8"))  # noqa: SIM115
        if wanted.report:
            from edge_har.outputs.history.page import Page

            shared = (
                one for one in wanted.files[0].parents if all(one in path.parents for path in wanted.files)
            )
            folder = f"{next(shared, '')}/".replace("//", "/")
            self._page = Page(self.enter_context(TemporaryFile()), folder)  # noqa: SIM115

    def add(
        self, name: str, logs: Sequence[Path], notes: Sequence[str] = (), utc_offset_s: int | None = None
    ) -> None:
        with closing(History(logs)) as history:
            for error in history.errors:
                self._on_error(error)
            for note in (*(f"{name}: {note}" for note in notes), *history.notes):
                warn(note)
            if history.total_s:
                self._has_bouts = True
                with _zone(utc_offset_s, next(iter(history)).start_s if utc_offset_s is not None else 0):
                    self._add_days(name, history, [*notes, *history.notes])
            elif self._are_apart and not history.errors:
                self._on_error(f"{name} has no bouts. It is empty, or too short for one.")

    def write(self, errors: Sequence[str]) -> None:
        wanted = self._wanted
        if errors and not self._has_bouts:
            raise EdgeHarError("None of the files could be used, for the reasons above.")
        if not self._has_bouts:
            raise EdgeHarError(
                "There are no bouts yet. A run writes its log every two minutes, and when it stops."
            )
        if not self._minutes:
            raise EdgeHarError("There are no bouts on those days. Widen --since and --until.")
        if wanted.days:
            _write_table(wanted.days, days_csv(self._rows))
        if wanted.report and self._page:
            write_atomically(wanted.report, self._page.content(errors))
        if wanted.bouts and self._bouts:
            self._bouts.seek(0)
            table = chain([f"{BOUT_COLUMNS}{',file' * self._are_apart}\n"], self._bouts)
            if str(wanted.bouts) == "-":
                return _show(table)
            _write_table(wanted.bouts, table)
        if wanted.as_json:
            rounded = {
                name: {day: {label: round(m, 3) for label, m in each.items()} for day, each in days.items()}
                for name, days in self._minutes.items()
            }
            return print(json.dumps(rounded if self._are_apart else rounded.popitem()[1]))
        return _show(
            "\n" * bool(n) + f"{printable(name)}\n" * self._are_apart + minutes_table(days)
            for n, (name, days) in enumerate(self._minutes.items())
        )

    def _add_days(self, name: str, history: History, notes: list[str]) -> None:
        wanted, minutes, hours, counted_s = self._wanted, {}, set[int](), 0.0
        where, not_worn_s = f"{name}: " * self._are_apart, 0.0
        for day in by_day(history.entries()):
            counted_s += day.not_worn_s + 60 * sum((of_day := day.minutes()).values())
            if not wanted.has(day):
                continue
            minutes[day.name] = of_day
            not_worn_s += day.not_worn_s
            hours.update(day.hours_in_use() if day.date else ())
            if wanted.days or self._page:
                self._rows.append(DayRow(name, day.name, totals := Totals.of(day), " ".join(notes)))
                if self._page:
                    self._page.add(day, totals)
            if self._bouts:
                self._bouts.write(bouts_csv(day, name if self._are_apart else None))
        if (twice_s := history.total_s - counted_s) >= 1:
            warn(f"{where}{twice_s / 60:.1f} minutes appear more than once, and are counted once.")
        if not_worn_s and not (wanted.days or wanted.report):  # which show them
            warn(f"{where}{not_worn_s / 60:.1f} minutes are left out, since the sensor was not worn.")
        if not minutes:
            if self._are_apart:
                warn(f"{name} has nothing on those days.")
            return
        self._minutes[name] = minutes
        if self._page:
            self._page.end_file(name, notes)
        if wanted.picture:
            days = filter(wanted.has, by_day(history.entries()))
            write_atomically(
                wanted.picture, timeline_svg(days, total_minutes(minutes.values()), hours).encode()
            )


@contextmanager
def _zone(utc_offset_s: int | None, at_s: float) -> Iterator[None]:
    """A wearer's day ends at their own midnight. If this machine's zone fits, it knows summer time too."""
    if utc_offset_s is None or utc_offset_s == time.localtime(at_s).tm_gmtoff:
        yield
        return
    own, (hours, minutes) = os.environ.get("TZ"), divmod(abs(utc_offset_s) // 60, 60)
    os.environ["TZ"] = f"LOG{'-' if utc_offset_s > 0 else '+'}{hours}:{minutes:02}"  # TZ counts westwards
    time.tzset()
    try:
        yield
    finally:
        del os.environ["TZ"]
        os.environ.update({} if own is None else {"TZ": own})
        time.tzset()


def _write_table(path: Path, lines: Iterable[str]) -> None:
    """Without the byte order mark, Excel misreads text that is not ASCII."""
    write_atomically(path, iterencode(lines, "utf-8-sig"))


def _show(texts: Iterable[str]) -> None:
    sys.stdout.buffer.writelines(text.encode(sys.stdout.encoding, "backslashreplace") for text in texts)
