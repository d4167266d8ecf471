"""Finds the batch in a network that was read at one batch size, since a file may allow no other.

The graph writers need shapes for one window, and a rebuilt module needs to know which size of each reshape
grows with the batch.
"""

import math
from dataclasses import replace
from typing import NamedTuple

from edge_har.errors import EdgeHarError
from edge_har_export.graph.network import INPUT, Layer, Network, Shape

_BATCH_AXIS = {"conv": 0, "norm": 0, "max_pool": 0, "avg_pool": 0, "lstm": 1, "gru": 1}


class _Place(NamedTuple):
    axis: int  # counted from the end, as broadcasting does
    step: int  # along that axis, from one window to the next


def for_one_window(network: Network) -> Network:
    first, *rest = network.layers
    size, places = first.shape[0], {INPUT: _Place(-len(first.shape), 1)}
    shapes = {name: weight.shape for name, weight in network.weights.items()}
    shapes |= {layer.name: layer.shape for layer in network.layers}
    worked_along = {
        name: _axes(layer) for layer in rest[::-1] if layer.op != "permute" for name in layer.inputs
    }
    for layer in rest:
        if layer.op == "reshape":
            (axis, step), source = places[layer.inputs[0]], shapes[layer.inputs[0]]
            place = _reshaped(
                layer.shape, step * _stride(source, axis), size, worked_along.get(layer.name, [])
            )
        else:
            place = _follow(layer, places, shapes)
        if place:
            places[layer.name] = place
        elif size == 1:  # it runs all the same, but cannot be trained
            return Network([replace(first, settings={"unbatched_by": layer.origin}), *rest], network.weights)
        else:
            raise EdgeHarError(
                f"The file is fixed to {size} windows at once, which {layer.origin} does not keep apart. "
                "Export it for a batch of one."
            )
    return Network(
        [_alone(layer, places[layer.name].axis, size) for layer in network.layers], network.weights
    )


def _alone(layer: Layer, axis: int, size: int) -> Layer:
    shape, target = list(layer.shape), list(layer.shape)
    shape[axis], target[axis] = shape[axis] // size, -1
    return replace(
        layer, shape=tuple(shape), settings={"shape": target} if layer.op == "reshape" else layer.settings
    )


def _follow(layer: Layer, places: dict[str, _Place], shapes: dict[str, Shape]) -> _Place | None:
    """None if the layer mixes windows, or would in a larger batch."""
    sources = [name for name in layer.inputs if name in places]
    place, source, settings = places[sources[0]], shapes[sources[0]], layer.settings
    axis = place.axis + len(source)
    if layer.op == "permute":
        return _Place(settings["axes"].index(axis) - len(source), place.step)
    if layer.op in _BATCH_AXIS:
        return place if axis == _BATCH_AXIS[layer.op] else None
    if layer.op == "linear" or (
        layer.op == "matmul" and layer.inputs[1] not in places and len(shapes[layer.inputs[1]]) == 2
    ):
        return None if place.axis == -1 else place
    constants = [shapes[name] for name in layer.inputs if name not in places]
    mixes = (
        any(places[name] != place or shapes[name][place.axis] != layer.shape[place.axis] for name in sources)
        or any(len(shape) >= -place.axis and shape[place.axis] > 1 for shape in constants)
        or (layer.op == "matmul" and place.axis >= -2)
        or axis in _axes(layer)
    )
    return None if mixes else place


def _axes(layer: Layer) -> list[int]:
    """Those that it reduces, joins, picks from or normalises along."""
    return [layer.settings["axis"]] if "axis" in layer.settings else list(layer.settings.get("axes", ()))


def _stride(shape: Shape, axis: int) -> int:
    return math.prod(shape[axis:][1:])


def _reshaped(shape: Shape, stride: int, size: int, unfit: list[int]) -> _Place | None:
    """In a batch of one, several axes may fit: take one that is the batch alone, or else that it leads."""
    fitting = []
    for axis in range(-len(shape), 0):
        step, left_over = divmod(stride, _stride(shape, axis))
        if not left_over and axis + len(shape) not in unfit and shape[axis] % (step * size) == 0:
            fitting.append(_Place(axis, step))
    return min(
        fitting,
        key=lambda place: (
            shape[place.axis] != size,
            place.axis == -1,
            shape[place.axis] != place.step * size,
        ),
        default=None,
    )
