"""What is particular to UDP, TCP, HTTP push, MQTT and phyphox."""

import http.client
import json
import os
import pty
import re
import signal
import socket
import sys
from contextlib import ExitStack, closing

import numpy as np
import pytest
import segno

from benchmarks.mosquitto import free_port
from edge_har.errors import EdgeHarError
from edge_har.sensors import open_sensor
from edge_har.sensors.links import AbsentError, LinkOptions, invitation, listening, make_link, tcp
from edge_har.sensors.links import http as push
from edge_har.sensors.simulator import simulate
from edge_har.sensors.survey import survey
from edge_har.signal.samples import Samples
from tests.cli.commands import edge_har, running, wait_for
from tests.outputs.mqtt.test_broker import secure  # noqa: F401
from tests.sensors.formats.encoders import ENCODERS, witmotion_wifi
from tests.sensors.wire import millis, rows
from tests.sensors.wireless.stand_ins import Http, Mqtt, Phyphox, Tcp, Udp, sensor_logger
from tests.sensors.wireless.test_contract import WALK, assert_is_part_of, joined

RUN = simulate([("running", 24)])
LINES = rows(WALK[:300], ticks=millis(WALK[:300]))


@pytest.mark.parametrize("form", ENCODERS)
def test_every_format_of_the_serial_port_comes_by_udp(form, stand_in, air):
    sensor, motion = stand_in(Udp), simulate([("walking", 5)], 100)
    sensor.form = form
    air.at(0, sensor.arrive)
    air.play(sensor, motion, start_s=0.2)
    heard = air.listen(6, sensor.device)
    assert heard.info.format == ENCODERS[form].decoder
    np.testing.assert_allclose(
        joined(heard).values[-400:].mean(0), motion.values[-400:, :3].mean(0), atol=0.1
    )


@pytest.mark.parametrize(
    "messages",
    [
        [line.rstrip() for line in LINES],
        [b"".join(LINES[start : start + 3]).rstrip() for start in range(0, 300, 3)],
        *(re.findall(rb"(?s).{1,%d}" % size, b"".join(LINES)) for size in (11, 20, 64, 200)),
    ],
    ids=["no line ends", "none after the last row", *(f"cut by a relay {n}" for n in range(4))],
)
def test_rows_are_found_however_messages_end(messages, stand_in, air):
    sensor = stand_in(Udp)
    air.at(0, sensor.arrive)
    air.stream([lambda one=one: sensor.send(one) for one in messages], len(messages) / 6)
    assert_is_part_of(joined(air.listen(7, sensor.device)), WALK, least=295)


def second(stand_in, first):
    other = stand_in(type(first))
    other.address = first.address
    return other


@pytest.mark.parametrize("kind", [Udp, Tcp])
def test_another_sender_is_reported_and_never_read_even_when_the_first_stops(kind, stand_in, air):
    wearer = stand_in(kind)
    neighbour = second(stand_in, wearer)
    air.at(0, wearer.arrive, neighbour.arrive)
    air.play(wearer, WALK[:300], start_s=0.2)
    air.play(neighbour, RUN[:700], start_s=1)
    heard = air.listen(15, wearer.device)
    assert_is_part_of(joined(heard), WALK, least=300)
    report = f"ignoring another sender, 127.0.0.1:{neighbour.socket.getsockname()[1]}"
    assert report in heard.said("ok")
    assert report in heard.said("no_data")


def test_a_sender_of_garbage_does_not_lock_the_sensor_out(stand_in, air):
    sensor = stand_in(Udp)
    noisy = second(stand_in, sensor)
    air.at(0, sensor.arrive, noisy.arrive)
    air.stream([lambda: noisy.send(b"\x00\x9c" * 8)] * 200, 10, start_s=0.1)
    air.play(sensor, WALK[:800], start_s=1)
    assert_is_part_of(joined(air.listen(18, sensor.device)), WALK, least=800)


