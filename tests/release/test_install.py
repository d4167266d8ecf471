"""The wheel and the git URL, installed with pip as a user would."""

import json
import socket
import sys
import venv
import zipfile

import pytest

from edge_har.cli.main import COMMANDS
from tests.release.installs import ACTIVITIES, PROJECT, predictions, run

pytestmark = pytest.mark.usefixtures("package_index")

# tomli is for Python 3.10; the last three come with onnxruntime.
MAY_BE_INSTALLED = {
    "edge-har",
    "numpy",
    "pyserial",
    "segno",
    "tomli",
    "onnxruntime",
    "flatbuffers",
    "packaging",
    "protobuf",
}


def installed(requirement, folder):
    """The bin folder of a new environment that holds only `requirement`."""
    venv.create(folder, symlinks=True)
    pip(folder / "bin", "install", "--no-compile", requirement)
    return folder / "bin"


def pip(bin_folder, *arguments):
    return run(sys.executable, "-m", "pip", "--python", bin_folder / "python", *arguments)


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return installed(wheel, tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module")
def from_git(tool, unavailable, tmp_path_factory):
    tool("git")
    if not (PROJECT / ".git").exists():
        unavailable("This copy of the project is not a git clone.")
    return installed(f"git+{PROJECT.as_uri()}", tmp_path_factory.mktemp("git"))


def test_the_wheel_holds_the_two_packages_whole_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    sources = {
        path.relative_to(package.parent).as_posix()
        for package in (PROJECT / "edge_har", PROJECT / "export" / "edge_har_export")
        for path in package.rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {"edge_har/model/default.ehar", "edge_har/outputs/web/static/index.html"} <= shipped
    assert sorted(shipped ^ sources) == []


@pytest.mark.parametrize("origin", ["from_wheel", "from_git"])
def test_an_install_labels_a_recording_outside_the_checkout(origin, recording, request):
    found = predictions([request.getfixturevalue(origin) / "edge-har"], recording)
    assert {record["label"] for record in found} >= set(ACTIVITIES)


def test_the_default_install_is_small_and_has_no_pytorch(from_wheel):
    names = {package["name"].lower() for package in json.loads(pip(from_wheel, "list", "--format=json"))}
    assert "edge-har" in names
    assert names <= MAY_BE_INSTALLED


def test_every_command_has_its_help_without_any_extra(from_wheel, tmp_path):
    for command in COMMANDS:
        assert f"edge-har {command}" in run(from_wheel / "edge-har", command, "--help", cwd=tmp_path)


@pytest.mark.parametrize(
    ("extra", "arguments"),
    [
        ("tflite", "run --file worn.csv --backend tflite"),
        ("mqtt", "run --file worn.csv --mqtt mqtt://127.0.0.1:{port}"),
        ("web", "run --file worn.csv --http {port}"),
        ("train", "train . --out new.ehar"),
        ("export", "export net.onnx --spec net.toml --data . --out new.ehar"),
    ],
)
def test_a_missing_extra_is_named(from_wheel, recording, extra, arguments):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        words = arguments.format(port=ours.getsockname()[1]).split()
        with pytest.raises(AssertionError, match=rf"^edge-har: .*pip install '\.\[{extra}\]'"):
            run(from_wheel / "edge-har", *words, cwd=recording.parent)
