"""Each wearer's day so far, for the outputs that show its totals while a run goes on."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from edge_har.events import Bout, BoutUpdate, ClockStep, Event, Stretch, StretchUpdate, WearerChange
from edge_har.names import DEFAULT_WEARER
from edge_har.outputs.history.days import Day, Entry, by_day
from edge_har.outputs.history.totals import Totals

_LONGEST_DAY_S = 25 * 3600.0
_MAX_ENTRIES = 200_000
_MOST_CPU = 0.0005  # the share of the time that may go on adding up


class Today:
    """It keeps what the log would have, so that its totals are those of `summary`."""

    def __init__(self, earlier: Mapping[str, Sequence[Entry]] | None = None) -> None:
        self._earlier = earlier or {}  # from the log, by wearer
        self._ended = defaultdict[str, deque[Entry]](lambda: deque(maxlen=_MAX_ENTRIES))
        self.wearer = self._owner = DEFAULT_WEARER  # a bout ends just after its owner has left
        self._under_way: dict[type[Bout] | type[Stretch], Entry] = {}
        self._due_s = 0.0

    def add(self, event: Event) -> None:
        if isinstance(event, BoutUpdate | StretchUpdate):
            entry = event.bout if isinstance(event, BoutUpdate) else event.stretch
            self._under_way[type(entry)] = entry
            if event.has_ended:
                ended = self._ended[self._owner]
                ended.append(self._under_way.pop(type(entry)))
                while ended[0].end_s < entry.end_s - _LONGEST_DAY_S:
                    ended.popleft()
            else:
                self._owner = self.wearer
        elif isinstance(event, WearerChange):
            self.wearer, self._due_s = event.wearer, 0.0
        elif isinstance(event, ClockStep):
            for wearer, ended in self._ended.items():
                self._ended[wearer] = deque((one.moved(event.seconds) for one in ended), _MAX_ENTRIES)

    def entries(self, wearer: str | None = None) -> list[Entry]:
        wearer = wearer or self.wearer
        under_way = self._under_way.values() if wearer == self._owner else ()
        return [*self._earlier.get(wearer, ()), *self._ended.get(wearer, ()), *under_way]

    def totals(self, at_once: bool = False) -> dict[str, Any] | None:
        """Of the day that the run has reached, or None if it is too soon to add them up again."""
        ended = self._ended.get(self._owner)
        latest = next(iter(self._under_way.values()), ended[-1] if ended else None)
        if latest is None or self._owner != self.wearer or not (at_once or time.monotonic() >= self._due_s):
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
