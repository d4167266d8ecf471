import json
import re
import shlex
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_har.errors import EdgeHarError
from edge_har.events import End, Transition, WearerChange
from edge_har.moves import ExerciseSet, Gesture
from edge_har.outputs.actions.output import Actions
from edge_har.outputs.actions.rules import parse_rules
from edge_har.outputs.actions.runner import Runner
from edge_har.sensors.simulator import simulate
from edge_har.session.settings import Settings, read_settings
from edge_har.signal.samples import NO_SAMPLES
from edge_har.toml_file import to_toml
from tests.cli.commands import edge_har, wait_for, write_recording
from tests.outputs.events import LABELS, one_a_second, prediction, status

RUN = SimpleNamespace(snapshot=lambda: {"labels": LABELS, "taught": [{"label": "flick"}]})
SHELLY = '$(touch x); "a" `b`'


def acting(*actions, is_live=False):
    return closing(Actions(parse_rules(actions), RUN, is_live))


@pytest.fixture
def fired(monkeypatch):
    """What the commands of these rules are told, when they are given these events."""

    def records(rules, events, is_live=False):
        told = []
        with monkeypatch.context() as patch:
            patch.setattr(Runner, "submit", lambda _, record: told.append(record))
            with acting(*((rule, "true") for rule in rules.split()), is_live=is_live) as actions:
                for event in events:
                    event(actions) if callable(event) else actions.emit(event)
                return told.copy()  # closing ends what has started

    return records


def brief(records, *fields):
    return [tuple(record[field] for field in fields) for record in records]


def test_an_activity_starts_and_ends_once_despite_flicker(fired):
    day = one_a_second(
        ("running", 2), ("still", 5), ("running", 9), ("walking", 2), ("running", 9), ("still", 9)
    )
    assert brief(fired("start:running end:running", day), "event", "label", "seconds") == [
        ("start", "running", 3),
        ("end", "running", 20),
    ]
    assert brief(fired("start", day), "label", "t") == [("still", 5), ("running", 10), ("still", 30)]
    assert len(fired("start:running,hold=0", day)) == 3
    assert brief(fired("start:running,hold=0,cooldown=10", day), "t") == [(0,), (18,)]


def test_an_unsure_label_starts_nothing_and_ends_nothing(fired):
    unsure = [prediction(t_s, "running", 0.4) for t_s in range(5, 20)]
    assert fired("start:running", unsure) == []
    assert len(fired("start:running,confidence=0.3", unsure)) == 1
    assert brief(fired("start end", [*one_a_second(("running", 5)), *unsure]), "event") == [("start",)]


@pytest.mark.parametrize("last", [End(9, None), WearerChange(9, None, "bo")])
def test_what_started_ends_with_the_run_or_its_wearer(fired, last):
    events = [WearerChange(0, None, "ann"), *one_a_second(("running", 9)), last]
    assert brief(fired("end:running", events), "wearer") == [("ann",)]


@pytest.mark.parametrize("rule", ["set", "set,hold=2"])
def test_a_set_that_a_switch_ends_is_the_last_wearers(fired, rule):
    events = [
        WearerChange(0, None, "ann"),
        ExerciseSet(9, None, "squat", 3, 9.0),
        WearerChange(9, None, "bo"),
    ]
    assert brief(fired(rule, [*events, End(20, None)]), "wearer") == [("ann",)]


def test_sitting_for_an_hour_outlasts_a_fidget_but_not_a_walk(fired):
    def day(break_s):
        lines = one_a_second(("still", 2000), ("walking", break_s), ("still", 3000))
        for line in lines:
            line.measures["posture"] = "sitting_or_lying" if line.label == "still" else None
        return lines

    assert brief(fired("lasted:sitting,minutes=60", day(10)), "t", "label") == [(3600, "sitting")]
    assert fired("lasted:sitting,minutes=60", day(30)) == []
    assert fired("lasted:still,minutes=1", [status(0, "not_worn"), *day(0)]) == []


def test_moments_go_by_name_confidence_hold_and_cooldown(fired):
    flicks = [Gesture(t_s, None, "flick", sure) for t_s, sure in ((1, 0.9), (1.5, 0.9), (5, 0.5))]
    assert brief(fired("gesture:flick gesture:circle", flicks), "t") == [(1,), (5,)]
    assert brief(fired("gesture,confidence=0.8,cooldown=0", flicks), "t") == [(1,), (1.5,)]
    assert brief(fired("set:squat", [ExerciseSet(1, None, "squat", 10, 31.0)]), "repetitions") == [(10,)]
    kinds = ["sit_to_stand", "stand_to_sit", "sit_to_stand"]
    moves = [*(Transition(2 * n, None, kind, 1.0) for n, kind in enumerate(kinds)), prediction(20, "still")]
    assert brief(fired("rise sit", moves), "event") == [("rise",), ("sit",), ("rise",)]
    assert brief(fired("rise,hold=5", moves), "t") == [(4,)]


def test_a_silent_sensor_is_timed_by_the_board(fired, monkeypatch):
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr("edge_har.outputs.actions.output.time", clock)

    def second(actions):
        clock.now_s += 1
        actions.observe(NO_SAMPLES)

    events = [status(0, "ok"), *one_a_second(("running", 9)), status(8, "no_data"), second, status(8, "ok")]
    events += [*one_a_second(("running", 5), start_s=9), status(13, "no_data"), second, status(13, "no_data")]
    assert brief(fired("state end", events, is_live=True), "event", "state") == [("state", "ok")]
    assert brief(fired("state:no_data end", [*events, second, second], is_live=True), "event") == [
        ("state",),
        ("end",),
    ]


