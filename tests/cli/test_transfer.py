import json

import pytest

from edge_har.cli.main import main
from edge_har.model.file import load_model
from edge_har_export.training.plan import Plan
from edge_har_export.transfer.reading import Folders
from tests.cli.commands import succeed
from tests.datasets import made


@pytest.fixture
def people(tmp_path):
    return made.write_folder(tmp_path / "people", made.dataset())


def test_unlabelled_recordings_give_a_model_that_runs(people, tmp_path):
    bouts = [("still", 15), ("running", 15)]
    recording = made.write(tmp_path / "dee/monday.csv", made.wearer(3, bouts), labelled=False)
    (recording.parent / "monday.labels.csv").write_text("start,end,label\nnot,a,time\n")
    out = tmp_path / "dee.ehar"
    said = succeed(
        "transfer", people, "--target", recording.parent, "--method", "cmmd", "--steps", 40, "--out", out
    )
    assert "before" in said
    assert "no gain" in said  # the simulated wearer is right from the start
    assert "recordings/dee" not in load_model(out).manifest.trained_on
    records = map(json.loads, succeed("run", "--file", recording, "--model", out).splitlines())
    labels = [record["label"] for record in records if record["type"] == "prediction"]
    assert (labels[3], labels[-1]) == ("still", "running")


@pytest.mark.parametrize(("target", "person"), [("cy", None), ("cy/all.csv", None), (".", "cy")])
def test_a_target_inside_the_source_is_left_out_of_it(people, target, person):
    source, wearer = Folders(people, None, None, people / target, person).read(None, Plan(), {})
    assert (source.dataset.people, wearer.people) == (["ann", "bob"], ["cy"])


def test_the_source_cannot_be_its_own_target(people, tmp_path, capsys):
    assert main(["transfer", str(people), "--target", str(people), "--out", str(tmp_path / "a.ehar")]) == 1
    assert "--target-person" in capsys.readouterr().err


def test_options_that_a_given_model_would_ignore_are_refused(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(
            ["transfer", "a", "--target", "b", "--out", "c.ehar", "--model", "default", "--network", "paper"]
        )
    assert "--model keeps" in capsys.readouterr().err
