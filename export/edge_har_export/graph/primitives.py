"""The few operations that every exported network is made of, and the shapes of their results.

`torch_primitives` gives their meaning.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from edge_har_export.graph.network import Shape

UNARY = ("relu", "sigmoid", "tanh", "exp", "log", "sqrt", "abs")
BINARY = ("add", "sub", "mul", "div", "maximum", "minimum")


def output_shape(op: str, shapes: Sequence[Shape], settings: dict[str, Any]) -> Shape:
    x = shapes[0]
    match op:
        case _ if op in BINARY:
            return np.broadcast_shapes(*shapes)
        case "conv":
            geometry = x[2:], shapes[1][2:], settings["stride"], settings["padding"], settings["dilation"]
            sizes = ((n + 2 * p - d * (k - 1) - 1) // s + 1 for n, k, s, p, d in zip(*geometry, strict=True))
            return x[0], shapes[1][0], *sizes
        case "max_pool" | "avg_pool":
            pooled = zip(x[2:], settings["kernel"], settings["stride"], strict=True)
            return *x[:2], *((size - kernel) // stride + 1 for size, kernel, stride in pooled)
        case "linear":
            return *x[:-1], shapes[1][0]
        case "matmul":
            return *np.broadcast_shapes(x[:-2], shapes[1][:-2]), x[-2], shapes[1][-1]
        case "mean" | "amax":
            return tuple(1 if axis in settings["axes"] else size for axis, size in enumerate(x))
        case "reshape":
            rest = math.prod(x) // abs(math.prod(settings["shape"]))
            return tuple(rest if size == -1 else size for size in settings["shape"])
        case "permute":
            return tuple(x[axis] for axis in settings["axes"])
        case "concat" | "take":
            axis = settings["axis"]
            size = len(settings["indices"]) if op == "take" else sum(shape[axis] for shape in shapes)
            return *x[:axis], size, *x[axis + 1 :]
        case "pad":
            return tuple(map(sum, zip(x, settings["before"], settings["after"], strict=True)))
        case "lstm" | "gru":
            return *x[:2], shapes[2][1]
    return x
