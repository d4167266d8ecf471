import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from edge_har.model.manifest import Manifest
from edge_har.signal.samples import ACC, GYRO
from edge_har.signal.triples import find_triples
from edge_har_export.datasets import dsads, uci_har
from edge_har_export.training.corpus import Corpus, Source
from edge_har_export.training.fit import set_cross_entropy
from edge_har_export.training.fixed_mounting import augment, crop
from tests.datasets import made

MANIFEST = Manifest("made", ("calm", "fast", "slow"), 25.0, 50, 25, ACC + GYRO, "raw")


def test_vectors_are_found_by_name_and_grouped_by_sensor():
    assert [triple.site for triple in find_triples(dsads.CHANNELS)][2:4] == ["torso", "right_arm"]
    assert [(triple.site, triple.kind) for triple in find_triples(uci_har.CHANNELS)] == [
        ("", "linear"),
        ("", "gyro"),
        ("", "acc"),
    ]
    found = find_triples(["flex", "az2", "ay2", "ax2", "mx", "my", "mz", "gx", "gy"])
    assert [(t.columns, t.site, t.kind) for t in found] == [((3, 2, 1), "2", "acc"), ((4, 5, 6), "", "mag")]


@given(st.integers(2, 60), st.integers(0, 100), st.integers(0, 1000))
def test_a_crop_stays_in_its_stretch_at_about_its_speed(size, spare, seed):
    ramp = np.arange(size + spare, dtype=np.float32)[:, None]
    windows = crop([ramp + 1000, ramp], np.array([1, 1, 1]), np.random.default_rng(seed), size)
    assert windows.shape == (3, size, 1)
    assert 0 <= windows.min() <= windows.max() <= ramp.max()
    assert np.abs(np.diff(windows, axis=1)).max() < 1.11


def test_a_resting_unit_only_tilts_and_faces_another_way():
    channels = (*ACC, "mx", "my", "mz", "pressure")
    rest = np.tile(np.float32([0, 0, 9.8, 3, 0, -4, 1013]), (400, 20, 1))
    acc, compass, pressure = np.split(augment(rest, channels, np.random.default_rng(0))[:, 0], [3, 6], axis=1)
    np.testing.assert_allclose(pressure, 1013, 1e-5)
    np.testing.assert_allclose(np.linalg.norm(acc, axis=1), 9.8, 1e-4)
    np.testing.assert_allclose((acc * compass).sum(axis=1), -4 * 9.8, 1e-4)
    assert 5 < np.degrees(np.arccos(acc[:, 2] / 9.81)).mean() < 25
    assert abs(compass[:, 0].mean()) < 0.5


def test_classes_are_balanced_within_each_source():
    first = Source(made.dataset(["ann"]), {"still": ("calm",), "walking": ("calm",), "running": ("fast",)})
    second = Source(
        made.dataset(["ann"], seconds=5), {"walking": ("slow",), "running": ("fast", "slow")}, lambda *_: 0.5
    )
    corpus = Corpus.of([first, second], MANIFEST)
    assert corpus.chances * 6 == pytest.approx([1, 1, 2, 1, 1], abs=0.01)
    assert corpus.targets[-1].tolist() == [False, True, True]
    assert corpus.seconds() == pytest.approx({"calm": 40, "fast": 20, "slow": 5}, abs=0.1)
    windows, label_ids, wearer_ids = corpus.plain_windows(20, np.random.default_rng(0))
    assert (label_ids.tolist(), wearer_ids.tolist()) == ([0] * 8 + [1] * 8 + [2] * 4, [0] * 16 + [1] * 4)
    np.testing.assert_array_equal(windows[0, 25:], windows[1, :25])


def test_the_loss_is_cross_entropy_and_takes_any_class_of_a_set():
    scores, labels = torch.tensor([[2.0, 0.5, -1.0], [0.0, 1.0, 3.0]]), torch.tensor([0, 1])
    expected = torch.nn.functional.cross_entropy(scores, labels, label_smoothing=0.1)
    torch.testing.assert_close(
        set_cross_entropy(scores, torch.eye(3, dtype=torch.bool)[labels], 0.1), expected
    )
    either = set_cross_entropy(scores[:1], torch.tensor([[True, True, False]]), 0.0)
    torch.testing.assert_close(either, -scores[0].softmax(0)[:2].sum().log())
