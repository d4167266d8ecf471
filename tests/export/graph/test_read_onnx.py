from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from onnx import numpy_helper, parser
from torch import nn

from edge_har.errors import EdgeHarError
from edge_har.model.backends import open_backend
from edge_har_export.graph import read_onnx, rebuild
from edge_har_export.graph.original import Ports
from edge_har_export.graph.read_onnx import OnnxOriginal
from edge_har_export.networks import oftta
from tests.export.graph import architectures
from tests.export.graph.checks import BOTH, LAYERS, around, assert_matches, trained_further
from tests.model.small import as_if_trained, model_of, random_windows, scores_of, small_network

FILES = Path(__file__).with_name("onnx_files")
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("onnx") / "net.onnx"


def exported(network, path, batch=1, shape=(32, 6), **options):
    torch.onnx.export(network, torch.zeros(batch, *shape), path, dynamo=False, input_names=["x"], **options)
    return OnnxOriginal(path, Ports(3))


def written(path, body, inputs="float[N, 32, 6] x", outputs="y", **constants):
    model = parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> net ({inputs}) => ({outputs}) {{{body}}}'
    )
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in constants.items())
    onnx.save(model, path)
    return OnnxOriginal(path, Ports(3))


def weights(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def assert_scores_alike(original, ending=lambda scores: scores):
    model, windows = model_of(original), random_windows(5, seed=1)
    results = [scores_of(model, open_backend(model, name), windows) for name in model.graphs]
    expected = original.scores(windows)
    for scores in [*results, rebuild(model)(torch.tensor(windows)).detach().numpy()]:
        np.testing.assert_allclose(ending(torch.tensor(scores)), expected, atol=1e-4 * np.abs(expected).max())
    return model


@pytest.mark.parametrize("batch", ["any", 4])
@pytest.mark.parametrize("make", [make for make in architectures.ALL if make is not architectures.Spectral])
def test_what_pytorchs_older_exporter_writes_matches_pytorch_and_can_be_trained(path, make, batch):
    torch.manual_seed(0)
    network, backends = as_if_trained(make()), {"onnx"} if architectures.ALL[make] else BOTH
    options = (
        {"dynamic_axes": {"x": {0: "batch"}}, "opset_version": 14} if batch == "any" else {"batch": batch}
    )
    trained_further(assert_matches(network, backends, original=exported(network, path, **options)))


def test_a_network_of_the_papers_keeps_its_bn_layers(path):
    network, shape = as_if_trained(oftta.uci_har(3, widths=(8, 12, 16))), (128, 9)
    model = assert_matches(network, shape=shape, original=exported(network, path, 1, shape, opset_version=9))
    assert model.arrays["bn_sizes"].tolist() == model_of(network, shape).arrays["bn_sizes"].tolist()


def test_each_kind_of_layer_that_pytorch_can_write_matches_it(path):
    unwritten = 0
    for network in map(around, LAYERS):
        try:
            original = exported(network, path)
        except (torch.onnx.OnnxExporterError, RuntimeError):
            unwritten += 1
        else:
            assert_matches(network, original=original)
    assert unwritten < len(LAYERS) / 5


@pytest.mark.parametrize("file", sorted(FILES.glob("*.onnx")), ids=lambda file: file.stem)
def test_what_keras_and_pytorchs_newer_exporter_write_scores_as_it_did(file):
    ending = nn.Softmax(1) if "keras" in file.stem else nn.Identity()
    model = assert_scores_alike(OnnxOriginal(file, Ports(3)), ending)
    assert model.arrays["classifier_weight"].shape[1] > 3, "the last layer is taken for the classifier"
    assert "tflite" in model.graphs or "lstm" in file.stem or "gru" in file.stem.lower()


@pytest.mark.parametrize("keras", [2, 3])
@pytest.mark.parametrize(("name", "sizes"), [("cnn", [8, 7, 5]), ("planes", [4, 5]), ("attention", [8])])
def test_keras_gets_its_bn_layers_back_and_layer_norm_is_not_taken_for_one(keras, name, sizes):
    model = model_of(OnnxOriginal(FILES / f"keras{keras}_{name}.onnx", Ports(3)))
    assert model.arrays["bn_sizes"].tolist() == sizes


def test_restored_bn_is_what_it_would_be_after_training_on_the_sample(path):
    network, sample = small_network(), torch.tensor(random_windows(4))
    for norm in (part for part in network.modules() if isinstance(part, nn.BatchNorm1d)):
        hook = norm.register_forward_pre_hook(
            lambda bn, z: vars(bn)["_buffers"].update(
                running_mean=z[0].mean((0, 2)), running_var=z[0].var((0, 2), correction=0)
            )
        )
        with torch.no_grad():
            network(sample)
        hook.remove()
    direct, restored = model_of(network), model_of(exported(network, path))
    assert "BatchNormalization" not in {node.op_type for node in onnx.load(path).graph.node}
    standardised = []
    for model in (direct, restored):
        moments = open_backend(model).features_and_moments(random_windows(1, seed=1)[0])[1]
        standardised.append(moments / np.sqrt(model.arrays["bn_var"]) ** [[1], [2]])
    np.testing.assert_allclose(*standardised, atol=1e-3)
    for name in ("bn_gamma", "bn_beta"):
        np.testing.assert_allclose(restored.arrays[name], direct.arrays[name], atol=1e-3)


@given(
    st.sampled_from(["Conv", "MaxPool", "AveragePool"]),
    st.integers(3, 5),
    st.integers(1, 3),
    st.sampled_from(['auto_pad = "SAME_UPPER"', 'auto_pad = "SAME_LOWER"', "pads = [0, 2]", "pads = [2, 1]"]),
)
def test_any_padding_matches_onnxruntime(path, op, kernel, stride, padding):
    body = f"""
        a = Transpose <perm = [0, 2, 1]> (x)
        b = {op} <kernel_shape = [{kernel}], strides = [{stride}], {padding}> (a{", k" * (op == "Conv")})
        c = GlobalAveragePool (b)
        d = Flatten (c)
        y = MatMul (d, w)
    """
    assert_scores_alike(written(path, body, k=weights(6, 6, kernel), w=weights(6, 3)))


POOLED = "a = ReduceMean <axes = [1], keepdims = 0> (x)  s = MatMul (a, w)  "


def test_indexing_as_pytorchs_newer_exporter_writes_it(path):
    body = """
        a = Transpose <perm = [1, 2, 0]> (x)
        b = GatherND (a, places)
        c = Transpose (b)
        y = MatMul (c, w)
    """
    assert_scores_alike(
        written(path, body, places=np.array([[0, 5], [-1, 2], [7, -6], [3, 3]]), w=weights(4, 3))
    )


def test_what_the_scores_do_not_need_may_be_unsupported(path):
    original = written(path, POOLED + "best = ArgMax <axis = 1> (s)", outputs="best, s", w=weights(6, 3))
    assert_scores_alike(original)


@pytest.mark.parametrize(
    ("body", "inputs", "cause"),
    [
        ("y = Sin (s)", "float[N, 32, 6] x", r"node y \(Sin\): that operator"),
        ("i = Cast <to = 7> (s)  y = Cast <to = 1> (i)", "float[N, 32, 6] x", r"node i \(Cast\)"),
        ("y = Softmax <axis = 0> (s)", "float[4, 32, 6] x", "fixed to 4 windows at once"),
        ("y = Relu (s)", "float[N, 64, 6] x", "takes any × 64 × 6, and the spec gives it 1 × 32 × 6"),
        ("y = Add (s, more)", "float[N, 32, 6] x, float[N, 3] more", "with one input"),
        ("y = Unheard (s)", "float[N, 32, 6] x", "not an ONNX file that onnxruntime can load"),
    ],
)
def test_anything_else_is_refused_with_its_cause(path, body, inputs, cause):
    with pytest.raises(EdgeHarError, match=cause):
        model_of(written(path, POOLED + body, inputs, w=weights(6, 3)))


def test_a_network_for_one_window_alone_runs_but_is_not_trained(path):
    body = "a = Squeeze (x)  b = MatMul (a, w)  y = ReduceMean <axes = [0]> (b)"
    model = model_of(written(path, body, "float[1, 32, 6] x", w=weights(6, 3)))
    with pytest.raises(EdgeHarError, match="cannot be trained further"):
        rebuild(model)


def test_weights_beside_the_file_are_read_and_count_towards_the_limit(tmp_path, monkeypatch):
    exported(network := nn.Sequential(nn.Flatten(), nn.Linear(192, 3)), path := tmp_path / "net.onnx")
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="net.data", size_threshold=0)
    assert_matches(network, original=OnnxOriginal(path, Ports(3)))
    with monkeypatch.context() as patch:
        patch.setattr(read_onnx, "MAX_BYTES", 1800)
        assert path.stat().st_size < 1800
        with pytest.raises(EdgeHarError, match="smaller network"):
            OnnxOriginal(path, Ports(3))
    (tmp_path / "net.data").unlink()
    with pytest.raises(EdgeHarError, match="file of weights beside it"):
        OnnxOriginal(path, Ports(3))
