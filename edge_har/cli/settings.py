"""The flags for a run's settings, which several commands share."""

import argparse
from pathlib import Path
from typing import Any, get_args

from edge_har.cli.source_options import add_source_arguments
from edge_har.session.settings import DEFAULT_BATCH, Adaptation, BackendName, Settings

BACKEND_CHOICES = get_args(BackendName)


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
        choices=get_args(Adaptation),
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
    parser.add_argument("--analysers", metavar="NAMES", help="those of other packages, with commas between")
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML; flags override them")

    add = parser.add_argument_group("history").add_argument
    add("--log", metavar="FILE", type=Path, help="append bouts of activity, for `edge-har summary`")

    add = parser.add_argument_group("live page").add_argument
    add(
        "--http",
        metavar="[HOST:]PORT",
        nargs="?",
        const="127.0.0.1:8080",
        help="serve the page, its API and /metrics (default: 127.0.0.1:8080)",
    )
    add(
        "--http-token-file", metavar="FILE", type=Path, help="needed off loopback; or set EDGE_HAR_HTTP_TOKEN"
    )
    add("--http-host", metavar="NAMES", help="other host names that reach the page, with commas between")

    add = parser.add_argument_group("MQTT").add_argument
    add("--mqtt", metavar="URL", help="publish to mqtt[s]://[USER@]HOST[:PORT][/PREFIX]")
    add(
        "--mqtt-name", metavar="NAME", help="this sensor's name in topics (default: unique to board and port)"
    )
    add("--mqtt-password-file", metavar="FILE", type=Path, help="or set EDGE_HAR_MQTT_PASSWORD")
    add("--mqtt-ca-file", metavar="FILE", type=Path, help="trust this authority instead of the system's")
    add("--mqtt-cert-file", metavar="FILE", type=Path, help="a client certificate")
    add("--mqtt-key-file", metavar="FILE", type=Path, help="its key")
    add("--mqtt-discovery-prefix", metavar="PREFIX", help="Home Assistant's (default: homeassistant), or off")


def settings_given(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in Settings.__annotations__}
