"""Reads what PyTorch saved as plain data, with its `weights_only` reader. Nothing in a file is run."""

from typing import IO, Any, ClassVar

import torch

_PLAIN: dict[str, Any] = {
    "collections.defaultdict": lambda *_: {},
    "torch.jit._pickle.restore_type_tag": lambda value, _: value,
    **{
        f"torch.jit._pickle.build_{kind}list": lambda items: items
        for kind in ("int", "double", "bool", "tensor")
    },
}


class StandIn:
    """Takes the place of any class or function that the reader does not trust, such as a numpy scalar's."""

    name: ClassVar[str]
    state: object = None

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        self.state = state


def read_checkpoint(file: IO[bytes]) -> Any:
    is_zip = file.read(2) == b"PK"  # otherwise it is from before PyTorch 1.6
    file.seek(0)
    names = torch.serialization.get_unsafe_globals_in_checkpoint(file) if is_zip else []
    file.seek(0)
    stand_ins = [
        (_PLAIN.get(name) or type(name.rpartition(".")[2], (StandIn,), {"name": name}), name)
        for name in names
    ]
    with torch.serialization.safe_globals([*stand_ins]):
        return torch.load(file, map_location="cpu", weights_only=True)
