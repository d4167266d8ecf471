from pathlib import Path

import pytest

from edge_har import EdgeHarError, load_model, save_model
from edge_har.atomic import check_output
from edge_har.cli.main import parse


@pytest.mark.parametrize(
    "command",
    [
        "train data --out x.ehar",
        "transfer data --target new --out x.ehar",
        "export a:B --weights w --spec s --data data --out x.ehar",
        "evaluate data --report x.html",
        "summary log --csv x.csv",
        "summary log --picture x.svg",
        "wearer export --out x.wearer",
        "record --device - --out x.csv",
        "run --file walk.csv --log x.jsonl",
    ],
)
def test_no_output_replaces_a_file_of_another_kind_whatever_its_name(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recording = (Path(__file__).parent / "formats" / "recording-1.csv").read_bytes()
    for name in ("walk.csv", command.split()[-1]):
        Path(name).write_bytes(recording)
    args = parse(command.split())
    with pytest.raises(EdgeHarError, match="exists"):
        args.main(args)
    assert Path(command.split()[-1]).read_bytes() == recording


def test_a_model_may_replace_a_model_but_not_a_device_or_folder(tmp_path):
    save_model(load_model(), tmp_path / "a.ehar")
    check_output(tmp_path / "a.ehar", "a model")
    for path in (Path("/dev/null"), tmp_path):
        with pytest.raises(EdgeHarError, match="not a model"):
            check_output(path, "a model")
