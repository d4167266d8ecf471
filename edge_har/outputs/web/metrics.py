"""Prometheus metrics, worked out only when they are asked for."""

from collections.abc import Iterator, Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, get_args

from prometheus_client import Metric

from edge_har import __version__
from edge_har.events import State
from edge_har.outputs import Now

if TYPE_CHECKING:
    from edge_har.outputs.mqtt.publisher import Delivery

_SOURCE_COUNTS = {
    "samples": "Samples read",
    "lost_samples": "Samples that were lost, or dropped to keep up",
    "dropped_bytes": "Bytes that belonged to no frame",
    "reconnects": "Times the sensor came back",
}


def metrics(now: Now, healthy: bool, snapshot: dict[str, Any], mqtt: "Delivery | None") -> Iterator[Metric]:
    labels = dict.fromkeys([*snapshot["labels"], *now.predictions], 0.0)
    current = {now.prediction.label: 1.0} if now.prediction else {}
    states = {state: float(state == now.status.state) for state in get_args(State)}
    counts = {kind: count for kind, (count, _) in now.notable.items()}
    yield _metric("build_info", "The running release", {__version__: 1.0}, "version")
    yield _metric("healthy", "1 while labels flow", healthy)
    yield _metric("sensor_state", "1 for the sensor's state", states, "state")
    yield _metric("activity", "1 for the current activity", labels | current)
    yield _metric("activity_seconds_total", "Time spent in each activity", labels | now.seconds)
    yield _metric("predictions_total", "Windows classified", labels | now.predictions)
    yield _metric("events_total", "Events of other analysers", counts, "type")
    if now.prediction:
        yield _metric("confidence", "Of the latest prediction", now.prediction.confidence)
        numbers = {name: float(v) for name, v in now.prediction.measures.items() if isinstance(v, Real)}
        yield _metric("measure", "What other analysers add to a prediction", numbers, "name")
    if rate_hz := snapshot["source"]["rate_hz"]:
        yield _metric("sample_rate_hertz", "The sensor's measured rate", rate_hz)
    for name, meaning in _SOURCE_COUNTS.items():
        yield _metric(f"{name}_total", meaning, snapshot["source"][name])
    if mqtt:
        yield _metric("mqtt_connected", "1 while the broker is connected", mqtt.connected)
        yield _metric("mqtt_queued_events", "Events that wait for the broker", mqtt.queued)
        yield _metric("mqtt_dropped_events_total", "Events dropped from a full queue", mqtt.dropped)


def _metric(name: str, meaning: str, values: float | Mapping[str, float], by: str = "label") -> Metric:
    """A counter if its name ends in _total, else a gauge."""
    name = f"edge_har_{name}"
    metric = Metric(name.removesuffix("_total"), meaning, "counter" if name.endswith("_total") else "gauge")
    for text, value in values.items() if isinstance(values, Mapping) else [(None, values)]:
        metric.add_sample(name, {} if text is None else {by: text}, value)
    return metric
