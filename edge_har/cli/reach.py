"""Where `teach`, `wearer` and `record` do their work: in a running edge-har if there is one, else here."""

import argparse

from edge_har.errors import EdgeHarError
from edge_har.sensors.named import places_of
from edge_har.sensors.source import Source
from edge_har.service.places import same_device
from edge_har.session.control import Running, find_running
from edge_har.session.lesson import said_in
from edge_har.session.settings import Settings
from edge_har.session.wearers import Wearers


def choose_running(args: argparse.Namespace, needs_sensor: bool) -> Running | None:
    """The process that `--name` or `--device` points to, or the only one there is."""
    runs = find_running(args.state_dir)
    device = getattr(args, "device", None)
    if args.name:
        runs = [run for run in runs if run.name == args.name]
        if not runs:
            raise EdgeHarError(
                f"No edge-har named {args.name} is running for this user. "
                "`systemctl list-units 'edge-har@*'` lists the services."
            )
    elif device not in (None, "auto"):
        runs = [run for run in runs if any(same_device(a, b) for a in places_of(device) for b in run.devices)]
    # Runs that share a state directory share their profiles, so for those any of them will do.
    if len({run.socket_path if needs_sensor else run.state_dir for run in runs}) > 1:
        choices = (f"--name {run.name}" if run.name else _flag_for(run, needs_sensor) for run in runs)
        raise EdgeHarError(f"Several edge-har processes are running. Add one of: {', '.join(choices)}.")
    return runs[0] if runs else None


def open_own(args: argparse.Namespace) -> Source:
    """The sensor, when no run holds it."""
    if not args.device:
        or_file = ", or a recording with --file" if "file" in args else ""
        args.usage_error(f"no edge-har is running, so name a sensor with --device (a port, or auto){or_file}")
    return Settings.of(args).open_source()


def ask(args: argparse.Namespace, running: Running | None, do: str, **details: object) -> str:
    """Have a `Wearers` action done, and return what it said."""
    asked = running or Wearers(Settings.of(args))
    return said_in(asked.answer({"do": do, "wearer": args.wearer, **details}))


def _flag_for(run: Running, needs_sensor: bool) -> str:
    return f"--device {run.devices[0]}" if needs_sensor else f"--state-dir {run.state_dir}"
