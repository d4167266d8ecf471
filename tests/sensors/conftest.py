import pytest

from tests.sensors.wire import Wire


@pytest.fixture
def wire(tmp_path):
    wire = Wire(tmp_path / "imu")
    wire.plug()
    yield wire
    wire.unplug()
