"""The Oxford step counter's walks: a phone carried in seven ways, and switches under both feet."""

from pathlib import Path

import numpy as np

from edge_har.arrays import F64
from edge_har.signal.samples import ACC, Samples
from edge_har_export.datasets.dataset import Dataset, Recording, repeated
from edge_har_export.datasets.files import Found, reading

PATTERN = r"[A-Za-z]+_(?P<walker>[^/_]+)_(?:Hard|Carpet)_(?P<place>[A-Za-z]+)_\d+/accelerometer\.csv"
CREDIT = "Oxford step counter data set, Salvi et al. 2018, CC BY 4.0"
PLACEMENTS = {
    "inhand": "hand",
    "swingingarm": "swinging hand",
    "armband": "upper arm",
    "frontpocket": "pocket",
    "backpocket": "back pocket",
    "neckpouch": "neck",
    "purse": "purse",
}
_LONGEST_STEP_S = 2.0


def load(files: list[Found]) -> Dataset:
    recordings = [_read(file) for file in sorted(files, key=lambda file: file.fields["walker"])]
    return Dataset("oxford-steps", CREDIT, recordings, default_labels={"walking": ("walking",)})


def _read(file: Found) -> Recording:
    """Walking is whatever lies between two steps that follow each other."""
    with reading(file.path):
        rows = np.loadtxt(file.path, delimiter=",", usecols=range(5), ndmin=2)
        t_ns, first = np.unique(rows[:, 0], return_index=True)
        placement = PLACEMENTS[file.fields["place"].lower()]
    t_s, steps_s = (t_ns - t_ns[0]) * 1e-9, (steps_ns(file.path.parent) - t_ns[0]) * 1e-9
    is_step = np.diff(steps_s, prepend=-np.inf, append=np.inf) < _LONGEST_STEP_S
    labels = repeated("", len(t_s))
    labels[is_step[steps_s.searchsorted(t_s)]] = "walking"
    samples = Samples(t_s, rows[first, 2:].astype(np.float32), ACC, labels=labels)
    return Recording(file.fields["walker"], file.path.parent.name, samples, placement)


def steps_ns(folder: Path) -> F64:
    """When either foot's switch closed, in one walk."""
    with reading(path := folder / "stepcounter.csv"):
        rows = np.loadtxt(path, delimiter=",", usecols=range(3), ndmin=2)
    times_ns: F64 = rows[1:, 0][(np.diff(rows[:, 1:], axis=0) > 0).any(axis=1)]
    return times_ns
