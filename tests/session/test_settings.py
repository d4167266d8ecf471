import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_har.cli.main import parse
from edge_har.errors import EdgeHarError
from edge_har.session.settings import Settings, read_settings
from edge_har.toml_file import to_toml


@pytest.fixture
def read(tmp_path):
    def settings(content):
        (tmp_path / "a.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_settings(tmp_path / "a.toml")

    return settings


def test_keys_are_flags_in_either_spelling_as_notepad_saves_them(read, tmp_path):
    text = '\ufeffdevice = "auto"\r\nbaud = 9600\r\nstate-dir = "here"\r\nmqtt_name = "-x"\r\n'
    assert read(text) == {"device": "auto", "baud": 9600, "state_dir": tmp_path / "here", "mqtt_name": "-x"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('devise = "auto"', "devise is not a setting. Did you mean device"),
        ('config = "a.toml"', "config is not a setting"),
        ('adapt = "fast"', "adapt cannot be .fast.. Choose from stream"),
        ('batch = "many"', "batch has the wrong form. Give it as a whole number"),
        ("batch = false", "batch has the wrong form"),
        ('[mqtt]\nurl = "x"', "mqtt has the wrong form"),
        ('state_dir = "a"\nstate-dir = "b"', "Give it once"),
        ("device = /dev/ttyUSB0", "not TOML.*line 1"),
        (b"\xff\xfe", "not TOML"),
        ("a = " + "[" * 5000, "not TOML"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_setting_is_named(read, content, cause):
    with pytest.raises(EdgeHarError, match=cause):
        read(content)


@given(st.text(min_size=1).filter(str.isprintable))
def test_written_settings_read_back(read, wearer):
    settings = {"wearer": wearer, "batch": 3, "rate": 12.5}
    assert read(to_toml(settings)) == settings


def test_every_flag_of_run_is_a_setting():
    flags = vars(parse(["run"])).keys() - {"command", "main", "usage_error", "config", "json"}
    assert flags == Settings.__annotations__.keys()


def test_numbers_and_lists_stand_for_text_and_text_for_numbers(read):
    given = read('http = 8080\nbaud = "9600"\nrate = 50\ncolumns = ["t", "ax"]\n')
    assert Settings(**given) == Settings(http="8080", baud=9600, rate=50.0, columns="t,ax")
