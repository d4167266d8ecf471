"""`edge-har run`, through the real command."""

import json
import os
import re
import select
import signal
import socket
from contextlib import closing
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pytest

from edge_har import Prediction, Recogniser, Session, open_sensor
from edge_har.sensors.simulator import simulate
from tests.cli.commands import (
    DEADLINE_S,
    Port,
    edge_har,
    refusal,
    running,
    started,
    succeed,
    wait_for,
    worn,
    write_recording,
)


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    return write_recording(tmp_path_factory.mktemp("in") / "walk.csv", simulate([("walking", 30)]))


def test_a_real_recording_as_bare_rows_needs_no_flag(reference, wire):
    hapt = reference("data/hapt")
    acc, gyro = (np.loadtxt(next(hapt.rglob(f"{kind}_exp03_user02.txt"))) for kind in ("acc", "gyro"))
    bouts = np.loadtxt(next(hapt.rglob("labels.txt")), int)
    starts = {activity: start for experiment, _, activity, start, _ in bouts[::-1] if experiment == 3}
    standing, walking = starts[5] + 100, starts[1] + 100
    rows = np.hstack([acc, gyro])[np.r_[standing : standing + 300, walking : walking + 450]]

    with Session(open_sensor(wire.path, clock=wire), Recogniser()) as events:
        wire.stream([f"{','.join(f'{value:.4f}' for value in row)}\r\n".encode() for row in rows], 50)
        early = takewhile(lambda _: wire.now_s < 16, events)
        labels = {event.t_s: event.label for event in early if isinstance(event, Prediction)}
    assert max(labels) > 13.5
    assert min(labels) < 5
    assert {label for t_s, label in labels.items() if t_s < 5.5} == {"still"}
    assert {label for t_s, label in labels.items() if t_s > 10.5} == {"walking"}


def test_a_file_gives_json_lines_and_touches_no_profile(walk, tmp_path):
    records = [
        json.loads(line) for line in succeed("run", "--file", walk, "--state-dir", tmp_path).splitlines()
    ]
    last = records[-1]
    assert list(last)[:6] == ["type", "t", "time", "label", "confidence", "probabilities"]
    assert last.keys() >= {"steps", "cadence_spm", "posture", "enmo_mg"}
    assert (last["label"], last["time"]) == ("walking", None)
    assert last["confidence"] == max(last["probabilities"].values())
    assert sum(last["probabilities"].values()) == pytest.approx(1, abs=1e-3)
    assert list(tmp_path.iterdir()) == []

    succeed("run", "--file", walk, "--state-dir", tmp_path, "--wearer", "ann")
    assert "walking" in succeed("wearer", "show", "ann", "--state-dir", tmp_path)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it_cleanly_with_the_profile_saved(number, tmp_path):
    with (
        worn() as sensor,
        running("run", "--device", sensor.path, "--state-dir", tmp_path) as run,
    ):
        record = run.wait_for(label="walking")
        assert run.stop(number) == (0, "")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", record["time"])
    assert (tmp_path / "wearers" / "default.wearer").exists()
    assert list((tmp_path / "sockets").iterdir()) == []


@pytest.mark.parametrize("is_silent", [False, True])
def test_a_closed_pipe_ends_it_cleanly(is_silent):
    with (
        worn() as sensor,
        started("run", "--device", "/dev/absent" if is_silent else sensor.path) as run,
    ):
        assert json.loads(run.stdout.readline())["type"] == "status"
        run.stdout.close()
        assert (run.wait(DEADLINE_S), run.stderr.read()) == (0, "")


def test_a_stalled_reader_does_not_hold_up_sigterm(tmp_path):
    long = write_recording(tmp_path / "long.csv", simulate([("walking", 900)], rate_hz=10))
    reader, writer = os.pipe()
    with os.fdopen(reader) as lines, started("run", "--file", long, stdout=writer) as run:
        wait_for(lambda: not select.select([], [writer], [], 0)[1], "the pipe to fill")
        os.close(writer)
        run.terminate()
        assert run.wait(DEADLINE_S) == 0
        assert all(json.loads(line) for line in lines)


