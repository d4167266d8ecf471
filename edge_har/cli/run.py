"""`edge-har run`: what the wearer is doing, from a sensor or a file."""

import argparse
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from edge_har.cli.settings import add_settings, settings_given

if TYPE_CHECKING:
    from edge_har.outputs import Output
    from edge_har.session.loop import Session


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser)
    parser.add_argument(
        "--json", action="store_true", help="write JSON lines, even to a terminal or the journal"
    )


def main(args: argparse.Namespace) -> int:
    from edge_har.outputs.screen import warn
    from edge_har.outputs.stdout import Losses
    from edge_har.service.systemd import Notifier
    from edge_har.session.opening import open_run

    def title() -> str:
        return f"edge-har, wearer {session.wearers.current}" if session.wearers else "edge-har"

    systemd = os.environ.get("NOTIFY_SOCKET")
    with open_run(args.config, patient=bool(systemd), **settings_given(args)) as session:
        if not systemd:  # its journal has the statuses
            session.add(Losses())
        session.add(standard_output(session, title, args.json))
        if systemd:
            session.add(Notifier(systemd))
        session.run()
    for warning in session.source.warnings:
        warn(f"{session.source.info.name}: {warning}")
    return 0


def standard_output(session: "Session", title: Callable[[], str], as_json: bool = False) -> "Output":
    from edge_har.outputs.screen import can_redraw
    from edge_har.outputs.stdout import JsonLines, Terminal
    from edge_har.service.systemd import Journal, is_journal

    if not as_json and is_journal(sys.stdout):
        return Journal(sys.stdout)
    if as_json or not can_redraw(sys.stdout):
        return JsonLines(sys.stdout, session.source.live)
    return Terminal(sys.stdout, title, lambda: session.source.info.describe())
