"""Failures that the user can act on."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class EdgeHarError(Exception):
    """A failure whose message is one line: the cause, then the remedy."""


class UsageError(EdgeHarError):
    """Options that are missing, or do not go together."""


class MissingExtraError(EdgeHarError):
    """An optional dependency is not installed."""


def explain(error: OSError | EdgeHarError) -> str:
    """The cause, then the remedy."""
    if isinstance(error, EdgeHarError):
        return str(error)
    where = f"{error.filename}: " if error.filename else ""
    check = (
        "and that its folder exists"
        if isinstance(error, FileNotFoundError)
        else "its permissions and free space"
    )
    return f"{where}{error.strerror or error}. Check the path, {check}."


def install_advice(extra: str) -> str:
    by_pipx = (Path(sys.prefix) / "pipx_metadata.json").exists()
    return f"`{'pipx install --force' if by_pipx else 'pip install'} '.[{extra}]'` in the edge-har folder"


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import inside the block into advice on which extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{purpose} needs {error.name}, which is not installed. Run {install_advice(extra)}."
        ) from error
