import io
import json
import struct
import tracemalloc
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_har.cli.main import main
from edge_har.errors import EdgeHarError
from edge_har.model.backends import BACKENDS, open_backend
from edge_har.model.file import MAX_BYTES, load_model, save_model
from edge_har.recogniser import Recogniser

FORMAT_1 = Path(__file__).parents[1] / "formats" / "model-1.ehar"
CONTENT = FORMAT_1.read_bytes()
SCORES = [-0.1466, 0.17672, 0.18026]  # from PyTorch, when the sample was made
WINDOW = np.sin(np.arange(32 * 6, dtype=np.float32)).reshape(32, 6)


def repacked(path, header=(), members=(), method=zipfile.ZIP_STORED):
    """The sample with other manifest entries and members, and checksums to match."""
    with zipfile.ZipFile(FORMAT_1) as archive:
        content = {name: archive.read(name) for name in archive.namelist()} | dict(members)
    manifest = json.loads(content.pop("manifest.json"))
    manifest |= {"crc32": {name: zlib.crc32(member) for name, member in content.items()}} | dict(header)
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, member in {"manifest.json": json.dumps(manifest), **content}.items():
            archive.writestr(name, member)
    return path


def npy(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.ehar"


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_file_of_format_1_still_gives_its_scores(backend):
    model = load_model(FORMAT_1)
    features = open_backend(model, backend).features(WINDOW)
    assert model.manifest.labels == ("still", "walking", "running")
    scores = model.arrays["classifier_weight"] @ features + model.arrays["classifier_bias"]
    assert scores == pytest.approx(SCORES, abs=1e-4)


def test_a_file_of_format_1_takes_its_roles_from_its_labels(path):
    assert load_model(FORMAT_1).manifest.label_roles == ["still", "walking", "stepping"]
    renamed = load_model(repacked(path, {"labels": ["Other", "WALKING", "stillness"]}))
    assert renamed.manifest.roles == {"Other": "other", "WALKING": "walking"}


def test_a_file_of_format_2_states_its_roles():
    model = load_model(FORMAT_1.with_name("model-2.ehar"))
    assert model.manifest.labels == ("Ruhe", "Gehen", "other")
    assert model.manifest.label_roles == ["still", "walking", None]
    assert model.scores(open_backend(model).features(WINDOW)) == pytest.approx(SCORES, abs=1e-4)


def test_a_file_of_format_1_still_adapts():
    fresh, used = (Recogniser(FORMAT_1, smoothing=False) for _ in range(2))
    used.push_window(1.05 * WINDOW)
    assert used.push_window(WINDOW)[0].probabilities != fresh.push_window(WINDOW)[0].probabilities


def test_saving_keeps_everything_and_repeats_byte_for_byte(path):
    model = load_model(FORMAT_1)
    manifest = replace(model.manifest, adaptation={"strength": 0.5}, credits=("Ünï",))
    save_model(replace(model, manifest=manifest, arrays=model.arrays | {"full/counts": np.arange(3)}), path)
    loaded, first = load_model(path), path.read_bytes()
    assert (loaded.manifest, loaded.graphs, loaded.checksum) == (manifest, model.graphs, model.checksum)
    assert loaded.arrays["full/counts"].tolist() == [0, 1, 2]
    save_model(loaded, path)
    assert path.read_bytes() == first


def test_a_file_packed_again_with_deflate_opens(path):
    assert load_model(repacked(path, method=zipfile.ZIP_DEFLATED)).graphs == load_model(FORMAT_1).graphs


@given(st.integers(0, len(CONTENT) - 1))
def test_any_truncation_is_refused(tmp_path_factory, length):
    path = tmp_path_factory.getbasetemp() / "cut.ehar"
    path.write_bytes(CONTENT[:length])
    with pytest.raises(EdgeHarError, match="cut short"):
        load_model(path)


@given(
    st.integers(0, len(CONTENT) - 1) | st.integers(len(CONTENT) - 800, len(CONTENT) - 1), st.integers(1, 255)
)
def test_a_changed_byte_is_refused_or_harmless(tmp_path_factory, position, flip):
    path = tmp_path_factory.getbasetemp() / "changed.ehar"
    path.write_bytes(CONTENT[:position] + bytes([CONTENT[position] ^ flip]) + CONTENT[position + 1 :])
    try:
        model = load_model(path)
    except EdgeHarError:
        return
    save_model(model, path)
    changed = path.read_bytes()
    save_model(load_model(FORMAT_1), path)
    assert changed == path.read_bytes()


@pytest.mark.parametrize(
    ("header", "members", "cause"),
    [
        ({"format": 99, "labels": {"new": "shape"}}, {}, "format 99, newer .* Upgrade"),
        ({"format": 2, "roles": {"absent": "still"}}, {}, "roles"),
        ({"format": 2, "roles": {"still": "asleep"}}, {}, "roles"),
        ({"format": "one"}, {}, "damaged"),
        ({"hop_samples": 0}, {}, "hop_samples"),
        ({"window_samples": 10**12}, {}, "window_samples"),
        ({"window_samples": 33}, {}, "does not fit"),
        ({"channels": ["ax", "ay", "az"]}, {}, "does not fit"),
        ({"rate_hz": float("nan")}, {}, "rate_hz"),
        ({"labels": ["a", "a", "b"]}, {}, "labels"),
        ({"labels": ["a", "b"]}, {}, "classifier_weight"),
        ({"front_end": "other"}, {}, "front_end"),
        ({"crc32": {"model.onnx": 1}}, {}, "checksum"),
        ({"name": "x" * 2**20}, {}, "too large"),
        ({}, {"arrays/bn_var.npy": npy(np.full(25, np.nan))}, "bn_var"),
        ({}, {"arrays/extra.npy": npy(np.array([{}]))}, "allow_pickle"),
    ],
)
def test_wrong_content_is_refused(path, header, members, cause):
    with pytest.raises(EdgeHarError, match=cause):
        load_model(repacked(path, header, members))


def test_an_oversized_file_is_refused_unread(path):
    with path.open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(EdgeHarError, match="too large"):
        load_model(path)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
@pytest.mark.parametrize("stated_bytes", [2**24, 100])
def test_a_zip_bomb_is_not_unpacked_even_if_it_lies_about_its_size(path, method, stated_bytes):
    content = repacked(path, members={"layers.json": bytes(2**24)}, method=method).read_bytes()
    path.write_bytes(content.replace(struct.pack("<I", 2**24), struct.pack("<I", stated_bytes)))
    tracemalloc.start()
    with pytest.raises(EdgeHarError, match=r"too large|damaged"):
        load_model(path)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 2**21


@pytest.mark.parametrize(("content", "cause"), [(None, "no model file"), (b"not a zip", "not a model file")])
def test_the_command_says_so_in_one_line(path, capsys, content, cause):
    if content:
        path.write_bytes(content)
    assert main(["bench", "--model", str(path)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


@pytest.mark.parametrize(("backend", "kind"), [("onnx", "ONNX"), ("tflite", "TFLite")])
def test_a_bare_graph_is_called_what_it_is(path, backend, kind):
    path.write_bytes(load_model(FORMAT_1).graphs[backend])
    with pytest.raises(EdgeHarError, match=f"is a bare {kind} graph.*edge-har export"):
        load_model(path)
