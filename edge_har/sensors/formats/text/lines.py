"""Cuts a byte stream into whole lines of text."""

import codecs
import re

LONGEST_LINE = 16384


class Lines:
    def __init__(self, *, may_start_mid_line: bool) -> None:
        self.dropped_bytes = 0
        self.first_may_be_cut = may_start_mid_line
        self._to_text = codecs.getincrementaldecoder("utf-8-sig")("replace").decode
        self._partial = self._previous = ""
        self._is_overlong = False

    def feed(self, chunk: bytes) -> list[str]:
        """The lines that this chunk completes, without blank and overlong ones."""
        text = self._to_text(chunk)
        if "\0" in text:  # a line break condition or a reset reads as zeros
            self.dropped_bytes += text.count("\0")
            text = text.replace("\0", "")
        *lines, self._partial = (self._partial + text).replace("\r", "\n").split("\n")
        if lines and self._is_overlong:
            self.dropped_bytes += len(lines.pop(0))
            self._is_overlong = False
        if len(self._partial) > LONGEST_LINE:
            self.dropped_bytes += len(self._partial)
            self._partial, self._is_overlong = "", True
        if lines and not lines[0]:
            self.first_may_be_cut = False
        if max(map(len, lines), default=0) > LONGEST_LINE:
            self.dropped_bytes += sum(len(line) for line in lines if len(line) > LONGEST_LINE)
            lines = [line for line in lines if len(line) <= LONGEST_LINE]
        lines = list(filter(str.strip, lines))
        self._previous = lines[-1] if lines else self._previous
        return lines

    def finish(self) -> list[str]:
        """A last line that has no line end, unless it stops short of where the one before it did."""
        last, self._partial = self._partial, ""
        end, usual = (re.split(r"[\s,;|]", line)[-1] for line in (last, self._previous))
        if re.fullmatch(r"-?\d+\.\d+", usual):
            is_cut = len(end.partition(".")[2]) < min(len(usual.partition(".")[2]), 2)
        else:
            is_cut = bool(re.search(r"\dE", usual) and "E" not in end) or (
                usual != end != "" and usual.startswith(end)
            )
        if last.strip() and not (is_cut or self._is_overlong):
            return [last]
        self.dropped_bytes += len(last)
        return []
