import pytest

from edge_har import EdgeHarError, open_run


def test_a_keyword_that_is_no_setting_names_the_nearest():
    with pytest.raises(EdgeHarError, match=r"rate_hz is not a setting\. Did you mean rate\?"):
        open_run(file="walk.csv", rate_hz=50)


def test_a_missing_settings_file_is_named(tmp_path):
    with pytest.raises(EdgeHarError, match=r"gone\.toml: No such file"):
        open_run(tmp_path / "gone.toml")
