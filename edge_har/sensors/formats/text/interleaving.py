"""Notices rows that come from several sensors in turn."""

import re
from collections import Counter

import numpy as np

from edge_har.arrays import F64
from edge_har.sensors.formats.text.columns import Look
from edge_har.sensors.formats.text.names import is_label
from edge_har.signal.median import median_of_rows

_MOST_SENSORS = 16
_DEVICE = re.compile(
    r"(?i)(device|dev|sensor|imu|node|unit)[ _.]?(name|id|no|number|type|index)?|id|mac|address|设备名称"
)


def _is_device(look: Look, index: int) -> bool:
    # A header in another encoding hides the name, but WitMotion's device names give the column away.
    name = look.names[index]
    return bool(_DEVICE.fullmatch(name)) or (
        "\ufffd" in name and look.cells[index][0].strip().startswith("WT")
    )


def find_sensors(look: Look) -> tuple[int, list[str]] | None:
    """The column that says whose each row is, and the sensors in it."""
    found = []
    for i, cells in enumerate(look.cells):
        if len(set(cells)) > 2 * _MOST_SENSORS or i in look.clocks or is_label(look.names[i]):
            continue
        texts = [cell.strip() for cell in cells]
        counts = Counter(texts)
        sensors = [name for name in counts if counts[name] > len(texts) // 100]  # not a misprint
        if len(sensors) > min(_MOST_SENSORS, max(len(texts) // 2, 1)):
            continue
        if not (sensors and all(sensors)):
            continue
        is_whole = i not in look.numeric or not (look.column(i) % 1).any()
        if _is_device(look, i) or (len(sensors) > 1 and is_whole and _sorts(look, i, texts)):
            found.append((i, sensors))
    return max(found, key=lambda column: len(column[1]) > 1, default=None)


def is_alternating(look: Look) -> bool:
    """Whether sensors take turns with nothing to tell their rows apart."""
    return any(_sorts(look, -1, [str(row % turns) for row in range(len(look.rows))]) for turns in (2, 3))


def _sorts(look: Look, index: int, owners: list[str]) -> bool:
    """Whether rows are far more like their owner's row before than like the row above."""
    columns = [i for i in look.numeric if i != index]
    values: F64 = look.values[:, columns]
    keys = np.array(owners)
    order = np.argsort(keys, kind="stable")
    earlier, later = order[:-1], order[1:]
    resumed = (keys[earlier] == keys[later]) & (later - earlier > 1)
    if np.count_nonzero(resumed) < max(len(owners) // 64, 6):
        return False
    earlier, later = earlier[resumed], later[resumed]
    own, above = (median_of_rows(np.abs(values[later] - values[rows])) for rows in (earlier, later - 1))
    is_measured = np.array([len(set(look.cells[i])) > len(set(owners)) for i in columns], bool)
    return bool(np.count_nonzero(is_measured & (own < 0.25 * above)) >= 2)
