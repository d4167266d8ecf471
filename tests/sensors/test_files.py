"""Files as devices, apps and spreadsheets write them."""

import json
import re
import tracemalloc
import zipfile
from dataclasses import asdict, replace
from itertools import count, pairwise

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from edge_har.errors import EdgeHarError
from edge_har.sensors import open_file
from edge_har.sensors.formats.detection import Detector
from edge_har.sensors.formats.text.bulk import NUMBER, TEXT, parse_rows
from edge_har.sensors.interpreter import Interpreter
from edge_har.sensors.overrides import Overrides
from edge_har.sensors.simulator import simulate
from edge_har.sensors.survey import survey
from edge_har.signal.samples import ACC, GRAVITY_MPS2, GYRO, Samples
from tests.sensors.formats.encoders import ENCODERS
from tests.sensors.wire import tilting

WALK = simulate([("walking", 6)])
UNIX_S = 1_700_000_000
HEADER = "t,ax,ay,az,gx,gy,gz"
ROW = "{unix:.2f},{a[0]:.4f},{a[1]:.4f},{a[2]:.4f},{w[0]:.4f},{w[1]:.4f},{w[2]:.4f}"
G, DPS = "{g[0]:.5f},{g[1]:.5f},{g[2]:.5f}", "{d[0]:.3f},{d[1]:.3f},{d[2]:.3f}"
SI, RAD = "{a[0]:.4f},{a[1]:.4f},{a[2]:.4f}", "{w[0]:.4f},{w[1]:.4f},{w[2]:.4f}"


