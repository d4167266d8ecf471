"""Shares recordings out among workers, on this machine or on a Dask cluster, and shows how far they are."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from edge_har.atomic import write_atomically
from edge_har.errors import EdgeHarError, needs_extra
from edge_har.outputs.screen import Progress, can_redraw, minutes_and_seconds, warn
from edge_har.session.settings import Settings
from edge_har.study.kept import KeptLogs, parts_of
from edge_har.study.worker import Job, Outcome, work

# Starting a worker takes about as long as running this much, so smaller files share one.
_SHARED_BYTES, _MOST_SHARING = 2_000_000, 25
_CONNECT_S = 15
_QUIET_S = 5.0  # away from a terminal, a shorter study shows no progress


class Study:
    """Close it once the results are written. Until then, and if a file failed, its logs are kept."""

    def __init__(self, recordings: Sequence[Path], settings: Settings, passes: int) -> None:
        given: dict[str, Any] = {name: str(value) for name, value in settings.given().items()}
        given |= {"model": str(settings.model.absolute())} if settings.model else {}
        given.pop("state_dir", None)
        self._job = Job([], given, _own_zone(), passes=passes)
        self._kept = KeptLogs(settings.state_folder / "summaries", self._job)
        self._sizes = {path: 1 + sum(part.stat().st_size for part in parts_of(path)) for path in recordings}
        self.logged = {path: found for path in recordings if (found := self._kept.find(path))}
        self.errors: dict[Path, str] = {}
        self._shares: dict[str, float] = {}  # of the files under way
        self._stopping = threading.Event()

    def run(self, jobs: int | None, cluster: str | None, on_error: Callable[[str], None]) -> None:
        if not (waiting := [path for path in self._sizes if path not in self.logged]):
            return
        if self.logged:
            warn(
                f"Going on from an earlier run: {len(self.logged)} of {len(self._sizes)} recordings are done."
            )
        with ExitStack() as exits:
            if cluster:
                executor, workers = _cluster(cluster, exits)
            else:
                workers = jobs or _cores()
                executor = ThreadPoolExecutor(workers)
                exits.callback(executor.shutdown, cancel_futures=True)
                exits.callback(self._stopping.set)
            watch = () if cluster else (self._watch,)
            futures: dict[Future[list[Outcome]], list[Path]] = {}
            done: SimpleQueue[Future[list[Outcome]]] = SimpleQueue()
            for batch in self._batches(waiting, workers):
                job = self._job._replace(files=[str(path.absolute() if cluster else path) for path in batch])
                futures[future := executor.submit(work, job, *watch)] = batch
                future.add_done_callback(done.put)
            progress, started_s = exits.enter_context(closing(Progress())), time.monotonic()
            while futures:
                try:
                    future = done.get(timeout=0.25)
                except Empty:
                    pass
                else:
                    self._take(futures.pop(future), future, on_error)
                self._show(progress, time.monotonic() - started_s)

    def close(self, is_finished: bool) -> None:
        self._kept.close(is_finished and not self.errors)

    def _batches(self, waiting: list[Path], workers: int) -> Iterator[list[Path]]:
        """The largest first, so that none is left to run alone at the end."""
        batch: list[Path] = []
        most = min(len(waiting) // workers, _MOST_SHARING)
        for path in sorted(waiting, key=self._sizes.__getitem__, reverse=True):
            batch.append(path)
            if len(batch) >= most or sum(self._sizes[one] for one in batch) >= _SHARED_BYTES:
                yield batch
                batch = []
        if batch:
            yield batch

    def _take(
        self, batch: list[Path], future: Future[list[Outcome]], on_error: Callable[[str], None]
    ) -> None:
        try:
            outcomes = future.result()
        except EdgeHarError:
            raise
        except Exception as error:  # noqa: BLE001  (a cluster has many ways to lose a task)
            cause = f"{type(error).__name__}: {str(error)[:200]}"
            outcomes = [
                Outcome(error=f"{path}: It was not run ({cause}). Check the workers.") for path in batch
            ]
        for path, outcome in zip(batch, outcomes, strict=True):
            self._shares.pop(str(path), None)
            if outcome.log:
                write_atomically(self._kept.path_for(path), outcome.log, 0o600)
            if found := self._kept.find(path):
                self.logged[path] = found
            else:
                self.errors[path] = outcome.error
                on_error(outcome.error)

    def _watch(self, file: str, share: float) -> None:
        if self._stopping.is_set():
            raise CancelledError
        self._shares[file] = share

    def _show(self, progress: Progress, spent_s: float) -> None:
        if spent_s < (0.5 if can_redraw(sys.stderr) else _QUIET_S):
            return
        done = [*self.logged, *self.errors]
        read = sum(share * self._sizes[Path(file)] for file, share in self._shares.copy().items())
        share = (read + sum(self._sizes[path] for path in done)) / sum(self._sizes.values())
        text = (
            f"{len(done)} of {len(self._sizes)} recordings, {share:.0%}, after {minutes_and_seconds(spent_s)}"
        )
        progress.show(str(int(10 * share)), text, share)


def _cluster(address: str, exits: ExitStack) -> tuple[Executor, int]:
    with needs_extra("cluster", "--cluster"):
        from distributed import Client

    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # each lost task is reported in one line
    try:
        client = exits.enter_context(Client(address, timeout=_CONNECT_S, set_as_default=False))
    except (OSError, ValueError) as error:
        raise EdgeHarError(
            f"There is no Dask scheduler at {address} ({error}). Check what `dask scheduler` printed."
        ) from error
    if not (threads := sum(client.nthreads().values())):
        warn(f"The cluster has no workers yet, so this waits. Start some with `dask worker {address}`.")
    return client.get_executor(pure=False), max(threads, 1)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _own_zone() -> str:
    """As TZ takes it. A zone's file ends in its rule, for when it is a copy with no name."""
    if "TZ" in os.environ:
        return os.environ["TZ"] or "UTC0"
    file = Path("/etc/localtime")
    name = str(file.resolve()).partition("/zoneinfo/")[2]
    return name or (file.read_bytes().splitlines()[-1].decode() if file.is_file() else "UTC0")
