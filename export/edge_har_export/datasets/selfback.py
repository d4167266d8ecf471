"""selfBACK: accelerometers at the wrist and on the thigh, with three paces of walking."""

import numpy as np

from edge_har.signal.samples import ACC, GRAVITY_MPS2, Samples
from edge_har_export.datasets.dataset import Dataset, Recording, repeated
from edge_har_export.datasets.files import Found, reading

# Folder name to the default model's class.
ACTIVITIES = {
    **dict.fromkeys(("walk_slow", "walk_mod", "walk_fast"), "walking"),
    **dict.fromkeys(("sitting", "standing", "lying"), "still"),
    "upstairs": "upstairs",
    "downstairs": "downstairs",
    "jogging": "running",
}
PATTERN = rf"9_class/(?P<placement>thigh|wrist)\d+/(?P<activity>{'|'.join(ACTIVITIES)})/(?P<person>\d+)\.csv"
CREDIT = "selfBACK, Sani et al. 2017, UCI 521, CC BY 4.0"
ROW = np.dtype([("time", "datetime64[ms]"), ("xyz", np.float32, 3)])


def load(files: list[Found]) -> Dataset:
    recordings = [_read(file) for file in sorted(files, key=lambda file: int(file.person))]
    labels = {activity: (label,) for activity, label in ACTIVITIES.items()}
    return Dataset("selfback", CREDIT, recordings, one_activity_a_file=True, default_labels=labels)


def _read(file: Found) -> Recording:
    with reading(file.path):
        rows = np.loadtxt(file.path, ROW, delimiter=",", skiprows=1, usecols=range(4), ndmin=1)
    t_ms, first = np.unique(rows["time"].astype(np.int64), return_index=True)
    activity, acc_mps2 = file.fields["activity"], rows["xyz"][first] * np.float32(GRAVITY_MPS2)
    samples = Samples((t_ms - t_ms[0]) / 1000, acc_mps2, ACC, labels=repeated(activity, len(t_ms)))
    return Recording(file.person, activity, samples, file.fields["placement"])
