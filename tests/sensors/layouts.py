"""Real motion, written in a random layout of columns, with what a reader should make of it."""

from dataclasses import dataclass

import numpy as np

from edge_har.errors import EdgeHarError
from edge_har.sensors import open_file
from edge_har.signal.samples import ACC, GRAVITY_MPS2, GYRO, Samples

SECONDS = 4
ACC_UNITS = [("g", 1, 4), ("g", 1, 2), ("m/s2", GRAVITY_MPS2, 3), ("m/s2", GRAVITY_MPS2, 2), ("mg", 1000, 1)]
ACC_UNITS += [("mg", 1000, 0), ("", 2048, 0), ("", 4096, 0), ("", 8192, 0), ("", 16384, 0), ("", 256, 0)]
GYRO_UNITS = [("rad/s", 1, 4), ("rad/s", 1, 2), ("deg/s", 57.2958, 2), ("", 939.7, 0), ("", 7506, 0)]
FIELDS = [("uT", 48, 1), ("gauss", 0.48, 3), ("mG", 480, 0), ("", 1, 3), ("", 1600, 0)]
STEMS = [
    ("a{}", "g{}", "m{}"),
    ("acc_{}", "gyro_{}", "mag_{}"),
    ("Accel {}", "Gyroscope {}", "Magnetometer {}"),
]


@dataclass
class Layout:
    text: str
    truth: Samples
    step_mps2: float  # of the printed acceleration


def hapt_trials(folder, people=range(1, 16)):
    """Each person's first trial: acceleration in g and rotation in rad/s, at 50 Hz."""
    raw = next(folder.rglob("labels.txt")).parent
    bouts = np.loadtxt(raw / "labels.txt", int)
    for person in people:
        own = bouts[bouts[:, 0] == bouts[bouts[:, 1] == person][0, 0]]
        files = (raw / f"{kind}_exp{own[0, 0]:02}_user{person:02}.txt" for kind in ("acc", "gyro"))
        yield np.hstack([np.loadtxt(file)[own[0, 3] : own[-1, 4]] for file in files])


def random_layout(trial, rng):
    def pick(choices):
        return choices[rng.integers(len(choices))]

    rate_hz = pick([12.5, 20, 25, 40, 50, 50, 100, 104, 200])
    t_s = np.arange(int(SECONDS * rate_hz)) / rate_hz
    start = rng.integers(len(trial) - 50 * SECONDS - 1)
    part = trial[start : start + 50 * SECONDS + 1]
    motion = np.array([np.interp(t_s * 50, np.arange(len(part)), column) for column in part.T]).T
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0] if rng.random() < 0.5 else np.eye(3)[rng.permutation(3)]
    turn *= np.linalg.det(turn)
    acc_g, gyro = motion[:, :3] @ turn, motion[:, 3:] @ turn
    stems, has_units, count = pick(STEMS), rng.random() < 0.3, len(t_s)

    def vector(stem, values, units):
        unit, scale, digits = units
        suffix = f" ({unit})" if unit and has_units else ""
        return [
            (stem.format(axis) + suffix, column * scale, digits)
            for axis, column in zip("xyz", values.T, strict=True)
        ]

    acc_unit = pick(ACC_UNITS)
    clocks = [
        ("time", t_s + pick([0, 12.5, 3000]), 4),
        ("millis", t_s * 1e3 + rng.integers(10**7), 0),
        ("timestamp", t_s * 1e6 + rng.integers(10**8) + rng.integers(0, 50, count), 0),
        ("epoch", t_s * 1e3 + 1.7e12, 0),
        ("unix_time", t_s + 1.7e9, 3),
    ]
    turned = np.cumsum(gyro, axis=0) / rate_hz
    heading = _unit(rng.normal(size=3))
    field = _unit(heading - np.cross(turned, heading)) + rng.normal(0, 0.006, (count, 3))
    field += rng.normal(0, pick([0, 0.05]), 3)  # iron nearby
    quaternion = _unit(_unit(rng.normal(size=4)) + np.column_stack((0 * t_s, turned / 2)))
    warmth = rng.uniform(18, 38) + 0.01 * t_s + rng.normal(0, pick([0, 0.03]), count)
    first, second = rng.permutation(len(clocks))[:2]
    extras = [
        (0.75, vector(stems[1], gyro + rng.normal(0, 0.015, 3), pick(GYRO_UNITS))),
        (0.4, vector(stems[2], field, pick(FIELDS))),
        (0.3, [(f"q{axis}", column, 4) for axis, column in zip("wxyz", quaternion.T, strict=True)]),
        (0.4, [("device", np.full(count, pick([1, 2, 10, 1000, 4211, 16384])), 0)]),
        (0.4, [("packet", (np.arange(count) + rng.integers(999)) % pick([256, 2**16]), 0)]),
        (0.3, [clocks[second]]),
        (0.4, [("temperature", warmth, pick([1, 2]))]),
    ]
    groups = [
        vector(stems[0], acc_g, acc_unit),
        [clocks[first]],
        *(g for share, g in extras if rng.random() < share),
    ]
    names, columns, digits = zip(*(c for i in rng.permutation(len(groups)) for c in groups[i]), strict=True)
    separator = pick([",", ",", ", ", "\t", ";"])
    pattern = separator.join(f"%.{places}f" for places in digits)
    lines = [separator.join(names)] * (rng.random() < 0.5)
    lines += [pattern % tuple(row) for row in np.column_stack(columns).tolist()]
    truth = Samples.of(t_s, np.hstack((acc_g * GRAVITY_MPS2, gyro)))
    return Layout("\n".join(lines) + "\n", truth, 10.0 ** -acc_unit[2] / acc_unit[1] * GRAVITY_MPS2)


def verdict(layout, path):
    """ "read", "refused", or what was misread."""
    path.write_text(layout.text)
    try:
        with open_file(path) as source:
            blocks = list(source)
    except EdgeHarError:
        return "refused"
    if not all(block.has(ACC) for block in blocks):
        return "refused"  # by any model that needs acceleration
    for block in blocks:
        rows = np.rint(block.t_s / layout.truth.t_s[1]).astype(int).clip(0, len(layout.truth) - 1)
        if np.abs(block.t_s - layout.truth.t_s[rows]).max() > 0.002:
            return "misread time"
        if np.abs(block.columns(ACC) - layout.truth.columns(ACC)[rows]).max() > layout.step_mps2:
            return "misread acceleration"
        if block.has(GYRO) and np.abs(block.columns(GYRO) - layout.truth.columns(GYRO)[rows]).max() > 0.1:
            return "misread rotation"
    return "read" if sum(map(len, blocks)) == len(layout.truth) else "read in part"


def _unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
