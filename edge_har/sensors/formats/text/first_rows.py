"""The first rows of a text stream, from which its columns are judged."""

from collections.abc import Callable, Sequence

import numpy as np

from edge_har.arrays import F64
from edge_har.sensors.formats.text.cells import clock_s, is_number
from edge_har.sensors.formats.text.schema import LARGEST_TICK, numbers


class FirstRows:
    def __init__(self, names: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self.names = names
        self.cells = list(zip(*rows, strict=True))
        self.clocks = self._mostly(lambda cell: clock_s(cell) is not None)
        self.numeric = self._mostly(is_number)
        self._values = np.array([numbers(cells, i in self.clocks) for i, cells in enumerate(self.cells)]).T

    def finite(self, columns: Sequence[int]) -> F64:
        """These columns, in the rows that have a value for each."""
        values: F64 = self._values[:, list(columns)]
        return values[(np.abs(values) < LARGEST_TICK).all(axis=1)]

    def column(self, index: int) -> F64:
        return self.finite([index])[:, 0]

    def is_full(self, index: int) -> bool:
        return len(self.column(index)) > 0.8 * len(self._values)

    def _mostly(self, test: Callable[[str], bool]) -> list[int]:
        counts = [(sum(map(test, cells)), sum(bool(cell.strip()) for cell in cells)) for cells in self.cells]
        return [i for i, (passed, filled) in enumerate(counts) if 2 * passed > filled]
