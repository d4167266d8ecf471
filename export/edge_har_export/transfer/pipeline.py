"""From labelled people and a new wearer's unlabelled recordings to a model for that wearer."""

from dataclasses import dataclass, replace

import numpy as np

from edge_har.adapt.settings import knowledge_of
from edge_har.arrays import Ints
from edge_har.errors import EdgeHarError
from edge_har.model.file import Model
from edge_har.outputs.looks import text_table
from edge_har.teaching.body import is_inverted
from edge_har_export.datasets.dataset import Dataset
from edge_har_export.graph import build_model, rebuild
from edge_har_export.networks.transfer import paper
from edge_har_export.progress import Observer
from edge_har_export.training.corpus import Corpus, Source
from edge_har_export.training.finishing import finished
from edge_har_export.training.fit import best_device, repeatable
from edge_har_export.training.layout import manifest_for
from edge_har_export.training.pipeline import train
from edge_har_export.training.plan import Plan
from edge_har_export.training.recipe import FIXED_MOUNTING
from edge_har_export.transfer.schedule import Schedule
from edge_har_export.transfer.target import Target, check_fit
from edge_har_export.transfer.tuning import STEPS, Tuning, guess, logits_of

PAPER_NETWORK = replace(
    FIXED_MOUNTING,
    make_network=lambda corpus, rng: paper(len(corpus.manifest.labels), corpus.plain_windows(512, rng)[0]),
    learning_rate=1e-3,
)


@dataclass(frozen=True)
class Transferred:
    """With no labels there is no accuracy to give: only what the target's windows are taken for."""

    model: Model
    before: Ints  # a label id for each window
    after: Ints

    def summary(self) -> str:
        unchanged = np.array_equal(self.before, self.after)
        verdict = "Tuning showed no gain, so this is the starting model.\n" if unchanged else ""
        rows = [
            [label, *(f"{np.mean(ids == number):.0%}" for ids in (self.before, self.after))]
            for number, label in enumerate(self.model.manifest.labels)
        ]
        return (
            f"{verdict}The target's {len(self.after)} windows, as the model labels them. Check that against "
            f"what the wearer did.\n{text_table(['class', 'before', 'after'], rows)}"
        )


def transfer(
    source: Source,
    wearer: Dataset,
    method: str = "cluster",
    start: Model | None = None,
    plan: Plan | None = None,
    observer: Observer | None = None,
) -> Transferred:
    """Tune `start` to `wearer`, whose labels are never looked at. Without `start`, train one by `plan`."""
    plan, observer = plan or Plan(), observer or Observer()
    # The target is cut first, so that a fault in it shows before the long work.
    target = Target.of(wearer, start.manifest if start else manifest_for([source], ("?", *plan.roles), plan))
    start = start or train([source], plan, observer).model
    if "ups" in start.arrays and np.mean([is_inverted(w, start.arrays["ups"]) for w in target.values]) > 0.5:
        raise EdgeHarError(
            "Gravity points the opposite way in the target: the sensor was upside down, or has the iOS sign. "
            "Record it as the source was worn, or use --mounting any."
        )
    corpus = _corpus(source, wearer, start, plan)
    network = rebuild(start).to(plan.device or best_device())
    before = logits_of(network, target.inputs).argmax(1)
    rng, schedule = np.random.default_rng(plan.seed), Schedule(plan.steps or STEPS)
    on_step = observer.stage(f"Transfer by {method}", schedule.steps)
    knows_many = knowledge_of(start) == "many wearers"
    with repeatable(plan.seed):
        guesses = guess(start, network, corpus, target, rng)
        Tuning(network, corpus, target, guesses.label_ids, rng, knows_many).run(method, schedule, on_step)
    after = logits_of(network, target.inputs).argmax(1)
    if not guesses.show_gain(before, after):
        return Transferred(replace(start, manifest=replace(start.manifest, name=plan.name)), before, before)
    if knows_many:
        # Its statistics tell what is novel, and come from more wearers than this source has.
        tuned = build_model(network, corpus.manifest, target.inputs)
        return Transferred(replace(tuned, arrays=start.arrays | tuned.arrays), before, after)
    return Transferred(finished(network, _joined(corpus, target, after), plan.seed), before, after)


def _corpus(source: Source, wearer: Dataset, start: Model, plan: Plan) -> Corpus:
    old, datasets = start.manifest, (source.dataset, wearer)
    check_fit(source.dataset, old, "source")
    people = [dataset.key(person) for dataset in datasets for person in dataset.people]
    manifest = replace(
        old,
        name=plan.name,
        credits=tuple(dict.fromkeys([*old.credits, *(d.credit for d in datasets if d.credit)])),
        trained_on=tuple(dict.fromkeys([*old.trained_on, *people])),
    )
    corpus = Corpus.of([source], manifest)
    if np.count_nonzero(list(corpus.seconds().values())) < 2:
        raise EdgeHarError(
            f"The source shows fewer than two of the model's classes ({', '.join(old.labels)}). "
            "Map its activities to them with --label-map."
        )
    return corpus


def _joined(corpus: Corpus, target: Target, label_ids: Ints) -> Corpus:
    """The source and the target in equal parts, so that live adaptation starts from this wearer."""
    classes = len(corpus.manifest.labels)
    return replace(
        corpus,
        stretches=[*corpus.stretches, *target.values],
        targets=np.concatenate([corpus.targets, np.eye(classes, dtype=bool)[label_ids]]),
        wearer_ids=np.append(corpus.wearer_ids, np.full(len(label_ids), corpus.wearer_ids.max() + 1)),
        chances=np.append(corpus.chances, 1 / (classes * np.bincount(label_ids)[label_ids])),
    )
