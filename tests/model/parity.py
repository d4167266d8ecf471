"""The network, windows and scores on which the OFTTA authors' code was run."""

import numpy as np
import torch

from edge_har_export.datasets import load_dataset
from edge_har_export.networks.oftta import uci_har


def load_parity(reference):
    network = uci_har(widths=(8, 12, 16))
    with np.load(reference("parity") / "weights.npz") as weights:
        network.load_state_dict({name: torch.tensor(weights[name]) for name in weights})
    (person,) = load_dataset(reference("data/uci-har"), [5]).windows
    with np.load(reference("parity") / "outputs.npz") as outputs:
        return network, person.values, dict(outputs)
