"""Builds the model, scores it through the whole runtime, and writes it only if it works."""

from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import linear_sum_assignment

from edge_har.errors import EdgeHarError
from edge_har.model.file import Model, save_model
from edge_har.model.manifest import Manifest
from edge_har.names import printable
from edge_har_export.datasets import CutWindows, Dataset, LabelMap, load_dataset, needs_all_units
from edge_har_export.datasets.label_map import label_map_for
from edge_har_export.evaluation.protocol import score
from edge_har_export.evaluation.scores import Scores
from edge_har_export.graph.write_onnx import stored_network
from edge_har_export.graph.write_tflite import inexpressible
from edge_har_export.own_network.loading import original_of
from edge_har_export.own_network.spec import Spec
from edge_har_export.training.corpus import Corpus, Source
from edge_har_export.training.finishing import finished

if TYPE_CHECKING:
    from torch import nn

# How much of the way from guessing to perfection a network must get, as mean recall over classes.
LEAST_SKILL = 0.25


@dataclass(frozen=True)
class Exported:
    model: Model
    frozen: Scores  # on the sample data
    stream: Scores
    reference: str  # what the graphs were checked against

    def sentences(self) -> list[str]:
        model, norms = self.model, len(self.model.arrays["bn_sizes"])
        obstacles = ", ".join(inexpressible(stored_network(model)))
        return [
            f"ONNX alone, which matches {self.reference}: TFLite cannot express {obstacles:.200}."
            if obstacles
            else f"The ONNX and TFLite graphs both match {self.reference}.",
            f"BN layers that adapt: {norms}." if norms else "The network has no BN, so EDTN does not apply.",
            f"Accuracy on this data through the runtime: {self.frozen.accuracy:.1f}% frozen, "
            f"{self.stream.accuracy:.1f}% adapting. "
            "If the network was trained on it, expect less on new people.",
            *[f"That leaves out {name}: no bout is long enough." for name in self.frozen.left_out()],
        ]


def export_network(
    network: "nn.Module | str | Path",
    spec: Spec,
    data: Dataset | str | Path,
    out: str | Path,
    label_map: LabelMap | None = None,
) -> Exported:
    """Write a module, an ONNX file or a TorchScript file to `out`.

    `data` has every label, once `label_map` has renamed its activities.
    """
    original = original_of(network, spec.ports())
    dataset = (
        data if isinstance(data, Dataset) else load_dataset(data, all_units=needs_all_units(spec.channels))
    )
    manifest = replace(spec.manifest(Path(out).stem), evaluation_only=bool(dataset.windows))
    _check_channels(dataset, manifest)
    label_map = label_map_for(dataset, manifest.labels, label_map)
    corpus = Corpus.of([Source(dataset, label_map)], manifest)
    if absent := [label for label, seconds in corpus.seconds().items() if not seconds]:
        raise EdgeHarError(
            f"The data has no whole window of {', '.join(absent)}. Add some, or rename its activities "
            f"({printable(', '.join(dataset.activities)):.300}) with --label-map."
        )
    model = finished(original, corpus)
    frozen = score(model, dataset, "frozen", label_map=label_map)
    _check_skill(frozen, len(manifest.labels))
    _check_order(frozen, manifest.labels)
    stream = score(model, dataset, "stream", label_map=label_map)
    save_model(model, out)
    return Exported(model, frozen, stream, original.name)


def _check_channels(dataset: Dataset, manifest: Manifest) -> None:
    for part in dataset.parts:
        channels = part.channels if isinstance(part, CutWindows) else part.samples.channels
        if missing := [name for name in manifest.channels if name not in channels]:
            raise EdgeHarError(
                f"The data of person {part.person} has no channel {', '.join(missing)}. "
                f"In the spec, choose from {', '.join(channels)}."
            )
    for cut in dataset.windows:
        if (cut.values.shape[1], cut.rate_hz) != (manifest.window_samples, manifest.rate_hz):
            raise EdgeHarError(
                f"{dataset.name} is pre-cut into {cut.values.shape[1]} samples at {cut.rate_hz:g} Hz. "
                "Say so in the spec, or give continuous recordings."
            )


def _check_skill(scores: Scores, classes: int) -> None:
    recall, chance = fmean(map(scores.pooled.recall, scores.pooled.truths)), 100 / classes
    if recall < chance + LEAST_SKILL * (100 - chance):
        raise EdgeHarError(
            f"The network's mean recall is {recall:.0f}%, near chance ({chance:.0f}%), so nothing was "
            "written. Check the spec's label order, channels, units, normalisation, rate and layout."
        )


def _check_order(scores: Scores, labels: tuple[str, ...]) -> None:
    """Two labels that changed places cost too little for `_check_skill` to notice."""
    counts = np.array([[scores.pooled.counts[(truth,), label] for label in labels] for truth in labels])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    _, order = linear_sum_assignment(shares.T, maximize=True)
    if shares[order, np.arange(len(labels))].sum() - shares.trace() > 1:
        raise EdgeHarError(
            "The network's scores fit another order of labels far better, so nothing was written. "
            f"Check the spec against {', '.join(labels[index] for index in order)}."
        )