@given(st.lists(st.tuples(st.sampled_from(LABELS), st.integers(1, 6)), max_size=20))
def test_starts_and_ends_come_in_pairs(fired, bouts):
    told = fired("start:running end:running", [*one_a_second(*bouts), End(200, None)])
    assert [record["event"] for record in told] == ["start", "end"] * (len(told) // 2)


def test_the_event_reaches_the_command_as_text_and_secrets_do_not(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_HAR_HTTP_TOKEN", "secret")
    script = 'printf %s "$EDGE_HAR_LABEL$EDGE_HAR_HTTP_TOKEN" > label; cat > json'
    with acting((f"gesture:{SHELLY}, c", shlex.join(["sh", "-c", script]), str(tmp_path))) as actions:
        actions.emit(Gesture(1, None, f"{SHELLY}, c", 0.9))
    assert {path.name for path in tmp_path.iterdir()} == {"label", "json"}
    assert (
        (tmp_path / "label").read_text()
        == json.loads((tmp_path / "json").read_text())["label"]
        == f"{SHELLY}, c"
    )


def test_a_slow_command_holds_up_nothing_and_is_stopped_with_its_children(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("edge_har.outputs.actions.output._PATIENCE_S", 0)
    slow = ("set", "sh -c 'sleep 600 & echo $! > pid; wait'", str(tmp_path))
    with acting(slow, ("gesture", "touch quick", str(tmp_path)), is_live=True) as actions:
        for n in range(50):
            actions.emit(ExerciseSet(n, None, "squat", 5, 9.0))
        actions.emit(Gesture(50, None, "flick", 0.9))
        wait_for((tmp_path / "quick").exists)
        child = wait_for(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text().strip())

    def is_gone():
        try:
            return " Z " in Path(f"/proc/{child}/stat").read_text()
        except OSError:
            return True

    wait_for(is_gone)
    assert re.search("sh had not finished.* (9|10) waiting", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("event", "command", "said"),
    [
        ("gesture", "false https://secret", "false failed with exit code 1.\n"),
        ("gesture,timeout=0.05", "sleep 600", "stopped after 0.05 s"),
        ("gesture", "./headless", "begins with #!"),
        ("gesture:flik", "true", "flik is not known yet"),
        ("gesture", "true > file", "there is no shell"),
    ],
)
def test_what_goes_wrong_is_logged(tmp_path, capsys, event, command, said):
    (tmp_path / "headless").write_text("true")
    (tmp_path / "headless").chmod(0o700)
    with acting((event, command, str(tmp_path))) as actions:
        actions.emit(Gesture(1, None, "flick", 0.9))
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("event", "command", "cause"),
    [
        ("running", "true", "start:running"),
        ("start:a,hld=2", "true", "hld is not an option"),
        ("start:a,confidence=80", "true", "from 0 to 1"),
        ("start:a,hold=nan", "true", "plain number"),
        ("lasted:sitting", "true", "minutes=60"),
        ("state:gone", "true", "no_data"),
        ("rise:a", "true", "takes no name"),
        ("rise", "echo 'a", "open quote"),
        ("rise", " ", "empty"),
        ("rise", "./absent.sh", "is not there"),
        ("rise", __file__, "chmod"),
    ],
)
def test_a_wrong_action_is_refused(event, command, cause):
    with pytest.raises(EdgeHarError, match=cause):
        acting((event, command))


def test_actions_in_a_settings_file_keep_their_folder_when_written_elsewhere(tmp_path):
    (tmp_path / "a.toml").write_text('[on]\n"gesture:é" = "./a \'b c\'"')
    given = read_settings(tmp_path / "a.toml")
    assert given == {"on": (("gesture:é", "./a 'b c'", str(tmp_path)),)}
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/b.toml").write_text(to_toml(given))
    assert read_settings(tmp_path / "etc/b.toml") == given
    with pytest.raises(EdgeHarError, match=r"Under \[on\]"):
        Settings(on=["rise", "true"])


def test_the_documented_webhook_gets_a_replays_events_and_stdout_stays_json(tmp_path, tool):
    posted = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"thanks\n")

    tool("curl")
    recipe = re.search(r"'(curl .*)'", (Path(__file__).parents[3] / "docs/actions.md").read_text())[1]
    recording = write_recording(tmp_path / "a.csv", simulate([("walking", 15), ("running", 15)]))
    with HTTPServer(("127.0.0.1", 0), Hook) as hook:
        threading.Thread(target=hook.serve_forever, args=[0.05], daemon=True).start()
        command = recipe.replace("hub.local:8123", f"127.0.0.1:{hook.server_port}")
        result = edge_har("run", "--file", recording, "--on", "start", f"{command} --noproxy '*'")
        hook.shutdown()
    assert brief(posted, "event", "label") == [("start", "walking"), ("start", "running")]
    assert (result.returncode, result.stderr) == (0, "thanks\n" * 2)
    assert all(map(json.loads, result.stdout.splitlines()))
