"""Postures with no lesson, and the rises and sits between them."""

import math
from collections import deque
from collections.abc import Sequence

from edge_har.analysers.posture.transitions import LOOK_BACK_S, SEATED_DEG, STANDING_DEG, Thigh, Trunk
from edge_har.analysers.posture.upright import Upright, angle_deg
from edge_har.events import Event, Motion, Status, Transition
from edge_har.model.manifest import Manifest
from edge_har.signal.samples import Samples

# By placement: the posture below one tilt from upright, and the posture above another.
_POSTURES = {
    "thigh": (("standing", STANDING_DEG), ("sitting_or_lying", SEATED_DEG)),
    "trunk": (("sitting_or_standing", 55.0), ("lying", 70.0)),
    "hip": (("sitting_or_standing", SEATED_DEG), ("sitting_or_lying", SEATED_DEG)),  # true of both
}
_TAUGHT = ("standing", "sitting", "lying")
_AT_REST = ("still", "other", *_TAUGHT)  # the roles under which a body may stir and keep its posture
_SURE = 0.5
_FIRST_WALKS_HOPS = 20
_HIP_DEG, _HIP_S = 35.0, 1800.0  # a sit or rise with less tilt puts a thigh in doubt for this long
_SETTLED_S, _SETTLED_FOR_S = 3.0, 60.0  # after so much rest, a hop's verdict stands for so long
_SETTLED_CHORD = 0.02  # unless its direction moves by about a degree
_ONCE_S = 6.0  # within which both rules may find one movement
_ONCE_IF_UNPLACED_S = 45.0


class Posture:
    """Gives each prediction `posture`, and reports each `Transition`."""

    def __init__(self, manifest: Manifest) -> None:
        self._hops: deque[Motion] = deque(
            maxlen=math.ceil(LOOK_BACK_S * manifest.rate_hz / manifest.hop_samples)
        )
        self._upright = Upright()
        self._thigh, self._trunk = Thigh(manifest.rate_hz), Trunk(manifest.rate_hz)
        self._posture: str | None = None
        self._last: Transition | None = None
        self._is_worn, self._hip_until_s = True, -math.inf
        self._settled: Motion | None = None
        self._stirred_s = -math.inf

    def push(self, samples: Samples, so_far: Sequence[Event]) -> list[Event]:
        found: list[Event] = []
        for event in so_far:
            if isinstance(event, Motion):
                if (settled := self._settled) and _is_like(event, settled):
                    self._hops.append(event)
                    event.prediction.measures["posture"] = self._posture if self._is_worn else None
                else:
                    self._unsettle()
                    found += self._follow(event)
            elif isinstance(event, Status) and event.state in ("ok", "not_worn"):
                self._unsettle()
                self._is_worn = event.state == "ok"
                if not self._is_worn:
                    self._upright.lose()
        return found

    def _unsettle(self) -> None:
        if self._settled:
            self._upright.pass_over(self._hops[-1])
            self._thigh.pass_over(self._settled, self._hops[-1])
            self._settled = None

    def _follow(self, motion: Motion) -> list[Event]:
        hops, placement = self._hops, motion.prediction.placement
        if motion.follows_gap:
            hops.clear()
            self._last = None
        hops.append(motion)
        self._upright.follow(hops, placement)
        transition = self._transition(placement) if placement in ("trunk", "thigh", None) else None
        site = "hip" if placement == "thigh" and motion.t_s < self._hip_until_s else placement
        motion.prediction.measures["posture"] = self._name(motion, site) if self._is_worn else None
        if motion.moves or motion.follows_gap or motion.role != "still":
            self._stirred_s = motion.t_s
        elif motion.t_s - self._stirred_s > _SETTLED_S:
            self._settled = motion
        if transition is None:
            return []
        last, self._last = self._last, transition
        # While the sensor may be on a limb, a rise soon after a rise is more likely a wave.
        once_s = _ONCE_S if placement else _ONCE_IF_UNPLACED_S
        is_known = last and last.kind == transition.kind and transition.t_s - last.t_s < once_s
        return [] if is_known else [transition]

    def _transition(self, placement: str | None) -> Transition | None:
        """A hip walks like a thigh, but it sits down like the trunk, without tilting."""
        hops, now_s = self._hops, self._hops[-1].t_s
        by_trunk = self._trunk.follow(hops, is_sure=placement is not None)
        if by_trunk and self._trunk.tilt_deg < _HIP_DEG:
            self._hip_until_s = now_s + _HIP_S
        is_thigh = placement == "thigh" and now_s >= self._hip_until_s
        # The first short walks may not settle the placement, and their rises should not be lost.
        may_be_thigh = placement == "thigh" or (
            not placement and self._upright.walked_hops < _FIRST_WALKS_HOPS
        )
        by_thigh = self._thigh.follow(hops, self._upright.direction) if may_be_thigh else None
        if is_thigh:
            return by_thigh
        return by_trunk or (by_thigh if by_thigh and any(hop.role == "walking" for hop in hops) else None)

    def _name(self, motion: Motion, site: str | None) -> str | None:
        upright, kinds = self._upright.direction, _POSTURES.get(site or "")
        if not (upright and kinds) or (motion.moves and motion.role not in _AT_REST):
            self._posture = None
        else:
            (high, most_deg), (low, least_deg) = kinds
            tilt_deg = angle_deg(upright, motion.up)
            if tilt_deg < most_deg:
                self._posture = high
            elif tilt_deg > least_deg and (low != "lying" or motion.role != "other"):
                self._posture = low
            elif low == "lying" and self._posture != low:  # the trunk may be bending, or reclining
                self._posture = None
        if motion.role in _TAUGHT and motion.prediction.confidence > _SURE:
            is_possible = self._posture is None or motion.role in self._posture.split("_or_")
            return motion.role if is_possible else self._posture
        return self._posture


def _is_like(motion: Motion, settled: Motion) -> bool:
    return (
        not (motion.moves or motion.follows_gap)
        and motion.role == settled.role
        and motion.t_s < settled.t_s + _SETTLED_FOR_S
        and math.dist(motion.up, settled.up) < _SETTLED_CHORD
    )
