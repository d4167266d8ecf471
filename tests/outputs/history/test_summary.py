import csv
import gzip
import json
import time
import tracemalloc
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_har.cli.main import parse
from edge_har.errors import EdgeHarError
from edge_har.events import Bout
from edge_har.outputs.history.days import Day, by_day, joined
from edge_har.sensors.simulator import simulate
from tests.cli.commands import succeed, write_recording
from tests.outputs.events import AWKWARD, LABELS, NOON_S, one_a_second, status

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(autouse=True)
def berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def summary(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(content, *options, name="log"):
        if isinstance(content, list):
            content = "".join(f"{json.dumps(record)}\n" for record in content).encode()
        (tmp_path / name).write_bytes(content)
        args = parse(["summary", name, *options])
        assert args.main(args) == 0
        return capsys.readouterr().out

    return run


def bout(label, start, end):
    return {
        "type": "bout",
        "label": label,
        "start": f"2027-{start}Z",
        "end": f"2027-{end}Z",
        "confidence": 0.9,
    }


NIGHT = [bout("walking", "01-02T22:00", "01-02T22:30"), bout("still", "01-02T22:30", "01-03T01:00")]


def test_a_bout_across_local_midnight_is_shared_between_the_days(summary):
    assert summary(NIGHT) == (
        "minutes     still  walking  total\n"
        "2027-01-02   30.0     30.0   60.0\n"
        "2027-01-03  120.0        -  120.0\n"
        "total       150.0     30.0  180.0\n"
    )
    assert summary(NIGHT, "--csv").splitlines() == [
        "day,label,start,end,utc_offset_h,seconds,confidence",
        "2027-01-02,walking,2027-01-02 23:00:00,2027-01-02 23:30:00,1,1800.000,0.900",
        "2027-01-02,still,2027-01-02 23:30:00,2027-01-03 00:00:00,1,1800.000,0.900",
        "2027-01-03,still,2027-01-03 00:00:00,2027-01-03 02:00:00,1,7200.000,0.900",
    ]
    assert json.loads(summary(NIGHT, "--json", "--since", "2027-01-03")) == {"2027-01-03": {"still": 120}}
    assert list(json.loads(summary(NIGHT, "--json", "--until", "2027-01-02"))) == ["2027-01-02"]


@pytest.mark.parametrize(("month", "day", "hours"), [("03", 28, 23), ("10", 31, 25)])
def test_the_day_that_the_clocks_change_has_its_true_length(summary, month, day, hours):
    days = json.loads(summary([bout("still", f"{month}-26T12:00", "11-02T12:00")], "--json"))
    assert days[f"2027-{month}-{day}"] == {"still": hours * 60}


def test_saved_run_output_leaves_out_the_time_without_a_sensor(summary):
    events = [
        *one_a_second(("walking", 61)),
        status(62, "no_data"),
        *one_a_second(("walking", 31), start_s=63),
    ]
    assert json.loads(summary([e.as_record() for e in events], "--json")) == {"2027-01-02": {"walking": 1.5}}


def test_undated_replays_add_up(summary, tmp_path):
    records = [event.as_record() for event in one_a_second(("running", 31), epoch_s=None)]
    assert json.loads(summary(records * 2, "--json", "--picture", "a.svg")) == {"undated": {"running": 1}}
    assert "undated" in ElementTree.parse(tmp_path / "a.svg").getroot().itertext()


def test_a_log_and_the_output_of_the_same_run_agree(tmp_path):
    recording = write_recording(tmp_path / "a.csv", simulate([("still", 60), ("walking", 120)]))
    log, output = tmp_path / "log", tmp_path / "output"
    output.write_text(succeed("run", "--file", recording, "--log", log))
    minutes = json.loads(succeed("summary", log, "--json"))["undated"]
    assert json.loads(succeed("summary", output, "--json"))["undated"] == minutes
    assert (minutes["still"], minutes["walking"]) == pytest.approx((1, 2), abs=0.1)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n"),
        lambda text: b"edge-har: The live page is at http://127.0.0.1:8080/\n" + text + b'{"type": "bo',
        lambda text: b"".join(reversed(text.splitlines(keepends=True))) * 2,
        lambda text: text.replace(b"T22:00Z", b" 23:00:00").replace(b"T01:00Z", b"T02:00:00+01:00"),
    ],
)
def test_resaved_files_read_the_same(summary, tmp_path, resave):
    expected = summary(NIGHT)
    text = resave((tmp_path / "log").read_bytes())
    assert summary(text) == summary(gzip.compress(text), name="log.gz") == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no bouts yet"),
        (b"t,ax,ay,az\n0,1,2,3\n", "no sample times"),
        (b"[" * 100_000, "no rows with three axes"),
        (b'{"type": "bout"' + b"[" * 100_000, "line 1: not JSON"),
        ([{"type": "bout"}], "no field 'label'"),
        ([bout("still", "01-02T12:00", "01-02T11:00")], "ends before it starts"),
        ([{**NIGHT[0], "confidence": float("nan")}], "not a number"),
        ([{**NIGHT[0], "start": "02/01/2027"}], "02/01/2027"),
    ],
    ids=range(8),
)
def test_other_files_are_refused_with_the_cause(summary, content, cause):
    with pytest.raises(EdgeHarError, match=cause):
        summary(content)


