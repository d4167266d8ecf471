"""Publishes a run to a broker that may be slow or away, without ever making the run wait."""

import hashlib
import json
import math
import ssl
import sys
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from edge_har.broker import Broker, new_client
from edge_har.errors import explain
from edge_har.events import WORKING_STATES, Change, Event, Prediction, Status
from edge_har.moves import ExerciseSet, Gesture
from edge_har.outputs import STALLED_S, Output
from edge_har.outputs.history.days import Entry
from edge_har.outputs.history.today import Today
from edge_har.outputs.mqtt.backlog import Backlog
from edge_har.outputs.mqtt.broker import Node
from edge_har.outputs.screen import warn

MAX_QUEUED = 10_000
_BATCH = 20  # events sent before waiting for their acknowledgements
_PATIENCE_S = 3.0  # on closing, for each batch
_LONGEST_RETRY_S = 15
_KEEPALIVE_S = 30
_CHORES_EVERY_S = 5.0
_REFRESH_S = 30.0  # of the numbers, while the label and the posture stay the same


class MqttPublisher(Output):
    def __init__(
        self,
        broker: Broker,
        node: Node,
        labels: Collection[str],
        state_dir: Path,
        max_queued: int = MAX_QUEUED,
        earlier: Mapping[str, Sequence[Entry]] | None = None,
        gestures: Callable[[], list[str]] = list,
    ) -> None:
        self._called_s = time.monotonic()
        backlog = state_dir / "mqtt" / f"{hashlib.sha256(node.topic('').encode()).hexdigest()[:16]}.jsonl"
        self.delivery = Delivery(broker, node, Backlog(backlog, max_queued), self._check_for_stall)
        self.node = node
        self._gestures = gestures
        self._announced: tuple[list[str], list[str]] = [], []
        self._sequence = 0
        self._refreshed_s = 0.0
        self._today = Today(earlier)
        self._bearing: tuple[object, bool] = None, True  # as last published: the posture, and no cadence
        self._announce(labels)
        self._retain("availability", "offline")

    def observe(self, samples: object) -> None:
        self._called_s = time.monotonic()

    def emit(self, event: Event) -> None:
        self._called_s = time.monotonic()
        self._today.add(event)
        if isinstance(event, Status):
            self._retain("status", json.dumps(event.as_record()))
            if event.state not in WORKING_STATES:
                self._retain("availability", "offline")
        elif isinstance(event, Prediction):
            self._announce(event.probabilities)
            if event.t_s >= self._refreshed_s + _REFRESH_S or _bearing(event) != self._bearing:
                self._refresh(event)
        elif isinstance(event, Change):
            self._send(event)
            self._refresh(event.first)
        elif event.is_notable:
            self._send(event)
            if isinstance(event, Gesture | ExerciseSet):
                self.delivery.send_now(
                    event.type, json.dumps({"event_type": event.label, **event.as_record()})
                )

    def close(self) -> None:
        self._refresh_totals(at_once=True)
        self._retain("availability", "offline")
        self.delivery.close()

    def _announce(self, labels: Collection[str]) -> None:
        """Home Assistant drops a state or an event that is not among those it has been told of."""
        names = list(labels), list(dict.fromkeys(self._gestures()))
        if names != self._announced:
            self._announced = names
            self.delivery.retain(self.node.discovery(*names))

    def _check_for_stall(self) -> None:
        """From the sender's thread, which keeps the connection alive even if the run loop hangs."""
        if time.monotonic() - self._called_s > STALLED_S:
            self._retain("availability", "offline")
            self._refreshed_s = -math.inf

    def _send(self, event: Event) -> None:
        self._sequence += 1
        counts = {"sequence": self._sequence, "dropped": self.delivery.dropped}
        self.delivery.send_event(json.dumps(event.as_record() | counts))

    def _refresh(self, prediction: Prediction) -> None:
        self._refreshed_s, self._bearing = prediction.t_s, _bearing(prediction)
        self._retain("state", json.dumps(prediction.as_record()))
        self._retain("availability", "online")
        self._refresh_totals()

    def _refresh_totals(self, at_once: bool = False) -> None:
        if totals := self._today.totals(at_once):
            self._retain("today", json.dumps(totals))

    def _retain(self, leaf: str, text: str) -> None:
        self.delivery.retain({self.node.topic(leaf): text})


def _bearing(prediction: Prediction) -> tuple[object, bool]:
    return prediction.measures.get("posture"), prediction.measures.get("cadence_spm") is None


