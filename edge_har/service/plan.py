"""Turns the settings of a run into a service: its name, its settings file and its unit."""

import grp
import os
import pwd
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import edge_har
from edge_har.errors import EdgeHarError
from edge_har.outputs.actions.rules import parse_rules
from edge_har.sensors.links import LinkOptions, make_link
from edge_har.sensors.links.ports import NUMBERED, PINS_VARIABLE
from edge_har.sensors.named import parse_named, places_of
from edge_har.service.places import Instance, installed, same_device
from edge_har.session.settings import anchored, read_settings
from edge_har.toml_file import to_toml

OWN_USER = "edge-har"
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,47}")
# The sandbox replaces these with empty folders; what the service needs from them is bound back in.
HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")

_NO_FILES = "ProtectSystem=strict\nProtectHome=tmpfs\nPrivateTmp=yes\n"
_USERS_FILES = "ProtectSystem=full\n"  # for a user's own actions, which must work as they did in a terminal

# Left out on purpose: PrivateDevices, ProtectClock and DeviceAllow hide a port that appears later;
# ProcSubset hides /proc/cpuinfo, without which the runtimes crash on ARM; PrivateUsers drops groups.
SANDBOX = """\
UMask=0077
CapabilityBoundingSet=
NoNewPrivileges=yes
RemoveIPC=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
LockPersonality=yes
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallFilter=~@privileged @resources
SystemCallErrorNumber=EPERM
"""


@dataclass(frozen=True)
class Plan:
    instance: Instance
    user: pwd.struct_passwd | None  # who installs, unless that is root itself
    config: str
    unit: str
    needs_own_user: bool


def make_plan(settings: dict[str, Any]) -> Plan:
    """`settings` are those that differ from their defaults, by their TOML keys."""
    given = settings["device"]
    accesses = [make_link(place, LinkOptions()).access() for place in places_of(given)]
    devices = [access.device for access in accesses]
    named = [] if isinstance(given, str) else parse_named(given)
    device = [str(one.at(place)) for one, place in zip(named, devices, strict=False)] or devices[0]
    instance = _choose_instance(settings.get("name"), "-".join(one.name for one in named) or given, devices)
    paths = {key: value.absolute() for key, value in settings.items() if isinstance(value, Path)}
    secrets = {  # by flag; systemd reads them as root and hands over a private copy
        key.replace("_", "-"): paths[key]
        for key in paths
        if key.endswith(("password_file", "token_file", "key_file", "cert_file"))
    }
    if "log" in paths and len(settings["log"].parts) == 1:
        paths["log"] = instance.state_dir / settings["log"]
    writable = [paths["log"].parent] if "log" in paths and paths["log"].parent != instance.state_dir else []
    readable = [path for key, path in paths.items() if key != "log" and path not in secrets.values()]
    readable += [path for access in accesses for path in access.readable]
    for path in [*readable, *writable, *secrets.values()]:
        path.stat()  # systemd would only say that its sandbox failed
    user_id = os.getuid() or int(os.environ.get("SUDO_UID") or 0)
    user = pwd.getpwuid(user_id) if user_id else None
    wanted = list(dict.fromkeys(group for access in accesses for group in access.groups))
    wanted += ["video", "render"] if "provider" in settings else []
    if "on" in settings:
        settings = settings | {"on": anchored(settings["on"], Path.cwd())}
        readable += [rule.program(user and user.pw_dir) for rule in parse_rules(settings["on"])]
        wanted += [] if user else ["gpio", "audio"]
    is_open = "on" in settings and user is not None
    hidden = [] if is_open else _hidden([*_python_paths(), *readable])
    groups = [name for name in wanted if name in {group.gr_name for group in grp.getgrall()}]
    has_network_outputs = bool(settings.keys() & {"mqtt", "http", "on"})
    network = has_network_outputs or any(access.network for access in accesses)
    is_local = network and not has_network_outputs and all(a.is_local for a in accesses if a.network)
    # dbus-daemon may refuse a dynamic user, whom it cannot look up.
    needs_own_user = not user and any(access.system_bus for access in accesses)
    user_name = user.pw_name if user else OWN_USER if needs_own_user else None
    pins = ",".join(Path(place).name for place in devices if NUMBERED.fullmatch(place))
    command = [sys.executable, "-m", "edge_har", "run", "--config", str(instance.config_path)]
    # Not %d, which the systemd of JetPack 6 lacks.
    secret_flags = [f"--{flag}=${{CREDENTIALS_DIRECTORY}}/{flag}" for flag in secrets]
    lines = [
        f"[Unit]\nDescription=Activity recognition ({instance.name})",
        "After=network.target\nStartLimitIntervalSec=0\n\n[Service]",
        "Type=notify",
        f"ExecStart={' '.join([*map(_word, command), *secret_flags])}",
        "Restart=always",
        "RestartSec=2",
        "WatchdogSec=30",
        "LimitCORE=0",
        "SyslogIdentifier=edge-har",
        "Environment=ORT_DISABLE_TELEMETRY=1 PYTHONUTF8=1",
        *([f"Environment={PINS_VARIABLE}={pins}"] if pins else []),
        f"User={user_name}" if user_name else "DynamicUser=yes",
        *(f"SupplementaryGroups={group}" for group in groups),
        f"RestrictAddressFamilies=AF_UNIX{' AF_INET AF_INET6' if network else ''}",
        *(["IPAddressDeny=any", "IPAddressAllow=localhost"] if is_local else []),
        f"StateDirectory=edge-har/{instance.name}",
        "StateDirectoryMode=0700",
        *(f"LoadCredential={flag}:{_plain(str(path))}" for flag, path in secrets.items()),
        *(f"BindReadOnlyPaths={_word(str(path))}" for path in hidden),
        *(f"BindPaths={_word(str(path))}" for path in writable),
        f"\n{_USERS_FILES if is_open else _NO_FILES}{SANDBOX}\n[Install]\nWantedBy=multi-user.target\n",
    ]
    heading = f"# To apply a change: sudo edge-har service install --config {instance.config_path}\n"
    config = heading + to_toml({**settings, **paths, "device": device, "name": instance.name})
    return Plan(instance, user, config, "\n".join(lines), needs_own_user)


