"""Several sensors on one body as one source. Each has its own format, units and clock."""

import math
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from edge_har.arrays import F64
from edge_har.errors import EdgeHarError
from edge_har.events import WORKING_STATES, State, Status
from edge_har.sensors.source import Source, SourceInfo
from edge_har.signal.body import Joiner
from edge_har.signal.samples import ACC, NO_SAMPLES, Samples
from edge_har.signal.triples import why_no_axes

if TYPE_CHECKING:
    from edge_har.sensors.links import BoardClock
    from edge_har.sensors.live import LiveSource

_LONGEST_WAIT_S = 6.0  # for a sensor that sends in bursts; one that has gone is not waited for
_MOST_HELD_S = 600.0
_IDLE_S = 0.5
_SOON_S = 0.06  # sensors that are due this soon are polled now, which saves waking again
_POLL_S = 0.186  # no round number: polls in step with a sensor's bursts would always find them equally late
_DIALLING_S = 0.02  # a poll that takes longer is left to finish aside
_REDATE_S = 0.3
_JUMP_S = 0.5  # a greater change in a clock's offset is made at once
_MOST_SLEW = 0.05
_PROMPTEST_OF_S = 8.0
_MOST_LATE_S = 0.3


class Body(Source):
    """Its samples have the channels `NAME_ax` and so on, which are NaN while that sensor is missing."""

    def __init__(self, sensors: Mapping[str, Source]) -> None:
        self.sensors = sensors
        self._joiner = Joiner(sensors)

    @property
    def last_s(self) -> float:
        return max(self._joiner.last_s, 0.0)

    @property
    def info(self) -> SourceInfo:
        each = {name: source.info for name, source in self.sensors.items()}
        infos = each.values()
        return SourceInfo(
            ", ".join(each),
            rate_hz=self._joiner.rate_hz or None,
            has_gyro=any(info.has_gyro for info in infos),
            gyro_unit="rad/s" if all(info.gyro_unit for info in infos if info.has_gyro) else None,
            samples=sum(info.samples for info in infos),
            lost_samples=sum(info.lost_samples for info in infos),
            dropped_bytes=sum(info.dropped_bytes for info in infos),
            reconnects=sum(info.reconnects for info in infos),
            sensors={name: self._describe(name, info) for name, info in each.items()},
        )

    @property
    def warnings(self) -> list[str]:
        return [f"{name}: {text}" for name, source in self.sensors.items() for text in source.warnings]

    def each(self) -> Mapping[str, Source]:
        return self.sensors

    def withheld(self, start_s: float, end_s: float) -> tuple[State, str] | None:
        return None

    def close(self) -> None:
        with ExitStack() as closing:
            for source in self.sensors.values():
                closing.callback(source.close)

    def _describe(self, name: str, info: SourceInfo) -> str:
        return info.describe()

    def _add(self, name: str, samples: Samples, t_s: F64) -> None:
        if samples.channels[: len(ACC)] != ACC:
            raise EdgeHarError(why_no_axes(samples.channels))
        self._joiner.tracks[name].add(samples, t_s, self.sensors[name].interpreter.calibrator.has_gyro)

    def _joined(self, until_s: float, epoch_s: float | None) -> Iterator[Samples]:
        while (samples := self._joiner.join(until_s, epoch_s)) is not None:
            if len(samples):
                yield samples


@contextmanager
def about(name: str) -> Iterator[None]:
    """Errors in the block say which sensor they are about."""
    try:
        yield
    except EdgeHarError as error:
        raise type(error)(f"{name}: {error}") from error


