"""The settings of a run, which `run` and `service install` take as flags or from a TOML file."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from edge_har.cli.output_options import add_output_arguments
from edge_har.cli.source_options import add_source_arguments

if TYPE_CHECKING:
    from edge_har.recogniser import Recogniser

BACKEND_CHOICES = ("auto", "onnx", "tflite")  # spelt out, as `model.backends` would load numpy
DEFAULT_BATCH = 180


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument("--model", type=Path, metavar="FILE", help="a .ehar file (default: the bundled model)")
    group.add_argument("--backend", choices=BACKEND_CHOICES, help="the runtime (default: auto)")
    group.add_argument("--provider", metavar="NAME", help="an onnxruntime provider, such as CUDA or TensorRT")


def add_place_arguments(parser: argparse.ArgumentParser) -> None:
    """Which profiles, and which running edge-har."""
    parser.add_argument(
        "--state-dir", type=Path, metavar="DIR", help="where profiles are (default: ~/.local/state/edge-har)"
    )
    parser.add_argument("--name", help="the name of this sensor's run or service, where there are several")


def add_settings(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser, required=False)
    add_model_arguments(parser)
    group = parser.add_argument_group("adaptation")
    group.add_argument(
        "--adapt",
        choices=("stream", "oftta", "off"),
        help="stream suits live use (default); oftta is the published batch method; off is the network alone",
    )
    group.add_argument(
        "--batch", type=int, metavar="N", help=f"windows in a batch of oftta (default: {DEFAULT_BATCH})"
    )
    group.add_argument(
        "--wearer",
        metavar="NAME",
        help="the profile to resume and save (default: the current wearer; none for a file)",
    )
    add_place_arguments(parser)
    add_output_arguments(parser)


def add_config_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML; flags override them")


def default_settings() -> dict[str, object]:
    parser = argparse.ArgumentParser()
    add_settings(parser)
    return vars(parser.parse_args([]))


def settle(args: argparse.Namespace) -> None:
    """Fill in from `--config` what the flags left open, and check the whole."""
    if args.config:
        from edge_har.service.config import read_config

        defaults = default_settings()
        overridden = ("device", "file") if args.device or args.file else ()
        for name, value in read_config(args.config, add_settings).items():
            if name not in overridden and getattr(args, name) == defaults[name]:
                setattr(args, name, value)
    if not (args.device or args.file):
        args.usage_error("name a sensor with --device (a port, or auto), or a recording with --file")
    if args.batch is not None and (args.adapt != "oftta" or args.batch < 1):
        args.usage_error("--batch is a number from 1 up, and goes with --adapt oftta")


def open_recogniser(
    args: argparse.Namespace, adapt: Literal["stream", "oftta", "off"] = "stream", batch: int = DEFAULT_BATCH
) -> "Recogniser":
    from edge_har.recogniser import Recogniser

    backend = args.backend or "auto"
    return Recogniser(args.model, adapt=adapt, backend=backend, provider=args.provider, batch=batch)
