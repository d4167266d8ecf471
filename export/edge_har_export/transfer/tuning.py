"""Tunes a trained network to a new wearer, whose activities are first guessed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, kl_div

from edge_har.adapt.embedding import Embedder
from edge_har.adapt.settings import knowledge_of
from edge_har.arrays import F32, Ints
from edge_har.model.backends import open_backend
from edge_har.model.file import Model
from edge_har.signal.frontend import FRONT_ENDS
from edge_har.signal.window import Mode
from edge_har_export.baselines.adaptable import frozen
from edge_har_export.graph.rebuilt import Rebuilt
from edge_har_export.training.class_means import chunks, fit_means
from edge_har_export.training.corpus import Corpus
from edge_har_export.training.fit import set_cross_entropy
from edge_har_export.training.recipe import RECIPES
from edge_har_export.transfer.labelling import Guesses, guess_labels, likeness
from edge_har_export.transfer.losses import ALIGNMENTS
from edge_har_export.transfer.rehearsal import stand_ins
from edge_har_export.transfer.schedule import Schedule, minimise
from edge_har_export.transfer.target import Target

METHODS = ("cluster", *ALIGNMENTS)
STEPS = 150
SAMPLE_WINDOWS = 3000
REHEARSAL_WEIGHT = 3.0
_MANY_WEARERS_WEIGHT = 4  # of a network that knows many, against class means from a source of few
_STRAY_SHARE = 0.08  # of the usual class


def logits_of(network: nn.Module, inputs: F32) -> F32:
    device = next(network.parameters()).device
    with torch.no_grad():
        logits = [network(part.to(device)) for part in torch.split(torch.from_numpy(inputs), 256)]
    return torch.cat(logits).cpu().numpy()


def guess(
    start: Model, network: Rebuilt, corpus: Corpus, target: Target, rng: np.random.Generator
) -> Guesses:
    """`network` is `start`'s."""
    manifest = corpus.manifest
    windows, label_ids, _ = corpus.plain_windows(SAMPLE_WINDOWS, rng)
    present, ids = np.unique(label_ids, return_inverse=True)
    width = max(values.shape[1] for values in target.values)  # no gyro is shown if the wearer has none
    source = fit_means(
        windows[..., :width], ids, manifest, lambda some: logits_of(network, some)[:, present], rng
    )
    if knowledge_of(start) == "many wearers":
        source = replace(source, network_weight=source.network_weight * _MANY_WEARERS_WEIGHT)
    amounts = np.array(list(corpus.seconds().values())) * np.isin(range(len(manifest.labels)), present)
    others = np.array([role == "other" for role in manifest.label_roles])
    # Activities that merge in the descriptors often stay apart in the embedding, and the other way round.
    alike = likeness(FRONT_ENDS[manifest.front_end](windows[..., :width]), source)
    spread = np.sqrt(np.mean([alike[ids == one].var(axis=0).sum() for one in range(len(present))]) + 1e-9)
    mode: Mode = "full" if width == len(manifest.channels) else "no_gyro"
    embedder = Embedder(start, open_backend(start))
    embeddings = np.concatenate([embedder.read_many(some, mode).embedding for some in chunks(target.inputs)])
    places = np.hstack((likeness(target.inputs, source) / spread, embeddings))
    return guess_labels(logits_of(network, target.inputs), target.inputs, places, source, amounts, others)


