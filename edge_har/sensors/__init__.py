"""Sensors and files, as sources of samples."""

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from edge_har.errors import UsageError
from edge_har.sensors.named import parse_named

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from edge_har.sensors.links import BoardClock
    from edge_har.sensors.live import LiveSource
    from edge_har.sensors.source import Source


class Hints(TypedDict, total=False):
    """What to assume in place of what would be detected. These match the command line's flags."""

    format: str | None
    columns: str | Sequence[str] | None
    rate_hz: float | None
    acc_unit: str | None
    gyro_unit: str | None
    time_unit: str | None
    acc_sign: str | None
    sensor: str | None
    start_time: str | None


def open_sensor(
    device: str | Path,
    *,
    baud: int | None = None,
    state_dir: Path | None = None,
    patient: bool = False,
    clock: "BoardClock" = time,
    mqtt_files: tuple[Path | None, ...] = (),
    **hints: "Unpack[Hints]",
) -> "LiveSource":
    """Listen to a serial port, a pyserial URL, `auto`, `-` (standard input), `i2c:BUS` or another link's URL.

    A device that is absent, silent or unplugged is waited for. One that is forbidden, busy or sends
    unusable samples from the start raises `EdgeHarError`, unless `patient`, which waits for that too.
    `mqtt_files` are a broker's password, authority, certificate and key, as far as there are any.
    """
    from edge_har.sensors.links import LinkOptions, make_link
    from edge_har.sensors.live import LiveSource
    from edge_har.sensors.overrides import Overrides

    if hints.get("start_time"):
        raise UsageError("--start-time dates a file; a sensor's samples take the time at which they arrive")
    link = make_link(str(device), LinkOptions(baud, state_dir, clock, mqtt_files))
    return LiveSource(link, Overrides.parse(**hints), patient=patient)


def open_file(path: str | Path, **hints: "Unpack[Hints]") -> "Source":
    """Read a recording, a capture or a logger's file, or a phone's export as a file, folder or zip."""
    from edge_har.sensors.files.source import FileSource
    from edge_har.sensors.overrides import Overrides

    return FileSource(Path(path), Overrides.parse(**hints))


def open_sensors(
    devices: Mapping[str, object] | Iterable[str], *, clock: "BoardClock" = time, **keywords: Any
) -> "Source":
    """Several on one body, as {name: device} or as NAME=DEVICE texts. Keywords are `open_sensor`'s."""
    from edge_har.sensors.body import LiveBody, about

    sensors = {}
    with ExitStack() as on_failure:
        for one in parse_named(devices):
            with about(one.name):
                own = open_sensor(one.place, clock=clock, **keywords | one.keywords())
            sensors[one.name] = on_failure.enter_context(own)
        on_failure.pop_all()
    return LiveBody(sensors, clock)


def open_files(
    files: Mapping[str, object] | Iterable[str] | str | Path,
    *,
    channels: Sequence[str] = (),
    **hints: "Unpack[Hints]",
) -> "Source":
    """Several sensors on one body, as {name: path}, as NAME=PATH texts, or in one file that may hold several.

    A file with columns for each is read column by column as it stands, if that gives these `channels`.
    """
    from edge_har.sensors.body import about
    from edge_har.sensors.files.body import FileBody, open_whole
    from edge_har.sensors.files.source import FileSource
    from edge_har.sensors.overrides import Overrides

    if isinstance(files, str | Path):
        return open_whole(Path(files), Overrides.parse(**hints), channels)
    sensors = {}
    for one in parse_named(files):
        own: dict[str, Any] = {k: v for k, v in (hints | one.keywords()).items() if k != "baud"}
        with about(one.name):
            sensors[one.name] = FileSource(Path(one.place), Overrides.parse(**own))
    return FileBody(sensors)
