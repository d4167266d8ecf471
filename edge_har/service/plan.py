"""Turns the settings of a run into a service: its name, its settings file and its unit."""

import grp
import os
import pwd
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from edge_har.errors import EdgeHarError
from edge_har.sensors.links.ports import stable_path
from edge_har.service.config import read_unchecked, to_toml
from edge_har.service.places import Instance, installed, same_device
from edge_har.service.unit import Needs, render_unit

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,47}")


@dataclass(frozen=True)
class Plan:
    instance: Instance
    user: pwd.struct_passwd | None  # who installs, unless that is root itself
    config: str
    unit: str


def make_plan(settings: dict[str, Any]) -> Plan:
    """`settings` are those that differ from their defaults, by their TOML keys."""
    given = settings["device"]
    is_path = given != "auto" and ":" not in given
    device = stable_path(str(Path(given).absolute()) if is_path else given)
    instance = _choose_instance(settings.get("name"), given, device)
    paths = {key: value.absolute() for key, value in settings.items() if isinstance(value, Path)}
    secrets = {
        key.replace("_", "-"): paths[key]
        for key in paths
        if key.endswith(("password_file", "token_file", "key_file", "cert_file"))
    }
    if "log" in paths and len(settings["log"].parts) == 1:
        paths["log"] = instance.state_dir / settings["log"]
    writable = [paths["log"].parent] if "log" in paths and paths["log"].parent != instance.state_dir else []
    readable = [path for key, path in paths.items() if key != "log" and path not in secrets.values()]
    for path in [*readable, *writable, *secrets.values()]:
        path.stat()  # systemd would only say that its sandbox failed
    user = _installing_user()
    groups = _groups(device, uses_gpu="provider" in settings)
    network = "mqtt" in settings or "http" in settings or "://" in device
    needs = Needs(user.pw_name if user else None, groups, network, readable, writable, secrets)
    heading = f"# To apply a change: sudo edge-har service install --config {instance.config_path}\n"
    config = heading + to_toml({**settings, **paths, "device": device, "name": instance.name})
    return Plan(instance, user, config, render_unit(instance, needs))


def instance_for(device: str) -> Instance | None:
    """The installed service that reads this device."""
    for instance in installed():
        with suppress(OSError, EdgeHarError):
            if same_device(str(read_unchecked(instance.config_path).get("device")), device):
                return instance
    return None


def _choose_instance(name: str | None, given: str, device: str) -> Instance:
    holder = instance_for(device)
    if name is None:
        stem = re.sub(r"[^A-Za-z0-9]+", "-", given.rpartition("/")[2])[-40:].strip("-") or "sensor"
        candidates = (Instance(stem if n == 1 else f"{stem}-{n}") for n in count(1))
        return holder or next(instance for instance in candidates if instance not in installed())
    if not NAME.fullmatch(name):
        raise EdgeHarError(f"{name!r} cannot name a service. Use up to 48 letters, digits, dots, - and _.")
    if holder and holder.name != name:
        raise EdgeHarError(
            f"{holder.unit} reads {device} already. Uninstall it, or use --name {holder.name}."
        )
    return Instance(name)


def _installing_user() -> pwd.struct_passwd | None:
    user_id = os.getuid() or int(os.environ.get("SUDO_UID") or 0)
    return pwd.getpwuid(user_id) if user_id else None


def _groups(device: str, uses_gpu: bool) -> list[str]:
    """The group that owns the port, or while it is absent those that usually do. Never root."""
    names = ["i2c"] if device.startswith("i2c:") else [] if "://" in device else ["dialout", "uucp"]
    with suppress(OSError, KeyError):
        if group_id := Path(device).stat().st_gid:
            names = [grp.getgrgid(group_id).gr_name]
    if uses_gpu:
        names += ["video", "render"]
    known = {group.gr_name for group in grp.getgrall()}
    return [name for name in names if name in known]
