"""Writes a recording: CSV with Unix time, SI units and a label column."""

import csv
import io
import os
import time
from collections.abc import Sequence
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np

from edge_har.atomic import append_whole
from edge_har.errors import EdgeHarError
from edge_har.names import check_name, is_formula
from edge_har.signal.samples import ACC, GYRO, Samples

SYNC_EVERY_S = 0.5
# Finer than any sensor's steps. Numbers with no exponent are read back much faster.
_FORMS = dict.fromkeys(ACC, "%.5f") | dict.fromkeys(GYRO, "%.6f")


def check_recorded_label(text: str) -> str:
    label = check_name(text, "label")
    if is_formula(label):
        raise EdgeHarError(f"A spreadsheet would run the label {label} as a formula. Start it another way.")
    return label


class RecordingWriter:
    """Every block goes to the kernel at once, and to the disk within a second. An empty file is removed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._file = open(path, "xb", buffering=0, opener=partial(os.open, mode=0o600))  # noqa: SIM115
        except FileExistsError as error:
            raise EdgeHarError(f"{path} exists already. Choose another name, or remove it first.") from error
        self.rows = 0
        self.channels: tuple[str, ...] = ()
        self._unfilled: set[str] = set()  # channels with no value so far
        self._epoch_s = 0.0
        self._synced_at_s = time.monotonic()

    def write(self, samples: Samples, label: str | None, has_gyro: bool) -> None:
        """`has_gyro` keeps columns for a gyro whose unit is not known yet; its cells are empty until then.

        With no `label`, the samples keep their own.
        """
        if len(samples):
            text = "" if self.rows else self._start(samples, has_gyro)
            self._append(text + self._format(samples, label))
            self.rows += len(samples)
            if self._unfilled:
                self._unfilled -= set(compress(samples.channels, map(np.any, np.isfinite(samples.values.T))))
        if time.monotonic() - self._synced_at_s >= SYNC_EVERY_S:
            os.fsync(self._file.fileno())
            self._synced_at_s = time.monotonic()

    def close(self) -> None:
        with self._file:
            os.fsync(self._file.fileno())
        if not self.rows:
            self.path.unlink()

    def summary(self) -> str:
        if not self.rows:
            return "No samples came, so no file was made."
        unknown = " The gyro's unit never became known, so its columns are empty: give --gyro-unit."
        return f"Saved {self.rows} samples to {self.path}.{unknown if self._unfilled else ''}"

    def _start(self, first: Samples, has_gyro: bool) -> str:
        # Fixed here, so that time in the file only rises even if the board's clock is set later.
        self._epoch_s = time.time() - float(first.t_s[-1]) if first.epoch_s is None else first.epoch_s
        leading = ACC + GYRO if has_gyro and first.has(ACC) else ()
        self.channels = tuple(dict.fromkeys(leading + first.channels))
        self._unfilled = set(self.channels)
        return _csv_row(["t", *self.channels, "label"])

    def _format(self, samples: Samples, label: str | None) -> str:
        present = [name for name in self.channels if name in samples.channels]
        cells = (_FORMS.get(name.rpartition("_")[2], "%.6g") * (name in present) for name in self.channels)
        pattern = ",".join(["%.4f", *cells])
        labels = (
            [label or ""] * len(samples)
            if label is not None or samples.labels is None
            else samples.labels.tolist()
        )
        endings = {text: _csv_row(["", text and check_recorded_label(text)]) for text in set(labels)}
        times_s, rows = (samples.t_s + self._epoch_s).tolist(), samples.columns(present).tolist()
        numbers = (pattern % (t_s, *row) for t_s, row in zip(times_s, rows, strict=True))
        # NaN is one of several sensors that is missing.
        return "".join(row.replace("nan", "") + endings[k] for row, k in zip(numbers, labels, strict=True))

    def _append(self, text: str) -> None:
        try:
            append_whole(self._file, text.encode())  # a row cut short would read as other numbers
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from error


def _csv_row(cells: Sequence[str]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue()
