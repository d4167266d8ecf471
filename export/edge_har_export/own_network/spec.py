"""What a user's network expects."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from edge_har.arrays import F32
from edge_har.errors import EdgeHarError
from edge_har.model.manifest import Manifest, Role
from edge_har.names import check_name
from edge_har.sensors.overrides import Overrides
from edge_har.signal.samples import ACC, GYRO
from edge_har.toml_file import read_table
from edge_har_export.graph.original import Ports


@dataclass(frozen=True)
class Spec:
    """The network's input is (samples in these units - mean) / std, with its axes in this layout."""

    labels: tuple[str, ...]  # in the order of the network's scores
    rate_hz: float
    window_samples: int
    hop_samples: int
    channels: tuple[str, ...]
    layout: str  # N is the batch, T time, C the channel, and 1 an axis of size one
    acc_unit: str = "m/s2"
    gyro_unit: str = "rad/s"
    mean: float | Sequence[float] = 0.0
    std: float | Sequence[float] = 1.0
    standardise_windows: bool = False  # then also give each channel of each window mean 0 and std 1
    roles: dict[str, Role] = field(default_factory=dict)  # by label, where they cannot be worked out
    arguments: Mapping[str, Any] = field(default_factory=dict)  # for the factory
    output: str | int | None = None  # which of several holds the scores: its name, or its place from 0

    def __post_init__(self) -> None:
        for label in self.manifest("").labels:
            check_name(label, "label")
        if not isinstance(self.layout, str) or sorted(self.layout.upper().replace("1", "", 1)) != list("CNT"):
            raise EdgeHarError(
                f"{self.layout!r} is not a layout. Order N (batch), T (time), C (channel) and, for a "
                'Conv2d, 1: such as "NCT" or "N1TC".'
            )
        if not isinstance(self.standardise_windows, bool) or not isinstance(self.arguments, Mapping):
            raise EdgeHarError(
                "The spec has a wrong form. Make standardise_windows true or false, and arguments a table."
            )
        self.scale_and_shift()

    def manifest(self, name: str) -> Manifest:
        timing = self.rate_hz, self.window_samples, self.hop_samples
        return Manifest(name, self.labels, *timing, self.channels, "raw", roles=self.roles)

    def ports(self) -> Ports:
        output = None if self.output is None else str(self.output)
        return Ports(
            len(self.labels), self.layout.upper(), self.scale_and_shift(), self.standardise_windows, output
        )

    def scale_and_shift(self) -> tuple[F32, F32]:
        """Per channel, from SI units to the network's input."""
        named = Overrides.parse(acc_unit=str(self.acc_unit), gyro_unit=str(self.gyro_unit))
        units = dict.fromkeys(ACC, named.acc_unit) | dict.fromkeys(GYRO, named.gyro_unit)
        to_si = np.array([unit.to_si if unit else 1 for unit in map(units.get, self.channels)], np.float32)
        try:
            mean, std = (np.broadcast_to(np.array(v, np.float32), to_si.shape) for v in (self.mean, self.std))
            if not (np.isfinite(mean + std).all() and (std > 0).all()):
                raise ValueError
        except (TypeError, ValueError):
            raise EdgeHarError(
                f"The spec's mean and std do not fit. Give one number or {len(to_si)} for each, std above 0."
            ) from None
        return 1 / (to_si * std), -mean / std


def read_spec(path: str | Path) -> Spec:
    table, known = read_table(Path(path), 'layout = "NCT"'), fields(Spec)
    if unknown := [key for key in table if key not in {entry.name for entry in known}]:
        raise EdgeHarError(
            f"{path}: {unknown[0]} is not a key. Use {', '.join(entry.name for entry in known)}."
        )
    required = [entry.name for entry in known if entry.default is entry.default_factory is MISSING]
    if missing := [key for key in required if key not in table]:
        raise EdgeHarError(f"{path} lacks {', '.join(missing)}. Add that, above any [arguments] table.")
    return Spec(**table)
