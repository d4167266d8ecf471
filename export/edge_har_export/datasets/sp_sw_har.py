"""A phone and a watch through the timed up-and-go test: rise, walk a few metres, turn, come back and sit."""

import numpy as np

from edge_har.signal.samples import ACC, GYRO, Samples
from edge_har_export.datasets.dataset import Dataset, Recording
from edge_har_export.datasets.files import Found, reading

PATTERN = r"s(?P<person>\d\d)/s\d\d_(?P<trial>\d\d)_(?P<device>sp|sw)\.csv"
CREDIT = "Smartphone and smartwatch HAR, Matey-Sanz, Casteleyn and Granell 2023, CC BY 4.0"
PLACEMENTS = {"sp": "pocket", "sw": "wrist"}
ROW = np.dtype([("values", np.float32, 6), ("t_ms", np.int64), ("label", "U16")])
# A turn is made on foot, and takes less than a window, so it is part of the walk around it.
ACTIVITIES = {
    "SEATED": "sitting",
    "STANDING_UP": "standing up",
    "WALKING": "walking",
    "TURNING": "walking",
    "SITTING_DOWN": "sitting down",
}


def load(files: list[Found]) -> Dataset:
    labels = {"sitting": ("still",), "walking": ("walking",)}
    return Dataset("sp-sw-har", CREDIT, [_read(file) for file in files], default_labels=labels)


def _read(file: Found) -> Recording:
    with reading(file.path):
        rows = np.loadtxt(file.path, ROW, delimiter=",", skiprows=1, ndmin=1)
        t_ms, first = np.unique(rows["t_ms"], return_index=True)
        labels = np.array([ACTIVITIES[label] for label in rows["label"][first]], object)
    samples = Samples((t_ms - t_ms[0]) / 1000, rows["values"][first], ACC + GYRO, labels=labels)
    return Recording(file.person, file.fields["trial"], samples, PLACEMENTS[file.fields["device"]])
