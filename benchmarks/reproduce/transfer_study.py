"""The jobs of the transfer study."""

from collections.abc import Iterator
from functools import partial

from benchmarks.reproduce import transfer_ours, transfer_paper, windows
from benchmarks.reproduce.jobs import Job
from benchmarks.reproduce.transfer_pairs import PLOTTED, pairs

OURS = {"own": transfer_ours.frozen, "stream": transfer_ours.stream, "cluster": transfer_ours.cluster}


def jobs(every_fold: bool) -> Iterator[Job]:
    for pair in pairs(every_fold):
        cut = windows.cutting(pair.data)
        for method in transfer_paper.METHOD_NAMES:
            yield Job(
                f"transfer/{pair.name}/{method}",
                partial(transfer_paper.run, pair, method, pair in PLOTTED),
                cut,
            )
        training = partial(transfer_ours.train_source, pair.data, pair.source)
        source = Job(f"transfer/{pair.data}/source-{pair.source}", training, cut)
        yield from (
            Job(f"transfer/{pair.name}/{name}", partial(work, pair), source) for name, work in OURS.items()
        )
        if pair.size == "large" and pair.fold == 0:
            yield Job(
                f"transfer/{pair.name}/some-activities", partial(transfer_ours.some_activities, pair), source
            )
