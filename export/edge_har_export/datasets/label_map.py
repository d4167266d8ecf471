"""Which of a model's classes count as right for each activity of a data set."""

from collections.abc import Sequence
from pathlib import Path

from edge_har.errors import EdgeHarError
from edge_har.names import check_name
from edge_har.toml_file import read_table
from edge_har_export.datasets.dataset import Classes, Dataset, LabelMap


def label_map_for(dataset: Dataset, labels: Sequence[str], given: LabelMap | None = None) -> LabelMap:
    """For a model with these labels: what was `given`, else the same name, else the set's own map."""
    given = _spelt_as(labels, given)
    if unknown := sorted({label for classes in given.values() for label in classes} - set(labels)):
        raise EdgeHarError(f"The model has no class {unknown[0]!r}. Map to one of {', '.join(labels)}.")
    usual = {name: classes for name, classes in dataset.default_labels.items() if set(classes) <= set(labels)}
    named = _spelt_as(labels, own_labels(dataset))
    same = {activity: classes for activity, classes in named.items() if classes[0] in labels}
    return overlaid(usual | same, given)


def own_labels(dataset: Dataset, given: LabelMap | None = None) -> LabelMap:
    """For training: every activity is a class, unless `given` says otherwise."""
    kept = [activity for activity in dataset.activities if activity not in (given or {})]
    return overlaid({activity: (activity,) for activity in kept}, _spelt_as(kept, given))


def _spelt_as(labels: Sequence[str], given: LabelMap | None) -> dict[str, Classes]:
    """Classes that differ only in case are one, spelt as in `labels` or else as at first."""
    spelt = {label.casefold(): label for label in labels}
    return {
        name: tuple(one if one in labels else spelt.setdefault(one.casefold(), one) for one in classes)
        for name, classes in (given or {}).items()
    }


def overlaid(base: LabelMap, given: LabelMap) -> LabelMap:
    # An entry for an activity also overrules the base's entries for it at one placement.
    return {name: classes for name, classes in base.items() if name.partition(":")[2] not in given} | dict(
        given
    )


def read_label_map(path: Path, dataset: Dataset) -> LabelMap:
    """A TOML file of lines such as `sitting = "still"`, `stairs = ["up", "down"]` and `lift = []`."""
    activities = dataset.activities
    label_map: dict[str, Classes] = {}
    for name, value in read_table(path, 'sitting = "still"').items():
        classes = value if isinstance(value, list) else [value]
        if not all(isinstance(label, str) for label in classes):
            raise EdgeHarError(
                f"{path}: {name!r} is not mapped to text. Give a class in quotes, or a list of them."
            )
        label_map[name] = tuple(check_name(label, "label") for label in classes if label)
    if unknown := [name for name in label_map if not {name, name.partition(":")[2]} & set(activities)]:
        raise EdgeHarError(f"{path}: the data has no {unknown[0]!r}. Map some of {', '.join(activities)}.")
    return label_map
