import io
import re

from edge_har.events import Prediction, Status, Transition
from edge_har.outputs.stdout import Terminal
from tests.outputs.events import emit_all


def last_frame(*events, encoding="utf-8"):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    terminal = Terminal(stream, lambda: "title", lambda: "50 Hz")
    emit_all(terminal, events)
    terminal.close()
    frame = stream.buffer.getvalue().decode(encoding).split("\x1b[?7l")[-1].split("\x1b[?7h")[0]
    return re.sub(r"\x1b\[[\d;]*[mK]", "", frame).splitlines()[1:]


def seen(t_s, label, others=("still",)):
    return Prediction(t_s, None, label, 0.9, {**dict.fromkeys(others, 0.1 / len(others)), label: 0.9})


def test_it_shows_how_long_the_activity_has_lasted():
    frame = last_frame(seen(2, "running"), *(seen(t_s, "walking") for t_s in range(3, 69)))
    assert "  walking  90%  for 1:05" in frame


def test_a_lost_sensor_hides_the_stale_activity():
    text = "\n".join(last_frame(seen(2, "walking"), Status(4, None, "no_data", "Check the cable.")))
    assert "no data. Check the cable." in text
    assert "walking" not in text


def test_many_labels_fit_and_the_likeliest_stays():
    frame = last_frame(seen(2, "zumba", [f"label {i}" for i in range(60)]))
    assert len(frame) <= 23
    assert sum("zumba" in line for line in frame) == 2


def test_a_label_stays_text_on_any_terminal():
    assert "  \\x1b[2J?  90%  for 0:00" in last_frame(seen(2, "\x1b[2Jé"), encoding="ascii")


def test_it_shows_the_measures_and_the_days_totals():
    lines = [seen(t_s, "still") for t_s in range(90)]
    for line in lines:
        line.measures.update(steps=1200, cadence_spm=None, posture="sitting_or_lying", enmo_mg=4.2)
    frame = last_frame(*lines[:5], Transition(4, None, "sit_to_stand", 1.4), *lines[5:])
    assert "  sitting or lying, 1,200 steps, intensity 4 mg" in frame
    assert "  got up in 1.4 s" in frame
    assert "Today: steps 1,200, rises 1, worn 1:29, sitting or lying 1:29" in frame
