"""Trains a model: fit without some people, choose the adaptation settings on them, then fit on everyone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge_har.errors import EdgeHarError
from edge_har.model.file import Model
from edge_har.model.manifest import Manifest
from edge_har_export.datasets.dataset import Dataset, classes_of
from edge_har_export.datasets.label_map import own_labels
from edge_har_export.progress import Observer
from edge_har_export.training import holdout, validation
from edge_har_export.training.corpus import Corpus, Source
from edge_har_export.training.finishing import finished
from edge_har_export.training.fit import best_device, fit
from edge_har_export.training.layout import manifest_for
from edge_har_export.training.plan import Plan
from edge_har_export.training.recipe import RECIPES, starting_from
from edge_har_export.training.validation import Validation

FEWEST_STEPS, MOST_STEPS = 300, 4000
ENOUGH_S = 30.0  # of each class
MAX_CLASSES = 200


@dataclass(frozen=True)
class Trained:
    model: Model
    validation: Validation | None
    seconds: dict[str, float]  # of data, by class


def train(
    data: Dataset | Sequence[Source], plan: Plan | None = None, observer: Observer | None = None
) -> Trained:
    """A ready model, from one data set with its activities as classes, or from mapped sources."""
    plan, observer = plan or Plan(), observer or Observer()
    sources = [Source(data, own_labels(data))] if isinstance(data, Dataset) else data
    if not plan.takes_all_units:
        sources = [replace(source, dataset=source.dataset.each_sensor()) for source in sources]
    manifest = manifest_for(sources, plan.labels or _classes(sources), plan)
    whole = _corpus(sources, manifest)
    for warning in filter(None, (source.dataset.unlabelled_warning() for source in sources)):
        observer.warn(warning)
    _check_amounts(whole, observer.warn)
    device = plan.device or best_device()
    recipe = plan.recipe or (
        starting_from(plan.start_from) if plan.start_from else RECIPES[manifest.front_end]
    )
    observer.say(_describe(whole, device))

    def fitted(corpus: Corpus, title: str) -> Model:
        steps = plan.steps or _steps_for(corpus)
        network = fit(recipe, corpus, steps, plan.seed, device, observer.stage(title, steps))
        return finished(network, corpus, plan.seed)

    rng = np.random.default_rng(plan.seed)
    halves = [[replace(source, dataset=half) for half in holdout.split(source, rng)] for source in sources]
    kept, held_out = zip(*halves, strict=True)
    model = checked = None
    if any(source.dataset.parts for source in held_out) and all(
        (part := _corpus(kept, manifest)).seconds().values()
    ):
        model = fitted(part, "Training without the held-out data")
        checked = validation.validate(
            model, held_out, plan.seed, observer.stage("Validating", validation.STEPS)
        )
    if model is None or checked is None or plan.refit:
        model = fitted(whole, "Training on everything")
    settings = checked.settings if checked else {}
    adaptation = model.manifest.adaptation | settings
    return Trained(
        replace(model, manifest=replace(model.manifest, adaptation=adaptation)), checked, whole.seconds()
    )


def _classes(sources: Sequence[Source]) -> list[str]:
    found = {
        label
        for source in sources
        for part in source.dataset.parts
        for activity in set(part.labels)
        for label in classes_of(source.label_map, activity, part.placement)
    }
    if len(found) < 2:
        only = f"only {found.pop()}" if found else "no labels"
        raise EdgeHarError(f"Training needs two activities or more, and the data has {only}. Record another.")
    if len(found) > MAX_CLASSES:
        raise EdgeHarError(
            f"The data has {len(found)} labels, and the limit is {MAX_CLASSES}. Merge some with --label-map."
        )
    return sorted(found)


def _corpus(sources: Sequence[Source], manifest: Manifest) -> Corpus:
    people = [source.dataset.key(person) for source in sources for person in source.dataset.people]
    return Corpus.of(
        sources, replace(manifest, trained_on=tuple(dict.fromkeys([*manifest.trained_on, *people])))
    )


def _check_amounts(corpus: Corpus, warn: Callable[[str], None]) -> None:
    window_s = corpus.manifest.window_samples / corpus.manifest.rate_hz
    seconds = corpus.seconds()
    if empty := [label for label in seconds if not seconds[label]]:
        raise EdgeHarError(
            f"No bout of {', '.join(empty)} alone lasts a whole window ({window_s:.2f} s). "
            "Record longer, give a shorter --window, or leave it out with --label-map."
        )
    for label in seconds:
        if seconds[label] < ENOUGH_S:
            warn(f"Too little data for {label}: {seconds[label]:.0f} s. Record {ENOUGH_S:.0f} s or more.")


def _steps_for(corpus: Corpus) -> int:
    """A step for each window's worth of data."""
    windows = sum(map(len, corpus.stretches)) // corpus.manifest.window_samples
    return min(max(windows, FEWEST_STEPS), MOST_STEPS)


def _describe(corpus: Corpus, device: str) -> str:
    manifest = corpus.manifest
    minutes = sum(map(len, corpus.stretches)) / manifest.rate_hz / 60
    mounting = "Any orientation" if manifest.front_end == "gravity" else "Fixed mounting"
    names = manifest.channels
    channels = " ".join(names) if len(names) <= 12 else f"{len(names)} channels"
    return (
        f"{len(manifest.labels)} classes, {minutes:.1f} min. {mounting}: {channels} at "
        f"{manifest.rate_hz:g} Hz, in windows of {manifest.window_samples / manifest.rate_hz:.2f} s. "
        f"Training on the {'CPU' if device == 'cpu' else 'GPU'}."
    )
