"""`edge-har summary`: minutes per activity per day."""

import argparse
import json
import sys
from codecs import iterencode
from contextlib import closing
from datetime import date
from pathlib import Path

from edge_har.atomic import check_output, write_atomically
from edge_har.errors import EdgeHarError
from edge_har.outputs.screen import warn

_STDOUT = Path("-")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logs", metavar="LOG", nargs="+", type=Path, help="a --log file, or saved run output")
    parser.add_argument("--since", metavar="DAY", type=day, help="the first day, such as 2027-01-31")
    parser.add_argument("--until", metavar="DAY", type=day, help="the last day")
    parser.add_argument("--picture", metavar="FILE.svg", type=Path, help="draw the timeline, a row a day")
    parser.add_argument(
        "--csv", metavar="FILE", type=Path, nargs="?", const=_STDOUT, help="write the bouts (default: stdout)"
    )
    parser.add_argument("--json", action="store_true", help="print the minutes as JSON")


def day(text: str) -> date:
    return date.fromisoformat(text)


def main(args: argparse.Namespace) -> int:
    from edge_har.outputs.history.days import Day, by_day, total_minutes
    from edge_har.outputs.history.reader import History
    from edge_har.outputs.history.report import bouts_csv, minutes_table, timeline_svg

    def is_wanted(day: Day) -> bool:
        is_within = day.date and (args.since or date.min) <= day.date <= (args.until or date.max)
        return bool(is_within or not (args.since or args.until))

    _check_targets(args)
    with closing(History(args.logs)) as history:
        for note in history.notes:
            warn(note)
        minutes, hours, counted_s = {}, set[int](), 0.0
        for one in by_day(history.entries()):
            counted_s += one.not_worn_s + 60 * sum((of_day := one.minutes()).values())
            if is_wanted(one):
                minutes[one.name] = of_day
                hours.update(one.hours_in_use() if one.date else ())
        if (twice_s := history.total_s - counted_s) >= 1:
            warn(f"{twice_s / 60:.1f} minutes appear more than once, and are counted once.")
        if not counted_s:
            raise EdgeHarError(
                "There are no bouts yet. A run writes its log every two minutes, and when it stops."
            )
        if not minutes:
            raise EdgeHarError("There are no bouts on those days. Widen --since and --until.")
        if args.picture:
            picture = timeline_svg(
                filter(is_wanted, by_day(history.entries())), total_minutes(minutes.values()), hours
            )
            write_atomically(args.picture, picture.encode())
        table = bouts_csv(filter(is_wanted, by_day(history.entries())))
        if args.csv == _STDOUT:
            for text in table:
                _show(text)
            return 0
        if args.csv:
            # Without the byte order mark, Excel misreads labels that are not ASCII.
            write_atomically(args.csv, iterencode(table, "utf-8-sig"))
    if args.json:
        print(
            json.dumps(
                {name: {label: round(m, 3) for label, m in each.items()} for name, each in minutes.items()}
            )
        )
    else:
        _show(minutes_table(minutes))
    return 0


def _show(text: str) -> None:
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "backslashreplace"))


def _check_targets(args: argparse.Namespace) -> None:
    if args.picture and args.picture.suffix.lower() != ".svg":
        args.usage_error("--picture writes SVG: give a name that ends in .svg")
    if args.csv == _STDOUT and args.json:
        args.usage_error("--csv and --json cannot both go to stdout: give --csv a file name")
    if args.csv and args.csv != _STDOUT and args.csv.suffix.lower() != ".csv":
        args.usage_error("--csv takes a name that ends in .csv, or none for stdout")
    if args.picture:
        check_output(args.picture, "a timeline")
    if args.csv and args.csv != _STDOUT:
        check_output(args.csv, "a table of bouts")
