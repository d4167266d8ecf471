"""Reruns both papers' studies and writes tables and figures. Run it again to go on after an interruption."""

import argparse
import os
import signal
import sys
from pathlib import Path

from benchmarks.reproduce import (
    leg_study,
    oftta_report,
    oftta_study,
    stream_study,
    transfer_report,
    transfer_study,
)
from benchmarks.reproduce.jobs import matches, result_path, run_jobs, save
from benchmarks.reproduce.plan import Plan
from edge_har.cli.data_options import within
from edge_har.errors import EdgeHarError
from edge_har_export.training.fit import best_device


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="make reproduce", description=__doc__)
    parser.add_argument(
        "--published", action="store_true", help="the papers' networks and schedules, for a GPU"
    )
    parser.add_argument("--only", nargs="+", default=["*"], metavar="JOBS", help="such as 'oftta/*'")
    parser.add_argument("--skip", nargs="+", default=[], metavar="JOBS", help="such as '*/tast'")
    parser.add_argument("--seed", type=within(int, 0), default=0)
    parser.add_argument("--most-steps", type=within(int, 1), help="cut every training short, as a trial")
    parser.add_argument("--workers", type=within(int, 1), default=min(os.cpu_count() or 1, 4))
    parser.add_argument("--device", default=best_device(), help="where PyTorch runs (default: %(default)s)")
    parser.add_argument("--out", type=Path, default=Path("results"), metavar="FOLDER")
    args = parser.parse_args(argv)

    # Each plan has its own folder, so that a resumed run never mixes two.
    name = f"{'published' if args.published else 'compact'}-seed-{args.seed}"
    folder = args.out / (f"{name}-{args.most_steps}-steps" if args.most_steps else name)
    plan = Plan(folder, args.published, args.device, args.seed, args.most_steps)
    everything = [
        *oftta_study.jobs(),
        *transfer_study.jobs(every_fold=plan.published),
        *stream_study.jobs(),
        *leg_study.jobs(),
    ]
    run_jobs(
        [j for j in everything if matches(j, args.only) and not matches(j, args.skip)], plan, args.workers
    )

    left = sum(not result_path(plan, job.name).exists() for job in everything)
    note = [f"**Incomplete: {left} jobs have not run.**\n"] if left else []
    folder.mkdir(parents=True, exist_ok=True)
    reports = {
        "oftta": oftta_report.report,
        "transfer": transfer_report.report,
        "stream": stream_study.report,
        "leg": leg_study.report,
    }
    for study, report in reports.items():
        save(folder / f"{study}.md", "\n".join([*note, *report(plan)]).encode())
        print(f"Wrote {folder / study}.md")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except EdgeHarError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped. Run it again to go on from here.")
