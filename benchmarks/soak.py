"""Days of samples at full speed through a real `edge-har run`, with every output on and things going wrong.

python -m benchmarks.soak [--days 7] [--rate 50] [--faults 90]
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.mosquitto import Mosquitto, Subscriber, free_port, wait_until
from benchmarks.soak_sensor import Sensor
from edge_har.outputs.history.reader import History

FAULTS = ("unplug", "garbage", "outage")
MAX_GROWTH_MB = 3.0
MAX_EXTRA_FILES = 2  # a request, or a write, may be under way when they are counted
MIN_LABELLED_SHARE = 0.9
_STEP_S = 300  # of samples, between faults and readings
_SETTLED_SHARE = 0.25  # of the run; before that, caches and the page's day of bouts are filling


@dataclass
class Report:
    sent_s: float = 0.0
    labelled_s: float = 0.0
    faults: Counter[str] = field(default_factory=Counter)
    memory_mb: list[float] = field(default_factory=list)
    open_files: list[int] = field(default_factory=list)
    predictions: int = 0
    label_changes: int = 0
    sequences: list[int] = field(default_factory=list)  # of the MQTT events that arrived
    exit_code: int | None = None
    errors: str = ""

    def problems(self) -> list[str]:
        settled = int(len(self.memory_mb) * _SETTLED_SHARE) + 1
        checks = {
            "it crashed": self.exit_code == 0 and "Traceback" not in self.errors,
            "memory grew": max(self.memory_mb) <= max(self.memory_mb[:settled]) + MAX_GROWTH_MB,
            "files leaked": max(self.open_files) <= max(self.open_files[:settled]) + MAX_EXTRA_FILES,
            "time went unlabelled": self.labelled_s >= MIN_LABELLED_SHARE * self.sent_s,
            "changes were lost": self.sequences == list(range(1, len(self.sequences) + 1))
            and len(self.sequences) >= self.label_changes,
        }
        return [problem for problem, passed in checks.items() if not passed]

    def __str__(self) -> str:
        ends = [(len(self.memory_mb) - 1) * n // 7 for n in range(1, 8)]
        return "\n".join(
            [
                f"samples      {self.sent_s / 3600:.1f} h, {self.labelled_s / self.sent_s:.1%} logged",
                f"faults       {', '.join(f'{count} {name}' for name, count in self.faults.items())}",
                f"predictions  {self.predictions}, with {self.label_changes} changes of label",
                f"MQTT events  {len(self.sequences)} of {max(self.sequences, default=0)}",
                f"memory, MB   {' '.join(f'{self.memory_mb[n]:.1f}' for n in ends)} (after each seventh)",
                f"open files   {' '.join(str(self.open_files[n]) for n in ends)}",
                f"result       {', '.join(self.problems()) or 'passed'}",
            ]
        )


def soak(mosquitto: str, folder: Path, days: float, rate_hz: float, faults: int, seed: int = 0) -> Report:
    rng, report, http_port = random.Random(seed), Report(), free_port()
    steps = round(days * 86400 / _STEP_S)
    plan = dict(zip(rng.sample(range(1, steps - 1), faults), FAULTS * faults, strict=False))
    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(mosquitto, folder))
        heard = stack.enter_context(Subscriber(broker, "edge-har/#"))
        sensor = stack.enter_context(closing(Sensor(folder / "imu", rate_hz, rng)))
        options = f"--device imu --state-dir state --log log --mqtt {broker.url} --http {http_port}"
        run = stack.enter_context(
            subprocess.Popen(
                [sys.executable, "-m", "edge_har", "run", *options.split()],
                cwd=folder,
                stdout=subprocess.PIPE,
                stderr=stack.enter_context((folder / "errors").open("w")),
            )
        )
        stack.callback(run.kill)
        counter = threading.Thread(target=_count_predictions, args=(run, report))
        counter.start()
        for step in range(steps):
            if fault := plan.get(step):
                report.faults[fault] += 1
            if fault == "unplug":
                sensor.unplug_for(rng.uniform(0.2, 2.0))
            elif fault == "garbage":
                sensor.send_garbage()
            elif fault == "outage":
                broker.stop()
            sensor.send(_STEP_S)
            report.sent_s += _STEP_S
            if fault == "outage":
                time.sleep(rng.uniform(0.0, 2.0))
                broker.start()
            _measure(run.pid, report)
            _visit_page(http_port)
        wait_until(lambda: "edge_har_mqtt_connected 1" in _get(http_port, "/metrics"), "the broker")
        run.terminate()
        report.exit_code = run.wait()
        counter.join()
        heard.client.publish("edge-har/end", "end", qos=1)
        wait_until(lambda: heard.texts("/end"), "the subscriber to catch up")
        report.sequences = [change["sequence"] for change in heard.changes()]
    report.errors = (folder / "errors").read_text()
    report.labelled_s = sum(bout.duration_s for bout in History([folder / "log"]))
    return report


def _count_predictions(run: "subprocess.Popen[bytes]", report: Report) -> None:
    previous = None
    for line in run.stdout or ():
        if label := json.loads(line).get("label"):
            report.predictions += 1
            report.label_changes += label != previous
            previous = label


def _measure(pid: int, report: Report) -> None:
    resident_pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    report.memory_mb.append(resident_pages * os.sysconf("SC_PAGE_SIZE") / 1e6)
    report.open_files.append(len(list(Path(f"/proc/{pid}/fd").iterdir())))


def _visit_page(port: int) -> None:
    for path in ("/api/events?signal", "/api/today", "/metrics"):
        _get(port, path)


def _get(port: int, path: str) -> str:
    """The whole answer; or the first line of the event stream, which is then abandoned."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", path)
        with connection.getresponse() as response:
            if response.status != 200:
                raise RuntimeError(f"{path} answered {response.status}")
            return (response.readline() if "events" in path else response.read()).decode()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=float, default=7.0)
    parser.add_argument("--rate", type=float, default=50.0, help="in Hz")
    parser.add_argument("--faults", type=int, default=90)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    mosquitto = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
    if mosquitto is None:
        parser.error("the soak needs a broker: install the package mosquitto")
    with TemporaryDirectory() as folder:
        report = soak(mosquitto, Path(folder), args.days, args.rate, args.faults, args.seed)
    print(report)
    return bool(report.problems())


if __name__ == "__main__":
    sys.exit(main())
