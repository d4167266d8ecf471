"""A chip on the board's own I²C pins, as a link."""

from edge_har.sensors.decoder import Block
from edge_har.sensors.links import AbsentError, Link
from edge_har.sensors.links.i2c import I2cImu


class I2cLink(Link):
    _imu: I2cImu | None = None
    _chip: str | None = None

    @property
    def format(self) -> str | None:
        return self._chip

    def open(self) -> None:
        try:
            self._imu = I2cImu(self.name)
        except OSError as error:
            raise AbsentError(f"{self.name}: {error.strerror or error}") from error
        self._chip = self._imu.name

    def poll(self) -> list[Block]:
        try:
            return self._imu.read() if self._imu else []
        except OSError as error:
            raise AbsentError(
                f"{self.name} has stopped answering; waiting for it. Check its wires."
            ) from error

    def close(self) -> None:
        if self._imu:
            self._imu.close()
        self._imu = None

    def _read(self) -> bytes:
        return b""  # the chip's registers need no decoder
