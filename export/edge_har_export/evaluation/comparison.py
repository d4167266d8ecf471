"""Several methods side by side, in each order that a set is scored in."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from edge_har.errors import EdgeHarError
from edge_har.model.file import Model
from edge_har_export.datasets.dataset import Dataset, LabelMap, classes_of
from edge_har_export.evaluation.methods import USUAL_METHODS, Options
from edge_har_export.evaluation.protocol import DEFAULTS, check_scored, outcomes
from edge_har_export.evaluation.replay import Outcome
from edge_har_export.evaluation.scores import Scores, name_of
from edge_har_export.evaluation.wearing import Order, orders_of
from edge_har_export.progress import Observer


@dataclass(frozen=True)
class Comparison:
    by_order: dict[Order, dict[str, Scores]]  # the headline first
    unscored: list[str]  # activities that the label map leaves out
    warnings: list[str]
    too_brief: list[str]  # classes that have no part in the accuracy

    @property
    def headline(self) -> dict[str, Scores]:
        return next(iter(self.by_order.values()))

    def omissions(self) -> list[str]:
        """What the figures leave out, in sentences."""
        reasons = {
            "Not scored, for want of a class": self.unscored,
            "Left out of the accuracy, since no bout is long enough": self.too_brief,
        }
        return [f"{why}: {', '.join(names)}." for why, names in reasons.items() if names]

    def as_record(self) -> dict[str, Any]:
        order = next(iter(self.by_order))
        records = {
            order: {name: _record(scores, methods["frozen"]) for name, scores in methods.items()}
            for order, methods in self.by_order.items()
        }
        return {
            "order": order,
            "methods": records[order],
            "methods_in_file_order": records.get("files"),
            "unscored": self.unscored,
            "too_brief": self.too_brief,
            "warnings": self.warnings,
        }


def compare(
    folds: Iterable[tuple[Model, Dataset]],
    label_map: LabelMap,
    methods: Sequence[str] = USUAL_METHODS,
    options: Options = DEFAULTS,
    observer: Observer | None = None,
) -> Comparison:
    """Score each model on its people. The frozen network is always scored, as the reference."""
    observer = observer or Observer()
    found: dict[Order, dict[str, list[Outcome]]] = {}
    unscored: set[str] = set()
    for model, dataset in folds:
        unscored |= _unscored(dataset, label_map, model)
        if warning := dataset.unlabelled_warning():
            observer.warn(warning)
        if seen := [person for person in dataset.people if dataset.key(person) in model.manifest.trained_on]:
            observer.warn(
                f"The model was trained on {', '.join(seen)}, so their figures are too high. "
                "Score other people, or use --leave-one-out."
            )
        names = [
            name for name in dict.fromkeys(["frozen", *methods]) if name != "smoothing" or dataset.recordings
        ]
        runs = [
            (order, name, person)
            for order in orders_of(dataset)
            for name in names
            for person in dataset.people
        ]
        on_step = observer.stage("Scoring", len(runs))
        for order, name, person in runs:
            results = outcomes(model, dataset.only([person]), name, options, label_map, order)
            found.setdefault(order, {}).setdefault(name, []).extend(results)
            on_step()
    by_order = {order: {name: Scores(each) for name, each in row.items()} for order, row in found.items()}
    for row in by_order.values():
        check_scored(row["frozen"])
    brief = next(iter(by_order.values()))["frozen"].left_out()
    return Comparison(by_order, sorted(unscored), observer.warnings, brief)


def _unscored(dataset: Dataset, label_map: LabelMap, model: Model) -> set[str]:
    mapped = {
        name
        for part in dataset.parts
        for name in set(part.labels)
        if classes_of(label_map, name, part.placement)
    }
    if not dataset.activities:
        raise EdgeHarError(
            "The data has no labels. Give each recording a label column, a NAME.labels.csv with rows of "
            "start,end,label, or its activity as its name."
        )
    if not mapped:
        raise EdgeHarError(
            f"No activity of the data ({', '.join(dataset.activities)}) is a class "
            f"of the model ({', '.join(model.manifest.labels)}). Give a --label-map, or another --model."
        )
    return set(dataset.activities) - mapped


def _record(scores: Scores, frozen: Scores) -> dict[str, Any]:
    pooled, changes = scores.pooled, scores.changes(frozen)
    delays_s = {name: scores.delay_s(percentile) for name, percentile in (("median", 50), ("p90", 90))}
    return {
        "accuracy": scores.accuracy,
        "macro_f1": scores.macro_f1,
        "worst_change": scores.worst_change(frozen),
        **{f"delay_{name}_s": None if delay_s == math.inf else delay_s for name, delay_s in delays_s.items()},
        "class_changes": sum(len(one.delays_s) for one in scores.outcomes),
        "missed_class_changes": sum(one.delays_s.count(math.inf) for one in scores.outcomes),
        "people": {
            name: {
                "accuracy": one.accuracy,
                "macro_f1": one.macro_f1,
                "change": changes[name],
                "scored": one.counts.total(),
            }
            for name, one in scores.people.items()
        },
        "classes": {
            name_of(truth): {
                "recall": pooled.recall(truth),
                "f1": pooled.f1(truth),
                "scored": pooled.total(truth),
            }
            for truth in pooled.truths
        },
        "events": {
            name_of(truth): {"recall": one.recall, "f1": one.f1, **one._asdict()}
            for truth, one in scores.events.items()
        },
    }
