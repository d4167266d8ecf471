import socket
import ssl
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.mosquitto import Mosquitto, Subscriber, free_port
from edge_har.errors import EdgeHarError
from edge_har.outputs.mqtt.broker import PASSWORD_VARIABLE, Node, default_name, parse_broker
from edge_har.outputs.mqtt.publisher import MqttPublisher
from edge_har.sensors.simulator import simulate
from tests.cli.commands import edge_har, wait_for, write_recording
from tests.outputs.events import LABELS

PASSWORD = "correct horse"


@pytest.fixture(scope="module")
def secure(tool, tmp_path_factory):
    """A broker whose second port wants TLS, a client certificate and a password."""
    folder = tmp_path_factory.mktemp("secure")
    for name in ("localhost", "board"):
        request = (
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes "
            f"-subj /CN={name} -addext subjectAltName=DNS:{name} -keyout {name}.key -out {name}.pem"
        )
        subprocess.run([tool("openssl"), *request.split()], cwd=folder, check=True, capture_output=True)
    subprocess.run([tool("mosquitto_passwd"), "-c", "-b", folder / "users", "ada", PASSWORD], check=True)
    (folder / "password").write_text(f"{PASSWORD}\n")
    (folder / "password").chmod(0o600)
    port = free_port()
    extra = (
        f"listener {port} 127.0.0.1\ncertfile {folder}/localhost.pem\nkeyfile {folder}/localhost.key\n"
        f"cafile {folder}/board.pem\nrequire_certificate true\npassword_file {folder}/users"
    )
    with Mosquitto(tool("mosquitto"), folder, extra) as broker:
        yield broker, port, folder


def test_a_run_publishes_over_tls_with_a_password(secure, tmp_path):
    broker, port, folder = secure
    recording = write_recording(tmp_path / "a.csv", simulate([("walking", 10)]))
    options = (
        f"--mqtt mqtts://ada@localhost:{port}/home/hall --mqtt-name pi --mqtt-password-file password "
        "--mqtt-ca-file localhost.pem --mqtt-cert-file board.pem --mqtt-key-file board.key "
        "--mqtt-discovery-prefix off"
    )
    with Subscriber(broker) as heard:
        result = edge_har("run", "--file", recording, *options.split(), cwd=folder)
        wait_for(lambda: "walking" in [change["label"] for change in heard.records("home/hall/pi/events")])
    assert result.returncode == 0
    assert PASSWORD not in result.stdout + result.stderr
    assert not heard.texts("/config")


@pytest.mark.parametrize(
    ("host", "authority", "password", "cause"),
    [
        ("localhost", None, PASSWORD, "is not trusted"),
        ("127.0.0.1", "localhost.pem", PASSWORD, "mismatch"),
        ("localhost", "localhost.pem", "wrong horse", "Check the user name and password"),
    ],
)
def test_a_failed_connection_names_its_cause(secure, monkeypatch, capsys, host, authority, password, cause):
    _, port, folder = secure
    monkeypatch.chdir(folder)
    monkeypatch.setenv(PASSWORD_VARIABLE, password)
    broker = parse_broker(f"mqtts://ada@{host}:{port}", None, authority, Path("board.pem"), Path("board.key"))
    monkeypatch.setattr("edge_har.outputs.mqtt.publisher._PATIENCE_S", 0.01)
    with closing(MqttPublisher(broker, Node("pi"), LABELS, folder)) as publisher:
        message = wait_for(lambda: capsys.readouterr().err)
        assert not publisher.delivery.connected
    assert cause in message
    assert "horse" not in message + repr(broker)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("broker.example", ("broker.example", 1883, "edge-har", None)),
        ("mqtts://a%40b@broker.example/", ("broker.example", 8883, "edge-har", "a@b")),
        ("MQTT://[::1]:1884/ward/3", ("::1", 1884, "ward/3", None)),
    ],
)
def test_urls(url, expected):
    broker = parse_broker(url)
    assert (broker.host, broker.port, broker.prefix, broker.user) == expected


@pytest.mark.parametrize(
    "url",
    [
        "mqtt://a:horse@h",
        "a:ho/rse@h",
        "http://h",
        "mqtt://",
        "mqtt://h:horse",
        "mqtt://h/a/+",
        "mqtt://h/#",
        "h..h",
    ],
)
def test_bad_urls_are_refused_without_being_quoted(url):
    with pytest.raises(EdgeHarError) as refusal:
        parse_broker(url)
    assert "rse" not in str(refusal.value)


def test_a_password_file_must_be_private_and_have_a_user(tmp_path):
    path = tmp_path / "password"
    path.write_bytes(b"horse\r\n")
    path.chmod(0o644)
    with pytest.raises(EdgeHarError, match="chmod 600"):
        parse_broker("ada@h", path)
    path.chmod(0o640)
    assert parse_broker("ada@h", path).password == b"horse"
    with pytest.raises(EdgeHarError, match="needs a user"):
        parse_broker("h", path)


def test_an_authority_made_as_mosquittos_manual_says_is_trusted_on_any_python(tool, tmp_path, monkeypatch):
    for command in (
        "req -new -x509 -days 2 -extensions v3_ca -nodes -subj /CN=ca -keyout ca.key -out ca.crt",
        "req -new -nodes -subj /CN=localhost -keyout server.key -out server.csr",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt -days 2",
    ):
        subprocess.run([tool("openssl"), *command.split()], cwd=tmp_path, check=True, capture_output=True)
    usual = ssl.create_default_context

    def as_from_python_3_13(**options):
        context = usual(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_from_python_3_13)
    port = free_port()
    extra = f"listener {port} 127.0.0.1\ncertfile {tmp_path}/server.crt\nkeyfile {tmp_path}/server.key"

    def shake_hands(context):
        with socket.create_connection(("127.0.0.1", port)) as plain:
            context.wrap_socket(plain, server_hostname="localhost").close()

    with Mosquitto(tool("mosquitto"), tmp_path, extra):
        with pytest.raises(ssl.SSLCertVerificationError):
            shake_hands(as_from_python_3_13(cafile=tmp_path / "ca.crt"))
        shake_hands(parse_broker(f"mqtts://localhost:{port}", ca_file=tmp_path / "ca.crt").tls)


def test_a_certificate_without_tls_is_refused():
    with pytest.raises(EdgeHarError, match="mqtts://"):
        parse_broker("mqtt://h", ca_file=Path("ca.pem"))


def test_boards_cloned_from_one_image_get_their_own_lasting_names(tmp_path, monkeypatch):
    serial, machine = tmp_path / "serial-number", tmp_path / "machine-id"
    monkeypatch.setattr("edge_har.outputs.mqtt.broker._BOARD_IDS", (serial, machine))
    machine.write_text("cloned")
    names = []
    for number in "121":
        serial.write_text(number)
        names.append(default_name("/dev/ttyUSB0"))
    assert names[0] == names[2] != names[1]


@given(st.text())
def test_any_text_is_a_broker_or_a_clear_refusal(text):
    try:
        broker = parse_broker(f"mqtt://{text}")
    except EdgeHarError:
        return
    assert broker.host
    assert not set(Node("pi", broker.prefix).topic("state")) & set("+#\0")
