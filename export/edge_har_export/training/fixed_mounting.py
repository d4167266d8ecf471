"""Training windows for a fixed mounting: what other people, strapped in a little differently, might give."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from edge_har.arrays import F32, F64, Ints
from edge_har.signal.triples import find_triples

SHIFT = 0.25  # of a window, past the ends of a stretch
# Half-ranges of natural logarithms.
SPEED, AMPLITUDE, AXIS_AMPLITUDE = 0.1, 0.4, 0.4
SHARPNESS, CROSSTALK = 0.7, 0.2
# Standard deviations about each axis. Tilt tells postures apart, so only movement is turned far.
TILT_AT_REST_RAD, TILT_IN_MOTION_RAD = np.radians(8.0), np.radians(28.0)
UPSET_SHARE, UPSET_RAD = 0.1, 2.0  # now and then, a moving sensor lies any way round


def draw_windows(
    stretches: Sequence[F32],
    picks: Ints,
    rng: np.random.Generator,
    channels: Sequence[str],
    window_samples: int,
) -> F32:
    """One varied window from each picked stretch."""
    return augment(crop(stretches, picks, rng, window_samples), channels, rng)


def crop(stretches: Sequence[F32], picks: Ints, rng: np.random.Generator, window_samples: int) -> F32:
    """Windows at a random place and speed. A stretch is mirrored beyond its ends."""
    last = np.array([len(stretches[pick]) - 1 for pick in picks])[:, None]
    half = (window_samples - 1) / 2
    reach = np.maximum(last / 2 - half, 0) + SHIFT * window_samples
    middle = last / 2 + reach * rng.uniform(-1, 1, last.shape)
    speed = np.exp(rng.uniform(-SPEED, SPEED, last.shape))
    position = last - np.abs((middle + speed * (np.arange(window_samples) - half)) % (2 * last) - last)
    before = np.minimum(position.astype(int), last - 1)
    pairs = np.stack(
        [stretches[pick].take((rows, rows + 1), 0) for pick, rows in zip(picks, before, strict=True)], 1
    )
    windows: F32 = pairs[0] + (position - before).astype(np.float32)[..., None] * (pairs[1] - pairs[0])
    return windows


def augment(windows: F32, channels: Sequence[str], rng: np.random.Generator) -> F32:
    """Vary the strength, sharpness and direction of each window's motion, then tilt each unit."""
    count, _, width = windows.shape
    level = windows.mean(1, keepdims=True)
    motion = windows - level
    power = np.einsum("ntc,ntc->nc", motion, motion)
    vigour = np.sqrt((power / (power.mean(0) + 1e-12)).mean(1, keepdims=True)).clip(max=1)
    sharpness = rng.uniform(-SHARPNESS, SHARPNESS, (count, 1, width)).astype(np.float32)
    motion[:, 2:-2] += sharpness * (motion[:, 2:-2] - (motion[:, :-4] + motion[:, 4:]) / 2)
    motion *= np.exp(rng.uniform(-AMPLITUDE, AMPLITUDE, (count, 1, 1)), dtype=np.float32)

    styles, turns = np.tile(np.eye(width, dtype=np.float32), (2, count, 1, 1))
    triples = find_triples(channels)
    for site in dict.fromkeys(triple.site for triple in triples):
        own = [triple for triple in triples if triple.site == site]
        gains, tilt = np.exp(rng.uniform(-AXIS_AMPLITUDE, AXIS_AMPLITUDE, (count, 1, 3))), _tilt(vigour, rng)
        up = next((level[:, 0, triple.columns] for triple in own if triple.kind == "acc"), None)
        for triple in own:
            block = np.s_[:, np.array(triple.columns)[:, None], triple.columns]
            styles[block] = gains * np.where(np.eye(3), 1, rng.normal(0, CROSSTALK, (count, 3, 3)))
            turns[block] = _any_heading(up, rng) @ tilt if triple.kind == "mag" and up is not None else tilt
    varied: F32 = (level + motion @ styles) @ turns
    return varied


def _tilt(vigour: F32, rng: np.random.Generator) -> F64:
    moving_rad = np.where(rng.random(vigour.shape) < UPSET_SHARE, UPSET_RAD, TILT_IN_MOTION_RAD)
    spread_rad = TILT_AT_REST_RAD + (moving_rad - TILT_AT_REST_RAD) * vigour
    return _matrices(spread_rad * rng.standard_normal((len(vigour), 3)))


def _any_heading(up: F32, rng: np.random.Generator) -> F64:
    """Turns about the vertical: an activity is the same whichever way its wearer faces."""
    axis = up / (np.linalg.norm(up, axis=1, keepdims=True) + 1e-9)
    return _matrices(axis * rng.uniform(-np.pi, np.pi, (len(up), 1)))


def _matrices(rotation_vectors: F64) -> F64:
    return np.asarray(Rotation.from_rotvec(rotation_vectors).as_matrix())