def test_a_program_that_opens_a_socket_for_each_datagram_is_one_sender(stand_in, air):
    sensor = stand_in(Udp)
    send = sensor.send
    sensor.send = lambda message: (sensor.arrive(), send(message))
    air.play(sensor, WALK[:400], start_s=0.2)
    assert_is_part_of(joined(air.listen(9, sensor.device)), WALK, least=300)


def test_two_witmotions_behind_one_relay_are_not_mixed(stand_in, air):
    relay = stand_in(Udp)
    frames = [
        witmotion_wifi(t_s, motion.values[n, :3] / 9.80665, motion.values[n, 3:], name)
        for n, t_s in enumerate(WALK.t_s[:250])
        for motion, name in ((WALK, b"WT5500000001"), (RUN, b"WT5500000002"))
    ]
    air.at(0, relay.arrive)
    air.stream([lambda one=one: relay.send(one) for one in frames], 100)
    assert_is_part_of(joined(air.listen(6, relay.device)), WALK, least=249)


def test_idle_connections_make_room_and_never_displace_the_sensor(stand_in, air):
    sensor = stand_in(Tcp)
    idle = [second(stand_in, sensor) for _ in range(3 * tcp.MOST_CONNECTIONS)]
    air.stream([one.arrive for one in idle], 8, start_s=0)
    air.at(1.5, sensor.arrive)
    air.play(sensor, WALK[:250], start_s=1.5)
    open_now = []
    air.at(6, lambda: open_now.append(len(air.link._peers)))
    assert_is_part_of(joined(air.listen(7, sensor.device)), WALK, least=250)
    assert open_now == [tcp.MOST_CONNECTIONS]


def test_probe_counts_every_loss_up_to_its_end(stand_in, air):
    sensor = stand_in(Udp)
    air.at(0, sensor.arrive)
    air.stream([lambda n=n: n % 25 == 12 or sensor.send(LINES[n]) for n in range(300)], 50)
    with open_sensor(sensor.device, clock=air) as source:
        report = survey(source, 4)
    assert (report.usable, report.lost_samples) == (True, round(report.seconds * 50) + 1 - report.samples)
    assert report.lost_samples >= 8


def test_a_flood_is_read_no_faster_than_the_limit(stand_in, air, monkeypatch):
    monkeypatch.setattr(tcp, "READ_BYTES", 1000)
    monkeypatch.setattr(tcp.TcpLink, "most_bytes_per_s", 2000)
    sensor = stand_in(Tcp)
    sensor.form = "witmotion-28"
    air.at(0, sensor.arrive, lambda: sensor.send(b"".join(one for _, one in sensor.messages(WALK))))
    assert air.listen(5, sensor.device).info.samples * 28 == pytest.approx(10_000, abs=1500)


@pytest.mark.parametrize("scheme", ["udp", "tcp", "http"])
def test_with_no_host_only_loopback_is_listened_on_and_a_port_has_one_reader(scheme):
    port = free_port()
    with closing(make_link(f"{scheme}://:{port}", LinkOptions())) as link:
        link.open()
        assert (link.name, link.access().is_local) == (f"{scheme}://127.0.0.1:{port}", True)
        assert "0.0.0.0" in link.silence_advice
        with pytest.raises(EdgeHarError, match="Stop the program") as raised:
            make_link(link.name, LinkOptions()).open()
        assert not isinstance(raised.value, AbsentError)


@pytest.mark.parametrize(
    ("device", "remedy"),
    [
        ("udp://127.0.0.1", "has no port"),
        ("tcp://127.0.0.1:99999", "Write it like tcp://"),
        ("http://127.0.0.1:0", "Write it like http://"),
        ("udp:1399", "Write it like udp://"),
        ("phyphox://:8080", "names no phone"),
        ("mqtt://127.0.0.1/a/#/b", "not an MQTT topic"),
        ("mqtt://ada:hunter2@127.0.0.1/a", "^A password in --device"),
        ("ble://", "edge-har probe"),
    ],
)
def test_a_bad_address_is_refused_before_anything_is_opened(device, remedy):
    with pytest.raises(EdgeHarError, match=remedy):
        make_link(device, LinkOptions())


