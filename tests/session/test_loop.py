import json
import os
import signal
from dataclasses import replace

import pytest

from edge_har import open_run
from edge_har.adapt.profile_store import ProfileStore
from edge_har.errors import EdgeHarError
from edge_har.events import Prediction, Status
from edge_har.recogniser import Recogniser
from edge_har.sensors import open_file
from edge_har.sensors.simulator import simulate
from edge_har.session.interrupts import Interrupts
from edge_har.session.loop import Session
from edge_har.session.settings import Settings
from edge_har.session.wearers import Wearers
from edge_har.signal.samples import GRAVITY_MPS2
from tests.cli.commands import succeed, write_recording


@pytest.fixture
def session_on(tmp_path):
    return lambda samples, **options: Session(
        open_file(write_recording(tmp_path / "in.csv", samples)), Recogniser(**options)
    )


def test_faults_within_one_block_are_reported_in_order(session_on):
    samples = simulate([("walking", 40), ("running", 20), ("still", 40)])
    values = samples.values.copy()
    values[500:1000] = values[500]
    values[2000:3000, :3] = (values[2000:3000, :3] * 2).clip(-2 * GRAVITY_MPS2, 2 * GRAVITY_MPS2)
    events = list(session_on(replace(samples, values=values)))
    states = [event.state for event in events if isinstance(event, Status)]
    assert states[states.index("stuck") :] == ["stuck", "ok", "clipping", "ok"]
    assert [event.t_s for event in events] == sorted(event.t_s for event in events)
    assert not [event for event in events if isinstance(event, Prediction) and 13 < event.t_s < 20]


def test_a_batch_method_answers_every_window_by_the_end(session_on):
    samples = simulate([("walking", 30)])
    batched, streamed = list(session_on(samples, adapt="oftta")), list(session_on(samples))
    assert [event.t_s for event in batched] == [event.t_s for event in streamed]


def test_an_output_can_ask_for_a_lesson(session_on, tmp_path):
    session = session_on(simulate([("squatting", 200)]))
    store = ProfileStore(tmp_path, pytest.fail)
    session.wearers = Wearers(Settings(state_dir=tmp_path, wearer="ann"), session.recogniser)
    session.teach("squats")
    assert session.snapshot()["teaching"]["phase"] == "countdown"
    with pytest.raises(EdgeHarError, match="under way"):
        session.teach("lunges")
    list(session)
    snapshot = session.snapshot()
    assert (snapshot["teaching"]["phase"], snapshot["wearer"], snapshot["labels"][-1]) == (
        "done",
        "ann",
        "squats",
    )
    assert [lesson.label for lesson in store.read("ann").state.lessons] == ["squats"]


def test_a_signal_waits_until_the_state_is_whole():
    steps = []

    def update(interrupts):
        with interrupts:
            os.kill(os.getpid(), signal.SIGTERM)
            steps.append("updated")
        steps.append("carried on")

    with Interrupts().installed() as interrupts, pytest.raises(KeyboardInterrupt):
        update(interrupts)
    assert steps == ["updated"]


def test_a_program_gets_the_json_lines_as_events_and_keeps_the_wearer(tmp_path):
    samples = simulate([("walking", 20), ("still", 20)])
    samples.values[1200:1600] = samples.values[1200]
    path, log = write_recording(tmp_path / "in.csv", samples), tmp_path / "log"
    printed = [json.loads(line) for line in succeed("run", "--file", path).splitlines()]
    events = list(open_run(file=path, log=log, wearer="ann", state_dir=tmp_path))
    assert [event.as_record() for event in events] == printed
    assert {record["type"] for record in printed} == {"prediction", "status"}
    assert "walking" in log.read_text()
    assert ProfileStore(tmp_path, pytest.fail).names() == ["ann"]


def test_a_program_that_stops_early_loses_nothing(tmp_path):
    path, log = write_recording(tmp_path / "in.csv", simulate([("walking", 20)])), tmp_path / "log"
    for _ in open_run(file=path, log=log):
        break
    assert "walking" in log.read_text()
