"""The jobs of the OFTTA study. Each scores one fold, through the recogniser on the exported graph."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.reproduce import oftta_cost, oftta_features, windows
from benchmarks.reproduce.jobs import Job, Result
from benchmarks.reproduce.oftta_folds import SETUPS, Fold, folds
from benchmarks.reproduce.plan import Plan
from benchmarks.reproduce.remembering import Answers, Remembering
from benchmarks.reproduce.trained import ready_to_stream, scored
from edge_har.adapt.oftta import Oftta
from edge_har.model.backends import open_backend
from edge_har.recogniser import Recogniser
from edge_har_export.evaluation.methods import BASELINE_NAMES, METHODS, Options

METHOD_NAMES = (*BASELINE_NAMES, "oftta", "stream")
SHUFFLED_TOO = ("bn", "oftta", "stream")
# Settings of the runtime's OFTTA, by the name of their row.
ABLATIONS: dict[str, dict[str, float]] = {
    "EDTN alone": {"prototypes": False},
    "Prototypes alone": {"edtn": False},
    "Both": {},
    "Both, constant ratio 0.5": {"first_ratio": 0.5, "last_ratio": 0.5},
    "Both, reversed ratios": {"first_ratio": 0.99, "last_ratio": 0.1},
    "Both, as in the paper's text": {"decay": 0.1 ** (1 / 5), "mix_variances": True},
}
SWEEPS = {
    "decay": (0.1, 0.3, 0.5, 0.7, 0.9),
    "supports": (1, 5, 10, 25, 50, 100),
    "batch": (1, 4, 16, 64, 180),
}


def jobs() -> Iterator[Job]:
    for data in SETUPS:
        for fold in folds(data):
            train = Job(f"oftta/{fold.name}/train", fold.train, windows.cutting(data))
            yield train
            yield from (Job(f"oftta/{name}", work, train) for name, work in _on_trained(fold))


def _on_trained(fold: Fold) -> Iterator[tuple[str, Callable[[Plan], Result]]]:
    for method in ("erm",) if fold.protocol == "random" else METHOD_NAMES:
        yield f"{fold.name}/{method}", partial(score_method, fold, method)
    if fold.protocol == "left-out":
        yield f"{fold.name}/ablations", partial(score_settings, fold, ABLATIONS)
        for setting, values in SWEEPS.items():
            yield (
                f"{fold.name}/{setting}",
                partial(score_settings, fold, {str(v): {setting: v} for v in values}),
            )
    if fold == folds(fold.data)[0]:
        yield f"{fold.data}/features", partial(oftta_features.measure, fold)
    if fold == folds("uci-har")[0]:
        yield from ((f"cost/{method}", partial(oftta_cost.measure, fold, method)) for method in METHOD_NAMES)


def score_method(fold: Fold, method: str, plan: Plan) -> Result:
    model, (source, targets) = fold.model(plan), fold.split(plan)
    if method == "stream":
        model = ready_to_stream(model, source)
    options = Options(batch=SETUPS[fold.data].test_batch, smoothing=False, device=plan.device)
    result = {"file order": scored(METHODS[method].start(model, options), targets)}
    if method in SHUFFLED_TOO and fold.protocol == "left-out":
        result["shuffled"] = scored(METHODS[method].start(model, options), [targets[0].shuffled(plan.seed)])
    return result


def score_settings(fold: Fold, rows: dict[str, dict[str, float]], plan: Plan) -> Result:
    model, targets = fold.model(plan), fold.split(plan)[1]
    answers: Answers = {}

    def start(batch: float = SETUPS[fold.data].test_batch, **settings: float) -> Recogniser:
        backend = Remembering(model, answers) if "supports" in settings else open_backend(model)
        return Recogniser(model, adapt=Oftta(model, backend, int(batch), **settings))

    return {name: scored(start(**settings), targets) for name, settings in rows.items()}
