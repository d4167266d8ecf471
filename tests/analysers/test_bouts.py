import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_har.analysers.bouts import Bouts
from edge_har.events import Bout, BoutUpdate, End
from edge_har.outputs.history.days import joined
from edge_har.signal.samples import NO_SAMPLES
from tests.outputs.events import LABELS, NOON_S, one_a_second, prediction, status


def bouts_of(events):
    updates = Bouts().push(NO_SAMPLES, [*events, End(0, None)])
    return [update.bout for update in updates if isinstance(update, BoutUpdate) and update.has_ended]


def spans(bouts):
    return [(bout.label, bout.start_s - NOON_S, bout.end_s - NOON_S) for bout in bouts]


def test_a_label_holds_until_the_next_one():
    events = [
        prediction(0, "still", 0.6),
        prediction(1, "still", 0.8),
        *one_a_second(("walking", 3), start_s=2),
    ]
    bouts = bouts_of(events)
    assert spans(bouts) == [("still", 0, 2), ("walking", 2, 4)]
    assert bouts[0].confidence == pytest.approx(0.7)


@pytest.mark.parametrize("resumed_s", [20, 3600, -3600])
def test_a_gap_or_a_clock_step_counts_for_nothing(resumed_s):
    events = one_a_second(("still", 4)) + one_a_second(("still", 4), start_s=resumed_s)
    assert spans(bouts_of(events)) == [("still", 0, 3), ("still", resumed_s, resumed_s + 3)]


@pytest.mark.parametrize(("state", "count"), [("no_data", 2), ("stuck", 2), ("clipping", 1), ("lagging", 1)])
def test_only_a_state_without_predictions_ends_a_bout(state, count):
    events = [*one_a_second(("still", 3)), status(2.5, state), *one_a_second(("still", 3), start_s=3)]
    assert len(bouts_of(events)) == count


def test_a_model_with_a_long_hop_still_makes_bouts():
    assert spans(bouts_of([prediction(t_s, "still") for t_s in range(0, 110, 10)]))[-1] == ("still", 10, 100)


def test_predictions_an_hour_apart_make_no_time():
    assert sum(bout.duration_s for bout in bouts_of([prediction(3600 * n, "still") for n in range(5)])) == 0


def test_overlaps_count_once():
    bouts = [Bout("walking", 5, 20, 1), Bout("still", 0, 10, 1), Bout("still", 0, 10, 1)]
    assert list(joined(sorted(bouts, key=lambda bout: bout.start_s))) == [
        Bout("still", 0, 10, 1),
        Bout("walking", 10, 20, 1),
    ]


@given(st.lists(st.sampled_from(LABELS), min_size=2, max_size=40))
def test_bouts_cover_the_stream(labels):
    bouts = joined(bouts_of(one_a_second(*((label, 1) for label in labels))))
    assert sum(bout.duration_s for bout in bouts) == len(labels) - 1
