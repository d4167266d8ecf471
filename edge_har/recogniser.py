"""Samples in, predictions out."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from edge_har.adapt.adapter import Adapter
from edge_har.adapt.examples import Lesson
from edge_har.adapt.frozen import Frozen
from edge_har.adapt.learnt import Learnt
from edge_har.adapt.oftta import Oftta
from edge_har.adapt.profile_merge import model_of
from edge_har.adapt.settings import Settings, filled
from edge_har.adapt.smoothing import softmax
from edge_har.adapt.state import WearerState, below, fill, prefixed
from edge_har.adapt.stream import Stream
from edge_har.adapt.teaching import Teacher
from edge_har.arrays import F32
from edge_har.errors import EdgeHarError
from edge_har.events import Prediction
from edge_har.model.backends import open_backend
from edge_har.model.file import Model, load_model
from edge_har.signal.frontend import FRONT_ENDS
from edge_har.signal.samples import ACC, MIN_RATE_HZ, Samples
from edge_har.signal.window import Quality, Window

_WINDOWS_AT_ONCE = 64
_PATIENCE_WINDOWS = 5  # a stream that starts with this many unusable windows is refused


class Recogniser:
    """Labels one wearer's stream, and learns the wearer as it goes.

    `model` is a loaded model or a file, by default the bundled one. `batch` is for `oftta`. `smoothing` turns
    that off for `stream`, or on for `off`. `settings` override the adaptation method's own.
    """

    def __init__(
        self,
        model: Model | str | Path | None = None,
        *,
        adapt: Literal["stream", "oftta", "off"] | Adapter = "stream",
        backend: str = "auto",
        provider: str | None = None,
        batch: int = 180,
        smoothing: bool | None = None,
        settings: Mapping[str, float] | None = None,
    ) -> None:
        if isinstance(adapt, str) and adapt not in ("stream", "oftta", "off"):
            raise EdgeHarError(f"There is no adaptation {adapt!r}. Choose stream, oftta or off.")
        self.model = model if isinstance(model, Model) else load_model(model)
        self.backend = open_backend(self.model, backend, provider)
        self.quality: Quality = "ok"  # of the latest window
        self.qualities: list[tuple[float, Quality]] = []  # of each window of the latest push, by its time
        self._adapt, self._provider, self._batch, self._settings = adapt, provider, batch, settings or {}
        self._smoothing = smoothing
        self._windower = self.model.manifest.windower()
        self._front_end = FRONT_ENDS[self.model.manifest.front_end]
        self._waiting: deque[tuple[Window, F32]] = deque()
        self._epoch_s: float | None = None
        self._windows_seen, self._has_had_signal = 0, False
        self.reset()

    @property
    def labels(self) -> tuple[str, ...]:
        """The model's labels, then the taught ones."""
        return self._teacher.labels if self._adapt == "stream" else self.model.manifest.labels

    @property
    def next_t_s(self) -> float:
        """The sample time at which the next window ends, unless a gap comes first."""
        return self._windower.next_end_s

    def push(self, samples: Samples) -> list[Prediction]:
        """The predictions that these samples complete."""
        if self.model.manifest.evaluation_only:
            raise EdgeHarError(
                f"The model {self.model.manifest.name} was trained on pre-cut windows in their publisher's "
                "units, so it cannot read a sensor. Train one on recordings."
            )
        self._epoch_s = samples.epoch_s if len(samples) else self._epoch_s
        windows = self._windower.push(samples)
        self.qualities = [(window.t_s, window.quality) for window in windows]
        return self._classify(windows) if windows else []

    def push_window(self, values: ArrayLike) -> list[Prediction]:
        """Classify a window that is already cut: time × channel, at the model's rate."""
        manifest, rows = self.model.manifest, np.asarray(values, np.float32)
        size, shape = manifest.window_samples, (manifest.window_samples, len(manifest.channels))
        lacks_gyro = rows.shape == (size, len(ACC)) and "no_gyro" in manifest.modes
        if not (rows.shape == shape or lacks_gyro) or not math.isfinite(np.vdot(rows, rows)):
            raise EdgeHarError(
                f"The model cannot take this window of shape {rows.shape}. "
                f"Give {shape[0]} × {shape[1]} finite numbers."
            )
        t_s = (size + self._windows_seen * manifest.hop_samples) / manifest.rate_hz
        return self._classify([Window(t_s, rows, "no_gyro" if lacks_gyro else "full")])

    def flush(self) -> list[Prediction]:
        """At the end of a stream, the predictions that still wait for their batch."""
        return [self._predict(scores) for scores in self._adapter.flush()]

    def teach(self, label: str, samples: Samples) -> Lesson:
        """Learn a new label, or correct a known one, from about ten seconds of it."""
        return self._teacher.teach(label, samples)

    def forget(self, label: str) -> None:
        """Drop the lessons about one label."""
        state = self.state()
        self.restore(replace(state, lessons=[one for one in state.lessons if one.label != label]))

    def reset(self) -> None:
        """Drop everything learnt and taught."""
        self.restore(WearerState())

    def learnt(self) -> Learnt:
        manifest = self.model.manifest
        counts = self._adapter.class_windows.tolist() if isinstance(self._adapter, Stream) else []
        hop_s = manifest.hop_samples / manifest.rate_hz
        seen_s = {
            label: count * hop_s for label, count in zip(manifest.labels, counts, strict=False) if count
        }
        return Learnt.of(seen_s, self._teacher.lessons)

    def state(self) -> WearerState:
        """A copy of what is learnt, with whatever was restored for other models."""
        arrays = self._carried
        if isinstance(self._adapter, Stream):
            own = self._adapter.arrays() | prefixed("taught", self._teacher.arrays())
            arrays = arrays | prefixed(self.model.checksum, {name: a.copy() for name, a in own.items()})
        return WearerState(dict(arrays), list(self._teacher.lessons))

    def restore(self, state: WearerState) -> None:
        """Replace what is learnt. The stream goes on where it is."""
        self._adapter = self._start_adapter()
        own = below(self.model.checksum, state.arrays)
        if isinstance(self._adapter, Stream):
            fill(self._adapter.arrays(), own)
            self._adapter.refresh()
            self._carried = {k: v for k, v in state.arrays.items() if model_of(k) != self.model.checksum}
        else:
            self._carried = dict(state.arrays)
        self._teacher = Teacher(
            self.model, lambda: open_backend(self.model, self.backend.name, self._provider)
        )
        self._teacher.restore(state.lessons, below("taught", own))

    def _start_adapter(self) -> Adapter:
        if self._adapt == "stream":
            settings = filled(Settings, {**self.model.manifest.adaptation, **self._settings}, "stream")
            return Stream(self.model, self.backend, settings, self._smoothing is not False)
        if self._adapt == "oftta":
            self._waiting.clear()
            return Oftta(self.model, self.backend, self._batch, **self._settings)
        return (
            Frozen(self.model, self.backend, bool(self._smoothing)) if self._adapt == "off" else self._adapt
        )

    def _classify(self, windows: list[Window]) -> list[Prediction]:
        predictions: list[Prediction] = []
        # A file brings many windows at once, and the front end is far quicker on them together.
        for _, group in groupby(filter(self._is_usable, windows), lambda window: window.mode):
            while some := list(islice(group, _WINDOWS_AT_ONCE)):
                for window, inputs in zip(
                    some, self._front_end(np.array([w.values for w in some])), strict=True
                ):
                    self._waiting.append((window, inputs))
                    predictions += map(self._predict, self._adapter.push(window, inputs))
        return predictions

    def _is_usable(self, window: Window) -> bool:
        self.quality = window.quality
        self._windows_seen += 1
        self._has_had_signal |= window.quality != "unusable"
        if not self._has_had_signal and self._windows_seen >= _PATIENCE_WINDOWS:
            raise EdgeHarError(
                "The samples are too slow, or do not hold gravity. "
                f"Give times in seconds and acceleration in m/s² with gravity, at {MIN_RATE_HZ:g} Hz or more."
            )
        return window.quality not in ("stuck", "unusable")

    def _predict(self, scores: F32) -> Prediction:
        window, inputs = self._waiting.popleft()
        probabilities = softmax(scores)
        if self._adapt == "stream":
            probabilities = self._teacher.revise(window, inputs, probabilities)
        by_label = dict(zip(self.labels, probabilities.tolist(), strict=True))
        label = self.labels[probabilities.argmax()]
        unix_s = None if self._epoch_s is None else self._epoch_s + window.t_s
        return Prediction(window.t_s, unix_s, label, by_label[label], by_label)
