"""What the tests of both readers share."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from edge_har.model.backends import open_backend
from edge_har_export.graph import rebuild
from tests.model.small import (
    ChannelsFirst,
    as_if_trained,
    model_of,
    random_windows,
    scores_of,
)

BOTH = {"onnx", "tflite"}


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


def assert_matches(network, backends=BOTH, shape=(32, 6), original=None):
    """On windows that the export never saw. `original` is what is exported, if not the network itself."""
    model, windows = model_of(original or network, shape), random_windows(5, shape, seed=1)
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
    nn.TransformerEncoderLayer(30, 2, 8, batch_first=True, norm_first=True),
    nn.RMSNorm(30),
    lambda x: torch.cat([*torch.std_mean(x.diff(), 2), x.roll(3, 2)[..., 0]], 1),
    lambda x: ((spectrum := torch.fft.rfft(x)) * spectrum.conj()).real,
    lambda x: functional.scaled_dot_product_attention(x, x, x, is_causal=True),
    lambda x: functional.scaled_dot_product_attention(x, x, x, torch.ones(8, 8).triu(-2).bool(), scale=0.1),
    lambda x: torch.einsum("...t,tf->...f", x, torch.eye(30)[:, :4]) + (x @ torch.ones(30))[..., None],
    lambda x: torch.erf(x) + x**3 + (x.abs() + 1) ** -2,
    lambda x: x.unfold(2, 6, 4).repeat(1, 2, 1, 1),
    lambda x: torch.view_as_real(torch.fft.rfft(x, 40, norm="ortho")[..., 1:] / 2),
    lambda x: (spectrum := torch.fft.fft(x, dim=1)).real * spectrum.imag,
    lambda x: (
        torch.stft(x.flatten(0, 1), 8, window=torch.hann_window(8), return_complex=True)
        .abs()
        .reshape(len(x), 8, -1)
    ),
]
