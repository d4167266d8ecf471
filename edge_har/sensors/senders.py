"""Keeps a source to one sender, since two sensors must never become one stream."""

import math
import re

from edge_har.sensors.links import Packet

_UNPROVEN_SILENCE_S = 1.0  # after which a sender that has given no readings gives way
_FRUITLESS_S = 8.0  # of bytes with no readings, likewise
_OVERLAP_S = 0.5  # a sensor that restarts on another port has stopped for longer than this
_MOST_NEWCOMERS, _MOST_RIVALS = 16, 256
_MOST_WAITING_BYTES = 1 << 21
_TEXT = re.compile(rb"[\t\r\n -~]{5,}")
_CELL = re.compile(rb"[^,;\s]+")
_DEVICE_ID = re.compile(rb'"deviceId"\s*:\s*"([ !#-~]{1,64})"')
_CUT_MESSAGES = 16


class Senders:
    """A newcomer's packets wait. If the chosen sender goes on beside it, it is a rival, and is never read.

    If the chosen one has stopped, the newcomer is taken for the same sensor at a new address.
    """

    def __init__(self, has_messages: bool, by_device_id: bool) -> None:
        """`by_device_id` tells apart phones that share a topic or an address, by what their messages say."""
        self._by_device_id = by_device_id
        self.skipped_bytes = self.changes = self._waiting_bytes = 0
        self.has_heard = False
        self._has_messages, self._cut_for = has_messages, 0
        self._chosen: str | None = None
        self._heard_s = self._proven_s = -math.inf
        self._is_proven = False
        self._newcomers: dict[str, list[Packet]] = {}
        self._rivals: dict[str, None] = {}

    @property
    def note(self) -> str:
        if not self._rivals:
            return ""
        first = next(iter(self._rivals))[:80]
        return f"ignoring another sender, {first}" + (", and more" if len(self._rivals) > 1 else "")

    def release(self) -> None:
        """The link was opened again, and whoever sends first is chosen."""
        self._chosen = None

    def admit(self, packets: list[Packet], now_s: float, silence_s: float) -> list[Packet]:
        """The packets to read. The chosen sender counts as stopped after `silence_s`."""
        own = []
        for packet in map(_signed, packets) if self._by_device_id else packets:
            if self._chosen is None and packet.data and packet.sender not in self._rivals:
                self._choose(packet.sender, now_s)
            if packet.sender != self._chosen:
                self._set_aside(packet)
            elif packet.data:
                own.append(packet)
                self._heard_s = now_s
            else:
                self._heard_s = -math.inf
        if self._newcomers:
            is_silent = now_s - self._heard_s > (silence_s if self._is_proven else _UNPROVEN_SILENCE_S)
            if (is_silent and not own) or (own and now_s - self._proven_s > _FRUITLESS_S + silence_s):
                self.skipped_bytes += _size(own)
                latest = max(self._newcomers, key=lambda name: self._newcomers[name][-1].arrival_s)
                own, self.changes = self._take(latest), self.changes + 1
                self._choose(latest, now_s)
        return list(map(self._ended, own)) if self._has_messages else own

    def confirm(self, now_s: float) -> None:
        """The chosen sender has just given readings."""
        self._proven_s, self._is_proven = now_s, True
        for name, waiting in list(self._newcomers.items()):
            if now_s - waiting[0].arrival_s > _OVERLAP_S:
                self.skipped_bytes += _size(self._take(name))
                if len(self._rivals) >= _MOST_RIVALS:
                    self._rivals.popitem()
                self._rivals[name] = None

    def _choose(self, sender: str, now_s: float) -> None:
        self._chosen, self._is_proven, self.has_heard, self._cut_for = sender, False, True, 0
        self._heard_s = self._proven_s = now_s

    def _set_aside(self, packet: Packet) -> None:
        is_crowded = packet.sender not in self._newcomers and len(self._newcomers) >= _MOST_NEWCOMERS
        if packet.sender in self._rivals or is_crowded or self._waiting_bytes > _MOST_WAITING_BYTES:
            self.skipped_bytes += len(packet.data)
        elif packet.data:
            self._newcomers.setdefault(packet.sender, []).append(packet)
            self._waiting_bytes += len(packet.data) + 128

    def _take(self, sender: str) -> list[Packet]:
        packets = self._newcomers.pop(sender)
        self._waiting_bytes -= _size(packets) + 128 * len(packets)
        return packets

    def _ended(self, message: Packet) -> Packet:
        """Many sketches put no line end after a message's last row. A relay, though, cuts rows anywhere."""
        data = message.data
        if data.endswith(b"\n") or not _TEXT.fullmatch(data):
            self._cut_for = _CUT_MESSAGES if self._cut_for and data.endswith(b"\n") else self._cut_for
            return message
        first, last = data.partition(b"\n")[0], data.rpartition(b"\n")[2]
        is_cut = len(first) < len(data) and len(_CELL.findall(first)) != len(_CELL.findall(last))
        self._cut_for = _CUT_MESSAGES if is_cut else max(self._cut_for - 1, 0)
        return message if self._cut_for else message._replace(data=data + b"\n")


def _signed(message: Packet) -> Packet:
    """Only a whole envelope is, since the pieces that a relay cuts must stay with one sender."""
    data = message.data
    is_whole = data.startswith(b"{") and b'"payload"' in data and data.count(b"{") == data.count(b"}")
    ids = set(_DEVICE_ID.findall(data)) if is_whole else set()
    return message._replace(sender=f"{ids.pop().decode()} at {message.sender}") if len(ids) == 1 else message


def _size(packets: list[Packet]) -> int:
    return sum(len(packet.data) for packet in packets)
