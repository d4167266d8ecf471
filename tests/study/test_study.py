import csv
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from edge_har.cli.main import main
from edge_har.errors import EdgeHarError
from edge_har.events import Bout, Stretch
from edge_har.sensors.simulator import simulate
from edge_har.signal.samples import GRAVITY_MPS2
from edge_har.study import running, worker
from tests.cli.commands import started, wait_for
from tests.sensors.loggers import writers as write

ACC_G = np.repeat(simulate([("still", 30), ("walking", 60)]).values[:, :3] / GRAVITY_MPS2, 2, axis=0)
LATE = datetime(2027, 1, 2, 23, 59, 0)


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write.cwa(Path("ann.cwa"), ACC_G, start=LATE)
    write.cwa(Path("bob.cwa"), ACC_G[3000:], start=LATE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1")
        patch.setattr(signal, "signal", lambda *_: None)
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def summary(capsys):
    def run(*arguments, code=0):
        assert main(["summary", *arguments]) == code
        return capsys.readouterr()

    return run


def rows(path="days.csv"):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def kept():
    return list(Path(os.environ["XDG_STATE_HOME"]).glob("edge-har/summaries/*.gz"))


def write_log(name, *entries):
    Path(name).write_text("".join(f"{json.dumps(entry.as_record())}\n" for entry in entries))


def test_a_second_pass_starts_from_what_the_first_learnt_and_counts_once(summary):
    once, twice = (summary("ann.cwa", "--csv", *flags).out for flags in ([], ["--two-pass"]))
    assert once != twice
    minutes = []
    for flags in ([], ["--two-pass"]):
        summary("ann.cwa", "--days", "days.csv", *flags)
        minutes.append(sum(float(row["wear_minutes"]) for row in rows()))
    assert minutes[1] == pytest.approx(minutes[0], abs=0.02)


def test_a_recording_and_the_log_of_a_run_on_it_agree(summary, capsys):
    assert main(["run", "--file", "ann.cwa", "--log", "ann.jsonl"]) == 0
    capsys.readouterr()
    shown = [summary(name, "--days", f"{name}.csv").out for name in ("ann.cwa", "ann.jsonl")]
    direct, logged = (
        [row | {"file": ""} for row in rows(f"{name}.csv")] for name in ("ann.cwa", "ann.jsonl")
    )
    assert (shown[0], direct) == (shown[1], logged)
    assert [row["day"] for row in direct] == ["2027-01-02", "2027-01-03"]
    assert sum(float(row["wear_minutes"]) for row in direct) == pytest.approx(1.45, abs=0.05)
    assert sum(int(row["steps"]) for row in direct) > 60
    assert not kept()


def test_files_stay_apart_and_bad_ones_stop_nothing(summary):
    Path("bad.cwa").write_bytes(b"MD" + bytes(5000))
    Path("cut.cwa").write_bytes(Path("ann.cwa").read_bytes()[:-100])
    Path("torn.jsonl").write_text('{"type": "bout"')
    names = "ann.cwa", "bad.cwa", "gone.cwa", "torn.jsonl", "bob.cwa", "cut.cwa", "./ann.cwa"
    options = "--jobs", "2", "--days", "days.csv", "--csv", "bouts.csv", "--report", "page.html", "--json"
    result = summary(*names, *options, code=1)
    assert list(json.loads(result.out)) == ["ann.cwa", "bob.cwa", "cut.cwa"]
    assert [row["file"] for row in rows()] == ["ann.cwa"] * 2 + ["bob.cwa"] + ["cut.cwa"] * 2
    assert {row["file"] for row in rows("bouts.csv")} == {"ann.cwa", "bob.cwa", "cut.cwa"}
    assert "cut short" in rows()[-1]["notes"]
    for text in (result.err, Path("page.html").read_text()):
        assert all(said in text for said in ("bad.cwa", "gone.cwa", "torn.jsonl", "cut short"))
    assert "3 of 6 files are left out" in result.err


def test_logs_still_add_up_when_one_is_bad(summary):
    write_log("a.jsonl", Bout("still", 1.8e9, 1.8e9 + 60, 1))
    write_log("b.jsonl", Bout("still", 1.8e9 + 60, 1.8e9 + 180, 1))
    assert json.loads(summary("a.jsonl", "gone", "b.jsonl", "--json", code=1).out) == {
        "2027-01-15": {"still": 3}
    }


def test_an_interrupted_run_goes_on_where_it_stopped(summary, monkeypatch):
    Path("ann.cwa").write_bytes(Path("ann.cwa").read_bytes() + bytes(4_000_000))  # the largest goes first
    sleep = [*write.gt3x_records(ACC_G), *write.gt3x_records(ACC_G, first=80_000)]
    write.gt3x(Path("long.gt3x"), sleep)
    with started("summary", "ann.cwa", "long.gt3x", "--jobs", "1", "--days", "days.csv") as process:
        wait_for(kept, "the first recording")
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), "same command" in process.stderr.read()) == (130, True)
    assert (Path("days.csv").exists(), len(kept())) == (False, 1)

    ran = []
    monkeypatch.setattr(running, "work", lambda job, watch: ran.extend(job.files) or worker.work(job, watch))
    write.gt3x(Path("long.gt3x"), sleep[:30])
    assert "1 of 2 recordings are done" in summary("ann.cwa", "long.gt3x", "--days", "days.csv").err
    assert (ran, {row["file"] for row in rows()}, kept()) == (["long.gt3x"], {"ann.cwa", "long.gt3x"}, [])


