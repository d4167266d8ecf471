"""The recipe for a sensor worn any way round: its network, and endless varied windows to train it on."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from edge_har.arrays import F32, F64, Ints
from edge_har.signal.frontend import body_axes, gravity_frame
from edge_har.signal.samples import GRAVITY_MPS2, MIN_RATE_HZ
from edge_har_export.networks.block import Block
from edge_har_export.training.trunk import MIRROR, STEP_S, as_trunk, log_uniform

RATE_HZ = 25.0
WINDOW_SAMPLES = 64
HOP_SAMPLES = 25
_DRAWN_SAMPLES = WINDOW_SAMPLES + round(STEP_S[1] * RATE_HZ)
_CHANNELS = (8, 48, 64, 64, 64, 96)
_KERNELS_AND_STRIDES = ((5, 1), (5, 2), (3, 1), (5, 2), (1, 1))
_CHUNK_WINDOWS = 512  # keeps the arrays in the processor's cache


class Network(nn.Module):
    def __init__(self, n_labels: int) -> None:
        super().__init__()
        shapes = zip(pairwise(_CHANNELS), _KERNELS_AND_STRIDES, strict=True)
        self.body = nn.Sequential(*(Block(*widths, *geometry) for widths, geometry in shapes))
        self.dropout = nn.Dropout(0.15)
        self.classifier = nn.Linear(_CHANNELS[-1], n_labels)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = self.classifier(self.dropout(self.body(inputs.permute(0, 2, 1)).mean(2)))
        return scores


def draw_windows(stretches: Sequence[F32], picks: Ints, rng: np.random.Generator, gyro_share: float) -> F32:
    """One network input from each picked stretch, as another wearer and sensor might have given it."""
    chunks = []
    for start in range(0, len(picks), _CHUNK_WINDOWS):
        values = _cut([stretches[pick] for pick in picks[start : start + _CHUNK_WINDOWS]], rng)
        lacks_gyro = ~values[..., 3:].any(axis=(1, 2))
        values = _vary_sensor(_vary_wearer(_vary_placement(values, rng), rng), rng)
        values[lacks_gyro | (rng.random(len(values)) >= gyro_share), :, 3:] = 0
        chunks.append(gravity_frame(values))
    return np.concatenate(chunks)


def _cut(stretches: list[F32], rng: np.random.Generator) -> F32:
    """A piece of each stretch, at a pace that is off and that wavers."""
    count = len(stretches)
    last = np.array([[len(stretch) - 1] for stretch in stretches])
    pace = np.minimum(log_uniform(rng, 0.82, 1.22, count)[:, 0], np.maximum(last / _DRAWN_SAMPLES, 0.8))
    steps = pace * (1 + _waver(rng, 0.25, count, _DRAWN_SAMPLES))
    positions = np.cumsum(steps, axis=1) - steps[:, :1]
    positions = np.minimum(positions + rng.random((count, 1)) * np.maximum(last - positions[:, -1:], 0), last)
    starts = positions[:, 0].astype(np.intp)
    pieces = np.zeros((count, 2 * _DRAWN_SAMPLES, 6), np.float32)
    for piece, stretch, start in zip(pieces, stretches, starts.tolist(), strict=True):
        rows = stretch[start : start + len(piece)]
        piece[: len(rows), : rows.shape[1]] = rows
    return _interpolate(pieces, positions - starts[:, None])


def _vary_placement(drawn: F32, rng: np.random.Generator) -> F32:
    count = len(drawn)
    values = drawn[:, :WINDOW_SAMPLES].copy()
    moved = (rng.random(count) < 0.5) & (drawn[..., 3:].std(axis=1).max(axis=1) > 0.5)
    if moved.any():
        values[moved] = as_trunk(drawn[moved], WINDOW_SAMPLES, RATE_HZ, rng)
    # A few centimetres along the same rigid part of the body.
    offset_m = (rng.normal(0, 0.08, (count, 1, 3)) * (rng.random((count, 1, 1)) < 0.5)).astype(np.float32)
    gyro = values[..., 3:]
    values[..., :3] += np.cross(np.gradient(gyro, 1 / RATE_HZ, axis=1), offset_m)
    values[..., :3] += np.cross(gyro, np.cross(gyro, offset_m))
    return values


def _vary_wearer(values: F32, rng: np.random.Generator) -> F32:
    count = len(values)
    axes = body_axes(values[..., :3])
    motion = np.concatenate((values[..., :3] @ axes, values[..., 3:] @ axes), axis=-1)
    gravity = motion[..., :1].mean(axis=1, keepdims=True)
    motion[..., :1] -= gravity
    motion *= log_uniform(rng, 1 / 1.6, 1.6, count)
    motion[..., 1:3] *= log_uniform(rng, 1 / 1.3, 1.3, count, 2)
    motion[..., 3:] *= log_uniform(rng, 1 / 1.8, 1.8, count, 3)
    softness = rng.uniform(-0.7, 0.25, (count, 1, 1)).astype(np.float32)  # of shoes and strap
    motion[:, 1:-1] += softness * np.diff(motion, 2, axis=1)
    crosstalk = (
        rng.normal(0, 0.15, (count, 6, 6)) * rng.random((count, 1, 1)) * np.kron(np.eye(2), np.ones((3, 3)))
    )
    crosstalk[:, 1:3, 0] *= 0.3
    motion += motion @ crosstalk.astype(np.float32)
    motion *= 1 + _waver(rng, 0.3, count, WINDOW_SAMPLES)[..., None]
    # Stairs have landings, so without this a curve in a level walk would suggest stairs.
    curve_rad_s = rng.normal(0, 0.35, (count, 1)) * (rng.random((count, 1)) < 0.3)
    motion[..., 3] += curve_rad_s * np.minimum(motion[..., 0].std(axis=1, keepdims=True), 1)
    motion[..., :1] += gravity
    motion[rng.random(count) < 0.5] *= MIRROR
    return motion


def _vary_sensor(values: F32, rng: np.random.Generator) -> F32:
    count = len(values)
    values[..., :3] *= log_uniform(rng, 0.95, 1.05, count)
    values[..., 3:] += rng.normal(0, 0.03, (count, 1, 3))
    noise = log_uniform(rng, 0.003, 0.08, count) * np.array([1, 1, 1, 0.2, 0.2, 0.2], np.float32)
    values += rng.standard_normal(values.shape, np.float32) * noise

    clipped = np.flatnonzero(rng.random(count) < 0.15)
    mounting = np.linalg.qr(rng.standard_normal((len(clipped), 3, 3)))[0].astype(np.float32)
    pinned = np.clip(values[clipped, :, :3] @ mounting, -2 * GRAVITY_MPS2, 2 * GRAVITY_MPS2)
    values[clipped, :, :3] = pinned @ mounting.swapaxes(1, 2)

    slow = np.flatnonzero(rng.random(count) < 0.15)
    stride = RATE_HZ / rng.uniform(MIN_RATE_HZ, 2 * MIN_RATE_HZ, (len(slow), 1))
    grid = np.arange(WINDOW_SAMPLES)
    sparse = _interpolate(values[slow], np.minimum(grid * stride, WINDOW_SAMPLES - 1))
    values[slow] = _interpolate(sparse, grid / stride)
    return values


def _waver(rng: np.random.Generator, most: float, count: int, samples: int) -> F64:
    """For each window, a slow wave of up to this amplitude."""
    phase = np.arange(samples) * rng.uniform(0.03, 0.3, (count, 1)) + rng.uniform(0, 2 * np.pi, (count, 1))
    wave: F64 = rng.uniform(0, most, (count, 1)) * np.sin(phase)
    return wave


def _interpolate(windows: F32, positions: F64) -> F32:
    """Each window at its own fractional sample positions."""
    rows = windows.reshape(-1, windows.shape[2])
    whole = positions.astype(np.intp)
    index = whole + np.arange(len(windows))[:, None] * windows.shape[1]
    before, after = rows.take(index, axis=0), rows.take(index + 1, axis=0, mode="clip")
    between: F32 = before + (positions - whole).astype(np.float32)[..., None] * (after - before)
    return between
