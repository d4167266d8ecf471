"""Made-up predictions for the outputs to take."""

from edge_har.analysers import analyse
from edge_har.analysers.bouts import Bouts
from edge_har.events import Prediction, Status
from edge_har.signal.samples import NO_SAMPLES

NOON_S = 1_798_891_200.0  # 2027-01-02T12:00:00Z
LABELS = ("still", "walking", "running")
AWKWARD = '<b>a/#+</b> "\\'


def prediction(t_s, label, confidence=0.9, epoch_s=NOON_S):
    probabilities = dict.fromkeys(LABELS, 0.0) | {label: confidence}
    return Prediction(t_s, None if epoch_s is None else epoch_s + t_s, label, confidence, probabilities)


def status(t_s, state):
    return Status(t_s, NOON_S + t_s, state, f"The sensor is {state}.")


def one_a_second(*bouts, start_s=0, epoch_s=NOON_S):
    """Predictions for each (label, seconds) in turn."""
    labels = [label for label, seconds in bouts for _ in range(seconds)]
    return [prediction(t_s, label, epoch_s=epoch_s) for t_s, label in enumerate(labels, start_s)]


def flickering(count, start_s=0):
    """Predictions that are each a change of activity."""
    return [prediction(t_s, LABELS[t_s % 3]) for t_s in range(start_s, start_s + count)]


def emit_all(output, events):
    """As a run would: with the bouts that these events make, which go on from one call to the next."""
    bouts = vars(output).setdefault("bouts_of_test", Bouts())
    for event in events:
        for each in analyse([bouts], NO_SAMPLES, [event]):
            output.emit(each)
