"""The installed service, under a real systemd."""

import os
import re

import pytest

from tests.cli.commands import wait_for
from tests.service.machine import PYTHON, booted

EDGE_HAR = f"{PYTHON} -m edge_har"
SUDO = "SUDO_UID=$(id -u pi)"
UNIT = "edge-har@ttyUSB0.service"
PLUG_IN = """
import os, shutil, sys, time
from tests.cli.commands import worn
with worn(sys.argv[1], speed=4) as sensor:
    shutil.chown(sensor.path, 'root', sys.argv[3])
    os.chmod(sensor.path, 0o660)
    os.symlink(sensor.path, sys.argv[2])
    time.sleep(600)
"""
WRITE_LESSON = """
from pathlib import Path
from edge_har.sensors.simulator import simulate
from tests.cli.commands import write_recording
write_recording(Path('/home/pi/squats.csv'), simulate([('squatting', 12)]))
"""


@pytest.fixture(scope="module")
def machine(tool, unavailable, debian_mirror):
    for name in ("mmdebstrap", "systemd-nspawn", "pgrep"):
        tool(name)
    if os.geteuid() != 0:
        unavailable("Only root can boot a container.")
    with booted() as machine:
        # Only the waits are shortened.
        machine.run(
            "mkdir /etc/systemd/system/edge-har@.service.d && cd /etc/systemd/system/edge-har@.service.d\n"
            "printf '[Service]\\nRestartSec=0.1\\n' > quick.conf"
        )
        yield machine


def plug_in(machine, activity, device, group):
    machine.run(f'{PYTHON} -c "{PLUG_IN}" {activity} {device} {group} >/dev/null 2>&1 &')
    wait_for(lambda: machine.attempt(f"test -e {device}").returncode == 0, device)


def shown(machine, name, unit=UNIT):
    return machine.run(f"systemctl show --value --property={name} {unit}")


def log(machine):
    return machine.run(f"journalctl --quiet --output=cat --unit {UNIT}")


def wait_for_restart(machine, old_pid):
    wait_for(lambda: shown(machine, "MainPID") not in ("0", old_pid), "a restart")
    wait_for(lambda: shown(machine, "StatusText") == "squats", "the taught label")


def test_life_of_a_service(machine):
    machine.run(f'{PYTHON} -c "{WRITE_LESSON}" && {EDGE_HAR} teach squats --file /home/pi/squats.csv', "pi")
    refused = machine.attempt(f"{EDGE_HAR} service install --device /dev/ttyUSB0", "pi")
    assert refused.returncode == 1
    assert f"sudo {PYTHON} -m edge_har service install --device /dev/ttyUSB0" in refused.stderr

    # It starts before the sensor exists, unprivileged, with what was taught.
    said = machine.run(f"umask 077; {SUDO} {EDGE_HAR} service install --device /dev/ttyUSB0 --log bouts.csv")
    assert f"journalctl -f -u {UNIT}" in said
    assert "brought along: default" in said
    assert (shown(machine, "ActiveState"), shown(machine, "UnitFileState")) == ("active", "enabled")
    assert shown(machine, "StatusText").startswith("waiting")
    assert machine.run(f"stat -c %U /proc/{shown(machine, 'MainPID')}") == "pi"
    assert machine.run(f"systemd-analyze verify {UNIT} 2>&1") == ""
    assert (
        float(re.search(r"level for \S+ ([\d.]+)", machine.run(f"systemd-analyze security {UNIT}"))[1]) <= 2
    )

    plug_in(machine, "squatting", "/dev/ttyUSB0", "dialout")
    wait_for(lambda: "activity squats" in log(machine), "a label in the journal")

    # Its user and root reach it through the socket, and nobody else.
    machine.run(f"{EDGE_HAR} teach lunges --wearer ann --countdown 0 --seconds 6", "pi")
    assert "ann (taught lunges)" in machine.run(f"{EDGE_HAR} wearer list")
    assert machine.attempt("ls /var/lib/edge-har/ttyUSB0/sockets", "guest").returncode != 0
    assert machine.run("stat -c '%U %a' /var/lib/edge-har/ttyUSB0/sockets/*") == "pi 600"
    assert log(machine).count("activity squats") <= 2

    machine.run("printf 'WatchdogSec=4\\n' >> /etc/systemd/system/edge-har@.service.d/quick.conf")
    machine.run("systemctl daemon-reload")
    for signal in ("KILL", "STOP"):
        pid = shown(machine, "MainPID")
        machine.run(f"kill -{signal} {pid}")
        wait_for_restart(machine, pid)
    assert "Watchdog timeout" in log(machine)
    machine.run("sed -i /Watchdog/d /etc/systemd/system/edge-har@.service.d/quick.conf")

    # A change of settings that does not start is undone: only root can read this model.
    machine.run("install -m 600 /home/pi/edge-har/edge_har/model/default.ehar /opt/x.ehar")
    failed = machine.attempt(f"{SUDO} {EDGE_HAR} service install --device /dev/ttyUSB0 --model /opt/x.ehar")
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert "/opt/x.ehar: Permission denied" in failed.stderr
    assert "model" not in machine.run("cat /etc/edge-har/ttyUSB0.toml")
    wait_for(lambda: shown(machine, "ActiveState") == "active", "the old service")

    machine.run(f"{EDGE_HAR} service uninstall --device /dev/ttyUSB0")
    assert shown(machine, "LoadState") == "not-found"
    kept = machine.run(f"{EDGE_HAR} wearer list --state-dir /var/lib/edge-har/ttyUSB0", "pi")
    assert kept.splitlines() == ["ann (taught lunges)", "default (current; taught squats)"]
    assert "squats" in machine.run("cat /var/lib/edge-har/ttyUSB0/bouts.csv")


