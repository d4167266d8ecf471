"""Replays a stream through a recogniser, and sets each prediction beside the truth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from edge_har.arrays import F64, Bools, Texts
from edge_har.events import Prediction
from edge_har.recogniser import Recogniser
from edge_har_export.datasets.dataset import Classes, CutWindows, LabelMap, classes_of
from edge_har_export.evaluation.wearing import Bout, Wearing

SETTLE_S = 2.56  # a prediction this soon after a bout's start is not scored
MISSING = ""


@dataclass(frozen=True)
class Outcome:
    """Every prediction that was due in one stream. One that never came has the label `MISSING`."""

    person: str
    placement: str
    t_s: F64
    predicted: Texts
    confidence: F64
    truth: list[Classes]  # empty where the prediction is not scored
    delays_s: list[float]  # for each change of class, until the first right prediction
    bouts: list[Bout]
    window_s: float = 0.0  # of the model; 0 for pre-cut windows, which make no stream

    @property
    def scored(self) -> Bools:
        return np.array([bool(classes) for classes in self.truth], bool)

    @property
    def correct(self) -> Bools:
        return np.array(
            [label in classes for label, classes in zip(self.predicted, self.truth, strict=True)], bool
        )


def replay(recogniser: Recogniser, wearing: Wearing, batch: int = 1) -> Outcome:
    """Go on from the recogniser's present state. A method that answers in batches is late by `batch`."""
    predictions = [prediction for block in wearing.blocks for prediction in recogniser.push(block)]
    manifest = recogniser.model.manifest
    hop_s, window_s = manifest.hop_samples / manifest.rate_hz, manifest.window_samples / manifest.rate_hz
    return judge(predictions + recogniser.flush(), wearing, hop_s, batch, window_s)


def judge(
    predictions: Sequence[Prediction],
    wearing: Wearing,
    hop_s: float,
    batch: int = 1,
    window_s: float = SETTLE_S,
) -> Outcome:
    bouts = wearing.bouts
    made_s = np.array([prediction.t_s for prediction in predictions])
    missing_s = _missing_s(made_s, bouts[0].start_s, bouts[-1].end_s, hop_s)
    rows = sorted(
        [(p.t_s, p.label, p.confidence) for p in predictions] + [(t, MISSING, 0.0) for t in missing_s]
    )
    t_s = np.array([row[0] for row in rows], np.float64)
    truth: list[Classes] = [()] * len(rows)
    for bout in bouts:
        first, stop = t_s.searchsorted((bout.start_s + SETTLE_S - 1e-9, bout.end_s - 1e-9))
        # A model with a short window is made for brief movements: its answer as one ends is what counts.
        if first >= stop and window_s < SETTLE_S - 0.1 and bout.end_s - bout.start_s >= window_s / 2:
            first = int(np.abs(t_s - bout.end_s).argmin())
            stop = first + 1
        truth[first:stop] = [bout.classes] * (stop - first)
    predicted, confidence = np.array([row[1] for row in rows], object), np.array([row[2] for row in rows])
    delays_s = _delays_s(predictions, made_s, bouts, batch)
    return Outcome(
        wearing.person, wearing.placement, t_s, predicted, confidence, truth, delays_s, bouts, window_s
    )


def replay_windows(recogniser: Recogniser, cut: CutWindows, label_map: LabelMap) -> Outcome:
    """Pre-cut windows, one at a time."""
    values = cut.columns(recogniser.model.manifest.channels)
    predictions = [p for window in values for p in recogniser.push_window(window)] + recogniser.flush()
    truth = [classes_of(label_map, activity) for activity in cut.labels]
    hop_s = cut.hop_samples / cut.rate_hz
    bouts = [Bout(t_s, t_s + hop_s, classes) for t_s, classes in zip(cut.t_s, truth, strict=True) if classes]
    predicted = np.array([prediction.label for prediction in predictions], object)
    confidence = np.array([prediction.confidence for prediction in predictions])
    return Outcome(cut.person, cut.placement, cut.t_s, predicted, confidence, truth, [], bouts)


def _missing_s(made_s: F64, start_s: float, end_s: float, hop_s: float) -> list[float]:
    """The times, a hop apart, at which a prediction was due and none came."""
    missing_s = np.arange(made_s[-1] + hop_s if len(made_s) else start_s, end_s, hop_s).tolist()
    before_s = np.append(start_s, made_s)[:-1]
    for index in np.flatnonzero(made_s - before_s > 1.5 * hop_s):
        missing_s += np.arange(made_s[index] - hop_s, before_s[index] + hop_s / 2, -hop_s).tolist()
    return list(missing_s)


def _delays_s(
    predictions: Sequence[Prediction], made_s: F64, bouts: Sequence[Bout], batch: int
) -> list[float]:
    delays_s = []
    spells = [list(spell) for _, spell in groupby(bouts, lambda bout: bout.classes)]
    for spell in spells[1:]:
        start_s, classes = spell[0].start_s, spell[0].classes
        during = range(*made_s.searchsorted((start_s, spell[-1].end_s)))
        right = next((index for index in during if predictions[index].label in classes), None)
        if right is None:
            delays_s.append(math.inf)
        else:
            batch_end = min((right // batch + 1) * batch, len(made_s)) - 1
            delays_s.append(float(made_s[batch_end] - start_s))
    return delays_s
