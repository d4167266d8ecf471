"""Picks the command, and turns failures into one line and an exit code."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper
from typing import NoReturn

from edge_har import __version__
from edge_har.errors import EdgeHarError, UsageError, explain
from edge_har.names import printable

# Each is a module of this package with `add_arguments(parser)` and `main(args) -> int`.
COMMANDS = {
    "run": "show what the wearer is doing, from a sensor or a file",
    "demo": "run on a simulated sensor",
    "probe": "say what a sensor or file is, and whether it is usable",
    "teach": "learn an activity from ten seconds of it",
    "wearer": "list, show, reset, export or import wearer profiles",
    "record": "save a sensor's samples to a file",
    "train": "train a model on your recordings",
    "export": "turn your ONNX or PyTorch network into a model file",
    "evaluate": "score a model on labelled recordings",
    "transfer": "train for a new wearer from their unlabelled recordings",
    "summary": "each day's activity, steps and postures, from logs or recordings",
    "bench": "measure speed and memory on this machine",
    "service": "install or remove the systemd service",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))  # it may quote a file's name


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Parse the arguments, importing only the command that was asked for."""
    parser = _Parser(prog="edge-har", description="Live activity recognition from an IMU.")
    parser.add_argument("--version", action="version", version=f"edge-har {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if argv and argv[0] == name:
            module = import_module(f"edge_har.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(main=module.main, usage_error=command.error)
    return parser.parse_args(argv or ["--help"])


def main(argv: Sequence[str] | None = None) -> int:
    # The runtime's matrices are tiny: a BLAS thread pool would only cost start-up time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # PyTorch's threads would spin while they wait for each other, which crawls on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, TextIOWrapper):  # a label that the locale lacks must not end a command
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = parse(sys.argv[1:] if argv is None else argv)
        code: int = args.main(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 0
    except BrokenPipeError:
        from edge_har.outputs.screen import abandon

        abandon(sys.stdout)
        return 0
    except (EdgeHarError, OSError) as error:
        if isinstance(error, UsageError):
            args.usage_error(str(error))
        print(printable(f"edge-har: {' '.join(explain(error).splitlines())}"), file=sys.stderr)
        return 1
    return code
