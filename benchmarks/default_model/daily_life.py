"""Training windows in which laboratory gaits become those of daily life: frail, brief, turning and busy.

Whatever is done to a gait is also done to what is none, so that the change itself tells the network nothing.
"""

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.default_model.sources import LABELS, NO_GAIT, STAIRS
from edge_har.arrays import F32, F64, Bools, Ints
from edge_har.events import PLACEMENTS
from edge_har_export.training.any_orientation import (
    RATE_HZ,
    WINDOW_SAMPLES,
    cut,
    has_gyro,
    sense,
    vary_placement,
    vary_wearer,
    waver,
)
from edge_har_export.training.corpus import Corpus

# What each set's name for a placement may count as. Any is right for one that is not here, such as a purse.
_PLACES = {
    **dict.fromkeys(("torso", "neck"), ("trunk",)),
    **dict.fromkeys(("thigh", "pocket", "left_leg", "right_leg"), ("thigh",)),
    **dict.fromkeys(("wrist", "swinging hand", "left_arm", "right_arm"), ("wrist",)),
    **dict.fromkeys(("hand", "upper arm"), ("trunk", "wrist")),
    "back pocket": ("trunk", "thigh"),
    "lower leg": ("lower_leg",),
}
_TRUNK, _THIGH, _OTHER = PLACEMENTS.index("trunk"), PLACEMENTS.index("thigh"), LABELS.index("other")
_FAINTEST_STEPS_MPS2 = 0.55  # as a vertical spread; anything fainter cannot be told from a road
_LIMB_SWING_RAD_S = 0.7
_T_S = np.arange(WINDOW_SAMPLES) / RATE_HZ


class DailyLife:
    def __init__(self, corpus: Corpus, rng: np.random.Generator) -> None:
        self._corpus, self._rng = corpus, rng
        self._places = np.array(
            [[one in _PLACES.get(name, PLACEMENTS) for one in PLACEMENTS] for name in corpus.placements]
        )
        is_chore = _only(corpus.targets, LABELS, *NO_GAIT) & corpus.targets[:, _OTHER]
        self._chores = np.flatnonzero(is_chore & _only(self._places, PLACEMENTS, "wrist"))
        self._roads = np.flatnonzero(np.array(corpus.placements) == "vehicle")

    def draw(self, count: int) -> tuple[F32, Bools, Bools]:
        """Network inputs, and for each the labels and the placements that are right."""
        rng = self._rng
        picks = self._corpus.pick(count, rng)
        targets, places = self._corpus.targets[picks], self._places[picks]
        walks, runs = _only(targets, LABELS, "walking"), _only(targets, LABELS, "running")
        climbs, others = _only(targets, LABELS, *STAIRS), targets[:, _OTHER].copy()
        is_wrist, is_drawn_leg = (_only(places, PLACEMENTS, name) for name in ("wrist", "lower_leg"))

        def some(shares: ArrayLike) -> Bools:
            return rng.random(count) < np.asarray(shares)

        # Indoors, frailty, turns and pauses come together.
        pottering = walks * np.where(some(0.3), 2.3, 0.55)
        is_frail = some(0.35 * pottering + 0.45 * runs + 0.12 * climbs + 0.2 * others) & ~is_drawn_leg
        frailty = rng.random(count) * is_frail
        drawn = self._cut(picks, 1 - frailty * rng.random(count) * (0.4 * (walks | climbs) + 0.08 * runs))
        values, moved = vary_placement(drawn, some(0.5) & ~places[:, -1], rng)
        motion = vary_wearer(values, rng)
        is_wrist &= ~moved

        strength = np.where(walks | others, 0.27, 0.55) ** frailty
        faintest = _FAINTEST_STEPS_MPS2 / np.maximum(motion[..., 0].std(axis=1), _FAINTEST_STEPS_MPS2)
        strength = np.maximum(strength, faintest * (walks | climbs))[:, None] * np.ones(WINDOW_SAMPLES)
        uneven, brief = some(0.4 * pottering + 0.25 * climbs), some(0.2 * pottering + 0.05 * climbs)
        strength[uneven] *= _unevenness(rng, int(uneven.sum()))
        strength[brief] *= _start_or_stop(rng, int(brief.sum()))
        turning = some(np.where(walks, 0.35 * pottering, 0.1))
        turns = _bump(rng, int(turning.sum()))
        strength[turning] *= 1 - turns * rng.uniform(0, 0.5, (len(turns), 1)) * walks[turning, None]
        burst = some(0.04 * (walks | climbs | runs | others))
        strength[burst] = _burst(rng, int(burst.sum()))
        targets[burst] = [label in NO_GAIT for label in LABELS]
        walks, climbs, runs = (kind & ~burst for kind in (walks, climbs, runs))
        no_gait = _only(targets, LABELS, *NO_GAIT)
        gravity = motion[..., :1].mean(axis=1, keepdims=True) * np.eye(6, dtype=np.float32)[0]
        motion = (motion - gravity) * strength.astype(np.float32)[..., None] + gravity
        # An arm goes on swinging when the steps grow light.
        motion[..., 1:] *= (1 + frailty * is_wrist * walks * rng.random(count))[:, None, None]
        # A gentle jog is little more than a bounce.
        motion[runs, :, 1:] *= rng.uniform(0.45, 1.1, (runs.sum(), 1, 1))

        busy = some(0.25 * (walks | climbs | (no_gait & others))) & (is_wrist | no_gait | some(0.3))
        motion[busy] += self._chore(motion[busy])
        riding = some(0.2 * (no_gait & others))
        motion[riding] += 0.5 * self._movement(self._roads, int(riding.sum()))
        motion[turning, :, 3] += rng.normal(0, 1.3, (len(turns), 1)) * turns
        leaning = some(
            0.3 * pottering * walks + 0.1 * (climbs | runs) + 0.2 * (climbs & is_wrist) + 0.25 * others
        )
        lean_rad = rng.normal(0, np.where(is_wrist[leaning], 0.5, 0.25))[:, None]
        motion[leaning] = _tipped(motion[leaning], lean_rad * _bump(rng, len(lean_rad)), rng)
        flipping = some(0.15 * no_gait)
        motion[flipping] = _tipped(motion[flipping], _flip_rad(rng, int(flipping.sum())), rng)
        targets[flipping, _OTHER] = True
        # Without this, the network has no answer for a sensor whose gravity is off.
        off = some(0.04 * no_gait)
        motion[off, :, :3] *= np.exp(rng.uniform(-1.5, 1, (off.sum(), 1, 1)))

        # A thigh that now swings far less cannot be told from a hip, nor a hip that still swings from a limb.
        is_subdued = motion.std(axis=1).sum(axis=1) < 0.75 * values.std(axis=1).sum(axis=1)
        places[moved & (values[..., 3:].std(axis=1).max(axis=1) < _LIMB_SWING_RAD_S)] = False
        places[moved | (is_subdued & places[:, _THIGH]), _TRUNK] = True
        places[~(walks | climbs | runs)] = True
        return sense(motion, has_gyro(drawn), rng), targets, places

    def _cut(self, picks: Ints, paces: F64) -> F32:
        return cut([self._corpus.stretches[pick] for pick in picks], paces, self._rng)

    def _movement(self, among: Ints, count: int) -> F32:
        """Windows of these stretches on the wearer's axes, without gravity."""
        drawn = self._cut(self._rng.choice(among, count), np.ones(count))
        motion = vary_wearer(drawn[:, :WINDOW_SAMPLES], self._rng)
        motion -= motion.mean(axis=1, keepdims=True)
        return motion

    def _chore(self, beside: F32) -> F32:
        """Handiwork that never drowns the steps, since nothing could then tell that there were any."""
        chores = self._movement(self._chores, len(beside))
        most = beside[..., :3].std(axis=1).max(axis=1) / chores[..., :3].std(axis=1).max(axis=1)
        chores *= (np.minimum(most, 1) * self._rng.uniform(0.3, 1.2, len(most)))[:, None, None]
        return chores


