"""A phone sends a second at a time, so one lost or foreign message is a large piece of the stream."""

from dataclasses import replace

import numpy as np
import pytest

from edge_har.analysers import analyse
from edge_har.analysers.activity import Activity
from edge_har.analysers.steps import Steps
from edge_har.events import Prediction
from edge_har.fusion.recogniser import BodyRecogniser
from edge_har.moves import ExerciseSet
from edge_har.recogniser import Recogniser
from edge_har.sensors import open_sensor
from edge_har.sensors.simulator import simulate
from edge_har.session.lesson import LiveLesson
from edge_har.session.loop import Session
from edge_har.signal.samples import ACC, GYRO, Samples
from tests.cli.commands import edge_har
from tests.outputs.mqtt.test_broker import secure  # noqa: F401
from tests.sensors.wireless.stand_ins import Http, Mqtt, in_batches, sensor_logger
from tests.sensors.wireless.test_contract import WALK, assert_is_part_of, joined, labels, real_motion


def without(samples, *seconds, is_lossy=True):
    kept = ~np.isin(np.floor(samples.t_s + 1e-6), seconds)
    return Samples(samples.t_s[kept], samples.values[kept], samples.channels, is_lossy=is_lossy)


def push(air, phone, motion, lost=(), device="phone", start_s=0.2):
    messages = in_batches(motion, 50, lambda part: sensor_logger(part, device))
    times_s, kept = zip(*(one for n, one in enumerate(messages) if n not in lost), strict=True)
    air.send([lambda one=one: phone.send(one) for one in kept], np.add(times_s, start_s))


def test_labels_go_on_through_lost_messages(stand_in, air, reference):
    phone, (motion, _) = stand_in(Http), real_motion(reference("data/hapt"))
    air.at(0, phone.arrive)
    push(air, phone, motion, lost=(6, 15, 26, 35))
    heard = air.listen(41, phone.device)
    got, clean = labels(heard.blocks), labels([motion])
    assert got.keys() == clean.keys()
    assert np.mean([got[end] == clean[end] for end in clean]) >= 0.95
    assert "no_data" not in heard.states
    assert heard.info.lost_samples == 200


def test_a_lost_message_does_not_split_a_set(stand_in, air):
    phone, recogniser = stand_in(Http), Recogniser()
    recogniser.teach("squat", simulate([("squatting", 15)]))
    air.at(0, phone.arrive)
    push(air, phone, simulate([("still", 12), ("squatting", 20), ("still", 12)]), lost=(21,))
    with Session(open_sensor(phone.device, clock=air), recogniser) as session:
        found = next(one for one in session if isinstance(one, ExerciseSet) or air.now_s > 50)
    assert found.repetitions in (7, 8)


def test_a_window_over_a_hole_has_only_measured_samples_and_teaches_nothing():
    windower = Recogniser().model.manifest.windower()
    ramp = np.arange(600, dtype=np.float32)
    samples = Samples.of(ramp / 50, np.column_stack((ramp / 100, np.sin(ramp), 9 + np.cos(ramp))))
    windows = windower.push(without(samples, 6))
    np.testing.assert_allclose(np.diff([one.t_s for one in windows]), 1)
    for one in windows:
        rows = one.values[:, 0] * 100
        assert np.count_nonzero((rows > 303) & (rows < 346)) <= 2  # the filter blends the seam
        assert rows.max() <= one.t_s * 50
        assert one.trusted == (not 6 < one.t_s < 9.6)


@pytest.mark.parametrize("size", [1, 7, 50, 333])
def test_how_a_lossy_stream_is_cut_changes_no_window(size):
    manifest, samples = Recogniser().model.manifest, without(WALK[:1000], 1, 6, 8, 14)
    whole, windower = manifest.windower().push(samples), manifest.windower()
    cut = [one for at in range(0, len(samples), size) for one in windower.push(samples[at : at + size])]
    assert [(one.t_s, one.quality) for one in cut] == [(one.t_s, one.quality) for one in whole]
    np.testing.assert_allclose([one.values for one in cut], [one.values for one in whole], atol=1e-4)


@pytest.mark.parametrize(("lost", "is_lossy"), [((6,), False), ((6, 7), True)])
def test_no_window_spans_a_cable_s_gap_or_a_long_one(lost, is_lossy):
    times_s = [one.t_s for one in Recogniser().push(without(WALK[:700], *lost, is_lossy=is_lossy))]
    assert times_s[-1] > 11
    assert not any(6 < t_s < lost[-1] + 3.5 for t_s in times_s)


def test_no_step_is_made_up_for_a_hole():
    def steps(samples):
        recogniser = Recogniser()
        events = analyse([Activity(recogniser), Steps(recogniser.model.manifest)], samples, [])
        return [one for one in events if isinstance(one, Prediction)][-1].measures["steps"]

    walk = simulate([("walking", 30)])
    assert 3 <= steps(walk) - steps(without(walk, 8, 15, 22)) <= 9


def test_a_body_s_sensor_keeps_its_say_through_a_hole():
    values = np.hstack((WALK.values[:700], WALK.values[:700]))
    values[300:350, :6] = np.nan
    channels = [f"{name}_{axis}" for name in ("thigh", "wrist") for axis in ACC + GYRO]
    found = BodyRecogniser().push(replace(Samples.of(WALK.t_s[:700], values, channels), is_lossy=True))
    assert [len(one.views) for one in found] == [2] * 12


def test_a_lesson_survives_one_lost_message():
    lesson, samples = LiveLesson("stroll", 10, 0, lambda *_: "Learnt"), without(WALK[:700], 5)
    for start in range(0, len(samples), 50):
        lesson.push(samples[start : start + 50])
    assert lesson.progress.phase == "done"


@pytest.mark.parametrize("kind", [Http, Mqtt])
def test_a_second_phone_on_the_same_topic_or_address_is_named_and_never_read(kind, stand_in, air):
    phones = stand_in(kind)
    air.at(0, phones.arrive)
    push(air, phones, WALK[:600], device="ann", start_s=2)
    push(air, phones, simulate([("running", 14)]), device="bob", start_s=6.3)
    heard = air.listen(22, phones.device)
    assert_is_part_of(joined(heard), WALK, least=600)
    assert "ignoring another sender, bob at " in heard.said("no_data")
    assert "Only this machine" not in heard.said("no_data")


def test_a_message_s_number_is_no_channel(stand_in, air):
    phone = stand_in(Http)
    air.at(0, phone.arrive)
    push(air, phone, WALK[:300])
    assert air.listen(7, phone.device).blocks[-1].channels == ACC + GYRO


@pytest.mark.parametrize("command", ["probe", "record --out r.csv", "teach rowing"])
def test_every_command_takes_a_broker_s_password_and_certificates(command, secure, monkeypatch):  # noqa: F811
    _, port, folder = secure
    monkeypatch.chdir(folder)
    (wrong := folder / "wrong").write_text("wrong horse")
    wrong.chmod(0o600)
    flags = f"--device mqtts://ada@localhost:{port}/imu --mqtt-ca-file localhost.pem"
    flags += " --mqtt-cert-file board.pem --mqtt-key-file board.key --mqtt-password-file"
    assert "refused the login" in edge_har(*f"{command} {flags} wrong".split()).stderr
    assert "absent" in edge_har(*f"{command} {flags} absent".split()).stderr
