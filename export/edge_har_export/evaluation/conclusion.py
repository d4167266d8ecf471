"""What a comparison comes to, in sentences for someone who has not met its methods."""

from collections.abc import Mapping

from edge_har_export.evaluation.scores import Scores, name_of

_METHODS = {
    "frozen": "The network alone, with no adaptation.",
    "smoothing": "The network, with its labels smoothed over time.",
    "oftta": "The published method of adaptation, which waits for a batch of windows.",
    "stream": "Live adaptation to the wearer, with smoothing. It is what edge-har run does.",
    "two-pass": "Live adaptation again, from what it learnt in a first pass over the whole stream.",
}


def explain_method(name: str) -> str:
    return _METHODS.get(name, "A published baseline, which answers a batch of windows at a time.")


def conclusion(methods: Mapping[str, Scores]) -> list[str]:
    """About the method that users will run, or else the last that was scored."""
    name = "stream" if "stream" in methods else list(methods)[-1]
    scores, frozen = methods[name], methods["frozen"]
    people, pooled = scores.people, scores.pooled
    whom = f"on average over {len(people)} people" if len(people) > 1 else f"for {next(iter(people))}"
    against = "" if name == "frozen" else f", against {frozen.accuracy:.1f}% for the network alone"
    said = [f"With {name}, {scores.accuracy:.1f}% of the labels are right {whom}{against}."]
    if scores.accuracy == 100:
        return said
    if len(people) > 1:
        person = min(people, key=lambda one: people[one].accuracy)
        said.append(f"The weakest person is {person}, at {people[person].accuracy:.1f}%.")
    truth = min(pooled.truths, key=pooled.recall)
    mistakes = {
        label: n for (actual, label), n in pooled.counts.items() if actual == truth and label not in truth
    }
    mistake = max(mistakes, key=mistakes.__getitem__) or "no label at all"
    said.append(
        f"The weakest class is {name_of(truth)}: {pooled.recall(truth):.1f}% of it is found, "
        f"and its commonest wrong answer is {mistake}."
    )
    return said
