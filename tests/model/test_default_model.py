"""The bundled model's promises, on people that it was not trained on."""

import pytest

from benchmarks.accuracy.adaptation import calibration_error
from benchmarks.accuracy.streams import PROGRESS, TUNING, altered, at_10_hz, clipped, scored, without_gyro
from benchmarks.accuracy.teaching import waist_pupils
from edge_har.model.file import DEFAULT_MODEL, load_model
from edge_har_export.evaluation.scores import Scores

MODEL = load_model()
PERMITTED = "dsads", "motionsense", "wisdm", "selfback", "sp-sw-har", "oxford-steps"


@pytest.fixture(scope="module")
def streams(reference):
    reference("data/hapt")
    return PROGRESS.wearings()


@pytest.fixture(scope="module")
def frozen(streams):
    return scored(MODEL, streams, "frozen")


def test_it_is_small_and_made_of_the_permitted_sets_alone():
    assert DEFAULT_MODEL.stat().st_size <= 3_000_000
    assert {person.split("/")[0] for person in MODEL.manifest.trained_on} == {*PERMITTED}
    assert len(MODEL.manifest.credits) == len(PERMITTED)


def test_frozen_it_is_right_on_a_set_that_it_never_saw(frozen):
    assert frozen.accuracy >= 92


@pytest.mark.parametrize("poorer", [without_gyro, at_10_hz, clipped])
def test_a_poorer_sensor_costs_little(streams, frozen, poorer):
    assert scored(MODEL, altered(streams, poorer), "frozen").accuracy >= frozen.accuracy - 4


def test_adaptation_helps_promptly_hurts_nobody_and_knows_how_sure_it_is(streams, frozen):
    stream = scored(MODEL, streams, "stream")
    assert stream.accuracy > max(frozen.accuracy, scored(MODEL, streams, "smoothing").accuracy)
    assert stream.worst_change(frozen) >= -2
    assert stream.delay_s(50) <= 3
    assert calibration_error(stream) <= 0.05


def test_ten_seconds_a_class_teach_real_postures(streams):
    assert Scores([pupil.outcome() for pupil in waist_pupils(MODEL, TUNING.waist.dataset)]).accuracy >= 94
