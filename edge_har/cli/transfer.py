"""`edge-har transfer`: a model file for a new wearer, from their unlabelled recordings."""

import argparse
from pathlib import Path

from edge_har.atomic import check_output
from edge_har.cli import data_options
from edge_har.cli.source_options import add_override_arguments, overrides
from edge_har.errors import needs_extra

METHODS = ("cluster", "mmd", "dann", "wd", "cmmd")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target", type=Path, metavar="DIR", required=True, help="the new wearer's recordings"
    )
    parser.add_argument("--target-person", metavar="WHO", help="if DIR holds several people")
    parser.add_argument("--out", type=Path, metavar="FILE", required=True, help="the .ehar file to write")
    parser.add_argument(
        "--method", choices=METHODS, default="cluster", help="default: cluster, the most accurate"
    )
    parser.add_argument(
        "--model", metavar="FILE", help="start from this model, or `default` for the bundled one"
    )
    parser.add_argument(
        "--network", choices=("own", "paper"), default="own", help="without --model; default: own"
    )
    data_options.add_data_arguments(parser)
    data_options.add_training_arguments(parser, "the model, if there is no --model")
    add_override_arguments(parser)


def main(args: argparse.Namespace) -> int:
    choices = data_options.training_choices(args)
    if args.model and (args.network == "paper" or choices.keys() - {"steps"}):
        args.usage_error("--model keeps that model's network and input")
    if args.network == "paper" and (args.from_default or args.mounting == "any"):
        args.usage_error("--network paper trains from scratch, for a fixed mounting")
    check_output(args.out, "a model")
    with needs_extra("train", "transfer"):
        from edge_har.model.file import load_model
        from edge_har_export.training.plan import Plan
        from edge_har_export.transfer.pipeline import PAPER_NETWORK, transfer
        from edge_har_export.transfer.reading import Folders

    if args.network == "paper":
        choices |= {"recipe": PAPER_NETWORK, "mounting": "fixed"}
    plan = Plan(name=args.out.stem, seed=args.seed, **choices)
    start = load_model(None if args.model == "default" else args.model) if args.model else None
    folders = Folders(
        args.data, data_options.chosen_people(args), args.label_map, args.target, args.target_person
    )
    source, wearer = folders.read(start, plan, overrides(args))
    with data_options.making_a_model() as observer:
        result = transfer(source, wearer, args.method, start, plan, observer)
    data_options.write_model(result.model, args.out, result.summary)
    return 0
