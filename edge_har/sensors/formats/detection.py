"""Finds a stream's format by giving its bytes to every decoder until one makes sense of them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from edge_har.sensors.decoder import Block, Decoder
from edge_har.sensors.formats import BUILT_IN, format_names, make_decoder
from edge_har.sensors.formats.framing import FramedDecoder
from edge_har.sensors.formats.text.batches import BatchDecoder
from edge_har.sensors.formats.text.decoder import RowDecoder, TextDecoder
from edge_har.sensors.overrides import Overrides

_PIECE_BYTES = 1024
_LEAST_READINGS = 5  # an 8-bit checksum passes by chance too often to trust fewer
_LEAST_EMPTY_FRAMES = 24
_ROW_DECODERS: dict[str, Callable[[Overrides, str | None], Decoder]] = {
    "json": BatchDecoder,
    "text": TextDecoder,
}
_TEXT = re.compile(rb"[\t\r\n -~]*")


@dataclass(slots=True)
class _Trial:
    """One decoder's run since it last dropped more bytes than it used."""

    decoder: Decoder
    credit: int = 0
    frames: int = 0
    blocks: list[Block] = field(default_factory=list)

    def feed(self, piece: bytes) -> None:
        frames, dropped_bytes = self.decoder.frames, self.decoder.dropped_bytes
        blocks = self.decoder.feed(piece)
        self.blocks += blocks
        self.frames += self.decoder.frames - frames
        self.credit = (
            min(self.credit, _PIECE_BYTES) + len(piece) - 2 * (self.decoder.dropped_bytes - dropped_bytes)
        )
        if self.credit < 0 and not blocks:
            self.credit, self.frames, self.blocks = 0, 0, []

    @property
    def readings(self) -> int:
        return sum(len(block.values) for block in self.blocks)


class Detector:
    """Decodes a stream of unknown format. Readings heard while it decides are kept."""

    def __init__(self, overrides: Overrides, file_name: str | None = None) -> None:
        if overrides.format:
            make_decoder(overrides.format)  # refuses an unknown name now, not when the first byte comes
        self.format: str | None = None
        self.heard_bytes = 0
        self._overrides, self._file_name = overrides, file_name
        self._decoder: Decoder | None = None
        self._kept: dict[str, Decoder] = {}
        self._trials: dict[str, _Trial] = {}
        self._tail = b""

    @property
    def has_decided(self) -> bool:
        return self._decoder is not None

    @property
    def dropped_bytes(self) -> int:
        return self._kept[self.format].dropped_bytes if self.format in self._kept else 0

    @property
    def is_promising(self) -> bool:
        """Whether the latest bytes look like something, so that the baud is probably right."""
        is_text = bool(_TEXT.fullmatch(self._tail[-32:])) and (self.heard_bytes < 256 or b"\n" in self._tail)
        return is_text or any(trial.frames >= 2 for trial in self._trials.values())

    @property
    def refusal(self) -> str | None:
        """Why rows of text are not read, though they are sound."""
        decoders = [self._decoder] if self._decoder else [trial.decoder for trial in self._trials.values()]
        return next(
            (each.problem for each in decoders if isinstance(each, RowDecoder) and each.problem), None
        )

    @property
    def is_weighing(self) -> bool:
        """Whether sound rows are coming, and only their columns are not chosen yet."""
        trials = self._trials.values()
        return any(isinstance(trial.decoder, RowDecoder) and 8 < trial.frames < 256 for trial in trials)

    def empty_frames(self, least: int = _LEAST_EMPTY_FRAMES) -> tuple[str, str] | None:
        """The format and its complaint, if the bytes are sound frames that hold no acceleration."""
        for name, trial in self._trials.items():
            if trial.frames >= least and trial.decoder.problem:
                return name, trial.decoder.problem
        return None

    def sample(self) -> str:
        """Some of the latest bytes, to show: a line if they are text, else hex."""
        if _TEXT.fullmatch(self._tail) and (lines := self._tail.decode().strip().splitlines()):
            return repr(max(lines[-3:], key=len)[:60])
        return self._tail[-16:].hex(" ").upper()

    def failure(self) -> str:
        """Why a stream that has ended gave no readings."""
        if not self.heard_bytes:
            return "It is empty. Check what was meant to fill it."
        if self.refusal:
            self.format = self.format or "text"
            return self.refusal
        if empty := self.empty_frames(least=2):
            self.format = empty[0]
            return empty[1]
        if _TEXT.fullmatch(self._tail):
            return f"It has no rows with three axes, only lines like {self.sample()}. Check its columns."
        return f"It is in no known format: {self.sample()}. Give an IMU's rows of numbers or its raw bytes."

    def feed(self, chunk: bytes) -> list[Block]:
        if self._decoder is not None:
            return self._decoder.feed(chunk)
        for start in range(0, len(chunk), _PIECE_BYTES):
            piece = chunk[start : start + _PIECE_BYTES]
            self.heard_bytes += len(piece)
            self._tail = (self._tail + piece)[-512:]
            self._trials = self._trials or self._new_trials()
            for name, trial in self._trials.items():
                trial.feed(piece)
                if trial.readings >= _LEAST_READINGS:
                    return self._decide(name, trial) + self.feed(chunk[start + _PIECE_BYTES :])
        return []

    def finish(self) -> list[Block]:
        if self._decoder is not None:
            return self._decoder.finish()
        for name, trial in self._trials.items():
            trial.blocks += trial.decoder.finish()
            if trial.blocks and 2 * trial.decoder.dropped_bytes <= self.heard_bytes:
                return self._decide(name, trial)
        return []

    def restart(self) -> None:
        """Decide anew. The last winner competes as it is, since it may know a header that will not recur."""
        self._decoder, self._trials, self._tail, self.heard_bytes = None, {}, b"", 0
        for decoder in self._kept.values():
            if isinstance(decoder, RowDecoder):
                decoder.start_again()
            elif isinstance(decoder, FramedDecoder):
                decoder.finish()  # a frame that waited for the next would be dated as the new stream's

    def _decide(self, name: str, trial: _Trial) -> list[Block]:
        self.format, self._decoder, self._kept, self._trials = name, trial.decoder, {name: trial.decoder}, {}
        return trial.blocks

    def _new_trials(self) -> dict[str, _Trial]:
        if self._overrides.format:
            names = [self._overrides.format]
        else:
            is_table = (self._file_name or "").lower().endswith((".csv", ".tsv"))
            # Text takes nearly anything with numbers in it, so it comes last.
            names = sorted(BUILT_IN if is_table else format_names(), key=lambda name: name == "text")
        return {name: _Trial(self._kept.get(name) or self._new_decoder(name)) for name in names}

    def _new_decoder(self, name: str) -> Decoder:
        return (
            _ROW_DECODERS[name](self._overrides, self._file_name)
            if name in _ROW_DECODERS
            else make_decoder(name)
        )
