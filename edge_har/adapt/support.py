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
_MANY_WAYS: dict[Role | None, float] = {"walking": 0.6, "other": 0.5}  # so a rival says less against them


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
        self._norms = np.full(PROTOTYPES, 1e30, np.float32)
        self._log_votes = np.zeros(PROTOTYPES, np.float32)
        self._claimed = np.zeros(PROTOTYPES, np.intp)  # the class that each fits best
        self._claim_logs = np.zeros(PROTOTYPES, np.float32)  # and how well
        self._claims = np.zeros((classes, PROTOTYPES), np.float32)  # its weight as a rival for that class
        self._clock = 0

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
        scores = self.consult(point, log_probabilities, learn) * self._settings.support_weight
        scores += log_probabilities * self._settings.own_weight
        return scores

    def consult(self, point: F32, log_probabilities: F32, learn: bool) -> F32:
        """Log-probabilities for a window, in the light of all earlier ones; `learn` adds it to them."""
        settings = self._settings
        distances = self._norms - self._points.dot(point + point)
        distances += point.dot(point)
        nearest = int(distances.argmin())
        known = distances[nearest] < settings.radius
        if learn:
            if not known:
                nearest = self._vacate()
                distances[nearest] = 0
            self._join(nearest, point, log_probabilities)
        elif not known:
            return log_probabilities

        # The nearest prototype's vote is never small, so the far ones may underflow.
        votes = np.exp(self._log_votes - distances * (1 / settings.bandwidth))
        shared: F32 = votes.dot(self._log_probabilities) / np.add.reduce(votes)

        # One activity is seldom done in two distinct ways: the better-fitting way keeps the class.
        outbid = np.maximum(self._claim_logs - shared.take(self._claimed), 0)
        outbid *= np.minimum(distances, settings.rival_distance) - settings.rival_distance / 2
        shared -= np.maximum.reduce(self._claims * outbid, axis=1, initial=0)
        return shared

    def _vacate(self) -> int:
        """Empty the slot that is worth least: one rarely used, or not for a long time."""
        worth = np.minimum(self._windows, _MEMORY_WINDOWS) / np.sqrt(self._clock + 30 - self._last_seen)
        slot = int(worth.argmin())
        self._windows[slot] = 0
        return slot

    def _join(self, slot: int, point: F32, log_probabilities: F32) -> None:
        self._clock += 1
        self._last_seen[slot] = self._clock
        self._windows[slot] = windows = int(self._windows[slot]) + 1
        step = 1 / min(windows, _MEMORY_WINDOWS)
        for mean, new in ((self._points[slot], point), (self._log_probabilities[slot], log_probabilities)):
            mean += step * (new - mean)
        self._derive(slot)

    def _derive(self, slot: int) -> None:
        point, weight = self._points[slot], min(int(self._windows[slot]), _MEMORY_WINDOWS)
        self._norms[slot] = point.dot(point)
        self._log_votes[slot] = _SIZE_POWER * math.log(weight)
        self._claims[self._claimed[slot], slot] = 0
        self._claimed[slot] = claimed = int(self._log_probabilities[slot].argmax())
        self._claim_logs[slot] = claim_log = self._log_probabilities[slot, claimed]
        if claim_log > _CLAIM:
            self._claims[claimed, slot] = self._rivalry[claimed] * weight / (weight + _SETTLED_WINDOWS)
