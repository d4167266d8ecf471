import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import groupby

from benchmarks.mosquitto import Subscriber
from edge_har.events import Transition
from edge_har.moves import ExerciseSet, Gesture
from edge_har.outputs.mqtt.backlog import Backlog
from edge_har.outputs.mqtt.broker import Node, parse_broker
from edge_har.outputs.mqtt.publisher import MqttPublisher
from edge_har.recogniser import Recogniser
from edge_har.sensors import open_file
from edge_har.sensors.simulator import simulate
from edge_har.session.loop import Session
from edge_har.session.opening import open_outputs
from edge_har.session.settings import Settings
from edge_har.state_dir import default_state_dir
from tests.cli.commands import running, wait_for, worn, write_recording
from tests.outputs.events import AWKWARD, LABELS, emit_all, flickering, one_a_second, prediction, status


def publishing(broker, **options):
    return closing(
        MqttPublisher(parse_broker(broker.url), Node("pi"), LABELS, default_state_dir(), **options)
    )


def availability_becomes(heard, text):
    wait_for(lambda: heard.texts("/availability")[-1:] == [text], text)


def test_changes_state_and_availability(broker, heard):
    with publishing(broker) as publisher:
        availability_becomes(heard, "offline")
        emit_all(publisher, one_a_second(("still", 5), ("walking", 5)))
        availability_becomes(heard, "online")
        emit_all(publisher, [status(10, "no_data")])
        availability_becomes(heard, "offline")
        emit_all(publisher, [prediction(20, "walking")])
        availability_becomes(heard, "online")
    availability_becomes(heard, "offline")
    first, second, third = heard.records("edge-har/pi/events")
    assert (first["previous"], third["previous"], third["sequence"]) == (None, None, 3)
    assert second == {
        "type": "change",
        "t": 5,
        "time": "2027-01-02T12:00:05.000Z",
        "label": "walking",
        "confidence": 0.9,
        "placement": None,
        "previous": {
            "type": "bout",
            "label": "still",
            "start": "2027-01-02T12:00:00.000Z",
            "end": "2027-01-02T12:00:05.000Z",
            "confidence": 0.9,
        },
        "sequence": 2,
        "dropped": 0,
    }
    with Subscriber(broker, "edge-har/pi/#", "latecomer") as latecomer:
        wait_for(lambda: len(latecomer.messages) == 4, "the retained topics")
        assert latecomer.records("/state")[0]["label"] == "walking"
        assert latecomer.records("/status")[0]["state"] == "no_data"


def test_home_assistant_learns_a_label_before_it_is_the_state_and_labels_stay_out_of_topics(broker, heard):
    config_topic = "homeassistant/sensor/edge-har-pi-activity/config"
    with publishing(broker) as publisher:
        config = wait_for(lambda: heard.records(config_topic))[0]
        emit_all(publisher, [prediction(0, AWKWARD)])
        availability_becomes(heard, "online")
        topics = [topic for topic, _ in heard.messages]
        heard.client.publish("homeassistant/status", "online")
        wait_for(lambda: len(heard.texts(config_topic)) == 3, "discovery to be repeated")
    assert (config["device_class"], config["options"]) == ("enum", list(LABELS))
    assert not {"unit_of_measurement", "state_class"} & set(config)
    assert heard.records(config_topic)[1]["options"] == [*LABELS, AWKWARD]
    assert topics[: topics.index(config["state_topic"])].count(config_topic) == 2
    assert heard.records(config["state_topic"])[0]["label"] == AWKWARD
    assert config["availability_topic"] in topics
    assert not set("".join(topics)) & set("<>#+")


def test_no_change_is_lost_when_the_broker_restarts_mid_stream(broker, heard):
    with publishing(broker) as publisher:
        emit_all(publisher, flickering(2000))
        wait_for(lambda: heard.texts("/events"))
        broker.stop()
        emit_all(publisher, flickering(1000, 2000))
        broker.start()
        emit_all(publisher, flickering(100, 3000))
        wait_for(lambda: len(heard.changes()) == 3100, "every change")
        availability_becomes(heard, "online")
    assert [change["t"] for change in heard.changes()] == list(range(3100))


