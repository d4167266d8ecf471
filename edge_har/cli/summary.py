"""`edge-har summary`: each day's activity, from logs and recordings."""

import argparse
from datetime import date
from pathlib import Path

from edge_har.atomic import check_output
from edge_har.cli.settings import add_flags
from edge_har.cli.source_options import add_override_arguments
from edge_har.errors import EdgeHarError
from edge_har.outputs.screen import warn
from edge_har.sensors.named import is_named, parse_named
from edge_har.session.settings import Settings

_STDOUT = Path("-")
_TARGETS = {
    "picture": ("a timeline", (".svg",)),
    "csv": ("a table of bouts", (".csv",)),
    "days": ("a table of days", (".csv",)),
    "report": ("a daily report", (".html", ".htm")),
}
_INTERRUPTED = 130


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs = "a --log file, saved run output, or a recording; or NAME=PATH for each of one wearer's sensors"
    parser.add_argument("files", metavar="FILE", nargs="+", type=Path, help=inputs)
    parser.add_argument("--since", metavar="DAY", type=day, help="the first day, such as 2027-01-31")
    parser.add_argument("--until", metavar="DAY", type=day, help="the last day")
    parser.add_argument("--days", metavar="FILE.csv", type=Path, help="write a row for each file and day")
    parser.add_argument("--report", metavar="FILE.html", type=Path, help="write a page with a timeline a day")
    parser.add_argument("--picture", metavar="FILE.svg", type=Path, help="draw the timeline, a row a day")
    parser.add_argument(
        "--csv", metavar="FILE", type=Path, nargs="?", const=_STDOUT, help="write the bouts (default: stdout)"
    )
    parser.add_argument("--json", action="store_true", help="print the minutes as JSON")
    group = parser.add_argument_group("for recordings")
    where = group.add_mutually_exclusive_group()
    where.add_argument("--jobs", metavar="N", type=count, help="how many run at once (default: one a core)")
    where.add_argument("--cluster", metavar="ADDRESS", help="run them on this Dask scheduler's workers")
    add_flags(group, "model", "backend", "adapt")
    twice = "learn the wearer from the whole recording first, which takes twice as long"
    group.add_argument("--two-pass", dest="passes", action="store_const", const=2, default=1, help=twice)
    group.add_argument("--state-dir", metavar="DIR", type=Path, help="where an unfinished run's work is kept")
    add_override_arguments(parser)


def day(text: str) -> date:
    return date.fromisoformat(text)


def count(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def main(args: argparse.Namespace) -> int:
    from edge_har.outputs.history.reader import is_recording
    from edge_har.outputs.history.summary import Summary, Wanted

    if any(is_named(str(path)) and not path.exists() for path in args.files):
        return _one_body(args)
    paths = list({path.resolve(): path for path in args.files}.values())
    recordings = [path for path in paths if is_recording(path)]
    # Logs are one sensor's, and add up. Each recording may be another person's.
    are_apart = len(paths) > 1 and bool(recordings or args.days or args.report)
    _check_targets(args, are_apart)
    errors: list[str] = []

    def fail(error: str) -> None:
        if len(paths) == 1:
            raise EdgeHarError(error)
        errors.append(error)
        warn(error)

    study, is_finished = None, False
    wanted = Wanted(args.since, args.until, args.days, args.report, args.picture, args.csv, args.json, paths)
    try:
        if recordings:
            from edge_har.study.running import Study

            study = Study(recordings, Settings.of(args), args.passes)
            study.run(args.jobs, args.cluster, fail)
        with Summary(wanted, are_apart, fail) as summary:
            for group in ([path] for path in paths) if are_apart else [paths]:
                if study and (logged := study.logged.get(group[0])):
                    summary.add(str(group[0]), [logged.log], logged.notes, logged.utc_offset_s)
                elif not (study and group[0] in study.errors):
                    summary.add(str(group[0]), group)
            summary.write(errors)
        is_finished = not errors
    except KeyboardInterrupt:
        done = f", with {len(study.logged)} of {len(recordings)} recordings done" if study else ""
        warn(f"Stopped{done}. Give the same command to go on.")
        return _INTERRUPTED
    finally:
        if study:
            study.close(is_finished)
    if errors:
        warn(f"{len(errors)} of {len(paths)} files are left out, for the reasons above.")
    return int(bool(errors))


def _one_body(args: argparse.Namespace) -> int:
    from tempfile import TemporaryDirectory

    from edge_har.outputs.history.summary import Summary, Wanted
    from edge_har.study.body import log_body

    sensors = parse_named(map(str, args.files))
    _check_targets(args, are_apart=False)
    paths = [Path(one.place) for one in sensors]
    wanted = Wanted(args.since, args.until, args.days, args.report, args.picture, args.csv, args.json, paths)

    def fail(error: str) -> None:
        raise EdgeHarError(error)

    with TemporaryDirectory() as folder, Summary(wanted, False, fail) as summary:
        logged = log_body(tuple(map(str, sensors)), Settings.of(args), args.passes, Path(folder))
        summary.add(" + ".join(map(str, paths)), [logged.log], logged.notes, logged.utc_offset_s)
        summary.write([])
    return 0


def _check_targets(args: argparse.Namespace, are_apart: bool) -> None:
    if args.csv == _STDOUT and args.json:
        args.usage_error("--csv and --json cannot both go to stdout: give --csv a file name")
    if args.picture and are_apart:
        args.usage_error("--picture draws one wearer: give it one file, or use --report")
    if args.csv and args.days and args.csv.resolve() == args.days.resolve():
        args.usage_error("--csv and --days need a file each")
    if args.cluster == "":
        args.usage_error("--cluster takes an address, such as tcp://10.0.0.1:8786")
    for flag, (kind, suffixes) in _TARGETS.items():
        if (path := getattr(args, flag)) and (flag, path) != ("csv", _STDOUT):
            if path.suffix.lower() not in suffixes:
                args.usage_error(f"--{flag} writes {kind}: give a name that ends in {suffixes[0]}")
            check_output(path, kind)