class Tuning:
    """Goes on training on the source, and adds one loss that involves the target.

    The method `cluster` trains on the guesses. The paper's losses instead align the target with source
    windows of the guessed classes: aligned with the whole source, a wearer who performed only some
    activities would be spread over all of them. BN stays frozen, for the same reason.
    """

    def __init__(
        self,
        network: Rebuilt,
        corpus: Corpus,
        target: Target,
        guesses: Ints,
        rng: np.random.Generator,
        knows_many: bool = False,
    ) -> None:
        """A network that knows many wearers has nothing to learn from the source's labels, which would
        undo what it knows of how common each class is.
        """
        self._knows_many = knows_many
        self._network, self._start = network, frozen(network)
        self._corpus, self._target, self._guesses, self._rng = corpus, target, guesses, rng
        # Its label smoothing too: live adaptation is set for the confidence that this gives.
        self._recipe = RECIPES[corpus.manifest.front_end]
        self._device = network.classifier.weight.device
        self._taught = self._tensor(corpus.targets.any(0))
        self._others = self._tensor(np.array([role == "other" for role in corpus.manifest.label_roles]))
        self._before = self._tensor(logits_of(self._start, target.inputs)).softmax(1)
        self._plain, self._plain_ids, _ = corpus.plain_windows(SAMPLE_WINDOWS, rng)
        self._rehearsed = stand_ins(self._start, corpus, rng)

    def run(self, method: str, schedule: Schedule, on_step: Callable[[], None]) -> None:
        classifier = self._network.classifier
        trained = nn.ModuleList([self._network])
        if method != "cluster":
            trained.append(
                ALIGNMENTS[method](classifier.in_features, classifier.out_features).to(self._device)
            )

        # A class with only a few stray windows is likelier a mistake than something that the wearer did.
        sizes = np.bincount(self._guesses)[self._guesses]
        believed = np.flatnonzero(sizes >= _STRAY_SHARE * np.median(sizes))

        def next_loss() -> Tensor:
            rows = believed[self._rng.integers(len(believed), size=schedule.batch)]
            on_target = self._on_guesses(rows) if method == "cluster" else self._aligned(rows, trained[1])
            return self._on_source(schedule.batch) + on_target

        for _ in minimise(next_loss, trained, schedule):
            on_step()

    def _on_source(self, batch: int) -> Tensor:
        corpus = self._corpus
        picks = corpus.pick(batch, self._rng)
        windows = self._tensor(self._recipe.draw(corpus, picks, self._rng))
        logits = self._network(windows)
        drift = self._drift(windows, logits)
        if len(self._rehearsed):
            rehearsed = self._rehearsed[self._rng.integers(len(self._rehearsed), size=batch)]
            drift += REHEARSAL_WEIGHT * self._drift(rehearsed, self._network(rehearsed))
        if self._knows_many:
            return drift
        right = self._tensor(corpus.targets[picks])[:, self._taught]
        return set_cross_entropy(logits[:, self._taught], right, self._recipe.label_smoothing) + drift

    def _drift(self, windows: Tensor, logits: Tensor) -> Tensor:
        """Keeping close to the starting network's answers saves what it knew beyond this source."""
        with torch.no_grad():
            before = self._start(windows).softmax(1)
        return kl_div(logits.log_softmax(1), before, reduction="batchmean")

    def _on_guesses(self, rows: Ints) -> Tensor:
        """`other` is only ever the network's own guess, and more confidence in it would spill into rests."""
        windows, guesses = self._tensor(self._target.inputs[rows]), self._tensor(self._guesses[rows])
        logits, smoothing = self._network(windows), self._recipe.label_smoothing
        kept = cross_entropy(logits, self._before[rows], reduction="none")
        taught = cross_entropy(logits, guesses, label_smoothing=smoothing, reduction="none")
        return torch.where(self._others[guesses], kept, taught).mean()

    def _aligned(self, rows: Ints, alignment: nn.Module) -> Tensor:
        rows = rows[np.isin(self._guesses[rows], self._plain_ids)]
        if not len(rows):
            return torch.zeros((), device=self._device)
        alike = self._guesses[rows, None] == self._plain_ids
        partners = (alike * self._rng.random(alike.shape, np.float32)).argmax(1)
        front_end = FRONT_ENDS[self._corpus.manifest.front_end]
        source = [
            front_end(self._plain[partner, :, : self._target.values[row].shape[1]])
            for row, partner in zip(rows, partners, strict=True)
        ]
        both = self._network.features(self._tensor(np.concatenate([source, self._target.inputs[rows]])))
        loss: Tensor = alignment(both[: len(rows)], self._tensor(self._guesses[rows]), both[len(rows) :])
        return loss

    def _tensor(self, array: object) -> Tensor:
        return torch.as_tensor(array, device=self._device)
