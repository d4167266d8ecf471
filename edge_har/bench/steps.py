"""CPU time of one step of the shipped recogniser, whole and by stage. Run these through `isolated`."""

import io
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import cycle, islice
from typing import Any, TypeVar

import numpy as np

from edge_har.bench.figures import Spread, spread_ms
from edge_har.bench.processes import peak_mb
from edge_har.events import Prediction
from edge_har.outputs.stdout import JsonLines
from edge_har.recogniser import Recogniser
from edge_har.sensors.formats import make_decoder
from edge_har.sensors.interpreter import Interpreter
from edge_har.sensors.overrides import Overrides
from edge_har.sensors.simulator import simulate
from edge_har.sensors.source import Source, SourceInfo
from edge_har.session.loop import Session
from edge_har.signal.frontend import FRONT_ENDS
from edge_har.signal.samples import ACC, GYRO, Samples
from edge_har.signal.windowing import Windower

T = TypeVar("T")
RATE_HZ = 50
STAGES = ("decode", "resample", "front end", "graph", "adapt", "output")
MOST_STEPS, FEWEST_STEPS = 2000, 5
MOVING = (("walking", 30), ("running", 15), ("cycling", 15))
AT_REST = (("still", 60),)


class InMemory(Source):
    """Blocks that are at hand, so that a whole `Session` can be timed without its sensor."""

    live = False

    def __init__(self, blocks: Iterable[Samples]) -> None:
        self._blocks, self.interpreter = blocks, Interpreter(Overrides(), live=False)

    def events(self) -> Iterator[Samples]:
        for block in self._blocks:
            self.interpreter.last_s = block.t_s.item(-1)
            yield block

    @property
    def info(self) -> SourceInfo:
        return SourceInfo("memory")

    def close(self) -> None:
        pass


def header(channels: Sequence[str]) -> bytes:
    units = dict.fromkeys(ACC, " [m/s^2]") | dict.fromkeys(GYRO, " [rad/s]")
    return f"t [s],{','.join(name + units.get(name, '') for name in channels)}\n".encode()


def cells(channels: Sequence[str], rate_hz: float, bouts: Sequence[tuple[str, int]]) -> Iterator[bytes]:
    """A simulated wearer's rows, less their time, without end. Channels that it lacks repeat those it has."""
    samples = simulate(bouts, rate_hz)
    names = [name if name in samples.channels else ACC[i % len(ACC)] for i, name in enumerate(channels)]
    form = b",%.3f" * len(channels) + b"\n"
    return cycle([form % tuple(values) for values in samples.columns(names).tolist()])


def rows(channels: Sequence[str]) -> Iterator[bytes]:
    return (b"%.3f%s" % (n / RATE_HZ, text) for n, text in enumerate(cells(channels, RATE_HZ, MOVING)))


