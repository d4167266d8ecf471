from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_har.sensors.calibration.arrival import ArrivalClock
from edge_har.sensors.calibration.clock import DeviceClock, SpreadClock


def stamped(clock, ticks, cuts=()):
    ticks = np.asarray(ticks, float)
    edges = sorted({0, len(ticks), *(cut % len(ticks) for cut in cuts)})
    return np.concatenate([*(clock.stamp(ticks[a:b]) for a, b in pairwise(edges)), clock.finish()])


@pytest.mark.parametrize(("wrap", "stated"), [(256, 256), (2**16, None), (2**32, None), (864_000_000, 2**32)])
def test_a_wrap_leaves_no_trace(wrap, stated):
    ticks = (np.arange(600) + wrap - 100) % wrap
    times_s = stamped(DeviceClock(0.01, 0.01, stated if wrap != 864_000_000 else None), ticks)
    np.testing.assert_allclose(times_s, np.arange(600) * 0.01, atol=1e-6)


@pytest.mark.parametrize("misprint", [7, 90_000_000])
def test_one_misprinted_time_is_dropped(misprint):
    times_s = stamped(DeviceClock(1e-3, 0.02), [5000, 5020, misprint, 5060, 5080])
    np.testing.assert_allclose(times_s, [0, 0.02, np.nan, 0.06, 0.08])


def test_a_gap_is_kept_and_a_restart_becomes_one():
    times_s = stamped(DeviceClock(1e-3, 0.02, 2**32), [5000, 5020, 65_000, 65_020, 40, 60])
    np.testing.assert_allclose(times_s, [0, 0.02, 60, 60.02, 61.02, 61.04])


@pytest.mark.parametrize("resumed_tick", [5040, 7020])
def test_a_clock_that_stops_goes_on_at_its_usual_rate(resumed_tick):
    times_s = stamped(
        DeviceClock(1e-3, 0.02), [5000, *[5020] * 100, *range(resumed_tick, resumed_tick + 100, 20)]
    )
    np.testing.assert_allclose(times_s[6:], np.arange(6, 106) * 0.02)


def test_a_stutter_moves_no_later_time():
    times_s = stamped(DeviceClock(1e-3, 0.02), [5000, *[5020] * 10, *range(5040, 5600, 20)])
    assert times_s[-1] == pytest.approx(0.58)


def test_readings_that_share_a_second_are_spread_over_it():
    times_s = stamped(SpreadClock(DeviceClock(1.0, 1.0, step_s=0.02), 0.02), np.repeat([7, 8, 9], 50))
    np.testing.assert_allclose(times_s, np.arange(150) * 0.02)


@given(
    steps=st.lists(st.sampled_from([20, 20, 20, 0, 0, -5, 900, -70_000]), min_size=1, max_size=80),
    cuts=st.lists(st.integers(0, 80)),
    spread=st.booleans(),
)
def test_chunks_never_change_the_times_and_each_reading_gets_one(steps, cuts, spread):
    def clock():
        return SpreadClock(DeviceClock(1e-3, 0.02), 0.01) if spread else DeviceClock(1e-3, 0.02)

    ticks = np.cumsum(steps) + 10**7
    whole = stamped(clock(), ticks)
    np.testing.assert_array_equal(stamped(clock(), ticks, cuts), whole)
    assert len(whole) == len(ticks)
    assert (np.diff(whole[np.isfinite(whole)]) >= 0).all()


def arrive(arrivals):
    clock, claims = ArrivalClock(0.01, scale=0, shows_gaps=False, fastest=1), 0.01 * np.arange(10_000)
    edges = pairwise(np.cumsum([0, *(count for _, count in arrivals)]))
    times_s = []
    for (when_s, _), (a, b) in zip(arrivals, edges, strict=True):
        times_s += [clock.wait(when_s - 0.005), clock.stamp(claims[a:b], when_s)]
    return np.concatenate(times_s), clock


def test_a_stall_that_is_caught_up_with_is_no_gap():
    steady = [(tenth / 10, 5) for tenth in range(100)]
    times_s, _ = arrive([*steady[:40], (4.99, 10), (5.0, 45), *steady[51:]])
    assert len(times_s) == 500
    np.testing.assert_allclose(np.diff(times_s), 0.02, rtol=0.03)


def test_samples_that_never_came_leave_a_gap():
    steady = [(tenth / 10, 5) for tenth in range(100)]
    times_s, _ = arrive(steady[:40] + steady[50:])
    assert np.diff(times_s).max() == pytest.approx(1.02, abs=0.05)


def test_stretches_that_are_too_slow_for_bursts_have_no_rate():
    times_s, clock = arrive([(burst * 3 + tenth / 10, 12) for burst in range(6) for tenth in range(10)])
    assert clock.is_lost
    assert np.isnan(times_s).all()
