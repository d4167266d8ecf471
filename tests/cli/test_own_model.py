"""From recording to running a model of one's own, with a simulated sensor in place of the real one."""

import re

from tests.cli.commands import running, succeed, worn


def test_from_recording_to_running(tmp_path):
    for person in ("ann", "bob"):
        (tmp_path / "data" / person).mkdir(parents=True)
        for label in ("sitting", "walking", "squatting"):
            with worn(label, speed=20) as port:
                flags = "--label", label, "--seconds", 30, "--out", f"data/{person}/{label}.csv"
                succeed("record", "--device", port.path, *flags, cwd=tmp_path)
    trained = succeed("train", "data", "--out", "my.ehar", "--steps", 60, cwd=tmp_path)
    assert float(re.search(r"held-out people \(\w+\): ([\d.]+)% frozen", trained)[1]) > 90
    assert "squatting" in succeed(
        "evaluate", "data", "--model", "my.ehar", "--report", "report.html", cwd=tmp_path
    )
    assert "Confusion matrices" in (tmp_path / "report.html").read_text("utf-8")

    with (
        worn("squatting", speed=20) as port,
        running("run", "--device", port.path, "--model", "my.ehar", cwd=tmp_path) as run,
    ):
        assert run.wait_since(0, type="prediction")["label"] == "squatting"
        assert run.wait_since(0, type="repetition", count=5)["label"] == "squatting"
