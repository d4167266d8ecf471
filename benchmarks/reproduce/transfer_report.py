"""The transfer study's tables and figures, from whichever jobs have finished."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from benchmarks.reproduce.charts import mean, panels, scatter, table
from benchmarks.reproduce.jobs import results
from benchmarks.reproduce.plan import Plan
from benchmarks.reproduce.transfer_ours import SOME_ACTIVITIES
from benchmarks.reproduce.transfer_pairs import FOLDS, PLOTTED, SETUPS, Pair, pairs
from benchmarks.reproduce.transfer_paper import METHOD_NAMES
from benchmarks.reproduce.transfer_study import OURS
from edge_har_export.transfer.tuning import METHODS

ROWS = (*METHOD_NAMES, *OURS)
PUBLISHED = {
    ("dsads", "large"): (63.78, 87.04, 73.79, 85.46, 88.92),
    ("dsads", "small"): (71.32, 85.19, 70.31, 84.38, 88.61),
    ("usc-had", "large"): (54.65, 64.36, 56.82, 57.14, 65.57),
    ("usc-had", "small"): (54.84, 64.95, 55.57, 57.64, 65.99),
}


def report(plan: Plan) -> Iterator[str]:
    yield (
        "# The transfer study\n\nAccuracy in % at the last step, on the target's test windows. `own` is this "
        "project's network with no transfer; `stream` and `cluster` start from it.\n"
    )
    for data, size in PUBLISHED:
        yield from _accuracy_tables(plan, data, size)
    large = {data: _pairs(data, "large") for data in SETUPS}
    measures = list(product(SETUPS, ("within", "between", "centre_loss")))
    yield table(
        "Source features: distance to the class centre, between centres, and centre loss a window",
        ["Method", *map(" ".join, measures)],
        ([m, *(mean(_values(plan, large[data], m, key), 2) for data, key in measures)] for m in METHOD_NAMES),
    )
    yield table(
        f"`edge-har transfer` on a target who performs {SOME_ACTIVITIES} activities: mean (worst change)",
        ["Method", *SETUPS],
        (
            [method, *(_some_activities(plan, large[data], method) for data in SETUPS)]
            for method in ("none", *METHODS)
        ),
    )
    yield from _spread_figure(plan)
    for pair in PLOTTED:
        yield from _feature_figure(plan, pair)


def _pairs(data: str, size: str) -> list[Pair]:
    return [pair for pair in pairs(every_fold=False) if (pair.data, pair.size, pair.fold) == (data, size, 0)]


def _values(
    plan: Plan, chosen: Sequence[Pair], job: str, key: str = "accuracy", pick: Callable[..., float] = float
) -> list[float]:
    """One for each pair: the mean over the folds that every pair has."""
    folds = "*" if plan.published else "0"
    each = [results(plan, f"transfer/{pair.name.removesuffix('0')}{folds}/{job}") for pair in chosen]
    return [float(np.mean([pick(result[key]) for result in found])) for found in each if found]


def _accuracy_tables(plan: Plan, data: str, size: str) -> Iterator[str]:
    chosen = _pairs(data, size)
    groups = [chosen, [p for p in chosen if not p.chose_settings], [p for p in chosen if p.chose_settings]]
    beside = {
        method: [mean(_values(plan, chosen, method, "curve", max)), f"{published:.2f}"]
        for method, published in zip(METHOD_NAMES, PUBLISHED[data, size], strict=True)
    }
    yield table(
        f"{data}, {size}",
        ["Method", "All pairs", "Ten unseen pairs", "Two that chose the settings", "Best step", "Published"],
        ([m, *(mean(_values(plan, group, m)) for group in groups), *beside.get(m, "––")] for m in ROWS),
    )
    yield table(
        f"{data}, {size}, by pair",
        ["Pair", *ROWS],
        ([f"{p.source} to {p.target}", *(mean(_values(plan, [p], m)) for m in ROWS)] for p in chosen),
    )


def _some_activities(plan: Plan, chosen: Sequence[Pair], method: str) -> str:
    before, after = (_values(plan, chosen, "some-activities", key) for key in ("none", method))
    return f"{mean(after)} ({min(np.subtract(after, before)):+.1f})" if after else "–"


def _spread_figure(plan: Plan) -> Iterator[str]:
    with panels(plan.folder / "transfer-spread.png", len(SETUPS), 3) as grid:
        for plotted, (over_pairs, over_folds, over_steps) in zip(PLOTTED, grid, strict=True):
            chosen = _pairs(plotted.data, "large")
            over_pairs.boxplot([_values(plan, chosen, method) for method in ROWS], positions=range(len(ROWS)))
            for number, method in enumerate(ROWS):
                found = results(plan, f"transfer/{plotted.name.removesuffix('0')}*/{method}")
                over_folds.plot([number] * len(found), [result["accuracy"] for result in found], "C0_", ms=14)
            for method in METHOD_NAMES:
                curves = [
                    r["curve"] for pair in chosen for r in results(plan, f"transfer/{pair.name}/{method}")
                ]
                if curves:
                    shares = np.linspace(0, 100, len(curves[0]) + 1)[1:]
                    over_steps.plot(shares, np.mean(curves, axis=0), label=method)
                    over_steps.legend()
            for axes in (over_pairs, over_folds):
                axes.set_xticks(range(len(ROWS)), ROWS, rotation=45, ha="right")
            over_pairs.set(title=f"{plotted.data}, large: over pairs", ylabel="accuracy, %")
            over_folds.set(title=f"{plotted.source} to {plotted.target}: over {FOLDS} folds")
            over_steps.set(title="mean over pairs", xlabel="% of the steps")
    yield "![Spread](transfer-spread.png)\n"


def _feature_figure(plan: Plan, pair: Pair) -> Iterator[str]:
    name = f"transfer-features-{pair.data}.png"
    with panels(plan.folder / name, 2, len(METHOD_NAMES)) as grid:
        for groups, row in zip(("people", "classes"), grid, strict=True):
            for method, axes in zip(METHOD_NAMES, row, strict=True):
                for result in results(plan, f"transfer/{pair.name}/{method}"):
                    scatter(axes, method, result["points"], result[groups], key=axes is row[-1])
    yield f"![Features of {pair.data}]({name})\n"