class Delivery:
    """Events wait in order, up to a bound; of each retained topic only the latest value waits.

    paho holds one batch at a time, and sends it again after a reconnection until it is acknowledged.
    """

    def __init__(self, broker: Broker, node: Node, backlog: Backlog, chore: Callable[[], None]) -> None:
        self.connected = False
        self.dropped = 0
        self._broker, self._node = broker, node
        self._changed = threading.Condition()  # never held while calling paho
        self._backlog, self._chore = backlog, chore
        self._events = backlog.load()
        self._batch: list[str] = []  # the events among the messages on their way
        self._unstored = 0  # the newest events
        self._storing = threading.Lock()
        self._storing_failure: str | None = None
        self._retained: dict[str, str] = {}
        self._stale: set[str] = set()
        self._unacknowledged = 0
        self._sent_now: set[int] = set()  # by message id; paho reports them as it does a batch
        self._sending_now = threading.Lock()
        self._closed = False
        self._problem: str | None = None
        self._client = client = new_client(broker, node.unique_id)
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_disconnect, client.on_publish = self._on_disconnect, self._on_publish
        client.on_message = self._on_message
        client.will_set(node.topic("availability"), "offline", qos=1, retain=True)
        client.max_inflight_messages_set(0)
        client.reconnect_delay_set(1, _LONGEST_RETRY_S)
        client.connect_async(broker.host, broker.port, _KEEPALIVE_S)
        client.loop_start()
        threading.Thread(target=self._send_batches, name="mqtt", daemon=True).start()

    @property
    def queued(self) -> int:
        return len(self._events) + len(self._batch)

    def send_event(self, payload: str) -> None:
        with self._changed:
            if len(self._events) == self._events.maxlen:
                self.dropped += 1
            self._events.append(payload)
            self._unstored += 1
            self._changed.notify_all()

    def send_now(self, leaf: str, payload: str) -> None:
        """Or never: a gesture that came an hour late would still switch the light."""
        if self.connected:
            with self._sending_now:
                self._sent_now.add(self._client.publish(self._node.topic(leaf), payload).mid)

    def retain(self, payloads: Mapping[str, str]) -> None:
        """Topics go out in the order in which they last changed."""
        with self._changed:
            for topic, text in payloads.items():
                if text != self._retained.get(topic):
                    self._retained.pop(topic, None)
                    self._retained[topic] = text
                    self._stale.add(topic)
            self._changed.notify_all()

    def close(self) -> None:
        """Deliver what is waiting, for as long as the broker keeps taking it."""
        with self._changed:
            while not self._is_idle():
                before = len(self._events)
                self._changed.wait_for(self._is_idle, _PATIENCE_S)
                if len(self._events) == before:
                    break
            delivered = self._is_idle()
            self._closed = True
            self._changed.notify_all()
        if not delivered:
            # A clean goodbye cancels the will, and the broker may only be slow.
            self._client.publish(self._node.topic("availability"), "offline", retain=True)
        self._client.disconnect()
        if delivered:
            self._client.loop_stop()
        if self._store(is_last=True) and self.queued:
            warn(f"{self.queued} events wait for the MQTT broker at {self._broker}. The next run sends them.")
        elif self.queued:
            warn(f"{self.queued} events never reached the MQTT broker at {self._broker}.")
        if self.dropped:
            warn(f"{self.dropped} events were dropped while the MQTT broker at {self._broker} was away.")

    def _store(self, is_last: bool = False) -> bool:
        """Put what waits on disk, and say whether that worked."""
        with self._storing:
            if self._closed and not is_last:
                return False
            with self._changed:
                waiting, fresh, self._unstored = [*self._batch, *self._events], self._unstored, 0
            try:
                self._backlog.store(
                    waiting, None if is_last or self._storing_failure else min(fresh, len(waiting))
                )
                self._storing_failure = None
            except OSError as error:
                if not self._storing_failure:
                    warn(f"MQTT events cannot be kept for the next run. {explain(error)}")
                self._storing_failure = explain(error)
            return not self._storing_failure

    def _is_idle(self) -> bool:
        return not (self._events or self._stale or self._unacknowledged)

    def _may_send(self) -> bool:
        return self.connected and not self._unacknowledged and not self._is_idle()

    def _send_batches(self) -> None:
        due_s = time.monotonic() + _CHORES_EVERY_S
        while not self._closed:
            if time.monotonic() >= due_s:
                self._chore()
                self._store()
                due_s = time.monotonic() + _CHORES_EVERY_S
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._may_send(), due_s - time.monotonic())
                if self._closed or not self._may_send():
                    continue
                batch = [
                    (topic, text, True) for topic, text in self._retained.items() if topic in self._stale
                ]
                self._stale.clear()
                self._batch = [self._events.popleft() for _ in range(min(_BATCH, len(self._events)))]
                batch += [(self._node.topic("events"), event, False) for event in self._batch]
                self._unacknowledged = len(batch)
            for topic, text, retain in batch:
                self._client.publish(topic, text, qos=1, retain=retain)

    def _on_publish(self, _client: Client, _data: Any, mid: int, *_: Any) -> None:
        with self._sending_now:
            if mid in self._sent_now:
                self._sent_now.remove(mid)
                return
        with self._changed:
            self._unacknowledged -= 1
            self._batch = self._batch if self._unacknowledged > 0 else []
            self._changed.notify_all()

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: ReasonCode, _extra: Any) -> None:
        if self._closed:
            client.disconnect()
        elif reason.is_failure:
            self._report(f"refused the connection ({reason}). Check the user name and password")
        else:
            warn(f"Publishing to {self._node.topic('#')} on {self._broker}.")
            self._problem = None
            if self._node.discovery_prefix:
                client.subscribe(f"{self._node.discovery_prefix}/status")
            self._sent_now.clear()
            self.connected = True
            self._announce_again()  # the broker may have forgotten everything, or published the will

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if message.payload == b"online":  # Home Assistant has started
            self._announce_again()

    def _announce_again(self) -> None:
        with self._changed:
            self._stale.update(self._retained)
            self._changed.notify_all()

    def _on_connect_fail(self, *_: Any) -> None:
        error = sys.exc_info()[1]  # paho calls this while handling the error, but does not pass it
        if isinstance(error, ssl.SSLCertVerificationError):
            self._report(f"is not trusted ({error.verify_message}). Check the host name and --mqtt-ca-file")
        else:
            self._report(f"cannot be reached ({error}). Check its address and port")

    def _on_disconnect(self, *_: Any) -> None:
        if self.connected:
            self._report("was lost. If that keeps happening, check that no other board has this --mqtt-name")
        elif not self._problem:
            self._report("hung up. Check whether its port takes mqtt:// or mqtts://")
        self.connected = False

    def _report(self, problem: str) -> None:
        if problem != self._problem and not self._closed:
            warn(f"The MQTT broker at {self._broker} {problem}. Events wait for it.")
        self._problem = problem
