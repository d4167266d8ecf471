"""Bouts by local calendar day."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta

from edge_har.events import Bout


@dataclass(slots=True)
class Day:
    """`date` is None for the bouts that have no calendar time, which are laid end to end."""

    date: date | None
    start_s: float
    end_s: float
    bouts: list[Bout] = field(default_factory=list)

    @classmethod
    def containing(cls, unix_s: float) -> "Day":
        """Midnight to midnight, which is 23 or 25 hours when the clocks change."""
        today = datetime.fromtimestamp(unix_s).date()
        start_s, end_s = (datetime.combine(today + timedelta(n), time()).timestamp() for n in (0, 1))
        return cls(today, start_s, end_s)

    @property
    def name(self) -> str:
        return self.date.isoformat() if self.date else "undated"

    def add(self, bout: Bout) -> None:
        """Keep the part of the bout that lies in this day."""
        if self.start_s <= bout.start_s and bout.end_s <= self.end_s:
            self.bouts.append(bout)
        elif bout.start_s < self.end_s and bout.end_s > self.start_s:
            start_s, end_s = max(bout.start_s, self.start_s), min(bout.end_s, self.end_s)
            self.bouts.append(bout._replace(start_s=start_s, end_s=end_s))

    def minutes(self) -> dict[str, float]:
        """Minutes per activity, longest first."""
        totals: defaultdict[str, float] = defaultdict(float)
        for bout in self.bouts:
            totals[bout.label] += (bout.end_s - bout.start_s) / 60
        return dict(sorted(totals.items(), key=lambda total: -total[1]))

    def hours_in_use(self) -> range:
        """The hours of the clock that a dated day's bouts lie in."""
        first_h = datetime.fromtimestamp(self.bouts[0].start_s).hour
        last_h = datetime.fromtimestamp(max(bout.end_s for bout in self.bouts) - 1e-4).hour
        return range(first_h, max(first_h, last_h) + 1)

    def timeline(self, start_s: float, end_s: float, columns: int) -> list[tuple[str, int, int]]:
        """Runs of (label, first column, width), where a column shows its longest activity."""
        per_s = columns / (end_s - start_s)
        shares: list[dict[str, float]] = [{} for _ in range(columns)]
        for label, from_s, to_s, *_ in self.bouts:
            left, right = max((from_s - start_s) * per_s, 0), min((to_s - start_s) * per_s, columns)
            while right - left > 1e-6:
                column = int(left)
                edge = column + 1 if column + 1 < right else right
                shares[column][label] = shares[column].get(label, 0.0) + edge - left
                left = edge
        runs: list[tuple[str, int, int]] = []
        for column, share_of in enumerate(shares):
            if sum(share_of.values()) <= 1e-6:
                continue
            label = max(share_of, key=share_of.__getitem__)
            if runs and runs[-1][0] == label and runs[-1][1] + runs[-1][2] == column:
                runs[-1] = (label, runs[-1][1], runs[-1][2] + 1)
            else:
                runs.append((label, column, 1))
        return runs


def joined(bouts: Iterable[Bout]) -> Iterator[Bout]:
    """Whole bouts from pieces that are in order. Dated time that comes twice counts once, unless marked."""
    last: Bout | None = None
    for bout in bouts:
        if last and bout.dated and not bout.is_repeat and bout.start_s < last.end_s:
            bout = bout._replace(start_s=last.end_s)
        if bout.end_s <= bout.start_s:
            continue
        if last and last.label == bout.label and last.end_s == bout.start_s:
            weighted = last.confidence * last.duration_s + bout.confidence * bout.duration_s
            confidence = weighted / (bout.end_s - last.start_s)
            bout = Bout(bout.label, last.start_s, bout.end_s, confidence, bout.dated, bout.is_repeat)
        elif last:
            yield last
        last = bout
    if last:
        yield last


def by_day(bouts: Iterable[Bout]) -> Iterator[Day]:
    """Share out bouts that start in order, splitting those that cross midnight."""
    days: deque[Day] = deque()  # that a later bout may yet reach
    undated = Day(None, 0.0, 0.0)
    for bout in bouts:
        if not bout.dated:
            undated.bouts.append(bout._replace(start_s=undated.end_s, end_s=undated.end_s + bout.duration_s))
            undated.end_s += bout.duration_s
            continue
        while days and days[0].end_s <= bout.start_s:
            yield days.popleft()
        while not days or days[-1].end_s < bout.end_s:
            days.append(Day.containing(days[-1].end_s if days else bout.start_s))
        for day in days:
            day.add(bout)
    yield from [*days, undated] if undated.bouts else days


def total_minutes(each_day: Iterable[dict[str, float]]) -> dict[str, float]:
    """Minutes per activity over all these days, longest first."""
    totals: Counter[str] = Counter()
    for minutes in each_day:
        totals.update(minutes)
    return dict(totals.most_common())
