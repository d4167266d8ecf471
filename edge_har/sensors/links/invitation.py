"""Shows the user an address to enter in a phone."""

import sys
from contextlib import suppress

_BLACK_ON_WHITE, _PLAIN = "\x1b[38;5;16;48;5;231m", "\x1b[m"  # whatever the terminal's own colours
_HALVES = {(0, 0): " ", (1, 0): "▀", (0, 1): "▄", (1, 1): "█"}


def show_address(steps: str, url: str, *others: str) -> None:
    """On stderr, which a pipe of JSON lines leaves on the terminal."""
    lines = [steps, f"  {url}", *(f"  or, from another of this machine's networks, {one}" for one in others)]
    if sys.stderr.isatty():
        lines = [*qr_lines(url, sys.stderr.encoding.lower().startswith("utf")), *lines]
    with suppress(OSError):
        print("\n".join(lines), file=sys.stderr, flush=True)


def qr_lines(text: str, has_blocks: bool) -> list[str]:
    import segno

    rows = [list(row) for row in segno.make_qr(text, error="L").matrix_iter(border=2)]
    if not has_blocks:
        return ["".join(f"\x1b[{40 if dark else 107}m  " for dark in row) + _PLAIN for row in rows]
    rows.append([0] * len(rows[0]))  # there is an odd number, and a line shows two
    pairs = (zip(upper, lower, strict=True) for upper, lower in zip(rows[::2], rows[1::2], strict=True))
    return [_BLACK_ON_WHITE + "".join(_HALVES[pair] for pair in line) + _PLAIN for line in pairs]