def test_on_a_terminal_it_draws_instead(walk):
    with closing(Port()) as terminal, Path(terminal.path).open("wb") as screen:
        with started("run", "--file", walk, stdout=screen) as run:
            assert run.wait(DEADLINE_S) == 0
        shown = re.sub(r"\x1b\[[?\d;]*\w", "", os.read(terminal.master, 1 << 16).decode())
    assert re.search(r"walking +\d+% +for 0:\d\d", shown)
    assert re.search(r"walking +█+·* +\d+%", shown)
    assert "50 Hz" in shown
    assert "{" not in shown


def test_it_tells_systemd_that_it_is_ready_and_alive_without_a_sensor():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        name = f"edge-har-test-{os.getpid()}"
        systemd.bind(f"\0{name}")
        systemd.settimeout(DEADLINE_S)
        environment = {**os.environ, "NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "400000"}
        with started("run", "--device", "/dev/absent", env=environment) as run:
            heard = [systemd.recv(4096).decode() for _ in range(3)]
            run.terminate()
            while heard[-1] != "STOPPING=1":
                heard.append(systemd.recv(4096).decode())
    assert heard[0].startswith("STATUS=waiting")
    assert heard[1:3] == ["READY=1\nWATCHDOG=1"] * 2


def test_the_journal_gets_changes_only(tmp_path):
    recording = write_recording(tmp_path / "in.csv", simulate([("still", 30), ("running", 30)]))
    with (tmp_path / "journal").open("w") as journal:
        status = os.fstat(journal.fileno())
        environment = {**os.environ, "JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}"}
        with started("run", "--file", recording, stdout=journal, env=environment) as run:
            assert run.wait(DEADLINE_S) == 0
    labels = re.findall(r"^<6>activity (\w+)", (tmp_path / "journal").read_text(), re.MULTILINE)
    assert (labels[0], labels[-1]) == ("still", "running")
    assert len(labels) <= 4
    assert succeed("run", "--file", recording, env=environment).startswith("{")


def test_settings_come_from_a_file_and_flags_override_them(walk, tmp_path):
    config = walk.with_name("settings.toml")
    config.write_text(f'file = "walk.csv"\nadapt = "off"\nwearer = "ann"\nstate-dir = "{tmp_path}"\n')
    assert succeed("run", "--config", config, "--wearer", "bo") == succeed(
        "run", "--file", walk, "--adapt", "off"
    )
    assert [path.name for path in (tmp_path / "wearers").iterdir()] == ["bo.wearer"]


def test_failures_and_wrong_usage(walk, tmp_path):
    assert "absent.csv" in refusal("run", "--file", tmp_path / "absent.csv")
    assert "not a model" in refusal("run", "--file", walk, "--model", walk)
    assert "Nonesuch" in refusal("run", "--file", walk, "--provider", "Nonesuch")
    for wrong in ([], ["--file", walk, "--batch", "4"], ["--file", walk, "--adapt", "oftta", "--batch", "0"]):
        assert edge_har("run", *wrong).returncode == 2


def test_a_file_shorter_than_a_window_fails(tmp_path):
    short = write_recording(tmp_path / "short.csv", simulate([("walking", 2)]))
    assert "shorter than the model's window" in refusal("run", "--file", short)


def test_stretches_without_labels_are_warned_of_and_summed(tmp_path):
    walk = simulate([("walking", 60)])
    path = write_recording(tmp_path / "gaps.csv", replace(walk, t_s=walk.t_s + 30 * (walk.t_s // 4)))
    result = edge_har("run", "--file", path)
    *each, in_all = result.stderr.splitlines()
    assert (result.returncode, len(each)) == (0, 10)
    assert re.search(r"after 3\d s without.*gaps, the longest of 30 s", each[0])
    assert "14 stretches" in in_all


def test_escape_codes_in_a_name_never_reach_the_terminal(walk, tmp_path):
    odd = tmp_path / "a\x1b[2J\x1b]0;title\x07\x9b.csv"
    results = [edge_har("run", "--file", odd), edge_har("run", odd), edge_har("summary", odd)]
    odd.write_bytes(walk.read_bytes())
    results += [edge_har("probe", "--file", odd), edge_har("record", "--device", "-", "--out", odd)]
    odd.unlink()
    results.append(edge_har("record", "--device", "-", "--out", odd, stdin=None, input=walk.read_text()))
    for said in (result.stdout + result.stderr for result in results):
        assert r"a\x1b[2J" in said
        assert said.replace("\n", "").isprintable()
