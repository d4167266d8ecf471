"""The people that figures are taken on, as streams, and ways to alter those."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from benchmarks.reference_data import reference_path
from edge_har.model.file import Model
from edge_har.signal.samples import ACC, GRAVITY_MPS2, Samples
from edge_har_export.datasets import load_dataset
from edge_har_export.datasets.dataset import Dataset
from edge_har_export.evaluation.methods import METHODS, Options
from edge_har_export.evaluation.scores import Scores
from edge_har_export.evaluation.wearing import Order, Wearing, wearings


@dataclass(frozen=True)
class Group:
    """Some people of one public set."""

    title: str
    name: str
    people: Sequence[int]

    @property
    def dataset(self) -> Dataset:
        return _load(self.name, self.people)

    def wearings(self, order: Order | None = None) -> list[Wearing]:
        return list(wearings(self.dataset, self.dataset.default_labels, order, turn=True))


@dataclass(frozen=True)
class People:
    waist: Group  # continuous recordings
    hip: Group  # an activity a file, running included
    dsads: Sequence[int]  # each is scored by a model trained without them


PROGRESS = Group("HAPT 1-15", "hapt", range(1, 16))
# Settings are chosen on the first, and the second is for the published figures alone.
TUNING = People(
    Group("HAPT 6-15", "hapt", range(6, 16)), Group("MotionSense 21-24", "motionsense", range(21, 25)), (7,)
)
FINAL = People(Group("HAPT 16-30", "hapt", range(16, 31)), Group("USC-HAD", "usc-had", (5, 6, 7, 9)), (2,))


@cache
def _load(name: str, people: Sequence[int]) -> Dataset:
    return load_dataset(reference_path(f"data/{name}"), people)


def scored(
    model: Model,
    streams: Iterable[Wearing],
    method: str,
    settings: Mapping[str, float] | None = None,
    smoothing: bool = True,
) -> Scores:
    """Each stream from a fresh state."""
    options = Options(settings=settings, smoothing=smoothing)
    return Scores([METHODS[method].replay(model, options, stream) for stream in streams])


def altered(streams: Iterable[Wearing], change: Callable[[Samples], Samples]) -> list[Wearing]:
    return [replace(stream, blocks=[change(block) for block in stream.blocks]) for stream in streams]


def without_gyro(samples: Samples) -> Samples:
    return replace(samples, values=samples.columns(ACC), channels=ACC)


def at_10_hz(samples: Samples) -> Samples:
    """Unfiltered, as a sketch that polls slowly reads it."""
    return samples[:: round(0.1 / float(np.median(np.diff(samples.t_s))))]


def clipped(samples: Samples) -> Samples:
    values = samples.values.copy()
    values[:, :3] = values[:, :3].clip(-2 * GRAVITY_MPS2, 2 * GRAVITY_MPS2)
    return replace(samples, values=values)
