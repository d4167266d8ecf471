import zipfile

import pytest
import torch
from torch import nn

from edge_har.archive import pack
from edge_har.errors import EdgeHarError
from edge_har_export.graph.write_onnx import stored_network
from edge_har_export.own_network.torchscript import interpreter, read_script
from tests.export.graph import architectures
from tests.export.graph.checks import BOTH, assert_matches
from tests.model.small import as_if_trained, model_of

pytestmark = pytest.mark.filterwarnings("ignore")


def traced(network):
    with torch.no_grad():
        return torch.jit.trace(network, torch.zeros(1, 32, 6), check_trace=False)


def frozen(network):
    return torch.jit.freeze(traced(network))


def scripted_in_training(network):
    script = torch.jit.script(network.train())
    network.eval()
    return script


@pytest.mark.parametrize(
    ("make", "convert"),
    [
        *((make, traced) for make in architectures.ALL),
        (architectures.mobile, frozen),
        (architectures.TinyHar, torch.jit.script),
        (architectures.Transformer, torch.jit.script),
        (architectures.CausalAttention, torch.jit.script),
        (architectures.DeepConvLstm, scripted_in_training),
    ],
)
def test_a_torchscript_file_matches_its_source(tmp_path, monkeypatch, make, convert):
    torch.manual_seed(0)
    convert(network := as_if_trained(make())).save(tmp_path / "net.pt")
    monkeypatch.delattr(torch.jit, "load")
    assert_matches(
        network, {"onnx"} if architectures.ALL[make] else BOTH, original=read_script(tmp_path / "net.pt")
    )


@pytest.mark.parametrize(
    "code",
    [
        'torch.save(input, "planted")',
        'ops.aten.save(input, "planted")',
        'torch.from_file("planted", True, 8)',
        'open("planted", "w")',
        'input.numpy().tofile("planted")',
        '__import__("pathlib").Path("planted").touch()',
        'getattr(input, "__class__")',
        "import pathlib",
        "while True: pass",
    ],
)
def test_code_that_does_more_than_arithmetic_is_refused_and_not_run(tmp_path, monkeypatch, code):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(interpreter, "MAX_STATEMENTS", 100)
    traced(nn.Sequential(nn.Flatten(), nn.Linear(192, 3))).save(path := tmp_path / "net.pt")
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    planted = f"    {code}\n    return".encode()
    path.write_bytes(pack({name: one.replace(b"    return", planted) for name, one in members.items()}))
    with pytest.raises(EdgeHarError, match="TorchScript file uses"):
        model_of(read_script(path))
    assert not (tmp_path / "planted").exists()


def test_a_recurrent_cell_in_a_loop_keeps_its_weights_once(tmp_path):
    class Looped(nn.Module):
        def __init__(self):
            super().__init__()
            self.cell, self.rnn = nn.LSTMCell(6, 4), nn.RNN(4, 3)

        def forward(self, x):
            states = [self.cell(x[:, 0])]
            for step in range(1, 4):
                states.append(self.cell(x[:, step], states[-1]))
            return self.rnn(torch.stack([hidden for hidden, _ in states]))[0][-1]

    traced(network := Looped()).save(tmp_path / "net.pt")
    model = assert_matches(network, original=read_script(tmp_path / "net.pt"))
    assert [weight.shape for weight in stored_network(model).weights.values()].count((16, 6)) == 1


def test_a_hook_is_not_silently_left_out(tmp_path):
    def doubled(module, inputs: tuple[torch.Tensor], output):
        return 2 * output

    network = nn.Sequential(nn.Flatten(), nn.Linear(192, 3))
    network.register_forward_hook(doubled)
    torch.jit.script(network).save(tmp_path / "net.pt")
    with pytest.raises(EdgeHarError, match="hooks"):
        model_of(read_script(tmp_path / "net.pt"))
