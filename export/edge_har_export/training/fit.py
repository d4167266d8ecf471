"""The optimisation loop."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from edge_har.arrays import F32, Ints
from edge_har_export.training.corpus import Corpus
from edge_har_export.training.recipe import Recipe

_WARM_UP = 0.15  # of the steps
_POOL_BATCHES = 8  # drawn at once


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def fit(
    recipe: Recipe, corpus: Corpus, steps: int, seed: int, device: str, on_step: Callable[[], None]
) -> nn.Module:
    """A trained network, on the CPU. The same seed gives the same one, on one machine."""
    rng, targets = np.random.default_rng(seed), torch.tensor(corpus.targets, device=device)
    with repeatable(seed):
        network = recipe.make_network(corpus, rng).to(device).train()
        losses = (
            set_cross_entropy(
                network(torch.from_numpy(windows).to(device)), targets[picks], recipe.label_smoothing
            )
            for windows, picks in _batches(recipe, corpus, rng)
        )
        optimise(network, recipe, losses, steps, on_step)
    return network.cpu().eval()


def optimise(
    network: nn.Module, recipe: Recipe, losses: Iterator[Tensor], steps: int, on_step: Callable[[], None]
) -> None:
    """One step for each loss, which must be computed only when it is asked for."""
    groups: list[dict[str, Any]] = [
        {"params": [p for p in network.parameters() if p.dim() > 1]},
        {"params": [p for p in network.parameters() if p.dim() <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(
        groups, recipe.learning_rate, betas=(0.9, 0.99), weight_decay=recipe.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _rate_factor(step, steps))
    for loss in islice(losses, steps):
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
        on_step()


def set_cross_entropy(scores: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """Cross-entropy where any class marked in `targets` is right."""
    log_probabilities = scores.log_softmax(1)
    right = log_probabilities.masked_fill(~targets, -math.inf).logsumexp(1)
    return -((1 - smoothing) * right + smoothing * log_probabilities.mean(1)).mean()


def _batches(recipe: Recipe, corpus: Corpus, rng: np.random.Generator) -> Iterator[tuple[F32, Ints]]:
    while True:
        picks = corpus.pick(_POOL_BATCHES * recipe.batch, rng)
        windows = recipe.draw(corpus, picks, rng)
        for _ in range(recipe.reuse):
            for rows in rng.permutation(len(picks)).reshape(_POOL_BATCHES, -1):
                yield windows[rows], picks[rows]


def _rate_factor(step: int, steps: int) -> float:
    cooled = max(step / steps - _WARM_UP, 0) / (1 - _WARM_UP)
    return min((step + 1) / (_WARM_UP * steps), (1 + math.cos(math.pi * cooled)) / 2)


@contextmanager
def repeatable(seed: int) -> Iterator[None]:
    """Seeded and on one thread inside, with the caller's settings back afterwards.

    These layers are too small to share out, and on a busy machine threads spin while they wait.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(), torch.backends.cudnn.flags(enabled=True, deterministic=True):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
