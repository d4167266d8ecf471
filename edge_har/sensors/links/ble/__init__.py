"""A Bluetooth LE sensor at `ble://NAME` or `ble://ADDRESS`. Each make has a file here, entered in `MAKES`."""

import asyncio
import threading
from contextlib import suppress
from urllib.parse import unquote

from edge_har.errors import EdgeHarError, needs_extra
from edge_har.sensors.links import AbsentError, Access, LinkOptions, RefusedError
from edge_har.sensors.links.background import Call, DiallingLink

with needs_extra("ble", "A Bluetooth sensor"):
    from bleak import BleakClient

from edge_har.sensors.links.ble import radio
from edge_har.sensors.links.ble.make import Make
from edge_har.sensors.links.ble.movella import MovellaDot
from edge_har.sensors.links.ble.movesense import Movesense
from edge_har.sensors.links.ble.nordic import NordicUart
from edge_har.sensors.links.ble.polar import Polar
from edge_har.sensors.links.ble.witmotion import Witmotion

# Some sensors have a UART service beside their own, so it comes last.
MAKES: tuple[type[Make], ...] = (Witmotion, MovellaDot, Polar, Movesense, NordicUart)
_CONNECT_S, _START_S, _STOP_S = 20.0, 15.0, 1.0


def nearby(seconds: float) -> list[dict[str, str]]:
    """The sensors in range that look readable. Nothing is connected to."""
    try:
        heard = radio.submit(radio.survey(seconds)).result()
    except radio.FAULTS as error:
        raise EdgeHarError(radio.explain(error)) from error
    return [
        {"device": f"ble://{one.address}", "name": one.name, "kind": make.NAME}
        for one in heard
        if (make := next((make for make in MAKES if make.suits(one.name, one.services)), None))
    ]


class BleLink(DiallingLink):
    patience_s = 20.0
    redial_s = 10.0
    silence_advice = "Check that it is charged, worn and set to send acceleration."

    def __init__(self, device: str, options: LinkOptions) -> None:
        super().__init__(device, options)
        self._wanted = unquote(device.partition(":")[2].removeprefix("//")).strip()
        if not self._wanted:
            raise EdgeHarError(f"{device} names no sensor. `edge-har probe` lists those in range.")

    def access(self) -> Access:
        return Access(self.device, ("bluetooth",), system_bus=True)

    def stream(self, call: Call) -> None:
        finished = threading.Event()
        future = radio.submit(self._read(call, finished))
        future.add_done_callback(lambda _: call.ending.set())
        call.ending.wait()
        if future.cancel():
            finished.wait(3 * _STOP_S)
            return
        try:
            future.result()
        except radio.FAULTS as error:
            raise AbsentError(f"{self.name}: {radio.explain(error)}") from error
        raise AbsentError(f"{self.name} has gone; waiting for it. Check its battery, and bring it nearer.")

    async def _read(self, call: Call, finished: threading.Event) -> None:
        lost, client, make = asyncio.Event(), None, None
        try:
            async with radio.turn():
                found = await self._find()
                client = BleakClient(found.device, lambda _: lost.set(), timeout=_CONNECT_S)
                await client.connect()
            kind = next((one for one in MAKES if client.services.get_service(one.SERVICE)), None)
            if kind is None:
                names = ", ".join(one.NAME for one in MAKES)
                raise RefusedError(f"{self.name} is no sensor that edge-har knows. Use one of: {names}.")
            make = kind(client, found.name, lambda data: call.inbox.put(bytes(data), found.address))
            await asyncio.wait_for(make.start(), _START_S)
            self._wanted = found.address  # never a neighbour's sensor of the same name, from now on
            self.brought, call.is_answered = (kind.NAME, make.decoder) if make.decoder else None, True
            await lost.wait()
        finally:
            if client and make and client.is_connected:
                with suppress(*radio.FAULTS):
                    await asyncio.wait_for(make.stop(), _STOP_S)
            if client:
                with suppress(*radio.FAULTS):
                    await asyncio.wait_for(client.disconnect(), 2 * _STOP_S)
            finished.set()

    async def _find(self) -> radio.Heard:
        found = await radio.find(self._wanted)
        if len(found) > 1:
            listing = ", ".join(f"ble://{one.address}" for one in found[:8])
            raise RefusedError(f"Several sensors are named like {self._wanted}. Give one of {listing}.")
        if not found:
            raise AbsentError(
                f"{self.name} is not in range; waiting for it. Switch it on, and disconnect it from any "
                "phone. `edge-har probe` lists the sensors in range."
            )
        return found[0]
