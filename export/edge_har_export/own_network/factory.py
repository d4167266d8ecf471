"""Makes a user's network from its factory and a file of weights."""

import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from edge_har.errors import EdgeHarError
from edge_har_export.own_network.checkpoint import read_checkpoint
from edge_har_export.own_network.torchscript import read_script

_CHECKPOINT_KEYS = ("state_dict", "model_state_dict", "model")


def made_and_loaded(factory: str, weights: Path, arguments: Mapping[str, Any], scripted: bool) -> nn.Module:
    network = _make(factory, arguments)
    state = _script_state(weights, network) if scripted else _read_state(weights)
    # DataParallel, torch.compile and training frameworks put a prefix of their own before every key.
    while not state.keys() & network.state_dict().keys() and (prefix := _common_prefix(state)):
        state = {key.removeprefix(prefix): tensor for key, tensor in state.items()}
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        raise EdgeHarError(
            f"{weights} does not fit {factory} ({' '.join(str(error).split()):.240}). "
            "Check the factory, and the [arguments] in the spec."
        ) from error
    return network


def _make(factory: str, arguments: Mapping[str, Any]) -> nn.Module:
    place, _, name = factory.rpartition(":")
    if not place:
        raise EdgeHarError(f"{factory} names no factory. Write MODULE:FACTORY, such as my_net.py:MyNet.")
    folder, module = (Path(place).parent, Path(place).stem) if place.endswith(".py") else (Path(), place)
    sys.path.insert(0, str(folder.absolute()))
    try:
        network = getattr(import_module(module), name)(**arguments)
    except Exception as error:  # the user's code may raise anything
        raise EdgeHarError(
            f"Cannot make {factory} ({type(error).__name__}: {error}). "
            "Check its name and folder, and the [arguments] in the spec."
        ) from error
    if not isinstance(network, nn.Module):
        raise EdgeHarError(
            f"{factory} returns a {type(network).__name__}. Name one that returns an nn.Module."
        )
    return network


def _script_state(path: Path, network: nn.Module) -> dict[str, Tensor]:
    """TorchScript stores every attribute of a module, not its state alone."""
    parts = read_script(path).named_modules(remove_duplicate=False)
    stored = {
        f"{name}.{key}".lstrip("."): field for name, part in parts for key, field in part.fields.items()
    }
    return {key: stored[key] for key in network.state_dict() if key in stored}


def _read_state(path: Path) -> dict[str, Tensor]:
    unusable = EdgeHarError(
        f"{path} is damaged or holds more than weights. Save it with torch.save(network.state_dict(), path)."
    )
    with path.open("rb") as file:
        try:
            state = read_checkpoint(file)
        except Exception as error:  # what a damaged archive or pickle raises is open-ended
            raise unusable from error
    if isinstance(state, dict):
        state = next((state[key] for key in _CHECKPOINT_KEYS if isinstance(state.get(key), dict)), state)
    if not isinstance(state, dict) or not all(isinstance(key, str) for key in state):
        raise unusable
    return state


def _common_prefix(state: Mapping[str, Tensor]) -> str:
    """The first part of the keys, if they all share it."""
    prefixes = {key[: key.find(".") + 1] for key in state}
    return prefixes.pop() if len(prefixes) == 1 else ""
