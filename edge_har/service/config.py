"""Settings in a TOML file. Its keys are the long flags of `run`, so the flags' own checks apply."""

import argparse
import json
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NoReturn

from edge_har.errors import EdgeHarError
from edge_har.toml_file import read_table


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise EdgeHarError(f"{self.prog}: {message.removeprefix('argument --')}. Correct that setting.")


def read_unchecked(path: Path) -> dict[str, Any]:
    return read_table(path, 'device = "auto"')


def read_config(path: Path, add_settings: Callable[[argparse.ArgumentParser], None]) -> dict[str, Any]:
    """The settings that the file gives, as the flags would parse them. Paths count from its folder."""
    parser = _Parser(prog=str(path), add_help=False, allow_abbrev=False)
    add_settings(parser)
    defaults = vars(parser.parse_args([]))
    flags, names = [], []
    for key, value in read_unchecked(path).items():
        name = key.replace("-", "_")
        if name not in defaults:
            close = get_close_matches(name, defaults, 1)
            remedy = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(defaults)}."
            raise EdgeHarError(f"{path}: {key} is not a setting. {remedy}")
        if (
            name in names
            or isinstance(value, dict)
            or isinstance(value, bool) != isinstance(defaults[name], bool)
        ):
            wanted = "true or false" if isinstance(defaults[name], bool) else "text or a number"
            raise EdgeHarError(f"{path}: {key} has the wrong form. Give it once, as {wanted}.")
        names.append(name)
        flags += _as_flags(f"--{name.replace('_', '-')}", value)
    parsed = vars(parser.parse_args(flags))
    return {
        name: path.parent / parsed[name].expanduser() if isinstance(parsed[name], Path) else parsed[name]
        for name in names
    }


def to_toml(settings: Mapping[str, object]) -> str:
    # JSON's scalars and lists are TOML's too, so long as JSON does not escape into surrogate pairs.
    lines = (
        f"{key} = {json.dumps(value, ensure_ascii=False, default=str)}\n" for key, value in settings.items()
    )
    return "".join(lines)


def _as_flags(flag: str, value: object) -> list[str]:
    if isinstance(value, bool):
        return [flag] if value else []
    return [f"{flag}={','.join(map(str, value)) if isinstance(value, list) else value}"]
