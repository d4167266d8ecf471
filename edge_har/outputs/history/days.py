"""Bouts and their measures by local calendar day."""

from bisect import bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from typing import TypeAlias, TypeVar, cast

from edge_har.events import Bout, Stretch

Entry: TypeAlias = Bout | Stretch
Span = TypeVar("Span", bound=Entry)


@dataclass(slots=True)
class Day:
    """`date` is None for the bouts that have no calendar time, which are laid end to end."""

    date: date | None
    start_s: float
    end_s: float
    bouts: list[Bout] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)
    not_worn_s: float = 0.0  # the labelled time that `while_worn` took out
    not_worn: list[tuple[float, float]] = field(default_factory=list)  # when that was

    @classmethod
    def containing(cls, unix_s: float) -> "Day":
        """Midnight to midnight, which is 23 or 25 hours when the clocks change."""
        today = datetime.fromtimestamp(unix_s).date()
        start_s, end_s = (datetime.combine(today + timedelta(n), time()).timestamp() for n in (0, 1))
        return cls(today, start_s, end_s)

    @property
    def name(self) -> str:
        return self.date.isoformat() if self.date else "undated"

    def add(self, entry: Entry) -> None:
        """Keep the part that lies in this day. What a stretch counts goes to the day on which it starts."""
        if not (self.start_s <= entry.start_s < self.end_s and entry.end_s <= self.end_s):
            if entry.start_s >= self.end_s or entry.end_s <= self.start_s:
                return
            entry = _part(entry, max(entry.start_s, self.start_s), min(entry.end_s, self.end_s))
        if isinstance(entry, Bout):
            self.bouts.append(entry)
        else:
            self.stretches.append(entry)

    def while_worn(self) -> "Day":
        """Without the whole of each span in which the sensor was not worn."""
        edges_s: list[float] = []  # the start and the end of each
        for start_s, end_s in sorted(one[:2] for one in self.stretches if not one.worn):
            if edges_s and start_s <= edges_s[-1]:
                edges_s[-1] = max(edges_s[-1], end_s)
            else:
                edges_s += start_s, end_s
        if not edges_s:
            return self
        bouts = [part for bout in self.bouts for part in _outside(bout, edges_s)]
        stretches = [part for one in self.stretches if one.worn for part in _outside(one, edges_s)]
        out_s = sum(bout.duration_s for bout in self.bouts) - sum(bout.duration_s for bout in bouts)
        spans = list(zip(edges_s[::2], edges_s[1::2], strict=True))
        return replace(self, bouts=bouts, stretches=stretches, not_worn_s=out_s, not_worn=spans)

    def minutes(self) -> dict[str, float]:
        """Minutes per activity, longest first."""
        totals: defaultdict[str, float] = defaultdict(float)
        for bout in self.bouts:
            totals[bout.label] += (bout.end_s - bout.start_s) / 60
        return dict(sorted(totals.items(), key=lambda total: -total[1]))

    def hours_in_use(self) -> range:
        """The hours of the clock that a dated day's bouts lie in."""
        if not self.bouts:
            return range(0)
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


def _part(span: Span, start_s: float, end_s: float) -> Span:
    part: Entry = span._replace(start_s=start_s, end_s=end_s)
    if isinstance(part, Stretch) and start_s > span.start_s:
        part = part._replace(steps=part.steps and 0, rises=0, rise_s=0.0, sits=0)
    return cast(Span, part)


def _outside(span: Span, edges_s: list[float]) -> Iterator[Span]:
    """The parts of a span that lie outside those between these edges, less slivers that rounding leaves."""
    first, last = bisect_right(edges_s, span.start_s), bisect_right(edges_s, span.end_s)
    if first == last and first % 2 == 0:
        yield span
        return
    cuts_s = [span.start_s, *edges_s[first:last], span.end_s][first % 2 :]
    for start_s, end_s in zip(cuts_s[::2], cuts_s[1::2], strict=False):
        if end_s - start_s > 0.002:
            yield _part(span, start_s, end_s)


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


def by_day(entries: Iterable[Entry]) -> Iterator[Day]:
    """Share out what starts in order, splitting it at midnight. Time that was not worn is left out."""
    days: deque[Day] = deque()  # that a later entry may yet reach
    undated, shift_s = Day(None, 0.0, 0.0), 0.0
    for entry in entries:
        if not entry.dated:
            if isinstance(entry, Bout):
                shift_s, start_s = undated.end_s - entry.start_s, undated.end_s
                undated.end_s += entry.duration_s
                undated.bouts.append(entry._replace(start_s=start_s, end_s=undated.end_s))
            else:
                undated.stretches.append(
                    entry._replace(start_s=entry.start_s + shift_s, end_s=entry.end_s + shift_s)
                )
            continue
        while days and days[0].end_s <= entry.start_s:
            yield days.popleft().while_worn()
        while not days or days[-1].end_s < entry.end_s:
            days.append(Day.containing(days[-1].end_s if days else entry.start_s))
        for day in days:
            day.add(entry)
    yield from (day.while_worn() for day in ([*days, undated] if undated.bouts else days))


def total_minutes(each_day: Iterable[dict[str, float]]) -> dict[str, float]:
    """Minutes per activity over all these days, longest first."""
    totals: Counter[str] = Counter()
    for minutes in each_day:
        totals.update(minutes)
    return dict(totals.most_common())
