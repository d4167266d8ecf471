"""`edge-har record`: save a sensor's samples, with labels that keys switch, or join files into one."""

import argparse
import math
import os
import select
import sys
import termios
import tty
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from edge_har.cli.settings import PLACE, add_flags, add_mqtt_login
from edge_har.cli.source_options import add_source_arguments, open_source
from edge_har.events import Status
from edge_har.names import printable
from edge_har.outputs.screen import Progress, minutes_and_seconds, warn
from edge_har.session.interrupts import Interrupts

if TYPE_CHECKING:
    from edge_har.recording import RecordingWriter
    from edge_har.sensors.source import Source
    from edge_har.session.control import Running

LABEL_KEYS = "123456789abcdefghijklmnop"
_GAP_S = 1.0
GYRO_UNUSED = ". Rotation is not saved until its unit is known: tilt the sensor, or give --gyro-unit."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="FILE", required=True, help="a new CSV file")
    parser.add_argument(
        "--label",
        action="append",
        default=[],
        help="the label to start with; give it again for more, which the keys 1, 2, 3 ... switch to",
    )
    parser.add_argument("--seconds", type=float, default=math.inf, help="stop after this long")
    add_flags(parser, *PLACE)
    add_source_arguments(parser, required=False)
    add_mqtt_login(parser)


def main(args: argparse.Namespace) -> int:
    from edge_har.cli.reach import choose_running, open_own
    from edge_har.recording import RecordingWriter, check_recorded_label

    if not args.seconds > 0 or len(args.label) > len(LABEL_KEYS):
        args.usage_error(f"--seconds must be above 0, and --label given at most {len(LABEL_KEYS)} times")
    labels = dict(zip(LABEL_KEYS, map(check_recorded_label, args.label), strict=False))
    running = None if args.file else choose_running(args, needs_sensor=True)
    with (
        closing(RecordingWriter(args.out)) as writer,
        nullcontext(running) if running else (open_source if args.file else open_own)(args) as sensor,
        _key_presses() as pressed,
        suppress(KeyboardInterrupt),
    ):
        _record(sensor, writer, labels, pressed, args.seconds, is_live=not args.file)
    for warning in getattr(sensor, "warnings", ()):
        warn(warning)
    print(printable(writer.summary()))
    return 0


def _record(
    sensor: "Source | Running",
    writer: "RecordingWriter",
    labels: dict[str, str],
    pressed: Callable[[], str],
    seconds: float,
    is_live: bool,
) -> None:
    from edge_har.signal.body import missing_from

    choices = {**labels, "0": "", " ": ""}
    legend = "".join(f"{key} {label}   " for key, label in labels.items()) + "0 no label   q stop"
    label = labels.get(LABEL_KEYS[0], "" if is_live else None)
    start_s: float | None = None
    latest_s, missing = math.inf, list[str]()
    with Interrupts().installed() as interrupts, closing(Progress()) as progress:
        for item in sensor.events():
            for key in pressed():
                if key == "q":
                    return
                label = choices.get(key, label)
            if isinstance(item, Status):
                if item.state != "ok":
                    progress.show(item.state, item.detail)
                continue
            if len(item) and (now := missing_from(item)) != missing:
                for name in sorted(set(now) - set(missing)) if start_s is not None else ():
                    warn(f"No samples come from {name}, so its columns are empty until it is back.")
                missing = now
            if (
                is_live and start_s is None and missing
            ):  # the file's columns are not known until each has been heard
                progress.show("waiting", f"Waiting for {' and '.join(missing)}. {sensor.info.describe()}")
                continue
            start_s = float(item.t_s[0]) if start_s is None and len(item) else start_s
            # A microsecond short, so that rounding cannot add a row to a whole number of seconds.
            kept = item[: int(item.t_s.searchsorted((start_s or 0.0) + seconds - 1e-6))]
            if not is_live and kept.epoch_s is None:
                kept = replace(kept, epoch_s=0.0)  # today's date would be a false one
            info = sensor.info
            with interrupts:
                writer.write(kept, label, info.has_gyro)
            for t_s in kept.t_s.tolist():
                if t_s - latest_s > _GAP_S:
                    warn(f"The recording has a gap: {t_s - latest_s:.1f} s of samples did not come.")
                latest_s = t_s
            if len(item):
                done_s = min(float(item.t_s[-1]) - (start_s or 0.0), seconds)
                text = f"Recording {label or 'with no label'} to {writer.path}: {minutes_and_seconds(done_s)}"
                share = done_s / seconds if seconds < math.inf else None
                note = GYRO_UNUSED if info.has_gyro and not info.gyro_unit else ""
                progress.show(f"label {label}{note}", text + note, share, [legend, info.describe()])
            if len(kept) < len(item):
                return


@contextmanager
def _key_presses() -> Iterator[Callable[[], str]]:
    """A function that returns the keys pressed since its last call; none if stdin is no terminal of ours."""
    if not _has_keyboard():
        yield lambda: ""
        return
    keyboard = sys.stdin.fileno()
    before = termios.tcgetattr(keyboard)

    def pressed() -> str:
        keys = os.read(keyboard, 64) if select.select([keyboard], [], [], 0)[0] else b""
        # Function keys send an escape and digits, which must not switch the label.
        return keys.partition(b"\x1b")[0].decode(errors="ignore")

    tty.setcbreak(keyboard)
    try:
        yield pressed
    finally:
        with suppress(termios.error):  # the terminal has gone
            termios.tcsetattr(keyboard, termios.TCSAFLUSH, before)


def _has_keyboard() -> bool:
    try:
        # A background job would be stopped.
        return bool(sys.stdin) and sys.stdin.isatty() and os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # not the controlling terminal, so no job control
        return True
