"""Random live faults on a pseudo-terminal: `t` and `time` stay true, or the state says why not."""

import os

import numpy as np
import pytest

from edge_har.sensors.simulator import simulate
from tests.sensors.faults import Faulty

SEEDS = int(os.environ.get("EDGE_HAR_FAULT_SEEDS", 40))
SECONDS = 60
MOTIONS = {rate_hz: simulate([("walking", SECONDS)], rate_hz) for rate_hz in (20, 50, 100)}


def with_random_faults(wire, rng):
    unit = rng.choice(["ms", "us", None])
    sensor, at_s, story = Faulty(wire, MOTIONS[rng.choice(list(MOTIONS))], unit), rng.uniform(4, 8), [unit]
    faults = {
        "drop_out": lambda s: (s,),
        "stall": lambda s: (s,),
        "burst": lambda s: (3 * s, s / 2),
        "reboot": lambda s: (s,),
        "replug": lambda s: (s + 0.5, rng.choice(["ms", "us"])),
        "step_board": lambda s: (rng.choice([3 * 86400, -60, 2, -3600]),),
        "jump_clock": lambda s: (rng.choice([3 * 3600, 40, 2, -4]),),
        "pace_clock": lambda s: (rng.choice([0, 0, 0.5, 0.8, 1.01, 1.25, 2]), rng.choice([s, np.inf])),
    }
    while at_s < SECONDS - 25:
        name, seconds = rng.choice(list(faults)), np.exp(rng.uniform(np.log(0.4), np.log(6)))
        arguments = faults[name](seconds)
        getattr(sensor, name)(at_s, *arguments)
        story.append(f"{name}{np.round(at_s, 1), *arguments}")
        at_s += seconds * (3.5 if name == "burst" else 1) + rng.uniform(2, 8)
    return sensor, story


@pytest.mark.parametrize("seed", range(SEEDS))
def test_times_stay_true(wire, seed):
    sensor, story = with_random_faults(wire, np.random.default_rng(seed))
    heard = sensor.play()
    assert (np.diff(heard.samples.t_s) > 0).all(), story
    assert sensor.leads_s.max() < 0.7, story
    assert np.abs(sensor.time_errors_s).max() < 1, story
    assert np.abs(sensor.t_errors_s).max() < 1 or any("its clock" in s.detail for s in heard.statuses), story
    assert sensor.kept_share > 0.95, story
    assert heard.states[-1] == "ok", story
