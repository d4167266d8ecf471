"""A recogniser that also takes the samples of several sensors."""

import math
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from edge_har.adapt.state import Lesson, WearerState, merge, owner_of
from edge_har.errors import EdgeHarError
from edge_har.events import Placement, Prediction
from edge_har.fusion.lessons import lesson_for, taking_part, teach_each
from edge_har.fusion.member import Member, View
from edge_har.fusion.vote import vote
from edge_har.model.file import Model
from edge_har.model.manifest import GAITS, Role
from edge_har.names import MOST_SENSORS
from edge_har.recogniser import Recogniser
from edge_har.signal.body import one_sensor, sensors_in, whole_rows
from edge_har.signal.samples import ACC, GYRO, Samples
from edge_har.signal.triples import several_sensors
from edge_har.signal.window import Quality
from edge_har.teaching.lessons import Learnt, LessonReport
from edge_har.teaching.teacher import MAX_LESSONS

# Where steps and postures show best, first.
_LEADS: tuple[Placement | None, ...] = ("thigh", "trunk", "lower_leg", None, "wrist")
_QUALITIES: tuple[Quality, ...] = get_args(Quality)  # the best first
_SET_DOWN = "lies still while the others move"
_SURE = 0.6


@dataclass(frozen=True, slots=True)
class BodyPrediction(Prediction):
    """`views` has each sensor that had a say, by name. The first leads: steps and `placement` are its."""

    views: Mapping[str, View] = field(default_factory=dict, repr=False, compare=False)
    unheard: Mapping[str, str] = field(default_factory=dict)  # why each of the others had none

    def details(self) -> dict[str, Any]:
        return Prediction.details(self) | {"sensors": {k: v.prediction.label for k, v in self.views.items()}}


