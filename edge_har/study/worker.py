"""Runs recordings in a process of its own, so that a file that crashes it costs only that file.

A job goes in as JSON. Out come JSON lines: how far it is, and then each file's log or error.
"""

import gzip
import json
import os
import subprocess
import sys
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any, NamedTuple

from edge_har import __version__
from edge_har.errors import EdgeHarError, explain
from edge_har.events import Event, Status
from edge_har.outputs import Output

_TELL_EVERY_S = 0.25
_CHUNK_BYTES = 1 << 19  # a study may spend more memory on speed than a run on a board
_START = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as worker; worker.serve()"


class Job(NamedTuple):
    files: list[str]
    settings: dict[str, Any]
    zone: str | None  # as TZ takes it: that of the user's machine, for times that name none
    version: str = __version__
    passes: int = 1


class Outcome(NamedTuple):
    log: bytes = b""  # packed with gzip; its first line has the run's notes
    error: str = ""


def work(job: Job, watch: Callable[[str, float], None] = lambda *_: None) -> list[Outcome]:
    """An outcome for each file. `watch` hears what share of a file is read, and may raise to stop it."""
    outcomes: list[Outcome] = []
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"} | ({"TZ": job.zone} if job.zone else {})
    while rest := job.files[len(outcomes) :]:
        with TemporaryFile() as asked, TemporaryFile() as complaints:
            asked.write(json.dumps(job._replace(files=rest)).encode())
            asked.seek(0)
            # In a session of its own it hears no Ctrl-C. Once its lines go unread, it ends by itself.
            command = [sys.executable, "-I", "-c", _START, *sys.path]
            with subprocess.Popen(
                command, -1, None, asked, subprocess.PIPE, complaints, env=environment, start_new_session=True
            ) as child:
                for line in child.stdout or ():
                    said = json.loads(line) if line.endswith(b"\n") else {}
                    if "refusal" in said:
                        raise EdgeHarError(said["refusal"])
                    if "share" in said:
                        watch(job.files[len(outcomes)], said["share"])
                    elif said:
                        outcomes.append(Outcome(b64decode(said.get("log", "")), said.get("error", "")))
            if len(outcomes) < len(job.files):
                outcomes.append(Outcome(error=_crash(job.files[len(outcomes)], child.returncode, complaints)))
    return outcomes


def _crash(file: str, code: int, complaints: IO[bytes]) -> str:
    if code < 0:
        return f"{file}: Its worker was ended by signal {-code}. If memory ran out, use fewer --jobs."
    complaints.seek(max(complaints.seek(0, os.SEEK_END) - 1000, 0))
    cause = complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
    return f"{file}: Its worker failed ({cause}). Try `edge-har run --file` on it for the whole error."


def serve() -> None:
    from edge_har.sensors.files.loggers import LoggerFile
    from edge_har.sensors.overrides import Overrides
    from edge_har.session.settings import Settings

    job, lines = Job(*json.load(sys.stdin)), os.fdopen(os.dup(1), "w")
    LoggerFile.chunk_bytes = _CHUNK_BYTES
    os.dup2(2, 1)  # what a library prints must not mix with the lines

    def tell(**fields: object) -> None:
        try:
            print(json.dumps(fields), file=lines, flush=True)
        except BrokenPipeError:
            sys.exit(1)

    try:  # what would fail for every file is said once
        if job.version != __version__:
            raise EdgeHarError(f"A worker has edge-har {__version__}. Install {job.version} on them all.")
        settings = Settings(**job.settings)
        Overrides.parse(**settings.hints())
        settings.open_recogniser()
    except (EdgeHarError, OSError) as error:
        return tell(refusal=explain(error))
    for file in job.files:
        try:
            log = log_of(file, job.settings, job.passes, lambda share: tell(share=share))
            tell(log=b64encode(log).decode())
        except (EdgeHarError, OSError) as error:
            tell(error=text if file in (text := explain(error)) else f"{file}: {text}")
    return None


class _Watcher(Output):
    def __init__(self, tell: Callable[[], None]) -> None:
        self.unlabelled_s, self.cause = 0.0, ""
        self._tell, self._due_s, self._longest_s = tell, 0.0, 0.0

    def observe(self, samples: object) -> None:
        if time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + _TELL_EVERY_S
            self._tell()

    def emit(self, event: Event) -> None:
        if isinstance(event, Status) and event.unlabelled_s:
            self.unlabelled_s += event.unlabelled_s
            if event.unlabelled_s > self._longest_s:
                self._longest_s, self.cause = event.unlabelled_s, event.detail.partition(". ")[2]


def log_of(
    file: str | tuple[str, ...], settings: dict[str, Any], passes: int, tell_share: Callable[[float], None]
) -> bytes:
    """The log of the last pass. Each starts from what the one before it learnt about the wearer."""
    from edge_har.adapt.state import WearerState
    from edge_har.sensors.files.body import FileBody
    from edge_har.sensors.files.source import FileSource
    from edge_har.session.opening import open_run

    with TemporaryDirectory() as folder:
        learnt = WearerState()

        def tell() -> None:
            tell_share((done + source.share_read) / passes)

        for done in range(passes):
            with open_run(None, file=file, log=(log := Path(folder) / str(done)), **settings) as session:
                assert isinstance(session.source, FileSource | FileBody)
                source = session.source
                session.recogniser.restore(learnt)
                session.add(watcher := _Watcher(tell))
                session.run()
                learnt = session.recogniser.state()
        lost = f"In all, {watcher.unlabelled_s:,.0f} s gave no labels. {watcher.cause}".strip()
        notes = source.warnings + ([lost] if watcher.unlabelled_s else [])
        offset_s = source.logger.utc_offset_s if source.logger else None
        about = {"type": "recording", "t": 0, "time": None, "notes": notes, "utc_offset_s": offset_s}
        return gzip.compress(f"{json.dumps(about)}\n".encode() + log.read_bytes(), 1)
