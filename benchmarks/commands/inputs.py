"""The files that the commands are timed on, all from the simulated wearer."""

import json
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch
from torch import nn

from edge_har.adapt.profile_store import ProfileStore
from edge_har.events import Bout
from edge_har.recogniser import Recogniser
from edge_har.recording import RecordingWriter
from edge_har.sensors.simulator import simulate
from edge_har.session.profile_keeper import ProfileKeeper
from edge_har.signal.samples import ACC, GYRO
from edge_har_export.baselines.adaptable import descend
from edge_har_export.datasets.dataset import label_runs

ACTIVITIES = ("still", "walking", "running", "cycling")
BOUT_S = 30
START_S = 1.8e9
PEOPLE = 4
SPEC = f"""labels = {json.dumps(ACTIVITIES)}
rate_hz = 50
window_samples = 128
hop_samples = 64
channels = {json.dumps(ACC + GYRO)}
layout = "NCT"
"""


@dataclass(frozen=True)
class Size:
    minutes: int  # of one recording, and of all the people's together
    lessons: int
    days: int  # of a log with a bout a minute


def network() -> nn.Module:
    layers = [nn.Conv1d(6, 32, 5, 2), nn.BatchNorm1d(32), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(32, len(ACTIVITIES)))


def write_all(folder: Path, size: Size) -> None:
    _recording(folder / "wearer.csv", size.minutes, seed=0)
    for person in range(1, PEOPLE + 1):
        _recording(folder / "people" / str(person) / "all.csv", size.minutes // PEOPLE, person)
    _profile(folder / "state", size.lessons)
    _log(folder / "bouts.jsonl", size.days)
    (folder / "spec.toml").write_text(SPEC)
    (folder / "net.py").write_text(f"from {__name__} import network\n")
    torch.save(_trained().state_dict(), folder / "net.pt")


def _recording(path: Path, minutes: int, seed: int) -> None:
    bouts = [(activity, BOUT_S) for activity in islice(cycle(ACTIVITIES), minutes * 60 // BOUT_S)]
    samples = replace(simulate(bouts, seed=seed), epoch_s=START_S)
    assert samples.labels is not None
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = RecordingWriter(path)
    for activity, rows in label_runs(samples.labels):
        writer.write(samples[rows], activity, has_gyro=True)
    writer.close()


def _profile(state_dir: Path, lessons: int) -> None:
    recogniser = Recogniser()
    keeper = ProfileKeeper(ProfileStore(state_dir, print), "default", recogniser)
    for number, activity in enumerate(islice(cycle(("squatting", "sitting", "lying")), lessons)):
        recogniser.teach(f"{activity} {number // 10}", simulate([(activity, 10)], seed=number))
    keeper.save()


def _log(path: Path, days: int) -> None:
    starts_s = np.arange(START_S, START_S + days * 86400, 60).tolist()
    bouts = (
        Bout(label, start_s, start_s + 60, 0.9, True) for start_s, label in zip(starts_s, cycle(ACTIVITIES))
    )
    path.write_text("".join(f"{json.dumps(bout.as_record())}\n" for bout in bouts))


def _trained() -> nn.Module:
    """Well enough to pass export's check of the accuracy."""
    torch.manual_seed(0)
    parts = [
        simulate([(activity, 12.8)], seed=seed) for seed in range(1, PEOPLE + 1) for activity in ACTIVITIES
    ]
    windows = torch.tensor(np.array([part.values for part in parts])).reshape(-1, 128, 6).mT
    label_ids = (torch.arange(len(parts)) % len(ACTIVITIES)).repeat_interleave(len(windows) // len(parts))
    module = network()
    optimiser = torch.optim.Adam(module.parameters(), 0.01)
    for _ in range(100):
        descend(optimiser, nn.functional.cross_entropy(module(windows), label_ids))
    return module