def table(header, row, samples=WALK):
    lines = [header] if header else []
    for n, (s, values) in enumerate(zip(samples.t_s.tolist(), samples.values.astype(float), strict=True)):
        a, w, ms = values[:3], values[3:], round(s * 1000)
        times = {"n": n, "s": s, "ms": ms, "unix": UNIX_S + s, "sec": ms // 1000, "milli": ms % 1000}
        lines.append(row.format(a=a, w=w, g=a / GRAVITY_MPS2, d=np.degrees(w), **times))
    return "\n".join(lines) + "\n"


def blocks(path, **hints):
    with open_file(path, **hints) as source:
        return list(source)


@pytest.fixture
def read(tmp_path):
    def read(text, name="data.csv", **hints):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Samples.join(blocks(tmp_path / name, **hints))

    return read


def assert_is_walk(samples, channels):
    assert samples.has(GYRO) == (channels != ACC)
    np.testing.assert_allclose(samples.t_s, WALK.t_s, atol=1e-5)
    np.testing.assert_allclose(samples.columns(channels), WALK.columns(channels), atol=2e-3)


RECORDING = table(HEADER, ROW)
WITMOTION = "Time,Device name,Chip Time(),Acceleration X(g),Acceleration Y(g),Acceleration Z(g)," + ",".join(
    f"Angular velocity {axis}(°/s)" for axis in "XYZ"
)
CHINESE = "时间,设备名称,加速度X(g),加速度Y(g),加速度Z(g),角速度X(°/s),角速度Y(°/s),角速度Z(°/s)"
WITH_GYRO = {
    "recording": RECORDING,
    "semicolons and decimal commas": RECORDING.replace(",", ";").replace(".", ",").replace("-", "−"),
    "tabs, CRLF and a byte-order mark": "\ufeff" + RECORDING.replace(",", "\t").replace("\n", "\r\n"),
    "accounting negatives": re.sub(r"-([\d.]+)", r"(\1)", RECORDING),
    "Physics Toolbox in capitals": table("TIME,GFX,GFY,GFZ,AX,AY,AZ,WX,WY,WZ,", f"{{s}},{G},0,0,0,{RAD},"),
    "spaces": RECORDING.replace(",", "   "),
    "title, capitals and empty rows": "Trial 3, left hip\n\n" + RECORDING.upper().replace("\n", "\n,,,,,,\n"),
    "quoted cells": '"' + RECORDING.replace(",", '","').replace("\n", '"\n"')[:-1],
    "no last line end": RECORDING[:-1],
    "cut last line": RECORDING + "1700000006.00,0.1,0.2,9.8,0.1,0.1,-",
    "header repeated": RECORDING.replace("\n1700000003.00", f"\n{HEADER}\n1700000003.00"),
    "gyro first, with units": table(
        "Timestamp (ms),gyro_x_dps,gyro_y_dps,gyro_z_dps,acc_x_g,acc_y_g,acc_z_g", f"{{ms}},{DPS},{G}"
    ),
    "counter and stated rate": table(
        "// Update Rate: 50.0Hz\nPacketCounter,Acc_X,Acc_Y,Acc_Z,Gyr_X,Gyr_Y,Gyr_Z", f"{{n}},{SI},{RAD}"
    ),
    "WitMotion": table(
        WITMOTION, f" 16:44:{{sec}}.{{milli:03}},WT1,2024-3-19 16:44:{{sec}}:{{milli}},{G},{DPS}"
    ),
    "WitMotion in GBK": table(CHINESE, f"2024-3-19 16:44:{{sec}}:{{milli}},WT1,{G},{DPS}").encode("gbk"),
    "pasted from the Arduino IDE": table(
        "09:31:00.000 -> aX,aY,aZ,gX,gY,gZ", f"09:31:{{sec:02}}.{{milli:03}} -> {G},{DPS}"
    ),
    "WitMotion's short names": table(
        "time,DeviceName,AccX(g),AccY(g),AccZ(g),AsX(°/s),AsY(°/s),AsZ(°/s),AngleX(°),AngleY(°),AngleZ(°)",
        f"2024-3-19 16:44:{{sec}}:{{milli}},WT901BLE68(d1:c2),{G},{DPS},,,",
    ).replace(",", "\t"),
    "SparkFun's brackets": table("", f"Scaled. Time (ms) [{{ms}}], Acc (g) [ {G} ], Gyr (DPS) [ {DPS} ]"),
    "units after values": table(
        "", "t={ms} ax={g[0]:.4f}g ay={g[1]:.4f}g az={g[2]:.4f}g gyro: " + DPS + " deg/s"
    ),
}
WITHOUT_GYRO = {
    "bare seconds": table("", "{s:.2f}," + G),
    "time last": table("", SI + ",{ms}"),
    "bare, unknown gyro first": table("", f"{{ms}},{DPS},{SI}"),
    "bare, temperature between": table("", f"{{ms}},{SI},24.5,{DPS}"),
    "names alone imply no gyro unit": table("time,ax,ay,az,gx,gy,gz", f"{{s}},{SI},{RAD}"),
    "a sketch's millis under the recording's header": table(HEADER, f"{{ms}},{SI},{RAD}"),
    "x, y, z beside a gyro": table("ms,x,y,z,gx,gy,gz", f"{{ms}},{G},{DPS}"),
    "a temperature named t": table("T,x,y,z,micros", "24.{sec}," + G + ",{ms}000"),
    "time and two more columns": table("", "9{ms:05}," + G + ",24.5,{a[0]}"),
    "whole seconds only": table("time,x,y,z", "2021-01-02T10:00:{sec:02}," + G),
    "uptime in nanoseconds": table("", "300{ms:04}000000," + SI),
    "Xsens DOT": table("PacketCounter,SampleTimeFine,Acc_X,Acc_Y,Acc_Z", "{n},{ms}000," + SI),
    "x, y, z": table("timestamp,x,y,z", "{unix:.2f}," + G),
    "ISO times": table("when,accX,accY,accZ", "2023-11-14T22:13:2{sec}.{milli:03}Z," + G),
    "German": table("Zeit (s),Beschleunigung x,Beschleunigung y,Beschleunigung z", "{s}," + SI),
    "nested JSON": table("", '{{"id":"a7","ts":"{ms}","accel":{{"z":{a[2]},"y":{a[1]},"x":{a[0]}}}}}'),
    "a line for each sensor": table("", f"T,{{ms}}\nA,{SI}\nG,{DPS}").replace("T,0\n", "") + "T,6000\n",
    "headings": table("", "Accelerometer:\n X = {g[0]:.4f}\n Y = {g[1]:.4f}\n Z = {g[2]:.4f}\nmillis: {ms}"),
    "words in rows": table("", "33,S,{ms}000000," + SI + ";"),
}


@pytest.mark.parametrize("form", WITH_GYRO)
def test_forms_that_settle_the_gyro(read, form):
    assert_is_walk(read(WITH_GYRO[form]), ACC + GYRO)


@pytest.mark.parametrize("form", WITHOUT_GYRO)
def test_forms_that_do_not(read, form):
    assert_is_walk(read(WITHOUT_GYRO[form]), ACC)


def test_a_recording_keeps_its_date_labels_and_extra_columns(read):
    samples = read(table(f"{HEADER},heart,label", ROW + ',{n},"stairs, up"').replace('"stairs, up"', "", 3))
    assert samples.epoch_s == UNIX_S
    assert samples.channels == (*ACC, *GYRO, "heart")
    assert samples.columns(["heart"])[:, 0].tolist() == list(range(len(WALK)))
    assert samples.labels.tolist() == [""] * 3 + ["stairs, up"] * (len(WALK) - 3)


def test_a_recording_is_read_as_it_says_though_gravity_is_hard_to_find(read):
    motion = replace(WALK, values=WALK.values * np.where(WALK.t_s < 4, 0.25, 1)[:, None])
    samples = read(table(f"{HEADER},label", ROW + ",", motion))
    np.testing.assert_allclose(samples.values, motion.values, atol=1e-3)


def test_one_label_spelt_several_ways_is_one_label(read):
    text = (
        table(f"{HEADER},label", ROW + ",walk").replace("walk\n", "Walk\n", 1)
        + "1700000006,0,0,9,0,0,0, WALK.\n"
    )
    assert set(read(text).labels) == {"Walk"}


def test_rows_from_before_the_gyro_was_known_are_kept(tmp_path):
    (tmp_path / "r.csv").write_text(
        table(HEADER, "{unix:.2f}," + SI + ",,,", WALK[:120]) + table("", ROW, WALK[120:])
    )
    got = blocks(tmp_path / "r.csv")
    assert_is_walk(Samples.join(got), ACC)
    assert sum(len(block) for block in got if block.has(GYRO)) == len(WALK) - 120


@pytest.mark.parametrize("start", range(0, 400, 40))
def test_a_smooth_signal_is_not_taken_for_a_clock(read, start):
    motion = simulate([("walking", 4)], 400)[start:]
    for row in (f"{{s:.4f}},{SI},{DPS}", f"{SI},{DPS},{{s:.4f}}"):
        samples = read(table("", row, motion), name="gyro test.csv")
        np.testing.assert_allclose(samples.values[:, :3], motion.values[:, :3], atol=1e-3)


@pytest.mark.parametrize("main", [True, False])
def test_every_triple_with_a_unit_is_converted(read, main):
    worn = [f"{site}_{name}" for site in ("wrist", "hip") for name in ACC + GYRO]
    header = ",".join(name + (" (g)" if "_a" in name else " (deg/s)") for name in worn)
    samples = read(table(f"t,{header}" + ",ax,ay,az" * main, f"{{s}},{G},{DPS},{G},{DPS}" + f",{SI}" * main))
    np.testing.assert_allclose(samples.columns(worn), np.tile(WALK.values, 2), atol=1e-3)


def test_own_channels_need_no_acceleration(read):
    samples = read(table("t,flex,emg,grip", "{s}," + RAD))
    assert samples.channels == ("flex", "emg", "grip")
    np.testing.assert_allclose(samples.values, WALK.columns(GYRO), atol=1e-4)


def test_flags_override_what_is_detected(read):
    text = table("a,b,c,d,e,f,g", f"7,{DPS},{G}")
    hints = {"columns": "_,gx,gy,gz,ax,ay,az", "rate_hz": 50, "acc_unit": "g", "gyro_unit": "deg/s"}
    assert_is_walk(read(text, **hints), ACC + GYRO)
    np.testing.assert_allclose(
        read(text, **hints, acc_sign="flip").columns(ACC), -WALK.columns(ACC), atol=2e-3
    )
    assert read(RECORDING, rate_hz=100).t_s[-1] == pytest.approx(WALK.t_s[-1] / 2)


@pytest.mark.parametrize("activity", ["walking", "still"])
def test_degrees_under_the_recordings_header_are_not_trusted(read, activity):
    motion = simulate([(activity, 6)])
    motion.values[:, 3:] += 0.02  # a cheap gyro's bias
    assert read(table(HEADER, f"{{s}},{SI},{DPS}", motion)).channels == ACC


def test_radians_under_a_header_in_degrees_are_not_trusted(read):
    assert read(table("t,aX,aY,aZ,gX,gY,gZ", f"{{s}},{G},{RAD}")).channels == ACC


@pytest.mark.parametrize(("acc_sign", "gyro_sign"), [(1, 1), (-1, 1), (1, -1)])
def test_motion_overrules_a_header_and_shows_a_reversed_gyro(tmp_path, acc_sign, gyro_sign):
    truth = tilting(30)
    sent = replace(truth, values=truth.values * np.repeat([acc_sign, gyro_sign], 3))
    (tmp_path / "r.csv").write_text(table(HEADER, f"{{s}},{SI},{DPS}", sent))
    last = blocks(tmp_path / "r.csv")[-1]
    np.testing.assert_allclose(last.columns(GYRO), truth.columns(GYRO)[-len(last) :], atol=1e-3)


def test_an_unusable_part_is_skipped_and_reported(tmp_path):
    motion = simulate([("walking", 100)])
    parts = (motion[:1000], motion[1000:3500:25], motion[3500:])
    (tmp_path / "r.csv").write_text(HEADER + "\n" + "".join(table("", ROW, part) for part in parts))
    with open_file(tmp_path / "r.csv") as source:
        kept_s = np.concatenate([block.t_s for block in source])
    assert not ((kept_s > 40) & (kept_s < 65)).any()
    assert kept_s[-1] == pytest.approx(motion.t_s[-1])


@pytest.mark.parametrize(
    ("text", "hints", "message"),
    [
        ("", {}, "empty"),
        ("Dear diary,\nnothing moved today.\n", {}, "no rows.*'nothing moved"),
        (bytes(range(256)) * 9000, {}, "no known format: F0 F1"),
        (table("", G), {}, "no sample times.*--rate"),
        (table("", "{n}," + G), {}, "no sample times.*--rate"),
        (table("t,gx,gy,gz", "{s}," + RAD), {}, "no acceleration"),
        (table("Gyroscope in degrees/second\nX,Y,Z", DPS), {"rate_hz": 50}, "no acceleration"),
        (
            table("time,ax (m/s^2),ay (m/s^2),az (m/s^2),aT (m/s^2)", "{s}," + RAD + ",1"),
            {},
            "gravity removed.*gFx",
        ),
        (table("t,ax,ay,az", "{s}," + RAD), {}, "no gravity"),
        (table(HEADER, ROW, WALK[::10]), {}, "5 Hz"),
        (RECORDING, {"acc_unit": "g"}, "Correct --acc-unit"),
        (RECORDING, {"acc_unit": "knots"}, "not a unit of acceleration"),
        (RECORDING, {"format": "morse"}, "no format 'morse'"),
        (RECORDING, {"rate_hz": 0}, "not a sample rate"),
        (RECORDING, {"columns": HEADER + ",mx"}, "7 columns"),
    ],
    ids=range(15),
)
def test_refusals_name_the_cause(read, text, hints, message):
    with pytest.raises(EdgeHarError, match=message):
        read(text, **hints)


def sensor_logger(folder, sign, metadata=None):
    gravity = np.array([1.0, 2.0, 9.55])
    parts = {"Accelerometer": sign * (WALK.values[:, :3] - gravity), "Gyroscope": WALK.values[:, 3:]}
    parts["Gravity"] = sign * np.tile(gravity, (len(WALK), 1))
    parts["Magnetometer"] = parts["Gravity"] * 4
    folder.mkdir()
    for name, values in parts.items():
        text = table(
            "time,seconds_elapsed,z,y,x",
            "{ns},{s},{a[2]},{a[1]},{a[0]}".replace("{ns}", "170000000{ms:04}000000"),
            Samples.of(WALK.t_s, values),
        )
        (folder / f"{name}.csv").write_text(text)
    if metadata:
        (folder / "Metadata.csv").write_text(f"version,platform,standardisation\n3,{metadata}\n")
    return folder


@pytest.mark.parametrize(
    ("sign", "metadata"), [(-1, None), (-1, "ios,false"), (1, "ios,true"), (1, "android,false")]
)
@pytest.mark.parametrize("zipped", [False, True])
def test_a_sensor_logger_export_is_joined_and_ios_is_flipped(tmp_path, sign, metadata, zipped):
    path = sensor_logger(tmp_path / "export", sign, metadata)
    if zipped:
        with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for file in path.iterdir():
                archive.write(file, f"export/{file.name}")
        path = tmp_path / "export.zip"
    samples = Samples.join(blocks(path))
    assert_is_walk(samples, ACC + GYRO)
    assert samples.epoch_s == pytest.approx(UNIX_S, abs=1e-3)


def test_files_with_their_own_rates_and_starts_are_joined_by_time(tmp_path):
    fast = tilting(200, 100)
    acc, gyro = fast[:19_000:2], fast[301:]
    (tmp_path / "Accelerometer.csv").write_text(
        table("Time (s),X (m/s^2),Y (m/s^2),Z (m/s^2)", "{s}," + SI, acc)
    )
    (tmp_path / "Gyroscope.csv").write_text(
        table("Time (s),X (rad/s),Y (rad/s),Z (rad/s)", "{s}," + RAD, gyro)
    )
    got = blocks(tmp_path)
    assert sum(map(len, got)) == len(acc)
    joined = Samples.join([block for block in got if block.has(GYRO)])
    assert joined.t_s[0] == pytest.approx(2.76, abs=0.03)
    np.testing.assert_allclose(joined.values[20:], acc.values[20 - len(joined) :], atol=1e-3)


def test_bad_folders_and_zips_are_refused(tmp_path):
    with pytest.raises(EdgeHarError, match="does not exist"):
        open_file(tmp_path / "absent.csv")
    with pytest.raises(EdgeHarError, match="No file in it holds acceleration"):
        blocks(tmp_path)
    (tmp_path / "bad.zip").write_text("PK")
    with pytest.raises(EdgeHarError, match="zip cannot be read"):
        blocks(tmp_path / "bad.zip")
    for name in ("monday.csv", "tuesday.csv"):
        (tmp_path / name).write_text(RECORDING)
    with pytest.raises(EdgeHarError, match=r"monday\.csv, tuesday\.csv.*--sensor"):
        blocks(tmp_path)


@pytest.mark.filterwarnings("error")
@given(
    form=st.sampled_from(sorted(WITHOUT_GYRO)),
    cells=st.lists(
        st.sampled_from(["1e-320", "0", "1e14", "9e19", "1e308", "nan", "", "25:61:61"]), min_size=1
    ),
    every=st.integers(1, 30),
)
def test_extreme_cells_give_a_report_and_no_warning(tmp_path, form, cells, every):
    turns = count()
    text = re.sub(
        r"-?\d+\.?\d*",
        lambda m: m[0] if (n := next(turns)) % every else cells[n % len(cells)],
        WITHOUT_GYRO[form],
    )
    (tmp_path / "r.txt").write_text(text[:3000])
    report = survey(open_file(tmp_path / "r.txt"), 0)
    assert report.usable != bool(report.problems)
    json.dumps(asdict(report), allow_nan=False)


def test_memory_does_not_grow_with_the_file(tmp_path):
    tails = [line.partition(",")[2] for line in RECORDING.splitlines()[1:]]
    peaks = []
    for length in (10_000, 100_000):
        (tmp_path / "r.csv").write_text(
            HEADER + "\n" + "".join(f"{n / 50},{tails[n % 300]}\n" for n in range(length))
        )
        tracemalloc.start()
        with open_file(tmp_path / "r.csv") as source:
            assert sum(map(len, source)) == length
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@given(
    form=st.sampled_from(sorted(set(ENCODERS) - {"bno08x"})),
    cuts=st.lists(st.integers(0, 10**6), max_size=40),
)
def test_chunk_boundaries_never_change_the_samples(form, cuts):
    data = b"".join(ENCODERS[form].encode(tilting(12, 25)))
    overrides = Overrides(rate_hz=None if ENCODERS[form].has_time else 25)

    def rows(edges):
        detector, interpreter = Detector(overrides, "capture"), Interpreter(overrides, live=False)
        passed = [s for a, b in pairwise(edges) for s in interpreter.push(detector.feed(data[a:b]))]
        passed += interpreter.push(detector.finish()) + interpreter.finish()
        return [(t, *row) for s in passed for t, row in zip(s.t_s.tolist(), s.values.tolist(), strict=True)]

    whole = rows([0, len(data)])
    assert len(whole) >= 299
    assert rows([0, *sorted(cut % len(data) for cut in cuts), len(data)]) == whole


@given(
    cells=st.lists(
        st.from_regex(r" ?-?[0-9]{1,17}(\.[0-9]{0,17})?(e-[0-9])? ?", fullmatch=True), min_size=2, max_size=2
    ),
    label=st.sampled_from(["", "walk", "a.b", "é "]),
)
@example(cells=["0", "10000000000000000.000"], label="")
@example(cells=["1.5e-3", "-0.25 "], label="walk")
@example(cells=["1700000000.020", "-9.8066"], label="walk")
def test_the_fast_parser_rounds_exactly_as_python_does(cells, label):
    first, second, labels = parse_rows([",".join([*cells, label])] * 500, ",", [NUMBER, NUMBER, TEXT])
    assert [float(first[-1]), float(second[-1]), labels[-1]] == [*map(float, cells), label]


@given(
    seed=st.integers(0, 2**32),
    alphabet=st.sampled_from([range(256), range(32, 127), b"\x55\x61\xaa\xfa\xff\x36\n\x01\x7f\x80\x12\x34"]),
)
def test_noise_is_never_detected_as_a_sensor(seed, alphabet):
    noise = np.random.default_rng(seed).choice(list(alphabet), 20_000).astype(np.uint8).tobytes()
    detector = Detector(Overrides())
    assert detector.feed(noise) + detector.finish() == []
    assert detector.format is None
