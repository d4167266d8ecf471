"""The order in which bauds are tried, starting with the one that last worked."""

import json
from contextlib import suppress
from pathlib import Path

from edge_har.atomic import write_atomically
from edge_har.state_dir import default_state_dir

COMMON_BAUDS = (
    115200,
    9600,
    57600,
    38400,
    230400,
    460800,
    921600,
    19200,
    4800,
    250000,
    500000,
    1000000,
    2000000,
    74880,
)
_MOST_REMEMBERED = 32


class BaudMemory:
    """Only a head start: a file that is damaged or cannot be written costs a few seconds, and no error."""

    def __init__(self, state_dir: Path | None) -> None:
        self._path = Path(state_dir or default_state_dir()) / "bauds.json"

    def order(self, port: str) -> list[int]:
        last = self._read().get(port)
        return sorted(COMMON_BAUDS, key=lambda baud: baud != last)

    def remember(self, port: str, baud: int) -> None:
        known = self._read()
        if known.pop(port, COMMON_BAUDS[0]) != baud and baud in COMMON_BAUDS:
            recent = dict([*known.items(), (port, baud)][-_MOST_REMEMBERED:])
            with suppress(OSError):
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_atomically(self._path, json.dumps(recent).encode())

    def _read(self) -> dict[str, object]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._path.read_bytes()))
        return {}
