"""TAST-BN: TAST without heads. It trains BN instead, so its supports are windows, embedded anew each time."""

import torch
from torch import Tensor
from torch.nn.functional import kl_div

from edge_har_export.baselines.adaptable import adam, descend, on_batch_statistics, trainable
from edge_har_export.baselines.t3a import SUPPORTS_PER_CLASS, Supports
from edge_har_export.baselines.tast import as_target, nearest, prototype_logits
from edge_har_export.graph.rebuilt import Rebuilt

MAX_SUPPORTS = 150


class TastBn:
    def __init__(self, network: Rebuilt) -> None:
        self._network = on_batch_statistics(network)
        self._optimiser = adam(trainable(self._network))
        share = max(MAX_SUPPORTS // network.classifier.out_features, 1)
        self._supports = Supports(min(SUPPORTS_PER_CLASS, share))

    def __call__(self, batch: Tensor) -> Tensor:
        with torch.no_grad():
            self._supports.add(batch, self._network(batch))
        embedded = self._network.features(torch.cat([batch, self._supports.entries]))
        features, supports = embedded[: len(batch)], embedded[len(batch) :]
        both = prototype_logits(embedded, self._supports.members @ supports)
        of_neighbour = both.detach()[len(batch) + nearest(features, supports)]
        divergence = kl_div(both[: len(batch)].log_softmax(1), as_target(of_neighbour), reduction="none")
        descend(self._optimiser, divergence.mean())
        return of_neighbour
