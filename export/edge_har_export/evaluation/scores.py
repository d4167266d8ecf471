"""Figures from outcomes. Accuracy and F1 are in per cent."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from edge_har_export.datasets.dataset import Classes
from edge_har_export.evaluation.by_event import Events, by_event
from edge_har_export.evaluation.replay import Outcome


def name_of(classes: Classes) -> str:
    return " or ".join(classes)


@dataclass(frozen=True)
class Confusion:
    """How often each truth met each predicted label."""

    counts: Counter[tuple[Classes, str]]

    @classmethod
    def of(cls, outcomes: Iterable[Outcome]) -> "Confusion":
        pairs = (pair for one in outcomes for pair in zip(one.truth, one.predicted, strict=True))
        return cls(Counter(pair for pair in pairs if pair[0]))

    @property
    def truths(self) -> list[Classes]:
        return sorted({truth for truth, _ in self.counts})

    @property
    def accuracy(self) -> float:
        return (
            100 * sum(n for (truth, label), n in self.counts.items() if label in truth) / self.counts.total()
        )

    @property
    def macro_f1(self) -> float:
        """The mean over the classes that were performed."""
        return fmean(self.f1(truth) for truth in self.truths)

    def total(self, truth: Classes) -> int:
        return sum(n for (actual, _), n in self.counts.items() if actual == truth)

    def recall(self, truth: Classes) -> float:
        return 100 * self._hits(truth) / self.total(truth)

    def f1(self, truth: Classes) -> float:
        false = sum(n for (actual, label), n in self.counts.items() if label in truth and label not in actual)
        return 200 * self._hits(truth) / (self._hits(truth) + false + self.total(truth))

    def _hits(self, truth: Classes) -> int:
        return sum(self.counts[truth, label] for label in truth)


class Scores:
    """One method's results. A person's placements are pooled; the headline figures are means over people."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        self.outcomes = outcomes
        everyone = dict.fromkeys(one.person for one in outcomes if any(one.truth))
        self.people = {name: Confusion.of(one for one in outcomes if one.person == name) for name in everyone}
        self.pooled = Confusion(sum((person.counts for person in self.people.values()), Counter()))

    @cached_property
    def events(self) -> dict[Classes, Events]:
        """For the brief classes, pooled over people."""
        return by_event(self.outcomes)

    @property
    def accuracy(self) -> float:
        return fmean(person.accuracy for person in self.people.values())

    @property
    def macro_f1(self) -> float:
        return fmean(person.macro_f1 for person in self.people.values())

    def left_out(self, labels: Iterable[str] = ()) -> list[str]:
        """The classes that were performed, or are among `labels`, and have no part in the accuracy."""
        performed = [bout.classes for one in self.outcomes for bout in one.bouts] + [(x,) for x in labels]
        return sorted(map(name_of, set(performed) - set(self.pooled.truths)))

    def changes(self, frozen: "Scores") -> dict[str, float]:
        """Each person's points of accuracy over the frozen network."""
        return {name: person.accuracy - frozen.people[name].accuracy for name, person in self.people.items()}

    def worst_change(self, frozen: "Scores") -> float:
        return min(self.changes(frozen).values())

    def delay_s(self, percentile: float = 50) -> float | None:
        """Over every change of class, a miss being infinite; None if there was no change."""
        delays_s = [delay_s for one in self.outcomes for delay_s in one.delays_s]
        # This method picks a measured value, where interpolating towards infinity would give NaN.
        return float(np.percentile(delays_s, percentile, method="higher")) if delays_s else None
