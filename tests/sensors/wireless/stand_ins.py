"""A sensor for each wireless link, on loopback or a private bus, in simulated time.

Each can `arrive`, `vanish` without a goodbye, and `send` one of the `messages` that it makes of a motion.
"""

import http.client
import json
import socket
import struct
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.mosquitto import Mosquitto, free_port
from edge_har.sensors.links import background, make_link
from edge_har.signal.samples import GRAVITY_MPS2
from tests.sensors.formats.encoders import ENCODERS
from tests.sensors.wire import Wire
from tests.sensors.wireless.bluez import Peripheral


def soon(condition):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.0002)


class Due(threading.Event):
    is_awaited = False

    def wait(self):
        self.is_awaited = True
        super().wait()
        self.is_awaited = False
        return True


class Air(Wire):
    """A clock that stands still while a link's thread is busy, so that no test depends on real time."""

    def __init__(self, monkeypatch):
        super().__init__(None)
        self.link, self.under_way, self._received = None, 0, []
        put = background.Inbox.put

        def counted(inbox, data, sender):
            has_room = put(inbox, data, sender)
            self._received.append(None)
            return has_room

        def remembered(device, options):
            self.link = make_link(device, options)
            if hasattr(self.link, "_due"):
                self.link._due = Due()
            return self.link

        monkeypatch.setattr(background.Inbox, "put", counted)
        monkeypatch.setattr(background, "GATHER_S", 0)
        monkeypatch.setattr("edge_har.sensors.links.make_link", remembered)

    @property
    def is_connected(self):
        call = getattr(self.link, "_call", None)
        return bool(call and call.is_answered and not call.failure)

    def settle(self):
        if call := getattr(self.link, "_call", None):
            due = getattr(self.link, "_due", None)
            soon(lambda: call.failure or call.is_answered)
            soon(lambda: call.failure or not due or (due.is_awaited and not due.is_set()))
            soon(lambda: call.failure or len(self._received) >= self.under_way)

    def await_loss(self):
        soon(lambda: not self.is_connected)
        self.under_way = len(self._received)

    def sleep(self, seconds):
        self.settle()
        super().sleep(seconds)
        self.settle()

    def play(self, sensor, motion, start_s):
        """Each message goes as its last sample is measured."""
        times_s, messages = zip(*sensor.messages(motion), strict=True)
        self.send([lambda one=one: sensor.send(one) for one in messages], np.add(times_s, start_s))


def in_batches(motion, size, write):
    parts = [motion[start : start + size] for start in range(0, len(motion), size)]
    return [(part.t_s[-1], write(part)) for part in parts]


def sensor_logger(part, device="phone"):
    """Gravity comes apart from the rest, and every reading has its own time."""
    pull = np.array([0.0, 0.0, GRAVITY_MPS2])
    vectors = {"accelerometer": part.values[:, :3] - pull, "gravity": np.tile(pull, (len(part), 1))}
    payload = [
        {
            "name": name,
            "time": 18 * 10**17 + round(t_s * 1e9),
            "values": dict(zip("zyx", row[::-1], strict=True)),
        }
        for name, rows in (vectors | {"gyroscope": part.values[:, 3:]}).items()
        for t_s, row in zip(part.t_s.tolist(), rows.tolist(), strict=True)
    ]
    envelope = {"messageId": round(part.t_s[0]), "sessionId": "one", "deviceId": device}
    return json.dumps(envelope | {"payload": payload}).encode()


class StandIn(ExitStack):
    form, batch = "bridge", 5
    has_gyro = True

    def __init__(self, air, request):
        super().__init__()
        self.air = air

    def messages(self, motion):
        if self.form == "sensor-logger":
            return in_batches(motion, self.batch, sensor_logger)
        items = ENCODERS[self.form].encode(motion)
        ends = range(self.batch, len(items) + 1, self.batch)
        return [(motion.t_s[end - 1], b"".join(items[end - self.batch : end])) for end in ends]

    def vanish(self):
        """It falls silent, and leaves its socket open."""


class Listened(StandIn):
    def __init__(self, air, request):
        super().__init__(air, request)
        self.address = "127.0.0.1", free_port()
        self.device = f"{self.SCHEME}://127.0.0.1:{self.address[1]}"


class Udp(Listened):
    SCHEME, KIND = "udp", socket.SOCK_DGRAM

    def arrive(self):
        self.socket = self.enter_context(socket.socket(type=self.KIND))
        self.socket.connect(self.address)

    def send(self, message):
        self.socket.sendall(message)


