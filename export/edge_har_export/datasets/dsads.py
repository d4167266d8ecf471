"""Daily and Sports Activities: five units on the body, 25 Hz, in segments of five seconds."""

from itertools import groupby
from pathlib import Path

import numpy as np

from edge_har.arrays import F32
from edge_har.signal.samples import ACC, GYRO, Samples
from edge_har_export.datasets.dataset import Dataset, Recording, repeated
from edge_har_export.datasets.files import Found, read_table

PATTERN = r"a(?P<activity>[01]\d)/p(?P<person>\d)/s(?P<segment>\d\d)\.txt"
CREDIT = "Daily and Sports Activities, Barshan and Altun 2010, UCI 256, CC BY 4.0"
RATE_HZ = 25.0
SEGMENT_S = 5.0
PLACEMENTS = ("torso", "right_arm", "left_arm", "right_leg", "left_leg")
CHANNELS = tuple(f"{unit}_{axis}" for unit in PLACEMENTS for axis in (*ACC, *GYRO, "mx", "my", "mz"))
# In the publisher's order, each with the default model's class.
ACTIVITIES = {
    "sitting": "still",
    "standing": "still",
    "lying on back": "still",
    "lying on side": "still",
    "upstairs": "upstairs",
    "downstairs": "downstairs",
    "standing in a lift": "",
    "moving in a lift": "",
    "walking": "walking",
    "treadmill flat": "walking",
    "treadmill inclined": "",
    "running": "running",
    "stepper": "",
    "cross trainer": "",
    "cycling horizontal": "cycling",
    "cycling vertical": "cycling",
    "rowing": "other",
    "jumping": "jumping",
    "basketball": "other",
}


def load(files: list[Found]) -> Dataset:
    """One recording of 45 channels for each person and activity."""
    names = list(ACTIVITIES)
    files = sorted(files, key=lambda file: file.person)
    recordings = [
        Recording(person, f"a{number}", _joined(list(segments), names[int(number) - 1]))
        for (person, number), segments in groupby(files, lambda f: (f.person, f.fields["activity"]))
    ]
    labels = {activity: (label,) for activity, label in ACTIVITIES.items() if label}
    return Dataset("dsads", CREDIT, recordings, one_activity_a_file=True, default_labels=labels)


def read_segment(path: Path) -> F32:
    """Up to 125 × 45 values: person 1's stairs are padded with rows of zeros, which are dropped."""
    rows = read_table(path, delimiter=",", usecols=range(len(CHANNELS)))
    kept: F32 = rows[rows.any(axis=1)]
    return kept


def _joined(files: list[Found], activity: str) -> Samples:
    # Stairs segments do not follow on from each other, so a gap is left between them.
    period_s = 2 * SEGMENT_S if activity.endswith("stairs") else SEGMENT_S
    segments = [read_segment(file.path) for file in files]
    t_s = [
        (int(file.fields["segment"]) - 1) * period_s + np.arange(len(rows)) / RATE_HZ
        for file, rows in zip(files, segments, strict=True)
    ]
    values = np.concatenate(segments)
    return Samples(np.concatenate(t_s), values, CHANNELS, labels=repeated(activity, len(values)))
