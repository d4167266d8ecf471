import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from edge_har.sensors.simulator import simulate
from edge_har.signal.samples import GRAVITY_MPS2
from edge_har_export.training.any_orientation import RATE_HZ, draw_windows
from edge_har_export.training.trunk import as_trunk, attitude


def stretch(activity, seconds=20, **options):
    return simulate([(activity, seconds)], rate_hz=RATE_HZ, **options).values


def test_attitude_integrates_the_gyro():
    rate_rad_s = np.array([0.4, -1.1, 0.7], np.float32)
    found = attitude(np.tile(rate_rad_s, (1, 51, 1)), 25)[0, -1]
    assert found == pytest.approx(Rotation.from_rotvec(2 * rate_rad_s).as_matrix(), abs=1e-4)


def test_a_thigh_made_a_trunk_swings_less_and_still_bounces():
    thigh = np.tile(stretch("walking")[100:190], (50, 1, 1))
    trunk = as_trunk(thigh, 64, RATE_HZ, np.random.default_rng(0))
    assert trunk[..., 3:].std() < 0.4 * thigh[..., 3:].std()
    force = np.linalg.norm(trunk[..., :3], axis=-1)
    assert force.mean() == pytest.approx(GRAVITY_MPS2, rel=0.1)
    assert force.std() > 0.5 * np.linalg.norm(thigh[..., :3], axis=-1).std()


def test_drawn_windows_are_seeded_and_never_invent_a_gyro():
    stretches = [stretch("walking"), stretch("still", 2.56), stretch("running", gyro=False)]
    picks = np.arange(600) % 3
    first, second = (draw_windows(stretches, picks, np.random.default_rng(1)) for _ in range(2))
    assert np.array_equal(first, second)
    assert first.shape == (600, 64, 8)
    assert np.isfinite(first).all()
    has_gyro = first[..., 4:].any(axis=(1, 2))
    assert has_gyro[picks == 0].mean() == pytest.approx(0.6, abs=0.1)
    assert not has_gyro[picks == 2].any()
    assert first[picks == 1, :, 0].std(axis=1).max() < first[picks == 0, :, 0].std(axis=1).min()
