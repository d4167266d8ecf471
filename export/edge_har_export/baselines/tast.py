"""TAST: train small heads on a frozen network, so that a window agrees with its nearest support."""

import torch
from torch import Tensor, nn
from torch.nn.functional import kl_div, normalize, one_hot

from edge_har_export.baselines.adaptable import LEARNING_RATE, descend, frozen
from edge_har_export.baselines.t3a import Supports
from edge_har_export.graph.rebuilt import Rebuilt

HEADS = 10
SHARPNESS = 10.0


def prototype_logits(features: Tensor, prototypes: Tensor) -> Tensor:
    """Scaled cosines. Leading axes are heads."""
    return SHARPNESS * normalize(features, dim=-1) @ normalize(prototypes, dim=-1).mT


def nearest(features: Tensor, supports: Tensor) -> Tensor:
    return (features @ normalize(supports).T).argmax(1)


def as_target(logits: Tensor) -> Tensor:
    return one_hot(logits.argmax(-1), logits.shape[-1]).float()


class BatchEnsemble(nn.Module):
    """Linear heads that share one matrix, each with its own input scale, output scale and bias."""

    def __init__(self, inputs: int, outputs: int, seed: int) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)

        def kaiming(rows: int, columns: int) -> nn.Parameter:
            return nn.Parameter(nn.init.kaiming_normal_(torch.empty(rows, columns), generator=generator))

        self.shared = kaiming(outputs, inputs)
        self.input_scale = kaiming(HEADS, inputs)
        self.output_scale = kaiming(HEADS, outputs)
        self.bias = nn.Parameter(torch.zeros(HEADS, outputs))

    def forward(self, features: Tensor) -> Tensor:
        projected = (features * self.input_scale[:, None]) @ self.shared.T
        return projected * self.output_scale[:, None] + self.bias[:, None]


class Tast:
    def __init__(self, network: Rebuilt, seed: int = 0) -> None:
        self._network = frozen(network)
        self._supports = Supports.from_classifier(self._network.classifier)
        size = network.classifier.in_features
        self._heads = BatchEnsemble(size, max(size // 4, 1), seed).to(network.classifier.weight.device)
        self._optimiser = torch.optim.Adam(self._heads.parameters(), LEARNING_RATE, fused=True)

    def __call__(self, batch: Tensor) -> Tensor:
        features = self._network.features(batch)
        self._supports.add(features, self._network.classifier(features))
        supports, members = self._supports.entries, self._supports.members
        # Heads are affine, so a class mean can be projected in place of all its supports.
        counts = members.sum(1, keepdim=True)
        projected = self._heads(torch.cat([features, members @ supports / counts.clamp(min=1)]))
        prototypes = projected[:, len(batch) :] * (counts > 0)
        logits = prototype_logits(projected[:, : len(batch)], prototypes)
        with torch.no_grad():
            neighbours, of_window = torch.unique(nearest(features, supports), return_inverse=True)
            of_neighbour = prototype_logits(self._heads(supports[neighbours]), prototypes)[:, of_window]
        descend(self._optimiser, kl_div(logits.log_softmax(-1), as_target(of_neighbour), reduction="sum"))
        return of_neighbour.softmax(-1).mean(0).log()
