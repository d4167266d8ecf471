"""Standard output: JSON lines for a program, or a live display for a person."""

import json
import select
import textwrap
import time
from collections.abc import Callable
from contextlib import suppress
from io import UnsupportedOperation
from typing import Any, TextIO

from edge_har.events import BoutUpdate, End, Event, Prediction, Status, iso_time
from edge_har.outputs import Now, Output
from edge_har.outputs.history.today import Today
from edge_har.outputs.screen import (
    BAR_COLUMNS,
    BOLD,
    DIM,
    GREEN,
    MIN_FRAME_S,
    YELLOW,
    Screen,
    abandon,
    minutes_and_seconds,
    warn,
)
from edge_har.signal.samples import Samples

MAX_WARNINGS = 10
_IMMUTABLE = frozenset({int, float, str, bool, type(None)})


class Losses(Output):
    """Warns of each stretch without labels, until there are too many to read; then of their sum."""

    def __init__(self) -> None:
        self._count, self._seconds = 0, 0.0

    def emit(self, event: Event) -> None:
        if isinstance(event, Status) and event.unlabelled_s:
            self._count, self._seconds = self._count + 1, self._seconds + event.unlabelled_s
            if self._count <= MAX_WARNINGS:
                warn(f"At {minutes_and_seconds(event.t_s)}: {event.detail}")

    def close(self) -> None:
        if self._count > 1:
            warn(f"In all, {self._count} stretches gave no labels, for {self._seconds:.0f} s.")


class JsonLines(Output):
    """A live run's lines go out at once, and a file's a few at a time."""

    def __init__(self, stream: TextIO, is_live: bool = True) -> None:
        self._stream, self._is_live = stream, is_live
        self._held = ""
        self._gist: tuple[object, ...] = ()  # of the latest prediction
        self._details = ""

    def emit(self, event: Event) -> None:
        if event.is_printed:
            line = self._prediction(event) if type(event) is Prediction else json.dumps(event.as_record())
            if len(self._held) + len(line) >= select.PIPE_BUF:  # a signal could tear a longer write
                self._write()
            self._held += f"{line}\n"
        self._is_live = self._is_live or type(event) is End
        if self._is_live:
            self._write()

    def close(self) -> None:
        self._write()

    def _prediction(self, event: Prediction) -> str:
        """At rest, one line differs from the next in little but its time."""
        kinds = tuple(map(type, event.measures.values()))
        gist = kinds, event.label, event.confidence, event.placement, event.probabilities, event.measures
        if gist != self._gist:
            self._details = json.dumps(event.details())[1:]
            self._gist = gist if _IMMUTABLE.issuperset(kinds) else ()
        date = "null" if event.unix_s is None else f'"{iso_time(event.unix_s)}"'
        return f'{{"type": "{event.type}", "t": {round(event.t_s, 3)}, "time": {date}, {self._details}'

    def _write(self) -> None:
        if not self._held:
            return
        text, self._held = self._held, ""
        try:
            self._stream.write(text)
            self._stream.flush()
        except KeyboardInterrupt:
            abandon(self._stream)  # the reader may have stalled
            raise

    def observe(self, samples: Samples) -> None:
        """While the sensor is silent no write would reveal that the reader has gone, so look."""
        self._write()
        if not len(samples):
            with suppress(UnsupportedOperation):
                poller = select.poll()
                poller.register(self._stream, select.POLLERR)
                if poller.poll(0):
                    raise BrokenPipeError


