"""Trains the bundled model on the public sets whose terms allow it."""

import argparse
import sys
from pathlib import Path

from benchmarks.default_model.training import STEPS, train
from edge_har.errors import EdgeHarError
from edge_har.model.file import DEFAULT_MODEL, save_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=DEFAULT_MODEL)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    try:
        save_model(train({}, args.steps, args.seed), args.out)
    except EdgeHarError as error:
        sys.exit(str(error))
    print(f"Wrote {args.out} ({args.out.stat().st_size:,} bytes).")


main()
