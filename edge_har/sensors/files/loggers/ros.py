"""ROS 1 and ROS 2 bags: one topic of `sensor_msgs/Imu`."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np

from edge_har.errors import EdgeHarError, needs_extra
from edge_har.sensors.decoder import Block, Layout
from edge_har.sensors.files.loggers import LoggerFile, ros_records
from edge_har.signal.samples import ACC, GYRO
from edge_har.signal.triples import several_sensors
from edge_har.signal.units import MPS2, RAD_S

Message: TypeAlias = tuple[int, bytes]  # when it was recorded, in Unix ns, and its bytes

_IMU = ("sensor_msgs/Imu", "sensor_msgs/msg/Imu")
# The stamp, and then the 37 doubles that follow the frame's name.
_FIELDS = np.dtype(
    [
        ("s", "<u4"),
        ("ns", "<u4"),
        ("orientation", "<f8", 13),
        ("gyro", "<f8", 3),
        ("gyro_covariance", "<f8", 9),
        ("acc", "<f8", 3),
        ("acc_covariance", "<f8", 9),
    ]
)
_DOUBLES_BYTES = _FIELDS.itemsize - 8
_MESSAGES_AT_ONCE = 4096
_EARLIEST_DATE_S = 9e8  # a smaller stamp counts from a boot, or from the start of a simulation


class Bag(LoggerFile):
    format, is_vouched_for = "ros-bag", False

    def blocks(self) -> Iterator[Block]:
        with needs_extra("ros", "Reading a ROS bag"):
            import rosbags.rosbag2  # noqa: F401

        is_ros_2 = self.path.is_dir() or self.path.suffix.lower() in (".db3", ".mcap")
        messages = self._ros_2_messages() if is_ros_2 else self._walked([self.path], ros_records.ros_1)
        layout, uses_stamps = None, True
        while some := list(islice(messages, _MESSAGES_AT_ONCE)):
            if not (whole := [(ns, fields) for ns, raw in some if (fields := self._fields(raw, is_ros_2))]):
                continue
            imu = np.frombuffer(b"".join(fields for _, fields in whole), _FIELDS)
            recorded_s, stamps_s = np.array([ns for ns, _ in whole]) / 1e9, imu["s"] + imu["ns"] / 1e9
            if layout is None:
                uses_stamps = bool(np.ptp(stamps_s))  # some drivers leave them at zero
                first_s = float(stamps_s[0] if uses_stamps else recorded_s[0])
                unix_s = first_s if first_s > _EARLIEST_DATE_S else float(recorded_s[0])
                # The message's definition marks a missing sensor so.
                channels = ACC if imu["gyro_covariance"][0, 0] == -1 else ACC + GYRO
                calendar = (first_s, unix_s) if unix_s > _EARLIEST_DATE_S else None
                layout = Layout(channels, MPS2, RAD_S, 1.0, units_are_claims=True, calendar=calendar)
            values = np.hstack((imu["acc"], imu["gyro"]))[:, : len(layout.channels)]
            if (has_acc := (np.abs(imu["acc"]) < 1e9).all(axis=1)).any():
                yield Block(layout, values[has_acc], (stamps_s if uses_stamps else recorded_s)[has_acc])

    def _fields(self, raw: bytes, is_ros_2: bool) -> bytes | None:
        """ROS 1 starts with a count and packs tightly; ROS 2 starts with its byte order and aligns."""
        name_bytes = int.from_bytes(raw[12:16], "little")
        start = 4 + (12 + name_bytes + 7) // 8 * 8 if is_ros_2 else 16 + name_bytes
        if not 0 <= len(raw) - start - _DOUBLES_BYTES < 8:
            self._skip(len(raw))
            return None
        self._found()
        return raw[4:12] + raw[start : start + _DOUBLES_BYTES]

    def _ros_2_messages(self) -> Iterator[Message]:
        """A recording that was cut off has no metadata.yaml, and its last MCAP file has no index."""
        from rosbags.rosbag2 import Reader

        is_bare = self.path.is_dir() and not (self.path / "metadata.yaml").exists()
        files = [*self.path.glob("*.mcap"), *self.path.glob("*.db3")] if self.path.is_dir() else [self.path]
        files.sort(key=lambda file: [int(number) for number in re.findall(r"\d+", file.name)])
        has_given = False
        for part in files if is_bare else [self.path]:
            try:
                with Reader(part) as bag:
                    topic = self._topic(
                        [c.topic for c in bag.connections if c.msgtype in _IMU and c.msgcount]
                    )
                    for _, ns, raw in bag.messages([c for c in bag.connections if c.topic == topic]):
                        has_given = True
                        yield ns, bytes(raw)
            except (EdgeHarError, PermissionError):
                raise
            except Exception as error:  # SQLite, YAML and each decompressor have their own
                rest = [part] if is_bare else files
                if rest and all(file.suffix.lower() == ".mcap" for file in rest):
                    after_ns = ns if has_given else -1
                    yield from (one for one in self._walked(rest, ros_records.mcap) if one[0] > after_ns)
                elif not has_given:
                    raise EdgeHarError(f"The bag cannot be read ({error}). Copy it again.") from error
                if not self.losses:
                    self._cut()

    def _walked(self, files: list[Path], walk: ros_records.Walk) -> Iterator[Message]:
        """Topics show only as the bag goes on, so a first pass lists them."""
        topics = {
            one.topic for file in files for one in walk(file, _IMU) if isinstance(one, ros_records.Message)
        }
        topic = self._topic(topics)
        for file in files:
            for found in walk(file, _IMU):
                if isinstance(found, ros_records.Loss):
                    self._cut(found.size) if found.is_end else self._skip(found.size)
                elif found.topic == topic:
                    yield found.unix_ns, found.raw

    def _topic(self, topics: Iterable[str]) -> str:
        topics, wanted = sorted(set(topics)), self.overrides.sensor
        if not topics:
            raise EdgeHarError("It holds no whole sensor_msgs/Imu message. Record the IMU's topic.")
        exact = [topic for topic in topics if wanted and topic.strip("/") == wanted.strip("/")]
        if len(fitting := exact or [topic for topic in topics if (wanted or "") in topic]) != 1:
            raise EdgeHarError(several_sensors(topics))
        return fitting[0]
