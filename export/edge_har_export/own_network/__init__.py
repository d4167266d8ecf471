"""Exports a network that was trained elsewhere."""

from edge_har_export.own_network.exporting import Exported, export_network
from edge_har_export.own_network.loading import load_network
from edge_har_export.own_network.spec import Spec, read_spec

__all__ = ["Exported", "Spec", "export_network", "load_network", "read_spec"]
