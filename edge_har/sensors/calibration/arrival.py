"""Holds a live stream's times to when its readings arrive. A reading may come late, but never early."""

import math

import numpy as np

from edge_har.arrays import F64, Bools

_SLACK_S = 0.3  # a reading further than this off the line means a gap, a stall or another rate
_ANCHOR_S = 0.4  # long enough for the first burst to end
_MEASURE_S = 1.5
_PATIENCE_S = 3.0
_LONGEST_WAIT_S = 11.0  # for a first rate: three bursts, five seconds apart
_LATENCY_S = 1.0  # by how much a link's delay may change, where the device's clock shows no gap
_MOST_LEAD_S = 3.0  # further ahead, the stream is a replay at speed
_BACKLOG_S = 10.0
_DRIFT = 0.03  # a clock within this share of true is believed
_BURST_SHARE = 0.3  # readings that come in less than this share of their own time are one burst
_BURST_GAP_S = 0.2
_NEAR_S = 0.02  # arrivals this near the line give no cause to fit it again
_MARK_S = 0.05
_MOST_MARKS = 150
_MAX_RATE_HZ = 5000.0
_ERRATIC_JUMPS = 10
_NONE: F64 = np.empty(0)


class ArrivalClock:
    """Turns claimed times into true ones: t = claim × scale + offset, and it arrived at `zero_s` + t.

    While readings arrive on that line they pass at once. When they leave it they are held until they
    return, as after a stall, or until their arrivals show a new line.
    """

    def __init__(self, step_s: float, *, scale: float, shows_gaps: bool, fastest: float) -> None:
        """Claims advance by `step_s`. With a `scale` of 0 they only count the readings.

        A clock that runs up to `fastest` times too fast is corrected; beyond that it is a replay.
        """
        self.zero_s = self.last_s = math.nan  # the owner sets them to carry on from another clock
        self.is_measuring = True
        self.is_lost = False  # arrival has been too uneven, for too long, to show a rate
        self.is_ahead = False
        self.is_believed = self._has_clock = scale > 0
        self.lost_samples = 0
        self.has_jumped = False
        self._step_s, self._scale, self._shows_gaps, self._fastest = step_s, scale, shows_gaps, fastest
        self._marks: list[tuple[float, float]] = []  # a claim, and when it had arrived
        self._held: list[F64] = []
        self._held_since_s = self._reviewed_s = self._cut_s = self._slew = self._recent_jumps = 0.0
        self._idle_s = -math.inf  # when nothing had last come for a while
        self._paid = self._latest = -step_s  # the claims of the last reading released, and received
        self._slack_s, self._least_late_s = _SLACK_S, math.inf
        self._is_anchored = self._is_broken = self._is_erratic = False

    def stamp(self, claims: F64, arrival_s: float) -> F64:
        """The times of the readings that can be released, in order; NaN drops one."""
        if not len(claims):
            return claims
        if self._is_erratic:
            claims = self._latest + self._step_s * np.arange(1.0, len(claims) + 1)
        elif self._cut_s:
            claims = claims - self._cut_s
        newest = claims.item(-1)
        self._latest = (
            newest if newest >= self._latest else float(np.fmax.reduce(claims, initial=self._latest))
        )
        if not self._held:
            self._held_since_s = arrival_s
        self._held.append(claims)
        marks = self._marks
        if marks and (arrival_s == marks[-1][1] or (len(marks) > 1 and arrival_s - marks[-2][1] < _MARK_S)):
            marks.pop()
        marks.append((self._latest, arrival_s))
        del marks[:-_MOST_MARKS]
        if not self._is_anchored:
            return self._begin(arrival_s)
        if self.is_ahead:
            return self._follow_replay(arrival_s)
        late_s = self._late_s()
        if late_s < -self._slack_s:
            late_s = self._cut_jumps(late_s)
        if self.is_ahead or abs(late_s) <= self._slack_s:
            self._review(late_s, arrival_s)
            return self._pay()
        self.is_measuring = True
        return self._measure(arrival_s)

    def wait(self, now_s: float) -> F64:
        """Nothing has come. If that ends a burst, its last arrival can be judged."""
        if not self._held or now_s - self._marks[-1][1] < _BURST_GAP_S:
            return _NONE
        was_judged, self._idle_s = self._idle_s > self._marks[-1][1], now_s
        if not self._is_anchored and self._scale:
            return self._begin(now_s)
        return _NONE if was_judged else self._measure(self._marks[-1][1], has_ended=True)

    def flush(self) -> F64:
        """Nothing more is coming for now: release what is held."""
        if not self._held:
            return _NONE
        return self._place(self._scale, len(self._marks) - 1) if self._scale else self._give_up()

    def _late_s(self) -> float:
        return self._marks[-1][1] - self.zero_s - self.last_s - (self._latest - self._paid) * self._scale

    def _begin(self, arrival_s: float) -> F64:
        if not self._scale:
            return self._measure(arrival_s)
        waited_s, steps_s = arrival_s - self._held_since_s, self._steps_s()
        if steps_s[~self._are_jumps(steps_s)].sum() > _BACKLOG_S:
            return self._place(self._scale, len(self._marks) - 1)
        if waited_s < _ANCHOR_S:
            return _NONE
        self._cut(steps_s, steps_s > waited_s + _SLACK_S + 5 * self._step_s)
        return self._place(self._scale, len(self._marks) - 1)

    def _steps_s(self) -> F64:
        self._held = [np.concatenate(self._held)]
        return np.diff(np.fmax.accumulate(np.concatenate(([self._paid], self._held[0]))))

    def _are_jumps(self, steps_s: F64) -> Bools:
        return steps_s > max(0.25, 5 * self._step_s)

    def _cut_jumps(self, late_s: float) -> float:
        """The readings are early. Take out the clock's jumps, unless they would be far ahead even so."""
        steps_s = self._steps_s()
        jumps = self._are_jumps(steps_s)
        even_late_s = late_s + float((steps_s[jumps] - self._step_s).sum()) * self._scale
        if even_late_s < -_MOST_LEAD_S - self._slack_s and self.is_believed:
            self.is_ahead = True
            return late_s
        self._cut(steps_s, jumps)
        return even_late_s

    def _cut(self, steps_s: F64, jumps: Bools) -> None:
        if not jumps.any():
            return
        before = self._paid + np.cumsum(steps_s)
        cuts_s = np.cumsum(np.where(jumps, steps_s - self._step_s, 0.0))
        self._held = [self._held[0] - cuts_s]
        self._marks = [
            (claim - float(np.interp(claim, before, cuts_s)) if claim > self._paid else claim, arrival_s)
            for claim, arrival_s in self._marks
        ]
        self._cut_s += float(cuts_s[-1])
        self._latest, self._is_broken, self.has_jumped = self._marks[-1][0], True, True
        self._recent_jumps += int(jumps.sum())
        if self._recent_jumps >= _ERRATIC_JUMPS:  # it is no clock: count the readings from now on
            self._is_erratic, self._has_clock, self.is_believed = True, False, False

    def _review(self, late_s: float, arrival_s: float) -> None:
        """Once a second, steer the line towards the promptest arrivals."""
        self._least_late_s = min(self._least_late_s, late_s)
        if (elapsed_s := arrival_s - self._reviewed_s) < 1 or self.is_ahead:
            return
        self._slew = min(max(self._least_late_s / max(5, 3 * elapsed_s), -_DRIFT), _DRIFT)
        is_off = not self.is_believed and abs(self._least_late_s) > _NEAR_S
        self._reviewed_s, self._least_late_s = arrival_s, math.inf
        self._recent_jumps = max(self._recent_jumps - elapsed_s / 5, 0)
        if (is_off or self._slack_s > 1.5 * _SLACK_S) and (line := self._fit(0)):
            self._scale, self._slack_s = self._scale if self.is_believed else line[0], line[1]

    def _follow_replay(self, arrival_s: float) -> F64:
        """Pass everything, and date it by arrival again once it comes at life's pace."""
        times_s = self._pay()
        if arrival_s - self._reviewed_s >= 1:
            self._reviewed_s = arrival_s
            if (found := self._straight()) and found[1] > 1 - 3 * _DRIFT:
                self.zero_s, self.is_ahead = self.zero_s + self._late_s(), False
                del self._marks[: found[0]]
        return times_s

    def _measure(self, arrival_s: float, has_ended: bool = False) -> F64:
        waited_s, prior = arrival_s - self._held_since_s, self._scale
        may_be_in_burst = not has_ended and arrival_s - self._idle_s < _MEASURE_S
        if waited_s < _MEASURE_S or may_be_in_burst:
            return _NONE
        if not (found := self._straight()):
            if waited_s < (_PATIENCE_S if self.is_believed else _LONGEST_WAIT_S):
                is_flooded = self._latest - self._paid > _LONGEST_WAIT_S * _MAX_RATE_HZ * self._step_s
                return self._give_up() if not prior and is_flooded else _NONE
            return self.flush()
        first, scale, self._slack_s = found
        span_s = arrival_s - self._marks[first][1]

        def fits(other: float) -> bool:
            return abs(scale / other - 1) <= max(_DRIFT, self._slack_s / 2 / span_s)

        is_true, most_late_s = self._has_clock and fits(1.0), math.inf if self.is_believed else _BACKLOG_S
        if not is_true and scale < 0.9 * prior and 0 < self._late_s() < most_late_s:
            return self._pay()  # a backlog is being caught up with
        if self.is_believed and not is_true and scale * self._fastest < 1:
            self.is_ahead = True
            return self._pay()
        self.is_believed = is_true
        times_s = self._place(1.0 if self.is_believed else prior if prior and fits(prior) else scale, first)
        del self._marks[:first]
        return times_s

    def _straight(self) -> tuple[int, float, float] | None:
        """The longest run of the latest marks that lies on a line: its first mark, scale and slack."""
        first, last = 0, len(self._marks) - 1
        while last - first >= 2 and self._marks[-1][1] - self._marks[first][1] >= _MEASURE_S:
            if line := self._fit(first):
                return first, *line
            first += max((last - first) // 6, 1)
        return None

    def _fit(self, first: int) -> tuple[float, float] | None:
        """The scale and slack of the line through the promptest arrival near each end, if all lie near it."""
        claims, arrivals_s = np.array(self._marks[first:]).T
        if (span_s := arrivals_s[-1] - arrivals_s[0]) < _MEASURE_S or claims[-1] <= claims[0]:
            return None
        scale = span_s / (claims[-1] - claims[0])
        paces = np.append(np.diff(arrivals_s) / np.maximum(np.diff(claims), 1e-12) / _BURST_SHARE, np.inf)
        ends_a_burst = paces >= min(scale, self._scale or scale)
        claims, arrivals_s = claims[ends_a_burst], arrivals_s[ends_a_burst]
        waits_s = np.sort(arrivals_s[1:] - arrivals_s[:-1])
        if len(waits_s) < 2 or waits_s[-1] > 0.6 * waits_s.sum() or waits_s.sum() < span_s / 2:
            return None
        third = max(len(claims) // 3, 1)
        for _ in range(2):
            late_s = arrivals_s - claims * scale
            early, late = late_s[:third].argmin(), late_s[-third:].argmin() - third
            if claims[late] <= claims[early]:
                return None
            scale = (arrivals_s[late] - arrivals_s[early]) / (claims[late] - claims[early])
        if np.count_nonzero(paces >= scale) >= 2 * len(claims):
            return None  # they were no bursts, but stretches with dropouts between
        slack_s = _SLACK_S * (1 + float(waits_s[(len(waits_s) - 1) // 2]))
        late_s = arrivals_s - claims * scale
        is_possible = self._has_clock or scale * self._step_s * _MAX_RATE_HZ >= 0.98
        return (float(scale), slack_s) if is_possible and late_s.max() - late_s.min() <= slack_s / 2 else None

    def _place(self, scale: float, first: int) -> F64:
        """Release each held reading as late as its own arrival and every later one allow."""
        is_whole = self.is_believed and self._shows_gaps and not self._is_broken
        least_gap_s = _LATENCY_S if is_whole and not self._are_jumps(self._steps_s()).any() else self._slack_s
        claims = np.concatenate(self._held)
        offsets_s = [arrival_s - claim * scale for claim, arrival_s in self._marks]
        offset_s = min(offsets_s[first:] if self._is_anchored or not self._scale else offsets_s)
        arrived_s = claims * scale + offset_s
        for index in range(first - 1, -1, -1):
            claim = self._marks[index][0]
            if claim > self._paid and offsets_s[index] < offset_s - least_gap_s:  # a gap follows this mark
                arrived_s[claims <= claim] += offsets_s[index] - offset_s
                offset_s = offsets_s[index]
        next_s = offset_s + (self._paid + self._step_s) * scale  # when the first of them arrived
        if math.isnan(self.zero_s):
            self.zero_s, self.last_s = next_s, -self._step_s * scale
        shift_s = next_s - self.zero_s - self.last_s - self._step_s * scale
        if shift_s < (least_gap_s if self.is_believed else self._slack_s / 2):
            if self.is_believed or not self._is_anchored:
                self.zero_s += shift_s  # the link's delay has changed, or the clock has slipped
                self.has_jumped |= self._is_anchored and abs(shift_s) > self._slack_s
            elif shift_s > -self._slack_s / 2:
                arrived_s -= shift_s  # steering will take up the rest
        self._scale, self._slew, self._least_late_s, self.is_lost = scale, 0.0, math.inf, False
        return self._release(
            (arrived_s - self.zero_s).round(9), float(np.fmax.reduce(arrived_s)) - self.zero_s
        )

    def _pay(self) -> F64:
        """Release the held readings on the line."""
        claims = self._held[0] if len(self._held) == 1 else np.concatenate(self._held)
        span = self._latest - self._paid
        if self.is_believed:  # a device's steps are kept as they are, so its drift goes into the date
            self.zero_s += 0.0 if self.is_ahead else self._slew * min(span, 5.0)
            return self._release(claims + (self.last_s - self._paid), self.last_s + span)
        scale = self._scale * (1 + self._slew)
        return self._release(self.last_s + (claims - self._paid) * scale, self.last_s + span * scale)

    def _release(self, times_s: F64, last_s: float) -> F64:
        step_s = self._step_s * self._scale
        if self._is_anchored and (self.is_measuring or last_s - self.last_s >= 1):
            steps_s = np.diff(np.fmax.accumulate(np.concatenate(([self.last_s], times_s))))
            gaps_s = steps_s[steps_s >= max(1, 2 * step_s)]  # shorter ones are counted with the rate
            self.lost_samples += round(float((gaps_s / step_s - 1).sum())) + int(
                (times_s < self.last_s).sum()
            )
        self.last_s, self._paid, self._held = max(self.last_s, last_s), self._latest, []
        self._is_anchored, self.is_measuring, self._is_broken = True, False, False
        return times_s

    def _give_up(self) -> F64:
        dropped, self.is_lost = np.full(sum(map(len, self._held)), np.nan), True
        self._paid, self._held = self._latest, []
        return dropped
