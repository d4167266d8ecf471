import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_har.errors import EdgeHarError
from edge_har.sensors.simulator import simulate
from edge_har.session import lesson
from edge_har.session.lesson import LiveLesson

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
