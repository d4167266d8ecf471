"""No time goes without a label or a word, and none is lost or misdated when the board's clock is set."""

import json
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_har import (
    EdgeHarError,
    Output,
    Prediction,
    Recogniser,
    Samples,
    Session,
    Status,
    open_run,
    open_sensor,
)
from edge_har.analysers.activity import Activity
from edge_har.events import WORKING_STATES, End
from edge_har.outputs.history.log import BoutLog
from edge_har.outputs.history.reader import History
from edge_har.outputs.web.live import Live
from edge_har.sensors.simulator import simulate
from edge_har.signal.samples import NO_SAMPLES
from tests.cli.commands import write_recording
from tests.sensors.wire import millis, rows

WALK = simulate([("walking", 100)])


def kept(samples, chosen):
    return Samples(samples.t_s[chosen], samples.values[chosen], samples.channels)


def run_file(tmp_path, samples):
    events = list(open_run(file=write_recording(tmp_path / "in.csv", samples)))
    statuses = [event for event in events if isinstance(event, Status)]
    return [event for event in events if isinstance(event, Prediction)], statuses


def test_slow_samples_around_a_burst_are_reported_with_their_length_and_rate(tmp_path):
    t_s, index = WALK.t_s, np.arange(len(WALK))
    predictions, statuses = run_file(
        tmp_path, kept(WALK, (t_s < 55) & ((index % 9 == 0) | (abs(t_s - 28) < 3)))
    )
    reports = [status for status in statuses if status.unlabelled_s]
    assert (statuses[0].state, statuses[-1].state) == ("unusable", "unusable")
    unlabelled_s = [predictions[0].t_s - 2.56, 54.9 - predictions[-1].t_s]  # the first window is no loss
    assert [report.unlabelled_s for report in reports] == pytest.approx(unlabelled_s, abs=0.2)
    assert sum(unlabelled_s) > 40
    assert all("5.6 Hz" in report.detail for report in reports)


@pytest.mark.parametrize("is_zeros", [True, False])
def test_a_minute_of_idle_sleep_is_reported(tmp_path, is_zeros):
    values = WALK.values.copy()
    values[1000:4000] = 0 if is_zeros else values[1000]
    predictions, statuses = run_file(tmp_path, replace(WALK, values=values))
    (report,) = (status for status in statuses if status.unlabelled_s)
    assert report.as_record()["unlabelled_seconds"] == pytest.approx(60, abs=3)
    assert "repeats one reading" in report.detail
    assert not [one for one in predictions if 23 < one.t_s < (82 if is_zeros else 80)]


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(5, 90), st.floats(0.5, 25), st.sampled_from("gsz")), max_size=5),
    st.sampled_from([7, 400, 5000]),
)
def test_every_second_has_a_label_or_is_reported_whatever_the_faults(faults, block):
    values, chosen = WALK.values.copy(), np.ones(len(WALK), bool)
    for start_s, seconds, kind in faults:
        span = slice(50 * start_s, int(50 * (start_s + seconds)))
        if kind == "g":
            chosen[span] = False
        else:
            values[span] = values[span.start] * (kind == "s")
    samples, activity = kept(replace(WALK, values=values), chosen), Activity(Recogniser(adapt="off"))
    events = [e for at in range(0, len(samples), block) for e in activity.push(samples[at : at + block], [])]
    events += activity.push(NO_SAMPLES, [End(100, None)])
    times_s = [*(event.t_s for event in events if isinstance(event, Prediction)), 101]
    statuses = [event for event in events if isinstance(event, Status)]
    pauses = [(a, b) for a, b in pairwise(times_s) if b - a > 5]
    reported_s = sum(status.unlabelled_s or 0 for status in statuses)
    assert reported_s == pytest.approx(sum(b - a - 1 for a, b in pauses), abs=0.01)
    for a, b in pauses[:-1]:
        assert [s for s in statuses if s.state not in WORKING_STATES and a < s.t_s <= min(a + 5.01, b)]


class Stop(Output):
    """Ctrl-C, at a moment of the wire's time."""

    def __init__(self, wire, at_s):
        self._wire, self._at_s, self.statuses = wire, at_s, []

    def emit(self, event):
        self.statuses += [event] if isinstance(event, Status) else []

    def observe(self, samples):
        if self._wire.now_s > self._at_s:
            raise KeyboardInterrupt