class WitmotionWifi(Udp):
    form, batch = "witmotion-wifi", 1


class Tcp(Udp):
    SCHEME, KIND = "tcp", socket.SOCK_STREAM
    form = "ximu3"

    def arrive(self):
        super().arrive()
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


class Http(Listened):
    SCHEME = "http"
    form, batch = "sensor-logger", 50

    def arrive(self):
        self.connection = http.client.HTTPConnection(*self.address)
        self.callback(self.connection.close)

    def send(self, message):
        self.connection.request("POST", "/data", message)
        with self.connection.getresponse() as response:
            assert (response.status, response.read()) == (200, b"ok\n")


class Mqtt(StandIn):
    form, batch = "sensor-logger", 10

    def __init__(self, air, request):
        super().__init__(air, request)
        self.broker = Mosquitto(
            request.getfixturevalue("tool")("mosquitto"), request.getfixturevalue("tmp_path")
        )
        self.device = f"{self.broker.url}/sensor-logger"

    def arrive(self):
        self.enter_context(self.broker)
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.connect("127.0.0.1", self.broker.port, keepalive=0)
        self.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.callback(self.client.socket().close)

    def vanish(self):
        self.broker.process.kill()
        self.broker.process.wait()
        self.air.await_loss()

    def send(self, message):
        self.air.under_way += self.air.is_connected
        self.client.publish("sensor-logger", message)


class Phyphox(StandIn):
    """Its gyro has times of its own."""

    def __init__(self, air, request):
        super().__init__(air, request)
        self.port, self.server, self.asked = free_port(), None, []
        self.device = f"phyphox://127.0.0.1:{self.port}"
        self.sources, self.session = {"accelerometer": "acc", "gyroscope": "gyr"}, "a"
        self.is_measuring, self.garbage = False, None
        self.clear()
        self.callback(self.vanish)

    def clear(self):
        self.rows = np.empty((0, 7))

    def messages(self, motion):
        return in_batches(motion, self.batch, lambda part: np.column_stack((part.t_s, part.values)))

    def send(self, message):
        self.garbage = message if isinstance(message, bytes) else None
        if self.is_measuring and not self.garbage:
            self.rows = np.vstack((self.rows[-500:], message))

    def arrive(self):
        phone = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                phone.asked.append(self.path)
                answer = phone.answer(url.path, dict(parse_qsl(url.query, keep_blank_values=True)))
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + (phone.garbage or json.dumps(answer).encode()))

        def serve(server):
            with suppress(OSError):
                while True:
                    peer, address = server.get_request()
                    with peer:
                        Handler(peer, address, server)

        self.server = HTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=serve, args=[self.server], daemon=True).start()

    def vanish(self):
        if server := self.server:
            self.server = None
            server.socket.shutdown(socket.SHUT_RDWR)
            server.server_close()

    def answer(self, path, query):
        if path == "/config":
            outputs = {"x": "X", "y": "Y", "z": "Z", "t": "_time"}
            inputs = [
                {"source": source, "outputs": [{key: stem + end} for key, end in outputs.items()]}
                for source, stem in self.sources.items()
            ]
            return {"inputs": [{"source": "bluetooth"}, *inputs]}
        if path == "/control":
            self.is_measuring = query == {"cmd": "start"}
            return {"result": True}
        names = ("acc_time", "accX", "accY", "accZ", "gyrX", "gyrY", "gyrZ")
        buffers = dict(zip(names, self.rows.T, strict=True)) | {"gyr_time": self.rows[:, 0] + 1e-5}

        def part(name, wanted):
            threshold, _, reference = wanted.partition("|")
            if wanted in ("", "full"):
                return buffers[name].tolist() if wanted else buffers[name][-1:].tolist() or [None]
            return buffers[name][buffers[reference or name] > float(threshold)].tolist()

        return {
            "buffer": {name: {"buffer": part(name, wanted)} for name, wanted in query.items()},
            "status": {"session": self.session, "measuring": self.is_measuring},
        }


