"""`edge-har evaluate`: score a model, or the training recipe, on labelled data."""

import argparse
import json
from contextlib import closing
from itertools import chain
from pathlib import Path

from edge_har.atomic import check_output, write_atomically
from edge_har.cli import data_options
from edge_har.cli.settings import BACKEND_CHOICES
from edge_har.cli.source_options import add_override_arguments
from edge_har.errors import needs_extra
from edge_har.session.settings import DEFAULT_BATCH


def add_arguments(parser: argparse.ArgumentParser) -> None:
    data_options.add_data_arguments(parser)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--model", type=Path, metavar="FILE", help="default: the bundled model")
    which.add_argument(
        "--leave-one-out", action="store_true", help="score each person by a model trained on the others"
    )
    parser.add_argument(
        "--method", action="append", metavar="NAME", help="in place of oftta, such as tent; may be repeated"
    )
    batch = data_options.within(int, 1)
    parser.add_argument("--batch", type=batch, default=DEFAULT_BATCH, help="for batch methods (%(default)s)")
    parser.add_argument("--backend", choices=BACKEND_CHOICES, default="auto")
    parser.add_argument("--json", action="store_true", help="print one JSON object in place of the tables")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a page with pictures")
    data_options.add_training_arguments(parser, "training, for --leave-one-out")
    add_override_arguments(parser)


def main(args: argparse.Namespace) -> int:
    if (choices := data_options.training_choices(args)) and not args.leave_one_out:
        args.usage_error("the training options need --leave-one-out")
    with needs_extra("train", "evaluate"):
        from edge_har.model.file import load_model
        from edge_har_export.datasets import needs_all_units
        from edge_har_export.datasets.label_map import label_map_for, own_labels
        from edge_har_export.evaluation.comparison import compare
        from edge_har_export.evaluation.methods import METHODS, USUAL_METHODS, Options
        from edge_har_export.evaluation.tables import as_text
        from edge_har_export.progress import OnStderr

        if args.report:
            check_output(args.report, "a report")
            from edge_har_export.evaluation.features import feature_map
            from edge_har_export.evaluation.report import report
    methods = ["smoothing", *map(str.lower, args.method), "stream"] if args.method else USUAL_METHODS
    if unknown := set(methods) - set(METHODS):
        args.usage_error(f"there is no method {unknown.pop()!r}; choose from {', '.join(METHODS)}")
    options = Options(args.backend, args.batch, seed=args.seed)
    with closing(OnStderr()) as observer:
        if args.leave_one_out:
            with needs_extra("train", "evaluate"):
                from edge_har_export.training.corpus import Source
                from edge_har_export.training.leave_one_out import leave_one_out
                from edge_har_export.training.plan import Plan
            plan = Plan(seed=args.seed, **choices)
            dataset, given = data_options.load_data(args, plan.takes_all_units)
            label_map = own_labels(dataset, given)
            folds = leave_one_out(Source(dataset, label_map), plan, observer)
        else:
            model = load_model(args.model)
            dataset, given = data_options.load_data(args, needs_all_units(model.manifest.channels))
            folds, label_map = iter([(model, dataset)]), label_map_for(dataset, model.manifest.labels, given)
        first = next(folds)
        comparison = compare(chain([first], folds), label_map, methods, options, observer)
    subject = "leave-one-out" if args.leave_one_out else first[0].manifest.name
    record = {"model": subject, "data": str(args.data), **comparison.as_record()}
    print(json.dumps(record, allow_nan=False) if args.json else as_text(comparison), flush=True)
    if args.report:
        title = f"edge-har: {subject} on {args.data.resolve().name}"
        write_atomically(
            args.report, report(title, comparison, feature_map(*first, label_map, options)).encode()
        )
    return 0
