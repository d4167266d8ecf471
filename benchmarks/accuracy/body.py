"""Several sensors on one body: the bundled model's one answer, and a model that needs five live streams."""

import json
import os
import subprocess
import time
from dataclasses import replace
from itertools import combinations
from statistics import fmean
from tempfile import TemporaryDirectory, TemporaryFile

from benchmarks.accuracy.streams import People, scored
from benchmarks.accuracy.unseen_models import FOLDER, model_without
from benchmarks.reference_data import reference_path
from benchmarks.streams import EPOCH_S, Sender, Streams
from edge_har.bench.processes import EDGE_HAR, ENVIRONMENT, cpu_s
from edge_har.errors import EdgeHarError
from edge_har.model.file import Model, load_model, save_model
from edge_har.sensors.simulator import simulate
from edge_har.signal.body import whole_rows
from edge_har.signal.samples import ACC, GYRO, Samples
from edge_har_export.datasets import load_dataset
from edge_har_export.datasets.dsads import PLACEMENTS
from edge_har_export.datasets.label_map import own_labels
from edge_har_export.evaluation.tables import Table
from edge_har_export.evaluation.wearing import Wearing, wearings

# For each of the five units: when it is switched on, and by how much its clock runs fast.
STARTS_S, DRIFTS = (0.0, 1.3, 2.9, 4.1, 6.7), (0.01, -0.01, 0.0, 0.01, -0.01)
_METHODS = ("frozen", "stream")
_DELAY_S, _STEPS, _WARM_S = 0.03, 600, 10.0


def together(model: Model, people: People) -> Table:
    """The model is the bundled one's recipe without this person, whichever is given."""
    (person,) = people.dsads
    dataset = load_dataset(reference_path("data/dsads"), [person], all_units=True)
    wearing = next(wearings(dataset, dataset.default_labels))
    accuracy = {
        units: scored(model_without(person), [_only(wearing, units)], "stream").accuracy
        for count in (1, 2, 3, 5)
        for units in combinations(PLACEMENTS, count)
    }
    rows = [[units[0], f"{accuracy[units]:.1f}", "", ""] for units in accuracy if len(units) == 1]
    for count in (2, 3, 5):
        sets = [units for units in accuracy if len(units) == count]
        bests = [max(accuracy[(unit,)] for unit in units) for units in sets]
        wins = sum(accuracy[units] > best for units, best in zip(sets, bests, strict=True))
        figures = [accuracy[units] for units in sets]
        spread = f" ({min(figures):.1f} to {max(figures):.1f})" if len(sets) > 1 else ""
        rows.append(
            [
                f"{count} together",
                f"{fmean(figures):.1f}{spread}",
                f"{fmean(bests):.1f}",
                f"{wins} of {len(sets)}",
            ]
        )
    heading = ["Units", "Accuracy", "The best of them alone", "Sets that beat it"]
    return Table(f"Several units with one answer, DSADS {person}", heading, rows)


def five_streams(model: Model, people: People) -> Table:
    (person,) = people.dsads
    dataset = load_dataset(reference_path("data/dsads"), [person], all_units=True)
    own, wearing = five_unit_model(person), next(wearings(dataset, own_labels(dataset)))
    whole, sent = Samples.join(wearing.blocks), streamed(wearing)
    late = whole[int(whole.t_s.searchsorted(whole_rows(sent).t_s[0])) :]
    inputs = {"The file": whole, "The file, from when all five have joined": late, "Five streams": sent}
    rows = [
        [title, *(f"{scored(own, [replace(wearing, blocks=[one])], m).accuracy:.1f}" for m in _METHODS)]
        for title, one in inputs.items()
    ]
    return Table(f"A five-unit model on 19 activities, DSADS {person}", ["", *_METHODS], rows)


def five_sensors_cost(model: Model, people: People) -> Table:
    """In real time, with `edge-har run` and the bundled model in a process of their own."""
    rows = [[backend, f"{_busy_percent(backend):.2f}"] for backend in ("onnx", "tflite")]
    return Table("Five sensors at 100 Hz", ["Back end", "% of a core"], rows)


def _busy_percent(backend: str) -> float:
    plan = [("still", _WARM_S), ("walking", 25), ("running", 15), ("cycling", 10), ("still", 10)]
    senders = {
        unit: Sender(simulate(plan, 100, seed=seed), drift=drift)
        for seed, (unit, drift) in enumerate(zip(PLACEMENTS, DRIFTS, strict=True))
    }
    with Streams(senders) as streams, TemporaryDirectory() as state:
        devices = (f"--device={unit}={port}" for unit, port in streams.devices.items())
        command = [*EDGE_HAR, "run", *devices, "--backend", backend, "--state-dir", state]
        with TemporaryFile() as lines, subprocess.Popen(command, stdout=lines, env=ENVIRONMENT) as process:
            try:
                while not os.fstat(lines.fileno()).st_size and process.poll() is None:
                    time.sleep(0.1)  # its first line says that it listens
                streams.play(_WARM_S)
                start_s = cpu_s(process.pid)
                streams.play(streams.end_s)
                busy_s = cpu_s(process.pid) - start_s
            finally:
                process.kill()
            lines.seek(0)
            heard = [one["sensors"] for one in map(json.loads, lines) if one["type"] == "prediction"]
    if sum(len(sensors) == len(senders) for sensors in heard) < streams.end_s - 2 * _WARM_S:
        raise EdgeHarError("The measured run did not read all five sensors. Run it on an idle machine.")
    return 100 * busy_s / (streams.end_s - _WARM_S)


def five_unit_model(person: int) -> Model:
    """Trained once on the other people, and kept under results/."""
    path = FOLDER / f"five-units-without-dsads-{person}.ehar"
    if not path.exists():
        from edge_har_export.training.pipeline import train
        from edge_har_export.training.plan import Plan

        others = load_dataset(reference_path("data/dsads"), all_units=True).without([str(person)])
        FOLDER.mkdir(parents=True, exist_ok=True)
        save_model(train(others, Plan(steps=_STEPS)).model, path)
    return load_model(path)


def streamed(wearing: Wearing) -> Samples:
    """What a run gets from five senders, at the wearer's times. It has no labels until all have joined."""
    whole = Samples.join(wearing.blocks)
    senders = {
        unit: Sender(_unit(whole, unit), start_s, drift, _DELAY_S)
        for unit, start_s, drift in zip(PLACEMENTS, STARTS_S, DRIFTS, strict=True)
    }
    with Streams(senders) as streams:
        blocks = streams.samples()
    joined = Samples.join([block for block in blocks if block.channels == blocks[-1].channels])
    return replace(joined, t_s=joined.t_s + ((joined.epoch_s or 0.0) - EPOCH_S))


def _unit(samples: Samples, unit: str) -> Samples:
    own = [name for name in samples.channels if name.startswith(unit)]
    return Samples(samples.t_s, samples.columns(own), tuple(name.rpartition("_")[2] for name in own))


def _only(wearing: Wearing, units: tuple[str, ...]) -> Wearing:
    channels = tuple(f"{unit}_{axis}" for unit in units for axis in ACC + GYRO)
    return replace(
        wearing, blocks=[replace(b, values=b.columns(channels), channels=channels) for b in wearing.blocks]
    )