def test_a_changed_file_or_setting_is_run_again(summary):
    summary("ann.cwa", "gone.cwa", code=1)
    assert len(kept()) == 1
    summary("ann.cwa", "gone.cwa", "--adapt", "off", code=1)
    shutil.copy("bob.cwa", "ann.cwa")
    assert list(json.loads(summary("ann.cwa", "--json").out)) == ["2027-01-02"]
    assert len(kept()) == 2


def test_a_file_that_kills_its_worker_costs_only_itself(monkeypatch):
    children, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: children.append(start(*a, **k)) or children[-1])
    write.gt3x(Path("long.gt3x"), [*write.gt3x_records(ACC_G), *write.gt3x_records(ACC_G, first=80_000)])
    job = worker.Job(["long.gt3x", "bob.cwa"], {}, None)
    killed, spared = worker.work(job, lambda file, _: file == "long.gt3x" and children[-1].kill())
    assert ("signal 9" in killed.error, bool(spared.log)) == (True, True)


def test_what_is_wrong_for_every_file_is_said_once(summary):
    assert summary("ann.cwa", "bob.cwa", "--acc-unit", "furlongs", code=1).err.count("furlongs") == 1
    with pytest.raises(EdgeHarError, match=r"Install 0\.0 on them all"):
        worker.work(worker.Job(["ann.cwa"], {}, None, "0.0"))


def test_days_end_at_the_midnight_of_a_logger_that_states_its_zone(summary):
    write.gt3x(Path("a.gt3x"), write.gt3x_records(ACC_G, first=15 * 3600 - 60), zone="-05:00:00")
    summary("a.gt3x", "--csv", "bouts.csv")
    first = rows("bouts.csv")[0]
    assert (first["start"][:16], first["utc_offset_h"]) == ("2027-01-02 23:59", "-5")
    assert (rows("bouts.csv")[-1]["day"], time.localtime(0).tm_gmtoff) == ("2027-01-03", 3600)


