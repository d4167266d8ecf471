"""The example of docs/export.md, and what can go wrong with it."""

import argparse
import collections
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from edge_har import Recogniser
from edge_har.cli.main import main
from edge_har.errors import EdgeHarError
from edge_har.model.file import load_model
from edge_har.sensors.simulator import simulate
from edge_har_export.evaluation.scores import Scores
from edge_har_export.own_network import export_network, load_network, read_spec
from edge_har_export.own_network.exporting import _check_order
from tests.cli.commands import write_recording
from tests.model.small import LABELS, ChannelsFirst, pooled, random_windows

PAGE = (Path(__file__).parents[3] / "docs" / "export.md").read_text()
EXAMPLES = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL))
FILE_COMMAND, COMMAND = (shlex.split(line)[1:] for line in EXAMPLES["sh"].splitlines()[:2])
SOURCE = """
from torch import nn

class MyNet(nn.Module):
    def __init__(self, classes, kind="conv"):
        super().__init__()
        norm = nn.Identity() if kind == "plain" else nn.BatchNorm1d(8)
        self.front = nn.Sequential(nn.Conv1d(6, 8, 8, stride=8), norm, nn.ReLU())
        self.gru = nn.GRU(8, 8, batch_first=True) if kind == "gru" else None
        self.head = nn.Linear(8, classes)

    def forward(self, x):
        x = self.front(x).transpose(1, 2)
        features = (self.gru(x)[0] if self.gru else x).mean(1)
        return features, self.head(features)
"""


def trained(kind="conv"):
    """By hand, in the units of the documented spec."""
    exec(SOURCE, names := {})
    torch.manual_seed(0)
    network = names["MyNet"](3, kind)
    values = np.stack([simulate([(label, 25.6)]).values for label in LABELS]).reshape(30, 128, 6)
    units = np.repeat([9.80665, np.radians(100)], 3).astype(np.float32)
    windows, truth = torch.tensor(values / units).transpose(1, 2), torch.arange(30) // 10
    optimiser = torch.optim.Adam(network.parameters(), 0.03)
    for _ in range(60):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(windows)[1], truth).backward()
        optimiser.step()
    return network.eval()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "my_net.py").write_text(SOURCE)
    (folder / "my_net.toml").write_text(EXAMPLES["toml"])
    torch.save(trained().state_dict(), folder / "my_net.pt")
    (person := folder / "recordings" / "ann").mkdir(parents=True)
    for label in LABELS:
        write_recording(person / f"{label}.csv", simulate([(label, 30)], 100))
    return folder