def timed_steps(step: Callable[[T], object], inputs: Iterable[T], budget_s: float) -> list[float]:
    """The CPU time of each step. The first fifth of them is warm-up, and is left out."""
    times_s: list[float] = []
    end_s = time.thread_time() + budget_s
    for given in islice(inputs, MOST_STEPS):
        start_s = time.thread_time()
        step(given)
        times_s.append(time.thread_time() - start_s)
        if start_s > end_s and len(times_s) >= FEWEST_STEPS:
            break
    return times_s[len(times_s) // 5 :]


def window_steps(
    model: str, backend: str, provider: str | None, windows: str | None, budget_s: float
) -> dict[str, Any]:
    """From a ready window to a prediction, on the windows in an .npy file or on noise."""
    recogniser = Recogniser(model, backend=backend, provider=provider)
    shape = (100, recogniser.model.manifest.window_samples, len(recogniser.model.manifest.channels))
    values = np.load(windows) if windows else np.random.default_rng(0).standard_normal(shape, np.float32)
    times_s = timed_steps(recogniser.push_window, cycle(values), budget_s)
    return {"ms": spread_ms(times_s), "peak_mb": peak_mb(os.getpid())}


def push_steps(model: str, backend: str, provider: str | None, budget_s: float, lessons: int = 0) -> Spread:
    """From a hop of a moving wearer's samples to its prediction, with so many lessons."""
    recogniser = _taught(Recogniser(model, backend=backend, provider=provider), lessons)
    return spread_ms(timed_steps(recogniser.push, _blocks(recogniser), budget_s))


def hop_steps(model: str, backend: str, provider: str | None, budget_s: float, lessons: int = 0) -> Spread:
    """The same with every analyser on."""
    recogniser = _taught(Recogniser(model, backend=backend, provider=provider), lessons)
    events = Session(InMemory(_blocks(recogniser)), recogniser)
    predictions = (event for event in events if isinstance(event, Prediction))
    return spread_ms(timed_steps(lambda _: next(predictions), range(MOST_STEPS - 100), budget_s))


def stage_steps(model: str, backend: str, provider: str | None, budget_s: float) -> dict[str, Spread]:
    """From a hop of text rows to a JSON line, by stage. The timers stay on the shipped code afterwards."""
    watch = _Stopwatch()
    FRONT_ENDS.update({name: watch.timing("front end", function) for name, function in FRONT_ENDS.items()})
    recogniser = Recogniser(model, backend=backend, provider=provider)
    for stage, owner, method in (
        ("resample", Windower, "push"),
        ("graph", recogniser.backend, "features_and_moments"),
    ):
        setattr(owner, method, watch.timing(stage, getattr(owner, method)))
    decode, push = watch.timing("decode", _decoder()), watch.timing("adapt", recogniser.push)
    emit = watch.timing("output", JsonLines(io.StringIO()).emit)
    laps = []

    def step(hop: bytes) -> None:
        for block in decode(hop):
            for prediction in push(block):
                emit(prediction)
        laps.append(watch.lap())

    counted = len(timed_steps(step, _hops(recogniser), budget_s))
    return {stage: spread_ms([lap[stage] for lap in laps[-counted:]]) for stage in STAGES}


def _taught(recogniser: Recogniser, lessons: int) -> Recogniser:
    for number, activity in enumerate(islice(cycle(("squatting", "sitting", "lying")), lessons)):
        recogniser.teach(f"{activity} {number // 10}", simulate([(activity, 10)], seed=number))
    return recogniser


def _blocks(recogniser: Recogniser) -> list[Samples]:
    decode = _decoder()
    return [block for hop in islice(_hops(recogniser), MOST_STEPS) for block in decode(hop)]


def _hops(recogniser: Recogniser) -> Iterator[bytes]:
    manifest = recogniser.model.manifest
    source = rows(manifest.channels)
    yield header(manifest.channels)
    while True:
        yield b"".join(islice(source, max(round(manifest.hop_samples / manifest.rate_hz * RATE_HZ), 1)))


def _decoder() -> Callable[[bytes], list[Samples]]:
    decoder, interpreter = make_decoder("text"), Interpreter(Overrides(), live=False)
    return lambda chunk: interpreter.push(decoder.feed(chunk))


class _Stopwatch:
    """Gives each moment to the innermost stage that is running."""

    def __init__(self) -> None:
        self._spent_s: dict[str, float] = defaultdict(float)
        self._stage, self._since_s = "", time.thread_time()

    def timing(self, stage: str, function: Callable[..., T]) -> Callable[..., T]:
        def timed(*arguments: Any) -> T:
            outer = self._switch(stage)
            result = function(*arguments)
            self._switch(outer)
            return result

        return timed

    def lap(self) -> dict[str, float]:
        spent_s, self._spent_s = self._spent_s, defaultdict(float)
        return spent_s

    def _switch(self, stage: str) -> str:
        previous, now_s = self._stage, time.thread_time()
        self._spent_s[previous] += now_s - self._since_s
        self._stage, self._since_s = stage, now_s
        return previous
