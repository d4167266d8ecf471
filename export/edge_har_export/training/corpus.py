"""Labelled stretches at a model's rate, and how to sample them fairly."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge_har.arrays import F32, F64, Bools, Ints
from edge_har.model.manifest import Manifest
from edge_har.signal.resample import resample
from edge_har.signal.samples import ACC
from edge_har_export.datasets.dataset import (
    Classes,
    CutWindows,
    Dataset,
    LabelMap,
    Recording,
    classes_of,
    label_runs,
    labels_of,
)


@dataclass(frozen=True)
class Source:
    """A data set as training should use it. Activities that the map leaves out are dropped."""

    dataset: Dataset
    label_map: LabelMap
    # Each class of each source is sampled equally often, times this weight for a class and placement.
    weight: Callable[[Classes, str], float] = lambda classes, placement: 1.0
    held_out: Sequence[str] | None = None  # who validates; by default a quarter of its people


@dataclass(frozen=True)
class Corpus:
    """Stretches of one activity, each at least a window long, in the sensor's frame."""

    manifest: Manifest
    stretches: list[F32]  # time × channel; an any-orientation model's may lack the gyro
    targets: Bools  # stretch × class: any of these is right
    wearer_ids: Ints  # one for each person and placement
    placements: list[str]  # as the data sets name them
    chances: F64  # of being picked

    @classmethod
    def of(cls, sources: Sequence[Source], manifest: Manifest) -> "Corpus":
        stretches, targets, wearer_ids, placements, chances = [], [], [], [], []
        wearers: dict[tuple[int, str, str], int] = {}
        for number, source in enumerate(sources):
            found = [
                (part, classes, values)
                for part in source.dataset.parts
                for activity, values in _stretches(part, source.label_map, manifest)
                if (classes := classes_of(source.label_map, activity, part.placement))
            ]
            totals: Counter[Classes] = Counter()
            for _, classes, values in found:
                totals[classes] += len(values)
            for part, classes, values in found:
                stretches.append(values)
                targets.append([label in classes for label in manifest.labels])
                wearer_ids.append(wearers.setdefault((number, part.person, part.placement), len(wearers)))
                placements.append(part.placement)
                chances.append(source.weight(classes, part.placement) * len(values) / totals[classes])
        table = np.array(targets, bool).reshape(-1, len(manifest.labels))
        odds = np.array(chances) / sum(chances)
        return cls(manifest, stretches, table, np.array(wearer_ids, np.int64), placements, odds)

    def seconds(self) -> dict[str, float]:
        """For each class, how much there is of it and nothing else."""
        lengths = np.array([len(stretch) for stretch in self.stretches]) * (self.targets.sum(axis=1) == 1)
        seconds = lengths @ self.targets / self.manifest.rate_hz
        return dict(zip(self.manifest.labels, seconds.tolist(), strict=True))

    def pick(self, count: int, rng: np.random.Generator) -> Ints:
        return rng.choice(len(self.stretches), count, p=self.chances)

    def plain_windows(self, most: int, rng: np.random.Generator) -> tuple[F32, Ints, Ints]:
        """Unvaried windows of one class each, with their label and wearer ids.

        Those of one stretch follow each other a hop apart. A missing gyro is zeros.
        """
        size, hop = self.manifest.window_samples, self.manifest.hop_samples
        chances = self.chances * (self.targets.sum(axis=1) == 1)
        # Evenly spaced along the odds, so that the shares are as exact as they can be.
        shares = np.cumsum(chances).searchsorted((np.arange(most) + 0.5) / most * chances.sum())
        picks, windows = [], []
        for pick, share in Counter(shares.tolist()).items():
            stretch = self.stretches[pick]
            starts = range(0, len(stretch) - size + 1, hop)
            for start in starts[rng.integers(max(len(starts) - share, 0) + 1) :][:share]:
                picks.append(pick)
                windows.append(np.zeros((size, len(self.manifest.channels)), np.float32))
                windows[-1][:, : stretch.shape[1]] = stretch[start : start + size]
        return np.stack(windows), self.targets[picks].argmax(axis=1), self.wearer_ids[picks]


def _stretches(
    part: Recording | CutWindows, label_map: LabelMap, manifest: Manifest
) -> Iterator[tuple[str, F32]]:
    if isinstance(part, CutWindows):
        yield from zip(part.labels, part.columns(manifest.channels), strict=True)
    elif any(classes_of(label_map, activity, part.placement) for activity in set(part.labels)):
        channels = manifest.channels if part.samples.has(manifest.channels) else ACC
        chosen = replace(part.samples, values=part.samples.columns(channels), channels=channels)
        for even in resample(chosen, manifest.rate_hz):
            for activity, rows in label_runs(labels_of(even)):
                if rows.stop - rows.start >= manifest.window_samples:
                    yield activity, even.values[rows]
