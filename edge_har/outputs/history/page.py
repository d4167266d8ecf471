"""`summary --report`: one page that needs no other file, with each day's timeline and figures."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from html import escape
from pathlib import Path
from statistics import fmean
from typing import IO

from edge_har import __version__
from edge_har.events import Bout
from edge_har.names import printable
from edge_har.outputs.history.days import Day
from edge_har.outputs.history.totals import Totals
from edge_har.outputs.looks import colours_for

_COLUMNS = 480  # of a timeline: three minutes each, on a whole day
_STEP_BARS = 96
_FULL_SPM = 100.0  # a bar is full at this many steps a minute
_FULL_DAY_MINUTES, _WHOLE_DAY_MINUTES = 10 * 60, 22 * 60
_POSTURE_COLOURS = {
    "standing": "#a9d6f5",
    "sitting": "#3b6fd4",
    "lying": "#2b2f6b",
    "sitting_or_lying": "#5b5aa8",
    "sitting_or_standing": "#5fa8dd",
}
_SPANS_MINUTES = (2, 4, 8, 20, 40, 60, 120, 240, 480, 720)  # of a short recording's timeline
_GUIDE = {
    "Worn": "The time with a recognised activity. A sensor that lies quite still for an hour or more "
    "counts as not worn, and that time is left out of every figure. Blank parts of a timeline were not "
    "recorded.",
    "Timeline": "The top row shows steps: a full bar is 100 steps a minute or more. The rows below show the "
    "main activity and the posture at each time, so a very short walk shows only as steps.",
    "Cadence": "The mean number of steps a minute while stepping.",
    "Walks": "Unbroken spells of stepping, by their length.",
    "Rises": "Times that the wearer got up from sitting, and how long that took on average.",
    "Posture": "It is known only for a sensor on the thigh or trunk, and only once the wearer has walked. "
    "Some places cannot tell two postures apart. A dash means that something could not be measured.",
    "Intensity": "The mean acceleration beyond gravity (ENMO), in thousandths of g. It depends on where the "
    "sensor is worn, so compare only like with like.",
}


class Page:
    """Give it each file's days, and then end the file. All but the latest file waits in `spool`."""

    def __init__(self, spool: IO[bytes], folder: str) -> None:
        """`folder` holds all the files. A page is for sending, so it does not show that."""
        self._spool, self._folder = spool, folder
        self._labels: dict[str, None] = {}
        self._names: list[str] = []
        self._first: Day | None = None  # it is drawn once it is known whether it is the only one
        self._cards: list[str] = []
        self._totals: list[Totals] = []
        self._dates: list[str] = []
        self._zone = ""

    def add(self, day: Day, totals: Totals) -> None:
        self._labels |= dict.fromkeys(totals.activity_minutes)
        if not self._totals:
            self._first = day
        else:
            self._cards += [self._card(self._first, self._totals[0], False)] if self._first else []
            self._cards.append(self._card(day, totals, False))
            self._first = None
        self._totals.append(totals)
        if day.date:
            zone = "" if self._dates else time.strftime("%z", time.localtime(day.start_s))
            self._zone = f"UTC{zone[:3]}:{zone[3:]}" if zone else self._zone
            self._dates.append(f"{day.date.day} {day.date:%B %Y}")

    def end_file(self, name: str, notes: Sequence[str]) -> None:
        name, notes = self._short(name), [*map(self._short, notes)]
        cards = [self._card(self._first, self._totals[0], True)] if self._first else self._cards
        when = " to ".join(dict.fromkeys(self._dates[:1] + self._dates[-1:]))
        parts = [
            f'<section id="f{len(self._names)}"><h2>{_text(name)}</h2>',
            f"<p>{when}, in local time ({self._zone} at the start).</p>" if when else "",
            *(f'<p class="note">{_text(note)}</p>' for note in notes),
            _average(self._totals),
            *cards,
            "</section>\n",
        ]
        self._spool.write("\n".join(parts).encode())
        self._names.append(name)
        self._first, self._cards, self._totals, self._dates = None, [], [], []

    def content(self, errors: Sequence[str]) -> Iterator[bytes]:
        links = "".join(f'<li><a href="#f{n}">{_text(name)}</a>' for n, name in enumerate(self._names))
        head = [
            '<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>edge-har: daily activity</title>',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            '<meta http-equiv="Content-Security-Policy"',
            "content=\"default-src 'none'; style-src 'unsafe-inline'\">",
            f"<style>{Path(__file__).with_suffix('.css').read_text()}</style>",
            "<h1>Daily activity</h1>",
            '<p>These are estimates from a body-worn sensor, not medical measurements. <a href="#guide">',
            "How to read this page</a></p>",
            *(f'<p class="note">Left out: {_text(self._short(error))}</p>' for error in errors),
            f"<nav><ul>{links}</ul></nav>" if len(self._names) > 1 else "",
        ]
        yield "\n".join(head).encode()
        self._spool.seek(0)
        yield from self._spool
        terms = "".join(f"<dt>{term}</dt><dd>{meaning}</dd>" for term, meaning in _GUIDE.items())
        yield f'<section id="guide"><h2>How to read this page</h2><dl>{terms}</dl></section>\n'.encode()
        yield f"<p>Made by edge-har {__version__}.</p></html>\n".encode()

    def _short(self, text: str) -> str:
        return text.removeprefix(self._folder)

    def _card(self, day: Day, totals: Totals, is_alone: bool) -> str:
        colours, (span_s, marks) = colours_for(self._labels), _axis(day, is_alone)
        postures = [Bout(one.posture, one.start_s, one.end_s, 1) for one in day.stretches if one.posture]
        rows = {
            "Steps": _step_bars(day, *span_s) if totals.steps is not None else None,
            "Activity": _band(day.bouts, span_s, colours),
            "Posture": _band(postures, span_s, _POSTURE_COLOURS) if postures else None,
        }
        per_s = 100 / (span_s[1] - span_s[0])
        off = "".join(
            f'<b class="off" style="left:{(a - span_s[0]) * per_s:.2f}%;width:{(b - a) * per_s:.2f}%"></b>'
            for a, b in day.not_worn
        )
        tracks = "".join(
            f'<span>{name}</span><div class="{name.lower()}"><svg viewBox="0 0 {_COLUMNS} 10" role="img" '
            f'aria-label="{name} through the day" preserveAspectRatio="none">{drawing}</svg>{off}</div>'
            for name, drawing in rows.items()
            if drawing is not None
        )
        axis = "".join(f'<i style="left:{share:.2%}">{mark}</i>' for share, mark in marks.items())
        unworn = f'<li><b class="off"></b>not worn {_length(totals.not_worn_minutes)}' if day.not_worn else ""
        in_words = {name.replace("_", " "): colour for name, colour in _POSTURE_COLOURS.items()}
        by_posture = {name.replace("_", " "): minutes for name, minutes in totals.posture_minutes.items()}
        title = f"{day.date:%A} {day.date.day} {day.date:%B %Y}" if day.date else "No date"
        return (
            f'<article><h3>{title}</h3><div class="timeline">{tracks}<span></span><p>{axis}</p></div>'
            f"<ul>{_key(totals.activity_minutes, colours)}{unworn}</ul><ul>{_key(by_posture, in_words)}</ul>"
            f"{_figures([totals])}{_walks(totals)}</article>"
        )


