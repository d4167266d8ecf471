import numpy as np
import pytest

from edge_har_export.evaluation.by_event import by_event
from edge_har_export.evaluation.replay import Outcome
from edge_har_export.evaluation.wearing import Bout

BOUTS = [Bout(0, 5, ("idle",)), Bout(5, 6, ("p",)), Bout(6, 12, ("idle",)), Bout(12, 13, ("p",))]


def outcome(said, bouts=BOUTS, window_s=2.0):
    """`said` has a letter for each second, from 1 on."""
    t_s = np.arange(1.0, len(said) + 1)
    return Outcome("ann", "", t_s, np.array(list(said), object), t_s, [()] * len(said), [], bouts, window_s)


@pytest.mark.parametrize(
    ("said", "found", "false"),
    [
        (".....pp.....p...", 2, 0),
        ("................", 0, 0),
        (".p...p..........", 1, 1),
        ("........p...p.p.", 1, 2),  # too late, right, and twice
        ("pppppppppppppppp", 1, 0),  # one run is one event
    ],
)
def test_each_bout_should_give_one_run(said, found, false):
    assert by_event([outcome(said)]) == {("p",): (2, found, false)}


def test_people_are_pooled_and_cut_windows_have_no_events():
    events = by_event([outcome(".....p......p..."), outcome("p...............")])["p",]
    assert (events.recall, events.f1) == (50, pytest.approx(400 / 7))
    assert by_event([outcome("pppp", window_s=0.0)]) == {}
