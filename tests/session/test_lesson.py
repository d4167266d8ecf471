import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_har.errors import EdgeHarError
from edge_har.sensors.simulator import simulate
from edge_har.session import lesson
from edge_har.session.lesson import LiveLesson, lesson_in
from edge_har.signal.samples import ACC, Samples

STREAM = simulate([("still", 3), ("squatting", 10), ("still", 3)])


def recording(label="squats", seconds=10, countdown_s=3):
    """A lesson, and the list that gets what it has cut."""
    cuts = []
    return LiveLesson(label, seconds, countdown_s, lambda _, samples: cuts.append(samples) or "Learnt"), cuts


@given(st.integers(1, 400))
def test_it_cuts_the_ten_seconds_after_the_countdown_whatever_the_blocks(size):
    (recorder, cuts), phases = recording(), []
    recorder.push(STREAM[:1])
    for start in range(1, len(STREAM), size):
        recorder.push(STREAM[start : start + size])
        if cuts:
            break
        phases.append((recorder.progress.phase, recorder.progress.progress))
    np.testing.assert_array_equal(cuts[0].values, STREAM.values[150:650])
    assert phases == sorted(phases)


def test_the_two_counts_start_from_their_full_lengths_at_any_time():
    for start in range(150):
        recorder, _ = recording()
        recorder.push(STREAM[start : start + 1])
        assert recorder.progress.detail == "Get ready for squats: 3"
        recorder.push(STREAM[start + 1 : start + 152])
        assert recorder.progress.detail == "Keep doing squats: 10 s to go"


def test_a_gap_spoils_it():
    recorder, _ = recording()
    recorder.push(STREAM[:1])
    recorder.push(STREAM[1:300])
    recorder.push(STREAM[400:])
    assert "dropped out" in recorder.progress.detail


def test_silence_ends_it(monkeypatch):
    recorder, _ = recording()
    recorder.push(STREAM[:0])
    assert not recorder.progress.is_over
    monkeypatch.setattr(lesson, "MAX_SILENCE_S", -1)
    recorder.push(STREAM[:0])
    assert "dropped out" in recorder.progress.detail


def test_a_cancelled_lesson_teaches_nothing():
    recorder, cuts = recording()
    recorder.push(STREAM[:1])
    recorder.push(STREAM[1:300])
    recorder.cancel()
    recorder.push(STREAM[300:])
    assert (recorder.progress.phase, cuts) == ("failed", [])


@pytest.mark.parametrize(
    "arguments",
    [("", 10, 3), ("a\x1b[2J", 10, 3), ("a" * 61, 10, 3), ("a", 1, 3), ("a", np.nan, 3), ("a", 10, -1)],
)
def test_bad_lessons_are_refused_before_they_start(arguments):
    with pytest.raises(EdgeHarError):
        recording(*arguments)


def labelled(*parts, rate_hz=10):
    """Blocks of a minute, whose first channel is the number of their part."""
    t_s = 0
    for number, (label, minutes) in enumerate(parts):
        for _ in range(minutes):
            times_s, t_s = t_s + np.arange(60 * rate_hz) / rate_hz, t_s + 60
            values = np.full((len(times_s), 3), number, np.float32)
            yield Samples(times_s, values, ACC, None, np.full(len(times_s), label))


@pytest.mark.parametrize(
    ("labels", "parts"),
    [
        (["walking", "Rowing.", "", "still", "rowing"], {1, 4}),
        (["", ""], {0, 1}),
        (["", "row", ""], {1}),
    ],
)
def test_a_file_teaches_the_rows_that_bear_the_label(labels, parts):
    blocks = list(labelled(*((label, 1) for label in labels)))
    for source in (blocks, [Samples.join(blocks)]):
        rows = lesson_in(source, "rowing", "a.csv")
        assert (set(rows.values[:, 0]), len(rows)) == (parts, 600 * len(parts))


def test_a_file_of_other_activities_is_refused_with_its_labels():
    with pytest.raises(EdgeHarError, match=r"labelled rowing.*: walking, still"):
        lesson_in(labelled(("walking", 1), ("", 1), ("still", 1)), "rowing", "a.csv")


def test_a_day_long_file_leaves_excerpts_from_all_along_it_in_little_memory():
    tracemalloc.start()
    rows = lesson_in(labelled(("", 600), rate_hz=100), "rowing", "a.csv")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e6  # of 72 MB
    assert 120 <= len(rows) / 100 <= 240
    assert np.diff([0, *rows.t_s, 36_000]).max() < 36_000 / 20
