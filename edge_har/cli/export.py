"""`edge-har export`: a model file from a network that was trained elsewhere."""

import argparse
from pathlib import Path

from edge_har.atomic import check_output
from edge_har.cli.data_options import add_selection_arguments, load_data
from edge_har.cli.source_options import add_override_arguments
from edge_har.errors import needs_extra
from edge_har.names import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "network",
        metavar="NETWORK",
        help="an ONNX or TorchScript file, or PyTorch code, as in my_net.py:MyNet",
    )
    parser.add_argument("--weights", type=Path, metavar="FILE", help="for PyTorch code: its saved weights")
    for flag, metavar, meaning in (
        ("--spec", "FILE.toml", "the rate, window, channels, units, layout and labels that it expects"),
        ("--data", "DATA", "labelled recordings or a public data set, for the class statistics and a check"),
        ("--out", "FILE", "the .ehar file to write"),
    ):
        parser.add_argument(flag, type=Path, metavar=metavar, required=True, help=meaning)
    add_selection_arguments(parser)
    add_override_arguments(parser)


def main(args: argparse.Namespace) -> int:
    if not args.weights and ":" in args.network and not Path(args.network).exists():
        args.usage_error("MODULE:FACTORY needs --weights")
    if args.weights and args.network.lower().endswith(".onnx"):
        args.usage_error("an ONNX file holds its own weights, so leave out --weights")
    check_output(args.out, "a model")
    with needs_extra("export", "export"):
        from edge_har_export.datasets import needs_all_units
        from edge_har_export.own_network import export_network, load_network, read_spec

    spec = read_spec(args.spec)
    network = load_network(args.network, args.weights, spec.arguments) if args.weights else args.network
    dataset, label_map = load_data(args, needs_all_units(spec.channels))
    print(*export_network(network, spec, dataset, args.out, label_map).sentences(), sep="\n")
    print(printable(f"Wrote {args.out}."))
    return 0
