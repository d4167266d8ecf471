"""Flags made from the fields of `Settings`."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

from edge_har.cli.source_options import MQTT_LOGIN, add_source_arguments
from edge_har.session.settings import DEFAULT_HTTP, TYPES, BackendName, Settings

BACKEND_CHOICES = get_args(BackendName)
MODEL, PLACE = ("model", "backend", "provider"), ("state_dir", "name")
_ON = (
    "run COMMAND, with no shell, on start:LABEL, end:LABEL, lasted:LABEL,minutes=N, gesture:LABEL, "
    "repetition:LABEL, set:LABEL, rise, sit or state:STATE; may be repeated"
)
_FLAGS = {one.name: one.metadata for one in fields(Settings) if one.metadata}


def add_flags(parser: "argparse._ActionsContainer", *names: str) -> None:
    for name in names:
        choices = get_args(TYPES[name])
        form: dict[str, Any] = {"choices": choices} if choices else {"type": TYPES[name]}
        form |= {"nargs": "?", "const": DEFAULT_HTTP} if name == "http" else {}
        parser.add_argument(f"--{name.replace('_', '-')}", **form, **_FLAGS[name])


def add_mqtt_login(parser: argparse.ArgumentParser) -> None:
    add_flags(parser.add_argument_group("for a sensor on an MQTT topic"), *MQTT_LOGIN)


def add_settings(parser: argparse.ArgumentParser) -> None:
    """All those of a run."""
    add_source_arguments(parser, required=False)
    outputs = [name for name in _FLAGS if name.startswith(("log", "http", "mqtt"))]
    add_flags(parser, *(name for name in _FLAGS if name not in outputs))
    further = parser.add_argument_group("further outputs")
    further.add_argument("--on", nargs=2, action="append", metavar=("EVENT", "COMMAND"), help=_ON)
    add_flags(further, *outputs)
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML; flags override them")


def settings_given(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in TYPES}
