"""The transfer paper's pairs of people, and its splits of their windows."""

from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

from benchmarks.reproduce import windows
from benchmarks.reproduce.plan import Plan
from benchmarks.reproduce.windows import PEOPLE, Windows


class Setup(NamedTuple):
    parts: int
    source_parts: int
    unlabelled_parts: dict[str, int]  # by size
    # The rest apply to the published network and schedule.
    width: int
    steps: int
    centre_weight: float


SETUPS = {
    "dsads": Setup(3, 2, {"large": 2, "small": 1}, 1024, 20_000, 1e-3),
    "usc-had": Setup(5, 5, {"large": 3, "small": 1}, 500, 8_000, 1e-7),
}
FOLDS = 3


@dataclass(frozen=True)
class Pair:
    data: str
    size: str
    source: int
    target: int
    fold: int = 0

    @property
    def name(self) -> str:
        return f"{self.data}/{self.size}/{self.source}-to-{self.target}/fold-{self.fold}"

    @property
    def chose_settings(self) -> bool:
        return {self.source, self.target} == set(PEOPLE[self.data][:2])

    def target_split(self, plan: Plan) -> tuple[Windows, Windows]:
        """The windows that train unlabelled, and those of the test. Their order tells nothing."""
        target, setup = windows.load(self.data, plan).of(self.target).shuffled(plan.seed), SETUPS[self.data]
        unlabelled = (target.parts + self.fold) % setup.parts < setup.unlabelled_parts[self.size]
        return target[unlabelled], target[~unlabelled]


PLOTTED = [Pair(data, "large", *PEOPLE[data][:2]) for data in SETUPS]


def source_windows(data: str, person: int, plan: Plan) -> Windows:
    source = windows.load(data, plan).of(person)
    return source[source.parts < SETUPS[data].source_parts]


def pairs(every_fold: bool) -> list[Pair]:
    """Every pair's first fold comes first. By default only the plotted pairs have more."""
    everything = [
        Pair(data, size, source, target, fold)
        for fold in range(FOLDS)
        for size in ("large", "small")
        for data in SETUPS
        for source, target in permutations(PEOPLE[data], 2)
    ]
    return [p for p in everything if every_fold or p.fold == 0 or replace(p, fold=0) in PLOTTED]
