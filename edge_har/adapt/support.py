"""The support set: a prototype for each distinct way in which the wearer moves.

A prototype keeps the mean of the network's own log-probabilities for its windows, never the adapted label,
so a wrong label cannot confirm itself.
"""

import math
from collections.abc import Sequence

import numpy as np

from edge_har.adapt.settings import Settings
from edge_har.arrays import F32, Arrays
from edge_har.model.manifest import Role

PROTOTYPES = 128
_MEMORY_WINDOWS = 100  # a prototype's means follow about this many of its latest windows
_SETTLED_WINDOWS = 4  # a prototype of this many windows is half believed as a rival
_SIZE_POWER = 1.4
_CLAIM = math.log(0.5)
# These are done in many ways, so a rival says less against them.
_MANY_WAYS: dict[Role | None, float] = {"walking": 0.6, "stepping": 0.6, "other": 0.4, "still": 0.0}
_ONES = np.ones(PROTOTYPES, np.float32)


class SupportSet:
    def __init__(self, dimensions: int, roles: Sequence[Role | None], settings: Settings) -> None:
        self._settings, classes = settings, len(roles)
        per_distance = 2 * settings.rivalry / settings.rival_distance
        self._rivalry = [per_distance * _MANY_WAYS.get(role, 1.0) for role in roles]
        self._points = np.zeros((PROTOTYPES, dimensions), np.float32)
        self._log_probabilities = np.zeros((PROTOTYPES, classes), np.float32)  # their means
        self._windows = np.zeros(PROTOTYPES, np.int64)
        self._last_seen = np.zeros(PROTOTYPES, np.int64)  # counted in windows
        # What follows from those, kept up to date so that a window costs few numpy calls.
        self._half_norms = np.full(PROTOTYPES, 1e30, np.float32)
        self._log_votes = np.zeros(PROTOTYPES, np.float32)
        self._claimed = np.zeros(PROTOTYPES, np.intp)  # the class that each fits best
        self._claim_logs = np.zeros(PROTOTYPES, np.float32)  # and how well
        self._claims = np.zeros((classes, PROTOTYPES), np.float32)  # its weight as a rival for that class
        self._clock = 0
        self._sharpness, self._support_weight, self._own_weight = (
            np.array(number, np.float32)  # with which numpy reckons quicker than with a float
            for number in (2 / settings.bandwidth, settings.support_weight, settings.own_weight)
        )

    def arrays(self) -> Arrays:
        """What is learnt, as live views; call `refresh` after writing to them."""
        return {
            "points": self._points,
            "opinions": self._log_probabilities,
            "windows": self._windows,
            "last_seen": self._last_seen,
        }

    def refresh(self) -> None:
        self._clock = int(self._last_seen.max())
        for slot in np.flatnonzero(self._windows > 0).tolist():
            self._derive(slot)

    def scores(self, point: F32, log_probabilities: F32, learn: bool) -> F32:
        scores = self.consult(point, log_probabilities, learn) * self._support_weight
        scores += log_probabilities * self._own_weight
        return scores

    def consult(self, point: F32, log_probabilities: F32, learn: bool) -> F32:
        """Log-probabilities for a window, in the light of all earlier ones; `learn` adds it to them."""
        nearness = self._points.dot(point)  # less half the squared distance, but for the point's own part
        nearness -= self._half_norms
        nearest, own = int(nearness.argmax()), float(point.dot(point)) / 2
        if 2 * (own - nearness.item(nearest)) >= self._settings.radius:
            if not learn:
                return log_probabilities
            nearest = self._vacate()
            nearness[nearest] = own
        if learn:
            self._join(nearest, point, log_probabilities)
        apart = np.minimum(2 * (own - nearness), self._settings.rival_distance)
        # The nearest prototype's vote is never small, so the far ones may underflow.
        nearness -= nearness[nearest]
        nearness *= self._sharpness
        nearness += self._log_votes
        votes = np.exp(nearness, nearness)
        shared: F32 = votes.dot(self._log_probabilities) / votes.dot(_ONES)
        # One activity is seldom done in two distinct ways: the better-fitting way keeps the class.
        outbid = np.maximum(self._claim_logs - shared.take(self._claimed), 0)
        outbid *= apart - self._settings.rival_distance / 2
        shared -= np.maximum.reduce(self._claims * outbid, axis=1, initial=0)
        return shared

    def repeat(self, windows: int) -> None:
        """So many more windows were just like the latest that was learnt."""
        slot, self._clock = int(self._last_seen.argmax()), self._clock + windows
        self._last_seen[slot] = self._clock
        self._windows[slot] += windows
        self._derive(slot)

    def _vacate(self) -> int:
        """Empty the slot that is worth least: one rarely used, or not for a long time."""
        worth = np.minimum(self._windows, _MEMORY_WINDOWS) / np.sqrt(self._clock + 30 - self._last_seen)
        slot = int(worth.argmin())
        self._windows[slot] = 0
        return slot

    def _join(self, slot: int, point: F32, log_probabilities: F32) -> None:
        self._clock += 1
        self._last_seen[slot] = self._clock
        self._windows[slot] = windows = self._windows.item(slot) + 1
        step = 1 / min(windows, _MEMORY_WINDOWS)
        for mean, new in ((self._points[slot], point), (self._log_probabilities[slot], log_probabilities)):
            mean += step * (new - mean)
        self._derive(slot)

    def _derive(self, slot: int) -> None:
        point, weight = self._points[slot], min(self._windows.item(slot), _MEMORY_WINDOWS)
        self._half_norms[slot] = float(point.dot(point)) / 2
        self._log_votes[slot] = _SIZE_POWER * math.log(weight)
        self._claims[self._claimed.item(slot), slot] = 0
        self._claimed[slot] = claimed = int(self._log_probabilities[slot].argmax())
        self._claim_logs[slot] = claim_log = self._log_probabilities.item(slot, claimed)
        if claim_log > _CLAIM:
            self._claims[claimed, slot] = self._rivalry[claimed] * weight / (weight + _SETTLED_WINDOWS)
