"""The page in Chromium, on a real run."""

import re
import signal
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from edge_har.outputs.web.access import TOKEN_VARIABLE
from tests.cli.commands import DEADLINE_S, running
from tests.outputs.web.wearer import Wearer

LABEL = "<b>a/#+</b>"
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
    with browser.new_context(viewport={"width": 360, "height": 740}) as context:
        context.set_default_timeout(DEADLINE_S * 1000)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@contextmanager
def serving(wearer, port=0):
    with running("run", "--device", wearer.port.path, "--http", port) as run:
        yield run, next(found for line in run.popen.stderr if (found := re.search(r"http://\S+", line)))[0]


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

        page.get_by_label("Teach").fill("x" * 100)
        page.get_by_role("button", name="Teach").click()
        expect(page.locator("#lesson")).to_contain_text("cannot be a label")

        wearer.do("squatting")
        page.get_by_label("Teach").fill(LABEL)
        page.get_by_role("button", name="Teach").click()
        expect(page.locator("#lesson")).to_contain_text(f"Learnt {LABEL}")
        run.wait_for(label=LABEL)
        expect(page.locator("#activity")).to_have_text(LABEL)
        for panel in ("#probabilities", "#learnt", "#minutes"):
            expect(page.locator(panel)).to_contain_text(LABEL)
        expect(page.locator("#totals")).to_contain_text(re.compile(r"Steps\d+.*Worn\d"))
        assert page.locator("#timeline div").last.get_attribute("title").startswith(LABEL)
        assert page.locator("b", has_text="a/#+").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert all(address.startswith(url) for address in requested)


def test_the_page_asks_for_its_token_and_outlasts_a_restart(page, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    with Wearer("walking") as wearer:
        with serving(wearer) as (run, url):
            page.goto(f"{url}#token=wrong")
            expect(page.locator("#unlock-note")).to_have_text("That token is wrong.")
            assert page.url == url
            page.get_by_label("Access token").fill(TOKEN)
            page.get_by_role("button", name="Open").click()
            expect(page.locator("#activity")).to_have_text("walking")
            assert run.stop(signal.SIGTERM) == (0, "")
        expect(page.locator("#badge")).to_have_text("Reconnecting")
        wearer.do("running")
        with serving(wearer, url):
            expect(page.locator("#activity")).to_have_text("running")
