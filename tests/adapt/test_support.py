import numpy as np

from edge_har.adapt.settings import Settings
from edge_har.adapt.support import PROTOTYPES, SupportSet

FLAT, STAIRS = np.eye(16, dtype=np.float32)[:2] * 1.5


def show(support, point, probabilities, windows=1, learn=True):
    log_probabilities = np.log(np.array(probabilities, np.float32))
    return [int(support.consult(point, log_probabilities, learn).argmax()) for _ in range(windows)][-1]


def fresh():
    return SupportSet(16, [None] * 3, Settings())


def test_similar_windows_outvote_an_odd_one():
    support = fresh()
    show(support, FLAT, [0.9, 0.09, 0.01], 10)
    assert show(support, FLAT, [0.2, 0.79, 0.01]) == 0
    assert show(support, STAIRS, [0.2, 0.79, 0.01]) == 1


def test_a_misread_gait_gives_the_class_up_once_the_real_one_is_seen():
    support = fresh()
    assert show(support, FLAT, [0.3, 0.69, 0.01], 30) == 1
    assert show(support, STAIRS, [0.02, 0.97, 0.01], 20) == 1
    assert show(support, FLAT, [0.3, 0.69, 0.01]) == 0


def test_two_clear_ways_of_doing_one_thing_both_keep_the_class():
    support = fresh()
    show(support, STAIRS, [0.98, 0.01, 0.01], 100)
    assert show(support, FLAT, [0.85, 0.14, 0.01], 100) == 0


def test_a_flood_of_one_off_movements_does_not_wash_out_a_gait():
    support, rng = fresh(), np.random.default_rng(0)
    show(support, FLAT, [0.9, 0.09, 0.01], 100)
    for point in rng.normal(0, 3, (20 * PROTOTYPES, 16)).astype(np.float32):
        show(support, point, [0.01, 0.01, 0.98])
    assert show(support, FLAT, [0.2, 0.79, 0.01], learn=False) == 0
