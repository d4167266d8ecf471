"""The OFTTA authors' UCI-HAR network, through this runtime and through PyTorch."""

import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import torch

from benchmarks.speed import pytorch_oftta
from benchmarks.speed.folded import folded_ms
from edge_har.bench.figures import Figure
from edge_har.bench.processes import isolated
from edge_har.bench.steps import window_steps
from edge_har.bench.suite import HOPS
from edge_har.model.backends import usable_backends
from edge_har.model.file import Model, save_model
from edge_har.model.manifest import Manifest
from edge_har_export.graph import build_model
from edge_har_export.networks.oftta import uci_har
from edge_har_export.statistics import with_statistics

MANIFEST = Manifest("uci-har", tuple("abcdef"), 50, 128, 64, tuple("abcdefghi"), "raw", evaluation_only=True)
BATCH = 180
PYTORCH = {"frozen": None, "OFTTA at batch 1": 1, f"OFTTA at batch {BATCH}": BATCH}


def compare(own: list[Figure], budget_s: float, rounds: int) -> Iterator[Figure]:
    """`own` are the bench's figures. The sides take turns, and the quickest round of each counts."""
    with tempfile.TemporaryDirectory() as folder:
        weights, windows, split, folded = (
            Path(folder) / name for name in ("w.pt", "x.npy", "s.ehar", "f.ehar")
        )
        backends = usable_backends(_prepare(weights, windows, split, folded))
        ms: dict[str, list[float]] = {}
        peaks_mb = {}
        for _ in range(rounds):
            for name, batch in PYTORCH.items():
                arguments = weights, windows, batch, budget_s
                result = isolated(pytorch_oftta.quickest_steps, *arguments)
                ms.setdefault(name, []).append(result["ms"])
                peaks_mb[name] = result["peak_mb"]
            for backend in backends:
                result = isolated(window_steps, split, backend, None, windows, budget_s)
                ms.setdefault(backend, []).append(result["ms"]["p50"])
                peaks_mb[backend] = result["peak_mb"]
                ms.setdefault(f"folded {backend}", []).append(
                    isolated(folded_ms, folded, backend, windows, budget_s)
                )
    best_ms = {name: min(times_ms) for name, times_ms in ms.items()}

    for name in PYTORCH:
        yield Figure(f"Authors' network in PyTorch, {name}", best_ms[name], "ms a window")
        yield Figure(f"Authors' network in PyTorch, {name}: peak", peaks_mb[name], "MB")
    frozen_ms, single_ms, batched_ms = (best_ms[name] for name in PYTORCH)
    for backend in backends:
        step_ms = best_ms[backend]
        yield Figure("Authors' network here, a `stream` step", step_ms, "ms a window", backend)
        yield Figure("Its peak memory", peaks_mb[backend], "MB", backend)
        yield Figure("Its time over frozen PyTorch", step_ms / frozen_ms, "×", backend, 0.5)
        yield Figure(
            "Its time over the BN-folded graph", step_ms / best_ms[f"folded {backend}"], "×", backend, 1.5
        )
        yield Figure("Its speed over OFTTA at batch 1", single_ms / step_ms, "×", backend, at_least=15)
        yield Figure(f"Its speed over OFTTA at batch {BATCH}", batched_ms / step_ms, "×", backend, at_least=3)
    for (side, name), figure in product(HOPS.items(), own):
        if figure.name == name and isinstance(figure.value, dict):
            speed = single_ms / figure.value["p50"]
            yield Figure(
                f"A hop's speed over OFTTA at batch 1, {side}", speed, "×", figure.backend, at_least=50
            )


def _prepare(weights: Path, windows: Path, split: Path, folded: Path) -> Model:
    """Save a network that is sure of six noisy patterns, so that every step has something to learn from."""
    torch.manual_seed(0)
    classes = len(MANIFEST.labels)
    label_ids = torch.arange(BATCH) * classes // BATCH
    values = torch.randn(classes, 128, 9)[label_ids] + 0.3 * torch.randn(BATCH, 128, 9)
    network = uci_har()
    with torch.no_grad():
        torch.optim.swa_utils.update_bn([values[::5]], network)
        means = (
            network.eval().features(values[::5]).reshape(classes, -1, network.classifier.in_features).mean(1)
        )
        network.classifier.weight.copy_(20 * torch.linalg.pinv(means).T)
    torch.save(network.state_dict(), weights)
    np.save(windows, values.numpy())
    model = build_model(network, MANIFEST, values.numpy())
    save_model(
        with_statistics(model, {"full": values.numpy()}, label_ids.numpy(), np.arange(BATCH) % 3), split
    )
    save_model(build_model(pytorch_oftta.folded(network), MANIFEST, values.numpy()), folded)
    return model
