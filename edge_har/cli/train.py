"""`edge-har train`: a model file from labelled recordings."""

import argparse
from pathlib import Path

from edge_har.atomic import check_output
from edge_har.cli import data_options
from edge_har.cli.source_options import add_override_arguments
from edge_har.errors import needs_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="FILE", required=True, help="the .ehar file to write")
    data_options.add_data_arguments(parser)
    data_options.add_training_arguments(parser, "the model")
    add_override_arguments(parser)


def main(args: argparse.Namespace) -> int:
    choices = data_options.training_choices(args)
    check_output(args.out, "a model")
    with needs_extra("train", "train"):
        from edge_har_export.datasets.label_map import own_labels
        from edge_har_export.training.corpus import Source
        from edge_har_export.training.pipeline import train
        from edge_har_export.training.plan import Plan
        from edge_har_export.training.summary import summary

    plan = Plan(name=args.out.stem, seed=args.seed, **choices)
    dataset, given = data_options.load_data(args, plan.takes_all_units)
    with data_options.making_a_model() as observer:
        trained = train([Source(dataset, own_labels(dataset, given))], plan, observer)
    data_options.write_model(trained.model, args.out, lambda: summary(trained))
    return 0
