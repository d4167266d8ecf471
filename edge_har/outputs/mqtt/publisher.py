"""What a run publishes: its state, its events and whether it is available."""

import json
from collections.abc import Collection

from edge_har.events import WORKING_STATES, Change, Event, Prediction, Status
from edge_har.outputs import Output
from edge_har.outputs.mqtt.broker import Broker, Node
from edge_har.outputs.mqtt.delivery import MAX_QUEUED, Delivery

_REFRESH_S = 30.0  # of the confidence, while the label stays the same


class MqttPublisher(Output):
    def __init__(
        self, broker: Broker, node: Node, labels: Collection[str], max_queued: int = MAX_QUEUED
    ) -> None:
        self.delivery = Delivery(broker, node, max_queued)
        self.node = node
        self._labels = set(labels)
        self._sequence = 0
        self._refreshed_s = 0.0
        self.delivery.retain(node.discovery(list(labels)))
        self._retain("availability", "offline")

    def emit(self, event: Event) -> None:
        if isinstance(event, Status):
            self._retain("status", json.dumps(event.as_record()))
            if event.state not in WORKING_STATES:
                self._retain("availability", "offline")
        elif isinstance(event, Prediction):
            if event.probabilities.keys() != self._labels:
                # Home Assistant drops a state that is not among the options it has been told.
                self._labels = set(event.probabilities)
                self.delivery.retain(self.node.discovery(list(event.probabilities)))
            if event.t_s >= self._refreshed_s + _REFRESH_S:
                self._refresh(event)
        elif isinstance(event, Change):
            self._send(event)
            self._refresh(event.first)
        elif event.is_notable:
            self._send(event)

    def close(self) -> None:
        self._retain("availability", "offline")
        self.delivery.close()

    def _send(self, event: Event) -> None:
        self._sequence += 1
        counts = {"sequence": self._sequence, "dropped": self.delivery.dropped}
        self.delivery.send_event(json.dumps(event.as_record() | counts))

    def _refresh(self, prediction: Prediction) -> None:
        self._refreshed_s = prediction.t_s
        self._retain("state", json.dumps(prediction.as_record()))
        self._retain("availability", "online")

    def _retain(self, leaf: str, text: str) -> None:
        self.delivery.retain({self.node.topic(leaf): text})
