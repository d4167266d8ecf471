"""`edge-har teach`: learn an activity from ten seconds of it, or from a file."""

import argparse
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from edge_har.cli.settings import MODEL, PLACE, add_flags, add_mqtt_login
from edge_har.cli.source_options import add_source_arguments, open_source
from edge_har.errors import EdgeHarError
from edge_har.events import Status
from edge_har.names import check_name
from edge_har.outputs.screen import Progress, say, warn
from edge_har.session.settings import COUNTDOWN_S, LESSON_S, Settings

if TYPE_CHECKING:
    from edge_har.model.manifest import Role
    from edge_har.session.control import Running
    from edge_har.session.lesson import LessonProgress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("label", nargs="?", metavar="LABEL", help="a new activity, or a known one to correct")
    what.add_argument("--undo", action="store_true", help="forget the last lesson")
    what.add_argument("--cancel", action="store_true", help="stop the lesson that a running edge-har takes")
    parser.add_argument("--gesture", action="store_true", help="learn a gesture, from five takes with pauses")
    parser.add_argument(
        "--seconds", type=float, help=f"how long to record an activity (default: {LESSON_S:g})"
    )
    parser.add_argument(
        "--countdown", type=float, metavar="SECONDS", help=f"time to get ready (default: {COUNTDOWN_S:g})"
    )
    roles = ("standing", "sitting", "walking")
    parser.add_argument("--role", choices=roles, help="what a label of another name stands for")
    add_flags(parser, "wearer", *PLACE, *MODEL)
    add_source_arguments(parser, required=False)
    add_mqtt_login(parser)


def main(args: argparse.Namespace) -> int:
    from edge_har.cli.reach import ask, choose_running
    from edge_har.session.lesson import lesson_in
    from edge_har.session.wearers import pack_samples

    if args.undo or args.cancel:
        running = choose_running(args, needs_sensor=args.cancel)
        if args.cancel and not running:
            raise EdgeHarError("No edge-har is running, so there is no lesson to cancel.")
        say(ask(args, running, "undo" if args.undo else "cancel"))
        return 0
    label = check_name(args.label, "label")
    if args.gesture and args.role:
        args.usage_error("--role is for an activity, not a gesture")
    if args.wearer is not None:
        check_name(args.wearer, "wearer name")  # before the wearer has done the lesson
    if args.file and (args.seconds, args.countdown) != (None, None):
        args.usage_error("--seconds and --countdown are for a live sensor; a file has its own length")
    running = choose_running(args, needs_sensor=not args.file)
    try:
        if args.file:
            with open_source(args) as source:
                samples = lesson_in(source, label, str(args.file))
            lesson = {"label": label, "role": args.role, "gesture": args.gesture}
            said = ask(args, running, "learn", samples=pack_samples(samples), **lesson)
        else:
            said = _follow_lesson(args, running)
    except KeyboardInterrupt:
        warn("Stopped, so nothing was learnt.")
        raise
    say(said)
    return 0


def _follow_lesson(args: argparse.Namespace, running: "Running | None") -> str:
    countdown_s = COUNTDOWN_S if args.countdown is None else args.countdown
    teach = running.teach if running else partial(_teach_here, args)
    with closing(Progress()) as progress:
        for now in teach(args.label, args.seconds, countdown_s, args.wearer, args.role, args.gesture):
            if now.phase == "done":
                return now.detail
            if now.phase == "failed":
                raise EdgeHarError(now.detail)
            stage = now.detail if now.phase == "waiting" or now.takes else now.phase
            progress.show(stage, now.detail, now.progress)
    raise EdgeHarError("The sensor's data ended during the lesson, so nothing was learnt. Teach again.")


def _teach_here(
    args: argparse.Namespace,
    label: str,
    seconds: float | None,
    countdown_s: float,
    wearer: str | None,
    role: "Role | None",
    gesture: bool,
) -> Iterator["LessonProgress"]:
    from edge_har.cli.reach import open_own
    from edge_har.session.lesson import start_lesson
    from edge_har.session.wearers import Wearers

    wearers = Wearers(Settings.of(args))
    pupil = partial(wearers.teach, wearers.named(wearer))
    lesson = start_lesson(pupil, label, seconds, countdown_s, role, gesture)
    if args.model:
        Settings.of(args).open_recogniser()  # a bad model should fail before the lesson, too
    with open_own(args) as sensor:
        for item in sensor.events():
            if isinstance(item, Status) or len(item) or lesson.start_s is not None:  # it waits for the sensor
                lesson.push(item)
                yield lesson.progress
