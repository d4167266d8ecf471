import pytest

from tests.sensors.wireless.bluez import Bluez, private_bus
from tests.sensors.wireless.stand_ins import Air


@pytest.fixture(scope="session")
def bus(tool):
    """One for the session, since bleak keeps its connection."""
    with private_bus(tool("dbus-daemon")) as address:
        yield address, Bluez(address)


@pytest.fixture
def bluez(bus, monkeypatch):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", bus[0])
    monkeypatch.setattr("edge_har.sensors.links.ble.radio.SEARCH_S", 0.25)
    monkeypatch.setattr("edge_har.sensors.links.ble.radio.NAMESAKE_S", 0.05)
    yield bus[1]
    bus[1].clear()


@pytest.fixture
def air(monkeypatch):
    return Air(monkeypatch)


@pytest.fixture
def stand_in(air, request):
    def make(kind):
        sensor = kind(air, request)
        request.addfinalizer(sensor.close)
        return sensor

    return make
