"""Bouts by local calendar day."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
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
            self.bouts.append(replace(bout, start_s=start_s, end_s=end_s))

    def minutes(self) -> dict[str, float]:
        """Minutes per activity, longest first."""
        totals: defaultdict[str, float] = defaultdict(float)
        for bout in self.bouts:
            totals[bout.label] += bout.duration_s / 60
        return dict(sorted(totals.items(), key=lambda total: -total[1]))

    def timeline(self, start_s: float, end_s: float, columns: int) -> list[tuple[str, int, int]]:
        """Runs of (label, first column, width), where a column shows its longest activity."""
        per_s = columns / (end_s - start_s)
        shares: defaultdict[int, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        for bout in self.bouts:
            left, right = (bout.start_s - start_s) * per_s, (bout.end_s - start_s) * per_s
            for column in range(max(int(left), 0), min(int(right) + 1, columns)):
                if (share := min(right, column + 1) - max(left, column)) > 1e-6:
                    shares[column][bout.label] += share
        runs: list[tuple[str, int, int]] = []
        for column, share_of in sorted(shares.items()):
            label = max(share_of, key=share_of.__getitem__)
            if runs and runs[-1][0] == label and runs[-1][1] + runs[-1][2] == column:
                runs[-1] = (label, runs[-1][1], runs[-1][2] + 1)
            else:
                runs.append((label, column, 1))
        return runs


def joined(bouts: list[Bout]) -> list[Bout]:
    """Dated bouts in order with no moment counted twice, then undated ones; pieces become whole bouts."""
    whole: list[Bout] = []
    for bout in sorted(bouts, key=lambda bout: bout.start_s if bout.dated else float("inf")):
        last = whole[-1] if whole and whole[-1].dated == bout.dated else None
        if last and bout.dated and bout.start_s < last.end_s:
            bout = replace(bout, start_s=last.end_s)
        if bout.duration_s <= 0:
            continue
        if last and last.label == bout.label and last.end_s == bout.start_s:
            weighted = last.confidence * last.duration_s + bout.confidence * bout.duration_s
            whole[-1] = replace(last, end_s=bout.end_s, confidence=weighted / (bout.end_s - last.start_s))
        else:
            whole.append(bout)
    return whole


def by_day(bouts: Iterable[Bout]) -> list[Day]:
    """Share out bouts that are in order and do not overlap, splitting those that cross midnight."""
    days: list[Day] = []
    undated = Day(None, 0.0, 0.0)
    for bout in bouts:
        if not bout.dated:
            undated.bouts.append(replace(bout, start_s=undated.end_s, end_s=undated.end_s + bout.duration_s))
            undated.end_s += bout.duration_s
            continue
        if not days or bout.start_s >= days[-1].end_s:
            days.append(Day.containing(bout.start_s))
        days[-1].add(bout)
        while bout.end_s > days[-1].end_s:
            days.append(Day.containing(days[-1].end_s))
            days[-1].add(bout)
    return [*days, undated] if undated.bouts else days


def total_minutes(days: Iterable[Day]) -> dict[str, float]:
    """Minutes per activity over all these days, longest first."""
    totals: Counter[str] = Counter()
    for day in days:
        totals.update(day.minutes())
    return dict(totals.most_common())
