"""What `edge-har transfer --model default` does for wearers who show half of the model's classes."""

from benchmarks.accuracy.streams import Group, People, scored
from edge_har.model.file import Model
from edge_har_export.evaluation.scores import Scores
from edge_har_export.evaluation.tables import Table
from edge_har_export.training.corpus import Source
from edge_har_export.transfer.pipeline import transfer

SOURCE = Group("DSADS 1 and 2", "dsads", (1, 2))


def transferred(model: Model, people: People) -> Table:
    source, group = Source(SOURCE.dataset, SOURCE.dataset.default_labels), people.waist
    streams, rows = group.wearings(), []
    tuned = [transfer(source, group.dataset.only([one.person]), start=model).model for one in streams]
    for method in ("frozen", "stream"):
        before = scored(model, streams, method)
        after = Scores(
            [scored(own, [one], method).outcomes[0] for own, one in zip(tuned, streams, strict=True)]
        )
        rows.append(
            [method, f"{before.accuracy:.1f}", f"{after.accuracy:.1f}", f"{after.worst_change(before):+.1f}"]
        )
    return Table(
        f"Transfer from {SOURCE.title} to each of {group.title}", ["", "before", "after", "worst"], rows
    )
