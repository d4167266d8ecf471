"""Chains the stretches that are like an exercise into sets."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass
from typing import NamedTuple

from edge_har.arrays import F32
from edge_har.teaching.cycles import RATE_HZ, Match

LEAST_REPETITIONS = 3
_PAUSE = 2.5 * RATE_HZ  # between two repetitions, plus half of one
_OVERLAP = 0.35  # of a repetition
# A chain is worth the seconds that it explains, by how far each match scores above par.
_PAR, _IF_NAMED, _PER_GAP_S, _PER_LOG_PACE = 0.53, 0.08, 0.2, 0.5
_LEAST_FIRST, _LEAST_WORTH = 0.4, -0.5
# More is asked before a chain is called a set, most of all at the pace of a walk.
_SURE, _SURE_PAR, _SURE_IF_NAMED, _PER_HZ, _PER_HZ_IF_GAIT = 0.53, 0.42, 0.12, 0.08, 0.22
# A stride may pass for a hasty repetition. The recogniser is slow to notice a walk, and may lose it again.
_SHORTEST_SET, _GAIT_LINGERS, _LONGEST_STRIDE = 3.5 * RATE_HZ, 20 * RATE_HZ, 1.5 * RATE_HZ
_HASTY, _IF_HASTY, _IF_STRIDE = 1.3, 0.1, 0.15


class Chain(NamedTuple):
    """Repetitions of one exercise, up to `last`."""

    label: str
    last: Match
    repetitions: int
    start: float
    form: F32  # of the latest few
    worth: float
    evidence: float

    @property
    def pace(self) -> float:
        return (self.last.end - self.start) / self.repetitions


@dataclass(frozen=True)
class Found:
    tick: int
    chain: Chain
    has_ended: bool


class Sets:
    """Every exercise keeps its own chains, and the one that is worth most is the set."""

    def __init__(self) -> None:
        self.leader: Chain | None = None
        self.taken_until = -math.inf  # by sets that have ended
        self._gait_at = -math.inf
        self._chains: defaultdict[int, deque[Chain]] = defaultdict(deque)

    def add(self, match: Match, label: str, is_named: bool, is_gait: bool) -> list[Found]:
        """`is_named` if the recogniser gave this label at the time, and `is_gait` if it gave a gait's."""
        found, length = self.wait(match.end), match.end - match.start
        self._gait_at = match.end if is_gait else self._gait_at
        if match.start < self.taken_until - _OVERLAP * length:
            return found
        is_stride = is_gait and length < _LONGEST_STRIDE
        par = _PAR - _IF_NAMED * is_named + _IF_STRIDE * is_stride
        worth, before = self._best_link(match, par, is_stride)
        if worth < _LEAST_WORTH:
            return found
        evidence = match.score - _SURE_PAR + _SURE_IF_NAMED * is_named
        is_hasty = length < _LONGEST_STRIDE and match.haste > _HASTY
        may_be_stride = is_gait or (is_hasty and match.end - self._gait_at < _GAIT_LINGERS)
        evidence -= _IF_HASTY * is_hasty
        evidence -= (_PER_HZ + _PER_HZ_IF_GAIT * may_be_stride) * RATE_HZ / length
        chain = Chain(label, match, 1, match.start, match.form, worth, evidence)
        if before:
            form = before.form * min(before.repetitions, 2) + match.form
            form /= math.sqrt(form.dot(form))
            count, evidence = before.repetitions + 1, before.evidence + evidence
            chain = Chain(label, match, count, before.start, form, worth, evidence)
        self._chains[match.cycle].append(chain)
        if chain.repetitions >= LEAST_REPETITIONS and match.end - chain.start >= _SHORTEST_SET:
            if self.leader and chain.evidence > _SURE and chain.start > self.leader.last.end - length / 2:
                found += self.end(match.end)
            if chain.worth > self.leader.worth if self.leader else chain.evidence > _SURE:
                self.leader = chain
                found.append(Found(match.end, chain, has_ended=False))
        return found

    def wait(self, tick: int) -> list[Found]:
        """The end of the set, if no repetition has followed it in time."""
        if self.leader and tick > (due := self.leader.last.end + math.ceil(_PAUSE + 2 * self.leader.pace)):
            return self.end(due)
        return []

    def end(self, tick: int) -> list[Found]:
        if not (leader := self.leader):
            return []
        self.leader, self.taken_until = None, leader.last.end
        for cycle, chains in self._chains.items():
            self._chains[cycle] = deque(one for one in chains if one.start > leader.last.end - one.pace / 2)
        return [Found(tick, leader, has_ended=True)]

    def forget(self, cycle: int) -> None:
        self._chains.pop(cycle, None)

    def _best_link(self, match: Match, par: float, is_stride: bool) -> tuple[float, Chain | None]:
        """The most that a chain is worth with this match, and the chain before it.

        A repetition is judged half by the lesson, and half by those just before it. Strides are so like
        each other that a walk would then join the set beside it, so they gain nothing by that.
        """
        length, chains = match.end - match.start, self._chains[match.cycle]
        while chains and chains[0].last.end < match.start - _PAUSE - 2 * length:
            chains.popleft()
        best = (match.score - par) * length / 2 if match.score > _LEAST_FIRST else -math.inf
        best, before = best / RATE_HZ, None
        for chain in chains:
            last = chain.last
            if -_OVERLAP * length <= (gap := match.start - last.end) <= _PAUSE + length / 2:
                likeness = float(chain.form.dot(match.form) + last.up.dot(match.up)) - 1
                likeness -= _PER_LOG_PACE * math.log(length / (last.end - last.start)) ** 2
                likeness = min(likeness, match.score) if is_stride else likeness
                gain = ((match.score + likeness) / 2 - par) * length - _PER_GAP_S * abs(gap)
                if chain.worth + gain / RATE_HZ > best:
                    best, before = chain.worth + gain / RATE_HZ, chain
        return best, before
