"""Evenly spaced sample times for a live stream that carries none, fitted to when its bytes arrive."""

import numpy as np

from edge_har.arrays import F64

_MEASURE_S = 1.5
_MOST_MARKS = 100
_REFIT_S = 1.0
_UPSET_S = 0.3  # a reading this far off the fitted line means a gap or a new rate
_PATIENCE_S = 8.0
_MAX_RATE_HZ = 5000.0
_SLEW = 0.02


class ArrivalClock:
    """Holds readings back while it measures the rate: at first, and again after each upset."""

    def __init__(self) -> None:
        self.is_measuring = True
        self.is_lost = False  # arrival has been too uneven, for too long, to show a rate
        self._marks: list[tuple[int, float]] = []  # readings so far, and when the latest arrived
        self._count = self._owed = 0
        self._step_s = self._fitted_at_s = self._owed_since_s = 0.0
        self._last_s: float | None = None
        self._zero_s = 0.0  # arrival time at sample time 0

    def stamp(self, ticks: F64, arrival_s: float) -> F64:
        if not self._owed:
            self._owed_since_s = arrival_s
        self._count += len(ticks)
        self._owed += len(ticks)
        if self._marks and self._marks[-1][1] == arrival_s:
            self._marks.pop()
        self._marks.append((self._count, arrival_s))
        if self.is_measuring or self._last_s is None:
            return self._measure(arrival_s)
        late_s = arrival_s - self._zero_s - self._last_s - self._owed * self._step_s
        if abs(late_s) > _UPSET_S + self._step_s:
            self.is_measuring, self._marks = True, self._marks[-1:]
            return np.empty(0)
        if arrival_s - self._fitted_at_s >= _REFIT_S:
            self._marks = self._marks[-_MOST_MARKS:]
            self._step_s, self._fitted_at_s = self._fit()[0], arrival_s
        return self._pay(self._last_s, self._step_s * (1 + min(max(late_s / 5, -_SLEW), _SLEW)))

    def pause(self, seconds: float) -> None:
        """Arrival times show it already."""

    def finish(self) -> F64:
        if self._last_s is None:
            self.is_lost = True
            return np.full(self._owed, np.nan)
        return self._pay(self._last_s + _UPSET_S, self._step_s)

    def _measure(self, arrival_s: float) -> F64:
        while len(self._marks) >= 3 and arrival_s - self._marks[0][1] >= _MEASURE_S:
            step_s, scatter_s = self._fit()
            if scatter_s <= _UPSET_S / 2 + step_s / 2 and step_s * _MAX_RATE_HZ >= 1:
                self.is_measuring = self.is_lost = False
                self._step_s, self._fitted_at_s = step_s, arrival_s
                before_s = -step_s
                if self._last_s is not None:
                    before_s = arrival_s - self._zero_s - self._owed * step_s
                    before_s = before_s if before_s - self._last_s > _UPSET_S / 2 else self._last_s
                self._zero_s = arrival_s - before_s - self._owed * step_s
                return self._pay(before_s, step_s)
            del self._marks[0]
        if arrival_s - self._owed_since_s < _PATIENCE_S and self._owed < _PATIENCE_S * _MAX_RATE_HZ:
            return np.empty(0)
        self.is_lost, dropped, self._owed = True, self._owed, 0
        return np.full(dropped, np.nan)

    def _fit(self) -> tuple[float, float]:
        """The step, and how far the arrivals stray from it.

        Bytes can be late but never early, so the line joins the promptest arrival near each end.
        """
        counts, arrivals_s = np.array(self._marks).T
        step_s = (arrivals_s[-1] - arrivals_s[0]) / (counts[-1] - counts[0])
        third = max(len(counts) // 3, 1)
        for _ in range(2):
            late_s = arrivals_s - counts * step_s
            first, last = late_s[:third].argmin(), late_s[-third:].argmin() - third
            step_s = (arrivals_s[last] - arrivals_s[first]) / (counts[last] - counts[first])
        return float(step_s), float(np.ptp(arrivals_s - counts * step_s))

    def _pay(self, before_s: float, step_s: float) -> F64:
        times_s = before_s + step_s * np.arange(1.0, self._owed + 1)
        self._last_s, self._owed = before_s + step_s * self._owed, 0
        return times_s