def test_root_installs_with_the_ports_own_group_and_a_secret(machine):
    unit = "edge-har@wrist.service"
    plug_in(machine, "running", "/dev/ttyACM3", "sensors")
    machine.run("umask 077; echo 0123456789abcdef0123456789abcdef > /root/token")
    options = "--device /dev/ttyACM3 --name wrist --http 8080 --http-token-file /root/token"
    machine.run("printf '#!/bin/sh\\necho $EDGE_HAR_LABEL > $1' > /root/note; chmod 755 /root/note")
    machine.run(
        f"cd /root; {EDGE_HAR} service install {options} --on start './note /var/lib/edge-har/wrist/seen'"
    )
    wait_for(
        lambda: machine.attempt("grep running /var/lib/edge-har/wrist/seen").returncode == 0, "the action"
    )
    assert shown(machine, "SupplementaryGroups", unit) == "sensors audio"  # the machine has no gpio group
    assert machine.run(f"stat -c %u /proc/{shown(machine, 'MainPID', unit)}") != "0"
    wait_for(lambda: shown(machine, "StatusText", unit) == "running", "a label")
    assert "0123456789" not in machine.run(f"cat /etc/edge-har/wrist.toml; systemctl cat {unit}")
    machine.run(f"{EDGE_HAR} record --name wrist --out /root/r.csv --seconds 1")
    assert machine.run("wc -l < /root/r.csv") == "51"

    # A user's action has that user's files.
    machine.run("install -o pi /root/note /home/pi/note")
    machine.run(
        f"cd /home/pi; {SUDO} {EDGE_HAR} service install {options} --on start '~/note seen' --on start false"
    )
    wait_for(lambda: machine.attempt("grep running /home/pi/seen").returncode == 0, "the action")
    wait_for(lambda: "false failed" in machine.run(f"journalctl --quiet --unit {unit}"), "its failure")
    machine.run(f"{EDGE_HAR} service uninstall --name wrist")


def test_wireless_links_work_in_the_sandbox(machine):
    """The machine has no network but its own loopback."""
    unit, token = "edge-har@hip-wrist-ankle.service", "kept-from-an-earlier-run"
    machine.run(
        f"mkdir -p /root/.local/state/edge-har; echo {token} > /root/.local/state/edge-har/push-token"
    )
    devices = "--device hip=http://0.0.0.0:8000 --device wrist=ble://Feather --device ankle=udp://:1399"
    assert f":8000/{token}\n" in machine.run(f"{EDGE_HAR} service install {devices} 2>&1") + "\n"
    assert machine.run(f"stat -c %U /proc/{shown(machine, 'MainPID', unit)}") == "edge-har"
    machine.run(
        f"{PYTHON} -m tests.service.wireless_body http://127.0.0.1:8000/{token} 1399 >/root/out 2>&1 &"
    )

    def journal():
        return machine.run(f"journalctl --quiet --output=cat --unit {unit}")

    for found in ("8000: json", "Feather: bridge", "1399: bridge", "activity walking"):
        wait_for(lambda found=found: found in journal(), found)
    assert token not in journal()
    machine.run(f"{EDGE_HAR} service uninstall --device ble://Feather")