def _only(table: Bools, columns: tuple[str, ...], *names: str) -> Bools:
    return np.asarray(~table[:, [column not in names for column in columns]].any(axis=1))


def _unevenness(rng: np.random.Generator, count: int) -> F64:
    """Steps that swell and fade, and a limp."""
    turn = 2 * np.pi * (rng.uniform(0.5, 1.1, (count, 1)) * _T_S + rng.random((count, 1)))
    gain: F64 = np.exp(
        waver(rng, 0.5, count, WINDOW_SAMPLES) + rng.uniform(0, 0.5, (count, 1)) * np.sin(turn)
    )
    return gain


def _start_or_stop(rng: np.random.Generator, count: int) -> F64:
    """From 0 to 1, and mostly 1: up to a second is spent standing at the start, the end or both."""
    standing_s = rng.uniform(0, 1.1, (count, 1))
    first_s = standing_s * np.clip(rng.uniform(-1, 2, (count, 1)), 0, 1)
    inside_s = np.minimum(_T_S - first_s, _T_S[-1] - (standing_s - first_s) - _T_S)
    share: F64 = np.clip(0.6 + inside_s / rng.uniform(0.2, 1.5, (count, 1)), 0.05, 1)
    return share


def _burst(rng: np.random.Generator, count: int) -> F64:
    """A second or less of movement, which is one step or none."""
    from_peak = (_T_S - rng.uniform(0, _T_S[-1], (count, 1))) / rng.uniform(0.15, 0.5, (count, 1))
    return np.exp(-np.square(np.square(from_peak))) + rng.uniform(0, 0.06, (count, 1))


def _bump(rng: np.random.Generator, count: int) -> F64:
    from_peak = (_T_S - rng.uniform(-0.5, 3, (count, 1))) / rng.uniform(0.3, 1.2, (count, 1))
    return np.exp(-0.5 * np.square(from_peak))


def _flip_rad(rng: np.random.Generator, count: int) -> F64:
    from_middle = (_T_S - rng.uniform(0, _T_S[-1], (count, 1))) * rng.uniform(1, 7, (count, 1))
    return rng.uniform(0.2, 1.4, (count, 1)) * np.tanh(from_middle)


def _tipped(motion: F32, angle_rad: F64, rng: np.random.Generator) -> F32:
    """The sensor tips about a mostly level axis, as in bending or lifting a hand."""
    angle = angle_rad.astype(np.float32)[..., None]
    axis = rng.standard_normal((len(motion), 1, 3), np.float32) * np.array((0.3, 1, 1), np.float32)
    axis /= np.linalg.norm(axis, axis=-1, keepdims=True)
    for part in (motion[..., :3], motion[..., 3:]):
        across = np.cross(axis, part)
        part += (1 - np.cos(angle)) * np.cross(axis, across) - np.sin(angle) * across
    motion[..., 3:] += np.gradient(angle, 1 / RATE_HZ, axis=1) * axis
    return motion
