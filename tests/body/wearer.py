"""Simulated sensors that do the same things, each in its own way."""

from dataclasses import replace

import numpy as np

from edge_har.events import Prediction
from edge_har.sensors.simulator import simulate
from edge_har.signal.samples import Samples

OUTING = [("still", 12), ("walking", 24), ("running", 12), ("still", 8)]


def sensors(*names, plan=OUTING, rate_hz=50):
    return {name: simulate(plan, rate_hz, seed=seed) for seed, name in enumerate(names)}


def side_by_side(each):
    first = next(iter(each.values()))
    channels = tuple(f"{name}_{channel}" for name, own in each.items() for channel in own.channels)
    return replace(first, values=np.hstack([own.values for own in each.values()]), channels=channels)


def blanked(samples, start_s, end_s):
    values = samples.values.copy()
    values[(start_s <= samples.t_s) & (samples.t_s < end_s)] = np.nan
    return replace(samples, values=values)


def without(samples, start_s, end_s):
    rows = (samples.t_s < start_s) | (end_s <= samples.t_s)
    return Samples(samples.t_s[rows], samples.values[rows], samples.channels)


def predictions(events):
    return [event for event in events if isinstance(event, Prediction)]


def labels_between(events, start_s, end_s):
    return {one.label for one in predictions(events) if start_s < one.t_s < end_s}


def said(events):
    return " ".join(event.detail for event in events if event.type == "status")


def model_for(channels):
    """It names these channels, and knows nothing."""
    from edge_har.model.manifest import Manifest
    from edge_har_export.graph import build_model
    from tests.model.small import LABELS, ChannelsFirst, conv_bn, pooled, random_windows

    manifest = Manifest("wide", LABELS, 25.0, 64, 25, channels, "raw")
    network = ChannelsFirst(conv_bn(len(channels), 4), pooled(4)).eval()
    return build_model(network, manifest, random_windows(4, (64, len(channels))))
