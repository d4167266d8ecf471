"""What the bundled model is trained on, and how much of each."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.default_model import machines
from benchmarks.default_model.derived import change_of_posture, fidgeting, shaking, single_jumps
from benchmarks.default_model.lower_leg import STRIDES, lower_leg
from edge_har.arrays import F32
from edge_har.signal.resample import resample
from edge_har.signal.samples import GYRO
from edge_har_export.datasets.dataset import Classes, Dataset, LabelMap, Recording, classes_of, steady
from edge_har_export.training.any_orientation import RATE_HZ
from edge_har_export.training.corpus import Source

LABELS = ("still", "walking", "upstairs", "downstairs", "running", "cycling", "jumping", "other")
SETS = ("dsads", "motionsense", "wisdm", "selfback", "sp-sw-har", "oxford-steps")
STAIRS, NO_GAIT = ("upstairs", "downstairs"), ("still", "other")
_SEATED = (
    "typing",
    "writing",
    "eating soup",
    "eating chips",
    "eating pasta",
    "eating a sandwich",
    "drinking",
)
# Beside each set's own map. A ball game is played partly at a walk.
_MORE_LABELS: dict[str, LabelMap] = {
    "wisdm": {
        **dict.fromkeys(("pocket:brushing teeth", "pocket:clapping", *_SEATED), NO_GAIT),
        **{f"pocket:{task}": ("still",) for task in _SEATED},
        **dict.fromkeys(("kicking", "pocket:catching", "pocket:dribbling"), ("walking", "other")),
    },
    "dsads": {"standing in a lift": ("still",)},
}
# Each class's share of the training windows, by set.
_SHARES: dict[str, dict[str, float]] = {
    "still": {
        "dsads": 0.15,
        "motionsense": 0.15,
        "wisdm": 0.25,
        "selfback": 0.25,
        "reshaped": 0.25,
        "drawn": 0.1,
    },
    "walking": {
        **{"dsads": 0.45, "motionsense": 0.65, "wisdm": 0.65, "selfback": 1.1},
        **{"sp-sw-har": 0.5, "oxford-steps": 0.35, "drawn": 0.55},
    },
    "upstairs": {"dsads": 0.2, "motionsense": 0.28, "selfback": 0.9, "drawn": 0.1},
    "downstairs": {"dsads": 0.25, "motionsense": 0.35, "selfback": 0.5, "drawn": 0.1},
    "upstairs or downstairs": {"wisdm": 0.15},
    "running": {"dsads": 0.35, "motionsense": 0.4, "wisdm": 0.35, "selfback": 0.25, "drawn": 0.1},
    "cycling": {"dsads": 0.2, "drawn": 0.1},
    "jumping": {"dsads": 0.3, "reshaped": 0.3, "drawn": 0.06},
    "other": {"dsads": 0.15, "wisdm": 0.35, "reshaped": 0.5, "drawn": 0.5},
    "still or other": {"wisdm": 0.3, "drawn": 0.5},
    "walking or other": {"wisdm": 0.1},
}
# The trunk is a common place, and only one of DSADS's five units is there. The wrist is the hardest.
_PLACEMENT_WEIGHTS = {"dsads": {"torso": 4.0}, "selfback": {"wrist": 2.5}}
# A set, which of its classes is reshaped, how, into which class, and how many times for each person.
_RESHAPED: list[tuple[str, str, Callable[[F32, np.random.Generator], F32], str, int]] = [
    ("wisdm", "other", shaking, "other", 100),
    ("wisdm", "other", change_of_posture, "other", 150),
    ("wisdm", "other", fidgeting, "still", 100),
    ("dsads", "jumping", single_jumps, "jumping", 400),
]
_DRAWN: list[tuple[Callable[[np.random.Generator], F32], Classes, str, int]] = [
    *(
        (partial(lower_leg, gait), (gait,), "lower leg", 2000 if gait == "walking" else 500)
        for gait in STRIDES
    ),
    (machines.motor, ("other",), "", 4000),
    (machines.pendulum, ("other",), "", 1000),
    (partial(machines.vehicle, (0.15, 0.7)), ("still",), "vehicle", 800),
    (partial(machines.vehicle, (0.45, 3.0)), NO_GAIT, "vehicle", 5000),
]


def sources(datasets: Mapping[str, Dataset], left_out: Mapping[str, Collection[str]]) -> list[Source]:
    """The sets without the people who are left out, and what is made from them or drawn."""
    kept = {name: datasets[name].without(left_out.get(name, ())) for name in SETS}
    # One copy of selfBACK adds people with a wrist sensor alone, whom its licence does not cover.
    licensed = {
        recording.person for recording in kept["selfback"].recordings if recording.placement == "thigh"
    }
    kept["selfback"] = kept["selfback"].only(licensed)
    rng = np.random.default_rng(0)
    return [
        _source(replace(dataset, default_labels={**dataset.default_labels, **_MORE_LABELS.get(name, {})}))
        for name, dataset in {**kept, "reshaped": _reshaped(kept, rng), "drawn": _drawn(rng)}.items()
    ]


def _source(dataset: Dataset) -> Source:
    by_placement = _PLACEMENT_WEIGHTS.get(dataset.name, {})
    placements = {recording.placement for recording in dataset.recordings}
    mean = sum(by_placement.get(placement, 1.0) for placement in placements) / len(placements)

    def weight(classes: Classes, placement: str) -> float:
        share = _SHARES[" or ".join(classes)].get(dataset.name, 0.0)
        if classes == ("cycling",):  # at a larger share, a chest on an exercise bike makes fidgets cycling
            return share * (2.0 if placement.endswith("_leg") else 1.0)
        return share * by_placement.get(placement, 1.0) / mean

    return Source(dataset, dataset.default_labels, weight)


def _reshaped(datasets: Mapping[str, Dataset], rng: np.random.Generator) -> Dataset:
    recordings = []
    for name, before, reshape, after, count in _RESHAPED:
        dataset = datasets[name]
        for person in dataset.people:
            originals = [
                (recording.placement, even.values)
                for recording in dataset.only([person]).recordings
                if classes_of(dataset.default_labels, recording.labels[0], recording.placement) == (before,)
                for even in resample(recording.samples, RATE_HZ)
                if even.has(GYRO) and len(even) > 20 * RATE_HZ
            ]
            for pick in rng.integers(len(originals), size=count):
                placement, values = originals[pick]
                samples = steady(reshape(values, rng), RATE_HZ, after)
                recordings.append(Recording(dataset.key(person), reshape.__name__, samples, placement))
    return Dataset("reshaped", "", recordings, default_labels={label: (label,) for label in LABELS})


def _drawn(rng: np.random.Generator) -> Dataset:
    recordings = [
        Recording(str(number), "", steady(draw(rng), RATE_HZ, " or ".join(classes)), placement)
        for draw, classes, placement, count in _DRAWN
        for number in range(count)
    ]
    labels = {" or ".join(classes): classes for _, classes, _, _ in _DRAWN}
    return Dataset("drawn", "", recordings, default_labels=labels)
