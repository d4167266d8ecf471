"""Readings that came late or twice, and clocks that only look as if they had."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_har.sensors.calibration.order import Reorderer
from edge_har.sensors.decoder import Block, Layout
from edge_har.signal.samples import ACC


def play(arrivals, wrap=None):
    """From (arrival, tick, number) to the numbers released, each with when and with its stated arrival."""
    order, layout, released = Reorderer(), Layout(ACC, wrap_ticks=wrap), []
    for now_s, tick, number in [*sorted(arrivals), (np.inf, 0, 0)]:
        block = Block(layout, np.full((1, 3), float(number)), np.array([float(tick)]))
        for stated_s, blocks in order.push({now_s: [block]} if now_s < np.inf else {}, now_s).items():
            released += [(number, now_s, stated_s) for one in blocks for number in one.values[:, 0]]
    return np.array(released).T


@given(
    st.dictionaries(st.integers(10, 299), st.lists(st.floats(0, 0.45), max_size=3), max_size=60),
    st.sampled_from([None, 4096]),
)
def test_what_is_delayed_or_repeated_comes_once_and_in_order(delays_s, wrap):
    sent = [(n / 50 + d, 20 * n % (wrap or 10**9), n) for n in range(300) for d in delays_s.get(n, [0])]
    numbers, _, stated_s = play(sent, wrap)
    assert numbers.tolist() == [n for n in range(300) if delays_s.get(n, [0])]
    assert (np.diff(stated_s) >= 0).all()
    assert (stated_s >= numbers / 50).all()


def test_only_readings_after_a_hole_wait():
    numbers, released_s, _ = play([(n / 50, n, n) for n in range(200) if n != 100])
    waits_s = released_s - numbers / 50
    assert not waits_s[(numbers < 100) | (numbers > 130)].any()
    assert 0.5 <= waits_s.max() < 0.6


def test_the_wait_grows_to_a_delay_that_has_cost_a_reading():
    numbers, _, _ = play([(n / 50 + 0.9 * (n in (50, 150)), n, n) for n in range(250)])
    assert set(range(250)) - set(numbers) == {50}


@pytest.mark.parametrize(
    ("tick", "missing"),
    [
        (lambda n: n % 200, set()),
        (lambda n: n // 10, set()),
        (lambda n: min(n, 100), set()),
        (lambda n: n + 10**6 * (n > 100), set()),
        (lambda n: n + 10**6 * (n == 100), {100}),
    ],
    ids=["reboot", "coarse", "stopped", "jump", "misprint"],
)
def test_an_odd_clock_is_left_to_the_clock_s_own_handling(tick, missing):
    numbers, _, _ = play([(n / 50, tick(n), n) for n in range(300)])
    assert numbers.tolist() == [n for n in range(300) if n not in missing]
