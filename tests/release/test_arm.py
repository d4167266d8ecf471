"""The boards' installs, without a board."""

import sys

import pytest

from tests.release.emulation import aarch64_python, armv7_python
from tests.release.installs import ACTIVITIES, PROJECT, checkout_predictions, predictions, run, uv

pytestmark = pytest.mark.usefixtures("package_index")

# 64-bit systems, by their Python and their glibc. Trixie has 2.41, for which uv has no name.
BOARDS = {"bookworm": ("3.11", "2_36"), "trixie": ("3.13", "2_40"), "jetpack-6": ("3.10", "2_35")}


def binaries_for(board):
    python, glibc = BOARDS[board]
    return [
        f"--python-version={python}",
        f"--python-platform=aarch64-manylinux_{glibc}",
        "--only-binary=:all:",
    ]


@pytest.fixture(scope="module")
def aarch64(tool, debian_mirror, wheel, tmp_path_factory):
    libraries = tmp_path_factory.mktemp("aarch64")
    python = aarch64_python(tool, libraries)
    target = ["--python", sys.executable, "--target", libraries, *binaries_for("bookworm")]
    uv("pip", "install", *target, f"{wheel}[tflite]")
    return python


@pytest.fixture(scope="module")
def armv7l(tool, debian_mirror, wheel, tmp_path_factory):
    libraries = tmp_path_factory.mktemp("armv7l")
    python = armv7_python(tool, libraries)
    target = ["--target", libraries, "--python-version=3.11", "--platform=manylinux_2_34_armv7l"]
    packages = [wheel, "pyserial", "segno", "tflite-runtime"]
    run(sys.executable, "-m", "pip", "install", *target, "--no-deps", "--no-compile", *packages)
    return python


@pytest.mark.parametrize(
    ("machine", "backend"), [("aarch64", "onnx"), ("aarch64", "tflite"), ("armv7l", "tflite")]
)
def test_arm_gives_the_same_labels_as_this_machine(machine, backend, recording, request):
    python = request.getfixturevalue(machine)
    assert run(*python, "-c", "import os; print(os.uname().machine)").strip() == machine
    there = predictions([*python, "-m", "edge_har"], recording, "--backend", backend)
    here = checkout_predictions(recording, "--backend", backend)
    assert {record["label"] for record in here} >= set(ACTIVITIES)
    for theirs, ours in zip(there, here, strict=True):
        assert (theirs["t"], theirs["label"]) == (ours["t"], ours["label"])
        assert theirs["probabilities"] == pytest.approx(ours["probabilities"], abs=2e-3)


@pytest.mark.parametrize("board", BOARDS)
def test_a_board_finds_a_wheel_for_everything(board):
    extras = [f"--extra={extra}" for extra in ("tflite", "i2c", "mqtt", "web")]
    pins = uv("pip", "compile", PROJECT / "pyproject.toml", *extras, *binaries_for(board))
    names = {line.partition("==")[0] for line in pins.splitlines()}
    assert {"onnxruntime", "ai-edge-litert"} <= names
    assert not {"torch", "tflite-runtime"} & names