class Terminal(Output):
    def __init__(self, stream: TextIO, title: Callable[[], str], sensor: Callable[[], str]) -> None:
        self._screen = Screen(stream)
        self._title, self._sensor = title, sensor
        self._now, self._today = Now(), Today()
        self._totals: dict[str, Any] | None = None
        self._lasted_s = 0.0  # the latest bout, which stays in view when the run ends
        self._stale = True
        self._drawn_at_s = 0.0

    def emit(self, event: Event) -> None:
        self._now.add(event)
        self._today.add(event)
        if isinstance(event, BoutUpdate):
            self._lasted_s = event.bout.duration_s
        self._stale = True
        self._draw_if_due()

    def observe(self, samples: Samples) -> None:
        self._draw_if_due()

    def close(self) -> None:
        self._totals = self._today.totals(at_once=True)
        self._screen.draw(self._frame())
        self._screen.close()

    def _draw_if_due(self) -> None:
        if self._stale and time.monotonic() - self._drawn_at_s >= MIN_FRAME_S:
            self._stale, self._drawn_at_s = False, time.monotonic()
            self._totals = self._today.totals() or self._totals
            self._screen.draw(self._frame())

    def _frame(self) -> list[str]:
        screen = self._screen
        columns, rows = screen.size()
        head = [screen.text(self._title(), BOLD), ""]
        foot = ["", *(screen.text(f"  {event.describe()}") for _, event in self._now.notable.values())]
        foot += [screen.text(line) for line in textwrap.wrap(_day_in_words(self._totals), columns)]
        foot += [screen.text(line, DIM) for line in textwrap.wrap(self._sensor(), columns)]
        foot += self._state_lines(columns)
        if (now := self._now.prediction) is None:
            return [*head, screen.text("  no activity yet", DIM), *foot]
        lasted = minutes_and_seconds(self._lasted_s)
        head += [f"  {screen.text(now.label, BOLD, GREEN)}  {now.confidence:.0%}  for {lasted}"]
        head += [screen.text(f"  {measures}"), ""] if (measures := now.measures_in_words()) else [""]
        return [*head, *self._bars(now, columns, rows - len(head) - len(foot)), *foot]

    def _bars(self, now: Prediction, columns: int, rows: int) -> list[str]:
        """One for each label in the model's order, or for as many of the likeliest as fit."""
        shares = now.probabilities
        shown = set(sorted(shares, key=shares.__getitem__, reverse=True)[: max(rows, 0)])
        label_columns = min(max(map(len, shares)), columns // 3)
        bar_columns = max(min(BAR_COLUMNS, columns - label_columns - 19), 4)
        lines, seconds = [], self._now.seconds
        if self._totals and self._totals["not_worn_minutes"]:
            seconds = {label: 60 * minutes for label, minutes in self._totals["activity_minutes"].items()}
        for label in filter(shown.__contains__, shares):
            styles = (GREEN,) if label == now.label else ()
            name = self._screen.text(label[:label_columns].ljust(label_columns), *styles)
            total = minutes_and_seconds(total_s) if (total_s := seconds.get(label)) else ""
            bar = self._screen.bar(shares[label], bar_columns, *styles)
            lines.append(f"  {name} {bar} {shares[label]:4.0%}  {self._screen.text(total, DIM)}")
        return lines

    def _state_lines(self, columns: int) -> list[str]:
        status = self._now.status
        if status.state == "ok":
            return [f"Sensor: {self._screen.text('ok', GREEN)}"]
        message = f"Sensor: {status.state.replace('_', ' ')}. {status.detail}"
        return [self._screen.text(line, YELLOW) for line in textwrap.wrap(message, columns)]


def _day_in_words(totals: dict[str, Any] | None) -> str:
    if not totals or totals["enmo_mg"] is totals["steps"] is totals["rises"] is None:
        return ""
    counts = {name: totals[name] for name in ("steps", "rises") if totals[name] is not None}
    minutes = {"worn": totals["wear_minutes"], "not worn": totals["not_worn_minutes"]} | totals[
        "posture_minutes"
    ]
    parts = [f"{name} {count:,}" for name, count in counts.items()]
    parts += [
        f"{name.replace('_', ' ')} {minutes_and_seconds(round(60 * m))}" for name, m in minutes.items() if m
    ]
    return f"Today: {', '.join(parts)}"