class LiveBody(Body):
    """Times all by the board's clock, which is the one that they share."""

    live = True
    clock: "BoardClock"

    def __init__(self, sensors: "Mapping[str, LiveSource]", clock: "BoardClock") -> None:
        super().__init__(sensors)
        self.clock = clock
        self._feeds = {name: _Feed(source) for name, source in sensors.items()}
        self._zero_s = math.nan  # on the monotonic clock
        self._epoch_s = 0.0

    def events(self) -> Iterator[Samples | Status]:
        feeds, tracks, clock = self._feeds, self._joiner.tracks, self.clock
        yielded_s = clock.monotonic()
        while any(feed.due_s < math.inf for feed in feeds.values()):
            now_s = clock.monotonic()
            news = [
                name for name, feed in feeds.items() if feed.due_s <= now_s + _SOON_S and self._poll(name)
            ]
            working = [name for name, feed in feeds.items() if feed.is_working]
            if news and working:
                yield self._status(news, working)
            newest_s = max(track.last_s for track in tracks.values())
            slowest_s = min((tracks[name].last_s for name in working), default=newest_s)
            epoch_s = self._zero_s + clock.time() - clock.monotonic()
            self._epoch_s = epoch_s if abs(epoch_s - self._epoch_s) > _REDATE_S else self._epoch_s
            # By the board's clock, so that a sensor whose times run ahead cannot make the others late.
            overdue_s = max(min(newest_s, now_s - self._zero_s) - _LONGEST_WAIT_S, newest_s - _MOST_HELD_S)
            for samples in self._joined(max(slowest_s, overdue_s), self._epoch_s):
                yielded_s = now_s
                yield samples
            if news and not working:
                yield self._status(news, working)
            if now_s - yielded_s >= _IDLE_S:
                yielded_s = now_s
                yield NO_SAMPLES
            due_s = min(*(feed.due_s for feed in feeds.values()), now_s + _IDLE_S)
            clock.sleep(max(due_s - clock.monotonic(), 0.0))

    def _poll(self, name: str) -> bool:
        """Whether its state has changed."""
        feed, has_news = self._feeds[name], False
        with about(name):
            for item in feed.poll():
                if isinstance(item, Status):
                    feed.status, has_news = item, True
                elif len(item):
                    t_s = feed.on_board_clock(item.t_s)
                    self._zero_s = t_s.item(0) if math.isnan(self._zero_s) else self._zero_s
                    first = int(t_s.searchsorted(self._zero_s)) if t_s[0] < self._zero_s else 0
                    if first < len(item):
                        self._add(name, item[first:] if first else item, t_s[first:] - self._zero_s)
        return has_news

    def _status(self, news: list[str], working: list[str]) -> Status:
        """The body works while any sensor does."""
        said = {name: status for name in news if (status := self._feeds[name].status)}
        states = [status.state for status in said.values()]
        state: State = states[0] if not working else "lagging" if "lagging" in states else "ok"
        details = (f"{name}: {status.detail.removesuffix('.')}." for name, status in said.items())
        return Status(self.last_s, self.clock.time(), state, " ".join(details))

    def _describe(self, name: str, info: SourceInfo) -> str:
        feed = self._feeds[name]
        return feed.status.detail if feed.status and not feed.is_working else info.describe()


class _Feed:
    """Polls one sensor, and follows its clock against the board's."""

    def __init__(self, source: "LiveSource") -> None:
        self.status: Status | None = None
        self.due_s = 0.0
        self._source = source
        self._dialling: threading.Thread | None = None
        self._items: list[Samples | Status] = []
        self._error: Exception | None = None
        self._offset_s = self._last_s = math.nan
        self._lates_s: deque[tuple[float, float]] = deque()  # by sample time, each later than the one before
        source.wanted_s = math.inf  # hurrying for each sensor in turn would keep the process awake

    @property
    def is_working(self) -> bool:
        return bool(self.status and self.status.state in WORKING_STATES and self.due_s < math.inf)

    def poll(self) -> list[Samples | Status]:
        source = self._source
        if source.is_open and not self._dialling:
            items = list(source.step())
        else:  # dialling a host that has gone takes seconds, and must not hold up the other sensors
            if not self._dialling:
                self._dialling = threading.Thread(target=self._dial, daemon=True)
                self._dialling.start()
                self._dialling.join(_DIALLING_S)
            if self._dialling.is_alive():
                self.due_s = source.clock.monotonic() + _IDLE_S / 2
                return []
            if self._error:
                raise self._error
            items, self._dialling = self._items, None
        beat_s = ((source.clock.monotonic() + _SOON_S) // _POLL_S + 1) * _POLL_S  # the same for every sensor
        self.due_s = (
            math.inf
            if source.has_ended
            else min(source.due_s(), beat_s)
            if source.is_open
            else beat_s + _POLL_S
        )
        return items

    def on_board_clock(self, t_s: F64) -> F64:
        """The source's own offset trails a drifting clock, by as much as the promptest samples are late."""
        last_s, lates_s = t_s.item(-1), self._lates_s
        zero_s = self._source.interpreter.timer.zero_s
        late_s = self._source.clock.monotonic() - zero_s - last_s
        while lates_s and lates_s[-1][1] >= late_s:
            lates_s.pop()
        lates_s.append((last_s, late_s))
        while lates_s[0][0] < last_s - _PROMPTEST_OF_S:
            lates_s.popleft()
        wanted_s = zero_s + (lates_s[0][1] if abs(lates_s[0][1]) < _MOST_LATE_S else 0.0)
        change_s, span_s = wanted_s - self._offset_s, last_s - self._last_s
        if not abs(change_s) < _JUMP_S + _MOST_SLEW * span_s or span_s <= 0:
            self._offset_s, self._last_s = wanted_s, last_s
            return t_s + wanted_s
        slew = min(max(change_s / max(span_s, 1.0), -_MOST_SLEW), _MOST_SLEW)
        board_s: F64 = t_s * (1 + slew) + (self._offset_s - slew * self._last_s)
        self._offset_s, self._last_s = self._offset_s + slew * span_s, last_s
        return board_s

    def _dial(self) -> None:
        try:
            self._items = list(self._source.step())
        except Exception as error:  # noqa: BLE001  (the thread that polls raises it)
            self._error = error
