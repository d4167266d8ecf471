"""The recipe for a sensor worn any way round: its network, and endless varied windows to train it on."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from edge_har.arrays import F32, F64, Bools, Ints
from edge_har.signal.frontend import body_axes, gravity_frame
from edge_har.signal.samples import GRAVITY_MPS2, MIN_RATE_HZ
from edge_har_export.networks.block import Block
from edge_har_export.training.trunk import MIRROR, STEP_S, as_trunk, log_uniform

RATE_HZ = 25.0
WINDOW_SAMPLES = 64
HOP_SAMPLES = 25
_DRAWN_SAMPLES = WINDOW_SAMPLES + round(STEP_S[1] * RATE_HZ)
_LAYERS = ((48, 5, 1), (64, 5, 2), (64, 3, 1), (64, 5, 2), (96, 1, 1))
GYRO_SHARE = 0.6  # of the windows that have one; the rest teach the network to do without


class Network(nn.Module):
    """`layers` are the channels, kernel and stride of each block."""

    def __init__(self, n_labels: int, layers: Sequence[tuple[int, int, int]] = _LAYERS) -> None:
        super().__init__()
        widths = [8, *(channels for channels, _, _ in layers)]
        self.body = nn.Sequential(
            *(Block(width, *layer) for width, layer in zip(widths, layers, strict=False))
        )
        self.dropout = nn.Dropout(0.15)
        self.classifier = nn.Linear(widths[-1], n_labels)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = self.classifier(self.dropout(self.body(inputs.permute(0, 2, 1)).mean(2)))
        return scores


def draw_windows(stretches: Sequence[F32], picks: Ints, rng: np.random.Generator) -> F32:
    """One network input from each picked stretch, as another wearer and sensor might have given it."""
    drawn = cut([stretches[pick] for pick in picks], np.ones(len(picks)), rng)
    values = vary_placement(drawn, rng.random(len(picks)) < 0.5, rng)[0]
    return sense(vary_wearer(values, rng), has_gyro(drawn), rng)


def has_gyro(windows: F32) -> Bools:
    return np.asarray(windows[..., 3:].any(axis=(1, 2)))


def cut(stretches: list[F32], paces: F64, rng: np.random.Generator) -> F32:
    """A piece of each stretch, a long step longer than a window, at about this pace and wavering."""
    count = len(stretches)
    last = np.array([[len(stretch) - 1] for stretch in stretches])
    pace = paces[:, None] * log_uniform(rng, 0.82, 1.22, count)[:, 0]
    pace = np.minimum(pace, np.maximum(last / _DRAWN_SAMPLES, 0.8))
    steps = pace * (1 + waver(rng, 0.25, count, _DRAWN_SAMPLES))
    positions = np.cumsum(steps, axis=1) - steps[:, :1]
    positions = np.minimum(positions + rng.random((count, 1)) * np.maximum(last - positions[:, -1:], 0), last)
    starts = positions[:, 0].astype(np.intp)
    pieces = np.zeros((count, 2 * _DRAWN_SAMPLES, 6), np.float32)
    for piece, stretch, start in zip(pieces, stretches, starts.tolist(), strict=True):
        rows = stretch[start : start + len(piece)]
        piece[: len(rows), : rows.shape[1]] = rows
    return _interpolate(pieces, positions - starts[:, None])


def vary_placement(drawn: F32, to_trunk: Bools, rng: np.random.Generator) -> tuple[F32, Bools]:
    """Windows, and which of them were moved to the trunk: those of `to_trunk` that swing."""
    count = len(drawn)
    values = drawn[:, :WINDOW_SAMPLES].copy()
    moved = to_trunk & (drawn[..., 3:].std(axis=1).max(axis=1) > 0.5)
    if moved.any():
        values[moved] = as_trunk(drawn[moved], WINDOW_SAMPLES, RATE_HZ, rng)
    # A few centimetres along the same rigid part of the body.
    shifted = np.flatnonzero(has_gyro(values) & (rng.random(count) < 0.5))
    offset_m, gyro = rng.normal(0, 0.08, (len(shifted), 1, 3)).astype(np.float32), values[shifted, :, 3:]
    values[shifted, :, :3] += np.cross(np.gradient(gyro, 1 / RATE_HZ, axis=1), offset_m) + np.cross(
        gyro, np.cross(gyro, offset_m)
    )
    return values, moved


def vary_wearer(values: F32, rng: np.random.Generator) -> F32:
    """The result is on the wearer's axes: up, ahead and sideways."""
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
    motion *= 1 + waver(rng, 0.3, count, WINDOW_SAMPLES)[..., None]
    # Stairs have landings, so without this a curve in a level walk would suggest stairs.
    curve_rad_s = rng.normal(0, 0.35, (count, 1)) * (rng.random((count, 1)) < 0.3)
    motion[..., 3] += curve_rad_s * np.minimum(motion[..., 0].std(axis=1, keepdims=True), 1)
    motion[..., :1] += gravity
    motion[rng.random(count) < 0.5] *= MIRROR
    return motion


def sense(values: F32, with_gyro: Bools, rng: np.random.Generator) -> F32:
    """Network inputs, as from sensors of every quality."""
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
    values[~with_gyro | (rng.random(count) >= GYRO_SHARE), :, 3:] = 0
    return gravity_frame(values)


def waver(rng: np.random.Generator, most: float, count: int, samples: int) -> F64:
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
