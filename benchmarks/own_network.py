"""Whether a network adapts as well by way of ONNX as from PyTorch: `python -m benchmarks.own_network`.

A plain convolutional network learns HAPT's six activities from three people, and is scored on ten others.
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import nn

from benchmarks.reference_data import reference_path
from edge_har.outputs.looks import text_table
from edge_har.signal.samples import ACC, GYRO
from edge_har_export.datasets import Dataset, load_dataset
from edge_har_export.datasets.hapt import ACTIVITIES, RATE_HZ
from edge_har_export.evaluation.methods import Options
from edge_har_export.evaluation.protocol import score
from edge_har_export.own_network import Spec, export_network
from edge_har_export.training.corpus import Corpus, Source

LABELS = ACTIVITIES[:6]
LABEL_MAP = {label: (label,) for label in LABELS}
SPEC = Spec(LABELS, RATE_HZ, 128, 64, ACC + GYRO, "NCT", acc_unit="g")
METHODS = {
    "frozen": ("frozen", Options()),
    "stream": ("stream", Options()),
    "stream with EDTN": ("stream", Options(settings={"edtn_strength": 1.0})),
}


def plain_network() -> nn.Module:
    blocks = (
        nn.Sequential(nn.Conv1d(before, after, 5, 2), nn.BatchNorm1d(after), nn.ReLU())
        for before, after in ((6, 32), (32, 48), (48, 64))
    )
    return nn.Sequential(*blocks, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(64, len(LABELS)))


def trained(network: nn.Module, data: Dataset, steps: int = 300) -> nn.Module:
    rng = np.random.default_rng(0)
    windows, label_ids, _ = Corpus.of([Source(data, LABEL_MAP)], SPEC.manifest("")).plain_windows(6000, rng)
    inputs, truth = torch.tensor(SPEC.ports().fed(windows)), torch.tensor(label_ids)
    optimiser = torch.optim.Adam(network.parameters(), 2e-3)
    for picks in torch.tensor(rng.integers(len(truth), size=(steps, 64))):
        optimiser.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(network(inputs[picks]), truth[picks]))
        optimiser.step()
    return network.eval()


def main() -> None:
    known, new = (load_dataset(reference_path("data/hapt"), people) for people in (range(1, 4), range(6, 16)))
    torch.manual_seed(0)
    network, rows = trained(plain_network(), known), []
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # the newer exporter needs a further library
        torch.onnx.export(network, (torch.zeros(1, 6, 128),), path := Path(folder) / "net.onnx", dynamo=False)
        routes: dict[str, nn.Module | Path] = {"PyTorch": network, "ONNX": path}
        for route, given in routes.items():
            model = export_network(given, SPEC, known, path.with_suffix(".ehar"), LABEL_MAP).model
            figures = (score(model, new, *method, LABEL_MAP).accuracy for method in METHODS.values())
            rows.append([route, *(f"{figure:.2f}" for figure in figures)])
    print(text_table(["accuracy %", *METHODS], rows))


if __name__ == "__main__":
    main()
