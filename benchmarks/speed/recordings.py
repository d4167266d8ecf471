"""Long recordings, beside other libraries: a day in memory, that day as CSV, and a week from a logger."""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.accuracy.peers import INSTALLED
from benchmarks.commands.probes import command
from edge_har.bench.figures import Figure
from edge_har.bench.processes import isolated
from edge_har.bench.steps import InMemory
from edge_har.bench.suite import ALONE, WHOLE
from edge_har.recogniser import Recogniser
from edge_har.recording import RecordingWriter
from edge_har.sensors.files.loggers.axivity import HEADER_BYTES, MARK, PACKED, SECTOR
from edge_har.sensors.simulator import simulate
from edge_har.session.loop import Session
from edge_har.signal.samples import ACC, GRAVITY_MPS2, Samples

# Twenty minutes, of which four fifths are rest. A recording repeats them.
BOUTS = (
    ("sitting", 480),
    ("walking", 120),
    ("lying", 480),
    ("walking", 60),
    ("running", 30),
    ("cycling", 30),
)
DAY_LAPS = 72
_START = np.datetime64("2027-01-15T00:00:00")
_BLOCK_SAMPLES = 30_000
_LOGGER_HZ, _SECTOR_SAMPLES = 99.7, 120  # a logger's clock is never quite at its nominal 100 Hz
_CLASSIFIER = "scikit-digital-health"


def figures(laps: int, rounds: int) -> Iterator[Figure]:
    """`laps` make the day. The sides take turns, and the quickest round of each counts."""
    yield from _in_memory(laps, rounds)
    with tempfile.TemporaryDirectory() as folder:
        yield from _as_csv(Path(folder), laps, rounds)
        yield from _from_a_logger(Path(folder), 7 * laps, rounds)


def _in_memory(laps: int, rounds: int) -> Iterator[Figure]:
    sides = [WHOLE, ALONE, *({_CLASSIFIER} & INSTALLED.keys())]
    times_s = [[isolated(day_in_memory_s, side, laps) for side in sides] for _ in range(rounds)]
    best_s = dict(zip(sides, np.min(times_s, axis=0).tolist(), strict=True))
    for side, seconds in best_s.items():
        yield Figure(f"A day in memory, {side}", seconds, "s")
    for side in sides[:2] if _CLASSIFIER in best_s else ():
        yield Figure(f"Speed over {_CLASSIFIER}, {side}", best_s[_CLASSIFIER] / best_s[side], "×", at_least=2)


def _as_csv(folder: Path, laps: int, rounds: int) -> Iterator[Figure]:
    writer = RecordingWriter(folder / "day.csv")
    for block in _blocks(_day(laps)):
        writer.write(block, "", has_gyro=True)
    writer.close()
    own_s, peak_mb, peer_s = _by_turns(folder, "run --file day.csv", loadtxt_s, rounds)
    yield Figure("That day as CSV, `run --file`", own_s, "s")
    yield Figure("That day as CSV, peak memory", peak_mb, "MB")
    yield Figure("Its time over `numpy.loadtxt`", own_s / peer_s, "×", at_most=2.5)


def _from_a_logger(folder: Path, laps: int, rounds: int) -> Iterator[Figure]:
    _write_cwa(folder / "week.cwa", laps)
    peer = actfast_s if find_spec("actfast") else None
    own_s, peak_mb, peer_s = _by_turns(folder, "summary week.cwa --state-dir state", peer, rounds)
    yield Figure("A week's .cwa, `summary`", own_s, "s")
    yield Figure("A week's .cwa, peak memory", peak_mb, "MB", at_most=150)
    if peer:
        yield Figure("Its time over actfast's reading", own_s / peer_s, "×", at_most=5)


def _by_turns(folder: Path, line: str, peer: Callable[[str], float] | None, rounds: int) -> list[float]:
    """The command's seconds and peak MB, and the peer's seconds."""
    results = [
        [*isolated(command, folder, line), isolated(peer, folder) if peer else 0] for _ in range(rounds)
    ]
    return list(np.min(results, axis=0).tolist())


def day_in_memory_s(side: str, laps: int) -> float:
    day = _day(laps)
    if side == _CLASSIFIER:
        acc_mps2 = day.columns(ACC).astype(np.float64)
        INSTALLED[side](acc_mps2[:_BLOCK_SAMPLES])  # its imports are not timed
        return _cpu_s(partial(INSTALLED[side], acc_mps2))
    recogniser = Recogniser()
    if side == WHOLE:
        return _cpu_s(Session(InMemory(_blocks(day)), recogniser).run)
    return _cpu_s(lambda: sum(len(recogniser.push(block)) for block in _blocks(day)))


def loadtxt_s(folder: str) -> float:
    return _cpu_s(partial(np.loadtxt, Path(folder, "day.csv"), delimiter=",", skiprows=1, usecols=range(7)))


def actfast_s(folder: str) -> float:
    import actfast

    return _cpu_s(partial(actfast.read, Path(folder, "week.cwa")))


def _cpu_s(work: Callable[[], object]) -> float:
    start_s = time.process_time()
    work()
    return time.process_time() - start_s


def _day(laps: int) -> Samples:
    lap = simulate(BOUTS, 50)
    values, start_s = np.tile(lap.values, (laps, 1)), float(_START.astype(int))
    return replace(lap, t_s=np.arange(len(values)) / 50, values=values, epoch_s=start_s, labels=None)


def _blocks(samples: Samples) -> Iterator[Samples]:
    return (samples[first : first + _BLOCK_SAMPLES] for first in range(0, len(samples), _BLOCK_SAMPLES))


def _write_cwa(path: Path, laps: int) -> None:
    """As an AX3 packs it: three axes of ten bits, and an exponent that they share."""
    counts = simulate(BOUTS, 100, gyro=False).values * (256 / GRAVITY_MPS2)
    exponents = (np.abs(counts).max(axis=1, keepdims=True) > (510, 1020, 2040)).sum(axis=1)
    x, y, z = np.rint(counts.T / 2**exponents).astype(np.int64) & 1023
    words = (x | y << 10 | z << 20 | exponents << 30).astype("<u4").reshape(-1, _SECTOR_SAMPLES)
    sectors = np.zeros(len(words), SECTOR)
    sectors["mark"], sectors["rate"], sectors["form"] = MARK, 0x4A, PACKED
    sectors["count"], sectors["data"] = _SECTOR_SAMPLES, words.view("<i2")
    with path.open("wb") as file:
        file.write(b"MD\xfc\x03".ljust(HEADER_BYTES, b"\xff"))
        for first in range(0, laps * len(sectors), len(sectors)):
            shares, whole_s = np.modf(np.arange(first, first + len(sectors)) * _SECTOR_SAMPLES / _LOGGER_HZ)
            days, seconds = np.divmod(whole_s.astype(np.int64), 86400)
            clock = seconds // 3600 << 12 | seconds // 60 % 60 << 6 | seconds % 60
            fractions = (shares * 32768).astype(np.int64)
            sectors["date"] = 27 << 26 | 1 << 22 | (15 + days) << 17 | clock  # from `_START`
            sectors["fraction"], sectors["offset"] = 0x8000 | fractions, -(fractions * 100 // 32768)
            halves = sectors.view("<u2").reshape(len(sectors), -1)
            halves[:, -1] = -halves[:, :-1].sum(axis=1, dtype=np.uint16)
            file.write(halves.tobytes())
