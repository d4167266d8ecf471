"""A simulated IMU in a trouser pocket, for the demo, tests and benchmarks. No model is trained on it.

The thigh is a rigid body swinging from the hip, and both sensors are derived from its one pose, so the
gyro agrees with the turning of gravity.
"""

from collections.abc import Sequence

import numpy as np

from edge_har.arrays import F64
from edge_har.errors import EdgeHarError
from edge_har.sensors.simulator.motions import MOTIONS, Motion
from edge_har.signal.samples import ACC, GRAVITY_MPS2, GYRO, Samples

ACTIVITIES = tuple(MOTIONS)
CHANGE_S = 0.8  # one activity blends into the next
POCKET_M = np.array([0.07, 0.0, -0.18])  # from the hip joint
NOISE = (0.02,) * 3 + (0.003,) * 3  # m/s², then rad/s
STEP_S = 1e-3  # of the finite differences
BLOCK_SAMPLES = 8192  # keeps the working arrays small, however long the bout


def simulate(
    bouts: Sequence[tuple[str, float]], rate_hz: float = 50.0, *, seed: int = 0, gyro: bool = True
) -> Samples:
    """Labelled samples of one wearer doing each (activity, seconds) in turn.

    The seed picks the wearer: pace, vigour and how the sensor lies in the pocket. Noise aside, the
    motion is the same at every rate.
    """
    for activity, _ in bouts:
        if activity not in MOTIONS:
            raise EdgeHarError(f"Cannot simulate {activity!r}. Choose from {', '.join(ACTIVITIES)}.")
    rng = np.random.default_rng(seed)
    wearer = _Wearer(rng)
    edges_s = np.cumsum([0.0, *(seconds for _, seconds in bouts)])
    edges = np.rint(edges_s * rate_hz).astype(int)
    t_s = np.arange(edges[-1]) / rate_hz
    values = np.empty((len(t_s), len(NOISE)), np.float32)
    labels = np.empty(len(t_s), object)
    for index, (activity, _) in enumerate(bouts):
        before, now = MOTIONS[bouts[max(index - 1, 0)][0]], MOTIONS[activity]
        for start in range(edges[index], edges[index + 1], BLOCK_SAMPLES):
            rows = slice(start, min(start + BLOCK_SAMPLES, edges[index + 1]))
            exact = wearer.readings(t_s[rows], before, now, edges_s[index])
            values[rows] = exact + rng.standard_normal(exact.shape) * NOISE
            labels[rows] = activity
    channels = ACC + GYRO if gyro else ACC
    return Samples(t_s, np.ascontiguousarray(values[:, : len(channels)]), channels, labels=labels)


class _Wearer:
    def __init__(self, rng: np.random.Generator) -> None:
        self._pace = rng.uniform(0.94, 1.06)
        self._vigour = rng.uniform(0.92, 1.08)
        self._lead_s = rng.uniform(0, 100)
        self._mounting = _rotations(rng.uniform(-np.pi, np.pi, 3))

    def readings(self, t_s: F64, before: Motion, now: Motion, change_at_s: float) -> F64:
        """Acceleration and rotation on the sensor's axes, as `before` gives way to `now`."""
        around_s = t_s + np.array([[-STEP_S], [0], [STEP_S]])
        angles_rad, force_g = self._pose(now, around_s)
        if t_s[0] < change_at_s + CHANGE_S:
            progress = np.clip((around_s - change_at_s) / CHANGE_S, 0, 1)[..., None]
            left = (1 + np.cos(np.pi * progress)) / 2
            old_angles_rad, old_force_g = self._pose(before, around_s)
            angles_rad += left * (old_angles_rad - angles_rad)
            force_g += left[1] * (old_force_g - force_g)
        earlier, thigh, later = _rotations(angles_rad)
        swing_mps2 = (earlier - 2 * thigh + later) @ POCKET_M / STEP_S**2
        acc_mps2 = np.einsum("nij,ni->nj", thigh, force_g * GRAVITY_MPS2 + swing_mps2)
        spin = thigh.swapaxes(1, 2) @ (later - earlier) / (2 * STEP_S)
        gyro_rps = spin[:, (2, 0, 1), (1, 2, 0)]
        return np.hstack([acc_mps2 @ self._mounting, gyro_rps @ self._mounting])

    def _pose(self, motion: Motion, around_s: F64) -> tuple[F64, F64]:
        # Nobody is a metronome: slow waves of unrelated periods vary the pace and the reach.
        own_s = around_s + self._lead_s
        cycles = motion.cycle_hz * self._pace * (own_s + 0.02 * np.sin(0.9 * own_s))
        reach = self._vigour + 0.04 * np.sin(1.7 * own_s)
        mean_rad = np.radians([motion.abduction_deg[0], motion.flexion_deg[0], motion.twist_deg[0]])
        angles_rad = mean_rad + (motion.angles_rad(cycles) - mean_rad) * reach[..., None]
        return angles_rad, motion.hip_force_g(cycles[1])


def _rotations(angles_rad: F64) -> F64:
    """Matrices from the right thigh's axes to the room's: forwards, to the left and up."""
    abduction, flexion, twist = np.moveaxis(angles_rad, -1, 0)
    return _about(1, -flexion) @ _about(0, -abduction) @ _about(2, twist)


def _about(axis: int, angle_rad: F64) -> F64:
    i, j = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.zeros((*np.shape(angle_rad), 3, 3))
    matrix[..., axis, axis] = 1
    matrix[..., i, i] = matrix[..., j, j] = np.cos(angle_rad)
    matrix[..., j, i] = np.sin(angle_rad)
    matrix[..., i, j] = -matrix[..., j, i]
    return matrix
