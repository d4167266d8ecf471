import subprocess
import sys

import pytest

from edge_har.cli.main import parse
from edge_har.errors import EdgeHarError


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--mqtt-name pi", "without a --mqtt"),
        ("--http-token-file token", "without a --http"),
        ("--mqtt h --mqtt-name a/b", "cannot name a topic"),
        ("--mqtt h --mqtt-discovery-prefix #", "prefix"),
        ("--log-limit 5", "without a --log"),
        ("--log a --log-limit nan", "size in MB"),
        ("--http 99999", "not an address"),
        ("--http --http-host har.example", "needs a token"),
    ],
)
def test_wrong_options_are_refused(options, cause):
    args = parse(["run", "--file", "absent", *options.split()])
    with pytest.raises(EdgeHarError, match=cause):
        args.main(args)


@pytest.mark.parametrize(("options", "extra"), [("", None), ("--mqtt h", "mqtt"), ("--http", "web")])
def test_an_extra_is_needed_only_by_its_flag(options, extra):
    program = (
        "import sys; sys.modules.update(paho=None, aiohttp=None, prometheus_client=None)\n"
        "from edge_har.cli import main; from edge_har.session.opening import settle, Settings\n"
        "settle(Settings.of(main.parse(sys.argv[1:])), {'file': 'absent'})"
    )
    result = subprocess.run(
        [sys.executable, "-c", program, "run", *options.split()], capture_output=True, text=True
    )
    assert f"pip install '.[{extra}]'" in result.stderr if extra else result.returncode == 0
