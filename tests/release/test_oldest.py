"""The runtime on the oldest Python that it supports, with each library at its declared minimum."""

import pytest

from edge_har.model.backends import BACKENDS
from tests.release.installs import PROJECT, checkout_predictions, predictions, run, uv

# Those that need no PyTorch and do not wait on a clock.
RUNTIME_TESTS = [
    "tests/adapt/test_stream.py",
    "tests/adapt/test_support.py",
    "tests/teaching/test_teaching.py",
    "tests/model/test_file.py",
    "tests/sensors/formats/test_binary_formats.py",
    "tests/sensors/formats/test_xsens.py",
    "tests/sensors/test_files.py",
    "tests/service/test_config.py",
    "tests/signal",
    "tests/test_recogniser.py",
]


@pytest.fixture(scope="module")
def oldest_python(tool, unavailable, wheel, tmp_path_factory):
    try:  # pyenv puts python3.10 on the PATH, but runs it only when asked for that version
        found = run(tool("python3.10"), "-c", "import sys; print(sys.executable)", PYENV_VERSION="3.10")
    except AssertionError:
        unavailable("Python 3.10 is not installed.")
    folder = tmp_path_factory.mktemp("oldest")
    uv("venv", "--python", found.strip(), folder)
    python = folder / "bin" / "python"
    install = ["pip", "install", "--python", python]
    uv(*install, "--resolution=lowest-direct", "--requirements", PROJECT / "pyproject.toml", "--extra=tflite")
    uv(*install, wheel, "hypothesis", "pytest", "pytest-timeout")
    assert run(python, "-c", "import numpy; print(numpy.__version__)").startswith("1.24.")
    return python


def test_the_runtime_tests_pass(oldest_python):
    pytest_run = [oldest_python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *RUNTIME_TESTS]
    run(*pytest_run, cwd=PROJECT, PYTHONMALLOC="debug")  # an overrun in a library then fails every time


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_oldest_runtime_gives_the_same_labels_as_the_newest(oldest_python, recording, backend):
    old = predictions([oldest_python, "-m", "edge_har"], recording, "--backend", backend)
    new = checkout_predictions(recording, "--backend", backend)
    assert new
    assert [record["label"] for record in old] == [record["label"] for record in new]
