"""The studies' splits and machinery, on a few steps."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from benchmarks.reproduce import __main__ as reproduce
from benchmarks.reproduce import (
    oftta_study,
    stream_study,
    transfer_ours,
    transfer_paper,
    transfer_study,
    windows,
)
from benchmarks.reproduce.jobs import Job, results, run_job, stages_left
from benchmarks.reproduce.oftta_features import unit_gram
from benchmarks.reproduce.oftta_folds import Fold
from benchmarks.reproduce.plan import Plan
from benchmarks.reproduce.remembering import Remembering
from benchmarks.reproduce.transfer_pairs import Pair, pairs
from edge_har.adapt.oftta import Oftta
from edge_har.model.backends import open_backend
from edge_har.signal.window import Window
from edge_har_export.networks.transfer import compact, paper
from tests.model.small import model_of, random_windows, small_network

PAIR = Pair("usc-had", "large", 5, 6)


@pytest.fixture(scope="module")
def plan(reference, tmp_path_factory):
    plan = Plan(tmp_path_factory.mktemp("results"), most_steps=2)
    for data in ("usc-had", "uci-har"):
        reference(f"data/{data}")
        run_job(plan, windows.cutting(data))
    return plan


def test_every_pair_is_covered_and_two_of_each_set_chose_the_settings():
    first = [pair for pair in pairs(every_fold=False) if pair.fold == 0]
    assert set(Counter((pair.data, pair.size) for pair in first).values()) == {12}
    assert sum(pair.chose_settings for pair in first) == 2 * 4
    assert len(pairs(every_fold=True)) == 3 * len(first) == 144


def test_the_networks_have_the_stated_sizes():
    examples = np.ones((2, 125, 45), np.float32)
    with torch.device("meta"):
        networks = paper(19, examples, 1024), compact(19, examples)
    published, small = (sum(weights.numel() for weights in one.parameters()) for one in networks)
    assert (round(published, -6), round(small, -4)) == (28_000_000, 100_000)


def test_no_trial_of_the_target_is_both_trained_on_and_tested(plan):
    for size, trials in (("large", 3), ("small", 1)):
        unlabelled, test = replace(PAIR, size=size).target_split(plan)
        assert set(unlabelled.parts) == set(range(trials)) == set(range(5)) - set(test.parts)
        assert (set(test.people), len(set(test.label_ids))) == ({6}, 11)


def test_continual_meets_the_others_in_rising_order(plan):
    source, targets = Fold("uci-har", "continual", 3).split(plan)
    assert [set(part.people) for part in (source, *targets)] == [{3}, {1}, {2}, {4}, {5}]


@pytest.mark.parametrize("method", ["only-source", "mmd", "dann", "wd", "cmmd"])
def test_the_published_transfer_network_and_schedule_take_steps(method, plan):
    result = transfer_paper.run(replace(PAIR, target=7), method, replace(plan, published=True))
    assert len(result["curve"]) == 2
    assert np.isfinite([*result["curve"], result["within"], result["between"]]).all()


def test_only_source_scores_a_pair_alike_alone_and_among_others(plan):
    first, second = replace(PAIR, target=7), replace(PAIR, target=9, size="small")
    torch.manual_seed(0)
    together = transfer_paper.run_together([first, second], "only-source", plan)
    torch.manual_seed(0)
    assert transfer_paper.run(second, "only-source", plan) == together[second.name] != together[first.name]


def test_the_published_oftta_network_trains_and_runs_on_the_shipped_runtime(plan):
    fold, published = Fold("uci-har", "left-out", 5), replace(plan, published=True, most_steps=1)
    assert fold.train(published) == {"steps": 1}
    frozen = oftta_study.score_settings(fold, {"off": {"edtn": False, "prototypes": False}}, published)["off"]
    assert frozen == pytest.approx(oftta_study.score_method(fold, "erm", published)["file order"], abs=0.5)


def test_remembered_passes_give_the_scores_of_fresh_ones():
    model, answers = model_of(small_network()), {}

    def scores(backend, supports):
        adapter = Oftta(model, backend, 10, supports=supports)
        return [one for values in random_windows(30) for one in adapter.push(Window(0, values), values)]

    first, passes = scores(Remembering(model, answers), 1), len(answers)
    np.testing.assert_array_equal(scores(Remembering(model, answers), 25), scores(open_backend(model), 25))
    np.testing.assert_array_equal(first, scores(open_backend(model), 1))
    assert len(answers) == passes


def test_this_projects_rows_run(plan):
    transfer_ours.train_source("usc-had", 5, replace(plan, most_steps=30))
    assert all(work(PAIR, plan)["accuracy"] > 2 * 100 / 11 for work in transfer_study.OURS.values())


def test_the_stream_study_reports_each_column_for_a_plain_network(plan):
    run_job(plan, Job("stream/dsads/plain-5", partial(stream_study.on_pairs, "usc-had", 5, True)))
    (result,) = results(plan, "stream/dsads/*")
    frozen, *adapted = np.mean(result["all"], axis=0)
    assert frozen < 50 < min(adapted)
    assert f"| A plain CNN, DSADS | 3 | {frozen:.1f} |" in " ".join(
        "".join(stream_study.report(plan)).split()
    )


def test_class_distances_of_known_points():
    features = torch.tensor([[0.0, 1], [0, -1], [3, 7], [3, 1]])
    expected = {"within": 2, "between": 5, "centre_loss": 2.5}
    assert transfer_paper.class_distances(features, torch.tensor([0, 0, 1, 1])) == pytest.approx(expected)


def test_cka_of_single_features_is_their_squared_correlation():
    first, second = torch.randn(2, 30, 1, generator=torch.Generator().manual_seed(0))
    expected = np.corrcoef(first[:, 0], (first + second)[:, 0])[0, 1] ** 2
    assert float(unit_gram(first) @ unit_gram(3 * (first + second) + 1)) == pytest.approx(expected, abs=1e-5)


def test_a_job_comes_after_those_it_needs_and_finished_ones_are_left_out(plan):
    job = next(job for job in transfer_study.jobs(False) if job.name.endswith("7-to-9/fold-0/cluster"))
    stages = stages_left([job, job.needs], replace(plan, folder=plan.folder / "fresh"))
    assert [[one.name for one in stage] for stage in stages] == [
        ["windows/usc-had"],
        ["transfer/usc-had/source-7"],
        [job.name],
    ]
    assert stages_left([job], plan) == stages[1:]


def test_a_run_leaves_nothing_to_repeat_and_reports_say_what_is_missing(reference, tmp_path):
    reference("data/usc-had")
    name, plan = f"transfer/{replace(PAIR, target=7).name}/mmd", Plan(tmp_path / "compact-seed-0-2-steps")
    arguments = ["--out", str(tmp_path), "--most-steps", "2", "--workers", "1", "--device", "cpu"]
    reproduce.main([*arguments, "--only", name])
    assert stages_left([job for job in transfer_study.jobs(False) if job.name == name], plan) == []
    report = (plan.folder / "transfer.md").read_text()
    assert report.startswith("**Incomplete")
    assert any(" ".join(x.split()).startswith("| 5 to 7 | – | ") and "." in x for x in report.splitlines())
    assert (plan.folder / "transfer-spread.png").read_bytes().startswith(b"\x89PNG")
