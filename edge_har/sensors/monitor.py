"""Keeps a link open and decoding, and knows what is wrong when no readings come."""

from itertools import groupby

from edge_har.errors import EdgeHarError
from edge_har.events import State
from edge_har.sensors.decoder import Arrivals
from edge_har.sensors.formats.detection import Detector
from edge_har.sensors.links import AbsentError, Link, RefusedError
from edge_har.sensors.overrides import Overrides
from edge_har.sensors.problem import Problem
from edge_har.sensors.senders import Senders

_PAUSE_S = 1.5
_SILENCE_S = 3.0  # a board that resets when its port opens is silent for two seconds
_DETECT_S = 4.0
_LONGEST_BURST_S = 6.0  # a wait that a link may make a habit of
_LISTEN_S = 0.35  # to bytes that look like nothing, before the next tuning
_LISTEN_BYTES = 64  # three of the shortest frames
_QUIET_S = 1.2


class Monitor:
    """All times are on the monotonic clock."""

    def __init__(self, link: Link, overrides: Overrides, *, patient: bool) -> None:
        self.link, self.detector = link, Detector(overrides)
        self.senders = Senders(link.has_messages, by_device_id=link.has_messages and not overrides.sensor)
        self.opens = self.polled_bytes = self._tries = 0
        self.fault: Problem | None = None  # why the link is not open
        self.is_flowing = False  # a decoder has been found for the bytes
        self.is_paused = False  # readings are overdue
        self.searches = 0  # each may have found another device, or another sketch
        self._burst_s = _PAUSE_S * 4 / 3  # the longest recent wait between readings
        self._reading_s = self._byte_s = self._searching_s = now_s = link.options.clock.monotonic()
        self._tuned_s: float | None = None
        self._opened_s = self._readable_s = now_s
        self._is_searched_out = False
        self._heard = ""  # a sample of bytes that gave no readings
        self._open(now_s, patient)

    @property
    def _pause_s(self) -> float:
        if self.link.has_messages:  # one that is lost is not yet a silence
            return max(self._burst_s + _PAUSE_S, 1.5 * self._burst_s)
        return max(_PAUSE_S, 1.5 * self._burst_s)

    @property
    def dropped_bytes(self) -> int:
        decoder = self.link.brought[1] if self.link.brought else self.detector
        return decoder.dropped_bytes + self.senders.skipped_bytes

    def poll(self, now_s: float) -> Arrivals:
        """The readings that have come, by their time of arrival."""
        if self.fault:
            self._open(now_s, patient=True)
            return {}
        if now_s < self._readable_s:
            self.polled_bytes = 0
            return {}
        if now_s - max(self._byte_s, self._opened_s) > self.link.redial_s and self.is_paused:
            self.link.close()
            byte_s = self._byte_s
            self._open(now_s, patient=True)
            self._byte_s = byte_s  # it is still the same silence
            return {}
        try:
            arrivals = self._read(now_s)
        except (AbsentError, OSError) as error:
            self.link.close()
            gone = f"{self.link.name} has gone; waiting for it. Check the cable."
            self.fault = Problem(
                gone if isinstance(error, OSError) else str(error), "no_data", is_certain=False
            )
            return {}
        if self.polled_bytes or arrivals:
            if now_s - self._byte_s > _PAUSE_S and not (self._heard and self._is_searched_out):
                self._searching_s = now_s
            self._byte_s = now_s
        if not arrivals:
            # Only a poll that finds nothing shows a pause: this process may have been the one that stalled.
            self.is_paused = now_s - self._reading_s > self._pause_s
            self._search(now_s)
            return {}
        self.senders.confirm(now_s)
        if not self.is_flowing:
            self.link.keep_tuning()
            self._tries, self._tuned_s, self.searches = 0, None, self.searches + 1
        elif (wait_s := now_s - self._reading_s) < _LONGEST_BURST_S:
            self._burst_s = max(self._burst_s - wait_s / 20, wait_s)
        self._reading_s, self.is_paused, self.is_flowing, self._heard = now_s, False, True, ""
        return arrivals

    def trouble(self, now_s: float) -> Problem | None:
        """Why no readings come; None while they do."""
        name, detector, advice = self.link.name, self.detector, self.link.silence_advice
        is_overdue = now_s - self._searching_s > _DETECT_S
        if self.fault:
            return self.fault
        if not self.is_flowing and (empty := detector.empty_frames()):
            return Problem(f"{name}: {empty[1]}", is_certain=is_overdue)
        if self.link.brought and (complaint := self.link.brought[1].problem):
            return Problem(f"{name}: {complaint}", is_certain=False)
        if self.link.patience_s and not self.senders.has_heard:
            return Problem(f"Nothing has come from {name} yet. {advice}", "waiting", is_certain=False)
        if now_s - self._byte_s > (self._pause_s if self.is_flowing else _SILENCE_S):
            advice = self.link.stopped_advice or advice
            after = f" after {self._heard}" if self._heard else ""
            others = f" edge-har is {note}." if (note := self.senders.note) else ""
            return Problem(f"{name} is silent{after}. {advice}{others}", "no_data", is_certain=False)
        if self.is_flowing:
            return None
        if self._heard and self._is_searched_out and is_overdue and not detector.is_weighing:
            advice = self.link.garbage_advice
            return Problem(f"{name} sends data in no known format: {self._heard}. {advice}", is_certain=False)
        state: State = "no_data" if self.opens > 1 and not self._heard else "detecting"
        return Problem(f"Listening to {name}.", state, is_certain=False)

    def _open(self, now_s: float, patient: bool) -> None:
        try:
            self.link.open()
        except EdgeHarError as error:
            if not (patient or isinstance(error, AbsentError)):
                raise
            state: State = "no_data" if self.opens else "waiting"
            self.fault = Problem(str(error), state, is_certain=isinstance(error, RefusedError))
            return
        self.fault, self.is_flowing, self._heard = None, False, ""
        self.senders.release()
        self.opens, self._tries, self._tuned_s = self.opens + 1, 0, None
        self.detector.restart()
        self._byte_s = self._searching_s = self._opened_s = now_s

    def _read(self, now_s: float) -> Arrivals:
        packets, brought = self.link.read(), self.link.brought
        self._readable_s = now_s + sum(len(packet.data) for packet in packets) / self.link.most_bytes_per_s
        changes = self.senders.changes
        if self.link.patience_s and not self.senders.has_heard:
            self._searching_s = now_s
        packets = self.senders.admit(packets, now_s, max(_SILENCE_S, self._pause_s))
        if self.senders.changes > changes:
            self.is_flowing, self._heard, self._searching_s = False, "", now_s
            self.detector.restart()
        self.polled_bytes, decoder = 0, brought[1] if brought else self.detector
        arrivals: Arrivals = {}
        for arrival_s, run in groupby(packets, lambda packet: packet.arrival_s):
            chunks = [packet.data for packet in run]
            self.polled_bytes += sum(map(len, chunks))
            for chunk in chunks if brought else [b"".join(chunks)]:  # detected formats ignore borders
                if blocks := decoder.feed(chunk):
                    arrivals.setdefault(arrival_s, []).extend(blocks)
        if self.link.has_ended and (blocks := decoder.finish()):
            arrivals.setdefault(max(arrivals, default=now_s), []).extend(blocks)
        return arrivals

    def _search(self, now_s: float) -> None:
        if self.is_flowing:
            if self.polled_bytes and self.is_paused and now_s - self._searching_s > _PAUSE_S:
                self.is_flowing, self._searching_s = False, now_s  # a new sketch, or another baud
                self.detector.restart()
            return
        is_reported = self._heard and self._is_searched_out and now_s - self._searching_s > _DETECT_S
        if self.polled_bytes and not is_reported:
            self._heard = self.detector.sample()
        self._is_searched_out = not self._tune(now_s)

    def _tune(self, now_s: float) -> bool:
        """Try the link's next setting if it is time; False once all have been tried."""
        heard_bytes = self.detector.heard_bytes
        if self.link.tunings < 2 or not (heard_bytes or self._tries):
            return False  # silence is no reason to leave the first baud: a wrong one gives garbage
        is_promising = heard_bytes and self.detector.is_promising
        if self._tuned_s is None or is_promising:
            self._tuned_s = now_s
        elif now_s - self._tuned_s >= (_LISTEN_S if heard_bytes >= _LISTEN_BYTES else _QUIET_S):
            self.link.retune()
            self.detector.restart()
            self._tries, self._tuned_s = self._tries + 1, now_s
        return self._tries < self.link.tunings and not is_promising
