"""Reads a `start,end,label` file, and labels a recording by it."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from edge_har.arrays import Texts
from edge_har.errors import EdgeHarError
from edge_har.signal.samples import Samples
from edge_har_export.datasets.dataset import repeated

MAX_BYTES = 16 << 20
_START, _END, _LENGTH = "start|begin|from|onset", "end|stop|to|offset|until|finish", "duration|length|dur"
_LABEL = "label|activity|class|name"
_UNITS_S = {
    "s|secs?|seconds?": 1.0,
    "ms|msecs?|millis|milliseconds?": 1e-3,
    "us|microseconds?": 1e-6,
    "ns|nanoseconds?": 1e-9,
    "m|mins?|minutes?": 60.0,
    "h|hrs?|hours?": 3600.0,
}
_ASIDE = "t|time|timestamp|stamp|date|datetime|at|in|of|unix|epoch|utc|iso|hh|mm|ss|bout|event|" + _LABEL
_UNIX_S = 1e8  # a time above this is a calendar time
_ROUNDING_S = 0.5  # spans may overlap by this much


@dataclass(frozen=True)
class Span:
    line: int
    start_s: float
    end_s: float
    label: str


def labels_from_file(path: Path, samples: Samples) -> Texts:
    """A label for each sample. Times count from the first sample, or are calendar times."""
    labels, before = repeated("", len(samples)), None
    for span in sorted(read_spans(path), key=lambda span: span.start_s):
        where, origin_s = f"{path}, line {span.line}", 0.0
        if span.start_s > _UNIX_S:
            if samples.epoch_s is None:
                raise EdgeHarError(
                    f"{where}: the recording has no calendar time. Count seconds from its start."
                )
            origin_s = samples.epoch_s
        start_s, end_s, last_s = span.start_s - origin_s, span.end_s - origin_s, float(samples.t_s[-1])
        if end_s < 0 or start_s > last_s or end_s > 2 * last_s + 10:
            raise EdgeHarError(
                f"{where}: {start_s:g} to {end_s:g} s lies outside a recording of {last_s:.1f} s. "
                "Count seconds from its start."
            )
        if before and span.label != before.label and span.start_s < before.end_s - _ROUNDING_S:
            raise EdgeHarError(f"{where} overlaps line {before.line}. Give each moment one label.")
        labels[slice(*samples.t_s.searchsorted((start_s - 1e-6, end_s - 1e-6)))] = span.label
        before = span if before is None or span.end_s > before.end_s else before
    return labels


def has_label_heading(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return any(_columns(re.split(r"[,;\t|]", line)) for line in file.read(2000).splitlines())


def read_spans(path: Path) -> list[Span]:
    if path.stat().st_size > MAX_BYTES:
        raise EdgeHarError(
            f"{path} is over {MAX_BYTES >> 20} MB. A label file has one start,end,label row a bout."
        )
    try:
        spans = list(_spans(path, path.read_text("utf-8-sig").splitlines(keepends=True)))
    except (UnicodeError, csv.Error) as error:
        raise EdgeHarError(f"{path} is not UTF-8 CSV ({error}). Save it as that.") from error
    if not spans:
        raise EdgeHarError(f"{path} has no row of start,end,label. Write rows such as 12.5,40,walking.")
    return spans


def _spans(path: Path, lines: list[str]) -> Iterator[Span]:
    # The separator is on every row. A decimal comma may be too, so the comma comes after the others.
    separator = max("\t;|,", key=lambda mark: sum(line.count(mark) >= 2 for line in lines))
    if not any(separator in line for line in lines):
        separator, lines = "\t", ["\t".join(line.split(None, 2)) for line in lines]
    rows = [
        [" ".join(cell.split()) for cell in row]
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)
    ]
    first, heading = next(((n, row) for n, row in enumerate(rows, 1) if _columns(row)), (0, []))
    columns = _columns(heading) or (0, 1, 2)
    titles = [heading[column] if heading else "" for column in columns[:2]]
    units_s = [_unit_s(title, path) for title in titles]
    # A unit that stands over only one of the two is meant for both.
    start_unit_s, end_unit_s = (unit_s or units_s[0] or units_s[1] or 1.0 for unit_s in units_s)
    has_begun = bool(heading)
    for line, row in enumerate(rows[first:], first + 1):
        if not any(row) or row == heading:
            continue
        start, end, label = (row[column] if column < len(row) else "" for column in columns)
        start_s = _seconds(start, start_unit_s, separator, titles[0])
        end_s = _seconds(end, end_unit_s, separator, titles[1])
        if start_s is None and end_s is None and (not has_begun or row[0].startswith("# ")):
            if not has_begun and start and end and label:
                raise EdgeHarError(
                    f"{path}, line {line}: the heading {separator.join(row)!r:.80} is not understood. "
                    "Call the columns start, end (or duration) and label."
                )
            continue  # a title or a comment
        has_begun = True
        if start_s is not None and end_s is not None and not _says(titles[1], _END) and heading:
            end_s += start_s
        if start_s is None or end_s is None or end_s <= start_s or any(row[max(len(heading), 3) :]):
            raise EdgeHarError(
                f"{path}, line {line}: {separator.join(row)!r:.80} is not a start, a later end and a label. "
                "Give seconds, minutes:seconds, or an ISO time with its zone."
            )
        yield Span(line, start_s, end_s, label)


def _columns(row: list[str]) -> tuple[int, ...]:
    """Where start, end and label are, if this row is the heading."""

    def find(names: str) -> int | None:
        return next((n for n, cell in enumerate(row) if _says(cell, names)), None)

    start, end = find(_START), find(_LENGTH) if find(_END) is None else find(_END)
    if start is None or end is None or start == end:
        return ()
    rest = [n for n, cell in enumerate(row) if cell.strip() and n not in (start, end)]
    labels = [n for n in rest if _says(row[n], _LABEL)] or (rest if len(rest) == 1 else [])
    return (start, end, labels[0]) if labels else ()


def _says(cell: str, names: str) -> bool:
    return any(re.fullmatch(names, word) for word in _words(cell))


def _unit_s(title: str, path: Path) -> float | None:
    """Any word in a time's heading may be its unit, so none is passed over."""
    for word in _words(title):
        if not re.fullmatch("|".join((_START, _END, _LENGTH, _ASIDE, *_UNITS_S)), word):
            raise EdgeHarError(
                f"{path}: {word!r} in the heading {title!r:.80} is not a unit of time. Use s, ms, min or h."
            )
    return next((unit_s for names, unit_s in _UNITS_S.items() if _says(title, names)), None)


def _words(cell: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", re.sub("[µμ]", "u", cell))]


def _seconds(cell: str, scale: float, separator: str, title: str) -> float | None:
    if separator == "," and re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        return None  # thousands, or decimals?
    text = cell.replace(",", ".")
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text):
        return float(text) * scale
    if re.fullmatch(r"\d+(:[0-5]\d){1,2}(\.\d+)?", text):
        last_s = 60 if text.count(":") == 1 and _says(title, "h|hh|hrs?|hours?") else 1
        return last_s * sum(float(part) * 60.0**n for n, part in enumerate(reversed(text.split(":"))))
    try:
        moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo else None
