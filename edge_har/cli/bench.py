"""`edge-har bench`: speed and memory on this machine."""

import argparse
import json
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from edge_har.cli.settings import add_flags
from edge_har.names import printable

if TYPE_CHECKING:
    from edge_har.bench.figures import Figure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, "model", "provider")
    parser.add_argument("--quick", action="store_true", help="take rough figures, in a few seconds")
    parser.add_argument("--json", action="store_true", help="print one JSON object instead of a table")


def main(
    args: argparse.Namespace, extend: Callable[[list["Figure"]], Iterable["Figure"]] = lambda _: ()
) -> int:
    """`extend` sees the figures, and may add more."""
    from edge_har.bench.figures import table
    from edge_har.bench.machine import describe_machine
    from edge_har.bench.suite import FULL, QUICK, Suite

    suite = Suite(args.model, args.provider, QUICK if args.quick else FULL, say)
    figures = suite.figures()
    figures += list(extend(figures))
    machine = describe_machine()  # last, since heat and throttling build up
    if args.json:
        records = [figure.as_record() for figure in figures]
        print(json.dumps({"machine": machine, "model": suite.manifest.name, "figures": records}))
    else:
        facts = machine | {"model": printable(suite.manifest.name)}
        print("; ".join(f"{name}: {fact}" for name, fact in facts.items()), table(figures), sep="\n\n")
    return 0


def say(doing: str) -> None:
    print(f"{doing}...", file=sys.stderr, flush=True)