def test_the_interface_with_the_default_route_is_offered_first(tmp_path, monkeypatch):
    (tmp_path / "route").write_text("heading\nabsent0 0 0 0 0 0 0 0000FFFF\nlo 0 0 0 0 0 600 00000000\n")
    monkeypatch.setattr(listening, "ROUTES", tmp_path / "route")
    assert make_link("udp://0.0.0.0:1399", LinkOptions()).hosts() == ["127.0.0.1"]


@pytest.fixture
def guarded(tmp_path, capsys):
    """A push link on loopback that acts as it does beyond it, and the path that it printed."""
    with closing(make_link(f"http://127.0.0.1:{free_port()}", LinkOptions(state_dir=tmp_path))) as link:
        link.is_local = False
        link.open()
        yield link, re.search(rf"{link.name}(/\w+)\n", capsys.readouterr().err)[1]


def ask(link, path, body=b"{}", method="POST", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", link.port)) as connection:
        connection.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
        with connection.getresponse() as response:
            return response.status, response.read().decode()


def test_beyond_loopback_a_push_needs_the_token_which_is_private_and_lasts(guarded, tmp_path, capsys):
    link, path = guarded
    assert [ask(link, wrong)[0] for wrong in ("/", "/data", path[:-1], path + "a")] == [403] * 4
    assert link.read() == []
    assert ask(link, path, b"one")[0] == ask(link, "/", b"two", Authorization=f"Bearer {path[1:]}")[0] == 200
    assert [packet.data for packet in link.read()] == [b"one", b"two"]
    assert "Sensor Logger" in ask(link, path, None, "GET")[1]
    assert (tmp_path / "push-token").stat().st_mode & 0o777 == 0o600
    assert push.push_token(tmp_path) == path[1:] != push.push_token(tmp_path / "other")
    assert path[1:] not in link.name + link.silence_advice + link.access().device + capsys.readouterr().err


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "192.0.2.7", "pi.local"])
def test_every_other_address_has_a_token(host, tmp_path):
    assert make_link(f"http://{host}:8000", LinkOptions(state_dir=tmp_path))._token()


def test_pushes_past_the_limits_are_refused(guarded):
    link, path = guarded
    assert ask(link, path, bytes(1_000_001))[0] == 413
    assert ask(link, path, Content_Encoding="gzip")[0] == 415
    assert ask(link, path, None, Content_Length="many")[0] == 411
    assert [ask(link, path, bytes(1_000_000))[0] for _ in range(5)] == [200] * 4 + [429]
    assert len(link.read()) == 1
    with ExitStack() as idle:
        peers = [idle.enter_context(socket.create_connection(("127.0.0.1", link.port))) for _ in range(20)]
        assert ask(link, path)[0] == 200
        assert peers[0].recv(1) == b""


def test_on_loopback_a_web_page_cannot_push():
    with closing(make_link(f"http://:{free_port()}", LinkOptions())) as link:
        link.open()
        assert (ask(link, "/", Origin="https://example.org")[0], link.read()) == (403, [])


def test_a_terminal_gets_the_address_as_a_qr_code(monkeypatch):
    url, (master, slave) = "http://192.0.2.7:8000/abcdefghijklmnopqrstuvwx", pty.openpty()
    with os.fdopen(master, "rb", 0) as screen, os.fdopen(slave, "w", encoding="utf-8") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        invitation.show_address("Enter:", url)
        shown = b""
        while url.encode() not in shown:
            shown += screen.read(9999)
    lines = re.findall(r"231m(.*?)\x1b", shown.decode())
    dark = [[cell in cells for cell in line] for line in lines for cells in ("▀█", "▄█")]
    np.testing.assert_array_equal(np.array(dark)[2:-3, 2:-2], segno.make_qr(url, error="L").matrix)
    assert len(lines) <= 17


