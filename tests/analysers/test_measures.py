"""Steps, postures, rises and wear time, on real motion wherever accuracy is at stake."""

import json
import time
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from benchmarks.accuracy.not_gaits import NOT_GAITS
from edge_har import Recogniser, Samples, load_model, open_run
from edge_har.analysers import analyse
from edge_har.analysers.activity import Activity
from edge_har.analysers.bouts import Bouts
from edge_har.analysers.wear import Wear
from edge_har.events import End, NotWorn, Prediction, Transition
from edge_har.outputs.history.days import by_day
from edge_har.outputs.history.log import BoutLog
from edge_har.outputs.history.reader import History, recent_by_wearer
from edge_har.outputs.history.today import Today
from edge_har.outputs.history.totals import Totals
from edge_har.session.loop import measures
from edge_har.signal.samples import GRAVITY_MPS2, NO_SAMPLES
from edge_har_export.datasets import load_dataset
from edge_har_export.datasets.dataset import label_runs
from edge_har_export.datasets.oxford_steps import steps_ns
from edge_har_export.evaluation.wearing import rotate, splice
from tests.cli.commands import write_recording
from tests.outputs.events import NOON_S, prediction

MODEL = load_model()
FORMATS = Path(__file__).parents[1] / "formats"
# Not on its back: after a gap of seconds, that cannot be told from sitting down.
UPSIDE_DOWN, ON_ITS_SIDE = np.diag([-1, -1, 1]).astype("f4"), np.eye(3, dtype="f4")[[2, 0, 1]]


def run(blocks, recogniser=None):
    recogniser = recogniser or Recogniser(MODEL)
    analysers = [Activity(recogniser), *measures(recogniser.model.manifest), Bouts()]
    events = [event for block in blocks for event in analyse(analysers, block, [])]
    return events + analyse(analysers, NO_SAMPLES, [End(blocks[-1].t_s[-1], None)])


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def postures_in(block, events):
    lines = [one for one in only(Prediction, events) if block.t_s[0] + 4 < one.t_s <= block.t_s[-1]]
    return {one.measures["posture"] for one in lines}


def totals_of(*paths):
    with closing(History(paths)) as history:
        return [{"day": day.name, **Totals.of(day).as_record()} for day in by_day(history.entries())]


@pytest.fixture(scope="module")
def selfback(reference):
    """Twenty seconds by placement and activity."""
    recordings = load_dataset(reference("data/selfback"), ["26"]).recordings
    return {(one.placement, one.name): one.samples[250:1250] for one in recordings}


@pytest.fixture(scope="module")
def waist(reference):
    """Someone who stands, sits, stands, lies, sits, lies and then walks."""
    return load_dataset(reference("data/hapt"), ["2"]).recordings[0].samples[:10_000]


@pytest.mark.parametrize("name", ["InHand_2", "BackPocket_2", "NeckPouch_1", "Purse_2"])
@pytest.mark.parametrize("every", [1, 4])
def test_steps_agree_with_switches_under_the_feet_down_to_12_hz(reference, name, every):
    folder = next(reference("data/oxford-steps").rglob(f"Samsung_P2_Hard_{name}"))
    rows = np.loadtxt(folder / "accelerometer.csv", delimiter=",")[::every]
    lines = only(Prediction, run([Samples.of((rows[:, 0] - rows[0, 0]) * 1e-9, rows[:, 2:5])]))
    steps, true_ns = [one.measures["steps"] for one in lines], steps_ns(folder)
    assert steps[-1] == pytest.approx(len(true_ns), rel=0.03)
    assert steps == sorted(steps)
    assert next(count for count in steps if count) >= 4  # the first ones count too, once they are confirmed
    cadence_spm = np.median([one.measures["cadence_spm"] or 0 for one in lines])
    assert cadence_spm == pytest.approx(60e9 * 8 / np.median(true_ns[8:] - true_ns[:-8]), rel=0.04)


@pytest.mark.parametrize("activity", ["walk_mod", "upstairs", "jogging"])
def test_wrist_and_thigh_give_the_same_cadence(selfback, activity):
    wrist, thigh = (
        np.median(
            [one.measures["cadence_spm"] or 0 for one in only(Prediction, run([selfback[at, activity]]))]
        )
        for at in ("wrist", "thigh")
    )
    assert thigh > 80
    assert wrist == pytest.approx(thigh, rel=0.1)


@pytest.mark.parametrize("make", NOT_GAITS.values(), ids=NOT_GAITS)
def test_what_only_has_a_rhythm_gives_no_steps(make):
    for seed in range(3):
        assert only(Prediction, run([make(np.random.default_rng(seed))]))[-1].measures["steps"] == 0


def test_steps_go_by_roles_and_are_null_without_a_gait(selfback):
    def steps(labels, roles):
        model = replace(MODEL, manifest=replace(MODEL.manifest, labels=labels, roles=roles))
        return only(Prediction, run([selfback["thigh", "walk_mod"]], Recogniser(model)))[-1].measures["steps"]

    labels, roles = MODEL.manifest.labels, MODEL.manifest.roles
    renamed = steps([label[::-1] for label in labels], {label[::-1]: role for label, role in roles.items()})
    assert renamed == steps(labels, roles) > 25
    assert steps(labels, {}) is None


