"""Scores a model on held-out data, and chooses its adaptation settings there."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from edge_har.adapt.settings import CAUTIOUS, knowledge_of
from edge_har.model.file import Model
from edge_har_export.datasets.dataset import Dataset
from edge_har_export.evaluation.methods import Options
from edge_har_export.evaluation.protocol import outcomes
from edge_har_export.evaluation.scores import Scores
from edge_har_export.training.corpus import Source

# What is tried. The first stands unless another is clearly better, and the last adapts nothing.
FOR_SUPPORT_SET: list[dict[str, float]] = [
    {"edtn_strength": 0.0},
    {"edtn_strength": 0.0, "rivalry": 0.0},
    {"edtn_strength": 0.0, "support_weight": 0.0, "own_weight": 1.3},
]
FOR_CLASS_MEANS: list[dict[str, float]] = [
    {"edtn_strength": 0.0},
    {"edtn_strength": 0.0, "means_weight": 0.0, "support_weight": 0.0},
]
WITH_EDTN = {"edtn_strength": 1.0}
STEPS = 4 + len(FOR_CLASS_MEANS)  # how often, at most, `validate` reports progress
_CHANGED_GAIN = 1.4
_MARGIN = 0.3  # points by which other settings must beat the usual ones, since less is noise
_FEW_PEOPLE_MARGIN = 2.0  # a model with class means is validated on few people, or on its own


@dataclass(frozen=True)
class Validation:
    people: list[str]  # as a manifest names them
    flatters: bool  # these people were trained on too, though not on these stretches
    frozen: Scores
    stream: Scores  # with `settings`, which were chosen on this same data
    settings: dict[str, float]


def validate(
    model: Model, held_out: Sequence[Source], seed: int, on_step: Callable[[], None]
) -> Validation | None:
    """None if no held-out bout is long enough to score."""

    def scores(
        method: str, settings: Mapping[str, float] | None = None, sources: Sequence[Source] = held_out
    ) -> Scores:
        results = [
            replace(outcome, person=source.dataset.key(outcome.person))
            for source in sources
            for outcome in outcomes(
                model, source.dataset, method, Options(settings=settings, seed=seed), source.label_map
            )
        ]
        on_step()
        return Scores(results)

    frozen = scores("frozen")
    if not frozen.people:
        return None
    candidates, margin = {
        "class means": (FOR_CLASS_MEANS, _FEW_PEOPLE_MARGIN),
        "many wearers": (FOR_SUPPORT_SET, _MARGIN),
        "few wearers": ([CAUTIOUS], 0.0),
    }[knowledge_of(model)]
    tried = ((scores("stream", settings), settings) for settings in candidates)
    stream, settings = max(tried, key=lambda pair: pair[0].accuracy + margin * (pair[1] is candidates[0]))
    # With any orientation a class has many forms, and EDTN takes the wearer's form for a change of sensor.
    if settings is FOR_CLASS_MEANS[0] and model.manifest.front_end == "raw":
        changed = [replace(source, dataset=_amplified(source.dataset)) for source in held_out]
        on, off = (scores("stream", one, changed).accuracy for one in (WITH_EDTN, settings))
        if on > off + margin and (as_is := scores("stream", WITH_EDTN)).accuracy > stream.accuracy - _MARGIN:
            stream, settings = as_is, WITH_EDTN
    flatters = any(person in model.manifest.trained_on for person in frozen.people)
    return Validation(list(frozen.people), flatters, frozen, stream, dict(settings))


def _amplified(dataset: Dataset) -> Dataset:
    return replace(
        dataset,
        recordings=[
            replace(one, samples=replace(one.samples, values=one.samples.values * _CHANGED_GAIN))
            for one in dataset.recordings
        ],
        windows=[replace(cut, values=cut.values * _CHANGED_GAIN) for cut in dataset.windows],
    )
