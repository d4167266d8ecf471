"""Files that could be misread in silence: each is read rightly, or refused with the cause."""

import gzip
import json
import re
import stat
import zipfile
from collections import Counter
from datetime import datetime

import numpy as np
import pytest

from edge_har.cli.main import main
from edge_har.errors import EdgeHarError
from edge_har.events import Status
from edge_har.recogniser import Recogniser
from edge_har.recording import RecordingWriter
from edge_har.sensors import open_file
from edge_har.sensors.formats import make_decoder
from edge_har.sensors.formats.detection import Detector
from edge_har.sensors.overrides import Overrides
from edge_har.sensors.simulator import simulate
from edge_har.sensors.survey import survey
from edge_har.signal.samples import ACC, GRAVITY_MPS2, GYRO, Samples
from tests.sensors.layouts import hapt_trials, random_layout, verdict
from tests.sensors.test_files import (
    DPS,
    RAD,
    SI,
    UNIX_S,
    WALK,
    G,
    assert_is_walk,
    blocks,
    sensor_logger,
    table,
)
from tests.sensors.wire import rows

STILL = simulate([("still", 6)])
PULL = WALK.values[:, :3].mean(axis=0)
OTHER = Samples.of(WALK.t_s, WALK.values[::-1, [2, 0, 1, 5, 3, 4]])  # a second sensor's motion
NS = "170000000{ms:04}000000"
ACTILIFE = """------------ Data File Created By ActiGraph GT3X+ ActiLife v6.13.3 date format {} at 50 Hz  Filter Normal -----------
Serial Number: NEO1F00000001
Start Time 10:00:00
Start Date {}
Epoch Period (hh:mm:ss) 00:00:00
Download Time 11:00:00
Current Battery Voltage: 4.19     Mode = 12
--------------------------------------------------
"""  # noqa: E501
AXES = "Accelerometer X,Accelerometer Y,Accelerometer Z"