def _axis(day: Day, is_alone: bool) -> tuple[tuple[float, float], dict[float, str]]:
    """The span of a timeline and its marks, by share. A file that lies within one day is drawn larger."""
    if not day.date:
        return (0.0, day.end_s), {n / 2: _length(day.end_s * n / 120) for n in range(3)}
    spans = [(bout.start_s, bout.end_s) for bout in day.bouts] + day.not_worn
    if is_alone and spans:
        first_s, last_s = min(spans)[0], max(end_s for _, end_s in spans)
        for minutes in _SPANS_MINUTES:
            mark_s = max(15 * minutes, 60)
            start_s = first_s - (first_s - day.start_s) % mark_s
            if last_s <= (end_s := start_s + 60 * minutes):
                each_s = range(0, 60 * minutes + 1, mark_s)
                marks = {s / 60 / minutes: f"{datetime.fromtimestamp(start_s + s):%H:%M}" for s in each_s}
                return (start_s, end_s), marks
    midnight, length_s = datetime.fromtimestamp(day.start_s), day.end_s - day.start_s
    marks = {
        (midnight.replace(hour=h).timestamp() - day.start_s) / length_s: f"{h:02}:00" for h in (6, 12, 18)
    }
    return (day.start_s, day.end_s), {0: "00:00", **marks, 1: "24:00"}


