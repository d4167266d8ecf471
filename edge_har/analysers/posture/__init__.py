"""Postures with no lesson, and the rises and sits between them."""

import math
from collections import deque
from collections.abc import Sequence

from edge_har.analysers.posture.transitions import LOOK_BACK_S, SEATED_DEG, STANDING_DEG, Thigh, Trunk
from edge_har.analysers.posture.upright import Upright, angle_deg
from edge_har.events import Event, Motion, Status
from edge_har.model.manifest import Manifest
from edge_har.signal.samples import Samples

# By placement: the posture below one tilt from upright, and the posture above another.
_POSTURES = {
    "thigh": (("standing", STANDING_DEG), ("sitting_or_lying", SEATED_DEG)),
    "trunk": (("sitting_or_standing", 55.0), ("lying", 70.0)),
}
_TAUGHT = ("standing", "sitting", "lying")
_AT_REST = ("still", "other", *_TAUGHT)  # the roles under which a body may stir and keep its posture
_SURE = 0.5
_FIRST_WALKS_HOPS = 20


class Posture:
    """Gives each prediction `posture`, and reports each `Transition`."""

    def __init__(self, manifest: Manifest) -> None:
        self._hops: deque[Motion] = deque(
            maxlen=math.ceil(LOOK_BACK_S * manifest.rate_hz / manifest.hop_samples)
        )
        self._upright = Upright()
        self._thigh, self._trunk = Thigh(manifest.rate_hz), Trunk(manifest.rate_hz)
        self._posture: str | None = None
        self._is_worn = True

    def push(self, samples: Samples, so_far: Sequence[Event]) -> list[Event]:
        found: list[Event] = []
        for event in so_far:
            if isinstance(event, Motion):
                found += self._follow(event)
            elif isinstance(event, Status) and event.state in ("ok", "not_worn"):
                self._is_worn = event.state == "ok"
                if not self._is_worn:
                    self._upright.lose()
        return found

    def _follow(self, motion: Motion) -> list[Event]:
        hops, placement = self._hops, getattr(motion.prediction, "placement", None)
        if motion.follows_gap:
            hops.clear()
        hops.append(motion)
        self._upright.follow(hops, placement)
        upright = self._upright.direction
        motion.prediction.measures["posture"] = self._name(motion, placement) if self._is_worn else None
        transition = None
        if placement in ("trunk", None):
            transition = self._trunk.follow(hops, is_sure=placement == "trunk")
        # The first short walks may not settle the placement, and their rises should not be lost.
        is_early = placement is None and self._upright.walked_hops < _FIRST_WALKS_HOPS
        if placement == "thigh" or (is_early and any(hop.role == "walking" for hop in hops)):
            transition = self._thigh.follow(hops, upright) or transition
        return [transition] if transition else []

    def _name(self, motion: Motion, placement: str | None) -> str | None:
        upright, kinds = self._upright.direction, _POSTURES.get(placement or "")
        if not (upright and kinds) or (motion.moves and motion.role not in _AT_REST):
            self._posture = None
        else:
            (high, most_deg), (low, least_deg) = kinds
            tilt_deg = angle_deg(upright, motion.up)
            if tilt_deg < most_deg:
                self._posture = high
            elif tilt_deg > least_deg and not (motion.moves and low == "lying"):  # or it is only bending
                self._posture = low
        if motion.role in _TAUGHT and motion.prediction.confidence > _SURE:
            is_possible = self._posture is None or motion.role in self._posture.split("_or_")
            return motion.role if is_possible else self._posture
        return self._posture
