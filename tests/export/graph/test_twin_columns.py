import numpy as np
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from torch import nn

from edge_har.model.backends import BACKENDS, open_backend
from edge_har_export.graph.original import Ports
from edge_har_export.graph.read_torch import TorchOriginal
from edge_har_export.graph.twin_columns import without_twin_columns
from edge_har_export.networks.oftta import PlaneNetwork, uci_har
from tests.model.small import as_if_trained, model_of, random_windows, scores_of

ACROSS = st.tuples(st.integers(1, 2), st.integers(1, 2), st.integers(0, 2))  # kernel, stride, padding


def test_the_uci_har_network_computes_one_column_for_each_padding():
    lean = without_twin_columns(TorchOriginal(uci_har(), Ports(6)).read(random_windows(3, (128, 9))))
    assert [norm.shape[3] for norm in lean.norms] == [10, 10, 11, 11, 12, 12]
    assert lean.layers[-2].shape == (1, 15_360)


@example([(1, 1, 1), (1, 1, 0), (1, 1, 2)])
@example([(1, 1, 2), (2, 1, 1), (1, 1, 1)])
@given(st.lists(ACROSS, min_size=1, max_size=3))
def test_scores_and_moments_are_those_of_the_whole_plane(geometries):
    torch.manual_seed(0)
    layers = []
    for number, (kernel, stride, padding) in enumerate(geometries):
        conv = nn.Conv2d(8 if number else 1, 8, (3, kernel), (1, stride), (1, padding))
        layers += [conv, nn.BatchNorm2d(8), nn.ReLU()]
    network, windows = as_if_trained(PlaneNetwork(layers, (6, 9), 3)), random_windows(1, (6, 9), seed=1)
    model, centred = model_of(network, (6, 9)), []
    for norm in layers[1::3]:
        norm.register_forward_pre_hook(lambda bn, z: centred.append(z[0][0].flatten(1).T - bn.running_mean))
    with torch.no_grad():
        scores = network(torch.tensor(windows))
    moments = [torch.cat([(z**power).mean(0) for z in centred]) for power in (1, 2)]
    for backend in (open_backend(model, name) for name in BACKENDS):
        np.testing.assert_allclose(scores_of(model, backend, windows), scores, atol=1e-4)
        np.testing.assert_allclose(backend.features_and_moments(windows[0])[1], np.stack(moments), atol=1e-4)
