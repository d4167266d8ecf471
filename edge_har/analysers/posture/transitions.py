"""Rises and sits: at the thigh by its tilt, and at the trunk by its lean and its change of height."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import islice
from typing import Literal

import numpy as np

from edge_har.analysers.posture.upright import Direction, angle_deg, unit
from edge_har.arrays import F32, F64
from edge_har.events import Motion, Transition
from edge_har.model.manifest import GAITS

LOOK_BACK_S = 8.0

STANDING_DEG, SEATED_DEG = 25.0, 33.0  # of the thigh from upright; a loose pocket tilts less than the leg
_SETTLED_S, _SETTLED_MPS2 = 0.4, 3.0
_MIDDLE_SHARE = 0.37  # of the time, that the middle half of a turn takes

_PUSH_S = 0.45  # the standard deviation of the window that turns a push and a brake into a speed
_BEFORE_S, _AFTER_S, _EDGE_S = 2.5, 1.8, 0.5  # around the fastest moment, and the rest at either end
_REBOUND_S = 1.3  # within which a fast movement shows a slower one the other way
_LEAST_MPS, _MOST_MPS = 0.24, 2.0
_LEAST_LEAN_DEG, _MOST_TILT_DEG = 4.0, 62.0
_LEAST_EFFORT = 2.0  # speed times lean: who rises slowly must lean far
_SEATED_MPS2 = 1.3
# A limb turns in more than one plane. One that has done so lately is not taken for the trunk.
_MOST_TWIST, _LIMB_TWIST, _LIMB_LEAN_DEG, _LIMB_SIGNS, _LIMB_S = 0.38, 0.55, 12.0, 2, 1800.0
_RESTS, _RESTS_APART_DEG, _OFFSET_RIDGE = 30, 5.0, 0.002


def _transition(now: Motion, is_rise: bool, seconds: float) -> Transition:
    kind: Literal["sit_to_stand", "stand_to_sit"] = "sit_to_stand" if is_rise else "stand_to_sit"
    return Transition(now.t_s, now.unix_s, kind, round(seconds, 1))


def _directions(acc_mps2: F32, rate_hz: float) -> F64:
    """Of gravity at each sample, with the jolts smoothed away."""
    reach = max(round(0.2 * rate_hz), 1)
    sums = np.cumsum(
        acc_mps2.take(np.arange(-reach - 1, len(acc_mps2) + reach), 0, mode="clip"), 0, np.float64
    )
    smooth = sums[2 * reach + 1 :] - sums[: -2 * reach - 1]
    directions: F64 = smooth / (np.linalg.norm(smooth, axis=1, keepdims=True) + 1e-9)
    return directions


def _angles_deg(directions: F64, other: Direction) -> F64:
    degrees: F64 = np.degrees(np.arccos((directions @ other).clip(-1, 1)))
    return degrees


class Thigh:
    """It is upright in standing and level in sitting."""

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._is_seated: bool | None = None
        self._judged_s = -math.inf

    def pass_over(self, judged: Motion, latest: Motion) -> None:
        """The hops up to the latest are just like an earlier one."""
        if self._judged_s == judged.t_s:
            self._judged_s = latest.t_s

    def follow(self, hops: Sequence[Motion], upright: Direction | None) -> Transition | None:
        """A rise may come before the walk that shows where upright is, so hops wait for that."""
        if upright is None:
            return None
        transition, waiting = None, 1
        while waiting < len(hops) and hops[-waiting - 1].t_s > self._judged_s:
            waiting += 1
        if waiting == len(hops):
            self._is_seated = None
        for count in range(len(hops) - waiting + 1, len(hops) + 1):
            was_seated, self._is_seated = self._is_seated, self._seated(hops[count - 1], upright)
            if was_seated is not None and was_seated != self._is_seated:
                transition = _transition(
                    hops[-1], was_seated, self._seconds(hops, count, upright, was_seated)
                )
        self._judged_s = hops[-1].t_s
        return transition

    def _seated(self, hop: Motion, upright: Direction) -> bool | None:
        tilt_deg = angle_deg(upright, hop.up)
        if hop.follows_gap:  # it has a whole window, which may start in the other posture
            tilt_deg = angle_deg(
                upright, unit(hop.acc_mps2[: round(_SETTLED_S * self._rate_hz / 2) + 1].sum(axis=0))
            )
        if tilt_deg < STANDING_DEG:
            return False
        if self._is_seated or not hop.moves or hop.follows_gap:
            return tilt_deg > SEATED_DEG or self._is_seated
        end = hop.acc_mps2[-round(_SETTLED_S * self._rate_hz) - 1 :]
        is_settled = hop.role not in ("stepping", None) and end.var(axis=0).sum() < _SETTLED_MPS2**2
        return (is_settled and angle_deg(upright, unit(end.sum(axis=0))) > SEATED_DEG) or self._is_seated

    def _seconds(self, hops: Sequence[Motion], count: int, upright: Direction, is_rise: bool) -> float:
        """From the pace at which the middle half of the turn was made."""
        acc_mps2 = np.concatenate([hop.acc_mps2 for hop in islice(hops, count)])[-round(5 * self._rate_hz) :]
        tilts_deg = _angles_deg(_directions(acc_mps2, self._rate_hz), upright)
        seated = tilts_deg / (tilts_deg.max() + 1e-9)
        done = 1 - seated if is_rise else seated
        start = int(np.flatnonzero(done <= max(0.25, done.min()))[-1])
        samples = int((done[start:] >= min(0.75, done[start:].max())).argmax())
        return max(samples, 1) / self._rate_hz / _MIDDLE_SHARE


class Trunk:
    """It leans forward and back while it rises or sinks. Bending only leans, and a lift only rises."""

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._before, self._after, self._edge, self._rebound = (
            max(round(seconds * rate_hz), 1) for seconds in (_BEFORE_S, _AFTER_S, _EDGE_S, _REBOUND_S)
        )
        t_s = np.arange(-self._rebound, self._rebound + 1) / rate_hz
        weights = -t_s * np.exp(-0.5 * np.square(t_s / _PUSH_S))
        self._weights = (weights / (np.abs(weights).sum() + 1e-9)).astype(np.float32)
        self.tilt_deg = 0.0  # between the two ends of the latest movement that was found
        self._offset = Offset()
        self._moved_s = -math.inf
        self._limb_like_s = deque([-math.inf] * _LIMB_SIGNS, _LIMB_SIGNS)

    def follow(self, hops: Sequence[Motion], is_sure: bool) -> Transition | None:
        """Looks at the moments that now have just enough samples after them."""
        now = hops[-1]
        if now.moves:
            self._moved_s = now.t_s
        else:
            self._offset.rested(now)
        if now.t_s - self._moved_s > _AFTER_S + _EDGE_S:
            return None
        if len(hops) > 4 and all(hop.role in GAITS for hop in islice(reversed(hops), 4)):
            return None
        acc_mps2 = np.concatenate([hop.acc_mps2 for hop in hops]) - self._offset.mps2
        stop = len(acc_mps2) - self._after
        start = max(stop - len(now.acc_mps2), self._edge)
        if stop <= start:
            return None
        lengths_mps2 = np.sqrt(np.einsum("ij,ij->i", acc_mps2, acc_mps2))
        lengths_mps2 -= lengths_mps2.sum() / len(lengths_mps2)
        speeds_mps = np.correlate(lengths_mps2, self._weights, "full")[self._rebound :]
        sizes_mps = np.abs(speeds_mps)
        peak = start + int(sizes_mps[start:stop].argmax())
        if not _LEAST_MPS < (speed_mps := sizes_mps[peak]) < _MOST_MPS:
            return None
        if speed_mps < sizes_mps[max(peak - self._after, 0) : peak + self._rebound].max():
            return None
        is_rise, peak_s = bool(speeds_mps[peak] > 0), now.t_s - (len(acc_mps2) - 1 - peak) / self._rate_hz
        for hop in hops:  # stairs change the height too, and nobody rises out of a walk
            if hop.role == "stepping" and hop.t_s > peak_s - _REBOUND_S:
                return None
            if is_rise and hop.role in GAITS and peak_s - _BEFORE_S < hop.t_s < peak_s - _EDGE_S:
                return None
        span, order = slice(max(peak - self._before, 0), peak + self._after), 1 if is_rise else -1
        lean_deg, tilt_deg, twist = self._shape(acc_mps2[span][::order])
        is_limb_like = twist > _LIMB_TWIST and lean_deg > _LIMB_LEAN_DEG and tilt_deg < _MOST_TILT_DEG
        if is_limb_like and not any(hop.role in GAITS for hop in hops):
            self._limb_like_s.append(now.t_s)
        if not is_sure and (twist > _MOST_TWIST or now.t_s - self._limb_like_s[0] < _LIMB_S):
            return None
        if lean_deg < max(_LEAST_LEAN_DEG, _LEAST_EFFORT / speed_mps) or tilt_deg > _MOST_TILT_DEG:
            return None
        if lengths_mps2[span][::order][: self._edge].std() > _SEATED_MPS2:
            return None
        self.tilt_deg = tilt_deg
        return _transition(now, is_rise, self._seconds(lengths_mps2[span] * order, peak - span.start))

    def _shape(self, acc_mps2: F32) -> tuple[float, float, float]:
        """How far it leans out and back, how far its ends lie apart, and how much it leaves one plane."""
        first, last = (
            unit(end.sum(axis=0).tolist()) for end in (acc_mps2[: self._edge], acc_mps2[-self._edge :])
        )
        directions, tilt_deg = _directions(acc_mps2, self._rate_hz), angle_deg(first, last)
        detour_deg = (_angles_deg(directions, first) + _angles_deg(directions, last)).max() - tilt_deg
        least, middle, _ = np.linalg.eigvalsh(directions.T @ directions).tolist()
        return detour_deg / 2, tilt_deg, math.sqrt(max(least, 0.0) / max(middle, 1e-9))

    def _seconds(self, lengths_mps2: F32, peak: int) -> float:
        """The push comes a quarter of the way through the movement, and the brake at three quarters."""
        level_mps2 = (lengths_mps2[: self._edge].mean() + lengths_mps2[-self._edge :].mean()) / 2
        pushes = np.convolve(lengths_mps2 - level_mps2, np.hanning(self._edge + 3), "same")
        offsets = np.arange(len(pushes)) - peak
        weights = np.square(np.maximum(-np.sign(offsets) * pushes, 0)) + 1e-9
        push, brake = (
            np.average(offsets[side], weights=weights[side]) for side in (offsets < 0, offsets >= 0)
        )
        return float(2 * (brake - push) / self._rate_hz)


class Offset:
    """The sensor's own, from rests at several tilts. Left in, it would make a lean look like a push."""

    def __init__(self) -> None:
        self._rests: deque[tuple[Direction, float]] = deque(maxlen=_RESTS)  # gravity's direction and size
        self._mps2: F32 | None = np.zeros(3, np.float32)

    def rested(self, hop: Motion) -> None:
        if not self._rests or angle_deg(self._rests[-1][0], hop.up) > _RESTS_APART_DEG:
            self._rests.append((hop.up, math.hypot(*hop.acc_mps2.mean(axis=0).tolist())))
            self._mps2 = None

    @property
    def mps2(self) -> F32:
        if self._mps2 is None:
            ups, lengths_mps2 = map(np.array, zip(*self._rests, strict=True))
            ups -= ups.mean(axis=0)
            fit = np.linalg.solve(ups.T @ ups + _OFFSET_RIDGE * np.eye(3), ups.T @ lengths_mps2)
            self._mps2 = fit.astype(np.float32)
        return self._mps2
