"""The day so far, for the outputs that show its totals while a run goes on."""

import time
from collections import deque
from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from edge_har.events import Bout, BoutUpdate, ClockStep, Event, Stretch, StretchUpdate
from edge_har.outputs.history.days import Day, Entry, by_day
from edge_har.outputs.history.totals import Totals

_LONGEST_DAY_S = 25 * 3600.0
_MAX_ENTRIES = 200_000
_MOST_CPU = 0.0005  # the share of the time that may go on adding up


class Today:
    """It keeps what the log would have, so that its totals are those of `summary`."""

    def __init__(self, earlier: Iterable[Entry] = ()) -> None:
        self._earlier = list(earlier)  # from the log
        self._ended: deque[Entry] = deque(maxlen=_MAX_ENTRIES)
        self._under_way: dict[type[Bout] | type[Stretch], Entry] = {}
        self._due_s = 0.0

    def add(self, event: Event) -> None:
        if isinstance(event, BoutUpdate | StretchUpdate):
            entry = event.bout if isinstance(event, BoutUpdate) else event.stretch
            self._under_way[type(entry)] = entry
            if event.has_ended:
                self._ended.append(self._under_way.pop(type(entry)))
                while self._ended[0].end_s < entry.end_s - _LONGEST_DAY_S:
                    self._ended.popleft()
        elif isinstance(event, ClockStep):
            self._ended = deque((one.moved(event.seconds) for one in self._ended), _MAX_ENTRIES)

    def entries(self) -> list[Entry]:
        return [*self._earlier, *self._ended, *self._under_way.values()]

    def totals(self, at_once: bool = False) -> dict[str, Any] | None:
        """Of the day that the run has reached, or None if it is too soon to add them up again."""
        latest = next(iter(self._under_way.values()), self._ended[-1] if self._ended else None)
        if latest is None or not (at_once or time.monotonic() >= self._due_s):
            return None
        started_s = time.thread_time()
        if latest.dated:
            day = day_of(self.entries(), latest.end_s)
        else:
            undated = [one for one in self.entries() if not one.dated]
            day = next(by_day(sorted(undated, key=lambda one: (one.start_s, isinstance(one, Stretch)))))
        record = {"day": day.name, **Totals.of(day).as_record()}
        self._due_s = time.monotonic() + (time.thread_time() - started_s) / _MOST_CPU
        return record


def day_of(entries: Iterable[Entry], unix_s: float) -> Day:
    day = Day.containing(unix_s)
    for entry in filter(attrgetter("dated"), entries):
        day.add(entry)
    return day.while_worn()
