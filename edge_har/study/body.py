"""The files of one wearer's several sensors, which make one recording and so need no workers."""

import sys
from contextlib import closing
from pathlib import Path

from edge_har.outputs.screen import Progress, can_redraw
from edge_har.session.settings import Settings
from edge_har.study.kept import Logged, read_logged
from edge_har.study.worker import log_of


def log_body(files: tuple[str, ...], settings: Settings, passes: int, folder: Path) -> Logged:
    """`files` are NAME=PATH. The log is written into this folder."""
    with closing(Progress()) as progress:

        def show(share: float) -> None:
            if can_redraw(sys.stderr):
                progress.show("reading", f"{len(files)} sensors, {share:.0%}", share)

        (log := folder / "body.jsonl.gz").write_bytes(log_of(files, settings.given(), passes, show))
    return read_logged(log)
