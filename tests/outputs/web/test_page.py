"""The page in Chromium, on a real run."""

import json
import re
import signal
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from edge_har.events import Bout, Stretch
from edge_har.moves import ExerciseSet, Gesture, Repetition
from edge_har.outputs.web.access import TOKEN_VARIABLE
from edge_har.sensors.simulator import simulate
from tests.cli.commands import DEADLINE_S, running, wait_for
from tests.outputs.events import emit_all, prediction, status
from tests.outputs.web.wearer import Wearer
from tests.teaching.hand import making

LABEL = "<b>a/#+</b> 🏃\u200d♀️\xa0می\u200cدوم"
CUT_OFF = """[...document.querySelectorAll("html, header, #now *, .name")]
    .filter((node) => node.scrollWidth > node.clientWidth || node.scrollHeight > node.clientHeight + 2)
    .filter((node) => node.tagName !== "HTML" || node.scrollWidth > innerWidth)
    .map((node) => node.id || node.outerHTML)"""
TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def browser(tool):
    expect.set_options(timeout=DEADLINE_S * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"), args=["--disable-quic"])


@pytest.fixture(autouse=True)
def midday(monkeypatch):
    """Keep the run's midnight, which empties the timeline, far away."""
    monkeypatch.setenv("TZ", f"NOON{time.gmtime().tm_hour - 12}")


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_context(viewport={"width": 320, "height": 740}, color_scheme="dark") as context:
        context.set_default_timeout(DEADLINE_S * 1000)
        page = context.new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@contextmanager
def serving(wearer, port=0, *options):
    with running("run", "--device", wearer.port.path, "--http", port, *options) as run:
        yield run, next(found for line in run.popen.stderr if (found := re.search(r"http://\S+", line)))[0]


def teach(page, label, kind="Activity", clicks=1):
    page.get_by_label(kind, exact=True).check()
    page.get_by_label("Teach").fill(label)
    press(page, "Teach", click_count=clicks)


def press(page, name, **options):
    page.get_by_role("button", name=name, exact=True).click(**options)


def shows_no_activity(page, heading):
    expect(page.locator("#activity")).to_have_text(heading)
    assert page.title() == f"{heading} · edge-har"
    assert not re.search("walking|sure|a minute", page.locator("#now").inner_text())
    assert "%" not in page.locator("#probabilities").inner_text()


def test_the_page_follows_the_wearer_and_teaches(page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with Wearer("walking") as wearer, serving(wearer) as (run, url):
        page.goto(url)
        expect(page.locator("#activity")).to_have_text("walking")
        expect(page.locator("#badge")).to_have_text("Live")
        expect(page.locator("#sensor")).to_contain_text("50 Hz, with gyro")
        expect(page.locator("#channels")).to_contain_text("az")
        drawn = page.locator("#signal").evaluate("canvas => canvas.toDataURL()")
        wearer.do("running")
        expect(page.locator("#activity")).to_have_text("running")
        expect(page.locator("#probabilities .top")).to_contain_text("running")
        assert page.locator("#signal").evaluate("canvas => canvas.toDataURL()") != drawn

        teach(page, "x" * 100)
        expect(page.locator("#lesson")).to_contain_text("cannot be a label")

        wearer.do("squatting")
        teach(page, LABEL)
        expect(page.locator("#lesson")).to_contain_text(f"Learnt {LABEL}")
        run.wait_for(label=LABEL)
        expect(page.locator("#activity")).to_have_text(LABEL)
        for panel in ("#probabilities", "#taught", "#minutes"):
            expect(page.locator(panel)).to_contain_text(LABEL)
        expect(page.locator("#totals")).to_contain_text(re.compile(r"Steps\d+.*Worn\d"))
        assert page.locator("#timeline div").last.get_attribute("title").startswith(LABEL)
        assert page.locator("b", has_text="a/#+").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert page.locator("#activity").text_content() == LABEL

        press(page, "Undo the last lesson")
        expect(page.locator("#taught-note")).to_contain_text("Undid")
        expect(page.locator("#probabilities")).not_to_contain_text(LABEL)
        teach(page, "squat")
        press(page, "Forget squat")
        expect(page.locator("#taught-note")).to_contain_text("Forgot")
        expect(page.locator("#taught li")).to_have_count(0)
        expect(page.locator("#undo")).to_be_focused()
    assert all(address.startswith(url) for address in requested)


def test_the_page_asks_for_its_token_and_outlasts_a_restart(page, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    with Wearer("walking") as wearer:
        with serving(wearer) as (run, url):
            page.goto(f"{url}#token=wrong")
            expect(page.locator("#unlock-note")).to_have_text("That token is wrong.")
            assert page.url == url
            page.get_by_label("Access token").fill(f" {TOKEN} ")
            press(page, "Open")
            expect(page.locator("#activity")).to_have_text("walking")

            page.evaluate("localStorage.clear()")
            expect(page.locator("#badge")).to_have_text("Locked")
            page.evaluate(f"location.hash = 'token={TOKEN}'")
            expect(page.locator("#activity")).to_have_text("walking")
            for address in ("about:blank", f"{url}#token=old-{TOKEN}"):
                page.goto(address)
            expect(page.locator("#activity")).to_have_text("walking")
            page.reload()
            expect(page.locator("#activity")).to_have_text("walking")
            assert run.stop(signal.SIGTERM) == (0, "")
        shows_no_activity(page, "No answer")
        expect(page.locator("#activity-note")).to_contain_text("It has stopped")
        expect(page.locator("#badge")).to_have_text("Reconnecting")
        wearer.do("running")
        with serving(wearer, url):
            expect(page.locator("#activity")).to_have_text("running")


def test_a_lesson_that_is_cut_short_says_that_nothing_was_learnt(page):
    lesson = page.locator("#lesson")

    def begin():  # a gesture's lesson waits a minute for a wearer who keeps still
        expect(page.locator("#badge")).to_have_text("Live")
        teach(page, "flick", "Gesture", clicks=2)
        expect(lesson).to_contain_text(re.compile("Get ready for flick|Do flick once"))

    with Wearer("still", speed=1) as wearer:
        with serving(wearer) as (run, url):
            answers = []
            page.on("response", lambda answer: answer.url.endswith("teach") and answers.append(answer.status))
            page.goto(url)
            begin()
            expect(page.locator("#start")).to_be_focused()
            press(page, "Cancel")
            expect(lesson).to_have_text("Stopped, so nothing was learnt.")
            assert answers == [202]

            begin()
            wearer.is_unplugged = True
            expect(lesson).to_contain_text(re.compile("Nothing has been learnt|nothing was learnt"))
            shows_no_activity(page, "No data")
            page.locator("#cancel").click(force=True)
            expect(lesson).to_contain_text("nothing was learnt")
            teach(page, "flick")
            expect(lesson).to_contain_text("The sensor is not working, so nothing was learnt.")

            wearer.is_unplugged = False
            begin()
            run.popen.send_signal(signal.SIGSTOP)
            shows_no_activity(page, "No answer")
            expect(lesson).to_contain_text("went silent during the lesson")
        teach(page, "flick")
        expect(lesson).to_have_text("edge-har does not answer, so nothing was learnt.")
        with serving(wearer, url):
            expect(lesson).to_contain_text("restarted during the lesson, so nothing was learnt")


def test_each_wearer_has_their_own_lessons_and_days(page, tmp_path):
    log, midnight_s = tmp_path / "log", (time.time() // 3600 - 12) * 3600
    entries = [
        Bout("cycling", midnight_s - 7200, midnight_s - 3600, 1),
        Stretch(midnight_s - 7200, midnight_s - 7140, steps=1234),
        Bout("upstairs", midnight_s, midnight_s + 120, 1),
    ]
    log.write_text("".join(f"{json.dumps(one.as_record() | {'wearer': 'ann'})}\n" for one in entries))
    minutes = page.locator("#minutes")
    with Wearer("squatting") as wearer:
        with serving(wearer, 0, "--log", log, "--wearer", "ann") as (run, url):
            page.goto(url)
            expect(minutes).to_contain_text("upstairs2.0 min")
            page.get_by_role("button", name="1,234 steps").click()
            expect(minutes).to_have_text("cycling1 h 0 min")
            page.locator("#timeline div").click()
            expect(page.locator("#bout")).to_contain_text(re.compile(r"cycling, \d\d:\d\d"))
            page.locator("summary").press("Enter")
            expect(page.locator("#bouts")).to_have_text(page.locator("#bout").inner_text())

            with page.expect_response("**/teach"):
                teach(page, "squat")
            page.get_by_label("New wearer").fill("bo")
            press(page, "Add")
            expect(page.locator("#wearer")).to_have_text("wearer: bo")
            expect(page.locator("#cancel")).to_be_disabled()
            wearer.do("running")
            expect(minutes).to_contain_text("running")
            assert not re.search(
                "squat|upstairs", minutes.inner_text() + page.locator("#taught").inner_text()
            )
            assert (page.locator("#days button").count(), page.locator("#day-name").inner_text()) == (
                1,
                "Today",
            )
            run.stop(signal.SIGTERM)
        wearer.do("still")
        with serving(wearer, url, "--log", log):
            expect(page.locator("#activity")).to_have_text("still")
            expect(minutes).to_contain_text("running")
            press(page, "ann")
            expect(minutes).to_contain_text("upstairs2.0 min")
            expect(minutes).not_to_contain_text("running")
            expect(page.locator("#taught")).to_contain_text("squat")


def test_a_gesture_taught_from_the_page_runs_an_action_and_squats_are_counted(page, tmp_path):
    seen = tmp_path / "seen"
    note = f"sh -c 'echo $EDGE_HAR_WEARER $EDGE_HAR_EVENT $EDGE_HAR_LABEL >> {seen}'"
    with (
        Wearer(making(["flick"] * 9)[0]) as wearer,
        serving(wearer, 0, "--on", "gesture", note, "--on", "set", note) as (_, url),
    ):
        page.goto(url)
        expect(page.locator("#badge")).to_have_text("Live")
        teach(page, "flick", "Gesture")
        expect(page.locator("#lesson")).to_contain_text("Learnt the gesture flick")
        expect(page.locator("#gesture")).to_have_text("flick")
        wearer.do("squatting")
        teach(page, "squat")
        expect(page.locator("#count")).to_have_text(re.compile(r"\d+ × squat"))
        page.get_by_label("New wearer").fill("bo")
        press(page, "Add")
        wait_for(lambda: "set" in seen.read_text(), "the set")
        expect(page.locator("#activity")).not_to_have_text(re.compile("squat|Listening"))
        expect(page.locator("#count")).to_have_text("\N{EN DASH}")
    assert set(seen.read_text().splitlines()) == {"default gesture flick", "default set squat"}


@pytest.fixture
def server(serve, monkeypatch):
    """It shows whatever events the test gives it."""
    monkeypatch.setattr("edge_har.outputs.web.live._LATE_S", 1e9)
    monkeypatch.setattr("edge_har.outputs.web.live.STALLED_S", 1e9)
    return serve()


def test_a_run_that_hangs_shows_no_activity(page, server, session, monkeypatch):
    emit_all(server, [prediction(0, "walking")])
    page.goto(server.url)
    expect(page).to_have_title("walking · edge-har")
    with session.lock:  # as a loop that hangs in an analyser holds it
        monkeypatch.setattr("edge_har.outputs.web.live._LATE_S", 0)
        shows_no_activity(page, "Stalled")
        expect(page.locator("#activity-note")).to_contain_text("restart it")


def test_news_is_readable_and_moves_nothing(page, server, session):
    left, right, long = "shoulder press left", "shoulder press right", "a very long name " * 3 + "of a lift"
    for label, activity in ((left, "squatting"), (right, "jumping")):
        session.recogniser.teach(label, simulate([(activity, 10)]))
    seated = prediction(0, "still")
    seated.measures["posture"] = "sitting_or_standing"
    page.goto(server.url)
    expect(page.locator("#activity")).to_have_text("No sensor")
    place = page.locator("#start").bounding_box()
    for event, where, text in (
        (seated, "#posture", "Sitting or standing"),
        (prediction(1, long), "#activity", long),
        (Repetition(2, None, right, 7), "#count", f"7 × {right}"),
        (ExerciseSet(3, None, right, 8, 20.0), "#count-note", "set ended"),
        (Gesture(4, None, "flick", 0.9), "#gesture", "flick"),
        (status(5, "unusable"), "#activity", "Unusable data"),
    ):
        emit_all(server, [event])
        expect(page.locator(where)).to_have_text(text)
        assert page.locator("#start").bounding_box() == place
        assert page.evaluate(CUT_OFF) == []
    expect(page.locator("#probabilities")).to_contain_text(re.compile(f"{left}.*{right}"))


def test_seven_tabs_load_and_the_keyboard_shows_where_it_is(page, server):
    emit_all(server, [prediction(0, "walking")])
    for tab in [page, *(page.context.new_page() for _ in range(6))]:
        tab.goto(server.url)
        expect(tab.locator("#activity")).to_have_text("walking")
    tab.get_by_label("Teach").press("Tab")
    expect(tab.locator("#start")).to_be_focused()
    expect(tab.locator("#start")).to_have_css("outline", "rgb(125, 180, 255) solid 3px")


def test_the_page_names_a_sensor_of_the_body_that_has_no_say(page, tmp_path):
    with Wearer("walking") as wearer:
        devices = "--device", f"thigh={wearer.port.path}", "--device", f"wrist={tmp_path / 'absent'}"
        with running("run", *devices, "--http", 0) as run:
            page.goto(
                next(found for line in run.popen.stderr if (found := re.search(r"http://\S+", line)))[0]
            )
            expect(page.locator("#sensor")).to_contain_text("thighwalking")
            expect(page.locator("#sensor .warn")).to_contain_text(re.compile("Has no say.*absent"))
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
