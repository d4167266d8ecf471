"""What the page and the command line can ask of a run."""

import numpy as np
import pytest

from edge_har import open_run
from edge_har.errors import EdgeHarError
from edge_har.events import WearerChange
from edge_har.moves import ExerciseSet, Repetition
from edge_har.outputs import Output
from edge_har.sensors.simulator import simulate
from tests.cli.commands import write_recording


@pytest.fixture
def open_session(tmp_path):
    path = write_recording(tmp_path / "in.csv", simulate([("squatting", 20)]))
    return lambda **options: open_run(file=path, state_dir=tmp_path, **options)


@pytest.mark.parametrize("wearer", ["ann", None])
def test_lessons_are_undone_from_the_last_and_forgotten_by_label(open_session, wearer):
    with open_session(wearer=wearer) as session:
        for label, activity in [("squats", "squatting"), ("jog", "running"), ("squats", "squatting")]:
            session.recogniser.teach(label, simulate([(activity, 6 + len(session.recogniser.lessons))]))
        assert session.snapshot()["taught"][0] == {"label": "squats", "kind": "activity", "lessons": 2}
        assert "squats" in session.undo_lesson()
        assert session.snapshot()["undoable"] == "jog"
        session.forget("SQUATS")
        assert [one["label"] for one in session.snapshot()["taught"]] == ["jog"]
        session.undo_lesson()
        with pytest.raises(EdgeHarError, match="no lesson to undo"):
            session.undo_lesson()


def test_a_cancelled_lesson_teaches_nothing_and_makes_way(open_session):
    session = open_session(wearer="ann")
    session.teach("squats", countdown_s=0)
    assert "nothing was learnt" in session.cancel_lesson()
    with pytest.raises(EdgeHarError, match="No lesson"):
        session.cancel_lesson()
    list(session)
    assert session.snapshot()["taught"] == []


def test_a_new_wearer_is_listed_and_sees_nothing_of_the_last(open_session):
    told = []

    class Listener(Output):
        def emit(self, event):
            if isinstance(event, WearerChange):
                told.append(event.wearer)

    session = open_session(wearer="ann", extra_outputs=[Listener()])
    session.recogniser.teach("squats", simulate([("squatting", 10)]))
    session.wearers.live.save()
    session.teach("lunges")
    session.cancel_lesson()
    for _ in session:
        if len(told) == 1:
            session.use_wearer("bob")
    snapshot = session.snapshot()
    assert (snapshot["wearers"], snapshot["taught"], snapshot["teaching"]) == (["ann", "bob"], [], None)
    assert told == ["ann", "bob"]


@pytest.mark.parametrize("switch_s", np.arange(10, 12.5, 0.1))
def test_a_set_ends_whole_before_the_next_wearer_is_named(open_session, monkeypatch, switch_s):
    """Wherever in a repetition the switch comes. Ending the set may complete one more."""
    told = []

    class Listener(Output):
        def emit(self, event):
            if isinstance(event, WearerChange | Repetition | ExerciseSet):
                told.append(event.type)

    def events():
        samples = simulate([("squatting", 20)])
        for start in range(0, len(samples), 5):
            if samples.t_s[start] >= switch_s and session.wearers.current == "ann":
                session.use_wearer("bob")
            yield samples[start : start + 5]

    session = open_session(wearer="ann", extra_outputs=[Listener()])
    session.wearers.teach("ann", "squats", simulate([("squatting", 15)]))
    monkeypatch.setattr(session.source, "events", events)
    list(session)
    assert told[-3:] == ["repetition", "set", "wearer_change"]
