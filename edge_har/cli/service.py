"""`edge-har service`: install or remove the systemd service."""

import argparse
import sys

from edge_har.cli.settings import add_settings, settings_given
from edge_har.errors import EdgeHarError
from edge_har.names import printable
from edge_har.sensors.named import places_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    install = actions.add_parser(
        "install",
        help="run at every boot",
        description="Write, enable and start a service with the settings of `run`. "
        "The profiles in --state-dir, or your own, are copied to it.",
    )
    install.add_argument("--print", action="store_true", help="only show the unit and its settings")
    add_settings(install)
    uninstall = actions.add_parser("uninstall", help="stop and remove a service; its profiles stay")
    which = uninstall.add_mutually_exclusive_group()
    which.add_argument("--name", help="which service, where there are several")
    which.add_argument("--device", metavar="PORT", help="the service that reads this port")


def main(args: argparse.Namespace) -> int:
    (_install if args.action == "install" else _uninstall)(args)
    return 0


def _install(args: argparse.Namespace) -> None:
    from edge_har.outputs.screen import warn
    from edge_har.sensors.links import LinkOptions, make_link
    from edge_har.service.install import check_can_manage, install, status_text
    from edge_har.service.plan import make_plan
    from edge_har.session.opening import open_analysers, settle

    settings = settle(args.config, settings_given(args))
    if settings.file or "-" in places_of(settings.device):
        args.usage_error("a service reads a sensor: give --device a port")
    given = settings.given()
    profiles_from = given.pop("state_dir", None)
    plan = make_plan(given)
    instance = plan.instance
    if args.print:
        config = "".join(f"#   {line}\n" for line in plan.config.splitlines()[1:])
        sys.stdout.write(
            f"# {instance.unit_path}\n# Its settings, in {instance.config_path}:\n{config}\n{plan.unit}"
        )
        return
    check_can_manage()
    # A bad model, runtime or analyser should fail before a working service is stopped.
    settings.open_recogniser()
    open_analysers(settings)
    wearers = install(plan, profiles_from, warn)
    print(f"{instance.unit} is running, and starts at every boot.")
    print(f"  Sensor:    {printable(status_text(instance))}")
    print(f"  Log:       journalctl -f -u {instance.unit}")
    print(f"  Settings:  {instance.config_path}")
    print(
        f"  Profiles:  {instance.state_dir}"
        + (f" (brought along: {printable(', '.join(wearers))})" if wearers else "")
    )
    sys.stdout.flush()
    for place in places_of(settings.device):
        make_link(place, LinkOptions(state_dir=instance.state_dir)).invite()


def _uninstall(args: argparse.Namespace) -> None:
    from edge_har.service.install import check_can_manage, uninstall
    from edge_har.service.places import installed
    from edge_har.service.plan import instance_for

    instances = installed()
    if not instances:
        raise EdgeHarError("No edge-har service is installed, so there is nothing to remove.")
    chosen = [
        i
        for i in instances
        if args.name in (None, i.name) and (not args.device or i == instance_for(args.device))
    ]
    if len(chosen) != 1:
        raise EdgeHarError(
            f"Say which service, with one of: {', '.join(f'--name {i.name}' for i in instances)}."
        )
    check_can_manage()
    uninstall(chosen[0])
    print(f"Removed {chosen[0].unit}. Its profiles stay in {chosen[0].state_dir}.")
