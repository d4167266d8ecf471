"""Where EDTN helps: a model of one person's waist, and a sensor whose gain has changed since."""

from dataclasses import replace
from functools import partial

from benchmarks.accuracy.streams import People, altered, scored
from edge_har.model.file import Model
from edge_har.signal.samples import Samples
from edge_har_export.evaluation.scores import Scores
from edge_har_export.evaluation.tables import Table
from edge_har_export.evaluation.wearing import wearings
from edge_har_export.training.corpus import Source
from edge_har_export.training.pipeline import train
from edge_har_export.training.plan import Plan

_SOURCES = 3  # people who each train a model; the others wear it
_COLUMNS = [("frozen", None), ("stream", {"edtn_strength": 0}), ("stream", {"edtn_strength": 1})]


def new_gain(_: Model, people: People) -> Table:
    everyone = people.waist.dataset
    sources, labels = everyone.people[:_SOURCES], {name: (name,) for name in everyone.default_labels}
    models = [train([Source(everyone.only([one]), labels)], Plan(mounting="fixed")).model for one in sources]
    streams, rows = list(wearings(everyone.without(sources), labels, None, turn=False)), []
    for gain in (1.0, 0.7, 1.4):
        changed = altered(streams, partial(_amplified, gain))
        results = [
            [scored(model, changed, *column, smoothing=False) for model in models] for column in _COLUMNS
        ]
        cells = [
            f"{Scores([o for one in column for o in one.outcomes]).accuracy:.1f} "
            f"({min(one.worst_change(frozen) for one, frozen in zip(column, results[0], strict=True)):+.1f})"
            for column in results
        ]
        rows.append([f"{gain:g}", *cells])
    chosen = sum(bool(model.manifest.adaptation["edtn_strength"]) for model in models)
    title = (
        f"A new gain, {people.waist.title}: accuracy % (worst change). `train` turned EDTN on for {chosen}"
    )
    return Table(f"{title} of {_SOURCES} models", ["gain", "frozen", "without EDTN", "with EDTN"], rows)


def _amplified(gain: float, samples: Samples) -> Samples:
    return replace(samples, values=samples.values * gain)
