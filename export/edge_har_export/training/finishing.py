"""Makes a trained network into a model that can adapt. It needs no PyTorch, unless the network does."""

from typing import TYPE_CHECKING

import numpy as np

from edge_har.arrays import F32
from edge_har.model.file import Model
from edge_har.signal.frontend import FRONT_ENDS
from edge_har.signal.samples import ACC
from edge_har.signal.window import Mode
from edge_har_export.graph import build_model
from edge_har_export.graph.original import Original
from edge_har_export.statistics import ENOUGH_WEARERS, with_statistics
from edge_har_export.training.class_means import with_class_means
from edge_har_export.training.corpus import Corpus
from edge_har_export.training.roles import with_roles

if TYPE_CHECKING:
    from torch import nn

_STATISTICS_WINDOWS_PER_CLASS = 1000


def finished(network: "Original | nn.Module", corpus: Corpus, seed: int = 0) -> Model:
    """The network as a model, with the statistics of `corpus` that adaptation needs.

    One that takes any mounting and knows many wearers never gets class means: each of its classes has many
    forms, which no one mean describes.
    """
    manifest = with_roles(corpus)
    count = _STATISTICS_WINDOWS_PER_CLASS * len(manifest.labels)
    windows, label_ids, wearer_ids = corpus.plain_windows(count, np.random.default_rng(seed))
    front_end = FRONT_ENDS[manifest.front_end]
    inputs: dict[Mode, F32] = {
        mode: front_end(windows[..., : len(ACC)] if mode == "no_gyro" else windows) for mode in manifest.modes
    }
    model = with_statistics(build_model(network, manifest, inputs["full"]), inputs, label_ids, wearer_ids)
    class_means = manifest.front_end == "raw" or len(set(wearer_ids.tolist())) < ENOUGH_WEARERS
    return with_class_means(model, windows, label_ids, seed) if class_means else model
