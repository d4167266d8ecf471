"""Runs any ONNX graph as it is written."""

import os
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import

import onnxruntime as ort


def open_session(graph: bytes) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4  # failures are raised, and need no second report
    return ort.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
