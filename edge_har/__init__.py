"""Live activity recognition from an IMU that adapts to its wearer."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edge_har.adapt.profile_store import ProfileStore as ProfileStore
    from edge_har.analysers import Analyser as Analyser
    from edge_har.errors import EdgeHarError as EdgeHarError
    from edge_har.events import End as End
    from edge_har.events import Event as Event
    from edge_har.events import Prediction as Prediction
    from edge_har.events import Status as Status
    from edge_har.model.file import load_model as load_model
    from edge_har.model.file import save_model as save_model
    from edge_har.outputs import Output as Output
    from edge_har.recogniser import Recogniser as Recogniser
    from edge_har.sensors import open_file as open_file
    from edge_har.sensors import open_files as open_files
    from edge_har.sensors import open_sensor as open_sensor
    from edge_har.sensors import open_sensors as open_sensors
    from edge_har.session.loop import Session as Session
    from edge_har.session.opening import open_run as open_run
    from edge_har.session.profile_keeper import ProfileKeeper as ProfileKeeper
    from edge_har.session.settings import Settings as Settings
    from edge_har.signal.samples import Samples as Samples
    from edge_har.state_dir import default_state_dir as default_state_dir

__version__ = "0.2.0"

# Imported on first use, so that `edge-har --help` does not pay for numpy.
_HOMES = {
    "adapt.profile_store": ["ProfileStore"],
    "analysers": ["Analyser"],
    "errors": ["EdgeHarError"],
    "events": ["End", "Event", "Prediction", "Status"],
    "model.file": ["load_model", "save_model"],
    "outputs": ["Output"],
    "recogniser": ["Recogniser"],
    "sensors": ["open_file", "open_files", "open_sensor", "open_sensors"],
    "session.loop": ["Session"],
    "session.opening": ["open_run"],
    "session.profile_keeper": ["ProfileKeeper"],
    "session.settings": ["Settings"],
    "signal.samples": ["Samples"],
    "state_dir": ["default_state_dir"],
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"edge_har.{home}"), name)
    raise AttributeError(f"module 'edge_har' has no attribute {name!r}")
