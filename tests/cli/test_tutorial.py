"""Runs the commands of docs/tutorial.md, with a simulated sensor in place of the real one."""

import re
import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

from edge_har.sensors.simulator import simulate
from tests.cli.commands import running, succeed, wait_for
from tests.teaching.hand import flicks, worn_by

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"


@contextmanager
def with_a_wearer(monkeypatch, line, *parts):
    with worn_by(monkeypatch, *parts) as port:
        yield shlex.split(line.replace("/dev/ttyUSB0", port.path))[1:]


def test_a_flick_runs_a_script_and_squats_are_counted(tmp_path, monkeypatch):
    blocks = re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text("utf-8").replace("\\\n", ""), re.DOTALL)
    setting_up, teach_flick, teach_squat, script, run_line = blocks
    with with_a_wearer(monkeypatch, setting_up.splitlines()[-1], flicks(8, 0)) as words:
        succeed(*words, cwd=tmp_path)
    with with_a_wearer(monkeypatch, teach_flick, flicks(8, 0)) as words:
        assert "Learnt the gesture flick" in succeed(*words, cwd=tmp_path)
    with with_a_wearer(monkeypatch, teach_squat, simulate([("squatting", 300)]).values) as words:
        assert "sets of it will be counted" in succeed(*words, cwd=tmp_path)
    subprocess.run(["sh", "-e", "-c", script], check=True, cwd=tmp_path)

    workout = simulate([("still", 8), ("squatting", 20), ("still", 15)]).values  # eight squats
    with (
        with_a_wearer(monkeypatch, run_line, workout, flicks(1, 1)) as words,
        running(*words, cwd=tmp_path) as run,
    ):
        assert run.wait_since(0, type="gesture")["label"] == "flick"
        diary = tmp_path / "diary.txt"
        wait_for(
            lambda: diary.exists() and re.search(r" squat [789]\n.* flick", diary.read_text(), re.DOTALL)
        )
