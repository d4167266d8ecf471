"""A simulated IMU in a trouser pocket, for the demo, tests and benchmarks. No model is trained on it.

The thigh is a rigid body swinging from the hip, and both sensors are derived from its one pose, so the
gyro agrees with the turning of gravity. The motions are formulas, adjusted until the default model was
sure of them, so they show nothing of accuracy.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_har.arrays import F64
from edge_har.errors import EdgeHarError
from edge_har.signal.samples import ACC, GRAVITY_MPS2, GYRO, Samples

CHANGE_S = 0.8  # one activity blends into the next
POCKET_M = np.array([0.07, 0.0, -0.18])  # from the hip joint
NOISE = (0.02,) * 3 + (0.003,) * 3  # m/s², then rad/s
STEP_S = 1e-3  # of the finite differences
BLOCK_SAMPLES = 8192  # keeps the working arrays small, however long the bout
# The mean, then each harmonic's amplitude and the share of a cycle at which it peaks.
Wave = tuple[float, tuple[tuple[float, float], ...]]
FLAT: Wave = (0.0, ())
RING_PER_S = complex(-1 / 0.07, 2 * np.pi * 9)  # flesh rings at 9 Hz and fades in 70 ms


@dataclass(frozen=True, slots=True)
class Motion:
    """One cycle of an activity, from the moment that the foot below the sensor lands."""

    cycle_hz: float
    flexion_deg: Wave = FLAT  # knee forwards
    abduction_deg: Wave = FLAT  # knee outwards
    twist_deg: Wave = FLAT
    forward_g: Wave = FLAT  # these three are the hip's acceleration
    sideways_g: Wave = FLAT
    upward_g: Wave = FLAT
    landings: int = 1  # a cycle
    flight_share: float = 0.0  # of the time, in free fall
    impact_g: tuple[float, float, float] = (0.0, 0.0, 0.0)  # of the ringing after the foot lands

    def angles_rad(self, cycles: F64) -> F64:
        """Abduction, flexion and twist, along a new last axis."""
        return np.radians(_waves((self.abduction_deg, self.flexion_deg, self.twist_deg), cycles))

    def hip_force_g(self, cycles: F64) -> F64:
        """What an accelerometer at the hip would feel: forwards, to the left and up."""
        force_g = _waves((self.forward_g, self.sideways_g, self.upward_g), cycles)
        if self.flight_share:
            # A spring's half sine on the ground, which averages the body's weight over the whole step.
            contact = 1 - self.flight_share
            progress = np.minimum(cycles * self.landings % 1 / contact, 1)
            force_g[:, 2] += np.pi / (2 * contact) * np.sin(np.pi * progress)
        else:
            force_g[:, 2] += 1
        since_s = cycles % 1 / self.cycle_hz
        ring = np.exp(RING_PER_S * since_s).imag
        mean_ring = (-self.cycle_hz / RING_PER_S).imag  # left in, it would speed the wearer up for ever
        force_g += (ring - mean_ring)[:, None] * self.impact_g
        return force_g


def _waves(waves: tuple[Wave, ...], cycles: F64) -> F64:
    values = np.empty((*cycles.shape, len(waves)))
    for column, (mean, harmonics) in enumerate(waves):
        values[..., column] = mean + sum(
            amplitude * np.cos(2 * np.pi * order * (cycles - peak))
            for order, (amplitude, peak) in enumerate(harmonics, 1)
        )
    return values


MOTIONS = {
    "still": Motion(0.25, flexion_deg=(0, ((0.3, 0),)), abduction_deg=(0, ((0.2, 0.3),))),
    "sitting": Motion(0.25, flexion_deg=(85, ((0.1, 0),))),
    "lying": Motion(0.25, flexion_deg=(10, ((0.1, 0),)), abduction_deg=(85, ())),
    "walking": Motion(
        0.92,
        flexion_deg=(7, ((20.5, 0.96), (5, 0.27), (2.4, 0.09))),
        abduction_deg=(0, ((4, 0.7), (2, 0.15), (1.5, 0.0))),
        twist_deg=(0, ((3, 0.35), (1.5, 0.1), (1.2, 0.2))),
        forward_g=(0, ((0, 0), (0.24, 0.47), (0, 0), (0.1, 0.23), (0, 0), (0.06, 0))),
        sideways_g=(0, ((0.05, 0.2), (0, 0), (0.06, 0.1))),
        upward_g=(0, ((0, 0), (0.17, 0), (0, 0), (0.12, 0.13))),
        impact_g=(-0.9, 0.3, 0.7),
    ),
    "running": Motion(
        1.38,
        flexion_deg=(13, ((27, 0.9), (6, 0.2), (1.5, 0.1))),
        abduction_deg=(0, ((5, 0.6), (2, 0.1))),
        twist_deg=(0, ((8, 0.3), (4, 0.1))),
        forward_g=(0, ((0, 0), (0.3, 0.3), (0, 0), (0.15, 0.2))),
        sideways_g=(0, ((0.15, 0.2), (0, 0), (0.15, 0.1))),
        landings=2,
        flight_share=0.28,
        impact_g=(-2.0, 0.8, 1.8),
    ),
    "jumping": Motion(
        1.9,
        flexion_deg=(10, ((6, 0.24), (1.7, 0.24))),
        abduction_deg=(0, ((1.5, 0.3),)),
        twist_deg=(0, ((2, 0.4),)),
        forward_g=(0, ((0.1, 0.4),)),
        flight_share=0.52,
        impact_g=(0.6, 0.2, 0.8),
    ),
    "cycling": Motion(
        1.1,
        flexion_deg=(48, ((27, 0),)),
        abduction_deg=(0, ((2.8, 0.16),)),
        twist_deg=(0, ((2.8, 0.2), (0.8, 0.29))),
        forward_g=(0, ((0.14, 0.03), (0.13, 0.55))),
        sideways_g=(0, ((0.06, 0.21),)),
        upward_g=(0, ((0.17, 0.54), (0.06, 0.32))),
    ),
    "squatting": Motion(
        0.4,
        flexion_deg=(42, ((40, 0.5), (2, 0.25))),
        abduction_deg=(6, ((6, 0.5),)),
        forward_g=(0, ((0.08, 0.5),)),
        upward_g=(0, ((0.13, 0.5),)),
    ),
}
ACTIVITIES = tuple(MOTIONS)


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
