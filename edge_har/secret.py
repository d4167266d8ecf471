"""Passwords and tokens, which come from a private file or the environment, never the command line."""

import os
import shlex
import stat
from pathlib import Path

from edge_har.errors import EdgeHarError

_LONGEST_BYTES = 65535  # the most that MQTT carries


def require_private(path: Path) -> None:
    if path.stat().st_mode & stat.S_IROTH:
        raise EdgeHarError(
            f"{path} holds a secret, and every user can read it. Run `chmod 600 {shlex.quote(str(path))}`."
        )


def read_secret(path: Path | None, variable: str) -> bytes | None:
    """The first line of the file if there is one, else the environment variable's value."""
    if path is None:
        return os.fsencode(os.environ.get(variable, "")) or None
    require_private(path)
    with path.open("rb") as file:
        secret = file.readline(_LONGEST_BYTES).rstrip(b"\r\n")
    if not secret:
        raise EdgeHarError(f"{path} has nothing on its first line. Put the secret there.")
    return secret