def instance_for(device: str) -> Instance | None:
    """The installed service that reads this device."""
    for instance in installed():
        with suppress(OSError, EdgeHarError):
            held = places_of(read_settings(instance.config_path).get("device"))
            if any(same_device(place, device) for place in held):
                return instance
    return None


def _choose_instance(name: str | None, given: str, devices: list[str]) -> Instance:
    holders = {holder: device for device in devices if (holder := instance_for(device))}
    if len(holders) > 1:
        units = " and ".join(holder.unit for holder in holders)
        raise EdgeHarError(f"{units} read these sensors already. Uninstall them first.")
    holder = next(iter(holders), None)
    if name is None:
        given = re.sub(r"^(udp|tcp|http)://.*:", r"\1-", given).rstrip("/")
        stem = re.sub(r"[^A-Za-z0-9]+", "-", given.rpartition("/")[2])[-40:].strip("-") or "sensor"
        candidates = (Instance(stem if n == 1 else f"{stem}-{n}") for n in count(1))
        return holder or next(instance for instance in candidates if instance not in installed())
    if not NAME.fullmatch(name):
        raise EdgeHarError(f"{name!r} cannot name a service. Use up to 48 letters, digits, dots, - and _.")
    if holder and holder.name != name:
        raise EdgeHarError(
            f"{holder.unit} reads {holders[holder]} already. Uninstall it, or use --name {holder.name}."
        )
    return Instance(name)


def _python_paths() -> list[Path]:
    """The interpreter, its libraries and this package; not the folder that the command was typed in."""
    paths = [Path(place) for place in (sys.prefix, sys.base_prefix, *edge_har.__path__, *sys.path[1:])]
    link = Path(sys.executable)
    while link.is_symlink():  # a venv may reach its interpreter by way of ~/.local/bin
        link = Path(os.path.normpath(link.parent / link.readlink()))
        paths.append(link)
    return [path for path in paths if path.is_absolute() and path.exists()]


def _hidden(paths: Iterable[Path]) -> list[Path]:
    """The outermost of the paths, and of their symlinks' targets, that the sandbox would hide."""
    forms = {form for path in paths for form in (path, path.resolve())}
    hidden = {path for path in forms if any(path.is_relative_to(top) for top in HIDDEN)}
    return sorted(path for path in hidden if hidden.isdisjoint(path.parents))


def _plain(text: str) -> str:
    if not text.isprintable() or set(text) & set("\"'\\$:"):
        raise EdgeHarError(
            f"systemd cannot take the path {text!r}. Use one without quotes, \\, $ or a colon."
        )
    return text.replace("%", "%%")


def _word(text: str) -> str:
    return f'"{_plain(text)}"' if " " in text else _plain(text)
