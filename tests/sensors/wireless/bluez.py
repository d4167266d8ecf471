"""A stand-in for BlueZ on a private bus, so that bleak's real back end runs with no radio."""

import asyncio
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

ADAPTER, DEVICE, CHARACTERISTIC = "/org/bluez/hci0", "org.bluez.Device1", "org.bluez.GattCharacteristic1"
OBJECTS, PROPERTIES = "org.freedesktop.DBus.ObjectManager", "org.freedesktop.DBus.Properties"
CONFIG = """<busconfig><listen>unix:path={}/bus</listen><auth>EXTERNAL</auth><policy context="default">
<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""


@contextmanager
def private_bus(program):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config").write_text(CONFIG.format(folder))
        command = [program, f"--config-file={folder}/config", "--nofork", "--print-address"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as daemon:
            try:
                yield daemon.stdout.readline().strip()
            finally:
                daemon.kill()


@dataclass
class Peripheral:
    name: str
    service: str
    characteristics: tuple
    address: str = "C0:11:22:33:44:55"
    advertises: bool = False  # its service
    answer: object = None  # (what was written) -> the notifications in reply, as (uuid, bytes)
    writes: list = field(default_factory=list)
    notifying: set = field(default_factory=set)

    @property
    def path(self):
        return f"{ADAPTER}/dev_{self.address.replace(':', '_')}"

    def path_of(self, uuid):
        return f"{self.path}/service0001/char{self.characteristics.index(uuid) + 2:04x}"


def variants(**values):
    def kind(value):
        if isinstance(value, str):
            return "o" if value.startswith("/org") else "s"
        return {bool: "b", int: "n", list: "as", bytes: "ay"}[type(value)]

    return {name: Variant(kind(value), value) for name, value in values.items()}


class Bluez:
    def __init__(self, address):
        self._in_range, self._searchers = {}, set()
        self._objects = {ADAPTER: {"org.bluez.Adapter1": variants(Powered=True, Roles=["central"])}}
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._start(address), self._loop).result()

    def arrive(self, sensor):
        self._do(self._in_range.__setitem__, sensor.path, sensor)

    def vanish(self, sensor):
        self._do(self._remove, sensor)

    def clear(self):
        for sensor in list(self._in_range.values()):
            self.vanish(sensor)

    def leave_connected(self, sensor):
        self._do(self._show, sensor)
        self._do(self._connect, sensor, True)

    def power(self, is_on):
        self._do(lambda: self._change(ADAPTER, "org.bluez.Adapter1", Powered=is_on))

    def is_connected(self, sensor):
        return sensor.path in self._objects and self._objects[sensor.path][DEVICE]["Connected"].value

    def notify(self, sensor, uuid, data):
        """Whether anybody was subscribed."""
        if is_heard := uuid in sensor.notifying:
            self._loop.call_soon_threadsafe(self._notify, sensor, uuid, data)
        return is_heard

    def _do(self, function, *arguments):
        async def call():
            function(*arguments)

        asyncio.run_coroutine_threadsafe(call(), self._loop).result()

    async def _start(self, address):
        self._bus = await MessageBus(address).connect()
        self._bus.add_message_handler(self._handle)
        await self._bus.request_name("org.bluez")
        self._advertise()

    def _advertise(self):
        for sensor in self._in_range.values() if self._searchers else ():
            if not self.is_connected(sensor):
                self._show(sensor)
                self._change(sensor.path, DEVICE, RSSI=-60)
        self._loop.call_later(0.02, self._advertise)

    def _handle(self, call):
        if call.message_type != MessageType.METHOD_CALL:
            return None
        if call.member == "GetManagedObjects":
            return Message.new_method_return(call, "a{oa{sa{sv}}}", [self._objects])
        if call.member == "StartDiscovery" and call.sender in self._searchers:
            return Message.new_error(call, "org.bluez.Error.InProgress", "Operation already in progress")
        if call.member in ("StartDiscovery", "StopDiscovery"):
            self._searchers ^= {call.sender}
        elif call.path != ADAPTER:
            sensor = self._in_range.get(call.path.partition("/service")[0])
            if sensor is None:
                return Message.new_error(call, "org.bluez.Error.Failed", "le-connection-abort-by-local")
            if call.member in ("Connect", "Disconnect"):
                self._connect(sensor, call.member == "Connect")
            elif call.member in ("StartNotify", "WriteValue"):
                uuid = self._objects[call.path][CHARACTERISTIC]["UUID"].value
                self._use(sensor, uuid, bytes(call.body[0]) if call.body else None)
        return Message.new_method_return(call)

    def _use(self, sensor, uuid, written):
        if written is None:
            sensor.notifying.add(uuid)
            return
        sensor.writes.append((uuid[:8], written.hex()))
        for reply in sensor.answer(written) if sensor.answer else ():
            self._loop.call_soon(self._notify, sensor, *reply)

    def _show(self, sensor):
        names = {"Address": sensor.address, "Name": sensor.name, "Alias": sensor.name, "Adapter": ADAPTER}
        state = dict.fromkeys(("Paired", "Connected", "ServicesResolved"), False)
        self._add(sensor.path, DEVICE, **names, **state, UUIDs=[sensor.service] * sensor.advertises)

    def _connect(self, sensor, is_connected):
        sensor.notifying.clear()
        self._change(sensor.path, DEVICE, Connected=is_connected)
        service = f"{sensor.path}/service0001"
        self._add(service, "org.bluez.GattService1", UUID=sensor.service, Device=sensor.path, Primary=True)
        for uuid in sensor.characteristics:
            facts = {"UUID": uuid, "Service": service, "Flags": ["write", "notify"], "Value": b"", "MTU": 247}
            self._add(sensor.path_of(uuid), CHARACTERISTIC, **facts)
        self._change(sensor.path, DEVICE, ServicesResolved=is_connected)

    def _remove(self, sensor):
        if self.is_connected(sensor):
            self._connect(sensor, False)
        self._in_range.pop(sensor.path, None)
        for path in sorted((path for path in self._objects if path.startswith(sensor.path)), reverse=True):
            self._signal("/", OBJECTS, "InterfacesRemoved", "oas", path, list(self._objects.pop(path)))

    def _notify(self, sensor, uuid, data):
        if sensor.path in self._objects:
            self._change(sensor.path_of(uuid), CHARACTERISTIC, Value=data)

    def _add(self, path, interface, **values):
        if path not in self._objects:
            self._objects[path] = {interface: variants(**values)}
            self._signal("/", OBJECTS, "InterfacesAdded", "oa{sa{sv}}", path, self._objects[path])

    def _change(self, path, interface, **values):
        self._objects[path][interface].update(changes := variants(**values))
        self._signal(path, PROPERTIES, "PropertiesChanged", "sa{sv}as", interface, changes, [])

    def _signal(self, path, interface, name, signature, *body):
        self._bus.send(Message.new_signal(path, interface, name, signature, list(body)))
