"""What `stream` gains on each protocol of the two papers, and how much of that is learnt from the wearer."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from benchmarks.reproduce import trained, transfer_ours, windows
from benchmarks.reproduce.charts import mean, table
from benchmarks.reproduce.jobs import Job, Result, results
from benchmarks.reproduce.oftta_folds import SETUPS, Fold, folds
from benchmarks.reproduce.plan import Plan
from benchmarks.reproduce.transfer_pairs import Pair, source_windows
from benchmarks.reproduce.windows import PEOPLE, Windows
from edge_har.model.file import Model
from edge_har.recogniser import Recogniser
from edge_har_export.networks.transfer import compact
from edge_har_export.transfer.schedule import minimise

PROTOCOLS = {
    "uci-har/left-out": "Authors' network, UCI-HAR, left out",
    "uci-har/continual": "The same, continual",
    "unimib-shar/left-out": "Authors' network, UniMiB-SHAR, left out, shuffled",
    "unimib-shar/continual": "The same, continual, shuffled",
    "dsads/own": "Our network, DSADS",
    "dsads/plain": "A plain CNN, DSADS",
    "usc-had/own": "Our network, USC-HAD",
}
COLUMNS = {
    "frozen": partial(Recogniser, adapt="off"),
    "learning off": partial(Recogniser, smoothing=False, settings={"support_weight": 0}),
    "stream": partial(Recogniser, smoothing=False),
}


def jobs() -> Iterator[Job]:
    for data in SETUPS:
        for fold in (fold for fold in folds(data) if fold.protocol != "random"):
            train = Job(f"oftta/{fold.name}/train", fold.train, windows.cutting(data))
            yield Job(f"stream/{fold.name}", partial(on_fold, fold), train)
    for data in ("dsads", "usc-had"):
        for person in PEOPLE[data]:
            cut, training = windows.cutting(data), partial(transfer_ours.train_source, data, person)
            source = Job(f"transfer/{data}/source-{person}", training, cut)
            yield Job(f"stream/{data}/own-{person}", partial(on_pairs, data, person, False), source)
            if data == "dsads":
                yield Job(f"stream/{data}/plain-{person}", partial(on_pairs, data, person, True), cut)


def on_fold(fold: Fold, plan: Plan) -> Result:
    source, turns = fold.split(plan)
    if fold.data == "unimib-shar":  # its files are sorted by label
        turns = [turn.shuffled(plan.seed) for turn in turns]
    return {"all": _accuracies(trained.ready_to_stream(fold.model(plan), source), turns)}


def on_pairs(data: str, person: int, plain: bool, plan: Plan) -> Result:
    """It meets a target's unlabelled windows first, and goes on adapting through the test."""
    source = source_windows(data, person, plan)
    pairs = [Pair(data, "large", person, target) for target in PEOPLE[data] if target != person]
    model = _plain_model(source, plan) if plain else transfer_ours.source_model(pairs[0], plan)
    model = trained.ready_to_stream(model, source)
    result: Result = {"all": [], "some": []}
    for pair in pairs:
        parts = pair.target_split(plan)
        performed = transfer_ours.some_labels(source, plan.seed, pair.source, pair.target)
        result["all"] += _accuracies(model, parts)[1:]
        result["some"] += _accuracies(model, [one[np.isin(one.label_ids, performed)] for one in parts])[1:]
    return result


def report(plan: Plan) -> Iterator[str]:
    yield "# What `stream` gains\n\nAccuracy in %, one window at a time, with no smoothing.\n"
    for key, title in (("all", "Every activity"), ("some", f"{transfer_ours.SOME_ACTIVITIES} activities")):
        rows = []
        for job, name in PROTOCOLS.items():
            if found := [row for result in results(plan, f"stream/{job}-*") for row in result.get(key, ())]:
                worst = min(row[-1] - row[0] for row in found)
                rows.append([name, str(len(found)), *map(mean, zip(*found, strict=True)), f"{worst:+.1f}"])
        yield table(title, ["", "Wearers", *COLUMNS, "Worst wearer"], rows)


def _accuracies(model: Model, turns: Sequence[Windows]) -> list[list[float]]:
    """Turn × column. One recogniser of each column meets them all."""
    recognisers = [start(model) for start in COLUMNS.values()]
    return [[trained.scored(one, [turn])["accuracy"] for one in recognisers] for turn in turns]


def _plain_model(source: Windows, plan: Plan) -> Model:
    """Only-Source: three convolutions, trained with no augmentation."""
    network = compact(len(source.manifest.labels), source.values)
    values, label_ids = torch.tensor(source.values), torch.tensor(source.label_ids)
    schedule, name = plan.transfer_schedule(2000), f"{source.manifest.name}/plain-{source.people[0]}"

    def next_loss() -> torch.Tensor:
        rows = torch.randint(len(values), (schedule.batch,))
        return cross_entropy(network(values[rows]), label_ids[rows])

    for _ in minimise(next_loss, network, schedule):
        pass
    trained.keep(network, name, plan)
    return trained.exported(network, name, source, plan)
