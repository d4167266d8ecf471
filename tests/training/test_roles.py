from dataclasses import replace

import pytest

from edge_har.cli.main import main
from edge_har.model.file import load_model
from edge_har_export.datasets import load_dataset
from edge_har_export.training.corpus import Corpus, Source
from edge_har_export.training.layout import manifest_for
from edge_har_export.training.plan import Plan
from edge_har_export.training.roles import with_roles
from tests.datasets import made


@pytest.mark.parametrize(
    ("names", "roles"),
    [
        (("Walking", "up", "down", "STILL", "STILL"), {"Walking": "walking", "STILL": "still"}),
        (
            ("gehen", "hoch", "runter", "sitzen", "liegen"),
            {"gehen": "walking", "sitzen": "still", "liegen": "still"},
        ),
    ],
)
def test_roles_are_found_whatever_the_labels_are_called(reference, names, roles):
    activities = ("walking", "upstairs", "downstairs", "sitting", "lying")
    label_map = {activity: (name,) for activity, name in zip(activities, names, strict=True)}
    sources = [Source(load_dataset(reference("data/hapt"), ["1", "2"]), label_map)]
    corpus = Corpus.of(sources, manifest_for(sources, sorted(set(names)), Plan(mounting="fixed")))
    assert with_roles(corpus).roles == roles | dict.fromkeys(names[1:3], "stepping")
    stated = replace(corpus.manifest, roles={names[1]: "walking"})
    assert with_roles(replace(corpus, manifest=stated)).roles.get(names[0]) == "stepping"


def test_train_stores_the_roles_and_names_a_wrong_one(tmp_path, capsys):
    data = made.write_folder(tmp_path / "data", made.dataset(["ann"], seconds=4))
    command = ["train", str(data), "--out", str(tmp_path / "m.ehar"), "--steps", "2", "--role"]
    assert main([*command, "running=Other"]) == 0
    assert load_model(tmp_path / "m.ehar").manifest.label_roles == ["other", "still", "walking"]
    assert main([*command, "jogging=other"]) == 1
    assert "some of its labels" in capsys.readouterr().err
