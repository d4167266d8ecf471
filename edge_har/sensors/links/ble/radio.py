"""The board's Bluetooth adapter, which every sensor shares: one event loop, and one search at a time."""

import asyncio
import logging
import selectors
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple, TypeVar

from bleak import BleakScanner
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData
from bleak.exc import BleakError
from dbus_fast import BusType, Message, MessageType, unpack_variants
from dbus_fast.aio import MessageBus
from dbus_fast.errors import AuthError, DBusError

from edge_har.sensors.links import background

T = TypeVar("T")

FAULTS = (BleakError, DBusError, AuthError, OSError, EOFError, asyncio.TimeoutError)
SEARCH_S = 5.0
NAMESAKE_S = 1.5  # after a name is heard, in case another sensor has it too
_MOST_HEARD = 1024
_starting = threading.Lock()


class Heard(NamedTuple):
    address: str
    name: str
    services: list[str]
    device: BLEDevice


class _Unhurried(selectors.DefaultSelector):
    """Lets notifications gather."""

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if (ready := super().select(0)) or timeout == 0:
            return ready
        time.sleep(rest_s := background.GATHER_S if timeout is None else min(background.GATHER_S, timeout))
        return super().select(None if timeout is None else timeout - rest_s)


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    with _starting:
        return asyncio.run_coroutine_threadsafe(work, _loop())


@cache
def _loop() -> asyncio.AbstractEventLoop:
    for library in ("bleak", "dbus_fast"):  # their warnings would tear the terminal's frame
        logging.getLogger(library).addHandler(logging.NullHandler())
    loop = asyncio.SelectorEventLoop(_Unhurried())
    threading.Thread(target=loop.run_forever, name="bluetooth", daemon=True).start()
    return loop


@cache
def turn() -> asyncio.Lock:
    """BlueZ refuses a second search from one program, and connects badly during one."""
    return asyncio.Lock()


def explain(error: BaseException) -> str:
    text = str(error.args[0] if isinstance(error, BleakError) and error.args else error)
    if isinstance(error, FileNotFoundError | ConnectionRefusedError) or "ServiceUnknown" in text:
        return "Bluetooth is not running. Run `sudo apt install bluez` and `sudo systemctl start bluetooth`."
    if isinstance(error, AuthError | PermissionError) or "AccessDenied" in text:
        return "No permission to use Bluetooth. Run `sudo usermod -aG bluetooth $USER`, then log in again."
    if "adapter" in text.lower() or "NotReady" in text:
        return "No Bluetooth adapter is on. Run `sudo rfkill unblock bluetooth` and `bluetoothctl power on`."
    return f"Bluetooth failed ({str(error) or 'no answer'}). Bring the sensor nearer, or restart it."


async def survey(seconds: float) -> list[Heard]:
    async with turn():
        heard = await _connected() | await _scan(lambda _: False, seconds, 0)
    return sorted(heard.values(), key=lambda one: (one.name, one.address))


async def find(wanted: str) -> list[Heard]:
    """The device with this address or name, or else those whose names start so."""
    wanted = wanted.casefold()

    def fits(one: Heard) -> bool:
        return one.address.casefold() == wanted or one.name.casefold().startswith(wanted)

    heard = await _connected()
    if not any(map(fits, heard.values())):
        heard = await _scan(fits, SEARCH_S, 0 if wanted.count(":") == 5 else NAMESAKE_S)
    found = list(filter(fits, heard.values()))
    return [one for one in found if one.name.casefold() == wanted] or found


async def _scan(fits: Callable[[Heard], bool], seconds: float, further_s: float) -> dict[str, Heard]:
    heard, has_found = dict[str, Heard](), asyncio.Event()

    def on_advertisement(device: BLEDevice, said: AdvertisementData) -> None:
        one = Heard(device.address, said.local_name or device.name or "", said.service_uuids, device)
        if fits(one):
            has_found.set()
        if fits(one) or len(heard) < _MOST_HEARD:
            heard[one.address] = one

    async with BleakScanner(on_advertisement):
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(has_found.wait(), seconds)
            await asyncio.sleep(further_s)
    return heard


async def _connected() -> dict[str, Heard]:
    """BlueZ keeps the connection of a run that was killed, and a connected sensor does not advertise."""
    bus = await MessageBus(bus_type=BusType.SYSTEM).connect()
    try:
        question = Message("org.bluez", "/", "org.freedesktop.DBus.ObjectManager", "GetManagedObjects")
        reply = await asyncio.wait_for(bus.call(question), SEARCH_S)
    finally:
        bus.disconnect()
    if reply.message_type != MessageType.METHOD_RETURN:
        raise BleakError(reply.error_name)
    heard = {}
    for path, interfaces in unpack_variants(reply.body[0]).items():
        if (known := interfaces.get("org.bluez.Device1", {})).get("Connected"):
            address, name = known["Address"], known.get("Name", "")
            device = BLEDevice(address, name, {"path": path, "props": known})
            heard[address] = Heard(address, name, known.get("UUIDs", []), device)
    return heard
