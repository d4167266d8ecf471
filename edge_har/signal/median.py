"""The median of a few numbers. numpy's is slower on so few, and `statistics` takes a megabyte."""

from collections.abc import Iterable


def median(values: Iterable[float]) -> float:
    ordered = sorted(values)
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
