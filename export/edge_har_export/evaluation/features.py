"""A map of the network's features, before and after it has adapted to each wearer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
from sklearn.manifold import TSNE

from edge_har.arrays import F32, Bools
from edge_har.model.file import Model
from edge_har.recogniser import Recogniser
from edge_har.signal.frontend import FRONT_ENDS
from edge_har_export.datasets import needs_all_units
from edge_har_export.datasets.dataset import Classes, Dataset, LabelMap
from edge_har_export.evaluation.methods import METHODS, Options
from edge_har_export.evaluation.replay import MISSING, Outcome, replay, replay_windows
from edge_har_export.evaluation.wearing import cuts, wearings

WEARERS, WINDOWS_EACH = 6, 120


@dataclass(frozen=True)
class FeatureMap:
    """The first axis of `points` and `correct` is before, then after."""

    points: F32  # 2 × window × 2
    correct: Bools  # 2 × window
    truth: list[Classes]
    people: list[str]
    moved: bool  # false if adaptation left the normalisation, and so the features, as they were


def feature_map(model: Model, dataset: Dataset, label_map: LabelMap, options: Options) -> FeatureMap | None:
    """A t-SNE of some windows, through the frozen network and as `stream` left it for their wearer."""
    options = replace(options, smoothing=not dataset.windows)
    front_end = FRONT_ENDS[model.manifest.front_end]
    features, correct, truth, people = [], [], [], []
    for play, window_at in islice(_streams(model, dataset, label_map, options.seed), WEARERS):
        recognisers = [METHODS[name].start(model, options) for name in ("frozen", "stream")]
        before, after = map(play, recognisers)
        rows = np.flatnonzero(before.scored & (before.predicted != MISSING))
        for row in rows[:: len(rows) // WINDOWS_EACH + 1]:
            inputs = front_end(window_at[before.t_s[row]])
            features.append([recogniser.backend.features(inputs).copy() for recogniser in recognisers])
            correct.append([outcome.predicted[row] in before.truth[row] for outcome in (before, after)])
            truth.append(before.truth[row])
            people.append(before.person)
    if len(features) < 10:
        return None
    both = np.swapaxes(features, 0, 1)
    moved = not np.allclose(both[0], both[1], atol=1e-3)
    tsne = TSNE(perplexity=min(30, len(features) / 2), metric="cosine", random_state=options.seed)
    points = tsne.fit_transform(np.concatenate(both) if moved else both[0]).reshape(-1, len(features), 2)
    return FeatureMap(points[[0, -1]], np.transpose(correct), truth, people, moved)


def _streams(
    model: Model, dataset: Dataset, label_map: LabelMap, seed: int
) -> Iterator[tuple[Callable[[Recogniser], Outcome], dict[float, F32]]]:
    """For each wearer, a way to replay them, and their windows by time."""
    m = model.manifest
    dataset = dataset if needs_all_units(m.channels) else dataset.each_sensor()
    for wearing in wearings(dataset, label_map, turn=m.front_end == "gravity", seed=seed):
        windower = m.windower()
        windows = {window.t_s: window.values for block in wearing.blocks for window in windower.push(block)}
        yield partial(replay, wearing=wearing), windows
    for cut in cuts(dataset, seed=seed):
        windows = dict(zip(cut.t_s.tolist(), cut.columns(m.channels), strict=True))
        yield partial(replay_windows, cut=cut, label_map=label_map), windows
