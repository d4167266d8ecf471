"""The bundled model away from the laboratory, on sets that it was not trained on."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.accuracy.everyday import first_minute_of_walking, five_steps
from benchmarks.accuracy.not_gaits import NOT_GAITS
from benchmarks.accuracy.situations import GAITS, QUIET, SITUATIONS, WALKING, dataset, streams
from edge_har import Recogniser
from edge_har.model.file import load_model
from edge_har_export.evaluation.replay import judge
from edge_har_export.evaluation.wearing import bouts_of, splice

MODEL = load_model()
PLACEMENTS = {
    "sisfall-waist": "trunk",
    "hugadb-right-thigh": "thigh",
    "weda-fall-wrist": "wrist",
    "hugadb-right-foot": "lower_leg",
}


def run(blocks, model=MODEL):
    recogniser = Recogniser(model)
    return [prediction for block in blocks for prediction in recogniser.push(block)]


@pytest.fixture(scope="module")
def wearings(reference):
    reference("data/everyday")
    return [one for one in streams(dataset("everyday")) if "bangle" not in one.placement]


@pytest.fixture(scope="module")
def walks(wearings):
    found = [(PLACEMENTS.get(one.placement), first_minute_of_walking(one)) for one in wearings]
    return [(placement, minute) for placement, minute in found if placement and minute]


def test_walking_is_found_in_every_situation_and_quiet_time_is_left_alone(wearings):
    replayed = [(one, run(one.blocks)) for one in wearings]

    def share(labels, activities, chosen):
        outcomes = [
            judge(predictions, replace(one, bouts=bouts), 1.0)
            for one, predictions in replayed
            if chosen(one) and (bouts := bouts_of(one.blocks, dict.fromkeys(activities, WALKING)))
        ]
        return np.mean([label in labels for one in outcomes for label in one.predicted[one.scored]])

    shares = [
        share(one.right, one.activities, lambda wearing, one=one: one.covers("everyday", wearing))
        for one in SITUATIONS
        if one.dataset == "everyday"
    ]
    assert min(shares) >= 0.8
    assert np.mean(shares) >= 0.9
    assert share(GAITS, QUIET, lambda wearing: True) <= 0.02


def test_five_steps_between_two_rests_are_a_walk(walks):
    gaits = [{p.label for p in run([five_steps(max(minute, key=len))])} & set(GAITS) for _, minute in walks]
    assert gaits.count({"walking"}) >= 0.9 * len(gaits)


def test_the_placement_is_null_at_first_and_right_after_a_minute_of_walking(walks):
    runs = [(placement, run(minute)) for placement, minute in walks]
    assert {predictions[0].as_record()["placement"] for _, predictions in runs} == {None}
    assert np.mean([predictions[-1].placement == placement for placement, predictions in runs]) >= 0.9


def test_the_placement_follows_a_sensor_that_is_moved(walks):
    minutes = dict(walks)
    predictions = run(splice([*minutes["thigh"], *minutes["lower_leg"]], 5))
    moved = len(run(minutes["thigh"]))
    assert predictions[moved - 1].placement == "thigh"
    assert {prediction.placement for prediction in predictions[moved + 15 :]} == {"lower_leg"}


def test_a_model_that_knows_no_placements_gives_none(walks):
    arrays = {name: array for name, array in MODEL.arrays.items() if not name.startswith("placement")}
    assert {p.placement for p in run(walks[0][1], replace(MODEL, arrays=arrays))} == {None}


@pytest.mark.parametrize("title", NOT_GAITS)
def test_machines_cables_and_cars_are_no_gaits(title):
    cases = [NOT_GAITS[title](np.random.default_rng(seed)) for seed in range(100, 110)]
    assert np.mean([p.label in GAITS for case in cases for p in run([case])]) <= 0.02


def test_a_real_drive_is_no_gait(wearings):
    drive = next(one.samples for one in dataset("everyday").recordings if "drive" in one.name)
    assert np.mean([prediction.label in GAITS for prediction in run([drive])]) <= 0.005
