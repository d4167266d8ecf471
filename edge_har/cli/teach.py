"""`edge-har teach`: learn an activity from ten seconds of it, or from a file."""

import argparse
from contextlib import closing
from typing import TYPE_CHECKING

from edge_har.cli.settings import add_model_arguments, add_place_arguments
from edge_har.cli.source_options import add_source_arguments, open_source
from edge_har.errors import EdgeHarError
from edge_har.names import check_name, printable
from edge_har.outputs.output import COUNTDOWN_S, LESSON_S

if TYPE_CHECKING:
    from edge_har.service.control_client import Running
    from edge_har.signal.samples import Samples


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("label", metavar="LABEL", help="a new activity, or a known one to correct")
    parser.add_argument(
        "--wearer", metavar="NAME", help="whose profile learns it (default: the current wearer)"
    )
    parser.add_argument("--seconds", type=float, help=f"how long to record (default: {LESSON_S:g})")
    parser.add_argument(
        "--countdown", type=float, metavar="SECONDS", help=f"time to get ready (default: {COUNTDOWN_S:g})"
    )
    add_place_arguments(parser)
    add_source_arguments(parser, required=False)
    add_model_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from edge_har.adapt.state import Taught, WearerState
    from edge_har.cli.reach import ask, choose_running
    from edge_har.outputs.screen import warn
    from edge_har.service.wearers import pack

    label = check_name(args.label, "label")
    if args.wearer is not None:
        check_name(args.wearer, "wearer name")  # before the wearer has done the lesson
    if args.file and (args.seconds, args.countdown) != (None, None):
        args.usage_error("--seconds and --countdown are for a live sensor; a file is learnt whole")
    running = choose_running(args, needs_sensor=not args.file)
    try:
        samples = _read_file(args) if args.file else _record(args, running)
    except KeyboardInterrupt:
        warn("Stopped, so nothing was learnt.")
        raise
    reply = ask(args, running, "teach", profile=pack(WearerState(lessons=[Taught(label, samples)])))
    for line in reply["lines"]:
        print(printable(line))
    return 0


def _read_file(args: argparse.Namespace) -> "Samples":
    from edge_har.adapt.profile_file import MAX_BYTES
    from edge_har.signal.samples import Samples

    blocks, size_bytes = [], 0
    with open_source(args) as source:
        for block in source:
            blocks.append(block)
            size_bytes += block.t_s.nbytes + block.values.nbytes
            if size_bytes > MAX_BYTES:
                raise EdgeHarError(
                    f"{args.file} is too long for a lesson. A minute of the activity is plenty."
                )
    if not blocks:
        raise EdgeHarError(f"{args.file} holds no samples. Teach from ten seconds of the activity.")
    return Samples.join(blocks)


def _record(args: argparse.Namespace, running: "Running | None") -> "Samples":
    from edge_har.cli.reach import open_live
    from edge_har.cli.settings import open_recogniser
    from edge_har.events import Status
    from edge_har.outputs.progress import Progress
    from edge_har.session.lesson import LessonRecorder

    seconds = LESSON_S if args.seconds is None else args.seconds
    recorder = LessonRecorder(args.label, seconds, COUNTDOWN_S if args.countdown is None else args.countdown)
    if args.model:
        open_recogniser(args)  # a bad model should fail before the lesson, too
    with open_live(args, running) as sensor, closing(Progress()) as progress:
        has_begun = False
        for item in sensor.events():
            if isinstance(item, Status):
                progress.show_status(item)
            elif has_begun or len(item):
                # The first block holds the seconds that detection took, which are no part of the countdown.
                samples, has_begun = recorder.push(item if has_begun else item[-1:]), True
                if len(item):
                    teaching = recorder.progress
                    progress.show(teaching.phase, teaching.detail, teaching.progress)
                if samples:
                    return samples
    raise EdgeHarError("The sensor's data ended during the lesson, so nothing was learnt. Teach again.")