def _band(bouts: list[Bout], span_s: tuple[float, float], colours: Mapping[str, str]) -> str:
    strokes: dict[str, list[str]] = {}
    for label, column, width in Day(None, *span_s, bouts).timeline(*span_s, _COLUMNS):
        strokes.setdefault(label, []).append(f"M{column} 5h{width}")
    return "".join(
        f'<path d="{"".join(path)}" stroke="{colours.get(name, "gray")}"><title>{_text(name)}</title></path>'
        for name, path in strokes.items()
    )


def _step_bars(day: Day, start_s: float, end_s: float) -> str:
    bar_s, width, steps = (end_s - start_s) / _STEP_BARS, _COLUMNS // _STEP_BARS, dict[int, float]()
    for one in day.stretches:
        left, right = (one.start_s - start_s) / bar_s, (one.end_s - start_s) / bar_s
        for bar in range(int(left), math.ceil(right)) if one.steps and right > left else ():
            share = (min(right, bar + 1) - max(left, bar)) / (right - left)
            steps[bar] = steps.get(bar, 0.0) + share * (one.steps or 0)
    heights = {bar: min(max(600 * count / bar_s / _FULL_SPM, 0.4), 10) for bar, count in steps.items()}
    bars = (f"M{bar * width} 10v-{height:.1f}h{width - 1}V10z" for bar, height in heights.items())
    return f'<path d="{"".join(bars)}"/>'


def _key(minutes: Mapping[str, float], colours: Mapping[str, str]) -> str:
    return "".join(
        f'<li><b style="background:{colours.get(name, "gray")}"></b>{_text(name)} {_length(length)}'
        for name, length in minutes.items()
    )


def _average(days: Sequence[Totals]) -> str:
    """A recording's first and last days are mostly parts, which would count a night or a morning as a day."""
    full = [
        totals
        for n, totals in enumerate(days)
        if totals.wear_minutes >= _FULL_DAY_MINUTES
        and (0 < n < len(days) - 1 or totals.wear_minutes + totals.not_worn_minutes >= _WHOLE_DAY_MINUTES)
    ]
    if len(full) < 2:
        return ""
    return (
        f'<article class="average"><h3>An average day</h3><p>From {len(full)} of the {len(days)} days: '
        f"the whole ones with {_FULL_DAY_MINUTES // 60} hours of wear or more.</p>{_figures(full)}</article>"
    )


def _figures(days: Sequence[Totals]) -> str:
    def mean(name: str, form: str | None = None) -> str:
        if not (known := [value for totals in days if (value := getattr(totals, name)) is not None]):
            return "–"
        return form.format(fmean(known)) if form else _length(fmean(known))

    rise = mean("rise_seconds", " <small>({:.1f}&nbsp;s each)</small>").strip("–")
    figures = {
        "Worn": mean("wear_minutes"),
        "Steps": mean("steps", "{:,.0f}"),
        "Cadence": mean("cadence_spm", "{:.0f} <small>a minute</small>"),
        "Rises": mean("rises", "{:.0f}") + rise,
        "Longest sitting": mean("longest_sitting_minutes"),
        "Intensity": mean("enmo_mg", "{:.0f} <small>mg</small>"),
    }
    return (
        f"<dl>{''.join(f'<div><dt>{name}</dt><dd>{text}</dd></div>' for name, text in figures.items())}</dl>"
    )


def _walks(totals: Totals) -> str:
    counts = {name.replace("_", " "): count for name, count in (totals.walking_bouts or {}).items()}
    lengths = ", ".join(f"{count} of {name}".replace(" ", "&nbsp;") for name, count in counts.items())
    return f"<p>Walks: {lengths}.</p>" if any(counts.values()) else ""


def _length(minutes: float) -> str:
    if minutes < 1:
        return f"{60 * minutes:.0f}&nbsp;s"
    hours, rest = divmod(round(minutes), 60)
    return f"{hours}&nbsp;h&nbsp;{rest:02}&nbsp;min" if hours else f"{rest}&nbsp;min"


def _text(text: str) -> str:
    return escape(printable(text))