def run_live(wire, until_s, *outputs, is_patient=False):
    with Session(open_sensor(wire.path, clock=wire), Recogniser()) as session:
        session.is_patient, stop = is_patient, Stop(wire, until_s)
        for output in (*outputs, stop):
            session.add(output)
        session.run()
    return stop.statuses


def test_a_source_that_says_ok_and_gives_no_labels_is_not_healthy():
    now_s = 0.0
    activity, page = Activity(Recogniser(), lambda: now_s), Live([])

    def push(samples):
        for event in activity.push(samples, []):
            page.emit(event)
        return page.health()

    assert push(WALK[:500])["healthy"]
    now_s = 9.0
    assert push(NO_SAMPLES)["healthy"]  # a batch may be late
    now_s = 11.0
    assert push(NO_SAMPLES) == {"healthy": False, "state": "unusable"}
    assert activity.overrules(Status(10, None, "ok", ""))
    now_s = 110.0
    assert push(WALK[500:600]) == {"healthy": True, "state": "ok"}
    assert page.now.status.unlabelled_s == pytest.approx(110, abs=2)


def test_a_silence_is_reported_with_its_length_when_the_sensor_is_back(wire):
    lines = rows(WALK, ticks=millis(WALK))
    wire.stream(lines[:500], 50)
    wire.stream(lines[2000:2500], 50, 40.2)
    (report,) = (status for status in run_live(wire, 50) if status.unlabelled_s)
    assert (report.state, report.unlabelled_s) == ("ok", pytest.approx(32, abs=2))
    assert "silent" in report.detail


def test_a_run_that_is_stopped_fails_only_if_its_first_label_was_overdue(wire):
    run_live(wire, 5)
    run_live(wire, 60, is_patient=True)
    with pytest.raises(EdgeHarError, match=r"No label came.*silent"):
        run_live(wire, 120)


@pytest.mark.parametrize("step_s", [3 * 86400, -60])
def test_no_minute_is_lost_or_misdated_when_the_boards_clock_is_set(wire, tmp_path, step_s):
    log, page = tmp_path / "log", Live([])
    earlier = {"type": "bout", "label": "rowing", "confidence": 1}
    earlier |= {"start": "2027-01-15T07:58:00.000Z", "end": "2027-01-15T07:59:50.000Z"}  # ten seconds before
    log.write_text(first_line := f"{json.dumps(earlier)}\n")
    day = simulate([("walking", 40), ("still", 40), ("walking", 40)], 25)
    wire.stream(rows(day, ticks=millis(day)), 25)
    wire.at(90, lambda: setattr(wire, "wall_offset_s", wire.wall_offset_s + step_s))
    run_live(wire, 120, BoutLog(log, is_live=True, every_s=0), page)
    with closing(History([log])) as history:
        bouts = [bout for bout in history if bout.label != "rowing"]
    assert sum(bout.duration_s for bout in bouts) == pytest.approx(117, abs=1.5)
    span_s = bouts[0].start_s - wire.wall_offset_s, max(bout.end_s for bout in bouts) - wire.wall_offset_s
    assert span_s == pytest.approx((3, 120), abs=1.5)
    assert page._so_far.entries()[0].start_s == pytest.approx(bouts[0].start_s, abs=0.01)
    assert log.read_text().startswith(first_line)


def test_a_machine_that_wakes_from_sleep_keeps_its_earlier_dates(wire, tmp_path, monkeypatch):
    started_s = wire.time()
    monkeypatch.setattr("edge_har.analysers.bouts._slept_s", lambda: wire.wall_offset_s - started_s)
    wire.stream(rows(WALK, ticks=millis(WALK))[:2000], 50)
    wire.at(20, lambda: setattr(wire, "wall_offset_s", wire.wall_offset_s + 8 * 3600))
    run_live(wire, 40, BoutLog(tmp_path / "log", is_live=True))
    first, *_, last = History([tmp_path / "log"])
    assert (first.start_s - started_s, last.end_s - started_s) == pytest.approx((3, 8 * 3600 + 40), abs=1.5)
