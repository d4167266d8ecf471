"""Reads an ONNX file, with no PyTorch."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, inliner

from edge_har.arrays import F32
from edge_har.errors import EdgeHarError
from edge_har.names import printable
from edge_har_export.graph.network import Network
from edge_har_export.graph.one_window import for_one_window
from edge_har_export.graph.original import Original, Ports, misfit
from edge_har_export.graph.read_onnx.norms import with_norms_restored
from edge_har_export.graph.read_onnx.session import open_session
from edge_har_export.graph.read_onnx.walk import walk
from edge_har_export.graph.value import Tape

MAX_BYTES = 200 * 2**20  # a model file holds each weight twice
MAX_BATCH = 4096
_FLOATS = {"tensor(float)": np.float32, "tensor(double)": np.float64}


class OnnxOriginal(Original):
    name = "the ONNX file"

    def __init__(self, path: Path, ports: Ports) -> None:
        self._ports, self._output = ports, ""
        try:
            self._model = _load(path)
            self._session = open_session(self._model.SerializeToString())
        except (EdgeHarError, OSError):
            raise
        except Exception as error:  # the errors of protobuf, onnx and onnxruntime share no narrower base
            raise EdgeHarError(
                f"{path} is not an ONNX file that onnxruntime can load "
                f"({printable(' '.join(str(error).split())):.240}). Export it again, with opset 17, and keep "
                "any file of weights beside it."
            ) from error
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or inputs[0].type not in _FLOATS:
            found = printable(", ".join(f"{port.name}: {port.type}" for port in inputs)) or "nothing"
            raise EdgeHarError(
                f"{path} takes {found:.200}. Export it with one input, of float32 windows. "
                "Keras writes a Normalization layer's numbers as further inputs: "
                "give them as the spec's mean and std instead."
            )
        self._input = inputs[0]
        size = dict(zip(ports.layout, self._input.shape, strict=False)).get("N")
        self._batch = size if isinstance(size, int) and size > 0 else 1  # an exporter may have fixed it
        if self._batch > MAX_BATCH:
            raise EdgeHarError(f"{path} takes {size} windows at once. Export it for a batch of one.")

    def scores(self, windows: F32) -> F32:
        """Each window alone, as on the board."""
        return np.array([self._run(window[None].repeat(self._batch, 0))[0] for window in windows], np.float32)

    def read(self, examples: F32) -> Network:
        self.scores(examples[:1])  # which output that is, and that the shapes fit
        tape = Tape((self._batch, *examples.shape[1:]))
        result = walk(self._model, {self._input.name: self._ports.traced(tape.input)}, self._output, tape)
        return with_norms_restored(for_one_window(tape.network(result)), examples)

    def _run(self, windows: F32) -> F32:
        fed = self._ports.fed(windows).astype(_FLOATS[self._input.type])
        wanted = [size if isinstance(size, int) and size > 0 else "any" for size in self._input.shape]
        if wanted and (
            len(wanted) != fed.ndim
            or any(a not in ("any", b) for a, b in zip(wanted, fed.shape, strict=True))
        ):
            shapes = (" × ".join(map(str, shape)) for shape in (wanted, fed.shape))
            raise misfit(windows, "it takes {}, and the spec gives it {}".format(*shapes))
        try:
            results = self._session.run(None, {self._input.name: fed})
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise misfit(windows, f"{error!s:.170}; a batch size may be fixed inside it") from error
        named = zip(self._session.get_outputs(), results, strict=True)
        outputs = {port.name: result for port, result in named if isinstance(result, np.ndarray)}
        self._output = self._ports.choose({name: one.shape for name, one in outputs.items()}, len(windows))
        return outputs[self._output]


def _load(path: Path) -> onnx.ModelProto:
    too_large = EdgeHarError(f"{path} holds over {MAX_BYTES >> 20} MB. Use a smaller network.")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    model = onnx.load(path, "protobuf", load_external_data=False)
    if sum(4 * np.prod(tensor.dims, dtype=float) for tensor in model.graph.initializer) > MAX_BYTES:
        raise too_large
    onnx.load_external_data_for_model(model, str(path.absolute().parent))
    _spell_out_erfc(model.graph)
    return inliner.inline_local_functions(model) if model.functions else model


def _spell_out_erfc(graph: onnx.GraphProto) -> None:
    """tf2onnx leaves TensorFlow's Erfc in Keras's GELU, though ONNX has no such operator."""
    for place, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "Erfc":
            one, erf = f"{node.output[0]}/one", f"{node.output[0]}/erf"
            graph.initializer.append(helper.make_tensor(one, onnx.TensorProto.FLOAT, [], [1.0]))
            graph.node.insert(place + 1, helper.make_node("Sub", [one, erf], node.output))
            node.op_type, node.output[0] = "Erf", erf
