"""What a day adds up to. The live page and `summary` both ask this."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from edge_har.events import Stretch
from edge_har.outputs import SEATED
from edge_har.outputs.history.days import Day

# Walking bouts by length: each name, and the seconds that its bouts stay below.
WALK_LENGTHS = {"under_10_s": 10.0, "10_to_30_s": 30.0, "30_to_60_s": 60.0, "over_60_s": float("inf")}


@dataclass(frozen=True)
class Totals:
    """None stands for what was not measured, as in a log of format 1."""

    wear_minutes: float
    not_worn_minutes: float
    activity_minutes: dict[str, float]
    posture_minutes: dict[str, float]
    steps: int | None
    walking_bouts: dict[str, int] | None  # by the names of WALK_LENGTHS
    cadence_spm: float | None  # the mean while stepping
    rises: int | None
    sits: int | None
    rise_seconds: float | None  # the mean
    longest_sitting_minutes: float | None
    enmo_mg: float | None  # the mean while worn

    @classmethod
    def of(cls, day: Day) -> "Totals":
        """Of a day from `by_day`."""
        minutes, stretches = day.minutes(), day.stretches
        postures: Counter[str] = Counter()
        for one in stretches:
            postures.update({one.posture: one.duration_s / 60} if one.posture else {})
        steps = [one.steps for one in stretches if one.steps is not None]
        walks_s = _runs_s(one for one in stretches if one.cadence_spm is not None)
        lengths = Counter(next(name for name, most_s in WALK_LENGTHS.items() if s < most_s) for s in walks_s)
        longest_s = max(_runs_s(one for one in stretches if one.posture in SEATED), default=0.0)
        rises, sits = sum(one.rises for one in stretches), sum(one.sits for one in stretches)
        can_see_rises = bool(postures or rises or sits)  # at the wrist, none found is not none made
        return cls(
            wear_minutes=sum(minutes.values(), 0.0),
            not_worn_minutes=day.not_worn_s / 60,
            activity_minutes=minutes,
            posture_minutes=dict(postures.most_common()),
            steps=sum(steps) if steps else None,
            walking_bouts={name: lengths[name] for name in WALK_LENGTHS} if steps else None,
            cadence_spm=_mean(stretches, lambda one: one.cadence_spm),
            rises=rises if can_see_rises else None,
            sits=sits if can_see_rises else None,
            rise_seconds=sum(one.rise_s for one in stretches) / rises if rises else None,
            longest_sitting_minutes=longest_s / 60 if postures.keys() & {"standing", *SEATED} else None,
            enmo_mg=_mean(stretches, lambda one: one.enmo_mg),
        )

    def as_record(self) -> dict[str, Any]:
        return {name: _rounded(value) for name, value in asdict(self).items()}


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(each) for name, each in value.items()}
    return round(value, 2) if isinstance(value, float) else value


def _mean(stretches: Iterable[Stretch], value_of: Callable[[Stretch], float | None]) -> float | None:
    pairs = [(value, one.duration_s) for one in stretches if (value := value_of(one)) is not None]
    total_s = sum(seconds for _, seconds in pairs)
    return sum(value * seconds for value, seconds in pairs) / total_s if total_s else None


def _runs_s(stretches: Iterable[Stretch]) -> Iterator[float]:
    """The length of each run of these that follow on from each other, to the log's precision."""
    start_s = end_s = None
    for one in stretches:
        if start_s is not None and end_s is not None and abs(one.start_s - end_s) > 0.01:
            yield round(end_s - start_s, 2)
            start_s = None
        start_s, end_s = one.start_s if start_s is None else start_s, one.end_s
    if start_s is not None and end_s is not None:
        yield round(end_s - start_s, 2)
