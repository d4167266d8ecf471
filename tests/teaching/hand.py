"""A simulated hand that makes gestures, each a little differently."""

import numpy as np

from edge_har.sensors.simulator import port
from edge_har.signal.samples import ACC, GRAVITY_MPS2, GYRO, Samples

RATE_HZ = 50


def _flick(u):
    roll = 1.3 * np.sin(np.pi * u) ** 2
    return np.c_[0 * u, GRAVITY_MPS2 * np.sin(roll) + 6 * np.sin(2 * np.pi * u), GRAVITY_MPS2 * np.cos(roll)]


def _circle(u, way=1):
    swell = 7 * np.sin(np.pi * u) ** 0.5
    return np.c_[way * swell * np.sin(3 * np.pi * u), 0 * u, GRAVITY_MPS2 + swell * np.cos(3 * np.pi * u)]


def _shake(u):
    return np.c_[8 * np.sin(8 * np.pi * u), 3 * np.sin(6 * np.pi * u), GRAVITY_MPS2 + 0 * u]


SHAPES = {
    "flick": (0.6, _flick),
    "circle": (1.4, _circle),
    "back": (1.4, lambda u: _circle(u, -1)),
    "shake": (1.2, _shake),
}


def making(names, seed=0, pause_s=1.5, pace=1.0, tilt_deg=0.0):
    """The samples, and the time at which each gesture ends."""
    rng, rest = np.random.default_rng(seed), np.tile([0, 0, GRAVITY_MPS2], (round(pause_s * RATE_HZ), 1))
    parts, ends_s = [rest], []
    for name in names:
        seconds, shape = SHAPES[name]
        rows = round(RATE_HZ * seconds / pace * rng.uniform(0.9, 1.1))
        parts.append(shape(np.linspace(0, 1, rows) ** rng.uniform(0.92, 1.08)))
        ends_s.append(sum(map(len, parts)) / RATE_HZ)
        parts.append(rest)
    cos, sin = np.cos(np.radians(tilt_deg)), np.sin(np.radians(tilt_deg))
    values = np.concatenate(parts) @ [[1, 0, 0], [0, cos, sin], [0, -sin, cos]]
    return Samples.of(np.arange(len(values)) / RATE_HZ, values + rng.normal(0, 0.05, values.shape)), ends_s


def flicks(count, seed):
    """Readings, with a gyro's."""
    acc = making(["flick"] * count, seed)[0].values
    return np.hstack([acc, np.random.default_rng(seed).normal(0, 0.01, acc.shape)])


def worn_by(monkeypatch, *parts):
    """A serial port that repeats these readings."""
    values = np.concatenate(parts, dtype=np.float32)
    samples = Samples(np.arange(len(values)) / 50, values, ACC + GYRO, labels=np.full(len(values), "still"))
    monkeypatch.setattr(port, "simulate", lambda *_: samples)
    return port.SimulatedPort([("still", 1)], lambda _: None, speed=10)
