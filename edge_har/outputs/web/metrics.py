"""Prometheus metrics, worked out only when they are asked for."""

from collections.abc import Iterator, Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, get_args

from prometheus_client import Metric

from edge_har import __version__
from edge_har.events import POSTURES, State
from edge_har.outputs import Now
from edge_har.outputs.history.totals import Totals

if TYPE_CHECKING:
    from edge_har.outputs.mqtt.publisher import Delivery

_SOURCE_COUNTS = {
    "samples": "Samples read",
    "lost_samples": "Samples that were lost, or dropped to keep up",
    "dropped_bytes": "Bytes that belonged to no frame",
    "reconnects": "Times the sensor came back",
}


def metrics(
    now: Now, healthy: bool, snapshot: dict[str, Any], today: Totals, mqtt: "Delivery | None"
) -> Iterator[Metric]:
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
    yield _metric("events_total", "Rises, sits and other events", counts, "type")
    if now.prediction:
        yield _metric("confidence", "Of the latest prediction", now.prediction.confidence)
        numbers = {name: float(v) for name, v in now.prediction.measures.items() if isinstance(v, Real)}
        yield _metric("measure", "The numbers that analysers add to a prediction", numbers, "name")
        posture = now.prediction.measures.get("posture")
        yield _metric("posture", "1 for the current posture", {k: k == posture for k in POSTURES}, "posture")
    if now.steps is not None:
        yield _metric("steps_total", "Steps since the run began", now.steps)
    yield from _of_today(today)
    if rate_hz := snapshot["source"]["rate_hz"]:
        yield _metric("sample_rate_hertz", "The sensor's measured rate", rate_hz)
    for name, meaning in _SOURCE_COUNTS.items():
        yield _metric(f"{name}_total", meaning, snapshot["source"][name])
    if mqtt:
        yield _metric("mqtt_connected", "1 while the broker is connected", mqtt.connected)
        yield _metric("mqtt_queued_events", "Events that wait for the broker", mqtt.queued)
        yield _metric("mqtt_dropped_events_total", "Events dropped from a full queue", mqtt.dropped)


def _of_today(today: Totals) -> Iterator[Metric]:
    """Gauges, since they start again at midnight, and time is taken back when it proves not to be worn."""
    for name, value in today.as_record().items():
        if name.endswith("_minutes"):
            name = name.replace("_minutes", "_seconds")
            value = {k: 60 * v for k, v in value.items()} if isinstance(value, dict) else value and 60 * value
        if value is not None:
            by = {"posture_seconds": "posture", "walking_bouts": "length"}.get(name, "label")
            yield _metric(f"today_{name}", "Since midnight, as `summary` gives it", value, by)


def _metric(name: str, meaning: str, values: float | Mapping[str, float], by: str = "label") -> Metric:
    """A counter if its name ends in _total, else a gauge."""
    name = f"edge_har_{name}"
    metric = Metric(name.removesuffix("_total"), meaning, "counter" if name.endswith("_total") else "gauge")
    for text, value in values.items() if isinstance(values, Mapping) else [(None, values)]:
        metric.add_sample(name, {} if text is None else {by: text}, value)
    return metric
