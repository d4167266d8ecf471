"""What differs between kinds of model: the input, the network, its training windows and its pace."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import torch
from torch import nn

from edge_har.arrays import F32, Ints
from edge_har.model.file import Model
from edge_har_export.graph import rebuild
from edge_har_export.networks.fixed_mounting import FixedMounting
from edge_har_export.training import any_orientation, fixed_mounting
from edge_har_export.training.corpus import Corpus

MakeNetwork: TypeAlias = Callable[[Corpus, np.random.Generator], nn.Module]


@dataclass(frozen=True)
class Recipe:
    make_network: MakeNetwork
    draw: Callable[[Corpus, Ints, np.random.Generator], F32]  # varied windows, through the front end
    batch: int = 64
    reuse: int = 1  # how often a drawn window is shown, where drawing costs as much as learning
    learning_rate: float = 5e-3
    weight_decay: float = 0.02
    label_smoothing: float = 0.1


FIXED_MOUNTING = Recipe(
    lambda corpus, rng: FixedMounting(
        corpus.manifest.channels, len(corpus.manifest.labels), corpus.plain_windows(512, rng)[0]
    ),
    lambda corpus, picks, rng: fixed_mounting.draw_windows(
        corpus.stretches, picks, rng, corpus.manifest.channels, corpus.manifest.window_samples
    ),
)
ANY_ORIENTATION = Recipe(
    lambda corpus, _: any_orientation.Network(len(corpus.manifest.labels)),
    lambda corpus, picks, rng: any_orientation.draw_windows(corpus.stretches, picks, rng),
    batch=128,
    reuse=2,
    learning_rate=4e-3,
    weight_decay=0.2,
    label_smoothing=0.03,
)
RECIPES = {"raw": FIXED_MOUNTING, "gravity": ANY_ORIENTATION}  # by front end


def starting_from(base: Model) -> Recipe:
    """Gently retrain `base`, with a new classifier that keeps the rows of the labels it shares."""

    def make_network(corpus: Corpus, _: np.random.Generator) -> nn.Module:
        network, known = rebuild(base), base.manifest.labels
        old, new = network.classifier, nn.Linear(network.classifier.in_features, len(corpus.manifest.labels))
        with torch.no_grad():
            for row, label in enumerate(corpus.manifest.labels):
                if label in known:
                    new.weight[row], new.bias[row] = (
                        old.weight[known.index(label)],
                        old.bias[known.index(label)],
                    )
        network.classifier = new
        return network

    return replace(RECIPES[base.manifest.front_end], make_network=make_network, learning_rate=2e-3)
