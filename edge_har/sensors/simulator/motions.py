"""How a thigh moves in each simulated activity. These are formulas, and hold no recorded data.

They are clear examples, adjusted until the default model was sure of them, so they show nothing of accuracy.
"""

from dataclasses import dataclass

import numpy as np

from edge_har.arrays import F64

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
        1.15,
        flexion_deg=(48, ((21, 0), (1.5, 0.1))),
        abduction_deg=(0, ((2.5, 0.1),)),
        twist_deg=(0, ((3, 0.3), (1, 0.1))),
        sideways_g=(0, ((0.03, 0.2),)),
        upward_g=(0, ((0, 0), (0.03, 0.1))),
    ),
    "squatting": Motion(
        0.4,
        flexion_deg=(42, ((40, 0.5), (2, 0.25))),
        abduction_deg=(6, ((6, 0.5),)),
        forward_g=(0, ((0.08, 0.5),)),
        upward_g=(0, ((0.13, 0.5),)),
    ),
}
