"""`edge-har demo`: a simulated IMU on a pseudo-terminal, through the same path as `run`."""

import argparse
import signal
import sys

from edge_har.outputs.screen import can_redraw, warn

BOUTS = (("still", 8), ("walking", 13), ("running", 12), ("jumping", 11), ("cycling", 13), ("still", 7))
MAX_SPEED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--speed", type=float, default=1.0, metavar="N", help=f"play N times faster, up to {MAX_SPEED}"
    )
    parser.add_argument(
        "--port-only",
        action="store_true",
        help="print the simulated sensor's port and keep it going until Ctrl-C, to try other commands on it",
    )


def main(args: argparse.Namespace) -> int:
    if not 1 <= args.speed <= MAX_SPEED:
        args.usage_error(f"--speed must be from 1 to {MAX_SPEED}")
    from edge_har.cli.run import standard_output
    from edge_har.recogniser import Recogniser
    from edge_har.sensors import open_sensor
    from edge_har.sensors.simulator.port import SimulatedPort
    from edge_har.session.loop import Session

    def narrate(activity: str) -> None:
        if args.port_only or not can_redraw(sys.stdout):  # otherwise the display's title says it
            warn(_caption(activity))

    port = SimulatedPort(BOUTS, narrate, args.speed)
    if args.port_only:
        with port:
            print(port.path, flush=True)
            signal.pause()
        return 0
    # A closed port keeps nothing, so the wearer only starts afterwards.
    with Session(open_sensor(port.path), Recogniser()) as session, port:
        session.add(standard_output(session, lambda: f"edge-har demo: {_caption(port.activity)}"))
        session.run(sum(seconds for _, seconds in BOUTS))
    return 0


def _caption(activity: str) -> str:
    return f"simulated sensor in a trouser pocket; the wearer is {activity}"
