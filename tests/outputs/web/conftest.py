import pytest

from edge_har.cli.main import parse
from edge_har.recogniser import Recogniser
from edge_har.sensors import open_file
from edge_har.sensors.simulator import simulate
from edge_har.session.loop import Session
from edge_har.session.opening import open_outputs
from edge_har.session.settings import Settings
from tests.cli.commands import write_recording


@pytest.fixture
def session(tmp_path):
    with open_file(write_recording(tmp_path / "a.csv", simulate([("walking", 20)]))) as source:
        yield Session(source, Recogniser())


@pytest.fixture
def serve(session):
    with session:

        def start(*options):
            outputs = open_outputs(Settings.of(parse(["run", "--http", "0", *map(str, options)])), session)
            for output in outputs:
                session.add(output)
            return output

        yield start
