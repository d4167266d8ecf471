from dataclasses import replace

import pytest

from edge_har.errors import EdgeHarError
from edge_har_export.datasets import classes_of
from edge_har_export.datasets.label_map import label_map_for, own_labels, read_label_map
from tests.datasets import made

DATA = replace(
    made.dataset(["ann"], ("sitting", "lying", "walking", "cycling"), 1),
    default_labels={"sitting": ("still",), "lying": ("still",), "wrist:cycling": ("other",)},
)


def test_a_class_of_the_same_name_comes_before_the_sets_own_map():
    label_map = label_map_for(DATA, ["still", "lying", "Walking", "other"])
    assert [classes_of(label_map, name) for name in DATA.activities] == [
        (),
        ("lying",),
        ("still",),
        ("Walking",),
    ]
    assert classes_of(label_map, "cycling", "wrist") == ("other",)


def test_a_file_overrules_both(tmp_path):
    path = tmp_path / "map.toml"
    path.write_text('sitting = "other"\nwalking = ["still", "other"]\ncycling = []\n')
    given = read_label_map(path, DATA)
    assert label_map_for(DATA, ["still", "other"], given) == {"lying": ("still",), **given}
    assert own_labels(DATA, given) == {"lying": ("lying",), **given}
    with pytest.raises(EdgeHarError, match="no class 'other'"):
        label_map_for(DATA, ["still"], given)


def test_classes_that_differ_only_in_case_are_one():
    given = {"sitting": ("Walking",), "lying": ("REST",), "cycling": ("rest",)}
    expected = {"sitting": ("walking",), "walking": ("walking",), "lying": ("REST",), "cycling": ("REST",)}
    assert own_labels(DATA, given) == expected
    assert label_map_for(DATA, ["walking", "REST"], given) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sitting: still", 'not TOML.* sitting = "still"'),
        ("sitting = 3", "not mapped to text"),
        ('siting = "a"', "siting"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    (tmp_path / "map.toml").write_text(text)
    with pytest.raises(EdgeHarError, match=message):
        read_label_map(tmp_path / "map.toml", DATA)
