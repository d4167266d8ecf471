"""How good a model `edge-har train` makes by default, and how fast: `python -m benchmarks.own_model`.

Each person is scored by a model trained on the others, one window at a time, with no smoothing.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from benchmarks.reference_data import reference_path
from edge_har.outputs.looks import text_table
from edge_har.recording import RecordingWriter
from edge_har_export.datasets import load_dataset
from edge_har_export.datasets.dataset import label_runs
from edge_har_export.datasets.hapt import RATE_HZ
from edge_har_export.datasets.label_map import own_labels
from edge_har_export.evaluation.comparison import compare
from edge_har_export.evaluation.methods import Options
from edge_har_export.progress import Observer
from edge_har_export.training.corpus import Source
from edge_har_export.training.leave_one_out import leave_one_out
from edge_har_export.training.plan import Plan

PEOPLE = {"uci-har": (1, 2, 3, 4, 5), "unimib-shar": (1, 2, 3, 5)}
METHODS = ("frozen", "stream")


def accuracy_table(name: str, seeds: int, steps: int | None) -> str:
    dataset = load_dataset(reference_path(f"data/{name}"), PEOPLE[name])
    label_map = own_labels(dataset)
    runs = []
    for seed in range(seeds):
        print(f"{name}: seed {seed}", file=sys.stderr)
        folds = leave_one_out(
            Source(dataset, label_map), Plan(mounting="fixed", seed=seed, steps=steps), Observer()
        )
        runs.append(compare(folds, label_map, METHODS, Options(seed=seed)).headline)
    rows = [
        [
            method,
            f"{fmean(run[method].accuracy for run in runs):.2f}",
            f"{fmean(run[method].macro_f1 for run in runs):.2f}",
            " ".join(f"{run[method].accuracy:.1f}" for run in runs),
            " ".join(f"{fmean(run[method].people[p].accuracy for run in runs):.1f}" for p in dataset.people),
        ]
        for method in METHODS
    ]
    return text_table([name, "accuracy %", "macro-F1 %", "by seed", "by person"], rows)


def training_time(minutes: float, mounting: str, steps: int | None) -> str:
    """Times the whole command on HAPT's six activities, saved as `record` would save them."""
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "recordings"
        written_min = _write_recordings(data, minutes)
        command = [sys.executable, "-m", "edge_har", "train", data, "--out", Path(folder) / "own.ehar"]
        options = ["--mounting", mounting, *(["--steps", str(steps)] if steps else [])]
        before = os.times()
        subprocess.run([*map(str, command), *options], check=True, capture_output=True)
        after = os.times()
    cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
    took_s = after.elapsed - before.elapsed
    return f"{written_min:.0f} min, --mounting {mounting}: {took_s:.0f} s, with {cpu_s:.0f} s of CPU time"


def _write_recordings(folder: Path, minutes: float) -> float:
    hapt = load_dataset(reference_path("data/hapt"), range(6, 16))
    written_min = 0.0
    for recording in hapt.recordings:
        if written_min >= minutes:
            break
        (folder / recording.person).mkdir(parents=True, exist_ok=True)
        writer = RecordingWriter(folder / recording.person / f"{recording.name}.csv")
        for activity, rows in label_runs(recording.labels):
            writer.write(recording.samples[rows], activity if activity in hapt.default_labels else "", True)
        writer.close()
        written_min += sum(map(hapt.default_labels.__contains__, recording.labels)) / RATE_HZ / 60
    return written_min


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=(*PEOPLE, "time"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, help="fewer, for a quick check")
    parser.add_argument("--minutes", type=float, default=60, help="of labelled recordings, for the timing")
    args = parser.parse_args(argv)
    for name in PEOPLE:
        if args.only in (None, name):
            print(accuracy_table(name, args.seeds, args.steps), end="\n\n", flush=True)
    if args.only in (None, "time"):
        for mounting in ("fixed", "any"):
            print(training_time(args.minutes, mounting, args.steps), flush=True)


if __name__ == "__main__":
    main()
