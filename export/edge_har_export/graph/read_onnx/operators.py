"""How each ONNX operator is written in primitives.

Each takes the node's inputs in order and its attributes by name, so one that moved from attribute to input
between opsets needs no second form, and an unknown attribute is a TypeError. Several outputs are a tuple.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from onnx import TensorProto

from edge_har_export.graph.formulas import arithmetic, layers, products, shapes, spectra
from edge_har_export.graph.primitives import UNARY
from edge_har_export.graph.value import Constant, Tensor, Value
from edge_har_export.graph.write_onnx import GATES

Operator = Callable[..., Any]
_USUAL_ACTIVATIONS = {"lstm": [b"sigmoid", b"tanh", b"tanh"], "gru": [b"sigmoid", b"tanh"]}


def operators(opset: int) -> dict[str, Operator]:
    softmaxes = {"Softmax": "softmax", "LogSoftmax": "log_softmax"}
    return _OPERATORS | {name: partial(_softmax, op, opset) for name, op in softmaxes.items()}


def _require(*conditions: object) -> None:
    if not all(conditions):
        raise NotImplementedError


def _ints(numbers: Any) -> list[int]:
    return [] if numbers is None else [int(number) for number in np.ravel(numbers)]


def _unary(op: str) -> Operator:
    return lambda x: x.apply(op)


def _folding(op: str) -> Operator:
    return lambda *operands: reduce(partial(arithmetic.combine, op), operands)


def _add(x: Tensor, y: Tensor) -> Value:
    """A bias joins the product before it, so that the last such pair is seen to be the classifier."""
    value, bias = (x, y) if isinstance(x, Value) else (y, x)
    if isinstance(value, Value) and not isinstance(bias, Value):
        tape = value.tape
        layer = tape.layers[value.name]
        is_bias = bias.shape[-1:] == (bias.size,) == value.shape[-1:] and bias.ndim <= value.ndim
        if is_bias and layer.op == "linear" and not tape.weights[layer.inputs[2]].any():
            source, weight = (Value(tape, name, tape.shape(name)) for name in layer.inputs[:2])
            return source.apply("linear", weight, bias.ravel())
    return arithmetic.combine("add", x, y)


def _gemm(a: Tensor, b: Tensor, c: Any = None, alpha: float = 1.0, beta: float = 1.0, **turned: int) -> Value:
    a, b = (one.swapaxes(0, 1) if turned.get(name) else one for one, name in ((a, "transA"), (b, "transB")))
    product = products.matmul(a, b) if alpha == 1 else products.matmul(a, b) * alpha
    return product if c is None else _add(product, c if beta == 1 else c * beta)


def _softmax(op: str, opset: int, x: Value, axis: int | None = None) -> Value:
    axis = ((-1 if opset >= 13 else 1) if axis is None else axis) % x.ndim
    rows = x if opset >= 13 else x.reshape([*x.shape[:axis], -1])
    return rows.apply(op, axis=axis).reshape(x.shape)


def _cast(x: Value, to: int, **_: int) -> Value:
    _require(to in (TensorProto.FLOAT, TensorProto.DOUBLE))
    return x


def _reduction(formula: Callable[[Value, list[int], bool], Value]) -> Operator:
    def operator(x: Value, axes: Any = None, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Value:
        if not _ints(axes) and noop_with_empty_axes:
            return x
        return formula(x, _ints(axes) or list(range(x.ndim)), bool(keepdims))

    return operator


def _padding(
    x: Value, spans: list[int], strides: list[int], pads: Any, auto_pad: str
) -> tuple[list[int], list[int]]:
    if not auto_pad.startswith("SAME"):
        pads = _ints(pads) or [0] * 2 * len(spans)
        return pads[: len(spans)], pads[len(spans) :]
    geometry = zip(x.shape[2:], spans, strides, strict=True)
    totals = [max((size - 1) // stride * stride + span - size, 0) for size, span, stride in geometry]
    less, more = [total // 2 for total in totals], [total - total // 2 for total in totals]
    return (less, more) if auto_pad == "SAME_UPPER" else (more, less)


def _conv(x: Value, weight: Constant, bias: Constant | None = None, group: int = 1, **given: Any) -> Value:
    strides, dilations = (layers.per_axis(x, given.get(name, [1])) for name in ("strides", "dilations"))
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(weight.shape[2:], dilations, strict=True)]
    sides = np.array(_padding(x, spans, strides, given.get("pads"), given.get("auto_pad", "")))
    both = sides.min(axis=0)
    before, after = (sides - both).tolist()
    return layers.convolution(
        x.pad(before, after, 0.0), weight, bias, (strides, _ints(both), dilations), group
    )


def _pool(op: str, x: Value, kernel_shape: list[int], **given: Any) -> Value:
    _require(max(given.get("dilations", [1])) == 1)
    strides = layers.per_axis(x, given.get("strides", [1]))
    sides = _padding(x, kernel_shape, strides, given.get("pads"), given.get("auto_pad", ""))
    options = (bool(given.get(name)) for name in ("ceil_mode", "count_include_pad"))
    return layers.pool(op, x, (kernel_shape, strides, *sides), *options)


def _batch_norm(x: Value, *given: Any, epsilon: float = 1e-5, training_mode: int = 0, **_: float) -> Value:
    _require(not training_mode)
    gamma, beta, mean, variance = given
    if not isinstance(mean, Value):
        return layers.batch_norm(x, gamma, beta, mean, variance, epsilon)
    # Keras 2 writes LayerNormalization in this way, and scales the result afterwards.
    _require((gamma == 1).all(), not beta.any())
    return (x - layers.per_channel(x, mean)) / layers.per_channel(x, (variance + epsilon).apply("sqrt"))


def _layer_norm(centre: bool, x: Value, gamma: Constant, beta: Constant | None = None, **given: Any) -> Value:
    axes = range(given.get("axis", -1) % x.ndim, x.ndim)
    return layers.layer_norm(x, axes, gamma, beta, given.get("epsilon", 1e-5), centre)


def _recurrent(
    op: str, x: Value, *inputs: Any, direction: str = "forward", **given: Any
) -> tuple[Value, Value]:
    from_input, from_state, biases, lengths, *starts = (*inputs, None, None)
    directions, hidden = len(from_input), from_state.shape[2]
    activations = [name.lower() for name in given.get("activations", ())]
    _require(
        activations in ([], _USUAL_ACTIVATIONS[op] * directions),
        op == "lstm" or given.get("linear_before_reset"),
        not any(map(given.get, ("clip", "input_forget", "layout"))),
        lengths is None or (lengths == x.shape[0]).all(),
        *(start is None or not start.any() for start in starts),
    )
    rows = (np.argsort(GATES[op])[:, None] * hidden + np.arange(hidden)).ravel()
    biases = np.zeros((directions, 2 * len(rows))) if biases is None else biases
    runs = []
    for way in range(directions):
        weights = [one[rows] for one in (from_input[way], from_state[way], *np.split(biases[way], 2))]
        runs.append(layers.recurrent(op, x, weights, backwards=way == 1 or direction == "reverse"))
    states, lasts = zip(*runs, strict=True)
    joined = shapes.concat(states, 2).reshape([*x.shape[:2], directions, hidden])
    return joined.swapaxes(1, 2), shapes.concat(lasts, 0)


def _attention(*inputs: Any, is_causal: int = 0, scale: float | None = None, **given: float) -> Value:
    query, key, value, mask, *past = (*inputs, None)
    _require(query.ndim == 4, not given.get("softcap"), *(one is None for one in past))
    return products.attention(query, key, value, mask, bool(is_causal), scale)


def _real(signal: Value) -> Value:
    """A signal's last axis holds its real part, and perhaps an imaginary one."""
    _require(signal.shape[-1] == 1)
    return signal.without([-1])


