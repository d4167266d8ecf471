"""Prometheus metrics, worked out only when they are asked for."""

from collections.abc import Callable, Iterator, Mapping
from numbers import Real
from typing import Protocol, get_args

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from edge_har import __version__
from edge_har.events import State
from edge_har.outputs import Snapshot
from edge_har.outputs.web.live import Live

_SOURCE_COUNTS = {
    "samples": "Samples read",
    "lost_samples": "Samples that were lost, or dropped to keep up",
    "dropped_bytes": "Bytes that belonged to no frame",
    "reconnects": "Times the sensor came back",
}


class Delivery(Protocol):
    """How MQTT is faring."""

    connected: bool
    dropped: int

    @property
    def queued(self) -> int: ...


class RunCollector(Collector):
    def __init__(self, live: Live, snapshot: Callable[[], Snapshot], mqtt: Delivery | None) -> None:
        self._live, self._snapshot, self._mqtt = live, snapshot, mqtt

    def collect(self) -> Iterator[Metric]:
        now, snapshot = self._live.now(), self._snapshot()
        labels = dict.fromkeys([*snapshot.labels, *now.predictions], 0.0)
        current = {now.prediction.label: 1.0} if now.prediction else {}
        states = {state: float(state == now.status.state) for state in get_args(State)}
        yield _by("version", _gauge("build_info", "The running release"), {__version__: 1.0})
        yield _gauge(
            "healthy", "1 while the sensor works and the run loop turns", self._live.health()["healthy"]
        )
        yield _by("state", _gauge("sensor_state", "1 for the sensor's state"), states)
        yield _by("label", _gauge("activity", "1 for the current activity"), labels | current)
        yield _by("label", _counter("activity_seconds", "Time spent in each activity"), labels | now.seconds)
        yield _by("label", _counter("predictions", "Windows classified"), labels | now.predictions)
        counts = {kind: count for kind, (count, _) in now.notable.items()}
        yield _by("type", _counter("events", "Events of other analysers"), counts)
        if now.prediction:
            yield _gauge("confidence", "Of the latest prediction", now.prediction.confidence)
            numbers = {k: float(v) for k, v in now.prediction.measures.items() if isinstance(v, Real)}
            yield _by("name", _gauge("measure", "What other analysers add to a prediction"), numbers)
        if rate_hz := snapshot.source.get("rate_hz"):
            yield _gauge("sample_rate_hertz", "The sensor's measured rate", rate_hz)
        for name, meaning in _SOURCE_COUNTS.items():
            yield _counter(name, meaning, snapshot.source.get(name) or 0)
        if self._mqtt:
            yield _gauge("mqtt_connected", "1 while the broker is connected", self._mqtt.connected)
            yield _gauge("mqtt_queued_events", "Events that wait for the broker", self._mqtt.queued)
            yield _counter("mqtt_dropped_events", "Events dropped from a full queue", self._mqtt.dropped)


def make_registry(live: Live, snapshot: Callable[[], Snapshot], mqtt: Delivery | None) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(RunCollector(live, snapshot, mqtt))
    ProcessCollector(registry=registry)
    return registry


def _gauge(name: str, meaning: str, value: float | None = None) -> Metric:
    return GaugeMetricFamily(f"edge_har_{name}", meaning, value)


def _counter(name: str, meaning: str, value: float | None = None) -> Metric:
    return CounterMetricFamily(f"edge_har_{name}", meaning, value)


def _by(key: str, family: Metric, values: Mapping[str, float]) -> Metric:
    name = f"{family.name}_total" if family.type == "counter" else family.name
    for text, value in values.items():
        family.add_sample(name, {key: text}, value)
    return family
