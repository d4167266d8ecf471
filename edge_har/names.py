"""Labels and wearer names: users' text, which must stay text wherever it goes."""

import re

from edge_har.errors import EdgeHarError

MAX_NAME_CHARS = 60
MOST_SENSORS = 16  # on one body
DEFAULT_WEARER = "default"
# Python calls these unprintable, yet people type them: spaces, joiners, direction marks and flags' tags.
_UNSEEN = r"[\xa0\xad\u2000-\u200f\u202f\u205f\u2060\u3000\U000e0020-\U000e007f]"
_EMOJI = r"[\U0001f000-\U0001faff]"  # some of which are newer than Python's tables


def check_name(text: str, kind: str) -> str:
    """`text` without surrounding spaces, if it is fit to be a `kind` such as "label"."""
    name = text.strip()
    if not (len(name) <= MAX_NAME_CHARS and printable(name) == name and re.sub(_UNSEEN, "", name).strip()):
        raise EdgeHarError(
            f"{text[: MAX_NAME_CHARS + 1]!r} cannot be a {kind}. "
            f"Use 1 to {MAX_NAME_CHARS} printable characters."
        )
    return name


def is_formula(text: str) -> bool:
    """Whether a spreadsheet would run a cell that holds `text`."""
    return text.lstrip().startswith(("=", "+", "-", "@"))


def printable(text: str) -> str:
    """`text` on one line, with whatever would steer a terminal spelt out."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or re.match(f"{_UNSEEN}|{_EMOJI}", c) else repr(c)[1:-1] for c in text
    )
