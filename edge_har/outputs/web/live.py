"""What the run loop leaves for the server's thread, and the JSON that is made of it."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from itertools import islice
from typing import Any, Generic, TypeVar

import numpy as np

from edge_har.events import WORKING_STATES, Change, Event, WearerChange, in_words
from edge_har.outputs import STALLED_S, Now, Output
from edge_har.outputs.history.days import Day, Entry
from edge_har.outputs.history.today import Today, day_of
from edge_har.outputs.looks import colours_for
from edge_har.signal.samples import ACC, Samples

_LATE_S = 4.0  # without a turn of the loop, after which its last label is not "now"
_OWN_MEASURES = ("steps", "cadence_spm", "posture", "enmo_mg")
_SIGNAL_RATE_HZ = 50.0
_SIGNAL_S = 10.0

Item = TypeVar("Item")


class Feed(Generic[Item]):
    """The latest items. Each reader keeps its own place, so a slow one costs the writer nothing."""

    def __init__(self, size: int) -> None:
        self.count = 0
        self._items: deque[Item] = deque(maxlen=size)
        self._lock = threading.Lock()

    def add(self, item: Item) -> None:
        with self._lock:
            self._items.append(item)
            self.count += 1

    def drop_while(self, is_stale: Callable[[Item], bool]) -> None:
        with self._lock:
            while self._items and is_stale(self._items[0]):
                self._items.popleft()

    def since(self, place: int) -> tuple[list[Item], int]:
        """What is still held of the items after the first `place`, and the place to ask from next."""
        with self._lock:
            return list(islice(reversed(self._items), max(self.count - place, 0)))[::-1], self.count


class Live(Output):
    def __init__(self, earlier: Mapping[str, Sequence[Entry]]) -> None:
        self.events: Feed[Event] = Feed(1024)
        self.signal: Feed[Samples] = Feed(1024)
        self.lock = threading.Lock()
        self.now = Now()
        self._so_far = Today(earlier)
        self._latest: dict[str, Event] = {}  # of this wearer, by kind
        self._run = os.urandom(8).hex()  # by which a page can tell a restart
        self._tick_s = time.monotonic()

    def emit(self, event: Event) -> None:
        with self.lock:
            self.now.add(event)
            self._so_far.add(event)
            if isinstance(event, WearerChange):
                self._latest, self.now.prediction = {}, None
            elif event.is_notable:
                self._latest["count" if event.type in ("repetition", "set") else event.type] = event
        if event.is_printed or isinstance(event, Change):
            self.events.add(event)

    def observe(self, samples: Samples) -> None:
        self._tick_s = time.monotonic()
        if len(samples):
            oldest_s = samples.t_s[-1] - _SIGNAL_S
            self.signal.add(samples[int(samples.t_s.searchsorted(oldest_s)) :])
            self.signal.drop_while(lambda block: block.t_s[-1] < oldest_s)

    def health(self) -> dict[str, Any]:
        state = "stalled" if time.monotonic() - self._tick_s > STALLED_S else self.now.status.state
        return {"healthy": state in WORKING_STATES and self.now.prediction is not None, "state": state}

    def state(self, snapshot: dict[str, Any]) -> dict[str, Any]:
        with self.lock:
            now, health, latest = copy(self.now), self.health(), dict(self._latest)
        is_stalled = time.monotonic() - self._tick_s > min(_LATE_S, STALLED_S)
        if is_stalled:
            now.prediction = now.bout = None
        count, gesture = latest.pop("count", None), latest.pop("gesture", None)
        measures = now.prediction.measures if now.prediction else {}
        notes = [in_words({name: value for name, value in measures.items() if name not in _OWN_MEASURES})]
        return {
            "type": "state",
            "run": self._run,
            "healthy": health["healthy"] and not is_stalled,
            "stalled": is_stalled,
            "status": now.status.as_record(),
            "prediction": now.prediction and now.prediction.as_record(),
            "bout_seconds": now.bout and round(now.bout.duration_s, 3),
            "count": count and count.as_record(),
            "gesture": gesture and gesture.as_record(),
            "notes": [*filter(None, notes), *(event.describe() for event in latest.values())],
            **snapshot,
            "colours": colours_for(snapshot["labels"]),
        }

    def day(self, wearer: str | None) -> Day:
        with self.lock:
            entries = self._so_far.entries(wearer)
        return day_of(entries, time.time())


def signal_view(blocks: list[Samples]) -> dict[str, Any]:
    """Acceleration, or else the first three channels, thinned to what a screen can show."""
    samples = Samples.join(blocks)
    channels = ACC if samples.has(ACC) else samples.channels[: len(ACC)]
    values = samples.columns(channels).astype(np.float64)
    _, rows = np.unique(np.round(samples.t_s * _SIGNAL_RATE_HZ), return_index=True)
    rows = rows[np.isfinite(values[rows]).all(axis=1)]
    return {
        "type": "signal",
        "channels": channels,
        "t": samples.t_s[rows].round(3).tolist(),
        "values": values[rows].round(2).tolist(),
    }
