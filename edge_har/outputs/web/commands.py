"""What the page may ask of the run. Nothing here names a file or a program."""

from typing import Any

from edge_har.errors import EdgeHarError
from edge_har.outputs import Controls

# By command, the fields that it needs.
EXAMPLES: dict[str, dict[str, str]] = {
    "teach": {"label": "rowing"},
    "cancel": {},
    "undo": {},
    "forget": {"label": "rowing"},
    "wearer": {"name": "ann"},
}


def is_well_formed(name: str, asked: object) -> bool:
    return (
        isinstance(asked, dict)
        and all(isinstance(asked.get(field), str) for field in EXAMPLES[name])
        and isinstance(asked.get("gesture", False), bool)
    )


def obey(controls: Controls, name: str, asked: dict[str, Any]) -> str | None:
    """Say what was done. A `wearer` in the request guards against a switch that the asker has not seen."""
    if asked.get("wearer") not in (None, wearer := controls.snapshot()["wearer"]):
        raise EdgeHarError(f"The wearer is now {wearer}, so nothing was done.")
    match name:
        case "teach":
            controls.teach(asked["label"], gesture=asked.get("gesture", False))
            return None
        case "cancel":
            return controls.cancel_lesson()
        case "undo":
            return controls.undo_lesson()
        case "forget":
            return controls.forget(asked["label"])
        case _:
            return controls.use_wearer(asked["name"])
