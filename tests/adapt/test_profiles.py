"""Stored profiles: their format, and what they survive."""

import io
import json
import os
import subprocess
import sys
import time
import tracemalloc
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_har.adapt.profile_store import DamagedProfileError, Profile, ProfileStore, decode, encode
from edge_har.adapt.state import Lesson, WearerState, overruled, owner_of
from edge_har.archive import pack, unpack
from edge_har.errors import EdgeHarError
from edge_har.recogniser import Recogniser
from edge_har.sensors.simulator import simulate
from edge_har.session import profile_keeper
from edge_har.session.profile_keeper import ProfileKeeper

SQUATS = simulate([("squatting", 6)])
SMALL = Profile(WearerState({"abc/full/sums": np.arange(6.0)}, [Lesson("squats", SQUATS[:20])]))
SAMPLE = Path(__file__).parents[1] / "formats" / "profile-1.wearer"


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def store(tmp_path, warnings):
    return ProfileStore(tmp_path / "state", warnings.append)


@pytest.fixture
def clock(monkeypatch):
    """The keeper's clock, as a list whose one item the test moves."""
    now_s = [0.0]
    monkeypatch.setattr(profile_keeper, "time", type("Clock", (), {"monotonic": lambda: now_s[0]}))
    return now_s


def resume(store, wearer="ann"):
    recogniser = Recogniser()
    return recogniser, ProfileKeeper(store, wearer, recogniser)


def teach(store, label):
    recogniser, keeper = resume(store)
    recogniser.teach(label, SQUATS)
    keeper.save()


def stored_labels(store):
    return sorted(lesson.label for lesson in store.read("ann").state.lessons)


def facts(profile):
    lessons = [(t.label, t.samples.channels, t.samples.values.tolist()) for t in profile.state.lessons]
    return profile.origin, {key: array.tolist() for key, array in profile.state.arrays.items()}, lessons


@pytest.mark.parametrize("version", [1, 2])
def test_every_released_format_opens_whole(version):
    state = decode(SAMPLE.with_name(f"profile-{version}.wearer").read_bytes(), "sample").state
    (checksum,) = {key.partition("/")[0] for key in state.arrays}
    assert set(map(owner_of, state.arrays)) == {f"{checksum}/stream", f"{checksum}/taught"}
    assert len(state.arrays) > 20
    recogniser = Recogniser()
    recogniser.restore(state)
    kept = recogniser.state().arrays
    assert all(np.array_equal(kept[name], array) for name, array in state.arrays.items())
    assert recogniser.push(simulate([("squatting", 20)]))[-1].label == "squats"


def test_adaptation_stored_in_format_1_is_taken_up():
    walked = Recogniser()
    walked.push(simulate([("walking", 20)]))
    arrays = {key.replace("/stream/", "/"): array for key, array in walked.state().arrays.items()}
    members = unpack(io.BytesIO(encode(Profile(WearerState(arrays)))), 2**24, 2**20, "profile.json")
    members["profile.json"] = members["profile.json"].replace(b'"version": 2', b'"version": 1')
    resumed = Recogniser()
    resumed.restore(decode(pack(members), "old").state)
    assert resumed.learnt() == walked.learnt() != Recogniser().learnt()


