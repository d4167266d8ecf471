import pytest
import torch
from torch import nn

from edge_har_export.graph.channels_last import convolve, normalise


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    ("stride", "padding", "dilation", "groups"), [(1, 0, 1, 1), (2, 2, 1, 1), (3, 1, 2, 2)]
)
def test_values_gradients_and_statistics_are_those_of_the_plain_layers(
    stride, padding, dilation, groups, training
):
    torch.manual_seed(0)
    conv, maps = nn.Conv1d(4, 6, 3, stride, padding, dilation, groups), torch.randn(5, 4, 17)
    norms = [nn.BatchNorm1d(6).train(training) for _ in range(2)]
    plain = norms[0](conv(maps))
    ours = normalise(
        norms[1], convolve(maps, conv.weight, conv.bias, [stride], [padding], [dilation], groups)
    )
    slope = torch.randn(plain.shape)
    gradients = [torch.autograd.grad(output, conv.weight, slope) for output in (ours, plain)]
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(norms[1].running_var, norms[0].running_var)