def test_a_frozen_broker_holds_nothing_up_and_drops_are_counted(broker, heard, capsys):
    with publishing(broker, max_queued=100) as publisher:
        availability_becomes(heard, "offline")
        broker.process.send_signal(signal.SIGSTOP)
        emit_all(publisher, flickering(20_000))
        assert publisher.delivery.queued <= 100 + 20  # and one batch on its way
        broker.process.send_signal(signal.SIGCONT)
        wait_for(lambda: any(change["sequence"] == 20_000 for change in heard.changes()), "the last change")
    assert [change["t"] for change in heard.changes()[-100:]] == list(range(19_900, 20_000))
    assert len(heard.changes()) + publisher.delivery.dropped == 20_000
    assert f"{publisher.delivery.dropped} events were dropped" in capsys.readouterr().err


def test_stopping_while_the_broker_is_frozen_still_ends_offline(broker, heard, monkeypatch, capsys):
    monkeypatch.setattr("edge_har.outputs.mqtt.publisher._PATIENCE_S", 0.01)
    with publishing(broker) as publisher:
        emit_all(publisher, [prediction(0, "still")])
        availability_becomes(heard, "online")
        wait_for(lambda: heard.changes() and not publisher.delivery.queued)
        broker.process.send_signal(signal.SIGSTOP)
        emit_all(publisher, flickering(100, 1))
        wait_for(lambda: len(publisher.delivery._events) < 100, "a batch to be on its way")
    broker.process.send_signal(signal.SIGCONT)
    availability_becomes(heard, "offline")
    assert "100 events wait" in capsys.readouterr().err


def test_a_broker_that_starts_late_gets_everything(broker, heard, capsys):
    broker.stop()
    with publishing(broker) as publisher:
        emit_all(publisher, flickering(5))
        wait_for(lambda: "Connection refused" in capsys.readouterr().err)
        broker.start()
        wait_for(lambda: len(heard.changes()) == 5)


def test_events_that_wait_outlive_the_run_up_to_the_bound(broker, heard, monkeypatch):
    monkeypatch.setattr("edge_har.outputs.mqtt.publisher._PATIENCE_S", 0.01)
    broker.stop()
    for start_s in (0, 30):
        with publishing(broker, max_queued=50) as publisher:
            emit_all(publisher, flickering(30, start_s))
    (kept,) = default_state_dir().glob("mqtt/*")
    assert kept.stat().st_mode & 0o077 == 0
    broker.start()
    with publishing(broker) as publisher:
        emit_all(publisher, flickering(1, 60))
        wait_for(lambda: len(heard.texts("/events")) >= 51 and not publisher.delivery.queued)
    assert [change["t"] for change in heard.records("/events")] == list(range(10, 61))
    assert not kept.exists()


def test_events_reach_the_disk_while_they_wait_so_that_a_kill_loses_none(broker, monkeypatch):
    monkeypatch.setattr("edge_har.outputs.mqtt.publisher._PATIENCE_S", 0.01)
    monkeypatch.setattr("edge_har.outputs.mqtt.publisher._CHORES_EVERY_S", 0.01)

    def times_on_disk():
        kept = [line for path in default_state_dir().glob("mqtt/*.jsonl") for line in Backlog(path, 8).load()]
        return [json.loads(line)["t"] for line in kept]

    broker.stop()
    with publishing(broker, max_queued=8) as publisher:
        for end in range(3, 40, 3):
            emit_all(publisher, flickering(3, end - 3))
            wait_for(lambda end=end: times_on_disk() == list(range(end))[-8:])
        assert next(default_state_dir().glob("mqtt/*.jsonl")).read_text().count("\n") <= 16


def test_a_run_whose_loop_hangs_goes_offline_until_labels_come_again(broker, heard, monkeypatch):
    monkeypatch.setattr("edge_har.outputs.mqtt.publisher._CHORES_EVERY_S", 0.01)
    monkeypatch.setattr("edge_har.outputs.mqtt.publisher.STALLED_S", 1e9)
    with publishing(broker) as publisher:
        emit_all(publisher, [prediction(0, "still")])
        availability_becomes(heard, "online")
        with monkeypatch.context() as hung:
            hung.setattr("edge_har.outputs.mqtt.publisher.STALLED_S", 0)
            availability_becomes(heard, "offline")
        wait_for(
            lambda: (
                emit_all(publisher, [prediction(1, "still")]) or heard.texts("/availability")[-1] == "online"
            )
        )