@given(st.data())
def test_damage_is_noticed_or_harmless(data):
    content = bytearray(encode(SMALL))
    position = data.draw(st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        del content[position:]
    else:
        content[position] ^= data.draw(st.integers(1, 255))
    try:
        profile = decode(bytes(content), "file")
    except DamagedProfileError:
        return
    assert facts(profile) == facts(SMALL)


@given(st.text(min_size=1, max_size=60).map(str.strip).filter(lambda name: name and name.isprintable()))
def test_any_name_is_one_file_in_the_folder(tmp_path_factory, name):
    store = ProfileStore(tmp_path_factory.mktemp("state"), pytest.fail)
    with store.locked():
        store.write(name, SMALL)
    assert store.names() == [name]
    assert store.path(name).parent == store.folder


def test_a_profile_is_private(store):
    teach(store, "squats")
    assert store.path("ann").stat().st_mode & 0o777 == 0o600
    assert store.folder.stat().st_mode & 0o777 == 0o700


def test_resuming_equals_never_stopping(store):
    before = simulate([("walking", 60), ("still", 20), ("running", 30)], seed=3)
    after = simulate([("running", 10), ("squatting", 20), ("walking", 30)], seed=3)
    unbroken, keeper = resume(store)
    unbroken.teach("squats", simulate([("squatting", 10)], seed=3))
    unbroken.push(before)
    keeper.save()
    resumed, _ = resume(store)
    fresh = Recogniser()
    fresh.teach("squats", simulate([("squatting", 10)], seed=3))
    later = replace(after, t_s=after.t_s + 128)

    def shares(recogniser):
        return np.array([list(p.probabilities.values()) for p in recogniser.push(later)])

    expected = shares(unbroken)
    np.testing.assert_allclose(shares(resumed), expected, rtol=1e-4, atol=1e-7)
    assert not np.allclose(shares(fresh), expected, rtol=1e-4, atol=1e-7)


def test_it_saves_every_five_minutes_and_only_what_is_new(store, clock):
    _, keeper = resume(store)
    saved_at_s = []
    for clock[0] in range(1, 1500):
        keeper.tick(has_adapted=clock[0] < 700)
        if store.path("ann").exists() and store.path("ann").stat().st_mtime > 0:
            os.utime(store.path("ann"), (0, 0))
            saved_at_s.append(clock[0])
    assert saved_at_s == [300, 600, 900]


def test_a_run_picks_up_what_another_writer_teaches_and_forgets(store, clock):
    live, keeper = resume(store)
    live.push(simulate([("walking", 60)]))
    adapted = live.learnt().seen_s
    teach(store, "squats")
    clock[0] += 5
    keeper.tick(has_adapted=True)
    assert "squats" in live.labels
    assert live.learnt().seen_s == adapted

    other, other_keeper = resume(store)
    other.forget("squats")
    other_keeper.save()
    keeper.save()
    assert "squats" not in live.labels
    assert stored_labels(store) == []


def test_a_run_does_not_undo_a_reset(store):
    teach(store, "squats")
    live, keeper = resume(store)
    live.push(simulate([("walking", 60)]))
    store.path("ann").unlink()
    keeper.save()
    assert stored_labels(store) == []
    assert live.learnt() == Recogniser().learnt()


def test_another_models_adaptation_is_kept(store):
    _, keeper = resume(store)
    with store.locked():
        store.write("ann", Profile(WearerState(SMALL.state.arrays)))
    keeper.save()
    assert store.read("ann").state.arrays["abc/full/sums"].tolist() == [0, 1, 2, 3, 4, 5]


WRITER = """
import itertools, sys
from pathlib import Path
from edge_har.session.profile_keeper import ProfileKeeper
from edge_har.adapt.profile_store import ProfileStore
from edge_har.recogniser import Recogniser
from edge_har.sensors.simulator import simulate
recogniser = Recogniser()
keeper = ProfileKeeper(ProfileStore(Path(sys.argv[1]), sys.exit), "ann", recogniser)
for label in sys.argv[2:]:
    recogniser.teach(label, simulate([("squatting", 4)]))
    keeper.save()
    print(label, flush=True)
while True:
    keeper.save()
"""


def start_writer(store, labels):
    command = [sys.executable, "-c", WRITER, store.folder.parent, *labels]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_writers_killed_while_they_race_lose_no_taught_label(store, warnings):
    confirmed = []
    for round_ in range(2):
        writers = [start_writer(store, [f"{name}{round_}-{i}" for i in range(4)]) for name in "abc"]
        try:
            for writer in writers:
                confirmed += [writer.stdout.readline().strip() for _ in range(4)]
        finally:
            for writer in writers:
                time.sleep(0.013)  # not a wait: it spreads the kills over the steps of a save
                writer.kill()
                writer.communicate()
        assert stored_labels(store) == sorted(confirmed)
    assert len(set(confirmed)) == 24
    teach(store, "last")
    assert [path.name for path in store.folder.iterdir()] == ["ann.wearer"]
    assert warnings == []


def test_a_full_disk_keeps_the_last_profile_and_the_run(tmp_path, warnings, clock, unavailable):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "none", tmp_path]).returncode:
        unavailable("Only root can mount a small disk.")
    try:
        store = ProfileStore(tmp_path, warnings.append)
        teach(store, "squats")
        live, keeper = resume(store)
        live.teach("lunges", simulate([("jumping", 6)]))
        with pytest.raises(OSError, match="No space"):
            (tmp_path / "filler").write_bytes(bytes(1 << 20))
        clock[0] += 301
        keeper.tick(has_adapted=True)
        assert stored_labels(store) == ["squats"]
        assert "No space" in warnings[0]

        (tmp_path / "filler").unlink()
        clock[0] += 301
        keeper.tick(has_adapted=False)
        assert stored_labels(store) == ["lunges", "squats"]
    finally:
        subprocess.run(["umount", tmp_path], check=True)


