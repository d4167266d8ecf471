"""Puts a service in place, and takes it away."""

import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from edge_har.adapt.profile_store import Profile, ProfileStore
from edge_har.adapt.state import overruled
from edge_har.atomic import write_atomically
from edge_har.errors import EdgeHarError
from edge_har.sensors.links.http import TOKEN_FILE, stored_token
from edge_har.sensors.links.ports import forget_pins
from edge_har.service.places import CONFIG_ROOT, Instance
from edge_har.service.plan import OWN_USER, Plan
from edge_har.state_dir import STATE_ROOT, default_state_dir


def check_can_manage() -> None:
    if not Path("/run/systemd/system").is_dir():
        raise EdgeHarError("systemd does not run this machine. `service install --print` shows the unit.")
    if os.geteuid() != 0:
        command = shlex.join(["sudo", sys.executable, "-m", "edge_har", *sys.argv[1:]])
        raise EdgeHarError(f"Only root can change services. Run `{command}`.")


def install(plan: Plan, profiles_from: Path | None, warn: Callable[[str], None]) -> list[str]:
    """Start the service and wait until it is ready, or undo it. Return the wearers brought along."""
    instance = plan.instance
    os.umask(0o022)  # the service's user must be able to read its settings
    files = {instance.config_path: plan.config.encode(), instance.unit_path: plan.unit.encode()}
    before = {path: path.read_bytes() for path in files if path.exists()}
    is_new = instance.unit_path not in before
    is_first = not instance.state_dir.exists()
    if plan.needs_own_user:
        _make_own_user()
    forget_pins(instance.state_dir)
    # On a later install the service's profiles are the newer, and a forgotten label would come back.
    wearers = _bring_profiles(plan, profiles_from, warn) if is_new or profiles_from else []
    if is_first:  # only then does systemd hand the folder's files to the service's user
        _bring_token(plan, profiles_from)
    CONFIG_ROOT.mkdir(exist_ok=True)
    try:
        _start(instance, files)
    except BaseException:
        if is_new:
            uninstall(instance)
        for path, content in before.items():
            write_atomically(path, content)
        if not is_new:
            _systemctl("daemon-reload")
            _systemctl("restart", "--no-block", instance.unit)
        raise
    return wearers


def uninstall(instance: Instance) -> None:
    """The state directory stays."""
    if instance.unit_path.exists():
        _systemctl("disable", "--now", instance.unit)
        instance.unit_path.unlink()
    instance.config_path.unlink(missing_ok=True)
    _systemctl("daemon-reload")
    _run("systemctl", "reset-failed", instance.unit)


def status_text(instance: Instance) -> str:
    """What the running service last told systemd."""
    return _systemctl("show", "--value", "--property=StatusText", instance.unit)


def _start(instance: Instance, files: dict[Path, bytes]) -> None:
    for path, content in files.items():
        write_atomically(path, content)
    _systemctl("daemon-reload")
    _systemctl("enable", instance.unit)
    began_s = int(time.time())
    # With Type=notify, this returns once the loop turns or the process has failed.
    if _run("systemctl", "restart", instance.unit).returncode:
        cause = _last_words(instance, began_s)
        raise EdgeHarError(
            f"The service did not start, so nothing was changed. {cause} See `journalctl -u {instance.unit}`."
        )


def _last_words(instance: Instance, since_s: int) -> str:
    """Its one-line failure, or the end of a traceback."""
    _run("journalctl", "--sync")
    log = _run("journalctl", "--quiet", "--output=cat", f"--unit={instance.unit}", f"--since=@{since_s}")
    return "".join(re.findall(r"^(?:edge-har|\w+Error): (.*)", log.stdout, re.MULTILINE)[-1:])


def _make_own_user() -> None:
    result = _run("systemd-sysusers", "--inline", f'u {OWN_USER} - "edge-har service"')
    if result.returncode:
        raise EdgeHarError(f"The user {OWN_USER} cannot be made: {result.stderr.strip()} Install with sudo.")


def _users_folder(plan: Plan) -> Path:
    return Path(plan.user.pw_dir, ".local", "state", "edge-har") if plan.user else default_state_dir()


def _bring_token(plan: Plan, folder: Path | None) -> None:
    """So that a phone that was tried with `run` needs no new address."""
    if token := stored_token(folder or _users_folder(plan)):
        STATE_ROOT.mkdir(exist_ok=True)
        plan.instance.state_dir.mkdir(mode=0o700, exist_ok=True)
        write_atomically(plan.instance.state_dir / TOKEN_FILE, f"{token}\n".encode(), 0o600)


def _bring_profiles(plan: Plan, folder: Path | None, warn: Callable[[str], None]) -> list[str]:
    usual = _users_folder(plan)
    theirs, ours = ProfileStore(folder or usual, warn), ProfileStore(plan.instance.state_dir, warn)
    STATE_ROOT.mkdir(exist_ok=True)
    brought = []
    for wearer in theirs.names():
        if profile := theirs.load(wearer):
            # A new folder is root's at first; systemd hands it to the service's user.
            with ours.locked():
                kept = ours.read(wearer)
                ours.write(
                    wearer, Profile.overruling(overruled(profile.state, kept.state)) if kept else profile
                )
                if wearer == theirs.current() and not kept:
                    ours.make_current(wearer)
            brought.append(wearer)
    return brought


def _systemctl(*arguments: str) -> str:
    result = _run("systemctl", *arguments)
    if result.returncode:
        raise EdgeHarError(
            f"`systemctl {' '.join(arguments)}` failed: {result.stderr.strip()} See `journalctl -e`."
        )
    return result.stdout.strip()


def _run(*command: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(command, capture_output=True, text=True, check=False)
