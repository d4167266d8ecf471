"""A link, an analyser and a kind of event from another package reach every output."""

import json
import os
import re
import signal
import sys
from contextlib import closing
from pathlib import Path
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.mosquitto import Mosquitto, Subscriber
from edge_har import open_run
from edge_har.sensors.simulator import simulate
from tests.cli.commands import DEADLINE_S, Port, refusal, running, started, succeed, wait_for, write_recording

PACKAGE = r"""
from dataclasses import dataclass

import numpy as np

from edge_har import Event, Prediction
from edge_har.sensors.links import Link, Packet
from edge_har.sensors.simulator import simulate


class AcmeLink(Link):
    '''Twenty seconds of a walk. Then it ends, or as acme://lasting falls silent.'''

    def open(self):
        walk = simulate([("walking", 20)])
        rows = (",".join(f"{v:.3f}" for v in (t, *row[:3])) for t, row in zip(walk.t_s, walk.values))
        self._lines = ["t [s],ax [m/s^2],ay [m/s^2],az [m/s^2]", *rows]

    def read(self):
        lines, self._lines = self._lines[:100], self._lines[100:]
        self.has_ended = not lines and self.device != "acme://lasting"
        now_s = self.options.clock.monotonic()
        return [Packet(f"{line}\n".encode(), "acme", now_s) for line in lines]


@dataclass(frozen=True)
class Jolt(Event):
    type = "jolt"
    side: str
    size: int


class Jolts:
    '''One with the third prediction.'''

    seen = 0

    def push(self, samples, so_far):
        found = []
        for event in so_far:
            if isinstance(event, Prediction):
                self.seen += 1
                event.measures["jolts"] = np.int64(self.seen >= 3)
                if self.seen == 3:
                    found.append(Jolt(event.t_s, event.unix_s, "<left>", np.int64(7)))
        return found
"""
ENTRY_POINTS = "[edge_har.links]\nacme = acme:AcmeLink\n[edge_har.analysers]\njolts = acme:Jolts\n"
RUN = ("run", "--device", "acme://short", "--analysers", "jolts")
JOLT = {"type": "jolt", "side": "<left>", "size": 7}
IN_WORDS = "jolt: side <left>, size 7"


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (tmp_path / "acme.py").write_text(PACKAGE)
    (tmp_path / "acme-1.dist-info").mkdir()
    (tmp_path / "acme-1.dist-info" / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (tmp_path / "acme-1.dist-info" / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "acme", raising=False)  # another test's package


def jolts_in(records):
    return [record for record in records if JOLT.items() <= record.items() and record["time"]]


def test_json_lines_log_mqtt_page_and_metrics(tool, tmp_path):
    log = tmp_path / "log"
    with Mosquitto(tool("mosquitto"), tmp_path) as broker, Subscriber(broker) as heard:
        outputs = ("--log", log, "--mqtt", broker.url, "--http", 0)
        with running("run", "--device", "acme://lasting", "--analysers", "jolts", *outputs) as run:
            url = next(found for line in run.popen.stderr if (found := re.search(r"http://\S+", line)))[0]
            run.wait_since(0, **JOLT)
            wait_for(lambda: jolts_in(heard.records("/events")))
            with urlopen(f"{url}metrics") as metrics:
                assert b'edge_har_events_total{type="jolt"} 1.0' in metrics.read()
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=tool("chromium")).new_page()
                page.goto(url)
                expect(page.locator("#now")).to_contain_text(IN_WORDS, timeout=DEADLINE_S * 1000)
            assert run.stop(signal.SIGTERM)[0] == 0
    assert [record["jolts"] for record in run.records if record["type"] == "prediction"][:4] == [0, 0, 1, 1]
    assert len(jolts_in(map(json.loads, log.read_text().splitlines()))) == 1

    # What holds the new kind is still a log, and still saved output.
    (tmp_path / "saved").write_text(succeed(*RUN, "--log", log))
    for path in (log, tmp_path / "saved"):
        assert "walking" in succeed("summary", path)


def test_terminal():
    with closing(Port()) as terminal, Path(terminal.path).open("wb") as screen:
        os.set_blocking(terminal.master, True)
        with started(*RUN, stdout=screen, env={**os.environ, "TERM": "xterm"}):
            shown = b""
            while IN_WORDS.encode() not in shown or b"jolts 1" not in shown:
                shown += os.read(terminal.master, 65536)


def test_journal(tmp_path):
    with (tmp_path / "journal").open("w") as journal:
        status = os.fstat(journal.fileno())
        environment = {**os.environ, "JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}"}
        with started(*RUN, stdout=journal, env=environment) as run:
            assert run.wait(DEADLINE_S) == 0
    assert f"<6>{IN_WORDS}\n" in (tmp_path / "journal").read_text()


def test_python():
    events = open_run(device="acme://short", analysers=["jolts"])
    assert len(jolts_in(event.as_record() for event in events)) == 1


def test_an_unknown_analyser_is_refused_with_those_that_there_are():
    assert "Choose from jolts" in refusal("run", "--device", "acme://short", "--analysers", "bolts")


def test_the_examples_of_the_python_page_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_recording(tmp_path / "walk.csv", simulate([("walking", 10), ("jumping", 10)]))
    page = (Path(__file__).parents[1] / "docs/python.md").read_text()
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example.replace("/dev/ttyUSB0", "acme://short"), {"__name__": "__main__"})
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("'type': 'jolt'", "'jolts': ", "\a"))
