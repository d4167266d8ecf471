import numpy as np
import pytest

from edge_har.analysers.moves.sets import Sets
from edge_har.teaching.cycles import RATE_HZ, Match

WALK, STEP_UPS = np.eye(2, dtype=np.float32)
UP = np.float32([0, 0, 1])
LABEL_LAG = 2  # repetitions


@pytest.mark.parametrize(("before", "after"), [(0, 0), (30, 0), (0, 30), (30, 30)])
def test_a_walk_does_not_join_the_set_beside_it(before, after):
    """A stride is a fair match for a brisk exercise, and a perfect one for the stride before it."""
    is_walking = [True] * before + [False] * 20 + [True] * after
    sets, found, second = Sets(), [], round(RATE_HZ)
    for n, walks in enumerate(is_walking):
        form = STEP_UPS + 0.8 * WALK * walks
        match = Match(0, n * second, (n + 1) * second, 0.6 if walks else 0.9, form / np.hypot(*form), UP, 1)
        is_gait = is_walking[max(n - LABEL_LAG, 0)]
        found += sets.add(match, "step-up", not is_gait, is_gait)
    counts = [one.chain.repetitions for one in found + sets.end(100 * second) if one.has_ended]
    assert counts == pytest.approx([20 + LABEL_LAG * bool(after)], abs=1)
