import argparse
import sys
from collections.abc import Iterator
from importlib.util import find_spec

from benchmarks import decoders
from benchmarks.speed import recordings
from edge_har.bench.figures import Figure
from edge_har.bench.processes import isolated
from edge_har.cli import bench
from edge_har.errors import EdgeHarError, needs_extra


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description="Speed and memory.")
    bench.add_arguments(parser)
    parser.add_argument(
        "--compare",
        action=argparse.BooleanOptionalAction,
        default=find_spec("torch") is not None,
        help="add the PyTorch rows (default: where PyTorch is installed)",
    )
    args = parser.parse_args()
    if args.compare:
        with needs_extra("train", "--compare"):
            from benchmarks.speed.compare import compare

    def extend(figures: list[Figure]) -> Iterator[Figure]:
        bench.say("Timing the decoders")
        for name, share in isolated(decoders.core_shares).items():
            yield Figure(
                f"Decoding 921600 baud: {name}", 100 * share, "% core", at_most=100 * decoders.TARGET_SHARE
            )
        bench.say("Timing a day and a week")
        yield from recordings.figures(*(1, 1) if args.quick else (recordings.DAY_LAPS, 2))
        if args.compare:
            bench.say("Timing the OFTTA authors' network, here and in PyTorch")
            yield from compare(figures, budget_s=0.1 if args.quick else 1.0, rounds=1 if args.quick else 2)

    return bench.main(args, extend)


try:
    sys.exit(main())
except EdgeHarError as error:
    sys.exit(str(error))
