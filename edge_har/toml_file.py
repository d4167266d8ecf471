"""Reads the small TOML files that users write."""

import sys
from pathlib import Path
from typing import Any

from edge_har.errors import EdgeHarError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_BYTES = 1 << 20


def read_table(path: Path, example: str) -> dict[str, Any]:
    """`example` is a line of this kind of file, for the advice."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise EdgeHarError(f"{path} is over {MAX_BYTES >> 20} MB. Name a TOML file.")
    try:
        table: dict[str, Any] = tomllib.loads(content.decode("utf-8-sig"))
    except (UnicodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise EdgeHarError(f"{path} is not TOML: {error}. Write UTF-8 lines like {example}.") from error
    return table
