"""What every loader returns."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from edge_har.arrays import F32, F64, Texts
from edge_har.signal.body import one_sensor, sensors_in, whole_rows
from edge_har.signal.samples import ACC, GYRO, Samples

Classes: TypeAlias = tuple[str, ...]
# Activity, or "placement:activity", to the classes that are right for it. Others are left out.
LabelMap: TypeAlias = Mapping[str, Classes]


@dataclass(frozen=True)
class Recording:
    person: str
    name: str
    samples: Samples  # labelled with the set's own activity names
    placement: str = ""

    @property
    def labels(self) -> Texts:
        return labels_of(self.samples)

    def each_sensor(self) -> list["Recording"]:
        if self.samples.has(ACC) or not (names := sensors_in(self.samples.channels)):
            return [self]
        each = {name: whole_rows(one_sensor(self.samples, name)) for name in names}
        return [replace(self, samples=own, placement=name) for name, own in each.items() if len(own) > 1]


@dataclass(frozen=True)
class CutWindows:
    """One person's windows as the publisher cut them, in the publisher's units and order."""

    person: str
    values: F32  # window × time × channel
    labels: Texts
    channels: tuple[str, ...]
    rate_hz: float
    hop_samples: int
    placement: str = ""

    @property
    def t_s(self) -> F64:
        return np.arange(len(self.values), dtype=np.float64) * self.hop_samples / self.rate_hz

    def columns(self, channels: Sequence[str]) -> F32:
        return np.ascontiguousarray(self.values[..., [self.channels.index(name) for name in channels]])


@dataclass(frozen=True)
class Dataset:
    """Either continuous `recordings` or pre-cut `windows`."""

    name: str
    credit: str = ""
    recordings: list[Recording] = field(default_factory=list)
    windows: list[CutWindows] = field(default_factory=list)
    one_activity_a_file: bool = False
    sorted_by_label: bool = False  # pre-cut windows whose order would give the answer away
    default_labels: LabelMap = field(default_factory=dict)  # to the default model's classes

    @property
    def parts(self) -> list[Recording | CutWindows]:
        return [*self.recordings, *self.windows]

    @property
    def people(self) -> list[str]:
        return list(dict.fromkeys(part.person for part in self.parts))

    @cached_property
    def activities(self) -> list[str]:
        return sorted({label for part in self.parts for label in set(part.labels)} - {""})

    def unlabelled_warning(self) -> str | None:
        names = [f"{one.person}/{one.name}" for one in self.recordings if not any(one.labels)]
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        return f"Left out, for want of labels: {', '.join(names[:5])}{more}." if names else None

    def key(self, person: str) -> str:
        """How a model's manifest names someone it was trained on."""
        return f"{self.name}/{person}"

    def only(self, people: Collection[str]) -> "Dataset":
        return replace(
            self,
            recordings=[part for part in self.recordings if part.person in people],
            windows=[part for part in self.windows if part.person in people],
        )

    def each_sensor(self) -> "Dataset":
        """With each of a body's several sensors as a recording of its own, placed by its name."""
        return replace(self, recordings=[one for whole in self.recordings for one in whole.each_sensor()])

    def without(self, people: Collection[str]) -> "Dataset":
        return self.only(set(self.people) - set(people))


def classes_of(label_map: LabelMap, activity: str, placement: str = "") -> Classes:
    return label_map.get(f"{placement}:{activity}", label_map.get(activity, ()))


def labels_of(samples: Samples) -> Texts:
    return repeated("", len(samples)) if samples.labels is None else samples.labels


def step_s(samples: Samples) -> float:
    """The usual time between samples."""
    return float(np.median(np.diff(samples.t_s))) if len(samples) > 1 else 0.0


def repeated(label: str, count: int) -> Texts:
    labels = np.empty(count, object)
    labels.fill(label)  # one shared string, where np.full would make a copy for each sample
    return labels


def label_runs(labels: Texts) -> list[tuple[str, slice]]:
    """Each run of one label, with its rows."""
    edges = [0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist(), len(labels)]
    return [(labels[a], slice(a, b)) for a, b in pairwise(edges) if b > a]


def steady(
    values: F32, rate_hz: float, labels: str | Texts, channels: tuple[str, ...] = ACC + GYRO
) -> Samples:
    """Evenly spaced samples, with one label for all or one for each."""
    each = repeated(labels, len(values)) if isinstance(labels, str) else labels
    return Samples(np.arange(len(values)) / rate_hz, values.astype(np.float32), channels, labels=each)
