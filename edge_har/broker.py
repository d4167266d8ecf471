"""Where an MQTT broker is and how to be let in, for a sensor's link and for the output alike."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from edge_har.errors import EdgeHarError
from edge_har.secret import read_secret, require_private

if TYPE_CHECKING:
    from paho.mqtt.client import Client

PASSWORD_VARIABLE = "EDGE_HAR_MQTT_PASSWORD"
_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True, slots=True)
class Broker:
    host: str
    port: int
    prefix: str = "edge-har"
    user: str | None = None
    password: bytes | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def read_broker(
    url: str,
    flag: str,
    path: str,
    password_file: Path | None = None,
    ca_file: Path | None = None,
    cert_file: Path | None = None,
    key_file: Path | None = None,
) -> Broker:
    """`flag` and `path` are for messages. None quotes the URL, in case someone has put a password in it."""
    url = url if "://" in url else f"mqtt://{url}"
    if ":" in url.partition("://")[2].rpartition("@")[0]:
        raise EdgeHarError(
            f"A password in {flag} shows in the process list. "
            f"Remove it, and use --mqtt-password-file or {PASSWORD_VARIABLE}."
        )
    try:
        parts = urlsplit(url)
        host, default_port = parts.hostname or "", _PORTS[parts.scheme]
        port = default_port if parts.port is None else parts.port
        if not host.encode("idna") or not port or parts.query or "#" in url:
            raise ValueError
    except (ValueError, KeyError):
        raise EdgeHarError(
            f"{flag} is not a broker's URL. Write mqtt[s]://[USER@]HOST[:PORT][/{path}]."
        ) from None
    user = unquote(parts.username) if parts.username else None
    password = read_secret(password_file, PASSWORD_VARIABLE) if user else None
    if parts.scheme == "mqtt" and (ca_file or cert_file or key_file):
        raise EdgeHarError("Certificates are given, but mqtt:// is not encrypted. Write mqtts:// instead.")
    tls = _tls(ca_file, cert_file, key_file) if parts.scheme == "mqtts" else None
    return Broker(host, port, unquote(parts.path)[1:], user, password, tls)


def new_client(broker: Broker, name: str) -> "Client":
    from paho.mqtt.client import Client
    from paho.mqtt.enums import CallbackAPIVersion

    client = Client(CallbackAPIVersion.VERSION2, name)
    if broker.user:
        client.username_pw_set(broker.user, broker.password)  # type: ignore[arg-type]  # bytes work too
    if broker.tls:
        client.tls_set_context(broker.tls)
    return client


def _tls(ca_file: Path | None, cert_file: Path | None, key_file: Path | None) -> ssl.SSLContext:
    """Verifies the broker's certificate and host name."""
    if key_file and not cert_file:
        raise EdgeHarError("--mqtt-key-file is half of a pair. Add --mqtt-cert-file.")
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise EdgeHarError(
            f"Cannot load {ca_file}: {error.strerror}. Give a certificate in PEM form."
        ) from error
    # Python 3.13 turned this on. It refuses an authority made as `man mosquitto-tls` says: no key usage.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if cert_file:
        require_private(key_file or cert_file)
        try:
            context.load_cert_chain(cert_file, key_file, password="")
        except OSError as error:
            raise EdgeHarError(
                f"Cannot load {cert_file} and its key: {error.strerror}. Give PEM files with no passphrase."
            ) from error
    return context