@pytest.fixture
def save(tmp_path):
    def save(text, name="data.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def read(path, **hints):
    return Samples.join(blocks(path, **hints))


def columns(*parts, pattern="%.4f"):
    return "".join(",".join(pattern % value for value in row) + "\n" for row in np.column_stack(parts))


def in_turn(first, second, turn=1):
    a, b = first.splitlines(True), second.splitlines(True)
    return "".join("".join(a[i : i + turn] + b[i : i + turn]) for i in range(0, len(a), turn))


def vectors(values):
    return [dict(zip("xyz", row, strict=True)) for row in values.astype(float).round(4).tolist()]


def movesense():
    """With one batch more than the walk: only the next batch's time shows how long a batch took."""
    motion = Samples.join([WALK, WALK[:4]])
    return [
        {
            "ArrayAcc": vectors(motion.values[i : i + 4, :3]),
            "ArrayGyro": vectors(np.degrees(motion.values[i : i + 4, 3:])),
            "Timestamp": i * 20 + 7000,
        }
        for i in range(0, len(motion), 4)
    ]


def push_batches(device="phone"):
    """Sensor Logger's messages: a second each, with gravity apart and every sensor's own times."""
    parts = {
        "accelerometer": WALK.values[:, :3] - PULL,
        "gyroscope": WALK.values[:, 3:],
        "gravity": np.tile(PULL, (len(WALK), 1)),
        "magnetometer": np.tile(PULL * 4, (len(WALK), 1)),
    }
    for start in range(0, len(WALK), 50):
        payload = [
            {"name": name, "time": UNIX_S * 10**9 + (start + i) * 20_000_000, "values": vector, "accuracy": 3}
            for name, values in parts.items()
            for i, vector in enumerate(vectors(values[start : start + 50]))
        ]
        yield (
            json.dumps({"messageId": start, "sessionId": "s", "deviceId": device, "payload": payload}) + "\n"
        )


def named(prefix, suffix=""):
    return ",".join(
        f"{prefix}{axis}{suffix}" for axis in ("XYZ" if prefix[-1] not in "._" or suffix else "xyz")
    )


APART = Samples.of(WALK.t_s, np.hstack((WALK.values[:, :3] - PULL, WALK.values[:, 3:])))
MIRRORED, MIRRORED_APART = (Samples.of(m.t_s, m.values * np.repeat([-1, 1], 3)) for m in (WALK, APART))
ROS = f"{named('field.angular_velocity.')},{named('field.linear_acceleration.')}"
WITH_GYRO = {
    "ROS": table(
        f"%time,field.header.seq,field.header.stamp,field.header.frame_id,{named('field.orientation.')},{ROS}",
        f"{NS},{{n}},{NS},imu,0.0,0.0,0.0,{RAD},{SI}",
    ),
    "ROS, seconds and nanoseconds": table(
        f"header.stamp.sec,header.stamp.nanosec,{ROS}", f"170000000{{sec}},{{milli}}000000,{RAD},{SI}"
    ),
    "Shimmer": table(
        f'"sep=,"\nS_01_Timestamp_Unix_CAL,'
        f"{named('S_01_Accel_LN_', '_CAL')},{named('S_01_Accel_WR_', '_CAL')},"
        f"{named('S_01_Gyro_', '_CAL')},\nms,{'m/(s^2),' * 6}{'deg/s,' * 3}",
        f"170000000{{ms:04}},{SI},{SI},{DPS},",
    ),
    "OpenLog, with date and time in one cell": table(
        "rtcDate,rtcTime,aX,aY,aZ,gX,gY,gZ,output_Hz,",
        f"2023-11-14T22:13:2{{sec}}.{{milli:03}},{{g[0]:.6f}}e3,{{g[1]:.6f}}e3,{{g[2]:.6f}}e3,{DPS},50.00,",
    ),
    "a watch, with gravity apart": table(
        f"time,seconds_elapsed,{named('rotationRate')},{named('gravity')},{named('acceleration')}",
        f"{NS},{{s}},{RAD},{','.join(f'{-value:.5f}' for value in PULL / GRAVITY_MPS2)},{G}",
        MIRRORED_APART,
    ),
    "gravity beside the total": table(
        f"t,{named('gravity_')},ax,ay,az,gx,gy,gz", f"{{s}},{','.join(map(str, PULL))},{SI},{RAD}"
    ),
    "iOS, with two gyros": table(
        "",
        '{{"accelerometerAccelerationX": "{g[0]}", "accelerometerAccelerationY": "{g[1]}", '
        '"accelerometerAccelerationZ": "{g[2]}", "accelerometerTimestamp_sinceReboot": "90{s:.3f}", '
        '"gyroRotationX": "{w[0]}", "gyroRotationY": "{w[1]}", "gyroRotationZ": "{w[2]}", '
        '"motionRotationRateX": "{w[0]}", "motionRotationRateY": "{w[1]}", "motionRotationRateZ": "{w[2]}"}}',
        MIRRORED,
    ),
    "a stated unit": table("# Gyroscope unit: deg/s\nt,x,y,z,gx,gy,gz", f"{{s}},{SI},{DPS}"),
    "Movesense": json.dumps({"Meas": {"IMU6": movesense()}}),
    "Movesense, indented": json.dumps({"Meas": {"IMU6": movesense()}}, indent=2),
    "Movesense, a message a line": "".join(json.dumps({"Body": batch}) + "\n" for batch in movesense()),
    "Movesense, cut short": json.dumps({"Meas": {"IMU6": movesense()}})[:-3],
    "Sensor Logger's messages": "".join(push_batches()),
}
WITHOUT_GYRO = {
    "an id first, and the time before a label": table("", f"2,{SI},{DPS},0.53,0.74,1.2{{sec}},39{{ms:04}},1"),
    "a fractional time far along": table("", f"2,{SI},{DPS},0.71,0.62,1.0{{sec}},1{{ms:04}}.7,1"),
    "a process id of 1 g in counts": table("", f"16384,{{ms}},{G}"),
    "a host's clock in bursts, then the board's": table("", f"158863562794{{sec}}, {{ms}}, {SI}"),
    "seconds, then their milliseconds": table("", f"170000000{{sec}},{{milli}},{SI}"),
    "unsigned counts": "ms,ax,ay,az\n"
    + columns(WALK.t_s * 1000, np.rint(WALK.values[:, :3] * 8192 / GRAVITY_MPS2) % 2**16, pattern="%.0f"),
    "names in the wrong order": table("ms,ax,ay,az,gx,gy,gz", f"{{ms}},{DPS},{SI}"),
    "seconds under a heading of milliseconds": table("Time (ms),x,y,z", f"{{s}},{SI}"),
    "a time in another language": table("tijd,acc_x,acc_y,acc_z", f"{{ms}},{SI}"),
    "thousands": re.sub(r"(?m)^(\d)(\d{3}),", r'"\1,\2",', table("ms,x,y,z", f"{{ms}},{SI}")),
    "a padded title": table("Sample rate: 50 Hz,,\n-----,,\nx,y,z", G),
    "a row for each kind": table("time,sensor,x,y,z", f"{{s}},GYR,{RAD}\n{{s}},ACC,{SI}"),
    "numbered names": table("time,col1,col2,col3", f"{{s}},{SI}"),
    "one sensor with a name": table("t,wrist_ax,wrist_ay,wrist_az", f"{{s}},{G}"),
    "a stated rate": table("Sampling rate (Hz): 50\nx,y,z", G),
    "JSON by column": json.dumps({"rate_hz": 50, **dict(zip(ACC, WALK.values.T.tolist(), strict=False))}),
    "a rate in passing": table("Recorded at the hip (50Hz)\nFilter: 20 Hz\nx,y,z", G),
    "JSON rows": json.dumps({"interval_ms": 20, "values": WALK.values[:, :3].tolist()}),
    "a JSON list": json.dumps(
        [{"t": i * 20, **v} for i, v in enumerate(vectors(WALK.values[:, :3]))], indent=1
    ),
}


@pytest.mark.parametrize("form", WITH_GYRO)
def test_forms_that_settle_the_gyro(save, form):
    assert_is_walk(read(save(WITH_GYRO[form]))[: len(WALK)], ACC + GYRO)


@pytest.mark.parametrize("form", WITHOUT_GYRO)
def test_forms_that_do_not(save, form):
    assert_is_walk(read(save(WITHOUT_GYRO[form])), ACC)


def test_of_2000_random_layouts_of_real_motion_none_is_misread(reference, tmp_path):
    trials = list(hapt_trials(reference("data/hapt"), range(2, 16, 2)))
    layouts = (
        random_layout(trials[seed % len(trials)], np.random.default_rng([1, seed])) for seed in range(2000)
    )
    verdicts = Counter(verdict(layout, tmp_path / "layout.csv") for layout in layouts)
    assert set(verdicts) <= {"read", "refused"}
    assert verdicts["read"] >= 1900


def test_unsigned_counts_of_ten_bits_are_wrapped(save):
    counts = np.rint(WALK.values[:, :3] * 256 / GRAVITY_MPS2) % 1024
    samples = read(save("ms,x,y,z\n" + columns(WALK.t_s * 1000, counts, pattern="%.0f")))
    np.testing.assert_allclose(samples.values, WALK.columns(ACC), atol=0.03)


def test_a_gz_is_read_and_a_cut_one_is_refused(save):
    packed = gzip.compress(WITH_GYRO["ROS"].encode())
    assert_is_walk(read(save(packed, "imu.csv.gz")), ACC + GYRO)
    with pytest.raises(EdgeHarError, match="cut short"):
        read(save(packed[:-200], "imu.csv.gz"))


def test_a_damaged_part_of_an_export_is_not_passed_over(save, tmp_path):
    save(table("t,x,y,z", "{s}," + SI), "Accelerometer.csv")
    gyro = save(gzip.compress(table("t,x,y,z", "{s}," + RAD).encode())[:-200], "Gyroscope.csv.gz")
    with pytest.raises(EdgeHarError, match=r"Gyroscope\.csv\.gz: It is damaged"):
        read(tmp_path)
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.write(gyro, gyro.name)
    content = bytearray((tmp_path / "export.zip").read_bytes())
    content[-4] += 1  # the directory's offset
    with pytest.raises(EdgeHarError, match="zip cannot be read"):
        read(save(bytes(content), "export.zip"))


def test_a_json_document_too_long_to_hold_is_streamed(save, monkeypatch):
    monkeypatch.setattr("edge_har.sensors.formats.text.batches._FILE_CHARS", 5000)
    assert_is_walk(read(save(WITH_GYRO["Movesense"], "log.json"))[: len(WALK)], ACC + GYRO)


def test_sensors_listed_one_after_another_are_joined_whole_or_refused(save, monkeypatch):
    items = [item for batch in push_batches() for item in json.loads(batch)["payload"]]
    path = save(json.dumps(sorted(items, key=lambda item: item["name"])), "export.json")
    assert_is_walk(read(path), ACC + GYRO)
    monkeypatch.setattr("edge_har.sensors.formats.text.batches._FILE_CHARS", 60_000)
    with pytest.raises(EdgeHarError, match="too long to join"):
        read(path)


def test_sensor_loggers_messages_are_read_live(wire):
    wire.stream([batch.encode() for batch in push_batches()], 1)
    heard = wire.listen(7)
    assert heard.info.rate_hz == pytest.approx(50)
    assert_is_walk(heard.samples, ACC + GYRO)


@pytest.mark.parametrize(("order", "date"), [("M/d/yyyy", "2/3/2024"), ("dd.MM.yyyy", "03.02.2024")])
@pytest.mark.parametrize(
    ("header", "row"), [(AXES, G), ("", G), (f"Timestamp,{AXES}", "2/3/2024 10:00:0{sec}.{milli:03}," + G)]
)
def test_actilife_states_its_rate_and_start(save, order, date, header, row):
    samples = read(save(ACTILIFE.format(order, date) + table(header, row)))
    assert_is_walk(samples, ACC)
    assert samples.epoch_s == datetime(2024, 2, 3, 10).timestamp()


@pytest.mark.parametrize("asleep", ["0,0,0\n", "1.018,-0.121,0.094\n"])
def test_a_logger_that_sleeps_gives_no_motion_meanwhile(save, asleep):
    walking = table("", G, simulate([("walking", 12)]))
    path = save(f"{ACTILIFE.format('M/d/yyyy', '1/15/2024')}{AXES}\n{walking}{asleep * 3000}{walking}")
    recogniser = Recogniser()
    labels = {p.t_s: p.label for block in blocks(path) for p in recogniser.push(block)}
    assert {label for t_s, label in labels.items() if 20 < t_s < 72} <= (
        {"still"} if "1" in asleep else set()
    )
    assert (min(labels) < 3, max(labels) > 83) == (True, True)


@pytest.mark.parametrize("start", [f"{UNIX_S}.000000", "2023-11-14 22:13:20"])
def test_empatica_states_its_start_rate_and_scale(save, tmp_path, start):
    counts = columns(WALK.values[:, :3] * 64 / GRAVITY_MPS2, pattern="%.0f")
    save(f"{start}, {start}, {start}\n50.000000, 50.000000, 50.000000\n{counts}", "ACC.csv")
    save(f"{start}\n4.000000\n" + "31.5\n" * 24, "TEMP.csv")
    samples = read(tmp_path)
    assert (samples.epoch_s, samples.t_s[-1]) == (UNIX_S, pytest.approx(WALK.t_s[-1]))
    np.testing.assert_allclose(samples.values, WALK.columns(ACC), atol=0.08)


def test_a_movella_dot_at_rest_has_its_gyro_in_degrees(save):
    header = (
        f"sep=,\nOutputRate:,60Hz\n\nPacketCounter,SampleTimeFine,{named('Acc_', ' ')},{named('Gyr_', ' ')}"
    )
    samples = read(save(table(header.replace(" ", ""), f"{{n}},334{{ms:04}}000,{SI},{DPS}", STILL)))
    np.testing.assert_allclose(samples.values, STILL.values, atol=1e-3)


def test_the_metadata_says_ios_though_gravity_was_not_recorded(tmp_path):
    folder = sensor_logger(tmp_path / "export", -1, "ios,false")
    (folder / "Gravity.csv").unlink()
    raw = table("time,seconds_elapsed,z,y,x", NS + ",{s},{g[2]},{g[1]},{g[0]}", MIRRORED)
    (folder / "AccelerometerUncalibrated.csv").write_text(raw)
    assert_is_walk(read(folder), ACC + GYRO)


def two(row, first, second, header="", turn=1):
    parts = (table("", row.replace("ID", name), motion) for name, motion in ((first, OTHER), (second, WALK)))
    return f"{header}\n" + in_turn(*parts, turn)


SEVERAL = {
    "an id column": (two("{s},ID," + SI, "1", "2", "t,id,ax,ay,az"), "1", "2"),
    "an id with no name": (two("{ms},ID," + SI, "7", "8"), "7", "8"),
    "an odd name, in blocks": (two("{s},ID," + SI, "L", "R", "t,foot,ax,ay,az", 10), "L", "R"),
    "a word before each row": (
        two("ID    {ms}," + SI, "IMU 1", "IMU 2", "Unit   ms,AccX,AccY,AccZ"),
        "IMU 1",
        "IMU 2",
    ),
    "a word before each row, whose heading runs into an axis's": (
        two(f"ID    {SI},{RAD},{{ms}}", "IMU 1", "IMU 2", "Unit   AccX,AccY,AccZ,GyroX,GyroY,GyroZ,ms"),
        "IMU 1",
        "IMU 2",
    ),
    "JSON": (two('{{"device":"ID","t":{ms},"acc":[' + SI + "]}}", "left", "right"), "left", "right"),
    "two phones": (in_turn("".join(push_batches("ann")), "".join(push_batches("bo"))), "ann", "bo"),
    "a line each": (two("ID ax:{a[0]} ay:{a[1]} az:{a[2]}", "hip", "knee"), "hip", "knee"),
    "JSON lists": (
        json.dumps(
            {
                name: [{"t": i * 20, **vector} for i, vector in enumerate(vectors(motion.values[:, :3]))]
                for name, motion in (("hip", OTHER), ("knee", WALK))
            }
        ),
        "hip",
        "knee",
    ),
    "prefixes": (
        f"t,{named('hip_accel_')},{named('left_knee_accel_')}\n"
        + columns(WALK.t_s, OTHER.values[:, :3], WALK.values[:, :3]),
        "hip",
        "left_knee",
    ),
}


@pytest.mark.parametrize("form", SEVERAL)
def test_several_sensors_are_listed_and_one_can_be_chosen(save, form):
    text, first, second = SEVERAL[form]
    path, hints = save(text), {"rate_hz": 50} if form == "a line each" else {}
    with pytest.raises(EdgeHarError, match=f"{first}, {second}. Choose one with --sensor"):
        Recogniser().push(read(path, **hints))
    assert f"{first}, {second}" in survey(open_file(path, **hints), 0).problems[0]
    np.testing.assert_allclose(read(path, sensor=second, **hints).columns(ACC), WALK.columns(ACC), atol=2e-3)
    with pytest.raises(EdgeHarError, match=second):
        read(path, sensor="elbow", **hints)


def test_a_second_sensor_far_down_a_file_is_not_read_on_or_dropped(save):
    long = simulate([("walking", 30)])
    path = save(table("t,device,ax,ay,az", "{s},a," + SI, long) + table("", "{s},b," + SI))
    with pytest.raises(EdgeHarError, match="a, b"):
        read(path)
    assert_is_walk(read(path, sensor="b"), ACC)


def test_a_folder_with_two_sensors_lets_one_be_chosen(save, tmp_path):
    for name, motion in (("left", OTHER), ("right", WALK)):
        save(table("t,ax,ay,az", "{s}," + SI, motion), f"{name}_ankle.csv")
    with pytest.raises(EdgeHarError, match=r"left_ankle\.csv, right_ankle\.csv"):
        read(tmp_path)
    assert_is_walk(read(tmp_path, sensor="right"), ACC)


TURN = np.linspace(0.6, 1.6, len(WALK))
QUATERNION = np.column_stack((np.cos(TURN / 2), 0 * TURN + 0.01, 0 * TURN + 0.02, np.sin(TURN / 2)))
SWAY = np.column_stack((0.2 * np.sin(6 * WALK.t_s), 0.2 * np.cos(5 * WALK.t_s), 1 + 0 * TURN))
SLOW = np.arange(len(WALK)) * 1.0001 + 0.11
REFUSALS = {
    "a size alone": (table("Time (seconds),strength", "{s},{a[0]}"), "three axes"),
    "two bare axes": (table("", "{ms},{a[0]},{a[1]}"), "three axes"),
    "equal axes": (table("t,ax,ay,az", "{s},{a[0]},{a[0]},{a[0]}"), "axes of acceleration are equal"),
    "no gravity, and a gyro's offset": (
        columns(WALK.t_s, APART.values[:, :3] / 98, WALK.values[:, 3:] / 9 + [0.3, -0.5, 15.8]),
        r"\(columns 2-4\) holds no gravity",
    ),
    "a dead axis": (table("t,x,y,z", "{s},{a[0]},0,{a[2]}"), "never changes"),
    "gravity apart, with no names": (
        columns(
            WALK.t_s, SWAY * GRAVITY_MPS2 / np.linalg.norm(SWAY, axis=1, keepdims=True), APART.values[:, :3]
        ),
        "gravity alone in columns 2-4",
    ),
    "one hertz": ("time,gFx,gFy,gFz\n" + columns(SLOW[:43], WALK.values[::7, :3] / 9.8), "at 1 Hz"),
    "every five seconds": ("time,x,y,z\n" + columns(SLOW[:43] * 5, WALK.values[::7, :3]), "at 0.2 Hz"),
    "1 Hz or 1 kHz, at rest": (table("", "{n}000," + SI, STILL), "--time-unit"),
    "a quaternion is no clock": (columns(WALK.values, QUATERNION, pattern="%.8f"), "no sample times"),
    "two accelerometers": (
        columns(WALK.t_s, WALK.values[:, :3], OTHER.values[:, :3]),
        "columns 2-4 or in columns 5-7.*--columns _,ax,ay,az",
    ),
    "two sensors in turn, with no id": (two("{ms}," + SI, "", ""), "several sensors in turn"),
    "an analogue sensor": (
        columns(WALK.t_s * 1000, WALK.values[:, :3] * 6.8 + 338, pattern="%.0f"),
        "offset",
    ),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refusal_names_the_cause(save, case):
    text, cause = REFUSALS[case]
    with pytest.raises(EdgeHarError, match=cause):
        Recogniser().push(read(save(text)))


def test_a_slow_start_is_reported_though_a_good_part_follows(save):
    motion = simulate([("walking", 30)])
    path = save(
        table("x,y,z,time", SI + ",{unix}", motion[:1125:9]) + table("", SI + ",{unix}", motion[1125:])
    )
    statuses = [event for event in open_file(path).events() if isinstance(event, Status)]
    assert [status.state for status in statuses] == ["unusable", "ok"]
    assert "5.6 Hz" in statuses[0].detail
    assert "give no labels" in survey(open_file(path), 0).warnings[0]


def test_a_running_leg_in_counts_is_not_taken_at_half_its_size(save):
    phase = WALK.t_s * 2 * np.pi * 1.5
    leg_g = np.column_stack((1.8 + 1.4 * np.sin(2 * phase), 3 * np.sin(phase), np.cos(phase)))
    counts = np.vstack((leg_g, STILL.columns(ACC) / GRAVITY_MPS2, STILL.columns(ACC) / GRAVITY_MPS2)) * 4096
    with open_file(save(columns(np.arange(len(counts)) * 20, counts, pattern="%.0f"))) as source:
        assert {source.info.acc_unit for _ in source} == {"4096/g"}


def test_columns_that_change_places_in_a_live_stream_are_found_again():
    motion = simulate([("walking", 40)])
    detector = Detector(Overrides())
    before = detector.feed(table("", f"{SI},{DPS}", motion[:400]).encode())
    after = detector.feed(table("", f"{DPS},{SI}", motion[400:]).encode())
    assert before[-1].layout.choices[0].columns == (1, 2, 3)
    np.testing.assert_allclose(after[-1].values[-1000:, :3], motion.values[-1000:, :3], atol=1e-3)


@pytest.mark.parametrize("is_replugged", [True, False])
def test_a_new_sketch_with_its_gyro_in_degrees_is_not_read_in_radians(wire, is_replugged):
    motion = simulate([("walking", 12)])
    wire.stream([b"AccelX,AccelY,AccelZ,GyroX,GyroY,GyroZ\n", *rows(motion, gyro_per_rad_s=1)], 50)
    if is_replugged:
        wire.at(13, wire.unplug)
        wire.at(15, wire.plug)
    wire.stream(rows(motion, 1, 57.3), 50, start_s=16)
    heard = wire.listen(28)
    later = [block for block, when_s in zip(heard.blocks, heard.arrivals_s, strict=True) if when_s > 16]
    assert heard.blocks[0].has(GYRO)
    assert not any(block.has(GYRO) for block in later)
    assert np.median(np.linalg.norm(Samples.join(later).values, axis=1)) == pytest.approx(
        np.median(np.linalg.norm(motion.columns(ACC), axis=1)), abs=0.2
    )


def test_probe_shows_the_columns_and_why(save, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    path = str(save(WITHOUT_GYRO["an id first, and the time before a label"]))
    assert main(["probe", "--file", path]) == 0
    assert "acceleration: columns 2-4 (it holds gravity" in capsys.readouterr().out
    main(["probe", "--file", path, "--json"])
    chosen = {choice["role"]: choice["columns"] for choice in json.loads(capsys.readouterr().out)["columns"]}
    assert chosen == {"acceleration": [2, 3, 4], "rotation": [5, 6, 7], "time": [11]}


def test_a_file_name_cannot_steer_the_terminal(save, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    for command, text in (("run", ""), ("probe", ""), ("probe", WITH_GYRO["ROS"]), ("run", WITH_GYRO["ROS"])):
        main([command, "--file", str(save(text, "\x1b]0;title\x07.csv"))])
        assert "\x1b" not in "".join(capsys.readouterr())


@pytest.mark.parametrize("flag", ["--file", "--device"])
def test_a_second_source_is_refused(capsys, monkeypatch, flag):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(SystemExit):
        main(["run", flag, "a", flag, "b"])
    assert f"{flag} is given twice" in capsys.readouterr().err


def test_a_recording_is_private(tmp_path):
    writer = RecordingWriter(tmp_path / "r.csv")
    writer.write(WALK, "", has_gyro=True)
    writer.close()
    assert stat.S_IMODE((tmp_path / "r.csv").stat().st_mode) == 0o600


@pytest.mark.parametrize("blank", ["", " ", "\x0c", "\x1c"])
def test_a_blank_line_is_no_heading_for_named_sensors(blank):
    decoder = make_decoder("text")
    rows = [f"IMU {n % 2 + 1}    {n % 7},{n % 5},{16384 + n % 3},1,2,3" for n in range(200)]
    decoder.feed("\n".join(["Ready", *rows[:5], blank, *rows[5:], ""]).encode())
    decoder.finish()
    assert decoder.frames >= len(rows) / 2