@pytest.mark.parametrize("options", [("--csv", "log.csv"), ("--csv", "other.jsonl"), ("--picture", "a.png")])
def test_a_result_never_replaces_a_log(summary, tmp_path, options):
    with pytest.raises((SystemExit, EdgeHarError), match=r"^2$|is not a table of bouts"):
        summary(NIGHT, *options, name="log.csv")
    assert (tmp_path / "log.csv").read_text().startswith('{"type": "bout"')


@pytest.mark.parametrize(
    ("label", "shown", "cell"),
    [
        ("=1+1", "=1+1", "'=1+1"),
        (" @a,b", " @a,b", "' @a,b"),
        (AWKWARD, AWKWARD, AWKWARD),
        ("歩く\x1b[2J", r"歩く\x1b[2J", r"歩く\x1b[2J"),
    ],
)
def test_labels_stay_text(summary, tmp_path, label, shown, cell):
    table = summary([{**NIGHT[0], "label": label}], "--csv", "a.csv", "--picture", "a.svg")
    assert shown in table
    assert next(csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))["label"] == cell
    assert shown in [title.text for title in ElementTree.parse(tmp_path / "a.svg").iter(f"{SVG}title")]


def test_the_picture_puts_bouts_at_their_hours(summary, tmp_path):
    summary(NIGHT, "--picture", "a.svg")
    paths = ElementTree.parse(tmp_path / "a.svg").findall(f"{SVG}path[{SVG}title]")
    # 40 pixels an hour, from x = 130.
    assert [(path[0].text, path.get("d")) for path in paths] == [
        ("walking", "M1050 57h20"),
        ("still", "M1070 57h20"),
        ("still", "M130 87h80"),
    ]


def test_a_column_of_the_timeline_shows_its_longest_activity():
    bouts = [
        Bout("still", 0, 12, 1),
        Bout("walking", 12, 13, 1),
        Bout("still", 13, 21, 1),
        Bout("running", 21, 30, 1),
    ]
    assert Day(None, 0, 50, bouts).timeline(0, 50, 5) == [("still", 0, 2), ("running", 2, 1)]


@given(st.lists(st.tuples(st.sampled_from(LABELS), st.integers(0, 10**7), st.integers(1, 200_000))))
def test_days_hold_every_second_once(spans):
    ordered = sorted(spans, key=lambda span: span[1])
    bouts = list(
        joined(Bout(label, NOON_S + at_s, NOON_S + at_s + for_s, 1) for label, at_s, for_s in ordered)
    )
    days = list(by_day(bouts))
    assert sum(b.duration_s for day in days for b in day.bouts) == sum(b.duration_s for b in bouts)
    assert len({day.date for day in days}) == len(days)
    assert all(day.start_s <= b.start_s < b.end_s <= day.end_s for day in days for b in day.bouts)


def test_a_result_replaces_only_an_earlier_one_of_its_kind(summary, tmp_path):
    for _ in range(2):
        summary(NIGHT, "--csv", "a.csv", "--picture", "a.svg")
    for option, name, text in (("--csv", "walk.csv", "t,ax,ay,az\n"), ("--picture", "logo.svg", "<svg />")):
        (tmp_path / name).write_text(text)
        with pytest.raises(EdgeHarError, match="exists and is not"):
            summary(NIGHT, option, name)
        assert (tmp_path / name).read_text() == text


def test_memory_does_not_follow_the_number_of_bouts(summary, tmp_path):
    peaks = []
    for days in (1, 2, 12):  # the first pays for imports
        starts_s = range(int(NOON_S), int(NOON_S) + days * 86400, 120)
        with (tmp_path / "long").open("w") as log:
            log.writelines(
                f"{json.dumps(Bout(LABELS[s % 7 % 3], s, s + 120, 1).as_record())}\n" for s in starts_s
            )
        args = parse(["summary", "long", "--csv", "a.csv"])
        tracemalloc.start()
        args.main(args)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]
