"""Puts a run together from its settings. A part that is not asked for is not imported."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge_har.analysers import Analyser, installed_analyser
from edge_har.errors import EdgeHarError, UsageError, explain, needs_extra
from edge_har.outputs import Output
from edge_har.outputs.screen import warn
from edge_har.sensors.named import places_of
from edge_har.session.loop import Session
from edge_har.session.settings import TYPES, Settings, no_such_setting, read_settings

if TYPE_CHECKING:
    from edge_har.broker import Broker
    from edge_har.outputs.actions.rules import Rule
    from edge_har.outputs.mqtt.broker import Node
    from edge_har.outputs.web.access import Access


def open_run(
    config: Settings | str | Path | None = None,
    *,
    extra_analysers: Iterable[Analyser] = (),
    extra_outputs: Iterable[Output] = (),
    patient: bool = False,
    **given: Any,
) -> Session:
    """All that `edge-har run` does but printing. Iterate over the result for the events that it would print.

    The settings come from `config`, which may be a TOML file, and from keywords, which override it.
    """
    settings = settle(config, given)
    settings = replace(settings, state_dir=settings.state_folder)
    recogniser, analysers = settings.open_recogniser(), [*open_analysers(settings), *extra_analysers]
    with ExitStack() as on_failure:
        source = settings.open_source(patient, recogniser.model.manifest.channels)
        session = on_failure.enter_context(Session(source, recogniser, analysers))
        session.is_patient = patient
        if settings.device or settings.wearer is not None:
            from edge_har.session.wearers import Wearers

            session.wearers = Wearers(settings, recogniser)
        for output in chain(open_outputs(settings, session), extra_outputs):
            session.add(output)
        on_failure.pop_all()
    return session


def settle(config: Settings | str | Path | None, given: dict[str, Any]) -> Settings:
    """The settings of a run, checked as far as they can be with nothing opened."""
    base = config.given() if isinstance(config, Settings) else read_settings(Path(config)) if config else {}
    if unknown := next((name for name in given if name not in TYPES), None):
        raise UsageError(no_such_setting(unknown))
    given = {name: value for name, value in given.items() if value is not None}
    if given.keys() & {"device", "file"}:
        base |= {"device": None, "file": None}
    settings = Settings(**base | given)
    if bool(settings.device) == bool(settings.file):
        raise UsageError("name a sensor with --device (a port, or auto), or a recording with --file")
    if settings.batch is not None and (settings.adapt != "oftta" or settings.batch < 1):
        raise UsageError("--batch is a number from 1 up, and goes with --adapt oftta")
    if settings.log_limit is not None and not 0.01 <= settings.log_limit < math.inf:
        raise UsageError("--log-limit is a size in MB, from 0.01 up")
    reads_mqtt = any(place.lower().startswith(("mqtt:", "mqtts:")) for place in places_of(settings.device))
    for name in settings.given():
        main = name.partition("_")[0]
        is_for_sensor = reads_mqtt and main == "mqtt" and name.endswith("_file")
        if main in ("mqtt", "http", "log") and not getattr(settings, main) and not is_for_sensor:
            flag = name.replace("_", "-")
            raise EdgeHarError(f"--{flag} does nothing without a --{main}. Give one.")
    _rules(settings)
    if settings.mqtt:
        _broker_and_node(settings)
        with needs_extra("mqtt", "--mqtt"):
            import edge_har.outputs.mqtt.publisher
    if settings.http:
        _access(settings)
        with needs_extra("web", "--http"):
            import edge_har.outputs.web.server  # noqa: F401
    return settings


def open_analysers(settings: Settings) -> list[Analyser]:
    return [installed_analyser(name) for name in _names(settings.analysers)]


def open_outputs(settings: Settings, session: Session) -> Iterator[Output]:
    delivery, earlier = None, {}
    if settings.on:
        from edge_har.outputs.actions.output import Actions

        yield Actions(_rules(settings), session, bool(settings.device), session.is_patient)
    if settings.log:
        from edge_har.outputs.history.log import BoutLog

        yield BoutLog(settings.log, is_live=bool(settings.device), limit_mb=settings.log_limit)
    if settings.log and (settings.mqtt or settings.http):
        from edge_har.outputs.history.reader import recent_by_wearer

        earlier = recent_by_wearer(settings.log)
    if settings.mqtt:
        from edge_har.outputs.mqtt.publisher import MqttPublisher

        publisher = MqttPublisher(
            *_broker_and_node(settings),
            session.recogniser.labels,
            settings.state_folder,
            earlier=earlier,
            gestures=lambda: [one.label for one in session.recogniser.lessons if one.is_gesture],
        )
        delivery = publisher.delivery
        yield publisher
    if settings.http:
        from edge_har.outputs.web.server import WebServer

        yield WebServer(_access(settings), session, earlier, delivery, settings.log)
    if settings.device:
        from edge_har.session.control import ControlServer

        try:
            yield ControlServer(session, settings)
        except OSError as error:
            warn(f"teach and record cannot reach this run. {explain(error)}")


def _rules(settings: Settings) -> "list[Rule]":
    if not settings.on:
        return []
    from edge_har.outputs.actions.rules import parse_rules

    return parse_rules(settings.on)


def _broker_and_node(settings: Settings) -> "tuple[Broker, Node]":
    from edge_har.outputs.mqtt.broker import Node, default_name, parse_broker, topic_prefix

    certificates = settings.mqtt_ca_file, settings.mqtt_cert_file, settings.mqtt_key_file
    broker = parse_broker(str(settings.mqtt), settings.mqtt_password_file, *certificates)
    discovery = topic_prefix(settings.mqtt_discovery_prefix or "homeassistant")
    name = settings.mqtt_name or default_name(
        settings.device, settings.file, settings.name, settings.state_dir
    )
    return broker, Node(name, broker.prefix, None if discovery == "off" else discovery)


def _access(settings: Settings) -> "Access":
    from edge_har.outputs.web.access import parse_access

    return parse_access(str(settings.http), settings.http_token_file, _names(settings.http_host))


def _names(text: str | None) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in text.split(","))) if text else []
