"""The small TOML files that users edit."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edge_har.errors import EdgeHarError, explain

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_BYTES = 1 << 20


def read_table(path: Path, example: str) -> dict[str, Any]:
    """`example` is a line of this kind of file, for the advice."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise EdgeHarError(explain(error)) from error
    if len(content) > MAX_BYTES:
        raise EdgeHarError(f"{path} is over {MAX_BYTES >> 20} MB. Name a TOML file.")
    try:
        table: dict[str, Any] = tomllib.loads(content.decode("utf-8-sig"))
    except (UnicodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise EdgeHarError(f"{path} is not TOML: {error}. Write UTF-8 lines like {example}.") from error
    return table


def to_toml(settings: Mapping[str, object]) -> str:
    # JSON's scalars and lists are TOML's too, so long as JSON does not escape into surrogate pairs.
    lines = (
        f"{key} = {json.dumps(value, ensure_ascii=False, default=str)}\n" for key, value in settings.items()
    )
    return "".join(lines)
