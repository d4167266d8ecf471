"""A few lines on a terminal, redrawn in place.

Four escape codes do it: a rendering library would take a tenth of the runtime's memory.
"""

import os
import sys
import textwrap
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TextIO

from edge_har.names import printable

BOLD, DIM, GREEN, YELLOW = "1", "2", "32", "33"
BAR_COLUMNS = 30
MIN_FRAME_S = 0.1  # a file gives thousands of predictions a second
_ERASE_BELOW = "\x1b[J"


def can_redraw(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def abandon(stream: TextIO) -> None:
    """Drop what is still to be written, so that Python's flush at exit can neither fail nor wait."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(text: str) -> None:
    print(*map(printable, text.split("\n")), sep="\n")


def warn(message: str) -> None:
    """One line on stderr. A Screen on the same terminal is drawn again below it."""
    erase = f"\r{_ERASE_BELOW}" if can_redraw(sys.stderr) else ""
    with suppress(OSError):  # a log on a full disk must not end the run
        print(f"{erase}edge-har: {printable(message)}", file=sys.stderr, flush=True)


def minutes_and_seconds(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


class Screen:
    """The cursor waits on an empty line above the frame, where other output does no harm."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._coloured = not os.environ.get("NO_COLOR")
        self._blocks = "█·" if stream.encoding.lower().startswith("utf") else "#."
        self._lines: Sequence[str] = []

    def size(self) -> tuple[int, int]:
        """Columns, and the rows that a frame may have."""
        try:
            columns, rows = os.get_terminal_size(self._stream.fileno())
        except OSError:
            columns = rows = 0
        return columns or 80, (rows or 24) - 1

    def text(self, text: str, *styles: str) -> str:
        plain = printable(text).encode(self._stream.encoding, "replace").decode(self._stream.encoding)
        return f"\x1b[{';'.join(styles)}m{plain}\x1b[m" if styles and self._coloured else plain

    def bar(self, share: float, width: int, *styles: str) -> str:
        filled = round(share * width)
        return self.text(self._blocks[0] * filled, *styles) + self.text(
            self._blocks[1] * (width - filled), DIM
        )

    def draw(self, lines: Sequence[str]) -> None:
        """Show lines made with `text` and `bar`, cut to the terminal's size."""
        lines = lines[: self.size()[1]]
        if lines != self._lines:
            self._lines = lines
            body = "".join(f"\n\x1b[K{line}" for line in lines)
            # With wrapping off each line takes one row, so the way back up is known.
            self._write(f"\r\x1b[?7l{body}\x1b[?7h{_ERASE_BELOW}\r\x1b[{len(lines)}A")

    def close(self) -> None:
        """Leave the last frame in view."""
        if self._lines:
            self._write("\r\x1b[K" + "\n" * (len(self._lines) + 1))

    def _write(self, text: str) -> None:
        with suppress(OSError):  # the terminal has gone; its SIGHUP ends the run
            self._stream.write(text)
            self._stream.flush()


class Progress:
    """How far a command has come: a bar on a terminal, plain lines elsewhere."""

    def __init__(self) -> None:
        self._screen = Screen(sys.stderr) if can_redraw(sys.stderr) else None
        self._stage = ""
        self._drawn_at_s = 0.0

    def show(self, stage: str, text: str, share: float | None = None, hints: Sequence[str] = ()) -> None:
        """Without a terminal, only the first text of each stage is printed."""
        is_new, self._stage = stage != self._stage, stage
        if self._screen is None:
            if is_new:
                print(printable(text), file=sys.stderr)
        elif is_new or share == 1 or time.monotonic() - self._drawn_at_s >= MIN_FRAME_S:
            screen, self._drawn_at_s = self._screen, time.monotonic()
            columns, _ = screen.size()
            lines = [screen.text(line, BOLD) for line in textwrap.wrap(text, columns)]
            lines += [] if share is None else [screen.bar(share, min(BAR_COLUMNS, columns), GREEN)]
            screen.draw(
                lines + [screen.text(line, DIM) for hint in hints for line in textwrap.wrap(hint, columns)]
            )

    def close(self) -> None:
        if self._screen:
            self._screen.close()
