"""The registry of links, and a link from another package."""

import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from edge_har.sensors.links import LinkOptions, make_link
from edge_har.sensors.simulator import simulate
from edge_har.service.plan import make_plan
from tests.cli.commands import succeed
from tests.sensors.wire import millis, rows

WALK = simulate([("walking", 5)])
LINES = rows(WALK, ticks=millis(WALK))
MANUAL = (Path(__file__).parents[2] / "docs/sensors.md").read_text()
RADIO = """
from pathlib import Path
from edge_har.sensors.links import Access, Packet

class RadioLink(Link):
    heard = []

    def read(self):
        packets = [Packet(data, sender, self.options.clock.monotonic()) for data, sender in self.heard]
        self.heard.clear()
        return packets

    def access(self):
        return Access("radio://stable", ("tty", "no-such-group"), network=True, readable=(Path(__file__),))
"""


@pytest.fixture
def acme(tmp_path, monkeypatch):
    """An installed package with the manual's link, and one more."""
    folder = tmp_path / "site"
    (folder / "acme-1.dist-info").mkdir(parents=True)
    (folder / "acme_imu.py").write_text(
        re.search(r"## Adding a link.*?```python\n(.*?)```", MANUAL, re.S)[1] + RADIO
    )
    (folder / "acme-1.dist-info/METADATA").write_text("Name: acme\nVersion: 1\n")
    (folder / "acme-1.dist-info/entry_points.txt").write_text(
        "[edge_har.links]\nunix = acme_imu:UnixLink\nradio = acme_imu:RadioLink\n"
    )
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")
    yield folder
    sys.modules.pop("acme_imu", None)


@pytest.fixture
def server():
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server,
    ):
        server.bind(f"{folder}/socket")
        yield server


def test_an_outside_link_is_waited_for_read_and_reopened(acme, wire, server):
    peers = []
    wire.at(1, server.listen)
    wire.at(2, lambda: peers.append(server.accept()[0]))
    wire.stream([lambda line=line: peers[0].send(line) for line in [b"t,ax,ay,az\n", *LINES]], 50, start_s=2)
    wire.at(7.5, lambda: peers[0].close())
    heard = wire.listen(9, f"unix:{server.getsockname()}")
    assert heard.states[:4] == ["waiting", "detecting", "ok", "no_data"]
    np.testing.assert_allclose(heard.samples.values, WALK.values[:, :3], atol=1e-3)
    assert (heard.info.format, heard.info.reconnects) == ("text", 1)


def test_reads_are_not_joined(acme, wire, server):
    server.listen()
    link = make_link(f"unix:{server.getsockname()}", LinkOptions(clock=wire))
    link.open()
    with server.accept()[0] as peer:
        peer.send(b"one")
        peer.send(b"two")
        wire.sleep(3)
        assert link.read() == [(b"one", link.name, wire.now_s), (b"two", link.name, wire.now_s)]
    link.close()


def test_two_senders_are_never_mixed(acme, wire):
    from acme_imu import RadioLink

    others = rows(simulate([("running", 5)]), ticks=millis(WALK) + 7)
    for sender, lines, start_s in (("ann", LINES, 0.2), ("bob", others, 0.21)):
        wire.stream(
            [lambda packet=(line, sender): RadioLink.heard.append(packet) for line in lines], 50, start_s
        )
    heard = wire.listen(5.5, "radio://any")
    np.testing.assert_allclose(heard.samples.values, WALK.values[1:, :3], atol=1e-3)
    assert heard.info.dropped_bytes >= len(b"".join(others))


@pytest.mark.parametrize(
    ("device", "stable", "has_network", "groups"),
    [
        ("radio://any", "radio://stable", True, {"tty"}),
        ("unix:///run/imu", "unix:///run/imu", False, set()),
        ("socket://127.0.0.1:7000", "socket://127.0.0.1:7000", True, set()),
        ("/dev/ttyUSB7", "/dev/ttyUSB7", False, {"dialout", "uucp"}),
    ],
)
def test_the_sandbox_allows_what_the_link_asks(acme, device, stable, has_network, groups):
    unit = succeed("service", "install", "--print", "--device", device)
    assert f'device = "{stable}"' in unit
    assert ("AF_INET" in unit) == has_network
    assert set(re.findall("SupplementaryGroups=(.*)", unit)) == groups


@pytest.mark.parametrize(
    ("devices", "has_network", "is_local", "user"),
    [
        (["udp://:1399", "mqtt://localhost/imu", "http://127.0.0.1:8000"], True, True, "DynamicUser=yes"),
        (["tcp://0.0.0.0:1399", "udp://:1399"], True, False, "DynamicUser=yes"),
        (["ble://Polar H10"], False, False, "User=edge-har"),
        (["ble://Polar H10", "phyphox://192.0.2.7"], True, False, "User=edge-har"),
    ],
)
def test_a_body_s_sandbox_allows_what_its_links_need(monkeypatch, devices, has_network, is_local, user):
    monkeypatch.setattr("os.getuid", lambda: 0)
    monkeypatch.delenv("SUDO_UID", raising=False)
    unit = make_plan({"device": tuple(f"s{n}={device}" for n, device in enumerate(devices))}).unit
    assert ("AF_INET" in unit, "IPAddressDeny=any" in unit) == (has_network, is_local)
    assert user in unit.splitlines()


def test_only_the_link_in_use_is_imported():
    code = "import sys, edge_har; edge_har.open_sensor('-'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert re.findall(r"sensors\.links\.(\w+)", modules) == ["stdin"]
    unused = {"serial", "smbus2", "importlib.metadata", "bleak", "paho", "segno", "asyncio", "http", "ssl"}
    assert not unused & set(modules.split())
