"""Guessing a target's labels, on classes that differ in the level of two channels."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_har.model.manifest import Manifest
from edge_har_export.training.class_means import fit_means
from edge_har_export.transfer.labelling import Guesses, guess_labels, likeness

LEVELS = np.float32([[0, 0], [3, 0], [0, 6], [6, 6], [9, 0]])
MANIFEST = Manifest("levels", tuple("abcde"), 25.0, 32, 16, ("one", "two"), "raw")


def windows(levels, spread, rng):
    centres = levels + rng.normal(0, spread, levels.shape)
    return (centres[:, None] + rng.normal(0, 0.1, (len(levels), 32, 2))).astype(np.float32)


def nearest_level(values):
    return -2 * np.linalg.norm(values.mean(1)[:, None] - LEVELS, axis=2)


def guessed(target, rng, taught=range(5)):
    label_ids = np.repeat(taught, 100)
    amounts = np.bincount(label_ids, minlength=5).astype(float)
    shown = windows(LEVELS[label_ids], 0.8, rng)
    source = fit_means(shown, label_ids, MANIFEST, lambda some: nearest_level(some)[:, taught], rng)
    places = likeness(target, source)
    return guess_labels(nearest_level(target), target, places, source, amounts, np.zeros(5, bool)).label_ids


def test_a_cluster_that_lies_nearer_a_taken_class_goes_to_its_own():
    rng, truth = np.random.default_rng(0), np.repeat(range(5), 30)
    levels = LEVELS.copy()
    levels[0], levels[1] = (-0.5, 0), (1.3, 0)
    target = windows(levels[truth], 0.03, rng)
    assert (nearest_level(target).argmax(1)[truth == 1] == 0).all()
    assert (guessed(target, rng) == truth).all()


@settings(max_examples=20)
@given(st.lists(st.sampled_from([0, 20, 30, 120]), min_size=5, max_size=5).filter(any))
def test_absent_activities_stay_absent_and_long_ones_stay_whole(counts):
    rng, truth = np.random.default_rng(0), np.repeat(range(5), counts)
    assert (guessed(windows(LEVELS[truth] + np.float32([0.9, 0]), 0.2, rng), rng) == truth).all()


def test_a_class_that_only_the_network_knows_can_be_guessed():
    rng, truth = np.random.default_rng(0), np.repeat([0, 4], 30)
    assert (guessed(windows(LEVELS[truth], 0.1, rng), rng, taught=range(4)) == truth).all()


def test_only_clear_changes_show_a_gain():
    before, after = np.zeros(100, int), np.repeat([0, 1], [70, 30])

    def shown(*margins_nats):
        evidence = np.zeros((100, 2))
        evidence[70:, 1] = np.resize(margins_nats, 30)
        return Guesses(after, evidence).show_gain(before, after)

    assert shown(4, 0.5)
    assert not shown(1.5)
    assert not shown(4, *[0.5] * 9)
    assert not shown(4, -4)