def test_postures_are_as_exact_as_the_placement_allows(selfback):
    order = ("sitting", "walk_mod", "standing", "sitting", "lying")
    low = {"sitting_or_lying"}
    for at, expected in {"thigh": [{None}, {None}, {"standing"}, low, low], "wrist": [{None}] * 5}.items():
        blocks = splice([selfback[at, activity] for activity in order], 5)
        events = run(blocks)
        assert [postures_in(block, events) for block in blocks] == expected


def test_a_taught_posture_makes_it_exact(selfback):
    recogniser = Recogniser(MODEL)
    recogniser.teach("auf dem Stuhl", selfback["thigh", "sitting"], "sitting")
    walk, sitting = selfback["thigh", "walk_mod"], selfback["thigh", "sitting"]
    blocks = splice([walk, sitting])
    assert postures_in(blocks[1], run(blocks, recogniser)) == {"sitting"}


@pytest.mark.parametrize("gap_s", [0, 5, 60])
@pytest.mark.parametrize("turn", [UPSIDE_DOWN, ON_ITS_SIDE], ids=["upside down", "on its side"])
def test_a_sensor_that_is_put_on_anew_gives_no_posture_until_a_walk(selfback, gap_s, turn):
    walk, standing = selfback["thigh", "walk_mod"], selfback["thigh", "standing"]
    blocks = splice([walk, standing, *(rotate(one, turn) for one in (standing, walk, standing))], gap_s)
    events = run(blocks)
    assert [postures_in(blocks[n], events) for n in (1, 2, 4)] == [{"standing"}, {None}, {"standing"}]


def test_a_rise_and_a_sit_at_the_waist_are_found_even_with_an_offset(waist):
    ends_s = {label: waist.t_s[rows.stop] for label, rows in label_runs(waist.labels[:-1])}
    for offset_mps2 in (0, 0.8):
        samples = replace(waist, values=waist.values + np.float32(offset_mps2) * (np.arange(6) < 3))[:3200]
        sit, rise = only(Transition, run([samples]))
        assert (sit.kind, rise.kind) == ("stand_to_sit", "sit_to_stand")
        assert sit.t_s == pytest.approx(ends_s["stand to sit"], abs=3)
        assert rise.t_s == pytest.approx(ends_s["sit to stand"], abs=3)
        assert list(rise.as_record()) == ["type", "t", "time", "kind", "seconds"]
        assert 0.7 < rise.seconds < 3


def test_a_sensor_that_is_waved_about_does_not_rise_again_and_again(reference):
    events = list(open_run(file=reference("cases/loggers") / "ax3_testfile.cwa"))
    assert any(isinstance(one, Prediction) for one in events)
    assert all(a.kind != b.kind for a, b in pairwise(one for one in events if isinstance(one, Transition)))


def test_rises_and_sits_at_the_thigh_alternate(reference):
    trials = [
        one
        for one in load_dataset(reference("data/sp-sw-har"), ["7"]).recordings
        if one.placement == "pocket"
    ]
    found = only(Transition, run(splice([one.samples for one in trials[:5]], 5)))
    assert [one.kind for one in found][-8:] == ["sit_to_stand", "stand_to_sit"] * 4


def test_nothing_depends_on_how_the_stream_is_cut_or_how_late_predictions_come(waist):
    def records(blocks, recogniser=None):
        return [event.as_record() for event in run(blocks, recogniser) if event.is_printed]

    class Late:
        """The frozen network's answers, seven at a time."""

        def __init__(self):
            self._backend, self._held = Recogniser(MODEL).backend, []

        def push(self, window, inputs):
            self._held.append(MODEL.scores(self._backend.features(inputs)))
            return self.flush() if len(self._held) == 7 else []

        def flush(self):
            held, self._held = self._held, []
            return held

    def measured(lines):
        return [
            (one["t"], one.get("steps"), one.get("enmo_mg")) for one in lines if one["type"] == "prediction"
        ]

    edges = np.unique([0, *np.random.default_rng(0).integers(0, len(waist), 700), len(waist)])
    whole, cut = records([waist]), records([waist[a:b] for a, b in pairwise(edges)])
    for line in whole + cut:  # the network's last digits depend on the size of its batch
        line.pop("probabilities", None), line.pop("confidence", None)
    assert whole == cut
    assert whole[-1]["steps"] > 50
    late = records([waist[a:b] for a, b in pairwise(edges)], Recogniser(MODEL, adapt=Late()))
    assert measured(late) == measured(records([waist], Recogniser(MODEL, adapt="off")))


