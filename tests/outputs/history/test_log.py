import json
import resource
import stat
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_har.errors import EdgeHarError
from edge_har.events import WearerChange
from edge_har.outputs.history.log import BoutLog
from edge_har.outputs.history.reader import History, older_part, recent_by_wearer, recent_entries
from edge_har.signal.samples import Samples
from tests.cli.commands import wait_for
from tests.outputs.events import LABELS, NOON_S, emit_all, flickering, one_a_second, prediction

TICK = Samples.of(0, [0, 0, 9.8])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "bouts.jsonl"


def write(path, events, **options):
    with closing(BoutLog(path, **options)) as log:
        emit_all(log, events)


def bouts_in(*paths):
    with closing(History(paths)) as history:
        return list(history)


def seconds(path):
    return [(bout.label, bout.duration_s) for bout in bouts_in(path)]


def tick_until(log, condition):
    wait_for(lambda: log.observe(TICK) or condition())


@contextmanager
def disk_full_at(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_bouts_are_appended_privately_over_runs(path):
    write(path, one_a_second(("still", 3), ("walking", 2)))
    write(path, one_a_second(("running", 5), start_s=60))
    assert json.loads(path.read_text().splitlines()[0]) == {
        "type": "bout",
        "label": "still",
        "start": "2027-01-02T12:00:00.000Z",
        "end": "2027-01-02T12:00:03.000Z",
        "confidence": 0.9,
    }
    assert seconds(path) == [("still", 3), ("walking", 1), ("running", 4)]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_nothing_is_written_between_the_timed_writes(path):
    with closing(BoutLog(path, every_s=3600)) as log:
        for event in flickering(500):
            log.observe(TICK)
            emit_all(log, [event])
        assert path.stat().st_size == 0
    assert len(seconds(path)) == 499


def test_a_bout_under_way_reaches_the_disk_and_reads_back_whole(path):
    with closing(BoutLog(path, every_s=0)) as log:
        emit_all(log, one_a_second(("still", 11)))
        tick_until(log, lambda: seconds(path) == [("still", 10)])
        emit_all(log, one_a_second(("still", 10), start_s=11))
    assert len(path.read_text().splitlines()) == 2
    assert seconds(path) == [("still", 20)]


@given(st.lists(st.tuples(st.sampled_from(LABELS), st.floats(0, 1), st.booleans()), min_size=2, max_size=40))
def test_pieces_join_into_the_uncut_bouts(path, steps):
    read = []
    for is_cut in (False, True):
        path.unlink(missing_ok=True)
        with closing(BoutLog(path, every_s=0)) as log:
            for t_s, (label, confidence, cuts) in enumerate(steps):
                emit_all(log, [prediction(t_s, label, confidence)])
                if is_cut and cuts:
                    log._keep_piece()
        read.append(bouts_in(path))
    whole, pieced = ([(bout.label, bout.start_s, bout.end_s) for bout in bouts] for bouts in read)
    assert pieced == whole
    assert all(0 <= bout.confidence <= 1 for bout in read[1])


def test_a_limit_bounds_the_size_and_both_parts_are_read(path):
    for start_s in range(0, 1000, 100):
        write(path, flickering(11, start_s), limit_mb=0.006)
    assert sorted(path.parent.iterdir()) == [path, older_part(path)]
    assert max(path.stat().st_size, older_part(path).stat().st_size) <= 3000
    bouts = bouts_in(path)
    assert (len(bouts), bouts[-1].end_s) == (40, NOON_S + 910)
    assert recent_entries(path) == bouts


@pytest.mark.parametrize("remains", [b'{"type": "bout", "lab', b"\0" * 40 + b"x"])
def test_a_line_torn_by_a_power_cut_costs_only_itself(path, remains):
    write(path, one_a_second(("still", 3)))
    path.write_bytes(path.read_bytes() + remains)
    write(path, one_a_second(("walking", 3), start_s=60))
    assert seconds(path) == [("still", 2), ("walking", 2)]
    assert "line 2: not JSON" in History([path]).notes[0]


def test_bouts_wait_out_a_full_disk(path, capsys):
    messages = []
    with closing(BoutLog(path, every_s=0)) as log:
        emit_all(log, flickering(10))
        with disk_full_at(300):
            tick_until(log, lambda: messages.append(capsys.readouterr().err) or any(messages))
    assert "Cannot write" in "".join(messages)
    assert len(path.read_text().splitlines()) == len(seconds(path)) == 9


def test_bouts_that_never_reach_the_disk_fail_the_run(path, capsys):
    with disk_full_at(10), pytest.raises(EdgeHarError, match="9 bouts could not be written"):
        write(path, flickering(10))


def test_a_log_that_is_moved_away_starts_again(path):
    with closing(BoutLog(path)) as log:
        path.rename(path.with_name("archive"))
        emit_all(log, one_a_second(("still", 3)))
    assert seconds(path) == [("still", 2)]


def test_another_file_a_folder_and_a_second_writer_are_refused(path):
    with closing(BoutLog(path)), pytest.raises(EdgeHarError, match="Another run"):
        BoutLog(path)
    with pytest.raises(EdgeHarError, match="not a file"):
        BoutLog(path.parent)
    path.write_text("t,ax,ay,az\n")
    with pytest.raises(EdgeHarError, match="not a bout log"):
        BoutLog(path)
    assert path.read_text() == "t,ax,ay,az\n"


@pytest.mark.parametrize(
    "content", [b'{\n  "a": 1\n}', b"\nt,ax\n", b"\0\0\0\x18ftyp", b'{"type": "status", "t": 0}']
)
def test_a_file_that_merely_starts_like_a_torn_log_is_refused(path, content):
    for name, limit_mb in ((path, None), (older_part(path), 1)):
        name.write_bytes(content)
        with pytest.raises(EdgeHarError, match="not a bout log"):
            BoutLog(path, limit_mb=limit_mb)
        assert name.read_bytes() == content
        name.unlink()


def test_without_a_limit_nothing_is_ever_deleted(path):
    write(path, one_a_second(("still", 3)))
    older_part(path).write_bytes(line := path.read_bytes())
    path.write_bytes(line * (33_000_000 // len(line)))
    size = path.stat().st_size
    write(path, one_a_second(("walking", 3), start_s=60))
    assert (older_part(path).read_bytes(), path.stat().st_size > size) == (line, True)


def test_a_clock_that_is_behind_after_a_power_cut_loses_no_minute(path):
    for label in ("still", "walking", "running"):
        write(path, one_a_second((label, 61)), is_live=True)
    copy = path.with_name("copy")
    copy.write_bytes(path.read_bytes())
    assert bouts_in(path, copy) == bouts_in(path)
    assert seconds(path) == [("still", 60), ("walking", 60), ("running", 60)]


def test_a_file_that_is_replayed_twice_counts_once(path):
    for _ in range(2):
        write(path, one_a_second(("still", 61)))
    assert seconds(path) == [("still", 60)]


def test_the_first_log_format_opens():
    sample = Path(__file__).parents[2] / "formats" / "bouts-1.jsonl"
    assert seconds(sample) == [("walking", 150), ("still", 30), ("running", 12.5)]


def test_a_switch_of_wearer_ends_the_bout_and_the_log_says_whose_each_is(tmp_path):
    with closing(BoutLog(tmp_path / "log")) as log:
        emit_all(log, [*one_a_second(("still", 11)), WearerChange(10, None, "bö")])
        emit_all(log, one_a_second(("still", 21), start_s=11))
    by_wearer = recent_by_wearer(tmp_path / "log")
    assert {name: [one.duration_s for one in bouts] for name, bouts in by_wearer.items()} == {
        "default": [10],
        "bö": [20],
    }
    with closing(History([tmp_path / "log"])) as history:
        assert "2 wearers" in history.notes[0]
