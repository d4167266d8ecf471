"""This sensor's name and topics at the broker."""

import hashlib
import json
import os
import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from edge_har import __version__
from edge_har.broker import PASSWORD_VARIABLE, Broker, read_broker
from edge_har.errors import EdgeHarError
from edge_har.events import POSTURES
from edge_har.secret import read_secret

# The board's serial number comes first, since boards flashed from one image may share a machine id.
_BOARD_IDS = (Path("/sys/firmware/devicetree/base/serial-number"), Path("/etc/machine-id"))


def parse_broker(
    url: str, password_file: Path | None = None, *certificates: Path | None, **named: Any
) -> Broker:
    broker = read_broker(url, "--mqtt", "PREFIX", password_file, *certificates, **named)
    if not broker.user and read_secret(password_file, PASSWORD_VARIABLE):
        raise EdgeHarError("The MQTT password needs a user name. Write --mqtt mqtt://USER@HOST.")
    return replace(broker, prefix=topic_prefix(broker.prefix.strip("/") or "edge-har"))


def topic_prefix(text: str) -> str:
    if not 0 < len(text) <= 200 or not text.isprintable() or text.startswith("$") or set(text) & set("+#"):
        raise EdgeHarError(
            "An MQTT prefix has 1 to 200 characters, with no +, # or leading $. Choose another."
        )
    return text


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    prefix: str = "edge-har"
    discovery_prefix: str | None = "homeassistant"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):
            raise EdgeHarError(f"{self.name!r} cannot name a topic. Use up to 64 of A-Z, a-z, 0-9, - and _.")

    @property
    def unique_id(self) -> str:
        """Differs between nodes of one name under different prefixes."""
        return re.sub(r"[^A-Za-z0-9_-]", "_", f"{self.prefix}-{self.name}")

    def topic(self, leaf: str) -> str:
        return f"{self.prefix}/{self.name}/{leaf}"

    def _config_topic(self, entity: str) -> str:
        kind = {"worn": "binary_sensor", "gesture": "event", "set": "event"}.get(entity, "sensor")
        return f"{self.discovery_prefix}/{kind}/{self.unique_id}-{entity}/config"

    def discovery(self, labels: Sequence[str], gestures: Sequence[str]) -> dict[str, str]:
        """Home Assistant's configuration payloads, by topic."""
        if self.discovery_prefix is None:
            return {}
        entities: dict[str, dict[str, Any]] = {
            "activity": {
                "value_template": "{{ value_json.label }}",
                "device_class": "enum",
                "options": list(labels),
                "icon": "mdi:walk",
            },
            "confidence": {
                "value_template": "{{ (value_json.confidence * 100) | round(0) }}",
                "unit_of_measurement": "%",
                "state_class": "measurement",
                "entity_category": "diagnostic",
            },
            "posture": {**_field("posture"), "device_class": "enum", "options": list(POSTURES)},
            "cadence": _number("cadence_spm", "steps/min"),
            "intensity": _number("enmo_mg", "mg"),
            "gesture": {"event_types": list(gestures), "state_topic": self.topic("gesture")},
            "set": {"event_types": list(labels), "state_topic": self.topic("set")},
            "worn": {
                "value_template": "{{ 'OFF' if value_json.state == 'not_worn' else 'ON' }}",
                "state_topic": self.topic("status"),
            },
            **{
                entity: fields | {"state_topic": self.topic("today")}
                for entity, fields in {
                    "steps_today": _number("steps", "steps") | {"state_class": "total_increasing"},
                    "rises_today": _number("rises", "rises") | {"state_class": "total_increasing"},
                    "wear_time_today": _number("wear_minutes", "min"),
                    "longest_sitting_today": _number("longest_sitting_minutes", "min"),
                }.items()
            },
        }
        device = {
            "identifiers": [self.unique_id],
            "name": self.name,
            "model": "edge-har",
            "sw_version": __version__,
        }
        return {
            self._config_topic(entity): json.dumps(
                {
                    "name": entity.replace("_", " ").capitalize(),
                    "unique_id": f"{self.unique_id}-{entity}",
                    "state_topic": self.topic("state"),
                    "availability_topic": self.topic("availability"),
                    "device": device,
                    **fields,
                }
            )
            for entity, fields in entities.items()
        }


def _field(name: str) -> dict[str, Any]:
    """A null comes out as None, which Home Assistant shows as unknown."""
    return {"value_template": f"{{{{ value_json.{name} | default(None) }}}}"}


def _number(name: str, unit: str) -> dict[str, Any]:
    return {**_field(name), "unit_of_measurement": unit, "state_class": "measurement"}


def default_name(*sensor: object) -> str:
    """The host name, which a whole fleet may share, plus a digest of this board and this sensor."""
    host = socket.gethostname()
    board = b""
    for path in _BOARD_IDS:
        with suppress(OSError):
            board = board or path.read_bytes()
    digest = hashlib.sha256(board + os.fsencode(repr([host, *map(str, sensor)]))).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9-]', '-', host.partition('.')[0])[:40]}-{digest[:10]}"
