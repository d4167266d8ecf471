"""The scoring protocol: every person of a set, from a fresh state, by each method."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from edge_har.errors import EdgeHarError
from edge_har.model.file import Model
from edge_har.model.manifest import Manifest
from edge_har_export.datasets.dataset import CutWindows, Dataset, LabelMap
from edge_har_export.datasets.label_map import label_map_for
from edge_har_export.evaluation.methods import METHODS, Options
from edge_har_export.evaluation.replay import Outcome, replay_windows
from edge_har_export.evaluation.scores import Scores
from edge_har_export.evaluation.wearing import Order, cuts, wearings

DEFAULTS = Options()


def score(
    model: Model,
    dataset: Dataset,
    method: str = "stream",
    options: Options = DEFAULTS,
    label_map: LabelMap | None = None,
    order: Order | None = None,
) -> Scores:
    """One method's figures. By default the label map is the obvious one, and the order the headline."""
    scores = Scores(list(outcomes(model, dataset, method, options, label_map, order)))
    check_scored(scores)
    return scores


def outcomes(
    model: Model,
    dataset: Dataset,
    method: str,
    options: Options = DEFAULTS,
    label_map: LabelMap | None = None,
    order: Order | None = None,
) -> Iterator[Outcome]:
    manifest, chosen = model.manifest, METHODS[method]
    label_map = label_map_for(dataset, manifest.labels) if label_map is None else label_map
    if manifest.evaluation_only and dataset.recordings:
        raise EdgeHarError(
            "The model was trained on pre-cut windows, not recordings. Score it on its own data set."
        )
    turn = manifest.front_end == "gravity"
    for wearing in wearings(dataset, label_map, order, turn=turn, seed=options.seed):
        yield chosen.replay(model, options, wearing)
    for cut in cuts(dataset, order, seed=options.seed):
        _check_fit(manifest, cut, dataset.name)
        one_pass = partial(replay_windows, cut=cut, label_map=label_map)
        yield chosen.run(model, replace(options, smoothing=False), one_pass)


def check_scored(scores: Scores) -> None:
    if not scores.people:
        raise EdgeHarError("No labelled bout is long enough to score. Give bouts of at least four seconds.")


def _check_fit(manifest: Manifest, cut: CutWindows, name: str) -> None:
    same_shape = (cut.values.shape[1], cut.rate_hz) == (manifest.window_samples, manifest.rate_hz)
    if not same_shape or not set(manifest.channels) <= set(cut.channels):
        raise EdgeHarError(
            f"{name} is pre-cut into windows of {cut.values.shape[1]} × {len(cut.channels)}, which this "
            "model does not take. Use --leave-one-out, or a model trained on that set."
        )
