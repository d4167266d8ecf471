"""Gestures: five takes of each are taught, and the others come in a stream with other movement."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy.repetitions import everyday_streams
from benchmarks.accuracy.streams import TUNING, People
from benchmarks.reference_data import reference_path
from edge_har.analysers.moves.gestures import Gestures
from edge_har.arrays import F32
from edge_har.model.file import Model
from edge_har.moves import Gesture
from edge_har.recogniser import Recogniser
from edge_har.signal.resample import resample
from edge_har.signal.samples import GRAVITY_MPS2, Samples
from edge_har.teaching.lessons import WANTED_TAKES, duration_s
from edge_har_export.evaluation.tables import Table

RATE_HZ = 50.0
_SHAPES = ("ring", "slope")
_BLEND_S, _TREMOR_MPS2, _IN_TIME_S = 0.2, 0.08, 0.5


class Made(NamedTuple):
    label: str
    start_s: float
    end_s: float


def gestures(model: Model, people: People) -> Table:
    """The takes of the third wand shape, `wing`, hold no movement, so it is left out."""
    letters, persons = ("qrstuvwxyz", "1") if people is TUNING else ("abcdefghij", "23")
    written = {x: takes(f"letters/{x}/*.csv") for x in letters}
    groups = {
        f"letters {letters[0]} to {letters[-1]}": written,
        "  taught from five takes at random": {x: _shuffled(own) for x, own in written.items()},
        **{f"wand, person {n}": {x: takes(f"wand/{x}/p{n}-*.csv") for x in _SHAPES} for n in persons},
    }
    life, rows = list(everyday_streams("wrist")), []
    hours = sum(duration_s(block) for blocks in life for block in blocks) / 3600
    for title, by_label in groups.items():
        taught, samples, made = trial(model, by_label)
        found = spotted(taught, [samples])
        delays_s = delays(found, made)
        false = sum(len(spotted(taught, blocks)) for blocks in life)
        figures = 200 * len(delays_s) / (len(found) + len(made)), false / hours
        rows.append(
            [title, f"{len(made)}", *(f"{x:.1f}" for x in figures), f"{np.percentile(delays_s, 95):.2f}"]
        )
    heading = ["", "gestures", "event F1", f"false an hour, in {hours:.1f} h at the wrist", "delay, s (95%)"]
    return Table("Gestures, taught from the first five takes", heading, rows)


def trial(model: Model, by_label: dict[str, list[F32]]) -> tuple[Recogniser, Samples, list[Made]]:
    """A pupil, and a stream of the other takes, with other movement between every few."""
    rng, taught, other = np.random.default_rng(0), Recogniser(model), takes("wand/negative/*.csv")
    for label, own in by_label.items():
        taught.teach_gesture(label, stream([(label, take) for take in own[:WANTED_TAKES]], rng)[0])
    parts = [(label, take) for label, own in by_label.items() for take in own[WANTED_TAKES:]]
    parts += [("", other[index]) for index in rng.choice(len(other), len(parts) // 4)]
    return taught, *stream([parts[index] for index in rng.permutation(len(parts))], rng)


def spotted(taught: Recogniser, blocks: Sequence[Samples]) -> list[Gesture]:
    spotter = Gestures(taught.lessons)
    events = [event for block in blocks for event in spotter.push(block)] + spotter.finish()
    return [event for event in events if isinstance(event, Gesture)]


def delays(found: Sequence[Gesture], made: Sequence[Made]) -> list[float]:
    """For each gesture that was reported in time, how long after the hand came to rest."""
    each = (
        [x.t_s - one.end_s for x in found if x.label == one.label and x.t_s > one.start_s] for one in made
    )
    return [later_s[0] for later_s in each if later_s and later_s[0] <= _IN_TIME_S]


@cache
def takes(pattern: str) -> list[F32]:
    found = []
    for path in sorted(reference_path("data/gestures").glob(pattern)):
        rows = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(4))
        acc = resample(Samples.of(rows[:, 0], rows[:, 1:]), RATE_HZ)[0].values
        found.append(acc / np.float32(1000 if np.abs(acc).max() > 1000 else 1))  # some are in mm/s²
    return found


def stream(parts: Sequence[tuple[str, F32]], rng: np.random.Generator) -> tuple[Samples, list[Made]]:
    """Each part lies between rests of 0.5 to 1.5 s, in its mean direction. A gesture has a label."""
    rows: list[F32] = []
    made = []
    for label, acc in parts:
        rest = GRAVITY_MPS2 * acc.mean(axis=0) / np.linalg.norm(acc.mean(axis=0))
        if rows:  # the hand turns slowly to its next pose
            rows.append(
                np.linspace(
                    rows[-1][-1], rest, round(RATE_HZ * (0.1 + np.linalg.norm(rest - rows[-1][-1]) / 3))
                )
            )
        before, after = (np.tile(rest, (round(RATE_HZ * rng.uniform(0.5, 1.5)), 1)) for _ in range(2))
        blend = round(_BLEND_S * RATE_HZ)
        rows += [before, np.linspace(rest, acc[0], blend), acc, np.linspace(acc[-1], rest, blend), after]
        end = sum(map(len, rows)) - len(after)
        made += [Made(label, (end - len(acc) - 2 * blend) / RATE_HZ, end / RATE_HZ)] if label else []
    values = np.concatenate(rows)
    return Samples.of(
        np.arange(len(values)) / RATE_HZ, values + rng.normal(0, _TREMOR_MPS2, values.shape)
    ), made


def _shuffled(own: list[F32]) -> list[F32]:
    """The writer's style drifts from batch to batch, which the first five takes cannot show."""
    return [own[index] for index in np.random.default_rng(0).permutation(len(own))]
