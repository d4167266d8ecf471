import pytest

from edge_har.errors import EdgeHarError
from edge_har.names import check_name, printable


@pytest.mark.parametrize(
    "name", ["🏃\u200d♀️ jog", "می\u200cدوم", "leg\xa0press", "腕\u3000立て", "\U0001faf6"]
)
def test_what_people_type_is_a_name_as_typed(name):
    assert check_name(f" {name} ", "label") == printable(name) == name


@pytest.mark.parametrize(
    "text", ["", "\u200d", "a\nb", "a\x1b[2J", "a\u202eb", "a\u2028b", "\ud800", "a" * 61]
)
def test_what_is_unseen_or_steers_a_display_is_not(text):
    with pytest.raises(EdgeHarError, match="cannot be a label"):
        check_name(text, "label")