def test_enmo_is_that_of_the_samples(waist):
    sizes_g = np.linalg.norm(waist.values[:, :3], axis=1) / GRAVITY_MPS2
    epochs_mg = 1000 * np.maximum(sizes_g - 1, 0).reshape(-1, 250).mean(axis=1)
    said_mg = [one.measures["enmo_mg"] for one in only(Prediction, run([waist]))]
    assert said_mg[:3] == [None] * 3
    assert said_mg[3::5] == pytest.approx(epochs_mg[:-1], abs=0.1)


def resting(minutes, noise_g=0.003, rate_hz=10):
    t_s = np.arange(minutes * 60 * rate_hz) / rate_hz
    acc_g = np.random.default_rng(0).normal((0, 0, 1), noise_g, (len(t_s), 3))
    return Samples.of(t_s, acc_g * GRAVITY_MPS2)


@pytest.mark.parametrize("noise_g", [0, 0.003, 0.01])
def test_an_hour_on_a_table_is_not_worn_from_its_start_until_it_moves(noise_g):
    samples = resting(200, noise_g)
    samples.values[:, 0] += samples.t_s / 3600 * 0.01 * GRAVITY_MPS2 * 2  # drift with the room's warmth
    for minute in (10, 195):
        samples.values[minute * 600 :][:20] += 2
    start, end = Wear().push(samples, [])
    assert (start.state, end.state) == ("not_worn", "ok")
    assert start.t_s - start.still_s == pytest.approx(600, abs=10)
    assert (start.still_s, end.t_s) == pytest.approx((3600, 195 * 60), abs=10)


def test_a_sleeper_who_shifts_a_little_twice_an_hour_stays_worn():
    samples = resting(240)
    samples.values[:, :2] += (samples.t_s // 2000 % 2 * 0.9)[:, None]  # five degrees
    assert not Wear().push(samples, [])


@pytest.mark.parametrize("dated", [True, False])
def test_a_span_that_is_not_worn_leaves_the_totals_whole_also_over_midnight(tmp_path, monkeypatch, dated):
    monkeypatch.setenv("TZ", "UTC0")
    time.tzset()
    epoch_s = NOON_S + 11.5 * 3600 if dated else None
    events = []
    for t_s in range(0, 6001, 2):
        walks = t_s < 600
        events.append(one := prediction(t_s, "walking" if walks else "still", epoch_s=epoch_s))
        one.measures.update(
            steps=2 * min(t_s, 598), cadence_spm=120.0 if walks else None, enmo_mg=200.0 * walks
        )
        if t_s == 4500:
            events.insert(-1, NotWorn(t_s, one.unix_s, "not_worn", "", still_s=3600.0))
    today, log = Today(), BoutLog(tmp_path / "log")
    for event in analyse([Bouts()], NO_SAMPLES, [*events, End(6000, None)]):
        today.add(event)
        log.emit(event)
    log.close()
    days = totals_of(tmp_path / "log")
    assert (days[0]["activity_minutes"], days[0]["steps"]) == ({"walking": 10, "still": 5}, 1196)
    assert (days[0]["walking_bouts"]["over_60_s"], days[0]["enmo_mg"]) == (1, 133.33)
    assert [day["not_worn_minutes"] for day in days] == ([15, 70] if dated else [85])
    assert today.totals() == days[-1]
    (tmp_path / "saved").write_text("".join(f"{json.dumps(event.as_record())}\n" for event in events))
    assert totals_of(tmp_path / "saved") == days
    both = totals_of(
        tmp_path / "log", tmp_path / "saved"
    )  # the same time counts once, but undated runs add up
    assert both[0]["steps"] == 1196 * (2 - dated)
    assert both[0]["wear_minutes"] == 15 * (2 - dated)
    monkeypatch.undo()
    time.tzset()


def test_a_runs_totals_equal_those_of_its_log_and_of_its_lines(waist, tmp_path):
    class Watcher(Today):
        emit, observe, close = Today.add, lambda *_: None, lambda _: None

    today, path = Watcher(), write_recording(tmp_path / "a.csv", replace(waist, labels=None))
    events = open_run(file=path, log=tmp_path / "log", extra_outputs=[today])
    (tmp_path / "saved").write_text("".join(f"{json.dumps(event.as_record())}\n" for event in events))
    assert [live := today.totals()] == totals_of(tmp_path / "log") == totals_of(tmp_path / "saved")
    assert live["steps"] > 50
    assert live["rises"] >= 1


def test_logs_of_every_format_open():
    old, new = (totals_of(FORMATS / f"bouts-{version}.jsonl") for version in (1, 2))
    assert old[0]["wear_minutes"] > 0
    assert old[0]["steps"] is None
    wanted = {
        "wear_minutes": 2,
        "not_worn_minutes": 61,
        "steps": 72,
        "cadence_spm": 108,
        "rises": 1,
        "sits": 1,
    }
    assert new[0].items() >= (wanted | {"rise_seconds": 1.4, "longest_sitting_minutes": 1.33}).items()
    assert Today(recent_by_wearer(FORMATS / "bouts-2.jsonl")).entries()[-1].worn is False
