"""Where learnt state is kept when no folder is given."""

import os
from pathlib import Path

STATE_ROOT = Path("/var/lib/edge-har")  # each installed service has a folder here


def default_state_dir() -> Path:
    """systemd's state directory inside a service, else the XDG one."""
    if service_dir := os.environ.get("STATE_DIRECTORY"):
        return Path(service_dir)
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "edge-har"
