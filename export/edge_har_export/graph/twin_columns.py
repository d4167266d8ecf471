"""Computes padding columns once.

Many activity networks convolve a plane of time × channel along time alone, yet pad both axes. The columns
that such a layer adds on either side are equal, and stay so until a layer mixes columns.
"""

from dataclasses import replace

import numpy as np

from edge_har_export.graph.network import Layer, Network


def without_twin_columns(network: Network) -> Network:
    """The same results, for the graph writers.

    A convolution may now have `padding_after`, and a BN `repeats`: how often each column counts.
    """
    layers, weights = {layer.name: layer for layer in network.layers[:1]}, dict(network.weights)
    columns_of: dict[str, list[int]] = {}  # for each column of a layer's output, the one that is computed

    def whole(name: str) -> str:
        if not (columns := columns_of.get(name)):
            return name
        # As a product, since the runtimes pick from the last axis one number at a time.
        weights[f"{name}_copies"] = np.eye(max(columns) + 1, dtype=np.float32)[columns]
        weights[f"{name}_zeros"] = np.zeros(len(columns), np.float32)
        inputs, shape = (name, f"{name}_copies", f"{name}_zeros"), (*layers[name].shape[:3], len(columns))
        layers.setdefault(f"{name}_whole", Layer(f"{name}_whole", "linear", inputs, shape, {}, name))
        return f"{name}_whole"

    for layer in network.layers[1:]:
        source, settings = layer.inputs[0], dict(layer.settings)
        columns = columns_of.get(source)
        keeps_columns_apart = layer.op in ("norm", "relu") or _is_along_time(layer, network)
        if keeps_columns_apart and layer.op == "conv" and (added := settings["padding"][1]):
            width, down = layers[source].shape[3], settings["padding"][0]
            columns = [width] * added + (columns or list(range(width))) + [width] * added
            settings.update(padding=[down, 0], padding_after=[down, 1])
        if keeps_columns_apart and columns:
            if layer.op == "norm":
                settings["repeats"] = np.bincount(columns).tolist()
            columns_of[layer.name] = columns
            layers[layer.name] = replace(layer, shape=(*layer.shape[:3], max(columns) + 1), settings=settings)
        else:
            inputs = tuple(map(whole, layer.inputs))
            layers[layer.name] = replace(layer, inputs=inputs)
    return Network(list(layers.values()), weights)


def _is_along_time(layer: Layer, network: Network) -> bool:
    if layer.op != "conv" or len(layer.shape) != 4:
        return False
    return bool(network.weights[layer.inputs[1]].shape[3] == layer.settings["stride"][1] == 1)
