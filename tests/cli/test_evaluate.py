import json
import os

import pytest

from edge_har.cli.main import main
from tests.cli.commands import refusal, succeed
from tests.datasets import made


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    dataset = made.dataset(("1", "2", "ann"), ("sitting", "walking", "squatting", "running"), 8)
    return made.write_folder(tmp_path_factory.mktemp("data"), dataset)


def evaluate(capsys, *arguments):
    assert main(["evaluate", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_default_model_is_scored_by_four_methods(capsys, data):
    result = evaluate(capsys, data, "--people", "1-2")
    assert list(result["methods"]) == ["frozen", "smoothing", "oftta", "stream"]
    frozen = result["methods"]["frozen"]
    assert (list(frozen["people"]), list(frozen["classes"])) == (["1", "2"], ["running", "still", "walking"])
    assert (frozen["accuracy"] > 90, frozen["class_changes"]) == (True, 4)
    assert (result["unscored"], result["warnings"]) == (["squatting"], [])


def test_a_label_map_and_another_method(capsys, data, tmp_path):
    (tmp_path / "map.toml").write_text('sitting = "jumping"\nrunning = []\n')
    result = evaluate(
        capsys, data, "--people", "ann", "--label-map", tmp_path / "map.toml", "--method", "t3a"
    )
    assert list(result["methods"]) == ["frozen", "smoothing", "t3a", "stream"]
    assert result["methods"]["frozen"]["classes"]["jumping"]["recall"] == 0
    assert result["unscored"] == ["running", "squatting"]


def test_a_set_of_one_activity_a_file_is_scored_in_both_orders(capsys, reference):
    assert main(["evaluate", str(reference("data/motionsense")), "--people", "3", "--method", "stream"]) == 0
    printed = capsys.readouterr().out
    assert "Means over people, in a random order" in printed
    assert "Means over people, spliced in file order" in printed


def test_leaving_one_out_never_scores_a_person_who_was_trained_on(capsys, data, tmp_path):
    result = evaluate(capsys, data, "--leave-one-out", "--people", "1,ann", "--steps", 3)
    assert (list(result["methods"]["stream"]["people"]), result["unscored"]) == (["1", "ann"], [])
    assert not [warning for warning in result["warnings"] if "trained on" in warning]
    assert (
        main(["train", str(data), "--people", "ann", "--steps", "3", "--out", str(tmp_path / "a.ehar")]) == 0
    )
    capsys.readouterr()
    (warning,) = evaluate(capsys, data, "--model", tmp_path / "a.ehar")["warnings"]
    assert "trained on ann, so" in warning


@pytest.mark.parametrize(
    "arguments", ["--method guess", "--steps 5", "--batch 0", "--leave-one-out --model a"]
)
def test_wrong_usage(data, arguments):
    with pytest.raises(SystemExit, match="2"):
        main(["evaluate", str(data), *arguments.split()])


def test_refusals_are_one_line(data, tmp_path):
    assert "no person bob. Choose from 1, 2, ann" in refusal("evaluate", data, "--people", "bob")
    made.write_folder(tmp_path, made.dataset(["ann"], ["squatting"], 5))
    assert "Give a --label-map" in refusal("evaluate", tmp_path)
    (tmp_path / "set.tar.bz2").write_bytes(b"BZh9")
    assert "Unpack it" in refusal("evaluate", tmp_path / "set.tar.bz2")
    made.write(tmp_path / "bare" / "ann" / "1.csv", made.wearer(0, [("walking", 5)]), labelled=False)
    assert "The data has no labels" in refusal("evaluate", tmp_path / "bare")


def test_a_label_that_the_locale_lacks_is_printed_escaped(tmp_path):
    walk = made.wearer(0, [("walking", 8), ("squatting", 4)])
    walk.labels[walk.labels == "squatting"] = "kniebeugen ü"
    made.write(tmp_path / "ann" / "all.csv", walk)
    assert r"kniebeugen \xfc" in succeed("evaluate", tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"})
