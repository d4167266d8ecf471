"""A topic at `mqtt[s]://[USER@]HOST[:PORT]/TOPIC`. It is only ever subscribed to."""

import os
import select
import ssl
from contextlib import suppress
from typing import Any

from edge_har.broker import new_client, read_broker
from edge_har.errors import EdgeHarError, needs_extra
from edge_har.sensors.links import AbsentError, Access, LinkOptions, RefusedError, background
from edge_har.sensors.links.background import Call, DiallingLink
from edge_har.sensors.links.listening import is_loopback

with needs_extra("mqtt", "An MQTT sensor"):
    from paho.mqtt.client import MQTT_ERR_SUCCESS, Client, MQTTMessage
    from paho.mqtt.reasoncodes import ReasonCode

_DEFAULT_TOPIC = "sensor-logger"
_KEEPALIVE_S = 10
_MOST_AT_ONCE = 256
_NOT_LET_IN = (134, 135)  # a bad name or password; not authorised


class MqttLink(DiallingLink):
    has_messages = True
    silence_advice = "Check that the sensor is recording, and publishes to this broker and topic."

    def __init__(self, device: str, options: LinkOptions) -> None:
        super().__init__(device, options)
        # --mqtt shares the files, so each broker takes only those that its URL can use.
        password_file, *certificates = options.mqtt_files or (None,)
        url = device.replace("#", "%23")
        is_encrypted = url.lower().startswith("mqtts")
        certificates = certificates if is_encrypted else []
        self._broker = broker = read_broker(url, "--device", "TOPIC", password_file, *certificates)
        self._topic = topic = broker.prefix or _DEFAULT_TOPIC
        levels = topic.split("/")
        is_wild = any(set(level) & set("+#") and len(level) > 1 for level in levels) or "#" in levels[:-1]
        if is_wild or not topic.isprintable() or len(topic) > 1000:
            raise EdgeHarError(f"{topic[:60]!r} is not an MQTT topic. Write it like sensors/wrist.")

    def access(self) -> Access:
        return Access(self.device, network=True, is_local=is_loopback(self._broker.host))

    def stream(self, call: Call) -> None:
        broker, client = self._broker, new_client(self._broker, f"edge-har-{os.urandom(6).hex()}")
        refusals: list[str] = []

        def on_connect(_client: Client, _data: Any, _flags: Any, reason: ReasonCode, _more: Any) -> None:
            if not reason.is_failure:
                client.subscribe(self._topic)
            elif reason.value in _NOT_LET_IN:
                refusals.append(f"the login ({reason}). Check the user name and --mqtt-password-file")

        def on_subscribe(
            _client: Client, _data: Any, _id: int, reasons: list[ReasonCode], _more: Any
        ) -> None:
            call.is_answered = not any(reason.is_failure for reason in reasons)
            if not call.is_answered:
                refusals.append(f"the topic {self._topic}. Check its access list")

        def on_message(_client: Client, _data: Any, message: MQTTMessage) -> None:
            with suppress(UnicodeError):
                if not message.retain:  # which would be of some earlier time
                    call.inbox.put(bytes(message.payload), message.topic)

        client.on_connect, client.on_subscribe, client.on_message = on_connect, on_subscribe, on_message
        cause, check = "the connection was lost", "the address"
        try:
            client.connect(broker.host, broker.port, _KEEPALIVE_S)
            while not (call.ending.is_set() or refusals) and client.loop(0.25) == MQTT_ERR_SUCCESS:
                if _has_drained(client):
                    call.ending.wait(background.GATHER_S)
        except OSError as error:
            cause = error.strerror or "no answer"
            check = "the host's name and --mqtt-ca-file" if isinstance(error, ssl.SSLError) else check
        finally:
            client.disconnect()
            if connection := client.socket():
                connection.close()
        if refusals:
            raise RefusedError(f"The broker {broker} refused {refusals[0]}.")
        raise AbsentError(f"The broker {broker} cannot be read ({cause}); waiting for it. Check {check}.")


def _has_drained(client: Client) -> bool:
    """Read what is waiting, which is cheaper than a whole turn of paho's loop for each message."""
    for _ in range(_MOST_AT_ONCE):
        if not (peer := client.socket()) or not select.select([peer], [], [], 0)[0]:
            return True
        client.loop_read()
    return False
