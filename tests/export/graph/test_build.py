from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional

from edge_har.errors import EdgeHarError
from edge_har.model.backends import open_backend
from edge_har_export.graph import build, rebuild
from edge_har_export.networks import oftta
from tests.export.graph import architectures
from tests.model.small import (
    ChannelsFirst,
    as_if_trained,
    conv_bn,
    model_of,
    random_windows,
    scores_of,
    small_network,
)

BOTH = {"onnx", "tflite"}
pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'", "ignore:.*weight_norm. is deprecated")


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def around(layer):
    """A network with this layer or function on a tensor of windows × 8 × 30."""
    torch.manual_seed(0)
    layer = layer if isinstance(layer, nn.Module) else Function(layer)
    network = ChannelsFirst(nn.Conv1d(6, 8, 3), layer, nn.Flatten(), nn.LazyLinear(3))
    network(torch.tensor(random_windows(2)))
    return as_if_trained(network)


def assert_matches(network, backends=BOTH, shape=(32, 6)):
    """On windows that the export never saw."""
    model, windows = model_of(network, shape), random_windows(5, shape, seed=1)
    with torch.no_grad():
        expected = network(torch.tensor(windows)).numpy()
        results = [rebuild(model)(torch.tensor(windows)).numpy()]
    assert set(model.graphs) == backends
    for scores in results + [scores_of(model, open_backend(model, name), windows) for name in backends]:
        np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-4 * np.abs(expected).max())
    return model


def trained_further(model):
    network = rebuild(model).train()
    network(torch.tensor(random_windows(8))).square().mean().backward()
    torch.optim.Adam(network.parameters()).step()
    assert all(parameter.grad is not None for parameter in network.parameters())
    return network.eval()


@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize(
    ("make", "shape"),
    [(oftta.uci_har, (128, 9)), (oftta.unimib_shar, (151, 3)), (oftta.opportunity, (30, 77))],
)
def test_the_papers_networks_match_pytorch(make, shape, residual):
    torch.manual_seed(0)
    assert_matches(as_if_trained(make(3, residual=residual)), shape=shape)


def test_the_papers_networks_have_their_published_feature_counts():
    networks = oftta.uci_har(), oftta.unimib_shar(), oftta.opportunity(), oftta.uci_har(widths=(8, 12, 16))
    assert [network.classifier.in_features for network in networks] == [15_360, 8_448, 1_024, 960]


@pytest.mark.parametrize(
    ("make", "backends"),
    [
        (architectures.mobile, BOTH),
        (architectures.inception, BOTH),
        (architectures.dilated_without_bn, BOTH),
        (architectures.perceptron, BOTH),
        (architectures.fully_convolutional, BOTH),
        (architectures.DeepConvLstm, {"onnx"}),
        (architectures.ConvGru, {"onnx"}),
    ],
)
def test_other_architectures_match_pytorch_and_do_so_again_once_rebuilt(make, backends):
    torch.manual_seed(0)
    assert_matches(trained_further(assert_matches(as_if_trained(make()), backends)), backends)


ACTIVATIONS = (
    "ReLU6 LeakyReLU PReLU ELU SELU CELU GELU SiLU Mish Sigmoid Tanh Softplus Softsign Hardswish Hardtanh"
)
LAYERS = [
    *(getattr(nn, name)() for name in ACTIVATIONS.split()),
    nn.GELU("tanh"),
    nn.PReLU(8),
    nn.GLU(1),
    nn.Softmax(1),
    nn.LogSoftmax(2),
    nn.LayerNorm(30),
    nn.GroupNorm(2, 8),
    nn.InstanceNorm1d(8, affine=True),
    nn.Dropout1d(),
    lambda x: x @ torch.arange(60.0).view(30, 2),
    nn.AdaptiveAvgPool1d(4),
    nn.ConstantPad1d((3, 0), 1.5),
    nn.ReflectionPad1d(2),
    nn.Conv1d(8, 4, 3, padding=1, padding_mode="circular"),
    nn.Conv1d(8, 4, 3, padding=1, padding_mode="replicate"),
    nn.Sequential(nn.Linear(30, 8), nn.BatchNorm1d(8)),
    nn.Sequential(
        nn.Unflatten(1, (2, 4)), nn.Conv2d(2, 4, (2, 3), (1, 2), (1, 2), (2, 1), 2), nn.BatchNorm2d(4)
    ),
    nn.Sequential(nn.Unflatten(1, (2, 4)), nn.AvgPool2d((2, 3)), nn.AdaptiveMaxPool2d((1, 3))),
    lambda x: (x - x.mean(2, keepdim=True)) / (x.std(2, keepdim=True) + 0.1),
    lambda x: torch.cat([x.sum(1), x.amin(1), x.var(1, unbiased=False), x.norm(dim=1), x.min(1).values], 1),
    lambda x: torch.stack(
        [1 - x.abs(), -x.square(), (x * x + 1).rsqrt(), x.abs().log1p(), 2 / (x**2 + 1)], 2
    ),
    lambda x: torch.max(*x.chunk(2, 1)).clamp(max=1)[:, [2, 0], ::3],
    lambda x: sum(x.unbind(1)).flip(1),
    lambda x: (x * x.mean(1, keepdim=True).softmax(-1)).sum(-1),
    lambda x: functional.normalize(x.float().to(x.device), dim=1),
    lambda x: x.mT.reshape(-1, 8).tanh().view(len(x), 30, 8),
]


@pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: type(layer).__name__)
def test_each_kind_of_layer_matches_pytorch(layer):
    assert_matches(trained_further(assert_matches(around(layer))))


@given(st.integers(1, 5), st.integers(1, 3), st.integers(0, 4), st.integers(1, 3), st.sampled_from([1, 2, 8]))
def test_any_convolution_matches_pytorch(kernel, stride, padding, dilation, groups):
    assert_matches(
        around(conv_bn(8, 16, kernel, stride=stride, padding=padding, dilation=dilation, groups=groups))
    )


@given(
    st.integers(2, 5),
    st.integers(1, 4),
    st.integers(0, 1),
    st.booleans(),
    st.sampled_from([None, True, False]),
)
def test_any_pooling_matches_pytorch(kernel, stride, padding, ceil, count_padding):
    pool = nn.MaxPool1d if count_padding is None else partial(nn.AvgPool1d, count_include_pad=count_padding)
    assert_matches(around(pool(kernel, stride, padding, ceil_mode=ceil)))


@pytest.mark.parametrize("backend", sorted(BOTH))
def test_moments_are_over_all_axes_but_the_channel_wherever_bn_sits(backend):
    windows = random_windows(1)
    folded = nn.Sequential(nn.Flatten(0, 1), nn.BatchNorm1d(6, eps=1e-9), nn.Unflatten(0, (-1, 2, 16)))
    flat = nn.Sequential(nn.Flatten(), nn.BatchNorm1d(192), nn.Linear(192, 3))
    model = model_of(nn.Sequential(nn.BatchNorm1d(32, eps=1e-9), folded, nn.BatchNorm2d(2, eps=1e-9), flat))
    by_channel = [windows[0], windows[0].T, windows.reshape(2, -1), windows.reshape(-1, 1)]
    expected = [np.concatenate([(z**power).mean(1) for z in by_channel]) for power in (1, 2)]
    _, moments = open_backend(model, backend).features_and_moments(windows[0])
    np.testing.assert_allclose(moments, expected, atol=1e-4)


class CellState(nn.LSTM):
    def forward(self, x):
        return super().forward(x)[1][1][0]


class LearntState(nn.GRU):
    def forward(self, x):
        return super().forward(x, torch.ones(1, len(x), 4))[0]


def scale_in_place(x):
    x[:, :2].mul_(3)
    return x


@pytest.mark.parametrize(
    "layer",
    [
        nn.ConvTranspose1d(8, 8, 3),
        nn.MaxPool1d(3, dilation=2),
        nn.BatchNorm1d(8, track_running_stats=False),
        nn.TransformerEncoderLayer(30, 2, 8, batch_first=True),
        CellState(30, 4, batch_first=True),
        LearntState(30, 4, batch_first=True),
        lambda x: torch.fft.rfft(x).abs(),
        lambda x: x if x.sum(2)[0, 0] > 0 else -x,
        lambda x: x - x.mean(0),
        lambda x: x.softmax(0),
        lambda x: functional.pad(x, (-1, 2)),
        lambda x: functional.dropout(x),
        lambda x: x.abs() ** 1.5,
        lambda x: x.int().float(),
        scale_in_place,
    ],
)
def test_anything_else_is_refused_by_name(layer):
    with pytest.raises(EdgeHarError, match=r"Cannot export layer [123][\w.]* \(\w+\)"):
        model_of(around(layer))


def test_arithmetic_that_tracing_cannot_see_is_refused():
    with pytest.raises(EdgeHarError):
        model_of(around(lambda x: x + torch.tensor(x.tolist())[:, :1]))


def test_a_graph_that_differs_from_pytorch_is_not_returned(monkeypatch):
    other = model_of(as_if_trained(small_network()))
    monkeypatch.setattr(build, "write_tflite", lambda _: other.graphs["tflite"])
    with pytest.raises(EdgeHarError, match="tflite graph differs"):
        model_of(small_network())


def test_a_wrong_number_of_labels_is_refused():
    with pytest.raises(EdgeHarError, match=r"2 labels the network returns shape \(4, 3\)"):
        model_of(small_network(), labels=("a", "b"))


@pytest.mark.parametrize("ending", [nn.Softmax(1), nn.LogSoftmax(1), nn.Sigmoid()])
def test_a_final_softmax_is_taken_off(ending):
    assert model_of(nn.Sequential(small_network(), ending)).checksum == model_of(small_network()).checksum


def test_the_callers_module_is_left_as_it_was():
    network = small_network().train()
    before = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    model_of(network)
    assert network.training
    torch.testing.assert_close(dict(network.state_dict()), before)


def test_a_rebuilt_module_has_every_parameter_and_training_it_changes_the_checksum():
    model = model_of(small_network())
    network = trained_further(model)
    assert sum(map(torch.numel, network.parameters())) == sum(map(torch.numel, small_network().parameters()))
    assert model_of(network).checksum != model.checksum
