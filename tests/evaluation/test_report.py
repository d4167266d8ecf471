from dataclasses import replace
from types import SimpleNamespace

from playwright.sync_api import sync_playwright

from edge_har.model.file import load_model
from edge_har_export.evaluation.comparison import compare
from edge_har_export.evaluation.conclusion import conclusion
from edge_har_export.evaluation.features import feature_map
from edge_har_export.evaluation.methods import Options
from edge_har_export.evaluation.report import report
from edge_har_export.evaluation.scores import Scores
from tests.datasets import made

MARKUP = '"><img src=x>&amp;'


def test_the_page_stands_alone_and_keeps_names_as_text(tool, tmp_path):
    model = load_model()
    labels = tuple(MARKUP if label == "still" else label for label in model.manifest.labels)
    model = replace(
        model, manifest=replace(model.manifest, labels=labels, roles={}, trained_on=(f"made/{MARKUP}",))
    )
    dataset = made.dataset([MARKUP, "bob"], seconds=8)
    label_map = {"still": (MARKUP,), "walking": ("walking", "upstairs")}
    comparison = compare([(model, dataset)], label_map)
    features = feature_map(model, dataset, label_map, Options())
    (tmp_path / "report.html").write_text(report(MARKUP, comparison, features), "utf-8")

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=tool("chromium")).new_page()
        requests, messages = [], []
        page.on("request", lambda request: requests.append(request))
        page.on("console", lambda message: messages.append(message.text))
        page.set_viewport_size({"width": 320, "height": 800})
        page.goto((tmp_path / "report.html").as_uri(), timeout=90_000)
        assert (len(requests), messages, page.locator("img").count()) == (1, [], 0)
        assert page.locator("h1").inner_text() == MARKUP
        assert f"trained on {MARKUP}," in page.locator(".warning").first.inner_text()
        assert page.locator("h1 + .conclusion").inner_text() == " ".join(conclusion(comparison.headline))
        assert page.locator("dt").all_inner_texts() == list(comparison.headline)
        edges = page.locator(".figures td").evaluate_all(
            "all => all.map(td => td.getBoundingClientRect().right)"
        )
        assert 0 < max(edges) <= 320
        assert page.locator(".matrix").count() == 4
        assert page.locator(".matrix").first.locator("[scope=row]").all_inner_texts() == [
            MARKUP,
            "walking or upstairs",
        ]
        assert page.locator(".gains i").count() == 3 * 2
        assert page.locator(".lanes svg").count() == 2 * 5
        assert page.locator("circle").count() == 4 * len(features.truth)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_conclusion_names_the_weakest_person_and_class():
    def scores(**answers):
        truth = [("a",), ("a",), ("b",), ("b",)]
        return Scores(
            [SimpleNamespace(person=name, truth=truth, predicted=said) for name, said in answers.items()]
        )

    assert conclusion({"frozen": scores(ann="aaaa", bo="aaaa"), "stream": scores(ann="aabb", bo="aabc")}) == [
        "With stream, 87.5% of the labels are right on average over 2 people, "
        "against 50.0% for the network alone.",
        "The weakest person is bo, at 75.0%.",
        "The weakest class is b: 75.0% of it is found, and its commonest wrong answer is c.",
    ]
    assert conclusion({"frozen": scores(ann="aabb")}) == [
        "With frozen, 100.0% of the labels are right for ann."
    ]
