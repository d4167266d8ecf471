"""The flags that say where samples come from, shared by every command that reads some."""

import argparse
import shlex
from typing import TYPE_CHECKING

from edge_har.errors import UsageError
from edge_har.sensors import Hints
from edge_har.session.settings import Settings, places

if TYPE_CHECKING:
    from edge_har.sensors.source import Source

_OVERRIDES = ("baud", *(name.removesuffix("_hz") for name in Hints.__annotations__))
MQTT_LOGIN = ("mqtt_password_file", "mqtt_ca_file", "mqtt_cert_file", "mqtt_key_file")


class _Each(argparse.Action):
    """One device or file, or else a tuple of NAME=PLACE."""

    def __call__(
        self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: object, flag: object = None
    ) -> None:
        earlier = getattr(args, self.dest, None)
        given = earlier if isinstance(earlier, tuple) else [] if earlier is None else [earlier]
        try:
            setattr(args, self.dest, places(self.dest, [*given, value]))
        except UsageError as error:
            parser.error(f"{flag} is given twice, and {error}" if given else str(error))


def add_source_arguments(parser: argparse.ArgumentParser, file: bool = True, required: bool = True) -> None:
    where = parser.add_mutually_exclusive_group(required=required)
    where.add_argument(
        "--device",
        action=_Each,
        metavar="[NAME=]PORT",
        help="a serial port, auto, - (stdin), i2c:BUS, ble://NAME, phyphox://HOST, mqtt://HOST/TOPIC, or "
        "udp, tcp or http://0.0.0.0:PORT to listen there; again for each further sensor",
    )
    if file:
        where.add_argument(
            "--file",
            action=_Each,
            metavar="[NAME=]PATH",
            help="recording, capture, logger's file, or export folder or zip",
        )
    parser.add_argument("--baud", type=int, help="found by listening unless given")
    add_override_arguments(parser)


def add_override_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("overrides", "All of these are detected unless given.")
    group.add_argument("--sensor", metavar="NAME", help="which one to read, where the input holds several")
    group.add_argument("--format", metavar="NAME", help="text, witmotion-11, xsens and so on")
    group.add_argument("--columns", metavar="NAMES", help="such as t,ax,ay,az,gx,gy,gz; _ skips one")
    group.add_argument("--rate", type=float, metavar="HZ", help="needed for a file that holds no time")
    group.add_argument("--acc-unit", metavar="UNIT", help="m/s2, g, mg, or counts such as 8192/g")
    group.add_argument("--gyro-unit", metavar="UNIT", help="rad/s, deg/s, or counts such as 131/dps")
    group.add_argument("--start-time", metavar="TIME", help="dates a file that has none: 2027-01-31T09:00")
    group.add_argument("--time-unit", choices=("s", "ms", "us", "ns"))
    group.add_argument(
        "--acc-sign", choices=("keep", "flip"), help="iOS gives acceleration the opposite sign"
    )


def overrides(args: argparse.Namespace) -> Hints:
    return Settings.of(args).hints()


def open_source(args: argparse.Namespace) -> "Source":
    return Settings.of(args).open_source()


def run_command(args: argparse.Namespace) -> str:
    """The `run` command for the same source and overrides."""
    given = {name: getattr(args, name) for name in ("device", "file", *_OVERRIDES, *MQTT_LOGIN)}
    words = ["edge-har", "run"]
    for name, values in given.items():
        for value in values if isinstance(values, tuple) else [] if values is None else [values]:
            flag, text = f"--{name.replace('_', '-')}", f"{value:g}" if name == "rate" else str(value)
            words += [f"{flag}={text}"] if text.startswith("-") and text != "-" else [flag, text]
    return shlex.join(words)
