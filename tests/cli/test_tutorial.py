"""Runs the commands of docs/tutorial.md, with a simulated sensor in place of the real one."""

import re
import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

from edge_har.sensors.simulator.port import SimulatedPort
from tests.cli.commands import running, succeed

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"


@contextmanager
def with_a_wearer(words, activity):
    with SimulatedPort([(activity, 60)], lambda _: None, speed=20) as port:
        yield [word.replace("/dev/ttyUSB0", port.path) for word in words]


def test_from_recording_to_running(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text("utf-8"), re.DOTALL)
    *steps, (_, *last) = (shlex.split(line) for block in blocks for line in block.splitlines())
    printed = {}
    for program, *words in steps:
        if program != "edge-har":
            subprocess.run([program, *words], check=True, cwd=tmp_path)
        elif words[0] == "record":
            with with_a_wearer(words, words[words.index("--label") + 1]) as arguments:
                succeed(*arguments, cwd=tmp_path)
        else:
            quicker = ["--steps", "60"] if words[0] == "train" else []
            printed[words[0]] = succeed(*words, *quicker, cwd=tmp_path)
    assert float(re.search(r"held-out people \(\w+\): ([\d.]+)% frozen", printed["train"])[1]) > 90
    assert "squatting" in printed["evaluate"]
    assert "Confusion matrices" in (tmp_path / "report.html").read_text("utf-8")

    with with_a_wearer(last, "squatting") as arguments, running(*arguments, cwd=tmp_path) as run:
        assert run.wait_since(0, type="prediction")["label"] == "squatting"
