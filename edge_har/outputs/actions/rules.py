"""What `--on EVENT COMMAND` says, and whether it can be done."""

import math
import os
import re
import shlex
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from edge_har.errors import EdgeHarError
from edge_har.events import State

SPELLS = ("start", "end", "lasted")  # of an activity or a posture; the other kinds take a moment
_DEFAULTS: dict[str, dict[str, float]] = {
    "start": {"confidence": 0.6, "hold_s": 3.0},
    "end": {"confidence": 0.6, "hold_s": 3.0},
    "lasted": {"confidence": 0.6, "hold_s": 15.0},
    "gesture": {"cooldown_s": 1.0},
    "repetition": {},
    "set": {},
    "rise": {},
    "sit": {},
    "state": {"hold_s": 3.0},
}
_OPTIONS = {
    "confidence": "confidence",
    "hold": "hold_s",
    "cooldown": "cooldown_s",
    "timeout": "timeout_s",
    "minutes": "minutes",
}
_LAST_OPTION = re.compile(r"(.*),\s*(\w+)\s*=([^,]*)", re.DOTALL)
_LONGEST_TIMEOUT_S = 86_400.0
MAX_RULES = 100


@dataclass(frozen=True)
class Rule:
    event: str  # as it was typed
    kind: str
    name: str | None  # None for any
    words: tuple[str, ...]
    folder: Path | None  # where the command runs
    confidence: float = 0.0
    hold_s: float = 0.0
    cooldown_s: float = 0.0
    timeout_s: float = 60.0
    minutes: float = 0.0

    def command(self, home: str | None = None) -> list[str]:
        """With `~/` spelt out, which is the one habit of a shell that no command line does without."""
        home = home or os.path.expanduser("~")  # noqa: PTH111  # Path.home fails for a user with no home
        return [home + word[1:] if word.startswith("~/") else word for word in self.words]

    def program(self, home: str | None = None) -> Path:
        name = self.command(home)[0]
        path = Path(self.folder or ".", name).absolute() if "/" in name else None
        if found := shutil.which(str(path or name)):
            return Path(found)
        if path and path.is_file():
            problem = f"cannot be run. Run `chmod +x {shlex.quote(str(path))}`"
        else:
            problem = f"is not there. {'Check the path' if path else 'Install it, or give its path'}"
        raise EdgeHarError(f"--on {self.event}: {path or name} {problem}.")


def parse_rules(actions: tuple[tuple[str, ...], ...]) -> list[Rule]:
    if len(actions) > MAX_RULES:
        raise EdgeHarError(f"There are {len(actions)} actions. Give at most {MAX_RULES}.")
    return [_parse(*action) for action in actions]


def _parse(event: str, command: str, folder: str | None = None) -> Rule:
    """`event` is KIND[:NAME][,OPTION=NUMBER]..., read from the right, so a label may hold anything."""

    def refuse(problem: str) -> EdgeHarError:
        return EdgeHarError(f"--on {event[:100]}: {problem}.")

    rest, options = event[:1000], {}
    while match := _LAST_OPTION.fullmatch(rest):
        rest, option, text = match.groups()
        if option not in _OPTIONS:
            raise refuse(f"{option} is not an option. Choose from {', '.join(_OPTIONS)}")
        most = {"confidence": 1.0, "timeout": _LONGEST_TIMEOUT_S}.get(option, math.inf)
        if not re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*", text) or float(text) > most:
            raise refuse(
                f"give {option} as a plain number from 0 {'up' if most == math.inf else f'to {most:g}'}"
            )
        options[_OPTIONS[option]] = float(text)
    kind, _, name = (part.strip() for part in rest.partition(":"))
    if kind not in _DEFAULTS:
        raise refuse(f"that is no event. Write one of {', '.join(_DEFAULTS)}, such as start:running")
    if (kind == "lasted") != ("minutes" in options):
        raise refuse("lasted goes with minutes. Write, for instance, lasted:sitting,minutes=60")
    if kind == "state" and name and name not in get_args(State):
        raise refuse(f"that is no state. Choose from {', '.join(get_args(State))}")
    if kind in ("rise", "sit") and name:
        raise refuse(f"{kind} takes no name. Leave it out")
    try:
        words = shlex.split(command)
    except ValueError:
        raise refuse("the command has an open quote. Close it") from None
    if not words or "\0" in command:
        raise refuse("the command is empty, or holds a NUL. Name a program")
    rule = Rule(event, kind, name or None, tuple(words), Path(folder) if folder else None)
    return replace(rule, **_DEFAULTS[kind] | options)  # type: ignore[arg-type]  # they are all numbers
