"""Finding, opening and following ports. USB, /proc and /sys are stood in for."""

import errno
import os
import socket
import sys

import pytest
from serial.tools.list_ports_common import ListPortInfo

from edge_har.errors import EdgeHarError
from edge_har.sensors import formats, open_file, open_sensor
from edge_har.sensors.links import LinkOptions, make_link, ports
from edge_har.sensors.simulator import simulate
from edge_har.service.plan import make_plan
from tests.sensors.formats.encoders import ENCODERS
from tests.sensors.wire import millis, rows

WALK = simulate([("walking", 5)])
LINES = rows(WALK, ticks=millis(WALK))


def usb(device, location="1-1"):
    port = ListPortInfo(str(device), skip_link_detection=True)
    port.vid, port.pid, port.location, port.description = 0x1A86, 0x7523, location, "USB Serial"
    return port


@pytest.fixture
def plugged(monkeypatch):
    found = []
    monkeypatch.setattr(ports, "list_ports", lambda: found)
    return found


def test_auto_takes_the_one_usb_port_and_lists_several(wire, plugged):
    plugged += [ListPortInfo("/dev/ttyS0", skip_link_detection=True), usb(wire.path)]
    wire.stream(LINES, 50)
    assert wire.listen(4, "auto").info.name == str(wire.path)
    plugged.append(usb("/dev/ttyUSB7", "1-2"))
    with pytest.raises(EdgeHarError, match=r"several.*imu \(USB Serial\), /dev/ttyUSB7"):
        open_sensor("auto")


def test_a_device_that_returns_under_another_name_is_followed_and_its_twin_is_not(wire, plugged, tmp_path):
    twin = usb(tmp_path / "ttyUSB5", "1-9")
    wire.unplug()
    wire.path = tmp_path / "ttyUSB0"
    wire.plug()
    plugged += [usb(wire.path), twin]

    def pull():
        wire.unplug()
        plugged[:] = [twin]

    def plug_in_elsewhere():
        wire.path = tmp_path / "ttyUSB1"
        wire.plug()
        plugged.append(usb(wire.path, "1-3"))

    wire.stream(LINES, 50)
    wire.at(6, pull)
    wire.at(8, plug_in_elsewhere)
    wire.stream(LINES, 50, start_s=9)
    heard = wire.listen(14)
    assert (heard.info.name, heard.states[-1]) == (str(tmp_path / "ttyUSB1"), "ok")
    assert not any("ttyUSB5 cannot" in status.detail for status in heard.statuses)


def test_the_stable_path_is_by_id_then_by_path(tmp_path, monkeypatch):
    monkeypatch.setattr(ports, "SERIAL_LINKS", tmp_path)
    device = str(tmp_path / "ttyUSB0")
    assert ports.stable_path(device) == device
    for kind in ("by-path", "by-id"):
        (tmp_path / kind).mkdir()
        (tmp_path / kind / "imu").symlink_to(device)
        assert ports.stable_path(device) == str(tmp_path / kind / "imu")


@pytest.mark.parametrize(
    ("serials", "kind"),
    [([None], "by-path"), (["0001"], "by-path"), (["A5", "A5"], "by-path"), (["A5", "B6"], "by-id")],
)
def test_an_adapter_that_has_twins_is_known_by_its_socket(tmp_path, monkeypatch, plugged, serials, kind):
    monkeypatch.setattr(ports, "SERIAL_LINKS", tmp_path)
    for index, serial in enumerate(serials):
        plugged.append(usb(tmp_path / f"ttyUSB{index}", f"1-{index}:1.0"))
        plugged[-1].serial_number = serial
    for folder in ("by-path", "by-id"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "imu").symlink_to(plugged[0].device)
    for given in (plugged[0].device, str(tmp_path / "by-id/imu")):
        assert make_link(given, LinkOptions()).access().device == str(tmp_path / kind / "imu")


def test_a_sensor_named_by_its_socket_is_never_looked_for_in_another(tmp_path, monkeypatch, plugged):
    monkeypatch.setattr(ports, "SERIAL_LINKS", tmp_path)
    (socket_name := tmp_path / "by-path/imu").parent.mkdir()
    socket_name.symlink_to(tmp_path / "ttyUSB0")
    plugged.append(usb(tmp_path / "ttyUSB0"))
    finder = ports.PortFinder(str(socket_name))
    finder.opened(finder.find())
    plugged[:] = [usb(tmp_path / "ttyUSB1", "1-2")]
    assert finder.find() == str(socket_name)


def test_a_second_reader_is_refused_or_waits(wire):
    with open_sensor(wire.path):
        with pytest.raises(EdgeHarError, match="in use"):
            open_sensor(wire.path)
        assert "in use" in wire.listen(1, patient=True).said("waiting")


