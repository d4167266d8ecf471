"""Samples in, predictions out: windows, the front end, an adapter, then teaching."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from edge_har.adapt.adapter import Adapter, Answers, Frozen, completed
from edge_har.adapt.oftta import Oftta
from edge_har.adapt.rest import Rest
from edge_har.adapt.smoothing import softmax
from edge_har.adapt.state import Lesson, WearerState, below, owner_of, prefixed
from edge_har.adapt.stream import Stream
from edge_har.arrays import F32, Arrays
from edge_har.errors import EdgeHarError
from edge_har.events import Prediction
from edge_har.model.backends import open_backend
from edge_har.model.file import Model, load_model
from edge_har.model.manifest import Role
from edge_har.placement import Locator
from edge_har.signal.frontend import FRONT_ENDS
from edge_har.signal.samples import ACC, Samples
from edge_har.signal.unit_check import UnitCheck
from edge_har.signal.window import Quality, Window
from edge_har.teaching.body import is_inverted, up_of
from edge_har.teaching.lessons import Learnt, LessonReport
from edge_har.teaching.teacher import Teacher

_WINDOWS_AT_ONCE = 64
_NO_REST = Rest(0.0)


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
        methods: dict[str, Callable[[], Adapter]] = {
            "stream": lambda: Stream(self.model, self.backend, smoothing is not False, settings or {}),
            "oftta": lambda: Oftta(self.model, self.backend, batch, **settings or {}),
            "off": lambda: Frozen(self.model, self.backend, bool(smoothing)),
        }
        if isinstance(adapt, str) and adapt not in methods:
            raise EdgeHarError(f"There is no adaptation {adapt!r}. Choose stream, oftta or off.")
        self.model = model if isinstance(model, Model) else load_model(model)
        self.backend = open_backend(self.model, backend, provider)
        self.quality: Quality = "ok"  # of the latest window
        self.qualities: list[tuple[float, Quality]] = []  # of each window of the latest push, by its time
        self.windows: list[Window] = []  # of the predictions that were returned last
        self._adapter = methods[adapt]() if isinstance(adapt, str) else completed(adapt)
        self._rest = Rest(self._adapter.rest_mps2)
        self._teacher = Teacher(self.model, lambda: open_backend(self.model, self.backend.name, provider))
        # Whose arrays in a wearer's state are this recogniser's. The rest are only carried along.
        self.owners = [
            f"{self.model.checksum}/{name}" for name in (type(self._adapter).__name__.lower(), "taught")
        ]
        self._carried: Arrays = {}
        self._locator, self._model_roles = Locator(self.model), self.model.manifest.label_roles
        self._windower = self.model.manifest.windower()
        self._front_end = FRONT_ENDS[self.model.manifest.front_end]
        self._waiting: deque[tuple[Window, F32]] = deque()
        self._epoch_s: float | None = None
        self._windows_seen = 0
        self._units = UnitCheck(() if self.model.manifest.evaluation_only else self.model.manifest.channels)
        self._ups: F32 | None = self.model.arrays.get("ups")  # of gravity, in training for a fixed mounting

    @property
    def labels(self) -> tuple[str, ...]:
        """The model's labels, then the taught ones."""
        return self._teacher.labels

    @property
    def roles(self) -> Mapping[str, Role]:
        """By label, for those that have one."""
        return self._teacher.roles

    @property
    def lessons(self) -> tuple[Lesson, ...]:
        """Oldest first. It is the same object until they change."""
        return self._teacher.lessons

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
        if samples.is_vouched_for:
            self._units.waive()
        elif not self._units.has_windows:
            self._units.check_times(samples.t_s)
        windows = self._windower.push(samples)
        if self._ups is not None:
            windows = [
                replace(w, quality="inverted") if self._is_inverted(w, self._ups) else w for w in windows
            ]
        self.qualities = [(window.t_s, window.quality) for window in windows]
        self.windows = []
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
        self.windows = []
        unknown = [None] * len(scores := self._adapter.flush())
        return self._predict(Answers(np.array(scores), unknown, unknown))

    def teach(self, label: str, samples: Samples, role: Role | None = None) -> LessonReport:
        """Learn a new label, or correct a known one, from about ten seconds of it."""
        return self._teacher.teach(label, samples, role)

    def teach_gesture(self, label: str, samples: Samples) -> LessonReport:
        """Learn a gesture from a recording of about five takes, with pauses between."""
        return self._teacher.teach_gesture(label, samples)

    def forget(self, label: str) -> None:
        """Drop the lessons about one label."""
        state = self.state()
        kept = [lesson for lesson in state.lessons if lesson.label.casefold() != label.casefold()]
        self.restore(replace(state, lessons=kept))

    def reset(self) -> None:
        """Drop everything learnt and taught."""
        self.restore(WearerState())
        self._locator = Locator(self.model)

    def learnt(self) -> Learnt:
        manifest = self.model.manifest
        counts = zip(manifest.labels, self._adapter.seen_windows(), strict=False)
        seen_s = {label: count * manifest.hop_samples / manifest.rate_hz for label, count in counts if count}
        return Learnt(seen_s, self._teacher.taught_s())

    def state(self) -> WearerState:
        """A copy of what is learnt, with whatever was restored for other models and adapters."""
        own = prefixed(self.owners[0], self._adapter.state()) | prefixed(
            self.owners[1], self._teacher.state()
        )
        return WearerState(self._carried | {k: a.copy() for k, a in own.items()}, list(self._teacher.lessons))

    def restore(self, state: WearerState) -> None:
        """Replace what is learnt. The stream goes on where it is."""
        self._rest.end()
        self._adapter.restore(below(self.owners[0], state.arrays))
        self._teacher.restore(state.lessons, below(self.owners[1], state.arrays))
        self._carried = {
            key: array for key, array in state.arrays.items() if owner_of(key) not in self.owners
        }

    def _classify(self, windows: list[Window]) -> list[Prediction]:
        self.quality, self.windows = windows[-1].quality, []
        self._windows_seen += len(windows)
        windows, first, is_taught = self._units.passed(windows), 0, bool(self._teacher.lessons)
        rest = _NO_REST if is_taught else self._rest  # lessons may tell one rest from another
        predictions: list[Prediction] = []
        while first < len(windows):
            standing, stop = rest.standing(windows, first)
            if standing:
                predictions += self._repeat(standing, windows[first:stop])
            else:
                stop = rest.batch_stop(windows, first, _WINDOWS_AT_ONCE)
                some = windows[first:stop]
                inputs = self._front_end(np.array([window.values for window in some]))
                self._waiting += zip(some, inputs, strict=True)
                if found := self._predict(self._adapter.push_many(some, inputs, is_taught)):
                    rest.follow(self.windows[-1], found[-1], self.roles.get(found[-1].label) == "still")
                    predictions += found
            first = stop
        return predictions

    def _repeat(self, standing: Prediction, windows: list[Window]) -> list[Prediction]:
        self._adapter.repeat(self.labels.index(standing.label), windows[0].mode, len(windows))
        self.windows += windows
        label, confidence, shares = standing.label, standing.confidence, standing.probabilities
        epoch_s, placement = self._epoch_s, self._locator.placement
        return [
            Prediction(
                t_s,
                None if epoch_s is None else epoch_s + t_s,
                label,
                confidence,
                shares.copy(),
                {},
                placement,
            )
            for t_s in [window.t_s for window in windows]
        ]

    def _is_inverted(self, window: Window, ups: F32) -> bool:
        """A lesson may have been given that way up on purpose."""
        if not (window.trusted and is_inverted(window.values, ups)):
            return False
        taught = [up_of(one.samples.columns(ACC)) for one in self._teacher.lessons if one.samples.has(ACC)]
        return is_inverted(window.values, np.array([*ups, *taught]))

    def _predict(self, answers: Answers) -> list[Prediction]:
        if not len(answers.scores):
            return []
        shares, labels, predictions = softmax(answers.scores), self.labels, []
        is_taught, epoch_s, locator = bool(self._teacher.lessons), self._epoch_s, self._locator
        for row, listed in enumerate(shares.tolist()):
            window, inputs = self._waiting.popleft()
            self.windows.append(window)
            best = listed.index(confidence := max(listed))
            if window.trusted and self._model_roles[best] == "walking":
                locator.learn(answers.features[row])
            if is_taught:
                shared = partial(answers.embeddings.__getitem__, row)
                listed = self._teacher.revise(window, inputs, shares[row], shared).tolist()
                best = listed.index(confidence := max(listed))
            by_label, unix_s = (
                dict(zip(labels, listed, strict=True)),
                None if epoch_s is None else epoch_s + window.t_s,
            )
            predictions.append(
                Prediction(window.t_s, unix_s, labels[best], confidence, by_label, {}, locator.placement)
            )
        return predictions
