"""The jobs of the transfer study."""

from collections.abc import Iterator
from functools import partial

from benchmarks.reproduce import transfer_ours, transfer_paper, windows
from benchmarks.reproduce.jobs import Job, Result, results
from benchmarks.reproduce.plan import Plan
from benchmarks.reproduce.transfer_pairs import pairs
from edge_har_export.transfer.losses import ALIGNMENTS

OURS = {"own": transfer_ours.frozen, "stream": transfer_ours.stream, "cluster": transfer_ours.cluster}


def jobs(every_fold: bool) -> Iterator[Job]:
    everything = pairs(every_fold)
    for pair in everything:
        cut = windows.cutting(pair.data)
        alike = [other for other in everything if (other.data, other.source) == (pair.data, pair.source)]
        shared = Job(
            f"transfer/{pair.data}/only-source-{pair.source}",
            partial(transfer_paper.run_together, alike, "only-source"),
            cut,
        )
        yield Job(f"transfer/{pair.name}/only-source", partial(_share_of, shared.name, pair.name), shared)
        for method in ALIGNMENTS:
            yield Job(f"transfer/{pair.name}/{method}", partial(transfer_paper.run, pair, method), cut)
        training = partial(transfer_ours.train_source, pair.data, pair.source)
        source = Job(f"transfer/{pair.data}/source-{pair.source}", training, cut)
        yield from (
            Job(f"transfer/{pair.name}/{name}", partial(work, pair), source) for name, work in OURS.items()
        )
        if pair.size == "large" and pair.fold == 0:
            yield Job(
                f"transfer/{pair.name}/some-activities", partial(transfer_ours.some_activities, pair), source
            )


def _share_of(job: str, key: str, plan: Plan) -> Result:
    return dict(results(plan, job)[0][key])
