"""A small Debian that boots a real systemd, in namespaces of its own. Nothing is installed on the host."""

import os
import platform
import signal
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.cli.commands import DEADLINE_S, wait_for

PROJECT = Path(__file__).parents[2]
VENV = "/home/pi/my venv"
PYTHON = f"'{VENV}/bin/python'"

# The usual Pi install: a venv, and a clone, in a home folder that nobody else may enter.
SET_UP = f"""
systemd-sysusers --inline 'u pi 1000 - /home/pi /bin/sh' 'u guest 1001' 'g sensors -'
chmod 755 /root
{Path(sys.executable).resolve()} -m venv --without-pip '{VENV}'
cd '{VENV}'/lib/python3*/site-packages && printf '/home/pi/edge-har\\n/home/pi/libraries\\n' > host.pth
chown pi: /home/pi && chmod 700 /home/pi
"""


class Machine:
    def __init__(self, init_pid):
        self._enter = ["nsenter", f"--target={init_pid}", "--all", "env", "-i", "PATH=/usr/sbin:/usr/bin"]

    def attempt(self, script, user="root"):
        switch = ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups", "--reset-env"]
        command = [*self._enter, *switch, "sh", "-ec", script]
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=DEADLINE_S
        )

    def run(self, script, user="root"):
        result = self.attempt(script, user)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.strip()


@contextmanager
def booted():
    # The root is of the host's release, so it has the host's interpreter if that is Debian's own.
    binds = {PROJECT: "/home/pi/edge-har", sysconfig.get_path("purelib"): "/home/pi/libraries"}
    binds |= {} if sys.base_prefix == "/usr" else {sys.base_prefix: sys.base_prefix}
    unshare = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
    # An empty /run puts the host's own systemd, if it has one, out of reach.
    unshare += ["sh", "-ec", 'mount -t tmpfs none /run; exec "$@"', "-"]
    nspawn = ["systemd-nspawn", "--quiet", f"--directory={_debian_root()}", "--volatile=overlay"]
    nspawn += ["--register=no", "--keep-unit", "--private-network", "--console=passive"]
    nspawn += [*(f"--bind-ro={a}:{b}" for a, b in binds.items()), "--boot", "systemd.unit=basic.target"]
    with ExitStack() as stack:
        joins = "".join(f"echo $$ > {group}/cgroup.procs; " for group in stack.enter_context(_own_cgroups()))
        command = ["sh", "-ec", f'{joins}exec "$@"', "-", *unshare, *nspawn]
        launcher = stack.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL))
        stack.callback(launcher.send_signal, signal.SIGKILL)  # its namespaces end with it

        def ready():
            assert launcher.poll() is None, "systemd-nspawn failed"
            machine = Machine(_child(_child(launcher.pid)))
            return machine.attempt("systemctl is-active basic.target").returncode == 0 and machine

        machine = wait_for(ready, "systemd to boot")
        machine.run(SET_UP)
        yield machine


def _child(pid):
    """The one child of `pid`, or "none"."""
    found = subprocess.run(["pgrep", "--newest", "--parent", str(pid)], capture_output=True, text=True)
    return found.stdout.strip() or "none"


def _debian_root():
    """Built once, and kept."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    root = PROJECT / ".cache" / f"systemd-dbus-{release}"
    if not root.exists():
        root.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root.parent) as draft:
            options = ["--quiet", "--variant=essential", "--dpkgopt=force-unsafe-io"]
            packages = "--include=systemd,dbus-daemon,python3,libstdc++6"
            subprocess.run(["nice", "mmdebstrap", *options, packages, release, f"{draft}/root"], check=True)
            Path(draft, "root").rename(root)
    return root


@contextmanager
def _own_cgroups():
    """Groups below this process's own for systemd to manage, so that it meets no other process."""
    top = Path("/sys/fs/cgroup")
    mounts = {"": top / "unified" if (top / "unified").exists() else top, "name=systemd": top / "systemd"}
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    groups = [
        mounts[kind] / f".{own}" / f"edge-har-{os.getpid()}" for _, kind, own in lines if kind in mounts
    ]

    def removed(group):
        with suppress(OSError):  # its last processes are still leaving
            for folder, _, _ in os.walk(group, topdown=False):
                Path(folder).rmdir()
        return not group.exists()

    try:
        for group in groups:
            group.mkdir()
        yield groups
    finally:
        wait_for(lambda: all(map(removed, groups)), "the machine to end")