class Ble(StandIn):
    """The UUIDs and commands are spelt out here, apart from the product's."""

    answer = None

    def __init__(self, air, request):
        super().__init__(air, request)
        self.bluez = request.getfixturevalue("bluez")
        uuids = [start + self.UUID_END for start in self.UUIDS]  # the service, the data, the control
        self.peripheral = Peripheral(self.NAME, uuids[0], tuple(uuids[1:]), answer=self.answer)
        self.data, self.control = uuids[1:]
        self.device = f"ble://{self.NAME}"

    def arrive(self):
        self.bluez.arrive(self.peripheral)

    def vanish(self):
        self.bluez.vanish(self.peripheral)
        self.air.await_loss()

    def send(self, message):
        for start in range(0, len(message), self.MOST_BYTES):
            self.air.under_way += self.bluez.notify(
                self.peripheral, self.data, message[start:][: self.MOST_BYTES]
            )


class NordicUart(Ble):
    NAME, UUIDS, UUID_END = "Feather", ("6e400001", "6e400003", "6e400002"), "-b5a3-f393-e0a9-e50e24dcca9e"
    MOST_BYTES, START, STOP = 100, [], []


class Witmotion(Ble):
    NAME, UUIDS, UUID_END = "WT901BLE68", ("0000ffe5", "0000ffe4", "0000ffe9"), "-0000-1000-8000-00805f9a34fb"
    MOST_BYTES, START, STOP = 244, [], []
    form = "witmotion-20"


class MovellaDot(Ble):
    NAME, UUIDS, UUID_END = (
        "Movella DOT",
        ("15172000", "15172003", "15172001"),
        "-4947-11e9-8646-d663bd873d93",
    )
    MOST_BYTES, START, STOP = 244, ["010115"], ["010015"]

    def messages(self, motion):
        def write(part):
            time_us = (round(part.t_s[0] * 1e6) - 3_000_000) % 2**32  # it wraps after three seconds
            return struct.pack("<I6f12x", time_us, *part.values[0, :3], *np.degrees(part.values[0, 3:]))

        return in_batches(motion, 1, write)


class Movesense(Ble):
    NAME, UUIDS = "Movesense 1234", ("34802252", "34800002", "34800001")
    UUID_END = "-7185-4d5d-b431-630e7050e8f0"
    MOST_BYTES, START, STOP = 244, [(b"\x01c/Meas/IMU6/52").hex()], ["0263"]
    batch = 4

    def messages(self, motion):
        def write(part):
            values = np.append(part.values[:, :3], np.degrees(part.values[:, 3:])).astype("<f4")
            return b"\x02c" + struct.pack("<I", 7000 + round(part.t_s[0] * 1000)) + values.tobytes()

        return in_batches(motion, self.batch, write)


class PolarH10(Ble):
    NAME, UUIDS = "Polar H10 A1B2C3D4", ("fb005c80", "fb005c82", "fb005c81")
    UUID_END = "-02e7-f387-1cad-8acd2d8df0c8"
    MOST_BYTES, START, STOP = 244, ["0202000132000101100002010800"], ["0302"]
    has_gyro, batch, settings = False, 36, b""

    def answer(self, written):
        status = 0 if written.hex() in self.START + self.STOP else 8
        return [(self.control, b"\xf0" + written[:2] + bytes([status, 0]) + self.settings)]

    def messages(self, motion):
        def write(part):
            return struct.pack("<BQ", 2, 8 * 10**17 + round(part.t_s[-1] * 1e9)) + self.frame(
                part.values[:, :3]
            )

        return in_batches(motion, self.batch, write)

    def frame(self, acc):
        return b"\x01" + np.rint(acc / GRAVITY_MPS2 * 1000).astype("<i2").tobytes()


class PolarSense(PolarH10):
    NAME, START = "Polar Sense A1B2C3D4", ["0202000134000101100002010800040103"]
    batch, settings = 25, struct.pack("<BBf", 5, 1, 1 / 4096)

    def frame(self, acc):
        counts = np.rint(acc / GRAVITY_MPS2 * 4096).astype(int)
        frame, steps = b"\x80" + counts[0].astype("<i2").tobytes(), np.diff(counts, axis=0)
        for block in (steps[start : start + 9] for start in range(0, len(steps), 9)):
            width = int(np.abs(block).max()).bit_length() + 1
            bits = (block.reshape(-1, 1) >> np.arange(width)) & 1
            frame += bytes([width, len(block)]) + np.packbits(bits, bitorder="little").tobytes()
        return frame


BLUETOOTH = (NordicUart, Witmotion, MovellaDot, Movesense, PolarH10, PolarSense)
EVERY = (Udp, WitmotionWifi, Tcp, Http, Mqtt, Phyphox, *BLUETOOTH)
