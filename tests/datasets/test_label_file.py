from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_har.errors import EdgeHarError
from edge_har.sensors.simulator import simulate
from edge_har_export.datasets.dataset import label_runs
from edge_har_export.datasets.label_file import labels_from_file

SAMPLES = replace(simulate([("still", 100)], rate_hz=10), epoch_s=1_800_000_000.0)


def labelled(path, text, samples=SAMPLES):
    path.write_bytes(text.encode())
    return [
        (label, rows.start, rows.stop) for label, rows in label_runs(labels_from_file(path, samples)) if label
    ]


@pytest.mark.parametrize(
    "text",
    [
        "start,end,label\n1.5,20,stairs up\n20,75,rowing\n",
        "20,75,rowing\n1.5,20,stairs up",
        "\ufeffMy labels;;\r\n\r\nStart (s);End (s);Label\r\n1,5;20;stairs up\r\n;;\r\n20;75;rowing\r\n",
        "1.500000\t20.000000\tstairs up\n20.000000\t75.000000\trowing\n",
        "1.5 20 stairs up\n20   75 rowing\n",
        'activity, note, startTime, endTime\n"stairs up", "a, b", 0:01.5, 0:20\nrowing, , 00:00:20, 1:15\n',
        "start_ms,end_ms,label\n1500,20000,stairs up\n20000,75000,rowing\n",
        "start,duration,label\n1.5,18.5,stairs up\n20,55,rowing\n",
        "onset\tduration\ttrial_type\n1.5\t18.5\tstairs up\n20\t55\trowing\n",
        "Length (ms),Start (s),Activity\n18500,1.5,stairs up\n55000,20,rowing\n",
        "start,duration,end,label\n1.5,18.5,20,stairs up\n20,55,75,rowing\n",
        "start (min),end (min),label\n0.025,0:20,stairs up\n0:20,1.25,rowing\n",
        "start [µs],end,label\n1500000,20000000,stairs up\n20000000,75000000,rowing\n",
        "1800000001.5,1800000020,stairs up\n2027-01-15T08:00:20Z,2027-01-15T09:01:15+01:00,rowing",
    ],
)
def test_however_it_is_saved(tmp_path, text):
    assert labelled(tmp_path / "labels.csv", text) == [("stairs up", 15, 200), ("rowing", 200, 750)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,end,label\n", "no row of start,end,label"),
        ("start_frame,end_frame,label\n0,10,a\n", "'frame' in the heading .* is not a unit"),
        ("Beginn,Dauer,Tätigkeit\n5,10,a\n", "line 1: the heading .* is not understood"),
        ("start (hh:mm),end (hh:mm),label\n0:00,0:30,a\n", "0 to 1800 s lies outside"),
        ("0,10,a\n20,15,b\n", "line 2: .* is not a start, a later end"),
        ("0,10,a\nsoon,20,b\n", "line 2"),
        ("0,10,a\n#VALUE!,20,b\n", "line 2"),
        ('0,"1,200",a\n', "line 1"),
        ("start,end,label\n1,5,20,5,a\n", "line 2"),
        ("0,50,a\n5,10,a\n40,60,b\n", "line 3 overlaps line 1"),
        ("0,5000,a\n", "outside a recording of 99.9 s"),
        ("start,end,label\n2027-01-15T08:00:20,2027-01-15T08:00:30,a\n", "with its zone"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, text, message):
    with pytest.raises(EdgeHarError, match=message):
        labelled(tmp_path / "labels.csv", text)


def test_calendar_times_need_a_recording_that_has_them(tmp_path):
    with pytest.raises(EdgeHarError, match="no calendar time"):
        labelled(tmp_path / "labels.csv", "1800000001,1800000020,a", replace(SAMPLES, epoch_s=None))


@given(st.text(',;\t\n":.e0129 a-'))
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    with suppress(EdgeHarError):
        assert all(
            0 <= a < b <= len(SAMPLES) for _, a, b in labelled(tmp_path_factory.getbasetemp() / "any", text)
        )
