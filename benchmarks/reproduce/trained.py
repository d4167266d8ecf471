"""Trained networks on disk, and how the shipped runtime scores them."""

import io
from collections.abc import Sequence

import torch
from torch import nn

from benchmarks.reproduce.jobs import Result, save
from benchmarks.reproduce.plan import Plan
from benchmarks.reproduce.windows import Windows
from edge_har.model.file import Model
from edge_har.recogniser import Recogniser
from edge_har_export.evaluation.replay import replay_windows
from edge_har_export.evaluation.scores import Scores
from edge_har_export.graph import build_model
from edge_har_export.statistics import with_statistics
from edge_har_export.training.class_means import with_class_means


def keep(network: nn.Module, name: str, plan: Plan) -> None:
    """Weight matrices go in half precision, which halves the folder. Every method starts from these."""
    content = io.BytesIO()
    torch.save(
        {key: (t.half() if t.dim() > 1 else t).cpu() for key, t in network.state_dict().items()}, content
    )
    save(plan.folder / "networks" / f"{name}.pt", content.getvalue())


def exported(blank: nn.Module, name: str, source: Windows, plan: Plan) -> Model:
    """The kept network of that name as a model. `blank` is an untrained one of the same shape."""
    blank.load_state_dict(torch.load(plan.folder / "networks" / f"{name}.pt", weights_only=True))
    return build_model(blank, source.manifest, source.values)


def ready_to_stream(model: Model, source: Windows) -> Model:
    model = with_statistics(model, {"full": source.values}, source.label_ids, source.people)
    return with_class_means(model, source.values, source.label_ids)


def scored(recogniser: Recogniser, turns: Sequence[Windows]) -> Result:
    """Means over people, whom one recogniser meets in turn."""
    scores = Scores([replay_windows(recogniser, turn.as_cut(), turn.label_map) for turn in turns])
    return {"accuracy": scores.accuracy, "macro_f1": scores.macro_f1}