def test_no_permission_prints_the_fix(wire, monkeypatch):
    def forbid(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr("serial.serialposix.os.open", forbid)  # root, as in CI, is never refused
    monkeypatch.setattr("pathlib.Path.group", lambda _: "uucp")
    with pytest.raises(EdgeHarError, match=r"sudo usermod -aG uucp \$USER"):
        open_sensor(wire.path)


def test_a_file_is_not_a_port(tmp_path):
    (tmp_path / "r.csv").write_text("1,2,3\n")
    with pytest.raises(EdgeHarError, match="--file"):
        open_sensor(tmp_path / "r.csv")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Writes a file below a stand-in for /proc and /sys."""
    monkeypatch.setattr(ports, "PROC", tmp_path / "proc")
    monkeypatch.setattr(ports, "USB_DEVICES", tmp_path / "usb")

    def write(name, text=""):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
        return tmp_path / name

    return write


def test_modem_manager_is_named(machine):
    port = machine("dev/ttyACM0")
    assert ports.other_reader(str(port)) is None
    process = machine("proc/9999999/comm", "ModemManager").parent
    assert "may be disturbed" in ports.other_reader(str(port))
    (process / "fd").mkdir()
    (process / "fd/4").symlink_to(port)
    assert "in use by 'ModemManager'" in ports.other_reader(str(port))
    assert "systemctl disable --now ModemManager" in ports.other_reader(str(port))


def test_an_adapter_with_no_port_is_explained(machine, plugged):
    machine("usb/1-1/idVendor", "1a86")
    machine("usb/1-1/1-1:1.0/bInterfaceClass", "ff")
    assert "sudo modprobe ch341" in ports.why_absent("/dev/ttyUSB0")
    machine("proc/9999999/comm", "brltty")
    assert "sudo apt remove brltty" in ports.why_absent("/dev/ttyUSB0")
    machine("usb/1-1/1-1:1.0/ttyUSB1")
    plugged.append(usb("/dev/ttyUSB1"))
    assert "Ports now: /dev/ttyUSB1" in ports.why_absent("/dev/ttyUSB0")


def test_a_socket_url_is_read_and_reconnected(wire):
    with socket.create_server(("127.0.0.1", 0)) as server:
        with open_sensor(f"socket://127.0.0.1:{server.getsockname()[1]}", clock=wire) as source:
            with server.accept()[0] as connection:
                connection.sendall(b"t,ax,ay,az\n" + b"".join(LINES))
            count = 0
            for event in source.events():
                count += len(getattr(event, "values", ()))
                if source.info.reconnects:
                    break
        assert (count, source.info.baud) == (len(WALK), None)


def test_a_peer_that_vanishes_without_closing_is_dialled_again(wire):
    peers = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(10)
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start_s in (0.1, 30):
            wire.at(start_s, lambda: peers.append(server.accept()[0]))
            wire.stream([lambda line=line: peers[-1].send(line) for line in LINES], 50, start_s + 0.1)
        heard = wire.listen(35, f"socket://127.0.0.1:{server.getsockname()[1]}")
    for peer in peers:
        peer.close()
    assert (heard.states[:3], heard.states[-1], heard.info.reconnects) == (
        ["detecting", "ok", "no_data"],
        "ok",
        1,
    )
    assert heard.samples.t_s[-1] == pytest.approx(34.7, abs=0.4)


@pytest.mark.parametrize(("lines", "error"), [(LINES, None), (rows(WALK), "give --rate"), ([], "empty")])
def test_standard_input_is_read_to_its_end(wire, monkeypatch, lines, error):
    reader, writer = os.pipe()
    os.write(writer, b"".join(lines))
    os.close(writer)
    with os.fdopen(reader) as stdin, open_sensor("-", clock=wire) as source:
        monkeypatch.setattr(sys, "stdin", stdin)
        if error:
            with pytest.raises(EdgeHarError, match=error):
                list(source)
        else:
            assert sum(map(len, source)) == len(WALK) - 1


def test_another_package_adds_a_decoder(tmp_path, monkeypatch):
    (tmp_path / "acme.py").write_text(
        "from edge_har.sensors.formats.hipnuc import HipnucDecoder\n"
        "class Acme(HipnucDecoder):\n"
        "    def feed(self, chunk):\n"
        "        return super().feed(bytes(byte ^ 0x0F for byte in chunk))\n"
    )
    (tmp_path / "acme-1.dist-info").mkdir()
    (tmp_path / "acme-1.dist-info/METADATA").write_text("Name: acme\nVersion: 1\n")
    (tmp_path / "acme-1.dist-info/entry_points.txt").write_text("[edge_har.decoders]\nacme = acme:Acme\n")
    (tmp_path / "capture").write_bytes(
        bytes(byte ^ 0x0F for byte in b"".join(ENCODERS["hipnuc"].encode(WALK)))
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(formats, "plugins", formats.plugins.__wrapped__)
    with open_file(tmp_path / "capture") as source:
        assert (sum(map(len, source)), source.info.format) == (len(WALK), "acme")


def test_a_service_installed_without_its_port_keeps_to_the_adapter_that_it_first_reads(
    wire, tmp_path, monkeypatch
):
    assert f"Environment={ports.PINS_VARIABLE}=ttyUSB7\n" in make_plan({"device": "/dev/ttyUSB7"}).unit
    monkeypatch.setenv(ports.PINS_VARIABLE, wire.path.name)
    monkeypatch.setattr(ports, "SERIAL_LINKS", tmp_path)
    stable = tmp_path / "by-id" / "usb-acme"
    stable.parent.mkdir()
    stable.symlink_to(wire.path.resolve())
    wire.stream(LINES, 50)
    assert wire.listen(4, state_dir=tmp_path).info.name == str(wire.path)
    stable.unlink()  # after a boot, another adapter has the number
    assert f"{stable} is not there" in wire.listen(5, state_dir=tmp_path).said("waiting")
