"""Several sensors on pseudo-terminals, in simulated time."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.streams import EPOCH_S, Sender, Streams
from edge_har import EdgeHarError, Samples
from edge_har.fusion.recogniser import BodyRecogniser
from edge_har.sensors.links.serial import SerialLink
from edge_har.signal.samples import ACC, GYRO
from tests.body.wearer import labels_between, model_for, predictions, said, sensors, without


def telling_the_time(rate_hz):
    still = sensors("one", plan=[("still", 90)], rate_hz=rate_hz)["one"]
    return replace(still, values=np.column_stack((still.values, still.t_s)), channels=(*ACC, *GYRO, "true"))


def test_clocks_that_start_apart_and_drift_are_aligned():
    senders = {
        "fast": Sender(telling_the_time(100), 0.0, 0.01, delay_s=0.03),
        "slow": Sender(telling_the_time(25), 3.3, -0.01, delay_s=0.03),
        "phone": Sender(telling_the_time(50), 1.7, 0.01, delay_s=0.03, burst_s=1.0),
    }
    with Streams(senders) as streams:
        blocks = [block for block in streams.samples() if block.t_s[0] > 25]
    joined = Samples.join(blocks)
    np.testing.assert_allclose(np.diff(joined.t_s), 0.01, atol=2e-4)
    true_s = joined.columns([f"{name}_true" for name in senders])
    assert joined.t_s[-1] > 85
    assert np.ptp(true_s, axis=1).max() < 0.1  # left alone, they would end 1.8 s apart
    assert np.abs(true_s[:, 0] - (joined.t_s + joined.epoch_s - EPOCH_S)).max() < 0.1


def test_labels_and_steps_go_on_while_the_leading_sensor_is_away():
    each = sensors("thigh", "wrist")
    with Streams({"wrist": Sender(each["wrist"])}) as streams:
        alone = predictions(streams.run(BodyRecogniser()))
    senders = {
        "wrist": Sender(each["wrist"], drift=0.01),
        "thigh": Sender(without(each["thigh"], 20, 30), 1.4),
    }
    with Streams(senders) as streams:
        events = list(streams.run(BodyRecogniser()))
    labels = predictions(events)
    np.testing.assert_allclose(np.diff([one.t_s for one in labels]), 1.0, atol=1e-3)
    assert labels_between(events, 16, 36) == {"walking"}
    leads = [(one.placement, *one.as_record()["sensors"]) for one in labels if round(one.t_s) in (18, 26, 42)]
    assert leads == [("thigh", "thigh", "wrist"), ("wrist", "wrist"), ("thigh", "thigh", "wrist")]
    assert labels[-1].measures["steps"] == pytest.approx(alone[-1].measures["steps"], abs=5)
    assert "thigh gives no samples. The labels come from wrist" in said(events)
    assert {event.state for event in events if event.type == "status" and 3 < event.t_s < 55} == {"ok"}


def test_a_model_that_needs_all_names_the_missing_one_and_resumes():
    each = sensors("wrist", "ankle")
    model = model_for(tuple(f"{name}_{axis}" for name in each for axis in ACC + GYRO))
    with Streams(
        {"wrist": Sender(each["wrist"]), "ankle": Sender(without(each["ankle"], 20, 32), 9)}
    ) as streams:
        events = list(streams.run(BodyRecogniser(model, adapt="off")))
    faults = [e for e in events if e.type == "status" and e.state == "no_data" and e.t_s < 50]
    assert [fault.detail for fault in faults] == [
        "The model needs every sensor, and no samples come from ankle."
    ] * 2
    assert not labels_between(events, 21, 34)
    assert labels_between(events, 40, 50)
    assert "steps" in predictions(events)[-1].measures
    with Streams({"wrist": Sender(each["wrist"])}) as streams, pytest.raises(EdgeHarError) as error:
        list(streams.run(BodyRecogniser(model, adapt="off")))
    assert "needs the sensor ankle" in str(error.value)


def test_a_sensor_that_is_slow_to_dial_holds_up_no_other(monkeypatch, tmp_path):
    has_ended, tries, open_link = threading.Event(), [], SerialLink.open

    def open_slowly(link):
        if link.device.endswith("gone") and tries:
            assert has_ended.wait(60)
        tries.extend([link] if link.device.endswith("gone") else [])
        open_link(link)

    monkeypatch.setattr(SerialLink, "open", open_slowly)
    with Streams({"wrist": Sender(sensors("wrist", plan=[("walking", 10)])["wrist"])}) as streams:
        joined = Samples.join(streams.samples(ankle=tmp_path / "gone"))
    assert len(tries) == 1
    has_ended.set()
    assert len(joined) > 480
    assert np.isnan(joined.columns(["ankle_ax"])).all()