class BodyRecogniser(Recogniser):
    """A model of one sensor reads each of `NAME_ax, ...` apart. One that names its sensors needs them all."""

    def __init__(self, model: Model | str | Path | None = None, **options: Any) -> None:
        super().__init__(model, **options)
        manifest = self.model.manifest
        self.members: dict[str, Member] = {}
        self.sensors: tuple[str, ...] = ()  # those in the stream, if it is read a sensor at a time
        self.lead = next(iter(sensors_in(manifest.channels)), "")  # the sensor that the measures are from
        self._options = options
        self._reads_one = set(manifest.channels) <= set(ACC + GYRO)
        self._hop_s, self._first_s = manifest.hop_samples / manifest.rate_hz, super().next_t_s
        self._stored = WearerState()  # for the members that are yet to be made
        self._taught: tuple[str, ...] = ()
        self._fused_s = self._last_s = -math.inf

    @property
    def labels(self) -> tuple[str, ...]:
        own = super().labels
        return own + tuple(label for label in self._taught if label not in own) if self.sensors else own

    @property
    def roles(self) -> Mapping[str, Role]:
        if not (self.sensors and self._taught):
            return super().roles
        theirs = {k: v for one in self.members.values() for k, v in one.recogniser.roles.items()}
        return theirs | dict(super().roles)

    @property
    def next_t_s(self) -> float:
        if not self.sensors:
            return super().next_t_s
        return self._first_s + (math.floor((self._last_s - self._first_s) / self._hop_s) + 1) * self._hop_s

    def push(self, samples: Samples) -> list[Prediction]:
        if not (names := self._apart(samples)):
            return super().push(samples if self._reads_one else self._completed(samples))
        self.sensors, self.lead, self._last_s = names, self.lead or names[0], samples.t_s.item(-1)
        members, has_news = [self._member(name) for name in names], []
        for one in members:
            try:
                has_news.append(one.push(one_sensor(samples, one.name)))
            except EdgeHarError as error:
                raise EdgeHarError(f"{one.name}: {error}") from error
        best: dict[int, tuple[float, Quality]] = {}
        for one, is_heard in zip(members, has_news, strict=True):
            if any(has_news) and not is_heard:
                one.flush()
            for t_s, quality in one.recogniser.qualities:
                rival = best.get(number := round((t_s - self._first_s) / self._hop_s))
                if not rival or _QUALITIES.index(quality) < _QUALITIES.index(rival[1]):
                    best[number] = t_s, quality
        self.qualities = sorted(best.values())
        self.quality = self.qualities[-1][1] if best else self.quality
        return self._fuse(min(one.settled_s for one in members))

    def flush(self) -> list[Prediction]:
        if not self.sensors:
            return super().flush()
        for one in self.members.values():
            one.flush()
        return self._fuse(math.inf)

    def teach(self, label: str, samples: Samples, role: Role | None = None) -> LessonReport:
        if not self._apart(samples):
            return super().teach(label, self._whole(samples), role)
        return self._teach_each(label, samples, False, lambda one, own: one.teach(label, own, role))

    def teach_gesture(self, label: str, samples: Samples) -> LessonReport:
        if samples.has(ACC) or not sensors_in(samples.channels):
            return super().teach_gesture(label, samples)
        return self._teach_each(label, samples, True, lambda one, own: one.teach_gesture(label, own))

    def learnt(self) -> Learnt:
        own, start = super().learnt(), f"{self.owners[1]}@"
        for owner in dict.fromkeys(map(owner_of, self._stored.arrays)):
            if owner.startswith(start) and len(self.members) < MOST_SENSORS:
                self._member(owner.removeprefix(start))
        seen_s = dict(own.seen_s)
        for one in self.members.values():
            seen_s |= {k: max(s, seen_s.get(k, 0.0)) for k, s in one.recogniser.learnt().seen_s.items()}
        return replace(own, seen_s=seen_s)

    def state(self) -> WearerState:
        state = super().state()
        for one in self.members.values():
            state = replace(state, arrays=merge(WearerState(state.arrays), one.arrays()).arrays)
        return state

    def restore(self, state: WearerState) -> None:
        super().restore(state)
        self._stored = state
        theirs = (one for one in state.lessons if not one.is_gesture and self._apart(one.samples, False))
        self._taught = tuple(dict.fromkeys(lesson.label for lesson in theirs))
        for one in self.members.values():
            self._resume(one)

    def _apart(self, samples: Samples, is_strict: bool = True) -> tuple[str, ...]:
        """The sensors that are to be read one by one."""
        if not self._reads_one or samples.has(ACC) or not len(samples):
            return ()
        names, manifest = tuple(sensors_in(samples.channels)), self.model.manifest
        if is_strict and len(names) > (MOST_SENSORS if manifest.front_end == "gravity" else 1):
            raise EdgeHarError(
                f"The input has {len(names)} sensors, and the model {manifest.name} reads "
                + (f"up to {MOST_SENSORS}" if manifest.front_end == "gravity" else "one, worn as in training")
                + f". {several_sensors(names)}"
            )
        return names

    def _completed(self, samples: Samples) -> Samples:
        """For a model that names its sensors. One that is yet to be heard may still bring more channels."""
        wanted = self.model.manifest.channels
        if samples.has(wanted) or not len(samples) or not (given := sensors_in(samples.channels)):
            return samples
        if lacking := [name for name in sensors_in(wanted) if name not in given]:
            raise EdgeHarError(
                f"The model needs the sensor {' and '.join(lacking)}, and the input has {', '.join(given)}. "
                f"Add --device {lacking[0]}=PORT or --file {lacking[0]}=PATH, or use another model."
            )
        if np.isfinite(samples.values[:, [columns[0] for columns in given.values()]]).any(axis=0).all():
            return samples
        return replace(
            samples, values=np.full((len(samples), len(wanted)), np.nan, np.float32), channels=wanted
        )

    def _whole(self, samples: Samples) -> Samples:
        return whole_rows(samples) if sensors_in(samples.channels) else samples

    def _member(self, name: str) -> Member:
        if name not in self.members:
            one = Member(name, Recogniser(self.model, **self._options))
            self._resume(one)
            self.members[name] = one
            self.owners += one.owners
        return self.members[name]

    def _resume(self, one: Member) -> None:
        lessons = [own for lesson in self._stored.lessons if (own := lesson_for(one.name, lesson))]
        one.restore(WearerState(self._stored.arrays, lessons))

    def _teach_each(
        self,
        label: str,
        samples: Samples,
        is_gesture: bool,
        teach: Callable[[Recogniser, Samples], LessonReport],
    ) -> LessonReport:
        if not (parts := taking_part(samples, is_gesture)):
            raise EdgeHarError(
                f"Nothing was learnt about {label}: the sensors kept dropping out. Teach again."
            )
        if len(self.lessons) >= MAX_LESSONS:
            raise EdgeHarError(f"A wearer can have at most {MAX_LESSONS} lessons. Forget a label first.")
        pupils = {name: (self._member(name).recogniser, own) for name, own in parts.items()}
        lessons: list[Lesson] = list(self.lessons)
        try:
            lesson, report = teach_each(pupils, teach)
            known = (one.label for one in lessons if one.label.casefold() == lesson.label.casefold())
            spelt = next(known, lesson.label)
            lessons.append(replace(lesson, label=spelt))
        finally:
            self.restore(replace(self.state(), lessons=lessons))
        return replace(report, label=spelt)

    def _fuse(self, until_s: float) -> list[Prediction]:
        predictions: list[Prediction] = []
        self.windows, members, near_s = [], [self.members[name] for name in self.sensors], self._hop_s / 2
        while waiting := [one for one in members if one.views]:
            t_s = min(one.views[0].window.t_s for one in waiting)
            if t_s > until_s + near_s:
                break
            views = {
                one.name: one.views.popleft() for one in waiting if one.views[0].window.t_s < t_s + near_s
            }
            if t_s > self._fused_s + near_s:
                self._fused_s = t_s
                predictions.append(self._prediction_from(self._on_the_body(views), views))
        return predictions

    def _on_the_body(self, views: dict[str, View]) -> dict[str, View]:
        """Without a sensor that was left lying somewhere, which would be sure that the wearer rests."""
        roles = self.model.manifest.roles
        is_on_foot = any(
            roles.get(view.prediction.label) in GAITS and view.prediction.confidence > _SURE
            for view in views.values()
        )
        stirred_s = max(self.members[name].note_rest(view.window, is_on_foot) for name, view in views.items())
        return {k: view for k, view in views.items() if not self.members[k].is_set_down(stirred_s)} or views

    def _prediction_from(self, views: dict[str, View], heard: Container[str]) -> Prediction:
        ballots = [view.prediction.probabilities for view in views.values()]
        shares = vote(ballots, self.model.manifest.labels, self.labels)
        label = max(shares, key=shares.__getitem__)

        def rank(name: str) -> tuple[bool, int]:
            own = views[name].prediction
            return label not in own.probabilities, _LEADS.index(own.placement)

        views = {name: views[name] for name in sorted(views, key=rank)}
        self.lead = next(iter(views))
        own, window = views[self.lead]
        self.windows.append(window)
        unheard = {
            name: _SET_DOWN if name in heard else self.members[name].fault_at(own.t_s)
            for name in self.sensors
            if name not in views
        }
        placement = own.placement
        return BodyPrediction(
            own.t_s, own.unix_s, label, shares[label], shares, {}, placement, views, unheard
        )
