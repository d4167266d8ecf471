"""What every decoder offers: bytes in, blocks of readings out, and no I/O."""

from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from edge_har.arrays import F64, Texts
from edge_har.signal.units import Unit


@dataclass(frozen=True, slots=True)
class Choice:
    """Which columns of a text stream were taken for one role."""

    role: str
    columns: tuple[int, ...]  # counted from 1
    names: str
    why: str = field(compare=False)


@dataclass(frozen=True, slots=True)
class Layout:
    """What a format says about its readings. Whatever is None is worked out from the data."""

    channels: tuple[str, ...]  # ax, ay, az; then gx, gy, gz if present; then any others
    acc_unit: Unit | None = None
    gyro_unit: Unit | None = None
    tick_s: float | None = None  # length of one tick of device time
    wrap_ticks: int | None = None  # device time restarts from 0 on reaching this
    rate_hz: float | None = None  # a rate that the stream states
    units_are_claims: bool = False  # the units come from a header, which the data may contradict
    is_recording: bool = False  # in the recording format, so taken as it is, with or without gravity
    is_inverted: bool = False  # acceleration points down at rest, as on iOS
    calendar: tuple[float, float] | None = None  # one device time, and the Unix time at which it fell
    note: str = ""  # something that the user should know about how the stream is read
    choices: tuple[Choice, ...] = ()


@dataclass(frozen=True, slots=True)
class Block:
    """One or more consecutive readings in the device's own units. Only missing rotation may be NaN."""

    layout: Layout
    values: F64  # readings × channels
    ticks: F64 | None = None  # device time or a sample counter, still wrapped
    labels: Texts | None = None


Arrivals: TypeAlias = dict[float, list[Block]]  # by when they came, on the monotonic clock


class Decoder(Protocol):
    """Turns one stream's bytes into readings, the same however the bytes are cut into chunks.

    No input makes it raise, and it holds back a bounded number of bytes. Detection feeds a new decoder of
    each format the same bytes, and takes one that found several `frames` and dropped few bytes.
    """

    @property
    def frames(self) -> int:
        """Well-formed frames so far, of any kind, whether or not they held acceleration."""

    @property
    def dropped_bytes(self) -> int:
        """Bytes so far that belonged to no well-formed frame."""

    @property
    def problem(self) -> str | None:
        """Cause and remedy in one line, for when frames arrive and no readings come of them."""

    def feed(self, chunk: bytes) -> list[Block]:
        """The readings that this chunk completes."""

    def finish(self) -> list[Block]:
        """At the end of a file: the readings that were waiting for the next frame."""
