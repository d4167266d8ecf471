"""`edge-har export`: a model file from a PyTorch network that was trained elsewhere."""

import argparse
from pathlib import Path

from edge_har.atomic import check_output
from edge_har.cli.data_options import add_selection_arguments, load_data
from edge_har.cli.source_options import add_override_arguments
from edge_har.errors import needs_extra
from edge_har.names import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "factory", metavar="MODULE:FACTORY", help="what makes the network, such as my_net.py:MyNet"
    )
    for flag, metavar, meaning in (
        ("--weights", "FILE", "its state dict, as torch.save wrote it"),
        ("--spec", "FILE.toml", "the rate, window, channels, units, layout and labels that it expects"),
        ("--data", "DATA", "labelled recordings or a public data set, for the class statistics and a check"),
        ("--out", "FILE", "the .ehar file to write"),
    ):
        parser.add_argument(flag, type=Path, metavar=metavar, required=True, help=meaning)
    add_selection_arguments(parser)
    add_override_arguments(parser)


def main(args: argparse.Namespace) -> int:
    check_output(args.out, "a model")
    with needs_extra("train", "export"):
        from edge_har_export.datasets import needs_all_units
        from edge_har_export.own_network import export_network, load_network, read_spec

    spec = read_spec(args.spec)
    network = load_network(args.factory, args.weights, spec.arguments)
    dataset, label_map = load_data(args, needs_all_units(spec.channels))
    print(*export_network(network, spec, dataset, args.out, label_map).sentences(), sep="\n")
    print(printable(f"Wrote {args.out}."))
    return 0
