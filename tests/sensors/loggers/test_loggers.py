import gzip
import json
import shutil
import time
import tracemalloc
import zipfile
from datetime import datetime, timedelta

import numpy as np
import pytest

from edge_har import Recogniser, open_file
from edge_har.errors import EdgeHarError
from edge_har.sensors.survey import survey
from edge_har.signal.samples import GRAVITY_MPS2, Samples
from edge_har_export.datasets import load_dataset
from tests.cli.commands import edge_har, refusal, succeed
from tests.sensors.loggers import writers as write
from tests.sensors.loggers.writers import START, START_S

T_S = np.arange(3600) / 100
ACC_G = np.sin(np.outer(T_S, [11, 7, 12.5])) * [0.3, 0.2, 0.5] + [0.1, -0.95, 0.2]
ACC_G[1000:1003] = [[5, -3, 2], [-7.5, 2.5, 0], [3, 0, -3]]
KINDS = {
    "packed.cwa": lambda path: write.cwa(path, ACC_G),
    "plain.cwa": lambda path: write.cwa(path, ACC_G, packed=False),
    "gyro.cwa": lambda path: write.cwa(path, ACC_G, gyro_dps=100 * ACC_G),
    "old.gt3x": lambda path: write.gt3x(path, write.gt3x_records(ACC_G)),
    "link.gt3x": lambda path: write.gt3x(path, write.gt3x_records(ACC_G, 26)),
    "deflated.gt3x": lambda path: write.gt3x(path, write.gt3x_records(ACC_G), method=zipfile.ZIP_DEFLATED),
    "wrist.bin": lambda path: write.geneactiv(path, ACC_G),
    "plain.json": lambda path: write.edge_impulse(path, ACC_G),
    "indented.json": lambda path: write.edge_impulse(path, ACC_G, indent=2),
    "counted.cbor": lambda path: write.edge_impulse(path, ACC_G),
    "streamed.cbor": lambda path: write.edge_impulse(path, ACC_G, streamed=True),
    "plain.bag": lambda path: write.bag(path, ACC_G),
    "packed.bag": lambda path: write.bag(path, ACC_G, packing="LZ4"),
    "sqlite": lambda path: write.bag(path, ACC_G, "SQLITE3"),
    "mcap": lambda path: write.bag(path, ACC_G, "MCAP"),
}
SINGLE_FILES = [name for name in KINDS if "." in name]


