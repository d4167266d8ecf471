"""What `train` says when it is done."""

from edge_har.outputs.looks import text_table
from edge_har_export.evaluation.scores import name_of
from edge_har_export.training.pipeline import Trained


def summary(trained: Trained) -> str:
    checked, seconds = trained.validation, trained.seconds
    if checked is None:
        rows = [[label, f"{seconds[label]:.0f}"] for label in seconds]
        return f"{text_table(['class', 'seconds'], rows)}\n\nNot validated: too little data to hold any out."
    pooled = checked.stream.pooled
    rows = [
        [label, f"{seconds[label]:.0f}", f"{pooled.recall((label,)):.1f}" if pooled.total((label,)) else "-"]
        for label in seconds
    ]
    people = ", ".join(person.removeprefix("recordings/") for person in checked.people)
    figures = f"{checked.frozen.accuracy:.1f}% frozen, {checked.stream.accuracy:.1f}% adapting"
    if left_out := checked.stream.left_out(seconds):
        figures += f", leaving out {', '.join(left_out)} (no held-out bout is long enough)"
    verdict = (
        f"Accuracy on held-out stretches of {people}: {figures}.\n"
        "This is too high, since training saw the same wearer. Record another person for a fair figure."
        if checked.flatters
        else f"Accuracy on held-out people ({people}): {figures}."
    )
    events = [
        [name_of(truth), *map(str, one), f"{one.f1:.1f}"] for truth, one in checked.stream.events.items()
    ]
    tables = [text_table(["class", "seconds", "held-out recall %"], rows)]
    tables += (
        [text_table(["brief class", "held-out events", "found", "false", "event F1 %"], events)]
        if events
        else []
    )
    return "\n\n".join([*tables, verdict])