def test_a_phone_s_push_gives_labels_on_the_command_line(stand_in):
    phone = stand_in(Http)
    with running("run", "--device", phone.device) as process:
        process.wait_since(0, state="waiting")
        phone.arrive()
        phone.send(json.dumps({"deviceId": "phone", "payload": [{"name": "test", "time": 1}]}).encode())
        phone.send(sensor_logger(WALK[:1000]))
        assert process.wait_since(0, type="prediction")["label"] == "walking"
        assert process.stop(signal.SIGTERM) == (0, "")


def test_a_retained_message_is_not_read_and_a_wildcard_keeps_to_one_topic(stand_in, air):
    sensor = stand_in(Mqtt)
    sensor.arrive()
    sensor.client.publish("old", sensor_logger(RUN[:500]), retain=True)

    def publish(topic, message):
        air.under_way += 1
        sensor.client.publish(topic, message)

    for topic, motion, start_s in (("ann", WALK, 2), ("bob", RUN, 2.5)):
        times_s, messages = zip(*sensor.messages(motion[:250]), strict=True)
        air.send([lambda both=(topic, one): publish(*both) for one in messages], np.add(times_s, start_s))
    heard = air.listen(8, f"{sensor.broker.url}/#")
    assert_is_part_of(joined(heard), WALK, least=250)
    assert heard.info.notes == ("ignoring another sender, phone at bob",)


def test_a_broker_is_read_over_tls_with_a_password_and_a_wrong_one_ends_the_run(secure, monkeypatch):  # noqa: F811
    _, port, folder = secure
    monkeypatch.chdir(folder)
    run = f"run --device mqtts://ada@localhost:{port}/imu --mqtt-ca-file localhost.pem"
    run += " --mqtt-cert-file board.pem --mqtt-key-file board.key"
    with running(*run.split(), "--mqtt-password-file", "password") as process:
        wait_for(lambda: any("Nothing has come" in record["detail"] for record in process.records))
    monkeypatch.setenv("EDGE_HAR_MQTT_PASSWORD", "wrong horse")
    result = edge_har(*run.split())
    assert (result.returncode, "refused the login" in result.stderr) == (1, True)


def test_phyphox_is_joined_at_the_present_and_followed_through_a_clearing(stand_in, air):
    phone = stand_in(Phyphox)
    phone.sources, phone.is_measuring = {"accelerometer": "acc"}, True
    phone.send(np.column_stack((RUN.t_s[:200], RUN.values[:200])))
    air.at(0, phone.arrive)
    air.play(phone, WALK[200:450], start_s=-2)
    air.at(7.5, phone.clear)
    again = WALK[600:900]
    air.play(phone, Samples.of(again.t_s - 12, again.values), start_s=8)
    heard = air.listen(15, phone.device)
    assert_is_part_of(joined(heard), WALK, least=545)
    assert not heard.info.has_gyro
    assert not any("control" in path for path in phone.asked)


def test_phyphox_without_gravity_is_refused_and_not_started(stand_in, air):
    phone = stand_in(Phyphox)
    phone.sources = {"linear_acceleration": "acc"}
    phone.arrive()
    with pytest.raises(EdgeHarError, match="Acceleration with g"):
        air.listen(5, phone.device)
    assert set(phone.asked) == {"/config"}


def test_phyphox_is_looked_for_on_both_systems_ports(stand_in, air, monkeypatch):
    phone = stand_in(Phyphox)
    monkeypatch.setattr("edge_har.sensors.links.phyphox.PORTS", (free_port(), phone.port))
    phone.arrive()
    air.play(phone, WALK[:200], start_s=1)
    assert air.listen(5, "phyphox://127.0.0.1").states[-1] == "ok"