def test_a_killed_run_goes_offline(broker, heard):
    with (
        worn("walking") as sensor,
        running("run", "--device", sensor.path, "--mqtt", broker.url) as run,
    ):
        wait_for(lambda: "walking" in [state["label"] for state in heard.records("/state")])
        availability_becomes(heard, "online")
        run.stop(signal.SIGKILL)
        availability_becomes(heard, "offline")


def test_fifty_boards_with_one_host_name_do_not_clash(broker, heard, tmp_path, capsys):
    """Each is a whole run with its default name, and all are connected at once."""
    activities = ("still", "walking", "running")
    with ExitStack() as stack:
        boards, expected = [], {}
        for n in range(50):
            bouts = [(activities[n % 3], 8), (activities[(n + 1) % 3], 8)]
            path = write_recording(tmp_path / f"{n}.csv", simulate(bouts, 25, seed=n))
            session = stack.enter_context(Session(open_file(path), Recogniser()))
            (publisher,) = open_outputs(Settings(file=path, mqtt=broker.url), session)
            session.add(publisher)
            boards.append((session, publisher))
            labels = (p.label for block in open_file(path) for p in Recogniser().push(block))
            expected[publisher.node.topic("events")] = [label for label, _ in groupby(labels)]
        wait_for(lambda: all(publisher.delivery.connected for _, publisher in boards))
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda board: board[0].run(), boards))
        wait_for(lambda: heard.texts("/availability").count("online") == 50)
        wait_for(lambda: len(heard.texts("/events")) == sum(map(len, expected.values())))
    assert len(expected) == len({config["unique_id"] for config in heard.records("-activity/config")}) == 50
    assert {topic: [change["label"] for change in heard.changes(topic)] for topic in expected} == expected
    assert "was lost" not in capsys.readouterr().err


def test_measures_reach_home_assistants_entities(broker, heard):
    lines = [prediction(t_s, "still") for t_s in range(10)]
    for line in lines:
        posture = "standing" if line.t_s < 5 else "sitting_or_lying"
        line.measures.update(steps=12, cadence_spm=None, posture=posture, enmo_mg=3.0)
    with publishing(broker) as publisher:
        emit_all(publisher, [*lines[:5], Transition(4, None, "stand_to_sit", 1.5), *lines[5:]])
    wait_for(lambda: [one for one in heard.records("/today") if one["sits"]], "the totals")

    def shown(entity):
        config = heard.records(f"pi-{entity}/config")[0]
        field = re.search(r"value_json\.(\w+)", config["value_template"])[1]
        return heard.records(config["state_topic"])[-1][field]

    entities = ("posture", "cadence", "intensity", "steps_today", "rises_today", "wear_time_today")
    assert list(map(shown, entities)) == ["sitting_or_lying", None, 3, 12, 0, 0.15]
    assert heard.records("/events")[-1]["kind"] == "stand_to_sit"
    assert heard.records("binary_sensor/edge-har-pi-worn/config")[0]["state_topic"].endswith("/status")


def test_gestures_and_sets_are_home_assistant_events_which_never_come_late(broker, heard):
    gestures = []
    broker.stop()
    with publishing(broker, gestures=lambda: gestures) as publisher:
        gestures.append(AWKWARD)
        emit_all(publisher, [prediction(0, "still"), Gesture(1, None, AWKWARD, 0.9)])
        broker.start()
        wait_for(lambda: len(heard.texts("/events")) == 2, "the events that waited")
        emit_all(publisher, [Gesture(2, None, AWKWARD, 0.9), ExerciseSet(3, None, "running", 10, 20.0)])
        emit_all(publisher, flickering(50, 4))
        wait_for(lambda: len(heard.texts("/events")) == 54 and not publisher.delivery.queued, "the rest")
    for entity, label, t_s in (("gesture", AWKWARD, 2), ("set", "running", 3)):
        config = heard.records(f"homeassistant/event/edge-har-pi-{entity}/config")[-1]
        assert label in config["event_types"]
        assert [(one["event_type"], one["t"]) for one in heard.records(config["state_topic"])] == [
            (label, t_s)
        ]
