"""The transfer paper's five methods as published: no augmentation, and the whole source aligned."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from benchmarks.reproduce.charts import embed
from benchmarks.reproduce.jobs import Result
from benchmarks.reproduce.plan import Plan
from benchmarks.reproduce.transfer_pairs import PLOTTED, SETUPS, Pair, source_windows
from benchmarks.reproduce.windows import Windows
from edge_har_export.networks.transfer import TransferNetwork, compact, paper
from edge_har_export.transfer.losses import ALIGNMENTS
from edge_har_export.transfer.losses.cmmd import Cmmd, centre_loss
from edge_har_export.transfer.schedule import minimise

METHOD_NAMES = ("only-source", *ALIGNMENTS)
CHECKS = 20  # of the test accuracy, to find the step that the paper would have reported


def run(pair: Pair, method: str, plan: Plan) -> Result:
    result: Result = run_together([pair], method, plan)[pair.name]
    return result


def run_together(pairs: Sequence[Pair], method: str, plan: Plan) -> dict[str, Result]:
    """Train for the first pair, and score each. Only-Source is the same for all pairs of one source."""
    first = pairs[0]
    setup, source = SETUPS[first.data], source_windows(first.data, first.source, plan)
    unlabelled, tests = first.target_split(plan)[0], [pair.target_split(plan)[1] for pair in pairs]
    classes, schedule = len(source.manifest.labels), plan.transfer_schedule(setup.steps)
    network = (
        paper(classes, source.values, setup.width) if plan.published else compact(classes, source.values)
    )
    alignment = ALIGNMENTS[method](network.classifier.in_features, classes) if method in ALIGNMENTS else None
    if plan.published and isinstance(alignment, Cmmd):
        alignment.centre_weight = setup.centre_weight
    module = nn.ModuleList([network, alignment or nn.Identity()]).to(plan.device)
    (values, label_ids), (target, _), *tested = (
        _tensors(part, plan) for part in (source, unlabelled, *tests)
    )

    def next_loss() -> Tensor:
        rows, others = (
            torch.randint(len(a), (schedule.batch,), device=plan.device) for a in (values, target)
        )
        if alignment is None:
            return cross_entropy(network(values[rows]), label_ids[rows])
        # One pass for both, so that BN does not align them by itself.
        ours, theirs = network.features(torch.cat([values[rows], target[others]])).chunk(2)
        apart: Tensor = alignment(ours, label_ids[rows], theirs)
        return cross_entropy(network.classifier(ours), label_ids[rows]) + apart

    checks = [
        [_accuracy(network, *test) for test in tested]
        for step in minimise(next_loss, module, schedule)
        if (schedule.steps - step) % max(schedule.steps // CHECKS, 1) == 0
    ]
    features = _features(network, values).cpu()
    distances, results = class_distances(features, label_ids.cpu()), {}
    for pair, test, curve in zip(pairs, tests, zip(*checks, strict=True), strict=True):
        results[pair.name] = result = {"accuracy": curve[-1], "curve": curve, **distances}
        if pair in PLOTTED:
            theirs = _features(network, _tensors(test, plan)[0]).cpu()
            result["points"] = embed(torch.cat([features, theirs]).numpy())
            result["classes"] = [*source.as_cut().labels, *test.as_cut().labels]
            result["people"] = ["source"] * len(source.values) + ["target"] * len(test.values)
    return results


def class_distances(features: Tensor, label_ids: Tensor) -> Result:
    """Means: from a feature to its class centre, from centre to centre, and the centre loss of a window."""
    centres = torch.stack([features[label_ids == label].mean(0) for label in range(int(label_ids.max()) + 1)])
    return {
        "within": float((features - centres[label_ids]).norm(dim=1).mean()),
        "between": float(torch.pdist(centres).mean()),
        "centre_loss": float(centre_loss(features, label_ids, centres)) / len(features),
    }


def _tensors(windows: Windows, plan: Plan) -> tuple[Tensor, Tensor]:
    return torch.tensor(windows.values, device=plan.device), torch.tensor(
        windows.label_ids, device=plan.device
    )


def _features(network: TransferNetwork, values: Tensor) -> Tensor:
    with torch.no_grad():
        features = torch.cat([network.eval().features(part) for part in torch.split(values, 512)])
    network.train()
    return features


def _accuracy(network: TransferNetwork, values: Tensor, label_ids: Tensor) -> float:
    return 100 * float((network.classifier(_features(network, values)).argmax(1) == label_ids).float().mean())
