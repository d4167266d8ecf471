"""`edge-har summary`: minutes per activity per day."""

import argparse
import json
import sys
from datetime import date
from pathlib import Path

from edge_har.atomic import write_atomically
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
    from edge_har.outputs.history.days import by_day
    from edge_har.outputs.history.reader import read_history
    from edge_har.outputs.history.report import bouts_csv, minutes_table, timeline_svg

    _check_targets(args)
    history = read_history(args.logs)
    for note in history.notes:
        warn(note)
    days = by_day(history.bouts)
    if not days:
        raise EdgeHarError(
            "There are no bouts yet. A run writes its log every two minutes, and when it stops."
        )
    if args.since or args.until:
        days = [d for d in days if d.date and (args.since or date.min) <= d.date <= (args.until or date.max)]
        if not days:
            raise EdgeHarError("There are no bouts on those days. Widen --since and --until.")
    if args.picture:
        write_atomically(args.picture, timeline_svg(days).encode())
    if args.csv == _STDOUT:
        _show(bouts_csv(days))
        return 0
    if args.csv:
        # Without the byte order mark, Excel misreads labels that are not ASCII.
        write_atomically(args.csv, bouts_csv(days).encode("utf-8-sig"))
    if args.json:
        print(json.dumps({d.name: {label: round(m, 3) for label, m in d.minutes().items()} for d in days}))
    else:
        _show(minutes_table(days))
    return 0


def _show(text: str) -> None:
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "backslashreplace"))


def _check_targets(args: argparse.Namespace) -> None:
    if args.picture and args.picture.suffix.lower() != ".svg":
        args.usage_error("--picture writes SVG: give a name that ends in .svg")
    if args.csv == _STDOUT and args.json:
        args.usage_error("--csv and --json cannot both go to stdout: give --csv a file name")
    # `summary --csv a.jsonl b.jsonl` would otherwise replace a log.
    if args.csv and args.csv != _STDOUT and args.csv.suffix.lower() != ".csv":
        args.usage_error("--csv takes a name that ends in .csv, or none for stdout")
    for target in (args.picture, args.csv):
        if target and target.exists() and any(target.samefile(log) for log in args.logs):
            args.usage_error(f"{target} is being read: give the result another name")
