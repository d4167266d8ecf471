"""The papers' people as windows, cut once and kept on disk for the jobs to share."""

import io
from dataclasses import dataclass, fields
from functools import cache, partial

import numpy as np

from benchmarks.reference_data import reference_path
from benchmarks.reproduce.jobs import Job, Result, save
from benchmarks.reproduce.plan import Plan
from edge_har.arrays import F32, Bools, Ints
from edge_har.model.manifest import Manifest, roles_by_name
from edge_har.signal.resample import resample
from edge_har_export.datasets import CutWindows, LabelMap, Recording, load_dataset

PEOPLE = {
    "uci-har": (1, 2, 3, 4, 5),
    "unimib-shar": (1, 2, 3, 5),
    "dsads": (1, 2, 5, 7),
    "usc-had": (5, 6, 7, 9),
}
RATE_HZ, WINDOW_SAMPLES, USC_HOP_SAMPLES = 25.0, 125, 32  # of the two transfer sets


@dataclass(frozen=True)
class Windows:
    values: F32
    label_ids: Ints
    people: Ints
    parts: Ints  # windows of different parts never overlap, so folds are made of these
    manifest: Manifest

    def __getitem__(self, rows: Bools | Ints) -> "Windows":
        return Windows(
            self.values[rows], self.label_ids[rows], self.people[rows], self.parts[rows], self.manifest
        )

    @property
    def label_map(self) -> LabelMap:
        return {label: (label,) for label in self.manifest.labels}

    def of(self, person: int) -> "Windows":
        return self[self.people == person]

    def shuffled(self, seed: int) -> "Windows":
        return self[np.random.default_rng(seed).permutation(len(self.values))]

    def as_cut(self) -> CutWindows:
        m = self.manifest
        labels = np.array(m.labels, object)[self.label_ids]
        return CutWindows(str(self.people[0]), self.values, labels, m.channels, m.rate_hz, m.hop_samples)


def cutting(name: str) -> Job:
    return Job(f"windows/{name}", partial(_cut, name))


def _cut(name: str, plan: Plan) -> Result:
    dataset = load_dataset(reference_path(f"data/{name}"), PEOPLE[name], all_units=True)
    pieces = [(piece, np.zeros(len(piece.values), int)) for piece in dataset.windows]
    pieces += [(_segments if name == "dsads" else _trial)(recording) for recording in dataset.recordings]
    activities = np.concatenate([piece.labels for piece, _ in pieces]).astype(str)
    labels, label_ids = np.unique(activities, return_inverse=True)
    first, content = pieces[0][0], io.BytesIO()
    np.savez(
        content,
        values=np.concatenate([piece.values for piece, _ in pieces]),
        label_ids=label_ids,
        people=np.concatenate([np.full(len(parts), int(piece.person)) for piece, parts in pieces]),
        parts=np.concatenate([parts for _, parts in pieces]),
        labels=labels,
        channels=first.channels,
        timing=(first.rate_hz, first.hop_samples),
    )
    save(plan.folder / "windows" / f"{name}.npz", content.getvalue())
    return {"windows": len(label_ids)}


@cache
def load(name: str, plan: Plan) -> Windows:
    with np.load(plan.folder / "windows" / f"{name}.npz") as saved:
        values, *columns = (saved[field.name] for field in fields(Windows)[:-1])
        labels, channels = (tuple(saved[key].tolist()) for key in ("labels", "channels"))
        rate_hz, hop = saved["timing"].tolist()
    manifest = Manifest(
        name,
        labels,
        rate_hz,
        values.shape[1],
        int(hop),
        channels,
        "raw",
        evaluation_only=True,
        roles=roles_by_name(labels),
    )
    label_ids, people, parts = columns
    return Windows(values, label_ids, people, parts, manifest)


def _segments(recording: Recording) -> tuple[CutWindows, Ints]:
    """DSADS as its publisher cut it, dealt into three parts. A short segment is mirrored to length."""
    samples = recording.samples
    numbers = np.rint(samples.t_s * RATE_HZ).astype(int) // WINDOW_SAMPLES
    segments = np.split(samples.values, np.flatnonzero(np.diff(numbers)) + 1)
    values = np.stack([np.pad(one, ((0, WINDOW_SAMPLES - len(one)), (0, 0)), "reflect") for one in segments])
    return _labelled(recording, values, recording.labels[0], WINDOW_SAMPLES), np.arange(len(values)) % 3


def _trial(recording: Recording) -> tuple[CutWindows, Ints]:
    """USC-HAD in windows as long as DSADS's. Each of the five trials is a part."""
    rows = resample(recording.samples, RATE_HZ)[0].values
    starts = np.arange(0, len(rows) - WINDOW_SAMPLES + 1, USC_HOP_SAMPLES)
    values = rows[starts[:, None] + np.arange(WINDOW_SAMPLES)]
    activity = "lift" if recording.labels[0].startswith("lift") else recording.labels[0]
    trial = int(recording.name.rpartition("t")[2])
    return _labelled(recording, values, activity, USC_HOP_SAMPLES), np.full(len(values), trial - 1)


def _labelled(recording: Recording, values: F32, activity: str, hop: int) -> CutWindows:
    labels = np.full(len(values), activity, object)
    return CutWindows(recording.person, values, labels, recording.samples.channels, RATE_HZ, hop)
