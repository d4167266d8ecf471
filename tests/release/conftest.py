import pytest

from edge_har.sensors.simulator import simulate
from tests.cli.commands import write_recording
from tests.release.installs import ACTIVITIES, PROJECT, uv


@pytest.fixture(scope="session")
def wheel(package_index, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--wheel", "--out-dir", folder, PROJECT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    samples = simulate([(activity, 12) for activity in ACTIVITIES])
    return write_recording(tmp_path_factory.mktemp("recording") / "worn.csv", samples)
