"""Steps and cadence. The model says when the wearer is on foot, and the motion's beat gives the steps."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

import numpy as np

from edge_har.arrays import F32
from edge_har.events import Event, Motion
from edge_har.model.manifest import GAITS, Manifest
from edge_har.signal.median import median
from edge_har.signal.rhythm import Beat, Rhythm
from edge_har.signal.samples import Samples

_LOOK_BACK_S = 7.0  # for a bout's first steps
_CONFIRMING_LABELS, _CONFIRMING_STEPS = 2, 4
_LONGEST_PAUSE_S = 3.0  # within a bout
_SOONEST, _LATEST = 0.65, 1.7  # a step after the one before, in periods of the beat
_LEAST_MPS2, _LEAST_SHARE = 0.15, 0.25  # a step's beat: in itself, and of its neighbours'
_LEAST_FIRST_MPS2 = 0.3  # the beat that starts a bout
_SPREAD_S, _GENTLE_MPS2, _BRISK_MPS2 = 3.0, 0.8, 1.5
# How sure the model must be of some gait: in general, of motion that mostly bounces, and of gentle motion.
_POSSIBLE, _LIKELY, _SURE = 0.6, 0.8, 0.9
_BOUNCING_SHARE = 0.5  # of the variance
_LATEST_STEPS = 8  # that give the cadence, and the usual height
_HOPS_AT_ONCE = 64
_UNSETTLED_S = 0.1  # at the end of the samples, where a peak may yet move


class Steps:
    """Gives each prediction `steps` and `cadence_spm`. It does next to nothing until a label is a gait."""

    def __init__(self, manifest: Manifest) -> None:
        self._rate_hz, self._rhythm = manifest.rate_hz, Rhythm(manifest.rate_hz)
        self._gaits = [label for label, role in manifest.roles.items() if role in GAITS]
        self._steps = 0 if self._gaits else None
        self._hops: deque[F32] = deque(
            maxlen=math.ceil(_LOOK_BACK_S * manifest.rate_hz / manifest.hop_samples)
        )
        self._gait_labels = 0  # in a row
        self._periods_s: deque[float] = deque(maxlen=_LATEST_STEPS)
        self._heights_mps2: deque[float] = deque(maxlen=_LATEST_STEPS)  # empty between bouts
        self._counted_s = -math.inf  # the latest step
        self._cadence_spm: float | None = None

    def push(self, samples: Samples, so_far: Sequence[Event]) -> list[Event]:
        motions = [event for event in so_far if isinstance(event, Motion)]
        beats = self._beats(motions)
        for motion in motions:
            if motion.follows_gap:
                self._gait_labels, self._counted_s = 0, -math.inf
                self._end_bout()
            if motion.role in GAITS:
                beat, self._gait_labels = next(beats), self._gait_labels + 1
                if self._heights_mps2 or self._gait_labels >= _CONFIRMING_LABELS:
                    self._count(motion, beat)
            else:
                self._gait_labels = 0
            if self._heights_mps2 and motion.t_s - self._counted_s > _LONGEST_PAUSE_S:
                self._end_bout()
            measures = motion.prediction.measures
            measures["steps"], measures["cadence_spm"] = self._steps, self._cadence_spm
        next(beats, None)  # the hops after the last gait are kept too
        return []

    def _beats(self, motions: list[Motion]) -> Iterator[Beat]:
        """One for each of these that is a gait."""
        for _, alike in groupby(self._look_backs(motions), len):
            while some := list(islice(alike, _HOPS_AT_ONCE)):
                yield from self._rhythm.beats(np.array(some))

    def _look_backs(self, motions: list[Motion]) -> Iterator[F32]:
        for motion in motions:
            if motion.follows_gap:
                self._hops.clear()
            self._hops.append(motion.acc_mps2)
            if motion.role in GAITS:
                yield np.concatenate(self._hops)

    def _end_bout(self) -> None:
        self._periods_s.clear()
        self._heights_mps2.clear()
        self._cadence_spm = None

    def _count(self, motion: Motion, beat: Beat) -> None:
        if not self._heights_mps2:
            self._rhythm.forget()
        step_hz, rows = self._rhythm.step_hz(beat, may_run=motion.role != "walking"), beat.rows
        start_s = motion.t_s - (rows.shape[1] - 1) / self._rate_hz
        after = int(max(self._counted_s + _SOONEST / step_hz - start_s, 0.0) * self._rate_hz)
        peaks = [
            (t_s, height_mps2)
            for index, height_mps2 in self._rhythm.peaks(rows[3], step_hz, after)
            if (t_s := start_s + index / self._rate_hz) < motion.t_s - _UNSETTLED_S
        ]
        if not peaks:
            return
        usual_mps2 = median(self._heights_mps2 or [height for _, height in peaks[-_CONFIRMING_STEPS:]])
        least_mps2 = max(_LEAST_MPS2, _LEAST_SHARE * usual_mps2)
        peaks = [peak for peak in peaks if peak[1] > least_mps2]
        if not self._heights_mps2:
            breaks = [n for n in range(1, len(peaks)) if peaks[n][0] - peaks[n - 1][0] > _LATEST / step_hz]
            peaks = peaks[max(breaks, default=0) :]
            if len(peaks) < _CONFIRMING_STEPS or not self._is_on_foot(motion, rows, usual_mps2):
                return
        for t_s, height_mps2 in peaks:
            if (periods := (t_s - self._counted_s) * step_hz) < _SOONEST:
                continue
            if self._heights_mps2 and periods < _LATEST:
                self._periods_s.append(t_s - self._counted_s)
            self._steps, self._counted_s = (self._steps or 0) + 1, t_s
            self._heights_mps2.append(height_mps2)
        periods_s = self._periods_s or [1 / step_hz]
        self._cadence_spm = round(60 * len(periods_s) / sum(periods_s), 1)

    def _is_on_foot(self, motion: Motion, rows: F32, beat_mps2: float) -> bool:
        """A road's beat can pass for a walk. It shakes the body far less, or else mostly up and down."""
        *axes, length = rows[:, -round(_SPREAD_S * self._rate_hz) :].var(axis=1).tolist()
        shares = motion.prediction.probabilities
        belief = sum(shares[label] for label in dict.fromkeys([*self._gaits, motion.prediction.label]))
        is_believed = belief > (_LIKELY if length > _BOUNCING_SHARE * sum(axes) else _POSSIBLE)
        least_mps2 = _GENTLE_MPS2 if belief > _SURE else _BRISK_MPS2
        return is_believed and sum(axes) > least_mps2**2 and beat_mps2 > _LEAST_FIRST_MPS2
