import json
import os
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from edge_har.errors import EdgeHarError
from edge_har.events import Bout
from edge_har.outputs.history.days import Day
from edge_har.outputs.web.access import TOKEN_VARIABLE, parse_access
from edge_har.outputs.web.server import MAX_CONNECTIONS, MAX_STREAMS
from edge_har.sensors.simulator import simulate
from tests.cli.commands import DEADLINE_S, wait_for
from tests.outputs.events import AWKWARD, emit_all, flickering, one_a_second, prediction, status

TOKEN = "0123456789abcdef"
JSON = {"Content-Type": "application/json"}
PRIVATE = ("/api/state", "/api/today", "/api/events", "/healthz", "/metrics")


@contextmanager
def opened(server, path, body=None, headers=None):
    with closing(HTTPConnection(urlsplit(server.url).netloc, timeout=DEADLINE_S)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        with connection.getresponse() as response:
            yield response


def code(server, path, body=None, headers=None):
    with opened(server, path, body, headers) as response:
        return response.status


def fetch(server, path):
    with opened(server, path) as response:
        return response.read().decode()


def records(stream):
    return (json.loads(line.removeprefix(b"data: ")) for line in stream if line.strip())


def metrics(server):
    families = text_string_to_metric_families(fetch(server, "/metrics"))
    return {
        (s.name.removeprefix("edge_har_"), *s.labels.values()): s.value for f in families for s in f.samples
    }


def test_a_run_shows_in_the_state_and_the_metrics(serve, session):
    server = serve()
    session.run()
    state = json.loads(fetch(server, "/api/state"))
    assert (state["healthy"], state["prediction"]["label"]) == (True, "walking")
    assert set(state["labels"]) == set(state["prediction"]["probabilities"]) == set(state["colours"])
    values = metrics(server)
    assert (values["activity", "walking"], values["activity", "still"], values["samples_total",]) == (
        1,
        0,
        1000,
    )
    assert values["process_open_fds",] > 0


def test_health_follows_the_sensor_and_the_loop(serve, monkeypatch):
    server = serve()
    assert code(server, "/healthz") == 503
    emit_all(server, [prediction(0, "still")])
    assert code(server, "/healthz") == 200
    emit_all(server, [status(1, "no_data")])
    assert code(server, "/healthz") == 503
    assert json.loads(fetch(server, "/api/state"))["prediction"] is None
    assert metrics(server)["sensor_state", "no_data"] == 1
    emit_all(server, [status(2, "ok")])
    assert code(server, "/healthz") == 503  # not before a label
    monkeypatch.setattr("edge_har.outputs.web.live.STALLED_S", 0)
    assert json.loads(fetch(server, "/healthz")) == {"healthy": False, "state": "stalled"}


def test_labels_stay_text_in_the_metrics(serve):
    server = serve()
    emit_all(server, one_a_second((AWKWARD, 4), ("still", 2)))
    values = metrics(server)
    assert (values["activity_seconds_total", AWKWARD], values["predictions_total", AWKWARD]) == (4, 4)


def test_the_metrics_tell_how_mqtt_fares(serve, monkeypatch):
    monkeypatch.setattr("edge_har.outputs.mqtt.publisher._PATIENCE_S", 0.01)
    with socket.create_server(("127.0.0.1", 0)) as mute_broker:
        values = metrics(serve("--mqtt", f"127.0.0.1:{mute_broker.getsockname()[1]}"))
    assert (values["mqtt_connected",], values["mqtt_dropped_events_total",]) == (0, 0)


def test_today_resumes_from_the_log_and_starts_at_midnight(serve, tmp_path):
    midnight_s = Day.containing(time.time()).start_s
    log = tmp_path / "log"
    log.write_text(json.dumps(Bout("still", midnight_s - 600, midnight_s + 120, 1).as_record()))
    server = serve("--log", log)
    emit_all(server, one_a_second(("walking", 61), start_s=180, epoch_s=midnight_s))
    today = json.loads(fetch(server, "/api/today"))
    assert today["minutes"] == {"still": 2, "walking": 1}
    assert [run["label"] for run in today["timeline"]] == ["still", "walking"]


def test_the_measures_show_today_and_in_the_metrics(serve):
    server, lines = serve(), one_a_second(("still", 61), epoch_s=Day.containing(time.time()).start_s + 600)
    for line in lines:
        line.measures.update(steps=7, cadence_spm=None, posture="lying", enmo_mg=2.0)
    emit_all(server, lines)
    totals, values = json.loads(fetch(server, "/api/today"))["totals"], metrics(server)
    assert (totals["steps"], totals["posture_minutes"]) == (7, {"lying": 1})
    assert (values["steps_total",], values["today_steps",], values["today_wear_seconds",]) == (7, 7, 60)
    assert (values["posture", "lying"], values["today_posture_seconds", "lying"]) == (1, 60)


def test_the_stream_gives_events_changes_and_a_thinned_signal(serve):
    server = serve()
    with opened(server, "/api/events?signal") as stream:
        received = records(stream)
        assert next(received)["type"] == "state"
        emit_all(server, [*one_a_second(("still", 2)), status(2, "stuck")])
        events = (record["type"] for record in received if record["type"] != "state")
        assert [next(events) for _ in range(4)] == ["prediction", "change", "prediction", "status"]
        server.observe(simulate([("walking", 1)], 1000))
        signal = next(record for record in received if record["type"] == "signal")
    assert (signal["channels"], len(signal["t"]), len(signal["values"])) == (["ax", "ay", "az"], 51, 51)


@pytest.mark.parametrize(
    ("body", "headers", "expected"),
    [
        ('{"label": "rowing"}', JSON, 202),
        ('{"label": "rowing"}', {"Content-Type": "text/plain"}, 415),
        ('{"label": "rowing"}', {**JSON, "Origin": "http://elsewhere.example"}, 403),
        ('{"label": "rowing"}', {**JSON, "Origin": "http://127.0.0.1:1"}, 403),
        ('{"label": "rowing"}', {**JSON, "Origin": "null"}, 403),
        ('{"label": " "}', JSON, 422),
        ('{"label": 3}', JSON, 400),
        ("[" * 4000, JSON, 400),
        (" " * 5000, JSON, 413),
    ],
    ids=range(9),
)
def test_only_a_proper_request_starts_a_lesson(serve, session, body, headers, expected):
    assert code(serve(), "/api/teach", body, headers) == expected
    assert (session.snapshot()["teaching"] is not None) == (expected == 202)


def test_other_sites_cannot_read(serve):
    server = serve()
    for path in ("/", *PRIVATE):
        assert code(server, path, headers={"Host": "elsewhere.example"}) == 403
        assert code(server, path, headers={"Origin": "http://elsewhere.example"}) == 403
    assert code(server, "/api/state", headers={"Host": "localhost:9000"}) == 200  # an SSH tunnel


def test_a_token_guards_all_but_the_empty_page(serve, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    server, right = serve("--http-host", "har.example"), {"Authorization": f"Bearer {TOKEN}"}
    for path in PRIVATE:
        assert code(server, path) == code(server, path, headers={"Authorization": "Bearer é"}) == 401
    assert code(server, "/api/teach", '{"label": "a"}', JSON) == 401
    assert code(server, "/") == code(server, "/api/state", headers={**right, "Host": "har.example"}) == 200
    assert code(server, "/api/state", headers={**right, "Host": "elsewhere.example"}) == 403


@pytest.mark.parametrize("address", ["0.0.0.0:8080", "[::]:8080", "192.0.2.1", "pi.example:80"])
def test_any_address_but_loopback_needs_a_good_token(address, monkeypatch):
    with pytest.raises(EdgeHarError, match="needs a token"):
        parse_access(address)
    monkeypatch.setenv(TOKEN_VARIABLE, "short")
    with pytest.raises(EdgeHarError, match="16 to 256"):
        parse_access(address)


@pytest.mark.parametrize("address", ["8080", ":8080", "127.0.0.1", "http://127.0.0.1:8080/"])
def test_loopback_is_the_default(address):
    access = parse_access(address)
    assert (access.host, access.port) == ("127.0.0.1", 8080)


def test_a_port_in_use_is_named(serve):
    with pytest.raises(EdgeHarError, match="already in use"):
        serve("--http", urlsplit(serve().url).port)


def test_clients_that_never_read_hold_nothing_up(serve):
    server = serve()
    with ExitStack() as clients:
        streams = [clients.enter_context(opened(server, "/api/events")) for _ in range(MAX_STREAMS + 1)]
        assert [stream.status for stream in streams] == [200] * MAX_STREAMS + [503]
        emit_all(server, flickering(1100))
        assert json.loads(fetch(server, "/api/state"))["prediction"]["t"] == 1099
    wait_for(lambda: code(server, "/api/events") == 200, "their places to come free")


def test_a_stream_that_falls_behind_is_told_how_much_it_missed(serve):
    server = serve()
    with opened(server, "/api/events") as stream:
        received, busy, done = records(stream), threading.Event(), threading.Event()
        next(received)
        server._loop.call_soon_threadsafe(lambda: busy.set() or done.wait())
        busy.wait()
        emit_all(server, [status(t_s, "ok") for t_s in range(1030)])
        done.set()
        assert next(record for record in received if record["type"] != "state") == {
            "type": "skipped",
            "events": 6,
        }


def test_a_stream_that_blocks_is_closed(serve, monkeypatch):
    monkeypatch.setattr("edge_har.outputs.web.server.MAX_STREAMS", 1)
    monkeypatch.setattr("edge_har.outputs.web.server._SLOW_CLIENT_S", 0.1)
    server = serve()
    with opened(server, "/api/events"):
        bulky = [prediction(0, "x" * 1000)] * 500
        wait_for(lambda: emit_all(server, bulky) or code(server, "/api/events") == 200, "its place")


def test_idle_connections_make_way(serve):
    server = serve()
    address = "127.0.0.1", urlsplit(server.url).port
    with ExitStack() as clients:
        idle = []
        for _ in range(MAX_CONNECTIONS + 1):
            idle.append(clients.enter_context(socket.create_connection(address, DEADLINE_S)))
            assert code(server, "/healthz") == 503
        assert idle[0].recv(1) == b""


@pytest.mark.parametrize("path", ["/api/cancel", "/api/undo", "/api/forget", "/api/wearer"])
def test_every_command_is_guarded_and_says_why_it_cannot(serve, path):
    server, body = serve(), '{"label": "a", "name": "a"}'
    assert code(server, path, body, {"Content-Type": "text/plain"}) == 415
    assert code(server, path, body, {**JSON, "Origin": "http://elsewhere.example"}) == 403
    assert (code(server, path, "[]", JSON), code(server, path, body, JSON)) == (400, 422)


def test_a_command_meant_for_another_wearer_is_refused(serve, session):
    assert code(serve(), "/api/teach", '{"label": "a", "wearer": "ann"}', JSON) == 422
    assert session.snapshot()["teaching"] is None


def test_without_a_token_other_users_can_watch_but_not_forget(serve, tool, unavailable):
    if os.geteuid() != 0:
        unavailable("Only root can be another user.")
    url = serve().url

    def as_nobody(path, *options):
        command = [tool("curl"), "-so/dev/null", "-w%{http_code}", "--noproxy", "*", *options, url + path]
        return subprocess.run(command, user=65534, capture_output=True, text=True).stdout

    post = "-HContent-Type: application/json", '-d{"label": "a"}'
    assert [as_nobody("api/state"), as_nobody("api/days"), as_nobody("api/forget", *post)] == [
        "200",
        "403",
        "403",
    ]


def test_a_day_of_which_only_the_end_was_read_is_left_out(serve, tmp_path, monkeypatch):
    midnight_s, log = Day.containing(time.time()).start_s, tmp_path / "log"
    starts_s = [midnight_s - days * 86400 + hours * 3600 for days in (3, 2, 1, 0) for hours in (3, 4)]
    log.write_text("".join(f"{json.dumps(Bout('still', s, s + 60, 1.0).as_record())}\n" for s in starts_s))
    monkeypatch.setattr("edge_har.outputs.web.days._TAIL_BYTES", log.stat().st_size * 7 // 8)
    days = json.loads(fetch(serve("--log", log), "/api/days"))["days"]
    assert [(day["day"], day["minutes"]) for day in days] == [
        (Day.containing(starts_s[n]).name, {"still": 2}) for n in (4, 2)
    ]
