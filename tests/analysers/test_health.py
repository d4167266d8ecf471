from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from edge_har.analysers.activity import Health

HOP_S = 1.28


def changes(qualities):
    health = Health()
    steps = ((i, health.step(i * HOP_S, quality)) for i, quality in enumerate(qualities))
    return [(i, state) for i, state in steps if state]


def test_stuck_is_reported_at_once_and_ends_after_five_clean_seconds():
    assert changes(["ok", "stuck", "stuck"] + ["ok"] * 9) == [(1, "stuck"), (6, "ok")]


def test_a_knock_is_not_clipping():
    assert changes(["ok", "clipping", "saturated", "ok"] * 10) == []


def test_a_run_that_clips_on_and_off_is_one_episode():
    qualities = ["clipping"] * 3 + ["ok", "ok", "ok", "saturated"] * 20 + ["ok"] * 20
    assert [state for _, state in changes(qualities)] == ["clipping", "ok"]


@given(st.lists(st.sampled_from(["ok", "clipping", "saturated", "stuck"]), max_size=200))
def test_it_never_flaps_and_always_recovers(qualities):
    seen = changes(qualities + ["ok"] * 20)
    for (start, state), (end, following) in pairwise(seen):
        assert state != following
        assert following != "ok" or (end - start) * HOP_S >= 5
    assert not seen or seen[-1][1] == "ok"
