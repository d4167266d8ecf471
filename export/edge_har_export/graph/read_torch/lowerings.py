"""How each of PyTorch's ATen operations is written in primitives.

A lowering takes the operation's arguments in the order of its schema, with defaults filled in and constants
as arrays. It may ignore a rare option: the tracer compares every result with PyTorch's, and refuses a layer
that differs.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import torch

from edge_har_export.graph.formulas import arithmetic, layers, products, shapes, spectra
from edge_har_export.graph.formulas.spectra import Spectrum
from edge_har_export.graph.primitives import BINARY, UNARY
from edge_har_export.graph.value import Constant, Tensor, Value

Lowering = Callable[..., Any]
_NUMPY_PADDING = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def _unary(op: str) -> Lowering:
    return lambda x: x.apply(op)


def _binary(op: str) -> Lowering:
    return lambda x, y, *_: arithmetic.combine(op, x, y)


def _glu(x: Value, axis: int) -> Value:
    first, gate = shapes.split(x, x.shape[axis] // 2, axis)
    return first * gate.apply("sigmoid")


def _linear(x: Value, weight: Tensor, bias: Constant | None) -> Value:
    return (
        products.matmul(x, weight.swapaxes(0, 1))
        if isinstance(weight, Value)
        else layers.linear(x, weight, bias)
    )


def _add_product(added: Tensor, left: Tensor, right: Tensor, _beta: float, alpha: float) -> Value:
    product = products.matmul(left, right)
    added = added if isinstance(added, Value) else np.nan_to_num(added)
    return arithmetic.combine("add", product if alpha == 1 else product * alpha, added)


def _fused_attention(query: Value, key: Value, value: Value, width: int, heads: int, *weights: Any) -> Value:
    """MultiheadAttention, as a TorchScript trace without gradients records it."""
    projections = zip((query, key, value), np.split(weights[0], 3), np.split(weights[1], 3), strict=True)
    query, key, value = (
        layers.linear(x, *rest).reshape([*x.shape[:2], heads, -1]).swapaxes(1, 2) for x, *rest in projections
    )
    mixed = products.attention(query, key, value, None, False, None).swapaxes(1, 2)
    return layers.linear(mixed.reshape([*mixed.shape[:2], width]), *weights[2:4])


def _fused_encoder_layer(x: Value, *given: Any) -> Value:
    gelu, norm_first, eps = given[6:9]

    def feed_forward(y: Value) -> Value:
        return layers.linear(layers.linear(y, *given[13:15]).apply("gelu" if gelu else "relu"), *given[15:17])

    blocks: list[Callable[[Value], Value]] = [lambda y: _fused_attention(y, y, y, *given[:6]), feed_forward]
    for block, (gamma, beta) in zip(blocks, (given[9:11], given[11:13]), strict=True):
        norm = partial(layers.layer_norm, axes=range(-1, 0), gamma=gamma, beta=beta, eps=eps)
        x = x + block(norm(x)) if norm_first else norm(x + block(x))
    return x


def _max_pool(x: Value, kernel: list[int], stride: list[int], padding: list[int], *options: Any) -> Value:
    return layers.pool("max_pool", x, (kernel, stride or kernel, padding, padding), options[1])


def _avg_pool(x: Value, kernel: list[int], stride: list[int], padding: list[int], *options: Any) -> Value:
    return layers.pool("avg_pool", x, (kernel, stride or kernel, padding, padding), *options[:2])


def _rms_norm(x: Value, shape: list[int], gamma: Constant | None, eps: float | None) -> Value:
    eps = torch.finfo(torch.float32).eps if eps is None else eps
    return layers.layer_norm(x, range(-len(shape), 0), gamma, None, eps, centre=False)


def _recurrent(
    op: str, x: Value, _state: object, weights: list[Constant], *options: Any
) -> list[Value | None]:
    biased, depth, _dropout, _training, bidirectional, batch_first = options
    x = x.swapaxes(0, 1) if batch_first else x
    remaining, last_states = iter(weights), []
    for _ in range(depth):
        outputs = []
        for backwards in (False, True)[: 1 + bidirectional]:
            matrices = [next(remaining), next(remaining)]
            biases = [next(remaining) if biased else np.zeros(len(matrix)) for matrix in matrices]
            states, last = layers.recurrent(op, x, matrices + biases, backwards)
            outputs.append(states)
            last_states.append(last)
        x = shapes.concat(outputs, 2)
    results: list[Value | None] = [x.swapaxes(0, 1) if batch_first else x, shapes.concat(last_states, 0)]
    return [*results, None] if op == "lstm" else results  # the cell state is not offered


def _fft(one_sided: bool, x: Value, points: int | None, axis: int, norm: str | None) -> Spectrum:
    scale = (points or x.shape[axis]) ** {"forward": -1.0, "ortho": -0.5}.get(norm or "", 0.0)
    return spectra.fourier(x, axis, points, one_sided, scale)


def _stft(
    x: Value, points: int, hop: int | None, width: int | None, window: Constant | None, *options: Any
) -> Spectrum | Value:
    normalised, one_sided, is_complex = options[:3]
    window = np.ones(width or points) if window is None else window
    spare = points - len(window)
    taper = np.pad(window, (spare // 2, spare - spare // 2)) / (points**0.5 if normalised else 1)
    found = spectra.short_time_fourier(x, taper, hop or points // 4, one_sided is not False)
    found = Spectrum(found.real.swapaxes(-1, -2), found.imag.swapaxes(-1, -2))
    return found if is_complex else found.pairs()


def _like(method: str) -> Lowering:
    """For methods that change the shape and keep the order."""
    return lambda x, *arguments: x.reshape(getattr(torch.empty(x.shape), method)(*arguments).shape)


def _pad(x: Value, amounts: list[int], mode: str, value: float | None) -> Value:
    return shapes.pad(x, amounts[-2::-2], amounts[::-2], _NUMPY_PADDING[mode], value or 0.0)


def _unfold(x: Value, axis: int, size: int, step: int) -> Value:
    within = axis % x.ndim + 1
    return shapes.frames(x, axis, size, step).transpose(
        [*range(within), *range(within + 1, x.ndim + 1), within]
    )


_MOVES: dict[str, Lowering] = {
    **dict.fromkeys(("alias", "clone", "contiguous", "detach", "to", "type_as"), lambda x, *_: x),
    **dict.fromkeys(("dropout", "feature_dropout", "alpha_dropout"), lambda x, *_: x),
    **{name: _like(name) for name in ("view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze")},
    "permute": Value.transpose,
    "transpose": Value.swapaxes,
    "slice": lambda x, axis, *bounds: x.take(axis, range(x.shape[axis])[slice(*bounds)]),
    "select": shapes.gather,
    "index": lambda x, indices: shapes.gather(x, len(indices) - 1, indices[-1]),
    "roll": lambda x, shifts, axes: x.take(axes[0], np.arange(x.shape[axes[0]]) - shifts[0]),
    "index_select": Value.take,
    "flip": lambda x, axes: reduce(lambda y, axis: y.take(axis, range(y.shape[axis])[::-1]), axes, x),
}

LOWERINGS: dict[str, Lowering] = {
    **{op: _unary(op) for op in UNARY},
    **{op: _binary(op) for op in BINARY},
    "neg": lambda x: x * -1.0,
    "rsub": lambda x, y, _: x.lift(y) - x,
    "reciprocal": lambda x: arithmetic.power(x, -1),
    "rsqrt": lambda x: arithmetic.power(x, -0.5),
    "log1p": lambda x: (x + 1.0).apply("log"),
    "log10": lambda x: x.apply("log") / np.log(10),
    "log2": lambda x: x.apply("log") / np.log(2),
    "erf": arithmetic.erf,
    "pow": arithmetic.power,
    **dict.fromkeys(("clamp", "clamp_min", "hardtanh"), arithmetic.clamp),
    "masked_fill": lambda x, mask, value: arithmetic.where(mask, value, x),
    "leaky_relu": arithmetic.leaky_relu,
    "prelu": lambda x, slopes: arithmetic.leaky_relu(x, layers.per_channel(x, slopes)),
    "elu": arithmetic.elu,
    "celu": lambda x, alpha: arithmetic.elu(x, alpha, input_scale=1 / alpha),
    "gelu": arithmetic.gelu,
    "glu": _glu,
    "silu": lambda x: x * x.apply("sigmoid"),
    "softplus": lambda x, beta, _: arithmetic.softplus(x, beta),
    "mish": arithmetic.mish,
    "hardsigmoid": arithmetic.hardsigmoid,
    "hardswish": lambda x: x * arithmetic.hardsigmoid(x),
    "softmax": lambda x, axis, _: x.apply("softmax", axis=axis % x.ndim),
    "log_softmax": lambda x, axis, _: x.apply("log_softmax", axis=axis % x.ndim),
    # Reductions
    "mean": lambda x, axes, keep, *_: x.reduce("mean", axes, keep),
    "sum": lambda x, axes, keep, *_: arithmetic.total(x, axes, keep),
    "var": arithmetic.variance,
    "std": lambda *arguments: arithmetic.variance(*arguments).apply("sqrt"),
    "std_mean": lambda x, axes, correction, keep: (
        arithmetic.variance(x, axes, correction, keep).apply("sqrt"),
        x.reduce("mean", axes, keep),
    ),
    "linalg_vector_norm": lambda x, _order, axes, keep, *_: arithmetic.length(x, axes, keep),
    "amax": lambda x, axes, keep: x.reduce("amax", axes, keep),
    "amin": arithmetic.amin,
    "max.dim": lambda x, axis, keep: (x.reduce("amax", [axis], keep), None),
    "min.dim": lambda x, axis, keep: (arithmetic.amin(x, [axis], keep), None),
    # Layers
    **dict.fromkeys(
        ("convolution", "_convolution"),
        lambda x, weight, bias, *rest: layers.convolution(x, weight, bias, rest[:3], rest[5]),
    ),
    "linear": _linear,
    **dict.fromkeys(("matmul", "mm", "bmm"), products.matmul),
    **dict.fromkeys(("addmm", "baddbmm"), _add_product),
    "einsum": lambda equation, operands, _: products.einsum(equation, operands),
    "scaled_dot_product_attention": lambda *given: products.attention(*given[:4], *given[5:7]),
    "_native_multi_head_attention": lambda *given: (_fused_attention(*given), None),
    "_transformer_encoder_layer_fwd": _fused_encoder_layer,
    "batch_norm": lambda x, gamma, beta, mean, var, *rest: layers.batch_norm(
        x, gamma, beta, mean, var, rest[2]
    ),
    "layer_norm": lambda x, shape, *rest: layers.layer_norm(x, range(-len(shape), 0), *rest[:3]),
    "rms_norm": _rms_norm,
    "group_norm": lambda *given: layers.group_norm(*given[:5]),
    "instance_norm": lambda x, gamma, beta, *rest: layers.group_norm(x, x.shape[1], gamma, beta, rest[4]),
    **dict.fromkeys(("max_pool1d", "max_pool2d"), _max_pool),
    **dict.fromkeys(("avg_pool1d", "avg_pool2d"), _avg_pool),
    **dict.fromkeys(("adaptive_avg_pool1d", "adaptive_avg_pool2d"), partial(layers.adaptive_pool, "mean")),
    **dict.fromkeys(
        ("adaptive_max_pool1d", "adaptive_max_pool2d"),
        lambda x, sizes: (layers.adaptive_pool("amax", x, sizes), None),
    ),
    "lstm": partial(_recurrent, "lstm"),
    "gru": partial(_recurrent, "gru"),
    "fft_rfft": partial(_fft, True),
    "fft_fft": partial(_fft, False),
    "stft": _stft,
    # Shapes
    **_MOVES,
    **dict.fromkeys(("split", "split_with_sizes", "unsafe_split"), shapes.split),
    "unbind": lambda x, axis: [shapes.gather(x, axis, index) for index in range(x.shape[axis])],
    "cat": shapes.concat,
    "stack": shapes.stack,
    "expand": lambda x, shape, _: shapes.expand(x, shape),
    "repeat": shapes.tile,
    "unfold": _unfold,
    "pad": _pad,
    "constant_pad_nd": lambda x, amounts, value: _pad(x, amounts, "constant", value),
}


def _to_both_parts(lowering: Lowering) -> Lowering:
    return lambda x, *rest: Spectrum(lowering(x.real, *rest), lowering(x.imag, *rest))


# For operations whose first argument is complex.
COMPLEX_LOWERINGS: dict[str, Lowering] = {
    **{name: _to_both_parts(LOWERINGS[name]) for name in (*_MOVES, "div")},
    "mul": Spectrum.times,
    "conj_physical": lambda x: Spectrum(x.real, x.imag * -1.0),
    "abs": Spectrum.magnitude,
    "real": lambda x: x.real,
    "imag": lambda x: x.imag,
    "view_as_real": Spectrum.pairs,
}
