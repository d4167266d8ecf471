"""Medians for the path of every run. numpy's is slow, and it and that of `statistics` each import 0.7 MB."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from edge_har.arrays import F64


def median(values: Iterable[float]) -> float:
    """Of a few numbers."""
    ordered = sorted(values)
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def median_of_rows(values: F64) -> Any:
    """As `np.median` along the first axis."""
    ordered = np.sort(values, axis=0)
    middle = (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
    return np.where(np.isnan(ordered[-1]), np.nan, middle)[()]