@pytest.fixture(autouse=True)
def project(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "project"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    with suppress(KeyError):
        del sys.modules["my_net"]


def edit_spec(old, new):
    assert old in EXAMPLES["toml"]
    Path("my_net.toml").write_text(EXAMPLES["toml"].replace(old, new))


def refusal(capsys, command=COMMAND):
    assert main(command) == 1
    assert not Path("my_net.ehar").exists()
    (line,) = capsys.readouterr().err.splitlines()
    return line


@pytest.mark.parametrize(
    ("kind", "remark", "graphs"),
    [
        ("conv", "both match PyTorch", {"onnx", "tflite"}),
        ("gru", "TFLite cannot express layer gru (GRU)", {"onnx"}),
        ("plain", "EDTN does not apply", {"onnx", "tflite"}),
    ],
)
def test_the_documented_command_gives_a_model_that_recognises(capsys, kind, remark, graphs):
    torch.save(trained(kind).state_dict(), "my_net.pt")
    edit_spec("classes = 3", f'classes = 3\nkind = "{kind}"')
    assert main(COMMAND) == 0
    said = capsys.readouterr().out
    assert remark in said
    assert float(re.search(r"([\d.]+)% frozen", said)[1]) > 90
    assert set(load_model("my_net.ehar").graphs) == graphs
    for label in LABELS:
        assert Recogniser("my_net.ehar").push(simulate([(label, 10)]))[-1].label == label


WITHOUT_TORCH = """
import sys
from edge_har.cli.main import main

class NotInstalled:
    def find_spec(self, name, *_):
        if name in ("torch", "sklearn"):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)

sys.meta_path.insert(0, NotInstalled())
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_onnx_file_is_exported_without_pytorch_and_scores_as_its_source_does(capsys):
    def without_torch(command):
        return subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *command], capture_output=True, text=True)

    torch.onnx.export(trained(), torch.zeros(1, 6, 128), "my_net.onnx", dynamo=False)
    done = without_torch(FILE_COMMAND)
    assert done.returncode == 0, done.stderr
    assert Recogniser("my_net.ehar").push(simulate([("running", 10)]))[-1].label == "running"
    assert main(COMMAND) == 0
    assert done.stdout.replace("the ONNX file", "PyTorch") == capsys.readouterr().out
    assert "BN layers that adapt: 1." in done.stdout
    assert "'.[train]'" in without_torch(COMMAND).stderr


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_torchscript_file_serves_as_the_network_or_as_its_weights(capsys):
    torch.jit.trace(trained(), torch.zeros(1, 6, 128)).save("my_net.pt")
    assert main(["export", "my_net.pt", *FILE_COMMAND[2:]]) == 0
    alone = load_model("my_net.ehar").checksum
    assert main(COMMAND) == 0
    assert load_model("my_net.ehar").checksum == alone


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("my_net.pt", "my_net.py:MyNet --weights"),
        ("my_net.toml", "not an ONNX file"),
        ("net.keras", "model.export"),
        ("empty.onnx", "not an ONNX file"),
        ("absent.onnx", "No such file"),
    ],
)
def test_a_file_that_is_no_network_is_refused(capsys, name, cause):
    Path("net.keras").touch()
    Path("empty.onnx").touch()
    assert cause in refusal(capsys, ["export", name, *FILE_COMMAND[2:]])


def test_recordings_with_no_time_are_read_at_the_given_rate(capsys):
    for path in Path("recordings").rglob("*.csv"):
        path.write_text(re.sub(r"(?m)^[^,]*,", "", path.read_text()))
    assert "--rate" in refusal(capsys)
    assert main([*COMMAND, "--rate", "50", "--gyro-unit", "rad/s"]) == 0


def test_a_network_for_one_unit_of_a_set_with_several_finds_its_channels(reference):
    channels = tuple(f"torso_{name}" for name in ("ax", "ay", "az", "gx", "gy", "gz"))
    spec = replace(read_spec("my_net.toml"), channels=channels, labels=("still", "walking", "flying"))
    data = Path(shutil.copytree(next(reference("data/dsads").rglob("a09/p1")), "dsads/a09/p1"))
    with pytest.raises(EdgeHarError, match="no whole window of still, flying"):
        export_network(trained("conv"), spec, data.parents[1], "my_net.ehar")


def test_the_documented_python_does_the_same(capsys):
    exec(EXAMPLES["python"], {})
    assert min(map(float, capsys.readouterr().out.split())) > 90
    assert load_model("my_net.ehar").manifest.labels == LABELS


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"still", "walking", "running"', '"running", "still", "walking"', "near chance"),
        ('acc_unit = "g"', 'acc_unit = "mg"', "near chance"),
        ('"running"]', '"flying"]', "no whole window of flying"),
        (', "running"]', "]", "2 labels the network returns"),
        ('"NCT"', '"NTC"', "fails on windows of 128 samples × 6 channels"),
        ('"NCT"', '"NCHW"', "not a layout"),
        ('"gz"]', '"mz"]', "no channel mz"),
        ('"deg/s"', '"rpm"', "not a unit"),
        ("mean = 0", "mean = [0, 1]", "one number or 6"),
        ("rate_hz = 50", 'rate_hz = "fast"', "rate_hz"),
        ("rate_hz", "rate", "rate is not a key"),
        ("hop_samples = 64", "", "lacks hop_samples"),
        ("classes = 3", "classes = 4", "does not fit"),
        ("classes = 3", "outputs = 3", "Cannot make"),
    ],
)
def test_a_wrong_spec_is_refused(capsys, old, new, cause):
    edit_spec(old, new)
    assert cause in refusal(capsys)


@pytest.mark.parametrize(("factory", "cause"), [("my_net", "no factory"), ("my_net:Other", "Cannot make")])
def test_a_wrong_factory_is_refused(capsys, factory, cause):
    assert cause in refusal(capsys, ["export", factory, *COMMAND[2:]])


def test_a_pickled_module_is_not_loaded(capsys):
    torch.save(nn.Linear(2, 2), "my_net.pt")
    assert "state_dict()" in refusal(capsys)


def test_a_checkpoint_with_prefixed_keys_loads():
    state = torch.load("my_net.pt", weights_only=True)
    torch.save({"epoch": 3, "state_dict": {f"module.net.{key}": state[key] for key in state}}, "last.ckpt")
    torch.testing.assert_close(load_network("my_net:MyNet", "last.ckpt", {"classes": 3}).state_dict(), state)


def test_whatever_else_a_checkpoint_holds_is_passed_over_and_not_run():
    class Planted:
        def __reduce__(self):
            return open, ("planted", "w")

    state = torch.load("my_net.pt", weights_only=True)
    numbers = {"best": np.float64(0.9), "epoch": np.int64(3), "confusion": np.eye(3)}
    others = {"args": argparse.Namespace(rate=0.1), "losses": collections.defaultdict(list, train=[1.0])}
    torch.save({"model": state, "planted": Planted(), **numbers, **others}, "last.ckpt")
    torch.testing.assert_close(load_network("my_net:MyNet", "last.ckpt", {"classes": 3}).state_dict(), state)
    assert not Path("planted").exists()


def test_two_labels_that_changed_places_are_named():
    def scores(guess):
        outcome = SimpleNamespace(person="ann", truth=[(label,) for label in "abcdef"], predicted=list(guess))
        return Scores([outcome])

    _check_order(scores("abcdea"), tuple("abcdef"))
    with pytest.raises(EdgeHarError, match="against a, b, d, c, e, f"):
        _check_order(scores("abdcef"), tuple("abcdef"))


def test_a_refused_network_leaves_an_earlier_file_alone():
    Path("old.ehar").write_text("earlier")
    untrained = ChannelsFirst(pooled(6))
    nn.init.zeros_(untrained[0][2].weight)
    with pytest.raises(EdgeHarError, match="near chance"):
        export_network(untrained, replace(read_spec("my_net.toml"), layout="NTC"), "recordings", "old.ehar")
    assert Path("old.ehar").read_text() == "earlier"


@pytest.mark.parametrize(
    ("layout", "shape"),
    [("NTC", (2, 32, 6)), ("N1CT", (2, 1, 6, 32)), ("nct1", (2, 6, 32, 1)), ("TNC", (32, 2, 6))],
)
def test_the_network_gets_its_layout_and_normalisation(layout, shape):
    spec = replace(read_spec("my_net.toml"), layout=layout, acc_unit="mg", mean=5, std=2)
    windows = torch.tensor(random_windows(2))
    given = torch.tensor(spec.ports().fed(windows.numpy()))
    assert given.shape == shape
    assert float(given.flatten()[0]) == pytest.approx(
        (float(windows[0, 0, 0]) / 9.80665e-3 - 5) / 2, rel=1e-5
    )
    standardised = torch.tensor(replace(spec, standardise_windows=True).ports().fed(windows.numpy()))
    std, mean = torch.std_mean(standardised, layout.upper().index("T"), correction=0)
    torch.testing.assert_close(torch.stack([std - 1, mean]).abs().max(), torch.tensor(0.0))
