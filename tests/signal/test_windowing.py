from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_har.errors import EdgeHarError
from edge_har.sensors.simulator import simulate
from edge_har.signal.samples import ACC, GRAVITY_MPS2, GYRO, Samples
from edge_har.signal.windowing import Windower


def cut(*blocks, gyro_optional=True):
    windower = Windower(ACC + GYRO, 25, 64, 25, gyro_optional, needs_gravity=gyro_optional)
    return [window for block in blocks for window in windower.push(block)]


def without_gyro(samples):
    return replace(samples, values=samples.columns(ACC), channels=ACC)


@given(st.sampled_from([8.5, 25, 50, 119]), st.lists(st.floats(0, 1), max_size=30), st.integers(0, 99))
def test_chunk_boundaries_never_change_a_window(rate_hz, shares, seed):
    samples = simulate([("walking", 12)], rate_hz=rate_hz, seed=seed)
    rng = np.random.default_rng(seed)
    samples.t_s[len(samples) // 2 :] += rng.choice([0, 0.1, 3])
    samples.values[rng.integers(len(samples)), rng.integers(6)] = np.nan
    edges = [0, *sorted(int(share * len(samples)) for share in shares), len(samples)]
    whole, chunked = cut(samples), cut(*(samples[a:b] for a, b in pairwise(edges)))
    assert len(whole) == len(chunked) > 5
    for one, other in zip(whole, chunked, strict=True):
        assert replace(one, values=None) == replace(other, values=None)
        assert np.array_equal(one.values, other.values)


@pytest.mark.parametrize("jump_s", [0, 0.3, 3, -4])
@pytest.mark.parametrize("rate_hz", [10, 400])
def test_lone_samples_from_a_reused_buffer_give_each_window_at_once(rate_hz, jump_s):
    samples = simulate([("walking", 12)], rate_hz=rate_hz)
    samples.t_s[len(samples) // 2 :] += jump_s
    samples.values[len(samples) // 3, 0] = np.nan
    windower, row, windows = Windower(ACC + GYRO, 25, 64, 25, True), np.empty(6, np.float32), []
    for t_s, row[:] in zip(samples.t_s, samples.values, strict=True):
        for window in windower.push(Samples.of(t_s, row)):
            assert t_s - window.t_s < 1.01 / rate_hz + max(jump_s, 0)
            windows.append(window)
    assert len(windows) > 5
    for one, other in zip(cut(samples), windows, strict=True):
        assert one.t_s == other.t_s
        assert np.array_equal(one.values, other.values)


@pytest.mark.parametrize("rate_hz", [8.5, 50, 400])
def test_a_window_uses_no_sample_later_than_its_time(rate_hz):
    samples = simulate([("running", 8)], rate_hz=rate_hz)
    window = cut(samples)[2]
    samples.values[samples.t_s > window.t_s] += 5
    assert np.array_equal(cut(samples)[2].values, window.values)
    assert not np.array_equal(
        cut(samples)[3].values, cut(simulate([("running", 8)], rate_hz=rate_hz))[3].values
    )


def test_no_window_spans_a_gap():
    samples = simulate([("walking", 8)])
    samples.t_s[200:] += 10
    assert [(round(w.t_s, 2), w.follows_gap) for w in cut(samples)] == [
        (2.68, True),
        (3.68, False),
        (16.68, True),
        (17.68, False),
    ]


def test_the_gyro_comes_and_goes_without_a_gap():
    samples = simulate([("walking", 15)])
    windows = cut(without_gyro(samples[:200]), samples[200:550], without_gyro(samples[550:]))
    assert [w.t_s for w in windows] == [w.t_s for w in cut(samples)]
    assert "".join(str(w.values.shape[1]) for w in windows) == "3333366663333"
    assert all(np.isfinite(w.values).all() for w in windows)


def test_a_needed_channel_is_named_at_the_start_and_leaves_a_gap_later():
    samples = simulate([("walking", 12)])
    with pytest.raises(EdgeHarError, match="lacks: gx, gy, gz"):
        cut(without_gyro(samples), gyro_optional=False)
    windows = cut(samples[:200], without_gyro(samples[200:400]), samples[400:], gyro_optional=False)
    assert [w.follows_gap for w in windows] == [True, False, True, False]


@pytest.mark.parametrize("frozen_at", ["the last value", "zero"])
def test_a_stuck_sensor_is_seen_and_no_window_with_part_of_it_is_trusted(frozen_at):
    samples = simulate([("still", 20)])
    samples.values[300:650] = samples.values[299] if frozen_at == "the last value" else 0
    windows = cut(samples)
    assert {w.quality for w in windows if 9 < w.t_s < 13} == {"stuck"}
    assert not any(w.trusted for w in windows if 7 < w.t_s < 15)
    assert all(w.trusted for w in windows if not 6 < w.t_s < 17)


def test_a_sensor_that_prints_two_decimals_of_g_may_repeat_itself_at_rest():
    values = simulate([("walking", 5), ("still", 10)], gyro=False).values
    values[300:] = values[300]
    rounded = np.round(values / GRAVITY_MPS2, 2) * GRAVITY_MPS2
    assert {w.quality for w in cut(Samples.of(np.arange(750) / 50, rounded))} == {"ok"}


@pytest.mark.parametrize(("gain", "quality", "trusted"), [(1.5, "clipping", True), (12, "saturated", False)])
def test_clipping_is_seen(gain, quality, trusted):
    samples = simulate([("running", 6)])
    assert {w.quality for w in cut(samples)} == {"ok"}
    samples.values[:, :3] = np.clip(samples.values[:, :3] * gain, -2 * GRAVITY_MPS2, 2 * GRAVITY_MPS2)
    assert {(w.quality, w.trusted) for w in cut(samples)} == {(quality, trusted)}


def test_time_that_stands_still_cannot_fill_the_memory():
    block = Samples.of(np.zeros(400_000), np.ones((400_000, 6)))
    with pytest.raises(EdgeHarError, match="within one window"):
        cut(block, block, block)


@pytest.mark.parametrize("hop_samples", [10, 64, 100])
@pytest.mark.parametrize("channels", [("emg",), ("emg", "az", "ax", "ay")])
def test_any_channels_and_any_hop_give_the_samples_themselves(channels, hop_samples):
    samples = Samples.of(
        np.arange(600) / 25, np.random.default_rng(0).normal(size=(600, len(channels))), channels
    )
    windower = Windower(channels, 25, 64, hop_samples)
    windows = windower.push(samples[:333]) + windower.push(samples[333:])
    assert len(windows) == (600 - 68) // hop_samples + 1
    for number, window in enumerate(windows):
        assert window.values == pytest.approx(samples.values[number * hop_samples :][:64], abs=1e-4)