@pytest.fixture(autouse=True)
def zone(monkeypatch):
    def move(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    move("UTC")
    yield move
    monkeypatch.undo()
    time.tzset()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loggers")
    return {name: make(folder / name) for name, make in KINDS.items()}


def read(path, **hints):
    with open_file(path, **hints) as source:
        return Samples.join(list(source)), " ".join(source.warnings)


def assert_true_to_the_original(samples):
    """Whatever is given has the right values at the right times."""
    t_s = samples.t_s + (0 if samples.epoch_s is None else samples.epoch_s - START_S)
    rows = np.rint(t_s * 100).astype(int)
    np.testing.assert_allclose(t_s, T_S[rows], atol=1e-3)
    np.testing.assert_allclose(samples.values[:, :3] / GRAVITY_MPS2, ACC_G[rows], atol=0.009)


@pytest.mark.parametrize("name", KINDS)
def test_every_sample_comes_back_at_its_time(files, name):
    samples, warnings = read(files[name])
    assert (len(samples), warnings) == (len(ACC_G), "")
    assert (samples.epoch_s is None) == name.endswith((".json", ".cbor"))
    assert_true_to_the_original(samples)
    if name == "gyro.cwa":
        np.testing.assert_allclose(np.degrees(samples.values[:, 3:]), 100 * ACC_G, atol=0.04)


@pytest.mark.parametrize("name", SINGLE_FILES)
def test_a_cut_file_gives_what_is_whole_and_says_so(files, name, tmp_path):
    content = files[name].read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 3 // 5 + 1])
    samples, warnings = read(tmp_path / name)
    assert "cut short" in warnings
    assert 0.45 < len(samples) / len(ACC_G) < 0.85
    assert_true_to_the_original(samples)


@pytest.mark.parametrize("how", ["overwritten", "removed"])
@pytest.mark.parametrize("name", ["packed.cwa", "old.gt3x", "link.gt3x", "wrist.bin"])
def test_reading_goes_on_after_damage(files, name, how, tmp_path):
    content = files[name].read_bytes()
    middle, filling = len(content) // 2, b"\x1e?AX" * 175 if how == "overwritten" else b""
    (tmp_path / name).write_bytes(content[:middle] + filling + content[middle + 700 :])
    samples, warnings = read(tmp_path / name)
    assert "damaged in 1 place after 2027-01-02 09:00:1" in warnings
    assert len(ACC_G) - 600 <= len(samples) < len(ACC_G)
    assert_true_to_the_original(samples)


@pytest.mark.parametrize(("name", "mark"), [("plain.json", b", "), ("streamed.cbor", b"\x84\xfb")])
def test_a_damaged_row_keeps_its_place(files, name, mark, tmp_path):
    content = files[name].read_bytes()
    at = content.index(mark, content.index(b"[" if "json" in name else mark, len(content) // 2))
    (tmp_path / name).write_bytes(content[:at] + b"??" + content[at + 2 :])
    samples, warnings = read(tmp_path / name)
    assert (len(samples), "damaged in 1 place" in warnings) == (len(ACC_G) - 1, True)
    assert_true_to_the_original(samples)


def test_a_ros_2_recording_that_was_cut_off_is_read(tmp_path):
    folder = write.bag(tmp_path / "bag", np.vstack([ACC_G] * 2), "MCAP")
    (folder / "metadata.yaml").unlink()
    (file,) = folder.iterdir()
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 5])
    samples, warnings = read(folder)
    assert (len(samples) > 2000, "cut short" in warnings) == (True, True)
    assert_true_to_the_original(samples[:3600])


@pytest.mark.parametrize("name", SINGLE_FILES)
def test_no_damage_raises_anything_but_a_clear_error(files, name, tmp_path):
    random, content = np.random.default_rng(1), np.frombuffer(files[name].read_bytes()[:30_000], np.uint8)
    for _ in range(15):
        damaged = content[: random.choice([0, 3, 600, 30_000, 30_000, 30_000])].copy()
        places = random.integers(0, random.choice([300, 30_000]), 6)
        damaged[places[places < len(damaged)]] = random.integers(256)
        (tmp_path / name).write_bytes(damaged.tobytes())
        report = survey(open_file(tmp_path / name), 0)
        assert report.usable or report.problems


@pytest.mark.parametrize("name", ["packed.cwa", "wrist.bin", "plain.json", "counted.cbor"])
def test_gzip_is_unpacked(files, name, tmp_path):
    (path := tmp_path / f"{name}.gz").write_bytes(gzip.compress(files[name].read_bytes()))
    assert np.array_equal(read(path)[0].values, read(files[name])[0].values)


def test_axivity_times_follow_the_true_rate_and_keep_a_gap(tmp_path):
    acc_g = np.vstack([ACC_G] * 12)
    later = write.cwa_sectors(ACC_G, true_hz=98.5, start=START + timedelta(hours=1))
    path = write.cwa(tmp_path / "slow.cwa", acc_g, true_hz=98.5)
    path.write_bytes(path.read_bytes() + b"".join(later))
    samples, _ = read(path)
    true_s = np.r_[np.arange(len(acc_g)) / 98.5, 3600 + np.arange(len(ACC_G)) / 98.5]
    errors_s = np.abs(samples.epoch_s - START_S + samples.t_s - true_s)
    assert (errors_s.max() < 0.02, np.median(errors_s) < 1e-4) == (True, True)


def test_a_stated_zone_is_used_and_otherwise_this_machines(files, tmp_path, zone):
    zone("Asia/Tokyo")
    stated = write.gt3x(tmp_path / "a.gt3x", write.gt3x_records(ACC_G), zone="-05:00:00")
    assert read(stated)[0].epoch_s == START_S + 5 * 3600
    assert read(files["packed.cwa"])[0].epoch_s == pytest.approx(START_S - 9 * 3600, abs=0.01)


@pytest.mark.parametrize("kind", [0, 26])
def test_idle_sleep_is_rest_and_a_usb_visit_is_a_gap(tmp_path, kind):
    asleep, plugged_in = write.gt3x_record(3, 36, b"\x08"), write.gt3x_record(0, 136, b"Z")
    one, two, three = ([*write.gt3x_records(ACC_G[:1080], kind, s, 30)] for s in (0, 100, 200))
    path = write.gt3x(tmp_path / "a.gt3x", [*one, asleep, *two, plugged_in, *three], rate_hz=30)
    samples, _ = read(path)
    assert len(samples) == 30 * (136 + 36)
    resting = [one for one in Recogniser(adapt="off").push(samples) if 42 < one.t_s < 100]
    assert np.diff([42, *(one.t_s for one in resting), 100]).max() < 2
    assert {one.label for one in resting} == {"still"}


def test_a_logger_that_starts_with_zeros_loses_only_those(tmp_path):
    samples, _ = read(write.cwa(tmp_path / "a.cwa", np.vstack([0 * ACC_G, ACC_G])))
    times_s = [one.t_s for one in Recogniser(adapt="off").push(samples)]
    assert (36 < times_s[0] < 40, times_s[-1] > 70) == (True, True)


def test_an_odd_rate_leaves_half_a_byte_over(tmp_path):
    path = write.gt3x(tmp_path / "a.gt3x", write.gt3x_records(ACC_G, rate_hz=25), rate_hz=25)
    np.testing.assert_allclose(read(path)[0].values / GRAVITY_MPS2, ACC_G, atol=0.002)


@pytest.mark.parametrize("name", ["a.json", "a.cbor"])
def test_edge_impulse_keys_come_in_any_order(tmp_path, name):
    acc_g = np.vstack([ACC_G] * 2)
    path = write.edge_impulse(tmp_path / name, acc_g, order=("values", "sensors", "interval_ms"))
    samples, warnings = read(path)
    assert (len(samples), warnings) == (len(acc_g), "")


@pytest.mark.parametrize("storage", ["ros1", "SQLITE3"])
def test_a_bag_with_two_imus_needs_a_choice(tmp_path, storage):
    name = "a.bag" if storage == "ros1" else "a"
    path = write.bag(tmp_path / name, ACC_G[:500], storage, ("/left/imu", "/right/imu"), first_stamp_s=70)
    with pytest.raises(EdgeHarError, match=r"/left/imu, /right/imu.*--sensor"):
        read(path)
    samples, _ = read(path, sensor="right")
    np.testing.assert_allclose(samples.values / GRAVITY_MPS2, -ACC_G[:500], atol=1e-5)
    assert samples.epoch_s == pytest.approx(START_S)  # stamps that count from a boot give no date


def test_start_time_dates_only_a_file_that_has_no_date(files):
    lines = succeed("run", "--file", files["plain.json"], "--start-time", "2027-03-01T10:00+01:00")
    assert json.loads(lines.splitlines()[0])["time"].startswith("2027-03-01T09:00:0")
    samples, warnings = read(files["old.gt3x"], start_time="2027-03-01")
    assert (samples.epoch_s, "--start-time is not used" in warnings) == (START_S, True)
    assert "not a date and time" in refusal("run", "--file", files["plain.json"], "--start-time", "1/2/27")


def test_run_and_probe_say_what_was_skipped(files, tmp_path):
    (path := tmp_path / "cut.cwa").write_bytes(files["packed.cwa"].read_bytes()[:-100])
    result = edge_har("run", "--file", path)
    assert (result.returncode, '"prediction"' in result.stdout) == (0, True)
    assert "cut short after 2027-01-02 09:00:34: 412 bytes were skipped" in result.stderr
    assert "cut short" in " ".join(survey(open_file(path), 0).warnings)


def test_loggers_files_are_training_data(files, tmp_path):
    (person := tmp_path / "ann").mkdir()
    (person / "info.labels").write_text('{"version": 1}')
    for name, copy in (
        ("packed.cwa", "rowing.cwa"),
        ("link.gt3x", "skiing.gt3x"),
        ("plain.json", "wave.3r7.json"),
    ):
        shutil.copy(files[name], person / copy)
    assert [one.samples.labels[0] for one in load_dataset(tmp_path).recordings] == [
        "rowing",
        "skiing",
        "wave",
    ]


@pytest.mark.parametrize("name", ["a.cwa", "a.gt3x"])
def test_memory_does_not_grow_with_the_file(tmp_path, name):
    def peak_bytes(hours):
        if name == "a.cwa":
            path = write.cwa(tmp_path / name, np.vstack([ACC_G] * int(100 * hours)))
        else:
            path = write.gt3x(
                tmp_path / name,
                [*write.gt3x_records(ACC_G), *write.gt3x_records(ACC_G, 0, int(3600 * hours))],
            )
        tracemalloc.start()
        assert sum(map(len, open_file(path))) >= 360_000 * hours
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    assert peak_bytes(2) < 1.3 * peak_bytes(0.5)


@pytest.mark.parametrize(
    ("name", "start", "count", "first_g", "median_mps2"),
    [
        ("ax3_testfile.cwa", "2019-02-26 10:55:06+00:00", 17400, (0.32812, 0.98438, 0.20312), 9.390),
        ("ax6_testfile.cwa", "2019-12-23 21:04:06.700+00:00", 11320, (0.00732, 0.07129, 0.00879), 9.875),
        ("GENEActiv_testfile.bin", "2013-05-30 10:12:54.500+01:00", 5031, (0.74052, 0.01407, -0.6439), 9.877),
        ("actigraph_testfile.gt3x", "2020-08-26 10:09:00+02:00", 53040, (0.00391, 0.02344, -0.95703), 9.777),
        ("sparkfun_razor.bag", "2012-11-14 15:40:14.798+00:00", 2144, (0.93878, 0.42636, -0.06259), 9.501),
        ("edge_impulse_circle.json", None, 625, (-0.10197, -0.02039, 0.05099), 12.865),
        ("edge_impulse_wave.cbor", None, 1000, (-0.0802, 0.60657, 0.33759), 9.522),
    ],
)
def test_real_files(reference, name, start, count, first_g, median_mps2):
    samples, warnings = read(reference("cases/loggers") / name)
    assert len(samples) == count
    assert samples.epoch_s == (start and pytest.approx(datetime.fromisoformat(start).timestamp(), abs=0.01))
    np.testing.assert_allclose(samples.values[0, :3] / GRAVITY_MPS2, first_g, atol=2e-5)
    assert np.median(np.linalg.norm(samples.values[:, :3], axis=1)) == pytest.approx(median_mps2, abs=0.001)
    assert len(Recogniser(adapt="off").push(samples)) > 0.5 * samples.t_s[-1] / 1.28
    assert ("cut short" in warnings) if name.endswith(".bin") else not warnings