def test_the_table_of_days_is_as_its_dictionary_says(summary):
    at_s, label = 1.8e9, "=<b>x,y"
    write_log(
        "=1+1.jsonl",
        Bout(label, at_s, at_s + 120, 1),
        Stretch(at_s, at_s + 20, steps=30, cadence_spm=90.0, enmo_mg=60.0),
        Stretch(at_s + 20, at_s + 120, posture="sitting", steps=0, enmo_mg=0.0, rises=2, rise_s=3.0),
    )
    write_log("wrist.jsonl", Bout("still", at_s, at_s + 60, 1), Stretch(at_s, at_s + 60, steps=0))
    write_log("old.jsonl", Bout("still", at_s, at_s + 60, 1))
    for _ in range(2):  # a result may replace an earlier one
        summary("=1+1.jsonl", "wrist.jsonl", "old.jsonl", "--days", "days.csv", "--report", "page.html")
    new, wrist, old = rows()
    assert (wrist["steps"], wrist["rises"]) == ("0", "")
    expected = {"file": "'=1+1.jsonl", "wear_minutes": "2.0", "steps": "30", "cadence_spm": "90.0"}
    expected |= {"walking_bouts_10_to_30_s": "1", "posture_sitting_minutes": "1.67", "enmo_mg": "10.0"}
    expected |= {"rises": "2", "rise_seconds": "1.5", f"activity_{label}_minutes": "2.0"}
    assert expected.items() <= new.items()
    assert (old["steps"], old["posture_sitting_minutes"], old[f"activity_{label}_minutes"]) == ("", "", "0.0")
    manual = (Path(__file__).parents[2] / "docs" / "studies.md").read_text()
    assert [name for name in new if f"`{name}`" not in manual and not name.startswith("activity_")] == []
    page = Path("page.html").read_text()
    assert ("=&lt;b&gt;x,y" in page, label in page) == (True, False)
    assert not re.search(r'src=|href="[^#]|url\(|@import|<script', page)


def test_the_page_shows_time_that_was_not_worn_at_its_hours(summary):
    midnight_s = datetime(2027, 1, 2).timestamp()
    off = Stretch(midnight_s + 6 * 3600, midnight_s + 9 * 3600, worn=False)
    write_log("a.jsonl", Bout("still", midnight_s, midnight_s + 2.5 * 86400, 1), off)
    summary(str(Path("a.jsonl").absolute()), "--report", "page.html")
    page = Path("page.html").read_text().replace("&nbsp;", " ")
    assert all(text in page for text in ("left:25.00%;width:12.50%", "21 h 00 min", "22 h 30 min"))
    assert ("<h2>a.jsonl<" in page, "From 2 of the 3 days" in page) == (True, True)
    assert re.findall("<h3>(.*?)<", page)[:3] == [
        "An average day",
        "Saturday 2 January 2027",
        "Sunday 3 January 2027",
    ]


def test_a_result_never_replaces_a_recording(summary):
    Path("walk.csv").write_text("t,ax,ay,az\n")
    assert "is not a table of days" in summary("ann.cwa", "--days", "walk.csv", code=1).err


CLUSTER = """
import sys
from distributed import LocalCluster
options = dict(host="127.0.0.1", dashboard_address=None, worker_dashboard_address=None, protocol="tcp")
with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


def test_a_cluster_in_another_zone_and_folder_gives_the_same_days(summary, tmp_path_factory):
    Path("bad.cwa").write_bytes(b"MD" + bytes(5000))
    names, elsewhere = ("ann.cwa", "bad.cwa", "bob.cwa"), tmp_path_factory.mktemp("worker")
    summary(*names, "--days", "local.csv", "--state-dir", "other", code=1)
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": elsewhere}
    with subprocess.Popen(
        [sys.executable, "-c", CLUSTER], env=os.environ | {"TZ": "JST-9"}, **options
    ) as cluster:
        result = summary(*names, "--days", "days.csv", "--cluster", cluster.stdout.readline().strip(), code=1)
    assert (rows(), "bad.cwa" in result.err) == (rows("local.csv"), True)


def test_a_scheduler_that_does_not_answer_is_named(summary, monkeypatch):
    monkeypatch.setattr(running, "_CONNECT_S", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert f"no Dask scheduler at {address}" in summary("ann.cwa", "--cluster", address, code=1).err
