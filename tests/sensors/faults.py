"""A sensor whose rows meet faults, and the truth about when each was measured."""

from functools import partial

import numpy as np

from tests.sensors.wire import rows

START_S = 0.2
TICKS_A_SECOND = {"ms": 1e3, "us": 1e6}


class Faulty:
    """Each fault takes the time at which it begins. `play` puts the rows on the wire and listens."""

    def __init__(self, wire, motion, unit="ms"):
        self.wire, self.motion, self.is_timed = wire, motion, unit is not None
        self.true_s = motion.t_s + START_S
        self.sent_s = self.true_s.copy()  # NaN for a row that is lost
        self.clock_s = motion.t_s + 5.0
        self.ticks_a_second = np.full(len(motion), TICKS_A_SECOND.get(unit, 1))
        self.board_steps = []

    def _rows(self, at_s, seconds=np.inf):
        return (self.true_s >= at_s) & (self.true_s < at_s + seconds)

    def drop_out(self, at_s, seconds):
        self.sent_s[self._rows(at_s, seconds)] = np.nan

    def stall(self, at_s, seconds):
        self.sent_s[self._rows(at_s, seconds)] += at_s + seconds - self.true_s[self._rows(at_s, seconds)]

    def burst(self, at_s, seconds, period_s, rows_a_second=2000):
        """A link that gathers rows, and sends them at its own pace."""
        for start_s in np.arange(at_s, at_s + seconds, period_s):
            self.stall(start_s, period_s)
        free_s = 0.0
        for index in np.flatnonzero(self._rows(at_s, seconds + 2 * period_s) & np.isfinite(self.sent_s)):
            self.sent_s[index] = free_s = max(self.sent_s[index], free_s + 1 / rows_a_second)

    def jump_clock(self, at_s, by_s):
        self.clock_s[self._rows(at_s)] += by_s

    def pace_clock(self, at_s, pace, seconds=np.inf):
        """A pace of 0 stops it."""
        steps_s = np.diff(self.clock_s, prepend=self.clock_s[0])
        paced_s = np.where(self._rows(at_s, seconds), pace * np.diff(self.true_s, prepend=START_S), steps_s)
        self.clock_s = self.clock_s[0] + np.cumsum(paced_s)

    def reboot(self, at_s, seconds):
        self.drop_out(at_s, seconds)
        later = self._rows(at_s + seconds)
        self.clock_s[later] = self.true_s[later] - at_s - seconds + 0.9

    def replug(self, at_s, seconds, unit="ms"):
        self.reboot(at_s, seconds + 0.7)
        self.wire.at(at_s + 0.25, self.wire.unplug)
        self.wire.at(at_s + seconds, self.wire.plug)
        self.ticks_a_second[self._rows(at_s)] = TICKS_A_SECOND[unit]

    def step_board(self, at_s, by_s):
        self.board_steps.append((at_s, by_s))
        self.wire.at(at_s, partial(self.wire.set_clock, by_s))

    def play(self, **options):
        ticks = np.rint(self.clock_s * self.ticks_a_second).astype(int) if self.is_timed else None
        lines, sent = rows(self.motion, ticks=ticks, digits=4), np.flatnonzero(np.isfinite(self.sent_s))
        self.wire.send([lines[index] for index in sent], np.maximum.accumulate(self.sent_s[sent]))
        wall_offset_s = self.wire.wall_offset_s
        self.heard = heard = self.wire.listen(self.sent_s[sent].max() + 0.25, **options)

        # Each sample is known by its values.
        keys = (tuple(line.split(b",")[-3:]) for line in lines)
        index_of = {tuple(round(float(cell) * 1e4) for cell in key): i for i, key in enumerate(keys)}
        samples = heard.samples
        found = [
            index_of[tuple(row)] for row in np.rint(samples.values * np.float64(1e4)).astype(int).tolist()
        ]
        sizes, true_s = [len(block) for block in heard.blocks], self.true_s[found]
        heard_s = np.repeat(heard.arrivals_s, sizes)
        wall_offsets_s = wall_offset_s + sum(by_s * (heard_s >= at_s) for at_s, by_s in self.board_steps)
        dates_s = samples.t_s + np.repeat([block.epoch_s for block in heard.blocks], sizes) - wall_offsets_s
        self.t_errors_s = samples.t_s - (true_s - true_s[0])
        self.time_errors_s, self.leads_s = dates_s - true_s, dates_s - heard_s
        self.kept_share, self.found_s = len(found) / len(sent), true_s
        return heard
