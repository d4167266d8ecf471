"""Every measurement of `edge-har bench`, each with its target where it has one."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from edge_har.bench.figures import Figure
from edge_har.bench.live import measure_live
from edge_har.bench.processes import EDGE_HAR, command_cpu_s, isolated
from edge_har.bench.steps import RATE_HZ, header, hop_steps, push_steps, rows, stage_steps, window_steps
from edge_har.errors import EdgeHarError
from edge_har.model.backends import open_backend, usable_backends
from edge_har.model.file import DEFAULT_MODEL, load_model

ALONE, WHOLE = "`Recogniser.push` alone", "every analyser"
HOPS = {side: f"A moving hop, {side}, p50 / p99 / max" for side in (ALONE, WHOLE)}
_REPLAY_SPEED = 2500
_HOUR_S = 3600


@dataclass(frozen=True)
class Effort:
    steps_s: float  # at most, for each series of steps
    live_s: float
    starts: int  # the quickest counts
    replay_s: int  # of samples
    lessons: int


FULL = Effort(steps_s=1.5, live_s=8, starts=4, replay_s=_HOUR_S, lessons=100)
QUICK = Effort(steps_s=0.1, live_s=1, starts=1, replay_s=120, lessons=3)


class Suite:
    """`say` hears what is being measured."""

    def __init__(
        self, path: Path | None, provider: str | None, effort: Effort, say: Callable[[str], None]
    ) -> None:
        if sys.platform != "linux":
            raise EdgeHarError("bench reads its figures from /proc. Run it on Linux.")
        model = load_model(path)
        best = open_backend(model, "auto", provider).name  # also fails here, plainly, if nothing can run it
        self.backends = [best] if provider else usable_backends(model)
        self.manifest = model.manifest
        self._path = str(path or DEFAULT_MODEL)
        self._provider, self._effort, self._say = provider, effort, say

    def figures(self) -> list[Figure]:
        """The targets are set for the default model."""
        with tempfile.TemporaryDirectory() as folder:
            figures = list(self._measure(Path(folder) / "samples.csv"))
        if self._path == str(DEFAULT_MODEL):
            return figures
        return [replace(figure, at_most=None, at_least=None) for figure in figures]

    def _measure(self, csv: Path) -> Iterator[Figure]:
        if self.manifest.evaluation_only:  # it takes pre-cut windows, so there is no `run` to measure
            for backend in self.backends:
                result = isolated(
                    window_steps, self._path, backend, self._provider, None, self._effort.steps_s
                )
                yield Figure("A window to a prediction, p50 / p99 / max", result["ms"], "ms", backend)
                yield Figure("Peak memory", result["peak_mb"], "MB", backend)
            return
        for backend in self.backends:
            self._say(f"Timing {backend} step by step, then live at 100 Hz")
            yield from self._steps(backend)
            yield from measure_live(self._run(backend), self.manifest, self._effort.live_s, backend)
        self._say("Timing start-up and replay")
        yield from self._start_up(csv)
        yield from self._replay(csv)

    def _steps(self, backend: str) -> Iterator[Figure]:
        arguments = self._path, backend, self._provider, self._effort.steps_s
        for side, steps in ((ALONE, push_steps), (WHOLE, hop_steps)):
            plain_ms, lessons = isolated(steps, *arguments), self._effort.lessons
            yield Figure(HOPS[side], plain_ms, "ms", backend)
            if self._path == str(DEFAULT_MODEL):
                slower = isolated(steps, *arguments, lessons)["p50"] / plain_ms["p50"]
                yield Figure(f"With {lessons} lessons over none, {side}", slower, "×", backend, 1.2)
        yield Figure("A hop's p99 over its p50", plain_ms["p99"] / plain_ms["p50"], "×", backend, 3)
        for stage, stage_ms in isolated(stage_steps, *arguments).items():
            yield Figure(f"Stage: {stage}", stage_ms, "ms", backend)

    def _start_up(self, csv: Path) -> Iterator[Figure]:
        self._write(csv, self.manifest.window_samples / self.manifest.rate_hz + 1)
        commands = [[sys.executable, "-c", "import numpy"], [*EDGE_HAR, "--help"]]
        commands += [[*self._run(backend), "--file", str(csv)] for backend in self.backends]
        rounds = [[command_cpu_s(command) for command in commands] for _ in range(self._effort.starts)]
        numpy_s, help_s, *ready_s = map(min, zip(*rounds, strict=True))
        for backend, seconds in zip(self.backends, ready_s, strict=True):
            yield Figure("Start, one label and exit", 1000 * seconds, "ms", backend)
            yield Figure("The same over `import numpy`", seconds / numpy_s, "×", backend, 3)
        yield Figure("`--help` over `import numpy`", help_s / numpy_s, "×", at_most=2)

    def _replay(self, csv: Path) -> Iterator[Figure]:
        short_s = self._effort.replay_s
        target = _REPLAY_SPEED if short_s >= _HOUR_S else None  # a shorter one is mostly start-up
        self._write(csv, short_s)
        took_s = {
            backend: command_cpu_s([*self._run(backend), "--file", str(csv)]) for backend in self.backends
        }
        for backend in self.backends:
            name = f"Replay of {short_s // 60} min of movement at {RATE_HZ} Hz"
            yield Figure(name, short_s / took_s[backend], "× real time", backend, at_least=target)

    def _run(self, backend: str) -> Sequence[str]:
        provider = ["--provider", self._provider] if self._provider else []
        return [*EDGE_HAR, "run", "--model", self._path, "--backend", backend, *provider]

    def _write(self, csv: Path, seconds: float) -> None:
        with csv.open("wb") as file:
            file.write(header(self.manifest.channels))
            file.writelines(islice(rows(self.manifest.channels), round(seconds * RATE_HZ)))
