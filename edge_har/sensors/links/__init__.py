"""Links move a live sensor's bytes, and know no format. There is one a scheme, imported on use."""

import math
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol

from edge_har.errors import EdgeHarError
from edge_har.plugins import offered
from edge_har.sensors.decoder import Decoder

ENTRY_POINT_GROUP = "edge_har.links"
# Scheme -> module:class. A device with no scheme, or one that nobody claims, goes to pyserial.
BUILT_IN = {
    "": "serial:SerialLink",
    "-": "stdin:StdinLink",
    "i2c": "i2c:I2cLink",
    "udp": "udp:UdpLink",
    "tcp": "tcp:TcpLink",
    "http": "http:HttpLink",
    "mqtt": "mqtt:MqttLink",
    "mqtts": "mqtt:MqttLink",
    "phyphox": "phyphox:PhyphoxLink",
    "ble": "ble:BleLink",
}
READ_BYTES = 1 << 16  # taken in one read, which bounds the memory that a backlog needs


class BoardClock(Protocol):
    """The `time` module, or a stand-in that a test steps."""

    def monotonic(self) -> float: ...
    def time(self) -> float: ...
    def sleep(self, seconds: float, /) -> None: ...


class Packet(NamedTuple):
    data: bytes  # empty if this sender has left
    sender: str
    arrival_s: float  # on the monotonic clock


@dataclass(frozen=True, slots=True)
class LinkOptions:
    baud: int | None = None
    state_dir: Path | None = None
    clock: BoardClock = time
    mqtt_files: tuple[Path | None, ...] = ()  # the password, authority, certificate and key


@dataclass(frozen=True, slots=True)
class Access:
    """What a service's sandbox must allow a link."""

    device: str  # a name for the same sensor that holds after a reboot
    groups: tuple[str, ...] = ()  # those that this machine lacks are left out
    network: bool = False
    readable: tuple[Path, ...] = ()
    is_local: bool = False  # loopback is all the network that it needs
    system_bus: bool = False


class AbsentError(EdgeHarError):
    """The device is not there, or has gone; it may come."""


class RefusedError(EdgeHarError):
    """The device has answered, and the user must act before it can be read."""


class Link(ABC):
    """Making one only checks the device's name. It is opened again after each loss."""

    has_ended = False  # for good, as a pipe does
    redial_s = math.inf  # reopen after this much silence, where a peer can vanish without a goodbye
    has_messages = False  # each packet is a whole, and may come late or twice
    patience_s = 0.0  # how long a sensor that is there may take to be heard from
    most_bytes_per_s = math.inf
    silence_advice = "Check the sensor's power, that its TX goes to RX, and that its sketch is running."
    stopped_advice = ""  # for a silence after the sensor has been heard, where that differs
    garbage_advice = "Check --baud, --format, the ground wire, and that this port is the sensor."
    baud: int | None = None
    tunings = 1  # how many settings, such as bauds, `retune` goes through until the bytes make sense
    # A device that had to be set up, as a chip is, brings its name and decoder in place of detection.
    # That decoder is fed one packet at a time.
    brought: tuple[str, Decoder] | None = None

    def __init__(self, device: str, options: LinkOptions) -> None:
        self.name = self.device = device
        self.options = options

    @abstractmethod
    def read(self) -> list[Packet]:
        """What has come since the last call, without waiting. An `OSError` means that the device has gone."""

    def open(self) -> None:  # noqa: B027
        """Raises `AbsentError`, or `EdgeHarError` if the user must act."""

    def close(self) -> None: ...  # noqa: B027

    def access(self) -> Access:
        """What a service's sandbox must allow; by default, no network, group or file."""
        return Access(self.device)

    def retune(self) -> None: ...  # noqa: B027
    def keep_tuning(self) -> None: ...  # noqa: B027

    def invite(self) -> None:  # noqa: B027
        """Tell the user what to enter in the sensor, if they must."""

    def suspicion(self) -> str:
        """What else on this machine may be spoiling the stream."""
        return ""

    def drain(self, receive: Callable[[], bytes]) -> list[Packet]:
        """A packet for each call of `receive`, until it gives nothing."""
        packets: list[Packet] = []
        size, now_s = 0, self.options.clock.monotonic()
        try:
            while size < READ_BYTES and (data := receive()):
                packets.append(Packet(data, self.name, now_s))
                size += len(data)
        except OSError:
            if not packets:  # otherwise the next read meets it again
                raise
        return packets


class WirelessLink(Link):
    patience_s = 8.0
    most_bytes_per_s = 4e6
    garbage_advice = "Check --format, and that the sender is the sensor."


def make_link(device: str, options: LinkOptions) -> Link:
    scheme = match[0].lower() if (match := re.match(r"-$|[A-Za-z][\w+.-]*(?=:)", device)) else ""
    kind: type[Link] | None = None
    if scheme not in BUILT_IN and (entry := offered(ENTRY_POINT_GROUP).get(scheme)):
        kind = entry.load()
    module, _, name = BUILT_IN.get(scheme, BUILT_IN[""]).partition(":")
    link: Link = (kind or getattr(import_module(f"{__name__}.{module}"), name))(device, options)
    return link
