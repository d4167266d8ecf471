"""What other installed packages offer through entry points."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


def offered(group: str) -> dict[str, "EntryPoint"]:
    """By name. importlib.metadata takes a megabyte and tens of milliseconds, so a quick look comes first."""
    if not any(_may_offer(Path(place), f"[{group}]".encode()) for place in sys.path):
        return {}
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=group)}


def _may_offer(place: Path, heading: bytes) -> bool:
    with suppress(OSError):
        if place.is_file():  # a zip
            return True
        for folder in place.iterdir():
            with suppress(OSError):
                if (
                    folder.name.lower().endswith("-info")
                    and heading in (folder / "entry_points.txt").read_bytes()
                ):
                    return True
    return False
