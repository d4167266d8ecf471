"""Where an installed service keeps its files."""

import os
from dataclasses import dataclass
from pathlib import Path

from edge_har.state_dir import STATE_ROOT

CONFIG_ROOT = Path("/etc/edge-har")
UNIT_ROOT = Path("/etc/systemd/system")


@dataclass(frozen=True)
class Instance:
    """The service for one sensor."""

    name: str

    @property
    def unit(self) -> str:
        return f"edge-har@{self.name}.service"

    @property
    def unit_path(self) -> Path:
        return UNIT_ROOT / self.unit

    @property
    def config_path(self) -> Path:
        return CONFIG_ROOT / f"{self.name}.toml"

    @property
    def state_dir(self) -> Path:
        return STATE_ROOT / self.name


def same_device(one: str, other: str) -> bool:
    return one == other or os.path.realpath(one) == os.path.realpath(other)


def installed() -> list[Instance]:
    return [Instance(path.stem.partition("@")[2]) for path in sorted(UNIT_ROOT.glob(Instance("*").unit))]
