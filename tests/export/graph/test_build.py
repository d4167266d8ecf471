from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional

from edge_har.errors import EdgeHarError
from edge_har.model.backends import open_backend
from edge_har_export.graph import build
from edge_har_export.graph.original import Ports
from edge_har_export.graph.read_torch import TorchOriginal
from edge_har_export.networks import oftta
from tests.export.graph import architectures
from tests.export.graph.checks import BOTH, LAYERS, Function, around, assert_matches, trained_further
from tests.model.small import (
    as_if_trained,
    conv_bn,
    model_of,
    random_windows,
    scores_of,
    small_network,
)

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'", "ignore:.*weight_norm. is deprecated")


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


@pytest.mark.parametrize("make", architectures.ALL)
def test_other_architectures_match_pytorch_and_do_so_again_once_rebuilt(make):
    backends = {"onnx"} if architectures.ALL[make] else BOTH
    torch.manual_seed(0)
    assert_matches(trained_further(assert_matches(as_if_trained(make()), backends)), backends)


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
        CellState(30, 4, batch_first=True),
        LearntState(30, 4, batch_first=True),
        lambda x: torch.fft.rfft(x).angle(),
        lambda x: x.flatten(1) @ x.flatten(1).T @ x.flatten(1),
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


@pytest.mark.parametrize(
    ("wrap", "output"),
    [
        (lambda scores: {"features": scores[:, :2], "activity": scores, "loss": None}, None),
        (lambda scores: {"aux": -scores, "logits": scores}, None),
        (lambda scores: {"aux": -scores, "main": scores}, "main"),
        (lambda scores: SimpleNamespace(logits=scores), None),
        (lambda scores: (scores, -scores), None),
        (lambda scores: (-scores, scores), "1"),
    ],
)
def test_the_scores_are_found_among_several_outputs(wrap, output):
    original = TorchOriginal(nn.Sequential(small_network(), Function(wrap)), Ports(3, output=output))
    assert model_of(original).checksum == model_of(small_network()).checksum


def test_outputs_that_could_each_be_the_scores_are_not_guessed_at():
    with pytest.raises(EdgeHarError, match=r"are: aux, main\. Name one"):
        model_of(nn.Sequential(small_network(), Function(lambda scores: {"aux": -scores, "main": scores})))


@pytest.mark.parametrize("layout", ["NTC", "N1CT", "NCT1", "TNC"])
def test_the_graph_prepares_its_input_as_the_spec_says(layout):
    scale, shift = np.arange(12, dtype=np.float32).reshape(2, 6) - 2.5
    to_rows = Function(lambda x: x.transpose(0, layout.index("N")).flatten(1))
    network, windows = nn.Sequential(to_rows, nn.Linear(192, 3)), random_windows(5, seed=1)
    original = TorchOriginal(network, Ports(3, layout, (scale, shift), standardise=len(layout) == 3))
    model = model_of(original)
    np.testing.assert_allclose(
        scores_of(model, open_backend(model), windows), original.scores(windows), atol=1e-4
    )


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
