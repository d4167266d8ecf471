"""The phyphox app at `phyphox://HOST`, polled through its remote access. Its only order is to start."""

import json
import math
import threading
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import quote

import numpy as np

from edge_har.arrays import F64
from edge_har.errors import EdgeHarError
from edge_har.sensors.decoder import Block, Layout
from edge_har.sensors.formats.framing import MAX_READING
from edge_har.sensors.links import AbsentError, Access, LinkOptions, Packet, RefusedError
from edge_har.sensors.links.background import MOST_MESSAGE_BYTES, Call, DiallingLink
from edge_har.sensors.links.listening import is_loopback, split_address
from edge_har.signal.samples import ACC, GYRO
from edge_har.signal.units import MPS2, RAD_S

PORTS = (8080, 80)  # Android's, then iOS's
_POLL_S = 0.2
_TIMEOUT_S = 2.5
_TRIES = 3
_GYRO_LAG_S = 0.5  # acceleration waits this long for the rotation beside it
_NO_GRAVITY = "Open its experiment `Acceleration with g`, and allow remote access again."
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


class PhyphoxLink(DiallingLink):
    silence_advice = "Press play in phyphox, and keep the app in front."

    def __init__(self, device: str, options: LinkOptions) -> None:
        super().__init__(device, options)
        self._host, port = split_address(device, "phyphox://192.168.1.20:8080")
        if not self._host:
            raise EdgeHarError(f"{device} names no phone. Give the address that phyphox shows.")
        self._ports = (port,) if port else PORTS
        self._due, self._asked_s = threading.Event(), -math.inf

    def access(self) -> Access:
        return Access(self.device, network=True, is_local=is_loopback(self._host))

    def read(self) -> list[Packet]:
        if (now_s := self.options.clock.monotonic()) - self._asked_s >= _POLL_S:
            self._asked_s = now_s
            self._due.set()
        return super().read()

    def close(self) -> None:
        if self._call:
            self._call.ending.set()
            self._due.set()
        super().close()

    def stream(self, call: Call) -> None:
        for port in self._ports:
            try:
                with closing(HTTPConnection(self._host, port, timeout=_TIMEOUT_S)) as phone:
                    return self._poll(phone, call)
            except (OSError, HTTPException) as error:
                cause = getattr(error, "strerror", None) or "no answer"
            except _MALFORMED:
                cause = "its answer is not phyphox's"
            if call.is_answered:
                break
        raise AbsentError(
            f"{self.name} cannot be read ({cause}); waiting for it. "
            "In phyphox, choose `Allow remote access` from the menu, and check the address that it shows."
        )

    def _poll(self, phone: HTTPConnection, call: Call) -> None:
        inputs = {
            one["source"]: {key: name for output in one.get("outputs", ()) for key, name in output.items()}
            for one in _get(phone, "/config")["inputs"]
        }
        acc, gyro = (_Sensor.of(inputs.get(source, {})) for source in ("accelerometer", "gyroscope"))
        if acc is None:
            raise RefusedError(f"{self.name} measures no acceleration with gravity. {_NO_GRAVITY}")
        answer = _get(phone, f"/get?{acc.latest}")
        session, after_s = answer["status"]["session"], acc.last_s(answer)
        if not answer["status"]["measuring"]:
            _get(phone, "/control?cmd=start")
        self.brought, call.is_answered = ("phyphox", _Rows(gyro is not None)), True
        while not call.ending.is_set() and self._due.wait() and not call.ending.is_set():
            self._due.clear()
            earlier_s = None if after_s is None or after_s <= _GYRO_LAG_S else after_s - _GYRO_LAG_S
            query = f"{acc.since(after_s)}&{gyro.since(earlier_s)}" if gyro else acc.since(after_s)
            answer = _get(phone, f"/get?{query}", _TRIES)
            if answer["status"]["session"] != session:
                raise AbsentError(f"{self.name} has changed its experiment.")
            rows = _joined(acc.rows(answer), gyro.rows(answer)) if gyro else acc.rows(answer)
            if len(rows := rows if after_s is None else rows[rows[:, 0] > after_s]):
                after_s = float(rows[-1, 0])
                call.inbox.put(rows.tobytes(), self.name)
            elif after_s and (acc.last_s(_get(phone, f"/get?{acc.latest}", _TRIES)) or 0) < after_s:
                after_s = None  # its data was cleared


def _get(phone: HTTPConnection, path: str, tries: int = 1) -> Any:
    try:
        phone.request("GET", path)
        with phone.getresponse() as response:
            return json.loads(response.read(MOST_MESSAGE_BYTES))
    except (OSError, HTTPException, ValueError):
        phone.close()
        if tries == 1:
            raise
    return _get(phone, path, tries - 1)


@dataclass(frozen=True, slots=True)
class _Sensor:
    buffers: tuple[str, ...]  # of time, x, y and z

    @classmethod
    def of(cls, outputs: dict[str, str]) -> "_Sensor | None":
        return cls(tuple(outputs[key] for key in "txyz")) if outputs.keys() >= set("txyz") else None

    @property
    def latest(self) -> str:
        return quote(self.buffers[0], safe="")

    def since(self, after_s: float | None) -> str:
        time, *axes = (quote(name, safe="") for name in self.buffers)
        if not after_s:
            return "&".join(f"{name}=full" for name in (time, *axes))
        return "&".join([f"{time}={after_s!r}", *(f"{name}={after_s!r}%7C{time}" for name in axes)])

    def last_s(self, answer: Any) -> float | None:
        times_s = answer["buffer"][self.buffers[0]]["buffer"]
        return float(times_s[-1]) if times_s and times_s[-1] is not None else None

    def rows(self, answer: Any) -> F64:
        """The app may add a sample between writing one buffer and the next."""
        columns = [answer["buffer"][name]["buffer"] for name in self.buffers]
        rows = np.array(list(zip(*columns, strict=False)), np.float64).reshape(-1, 4)
        sound: F64 = rows[(np.abs(rows) <= MAX_READING).all(axis=1)]
        return sound


def _joined(acc: F64, gyro: F64) -> F64:
    """Rows that are newer than the rotation are left for the next poll, unless the gyro has stopped."""
    if not len(acc) or not len(gyro) or acc[-1, 0] - gyro[-1, 0] > _GYRO_LAG_S:
        return np.hstack((acc, np.full((len(acc), 3), np.nan)))
    acc = acc[acc[:, 0] <= gyro[-1, 0]]
    return np.column_stack((acc, *(np.interp(acc[:, 0], gyro[:, 0], axis) for axis in gyro[:, 1:].T)))


class _Rows:
    """The `Decoder` of what the polling thread passes on."""

    frames = dropped_bytes = 0
    problem = None

    def __init__(self, has_gyro: bool) -> None:
        self._layout = Layout(ACC + GYRO if has_gyro else ACC, MPS2, RAD_S if has_gyro else None, tick_s=1.0)

    def feed(self, chunk: bytes) -> list[Block]:
        rows = np.frombuffer(chunk).reshape(-1, 1 + len(self._layout.channels))
        self.frames += len(rows)
        return [Block(self._layout, rows[:, 1:].copy(), rows[:, 0].copy())]

    def finish(self) -> list[Block]:
        return []
