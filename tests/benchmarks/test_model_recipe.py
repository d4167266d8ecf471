"""What the bundled model is trained on, beside the public sets."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.default_model import derived, machines
from benchmarks.default_model.daily_life import DailyLife
from benchmarks.default_model.lower_leg import STRIDES, lower_leg
from benchmarks.default_model.sources import LABELS
from benchmarks.default_model.training import as_model, fitted
from edge_har.model.file import load_model, save_model
from edge_har.sensors.simulator import simulate
from edge_har.signal.samples import GRAVITY_MPS2
from edge_har_export.training.any_orientation import RATE_HZ
from edge_har_export.training.corpus import Corpus
from edge_har_export.training.trunk import attitude


def stretch(activity):
    return simulate([(activity, 20)], rate_hz=RATE_HZ).values


@pytest.fixture(scope="module")
def corpus():
    rng = np.random.default_rng(0)
    parts = [(lower_leg(gait, rng), gait, "lower leg") for gait in STRIDES] + [
        (stretch("walking"), "walking", "thigh"),
        (stretch("still"), "still", "thigh"),
        (stretch("squatting"), "other", "wrist"),
        (machines.vehicle((0.5, 2), rng), "other", "vehicle"),
    ]
    stretches, labels, placements = map(list, zip(*parts, strict=True))
    targets = np.array(labels)[:, None] == LABELS
    chances = np.full(len(parts), 1 / len(parts))
    return Corpus(load_model().manifest, stretches, targets, np.arange(len(parts)), placements, chances)


@pytest.mark.parametrize(
    ("reshape", "least_mps2", "most_mps2"),
    [(derived.fidgeting, 0, 0.8), (derived.shaking, 0.8, 20), (derived.single_jumps, 2, 20)],
)
def test_reshaped_movement_is_as_strong_as_its_class(reshape, least_mps2, most_mps2):
    rng, hops = np.random.default_rng(0), stretch("jumping")
    forces = [np.linalg.norm(reshape(hops, rng)[:, :3], axis=1) for _ in range(20)]
    assert all(len(force) > 64 and force.std() < most_mps2 for force in forces)
    assert np.median([force.std() for force in forces]) > least_mps2


@pytest.mark.parametrize("gait", STRIDES)
def test_a_drawn_lower_leg_obeys_gravity(gait):
    """With the gyro's turns undone, the mean force over a few strides is the body's weight."""
    rng = np.random.default_rng(0)
    strides = np.stack([lower_leg(gait, rng) for _ in range(10)])
    turns = attitude(strides[..., 3:], RATE_HZ)
    weights = np.linalg.norm(np.einsum("ntij,ntj->ni", turns, strides[..., :3]) / strides.shape[1], axis=1)
    assert np.median(weights) == pytest.approx(GRAVITY_MPS2, rel=0.08)  # 25 Hz is coarse for a foot
    assert np.median([Rotation.from_matrix(one).magnitude().max() for one in turns]) > np.radians(10)


def test_every_window_has_a_right_label_and_placement(corpus):
    windows, labels, placements = DailyLife(corpus, np.random.default_rng(0)).draw(500)
    assert windows.shape == (500, 64, 8)
    assert np.isfinite(windows).all()
    assert labels.any(axis=0).all()
    assert labels.any(axis=1).all()
    assert placements.any(axis=1).all()
    assert placements[labels[:, LABELS.index("still")]].all()  # rest says nothing of it


def test_the_same_seed_gives_the_same_file(corpus, tmp_path):
    def built(seed):
        save_model(as_model(fitted(corpus, 10, seed), corpus), tmp_path / "model.ehar")
        return (tmp_path / "model.ehar").read_bytes()

    assert built(0) == built(0) != built(1)