def _dft(x: Value, points: Any = None, axis: Any = None, inverse: int = 0, onesided: int = 0) -> Value:
    _require(not inverse)
    along = (*_ints(axis), -2)[0] % x.ndim
    return spectra.fourier(_real(x), along, (*_ints(points), None)[0], bool(onesided)).pairs()


def _stft(x: Value, hop: Constant, window: Any = None, points: Any = None, onesided: int = 1) -> Value:
    taper = np.ones(points) if window is None else window
    return spectra.short_time_fourier(
        _real(x) if x.ndim == 3 else x, taper, hop.item(), bool(onesided)
    ).pairs()


def _reshape(x: Value, shape: Constant, allowzero: int = 0) -> Value:
    return x.reshape([size or x.shape[axis] for axis, size in enumerate(_ints(shape))])


def _slice(x: Value, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Value:
    count = len(starts)
    for axis, *bounds in zip(
        _ints(axes) or range(count), _ints(starts), _ints(ends), _ints(steps) or [1] * count, strict=True
    ):
        x = x.take(axis, range(x.shape[axis])[slice(*bounds)])
    return x


def _gather_nd(x: Value, indices: Constant, batch_dims: int = 0) -> Value:
    _require(not batch_dims)
    count = indices.shape[-1]
    places = np.ravel_multi_index(tuple(np.moveaxis(indices, -1, 0)), x.shape[:count], "wrap")
    return shapes.gather(x.reshape([-1, *x.shape[count:]]), 0, places)


def _reversed(x: Value, lengths: Constant, batch_axis: int = 1, time_axis: int = 0) -> Value:
    _require((lengths == x.shape[time_axis]).all())
    return x.take(time_axis, range(x.shape[time_axis])[::-1])


def _split(x: Value, split: Any = None, axis: int = 0, num_outputs: int = 1) -> tuple[Value, ...]:
    return tuple(shapes.split(x, _ints(split) or math.ceil(x.shape[axis] / num_outputs), axis))


def _split_to_sequence(x: Value, split: Any = None, axis: int = 0, keepdims: int = 1) -> list[Value]:
    parts = shapes.split(x, 1 if split is None else split.tolist(), axis)
    return parts if keepdims or split is not None else [part.without([axis]) for part in parts]


def _pad(x: Value, pads: Any, value: Any = None, axes: Any = None, mode: str = "constant") -> Value:
    amounts = np.zeros((2, x.ndim), int)
    amounts[:, _ints(axes) or slice(None)] = np.reshape(pads, (2, -1))
    before, after = amounts.tolist()
    return shapes.pad(x, before, after, mode, 0.0 if value is None else np.asarray(value).item())


_OPERATORS: dict[str, Operator] = {
    **{op.capitalize(): _unary(op) for op in UNARY},
    **{op.capitalize(): _folding(op) for op in ("sub", "mul", "div")},
    "Add": _add,
    "Sum": _folding("add"),
    "Max": _folding("maximum"),
    "Min": _folding("minimum"),
    "Neg": lambda x: x * -1.0,
    "Reciprocal": lambda x: arithmetic.power(x, -1),
    "Pow": lambda x, exponent: arithmetic.power(x, exponent.item()),
    "Erf": arithmetic.erf,
    "Clip": lambda x, min=None, max=None: arithmetic.clamp(x, min, max),
    "Greater": arithmetic.exceeds,
    "Less": lambda x, y: arithmetic.exceeds(y, x),
    "Not": lambda x: x.lift(1.0) - x,
    "IsNaN": lambda x: np.zeros(x.shape, bool),  # attention's guard against a mask that hides everything
    "Where": arithmetic.where,
    "Cast": _cast,
    "CastLike": lambda x, like, **_: _cast(x, TensorProto.FLOAT if like.dtype.kind == "f" else 0),
    "Dropout": lambda x, *_, **__: x,
    "LeakyRelu": lambda x, alpha=0.01: arithmetic.leaky_relu(x, alpha),
    "PRelu": arithmetic.leaky_relu,
    "Elu": arithmetic.elu,
    "Selu": lambda x, alpha=1.6732632, gamma=1.050701: arithmetic.elu(x, alpha, gamma),
    "Celu": lambda x, alpha=1.0: arithmetic.elu(x, alpha, input_scale=1 / alpha),
    "Gelu": arithmetic.gelu,
    "Swish": lambda x, alpha=1.0: x * (x * alpha).apply("sigmoid"),
    "Softplus": arithmetic.softplus,
    "Softsign": lambda x: x / (x.apply("abs") + 1.0),
    "Mish": arithmetic.mish,
    "HardSigmoid": partial(arithmetic.hardsigmoid, alpha=0.2),
    "HardSwish": lambda x: x * arithmetic.hardsigmoid(x),
    # Reductions
    "ReduceMean": _reduction(lambda x, axes, keep: x.reduce("mean", axes, keep)),
    "ReduceMax": _reduction(lambda x, axes, keep: x.reduce("amax", axes, keep)),
    "ReduceMin": _reduction(arithmetic.amin),
    "ReduceSum": _reduction(arithmetic.total),
    "ReduceSumSquare": _reduction(lambda x, axes, keep: arithmetic.total(x * x, axes, keep)),
    "ReduceL2": _reduction(arithmetic.length),
    # Layers
    "Conv": _conv,
    "Gemm": _gemm,
    "MatMul": products.matmul,
    "Einsum": lambda *operands, equation: products.einsum(equation, operands),
    "Attention": _attention,
    "BatchNormalization": _batch_norm,
    "LayerNormalization": partial(_layer_norm, True),
    "RMSNormalization": partial(_layer_norm, False),
    "GroupNormalization": lambda x, gamma, beta, num_groups, epsilon=1e-5, **_: layers.group_norm(
        x, num_groups, gamma, beta, epsilon
    ),
    "InstanceNormalization": lambda x, gamma, beta, epsilon=1e-5: layers.group_norm(
        x, x.shape[1], gamma, beta, epsilon
    ),
    "MaxPool": partial(_pool, "max_pool"),
    "AveragePool": partial(_pool, "avg_pool"),
    "GlobalAveragePool": lambda x: x.reduce("mean", range(2, x.ndim)),
    "GlobalMaxPool": lambda x: x.reduce("amax", range(2, x.ndim)),
    "LSTM": partial(_recurrent, "lstm"),
    "GRU": partial(_recurrent, "gru"),
    "DFT": _dft,
    "STFT": _stft,
    # Shapes
    "Reshape": _reshape,
    "Flatten": lambda x, axis=1: x.reshape([math.prod(x.shape[:axis]), -1]),
    "Squeeze": lambda x, axes=None: x.without(_ints(axes) or _ints(np.flatnonzero(np.equal(x.shape, 1)))),
    "Unsqueeze": lambda x, axes: x.with_axes(_ints(axes)),
    "Transpose": lambda x, perm=None: x.transpose(perm or range(x.ndim)[::-1]),
    "Concat": lambda *parts, axis: shapes.concat(parts, axis),
    "Slice": _slice,
    "ReverseSequence": _reversed,
    "Gather": lambda x, indices, axis=0: shapes.gather(x, axis, indices),
    "GatherND": _gather_nd,
    "Split": _split,
    "SplitToSequence": _split_to_sequence,
    "SequenceAt": lambda parts, place: parts[place.item()],
    "Expand": lambda x, shape: shapes.expand(x, _ints(shape)),
    "Tile": lambda x, repeats: shapes.tile(x, _ints(repeats)),
    "Pad": _pad,
}
