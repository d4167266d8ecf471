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
    from edge_har.sensors import open_sensor as open_sensor
    from edge_har.session.loop import Session as Session
    from edge_har.session.opening import open_run as open_run
    from edge_har.session.profile_keeper import ProfileKeeper as ProfileKeeper
    from edge_har.session.settings import Settings as Settings
    from edge_har.signal.samples import Samples as Samples
    from edge_har.state_dir import default_state_dir as default_state_dir

__version__ = "0.1.0"

# Imported on first use, so that `edge-har --help` does not pay for numpy.
_HOMES = {
    "Analyser": "analysers",
    "EdgeHarError": "errors",
    "End": "events",
    "Event": "events",
    "Output": "outputs",
    "Prediction": "events",
    "ProfileKeeper": "session.profile_keeper",
    "ProfileStore": "adapt.profile_store",
    "Recogniser": "recogniser",
    "Samples": "signal.samples",
    "Session": "session.loop",
    "Settings": "session.settings",
    "Status": "events",
    "default_state_dir": "state_dir",
    "load_model": "model.file",
    "open_file": "sensors",
    "open_run": "session.opening",
    "open_sensor": "sensors",
    "save_model": "model.file",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'edge_har' has no attribute {name!r}")
    return getattr(import_module(f"edge_har.{_HOMES[name]}"), name)
