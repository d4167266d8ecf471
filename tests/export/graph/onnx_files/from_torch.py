"""Writes the torch_*.onnx files here with PyTorch's newer exporter, which is slow and needs onnxscript.

Run it as `python -m tests.export.graph.onnx_files.from_torch`.
"""

from pathlib import Path

import onnx
import torch

from tests.export.graph import architectures
from tests.model.small import as_if_trained

for name in ("mobile", "perceptron", "ConvGru", "Transformer", "Spectral"):
    torch.manual_seed(0)
    network = as_if_trained(getattr(architectures, name)())
    model = torch.onnx.export(network, torch.zeros(2, 32, 6), dynamic_shapes=({0: "batch"},)).model_proto
    for part in (model.graph, *model.graph.node, *model.graph.value_info):
        part.ClearField("metadata_props")  # stack traces
    onnx.save(model, Path(__file__).with_name(f"torch_{name}.onnx"))
