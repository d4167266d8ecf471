"""Fixtures for what a user's machine may lack: such tests skip for users and fail in CI."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from benchmarks.reference_data import reference_path
from edge_har.errors import EdgeHarError
from tests.sensors.wire import Wire

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A background job ignores Ctrl-C, and the commands that the tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def unavailable():
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def reference(unavailable):
    """`reference("data/hapt")`, `reference("captures")` or `reference("parity")` is that folder."""

    def find(relative):
        try:
            return reference_path(relative)
        except EdgeHarError as error:
            return unavailable(str(error))

    return find


@pytest.fixture(scope="session")
def tool(unavailable):
    """`tool("mosquitto")` is that program's path."""

    def find(name):
        path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
        return path or unavailable(f"{name} is not installed; .ci/packages/ names its Debian package.")

    return find


@pytest.fixture(scope="session")
def package_index(unavailable, tmp_path_factory):
    download = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--no-deps",
        "--retries=0",
        "--timeout=15",
        "pyserial",
    ]
    if subprocess.run(download, cwd=tmp_path_factory.mktemp("index"), capture_output=True).returncode:
        unavailable("This test installs Python packages, and pip cannot reach a package index.")


@pytest.fixture(scope="session")
def debian_mirror(tool, unavailable, tmp_path_factory):
    download = [tool("apt-get"), "download", "-o", "Acquire::Retries=0", "hostname"]
    if subprocess.run(download, cwd=tmp_path_factory.mktemp("mirror"), capture_output=True).returncode:
        unavailable("This test unpacks a small Debian, and apt cannot reach a mirror.")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Keep tests away from the user's own profiles and remembered sensors."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)


@pytest.fixture
def wire(tmp_path):
    wire = Wire(tmp_path / "imu")
    wire.plug()
    yield wire
    wire.unplug()
