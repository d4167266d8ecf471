"""The runtime on the oldest Python, and the workstation, with each library at its declared minimum."""

import sys
import sysconfig

import pytest
from packaging.requirements import Requirement

from edge_har.model.backends import BACKENDS
from edge_har.toml_file import read_table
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
    "tests/session/test_settings.py",
    "tests/signal",
    "tests/test_recogniser.py",
]
WORKSTATION_TESTS = [
    "tests/training/test_roles.py::test_train_stores_the_roles_and_names_a_wrong_one",
    "tests/transfer/test_labelling.py",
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


def test_the_oldest_libraries_train_a_model(package_index, tmp_path):
    """PyTorch alone is this environment's own, since its oldest release is a download of 3 GB."""
    python, without = tmp_path / "venv/bin/python", tmp_path / "without.txt"
    without.write_text("torch; sys_platform == 'never'")
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    project = ["--requirements", PROJECT / "pyproject.toml", "--extra=train", "--overrides", without]
    uv("pip", "install", "--python", python, "--resolution=lowest-direct", "--only-binary=:all:", *project)
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (packages / "rest.pth").write_text(f"{sysconfig.get_path('purelib')}\n{PROJECT}\n{PROJECT / 'export'}\n")
    assert run(python, "-c", "import onnx; print(onnx.__version__)").startswith("1.16.")
    run(
        python,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        *WORKSTATION_TESTS,
        cwd=PROJECT,
        PYTHONMALLOC="debug",
    )


@pytest.mark.parametrize(
    ("extra", "name", "versions"),
    [
        (None, "onnxruntime", ["1.21.0"]),
        ("tflite", "ai-edge-litert", ["2.1.0", "2.1.1", "2.1.2", "2.1.3", "2.1.4"]),
        ("train", "ai-edge-litert", ["1.2.0", "2.0.3", "2.1.0", "2.1.4"]),
    ],
)
def test_releases_known_to_be_bad_are_excluded(extra, name, versions):
    project = read_table(PROJECT / "pyproject.toml", "")["project"]
    lines = project["optional-dependencies"][extra] if extra else project["dependencies"]
    (requirement,) = (one for one in map(Requirement, lines) if one.name == name)
    assert list(requirement.specifier.filter(versions)) == []
