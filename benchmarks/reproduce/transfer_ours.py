"""This project's rows in the transfer study: its own network, frozen, under `stream` and after `transfer`."""

import numpy as np

from benchmarks.reproduce import trained
from benchmarks.reproduce.jobs import Result
from benchmarks.reproduce.plan import Plan
from benchmarks.reproduce.transfer_pairs import Pair, source_windows
from benchmarks.reproduce.windows import Windows
from edge_har.arrays import Ints
from edge_har.model.file import Model
from edge_har.recogniser import Recogniser
from edge_har_export.datasets import Dataset
from edge_har_export.graph import rebuild
from edge_har_export.training.corpus import Corpus, Source
from edge_har_export.training.fit import fit
from edge_har_export.training.recipe import FIXED_MOUNTING
from edge_har_export.transfer.schedule import Schedule
from edge_har_export.transfer.target import Target
from edge_har_export.transfer.tuning import METHODS, STEPS, Tuning, guess, logits_of

SOURCE_STEPS = 800
SOME_ACTIVITIES = 4


def train_source(data: str, person: int, plan: Plan) -> Result:
    corpus = corpus_of(source_windows(data, person, plan))
    network = fit(FIXED_MOUNTING, corpus, plan.steps(SOURCE_STEPS), plan.seed, plan.device, lambda: None)
    trained.keep(network, f"{data}/source-{person}", plan)
    return {}


def frozen(pair: Pair, plan: Plan) -> Result:
    return trained.scored(Recogniser(source_model(pair, plan), adapt="off"), [pair.target_split(plan)[1]])


def stream(pair: Pair, plan: Plan) -> Result:
    """It meets the unlabelled windows first, and goes on adapting through the test."""
    model = trained.ready_to_stream(source_model(pair, plan), source_windows(pair.data, pair.source, plan))
    recogniser, (unlabelled, test) = Recogniser(model, smoothing=False), pair.target_split(plan)
    for values in unlabelled.values:
        recogniser.push_window(values)
    return trained.scored(recogniser, [test])


def cluster(pair: Pair, plan: Plan) -> Result:
    return {"accuracy": _transfer(pair, *pair.target_split(plan), ["cluster"], plan)["cluster"]}


def some_activities(pair: Pair, plan: Plan) -> Result:
    """Every method of the command, on a target who performs only a few activities, drawn at random."""
    unlabelled, test = pair.target_split(plan)
    performed = some_labels(test, plan.seed, pair.source, pair.target)
    unlabelled, test = (part[np.isin(part.label_ids, performed)] for part in (unlabelled, test))
    return _transfer(pair, unlabelled, test, list(METHODS), plan)


def some_labels(windows: Windows, *seeds: int) -> Ints:
    return np.random.default_rng(seeds).choice(len(windows.manifest.labels), SOME_ACTIVITIES, replace=False)


def _transfer(pair: Pair, unlabelled: Windows, test: Windows, methods: list[str], plan: Plan) -> Result:
    source = source_windows(pair.data, pair.source, plan)
    model = trained.ready_to_stream(source_model(pair, plan), source)
    return transferred(model, source, unlabelled, test, methods, plan)


def transferred(
    model: Model, source: Windows, unlabelled: Windows, test: Windows, methods: list[str], plan: Plan
) -> Result:
    """The accuracy after each method, and with `none`."""
    corpus = corpus_of(source)
    target, rng = Target(list(unlabelled.values), unlabelled.values), np.random.default_rng(plan.seed)
    networks = {method: rebuild(model).to(plan.device) for method in ("none", *methods)}
    guesses = guess(model, networks["none"], corpus, target, rng)
    for method in methods:
        Tuning(networks[method], corpus, target, guesses.label_ids, rng).run(
            method, Schedule(plan.steps(STEPS)), lambda: None
        )
    before = logits_of(networks["none"], target.inputs).argmax(1)
    for method in methods:
        if not guesses.show_gain(before, logits_of(networks[method], target.inputs).argmax(1)):
            networks[method] = networks["none"]
    return {
        method: 100 * float(np.mean(logits_of(network, test.values).argmax(1) == test.label_ids))
        for method, network in networks.items()
    }


def corpus_of(source: Windows) -> Corpus:
    dataset = Dataset(source.manifest.name, windows=[source.as_cut()])
    return Corpus.of([Source(dataset, source.label_map)], source.manifest)


def source_model(pair: Pair, plan: Plan) -> Model:
    source = source_windows(pair.data, pair.source, plan)
    blank = FIXED_MOUNTING.make_network(corpus_of(source), np.random.default_rng(plan.seed))
    return trained.exported(blank, f"{pair.data}/source-{pair.source}", source, plan)
