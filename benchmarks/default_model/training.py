"""The bundled network, which learns labels and placements together, and how it becomes a model."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from benchmarks.default_model.daily_life import DailyLife
from benchmarks.default_model.sources import LABELS, SETS, sources
from benchmarks.reference_data import reference_path
from edge_har.events import PLACEMENTS
from edge_har.model.file import Model
from edge_har_export.datasets import load_dataset
from edge_har_export.progress import OnStderr
from edge_har_export.training.any_orientation import Network
from edge_har_export.training.corpus import Corpus
from edge_har_export.training.finishing import finished
from edge_har_export.training.fit import optimise, repeatable, set_cross_entropy
from edge_har_export.training.layout import manifest_for
from edge_har_export.training.plan import Plan
from edge_har_export.training.recipe import ANY_ORIENTATION

STEPS = 44_000
# The last block sees most of a window at once, which is what tells slow steps from a road or a fidget.
LAYERS = ((48, 5, 1), (64, 5, 2), (64, 3, 1), (64, 5, 2), (96, 7, 2))
_RECIPE = replace(ANY_ORIENTATION, learning_rate=6e-3, weight_decay=0.08)
_PLACEMENT_WEIGHT = 0.5
_POOL_WINDOWS = 512  # keeps the arrays in the processor's cache
_MIRROR = torch.tensor([1.0, 1, -1, 1, -1, -1, 1, 1])  # left for right, after the front end
# Added to the scores. Training shows descents, cycling and jumping far more than a day does, and rest less.
# It shows the trunk in many guises and the lower leg in one.
_LABEL_BIAS = {"still": 0.8, "downstairs": -0.45, "cycling": -0.7, "jumping": -0.6}
_PLACEMENT_BIAS = {"thigh": -0.6, "wrist": 0.9, "lower_leg": 3.1}
_ADAPTATION: dict[str, float] = {
    **{"support_weight": 0.6, "own_weight": 0.7, "radius": 1.0, "rivalry": 9, "rival_distance": 3.8},
    **{"stay": 0.95, "hold": 0.9, "evidence": 0.5, "sharpness": 0.6, "rest_mps2": 0.25},
}


def train(left_out: Mapping[str, Collection[str]], steps: int = STEPS, seed: int = 0) -> Model:
    """The same people, steps and seed give the same bytes, on one kind of processor."""
    with threadpool_limits(1):  # a matrix product is rounded differently when threads share it
        corpus = corpus_without(left_out)
        return as_model(fitted(corpus, steps, seed), corpus)


def corpus_without(left_out: Mapping[str, Collection[str]]) -> Corpus:
    chosen = sources({name: load_dataset(reference_path(f"data/{name}")) for name in SETS}, left_out)
    people = [s.dataset.key(person) for s in chosen if s.dataset.name in SETS for person in s.dataset.people]
    manifest = manifest_for(chosen, LABELS, Plan("default", mounting="any"))
    return Corpus.of(chosen, replace(manifest, trained_on=tuple(people)))


def fitted(corpus: Corpus, steps: int, seed: int) -> Network:
    """Its scores are the labels', then the placements'."""

    def losses() -> Iterator[Tensor]:
        life, smoothing = DailyLife(corpus, np.random.default_rng(seed)), _RECIPE.label_smoothing
        while True:
            windows, labels, places = map(torch.from_numpy, life.draw(_POOL_WINDOWS))
            for shown in (windows, windows * _MIRROR):
                for rows in torch.randperm(_POOL_WINDOWS).reshape(-1, _RECIPE.batch):
                    by_label, by_place = network(shown[rows]).split(len(LABELS), dim=1)
                    misplaced = set_cross_entropy(by_place, places[rows], smoothing)
                    yield set_cross_entropy(by_label, labels[rows], smoothing) + _PLACEMENT_WEIGHT * misplaced

    with repeatable(seed):
        network = Network(len(LABELS) + len(PLACEMENTS), LAYERS)
        optimise(network, _RECIPE, losses(), steps, OnStderr().stage("Training", steps))
    return network.eval()


def as_model(network: Network, corpus: Corpus) -> Model:
    """The placements' rows leave the classifier, and become arrays of their own."""
    added = [(_LABEL_BIAS | _PLACEMENT_BIAS).get(name, 0.0) for name in (*LABELS, *PLACEMENTS)]
    weights = torch.split(network.classifier.weight.detach(), len(LABELS))
    biases = torch.split(network.classifier.bias.detach() + torch.tensor(added), len(LABELS))
    network.classifier = nn.Linear(network.classifier.in_features, len(LABELS))
    network.classifier.load_state_dict({"weight": weights[0], "bias": biases[0]})
    model = finished(network, corpus)
    placing = {"placement_weight": weights[1].numpy(), "placement_bias": biases[1].numpy()}
    return replace(
        model, manifest=replace(model.manifest, adaptation=_ADAPTATION), arrays=model.arrays | placing
    )
