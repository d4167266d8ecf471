"""One DSADS leg sensor and one source person: a sensor that has changed, and what `transfer` gains."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.reproduce import trained, windows
from benchmarks.reproduce.charts import table
from benchmarks.reproduce.jobs import Job, Result, results
from benchmarks.reproduce.plan import Plan
from benchmarks.reproduce.transfer_ours import corpus_of, transferred
from benchmarks.reproduce.transfer_pairs import Pair, source_windows
from benchmarks.reproduce.windows import PEOPLE, Windows
from edge_har.arrays import F64
from edge_har.recogniser import Recogniser
from edge_har.signal.samples import ACC, GYRO
from edge_har_export.graph import build_model
from edge_har_export.training.fit import fit
from edge_har_export.training.recipe import FIXED_MOUNTING

STEPS = 400
RIGHT_LEG, LEFT_LEG = slice(27, 33), slice(36, 42)
_TURN = np.kron(np.eye(2), Rotation.from_rotvec(np.full(3, 35 / 3**0.5), degrees=True).as_matrix())
# The wearer's unit, and the matrix that its samples go through.
CHANGES = {
    "As trained": (RIGHT_LEG, np.eye(6)),
    "Gain 0.7": (RIGHT_LEG, 0.7 * np.eye(6)),
    "Gain 1.4": (RIGHT_LEG, 1.4 * np.eye(6)),
    "Turned by 35°": (RIGHT_LEG, _TURN),
    "On the other leg": (LEFT_LEG, np.eye(6)),
}
COLUMNS = {
    "frozen": partial(Recogniser, adapt="off"),
    "stream": partial(Recogniser, smoothing=False),
    "with EDTN": partial(Recogniser, smoothing=False, settings={"edtn_strength": 1}),
}


def jobs() -> Iterator[Job]:
    for person in PEOPLE["dsads"]:
        yield Job(f"leg/source-{person}", partial(on_pairs, person), windows.cutting("dsads"))


def on_pairs(person: int, plan: Plan) -> Result:
    source = _unit(source_windows("dsads", person, plan))
    network = fit(FIXED_MOUNTING, corpus_of(source), plan.steps(STEPS), plan.seed, plan.device, lambda: None)
    model = trained.ready_to_stream(build_model(network, source.manifest, source.values), source)
    result: Result = {name: [] for name in (*CHANGES, "transfer")}
    for target in (other for other in PEOPLE["dsads"] if other != person):
        unlabelled, test = Pair("dsads", "large", person, target).target_split(plan)
        for name, change in CHANGES.items():
            turns = [_unit(test, *change)]
            result[name].append([trained.scored(new(model), turns)["accuracy"] for new in COLUMNS.values()])
        tuned = transferred(model, source, _unit(unlabelled), _unit(test), ["cluster"], plan)
        result["transfer"].append([tuned["none"], tuned["cluster"]])
    return result


def report(plan: Plan) -> Iterator[str]:
    def row(name: str) -> list[str]:
        before, *others = np.array([pair for one in results(plan, "leg/source-*") for pair in one[name]]).T
        cells = [f"{after.mean():.1f} ({min(after - before):+.1f})" for after in others]
        return [name, str(len(before)), f"{before.mean():.1f}", *cells]

    yield "# One leg sensor\n\nAccuracy in %, one window at a time, with no smoothing.\n"
    yield "The worst change of any pair is in brackets.\n"
    if results(plan, "leg/source-*"):
        yield table("A changed sensor", ["", "Pairs", *COLUMNS], list(map(row, CHANGES)))
        yield table("Transfer", ["", "Pairs", "before", "after"], [row("transfer")])


def _unit(wide: Windows, columns: slice = RIGHT_LEG, matrix: F64 | None = None) -> Windows:
    values = wide.values[..., columns] @ (np.eye(6) if matrix is None else matrix)
    manifest = replace(wide.manifest, channels=ACC + GYRO)
    return replace(wide, values=values.astype(np.float32), manifest=manifest)
