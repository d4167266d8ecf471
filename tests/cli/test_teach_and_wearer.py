"""`edge-har teach` and `edge-har wearer`, with and without a run that holds the port."""

import json
import re
import signal
import socket
from contextlib import closing

import pytest

from edge_har.cli.main import main
from edge_har.recording import RecordingWriter
from edge_har.sensors.simulator import simulate
from edge_har.state_dir import default_state_dir
from tests.cli.commands import DEADLINE_S, refusal, running, started, succeed, wait_for, worn, write_recording


@pytest.fixture(scope="module")
def squats(tmp_path_factory):
    return write_recording(tmp_path_factory.mktemp("in") / "squats.csv", simulate([("squatting", 15)]))


@pytest.fixture
def say(capsys):
    """The command in this process, which is quicker: what it printed, given that it exits with `code`."""

    def command(*arguments, code=0):
        assert main([str(argument) for argument in arguments]) == code
        printed = capsys.readouterr()
        return printed.err if code else printed.out

    handler = signal.getsignal(signal.SIGTERM)
    yield command
    signal.signal(signal.SIGTERM, handler)


def last_label(say, *arguments):
    return json.loads(say("run", *arguments).splitlines()[-1])["label"]


def test_a_lesson_from_a_sensor_counts_down_and_is_known_from_then_on(say, squats, capsys):
    with worn("squatting") as sensor:
        assert main(["teach", "squats", "--device", sensor.path]) == 0
    printed = capsys.readouterr()
    # How much is left at the first sight of the recording depends on how the samples were bunched.
    assert re.search(r"Get ready for squats: 3\nKeep doing squats: \d+ s to go\n$", printed.err)
    counted = "It held 4 repetitions, and sets of it will be counted."
    assert printed.out == f"Learnt squats from 10 s. {counted}\nSaved for the wearer default.\n"
    assert last_label(say, "--file", squats, "--wearer", "default") == "squats"
    assert last_label(say, "--file", squats) != "squats"


def test_it_warns_of_a_look_alike(say, squats):
    say("teach", "squats", "--file", squats)
    assert "knee bends looks like squats" in say("teach", "knee bends", "--file", squats)


def test_a_lesson_too_short_changes_nothing(say, tmp_path):
    short = write_recording(tmp_path / "short.csv", simulate([("squatting", 1)]))
    assert say("teach", "squats", "--file", short, code=1).count("\n") == 1
    assert say("wearer", "list").startswith("No profiles")


def test_profiles_are_listed_shown_moved_and_removed(say, squats, tmp_path):
    label, exported, other = "<b>a/#+</b>", tmp_path / "ann.wearer", ("--state-dir", tmp_path / "other")
    say("teach", label, "--file", squats, "--wearer", "../Ann")
    assert say("wearer", "list") == f"../Ann (taught {label})\n"
    assert f"taught {label} (15 s)" in say("wearer", "show", "../Ann")
    assert "Name one of: ../Ann" in say("wearer", "show", "bo", code=1)

    say("wearer", "export", "../Ann", "--out", exported)
    assert exported.stat().st_mode & 0o077 == 0
    assert "exists already" in say("wearer", "export", "../Ann", "--out", exported, code=1)
    assert "not a wearer profile" in say("wearer", "import", squats, code=1)
    say("teach", "hops", "--file", write_recording(tmp_path / "in.csv", simulate([("jumping", 8)])), *other)
    say("wearer", "import", exported, *other)
    assert say("wearer", "list", *other) == f"default (current; taught hops, {label})\n"
    assert last_label(say, "--file", squats, "--wearer", "default", *other) == label

    assert "Name one of: hops" in say("wearer", "forget", "walking", *other, code=1)
    say("wearer", "forget", label, *other)
    say("wearer", "reset", "--keep-lessons", *other)
    assert say("wearer", "list", *other) == "default (current; taught hops)\n"
    say("wearer", "reset", *other)
    assert say("wearer", "list", *other).startswith("No profiles")


def test_a_run_that_holds_the_port_is_taught_and_switched(say, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ("too long for a socket's address " * 4)))
    with worn("squatting") as sensor, running("run", "--device", sensor.path) as run:
        run.wait_for(type="prediction")
        (address,) = default_state_dir().glob("sockets/*")
        assert (address.stat().st_mode & 0o777, address.parent.stat().st_mode & 0o777) == (0o600, 0o700)
        monkeypatch.chdir(address.parent)
        with socket.socket(socket.AF_UNIX) as idle, socket.socket(socket.AF_UNIX) as confused:
            idle.connect(address.name)
            confused.connect(address.name)
            confused.sendall(b"[1, 2]\n")
            say("teach", "squats", "--device", sensor.path)
        run.wait_for(label="squats")

        say("wearer", "use", "bo")
        run.wait_for(type="prediction")
        assert "squats" not in run.wait_for(type="prediction")["probabilities"]
        assert "has not been taught" in say("wearer", "forget", "squats", code=1)
        say("wearer", "use", "default")
        run.wait_for(label="squats")

        say("wearer", "reset")
        run.wait_for(type="prediction")
        assert "squats" not in run.wait_for(type="prediction")["probabilities"]
        assert run.stop(signal.SIGTERM) == (0, "")
    assert say("wearer", "list") == "bo\ndefault (current)\n"


def test_a_lesson_outlives_a_killed_run_and_several_runs_are_told_apart(squats):
    with (
        running("run", "--device", "/dev/absent-1", "--name", "waist") as waist,
        running("run", "--device", "/dev/absent-2") as wrist,
    ):
        waist.wait_since(0, state="waiting")
        wrist.wait_since(0, state="waiting")
        message = refusal("teach", "squats")
        assert "--name waist" in message
        assert "--device /dev/absent-2" in message
        succeed("teach", "squats", "--file", squats, "--name", "waist")
    assert succeed("wearer", "list") == "default (current; taught squats)\n"


def test_a_lesson_is_the_runs_own_and_ends_with_the_command_that_asked_for_it(say):
    with worn("squatting") as sensor, running("run", "--device", sensor.path) as run:
        run.wait_for(type="prediction")
        with started("teach", "lunges", "--seconds", 600) as teach:
            teach.stderr.readline()
            assert "lunges is under way" in say("teach", "squats", code=1)
            teach.send_signal(signal.SIGINT)
            assert teach.wait(DEADLINE_S) == 0
        wait_for(lambda: main(["teach", "squats", "--countdown", "0", "--seconds", "4"]) == 0)
        assert say("wearer", "list").endswith("default (current; taught squats)\n")


def test_only_the_rows_with_its_label_are_learnt_from_a_recording(say, tmp_path):
    mixed = simulate([("walking", 20), ("squatting", 20), ("still", 20)])
    with closing(RecordingWriter(tmp_path / "mixed.csv")) as writer:
        for start, label in ((0, "walking"), (1000, "squats"), (2000, "still")):
            writer.write(mixed[start : start + 1000], label, has_gyro=True)
    assert "Learnt squats from 20 s" in say("teach", "squats", "--file", writer.path)
    assert "walking, squats, still" in say("teach", "rowing", "--file", writer.path, code=1)
    walk = write_recording(tmp_path / "walk.csv", simulate([("walking", 20)], seed=1))
    assert last_label(say, "--file", walk, "--wearer", "default") != "squats"
