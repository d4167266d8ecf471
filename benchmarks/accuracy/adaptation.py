"""Accuracy without labels: against the frozen network, on poorer sensors, and part by part."""

from collections.abc import Iterator

import numpy as np

from benchmarks.accuracy.streams import (
    TUNING,
    Group,
    People,
    altered,
    at_10_hz,
    clipped,
    scored,
    without_gyro,
)
from edge_har.model.file import Model
from edge_har_export.evaluation.scores import Scores
from edge_har_export.evaluation.tables import Table
from edge_har_export.evaluation.wearing import Wearing, orders_of

_CALIBRATION_BINS = 15
_ABLATIONS: dict[str, dict[str, float]] = {
    "`stream`": {},
    "without the support set": {"support_weight": 0, "own_weight": 1.3},
    "without rivalry": {"rivalry": 0},
    "without the forward filter": {"stay": 0},
    "with EDTN": {"edtn_strength": 1},
}


def calibration_error(scores: Scores) -> float:
    """The mean gap between confidence and accuracy, over bins of confidence, weighted by their counts."""
    confidence = np.concatenate([one.confidence[one.scored] for one in scores.outcomes])
    correct = np.concatenate([one.correct[one.scored] for one in scores.outcomes])
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - correct)).sum() / len(bins))


def headline(model: Model, people: People) -> Table:
    rows = []
    for title, streams in _orders(people):
        frozen = scored(model, streams, "frozen")
        for method in ("frozen", "smoothing", "oftta", "stream"):
            scores = frozen if method == "frozen" else scored(model, streams, method)
            rows.append(
                [
                    title if method == "frozen" else "",
                    method,
                    f"{scores.accuracy:.1f}",
                    f"{scores.macro_f1:.1f}",
                    f"{scores.worst_change(frozen):+.1f}",
                    f"{scores.delay_s(50):.1f} / {scores.delay_s(90):.1f}",
                    f"{calibration_error(scores):.3f}",
                ]
            )
    heading = ["people", "method", "accuracy %", "macro-F1 %", "worst wearer", "delay s, 50 / 90 %", "ECE"]
    return Table("Without labels", heading, rows)


def sensors(model: Model, group: Group) -> Table:
    streams = group.wearings()
    variants = {
        "as recorded": streams,
        "no gyro": altered(streams, without_gyro),
        "10 Hz": altered(streams, at_10_hz),
        "clipped at ±2 g": altered(streams, clipped),
    }
    methods = ("frozen", "smoothing", "stream")
    rows = [
        [name, *(f"{scored(model, variant, method).accuracy:.1f}" for method in methods)]
        for name, variant in variants.items()
    ]
    return Table(f"Poorer sensors, {group.title}: accuracy %", ["sensor", *methods], rows)


def ablation(model: Model, people: People) -> Table:
    tuning, waist = TUNING.waist.wearings(), people.waist.wearings()
    columns = {
        TUNING.waist.title: tuning,
        f"{TUNING.waist.title}, 10 Hz": altered(tuning, at_10_hz),
        people.waist.title: waist,
        f"{people.waist.title}, no gyro": altered(waist, without_gyro),
        people.hip.title: people.hip.wearings(),
    }
    rows = [
        [
            name,
            *(f"{scored(model, streams, 'stream', settings).accuracy:.1f}" for streams in columns.values()),
        ]
        for name, settings in _ABLATIONS.items()
    ]
    rows.append(
        ["frozen", *(f"{scored(model, streams, 'frozen').accuracy:.1f}" for streams in columns.values())]
    )
    return Table("Ablation: accuracy %", ["", *columns], rows)


def _orders(people: People) -> Iterator[tuple[str, list[Wearing]]]:
    for group in (people.waist, people.hip):
        for order in orders_of(group.dataset):
            yield f"{group.title}, {order}", group.wearings(order)
