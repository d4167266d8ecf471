import subprocess
import sys

from tests.cli.commands import refusal
from tests.datasets import made


def test_a_recording_is_never_overwritten(tmp_path):
    recording = made.write_folder(tmp_path, made.dataset(["ann"], seconds=3)) / "ann/all.csv"
    before = recording.read_bytes()
    assert "is not a model" in refusal("train", tmp_path, "--out", recording)
    assert "no folder" in refusal("train", tmp_path, "--out", tmp_path / "absent/my.ehar")
    assert recording.read_bytes() == before


def test_without_pytorch_train_says_how_to_install_it_and_evaluate_still_works(tmp_path):
    made.write_folder(tmp_path, made.dataset(["ann"], seconds=5))
    script = "import sys; sys.modules['torch'] = None; from edge_har.cli.main import main; sys.exit(main())"

    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-c", script, *arguments], capture_output=True, text=True, cwd=tmp_path
        )

    refused = run("train", ".", "--out", "my.ehar")
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "pip install '.[train]'" in refused.stderr
    assert "Means over people" in run("evaluate", ".").stdout