def test_a_damaged_profile_is_set_aside_and_a_run_restores_its_lessons(store, warnings):
    teach(store, "squats")
    _, keeper = resume(store)
    for damage in (b"", b"not a zip"):
        store.path("ann").write_bytes(damage)
        keeper.save()
    assert stored_labels(store) == ["squats"]
    assert {path.read_bytes() for path in store.folder.glob("ann.damaged-*")} == {b"", b"not a zip"}
    assert len(warnings) == 2


def test_misshapen_adaptation_is_set_aside_but_its_lessons_stay(store, warnings):
    arrays = {key: np.zeros((3, 1, 7)) for key in Recogniser().state().arrays}
    with store.locked():
        store.write("ann", Profile(WearerState(arrays, [Lesson("squats", SQUATS)])))
    resumed, _ = resume(store)
    assert "set aside" in warnings[0]
    assert stored_labels(store) == ["squats"]
    assert resumed.push(simulate([("squatting", 10)]))[-1].label == "squats"


def test_a_run_takes_on_an_imported_adaptation(store):
    live, keeper = resume(store)
    live.push(simulate([("walking", 30)]))
    other = Recogniser()
    other.push(simulate([("running", 30)]))
    with store.locked():
        store.write("ann", Profile.overruling(other.state()))
    keeper.refresh()
    assert list(live.learnt().seen_s) == ["running"]


def test_a_newer_profile_is_refused_and_left_alone(store):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("profile.json", json.dumps({"format": "edge-har wearer", "version": 99}))
    with store.locked():
        store.path("ann").write_bytes(content.getvalue())
    with pytest.raises(EdgeHarError, match="Upgrade"):
        resume(store)
    assert store.path("ann").read_bytes() == content.getvalue()


def test_each_sensor_of_one_wearer_keeps_its_adaptation(store):
    def start(sensor):
        return ProfileKeeper(store, "ann", Recogniser(), sensor)

    def seen(sensor):
        return list(start(sensor).recogniser.learnt().seen_s)

    wrist, waist = start("/dev/wrist"), start("/dev/waist")
    wrist.recogniser.push(simulate([("walking", 20)]))
    waist.recogniser.push(simulate([("running", 20)]))
    for keeper in (wrist, waist, wrist):
        keeper.save()
    teach(store, "squats")
    waist.save()
    assert [seen(name) for name in ("/dev/wrist", "/dev/waist")] == [["walking"], ["running"]]
    assert seen("/dev/new") == seen("") == ["running"]

    other = Recogniser()
    other.push(simulate([("still", 20)]))
    with store.locked():
        store.write("ann", Profile.overruling(overruled(store.read("ann").state, other.state())))
    wrist.refresh()
    assert list(wrist.recogniser.learnt().seen_s) == seen("/dev/waist") == ["still"]


def test_a_small_file_with_a_vast_header_is_refused_unread():
    content = pack({"profile.json": b"[" + b"{}," * 2_000_000 + b"{}]"}, zipfile.ZIP_DEFLATED)
    tracemalloc.start()
    with pytest.raises(DamagedProfileError):
        decode(content, "wide")
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 2**20
