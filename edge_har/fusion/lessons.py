"""A lesson for several sensors is one lesson, with the channels of those that took part in it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce

import numpy as np

from edge_har.adapt.state import Lesson
from edge_har.errors import EdgeHarError
from edge_har.recogniser import Recogniser
from edge_har.signal.body import one_sensor, sensors_in, whole_rows
from edge_har.signal.samples import ACC, Samples
from edge_har.teaching.lessons import LessonReport

_MOVING_MPS2 = 0.5
_LEAST_SHARE = 0.2  # of the movement of the sensor that moves most


def lesson_for(name: str, lesson: Lesson) -> Lesson | None:
    """One sensor's part of it, if it has one."""
    if lesson.samples.has(ACC) or name not in sensors_in(lesson.samples.channels):
        return None
    return replace(lesson, samples=one_sensor(lesson.samples, name))


def taking_part(samples: Samples, is_gesture: bool) -> dict[str, Samples]:
    """The sensors' own samples, from the one that moves most; none if one is plainly the main one.

    A thigh that stood by while an arm was taught an exercise would take all standing for that exercise.
    """
    if samples.has(ACC):
        return {}
    whole = whole_rows(samples)
    each = {name: one_sensor(whole, name) for name in sensors_in(whole.channels)} if len(whole) else {}
    spreads = {name: float(np.sqrt(own.columns(ACC).var(axis=0).sum())) for name, own in each.items()}
    most = max(spreads.values(), default=0.0)
    names = sorted(each, key=lambda name: -spreads[name])[: 1 if is_gesture else None]
    return {name: each[name] for name in names if most < _MOVING_MPS2 or spreads[name] > _LEAST_SHARE * most}


def teach_each(
    pupils: Mapping[str, tuple[Recogniser, Samples]], teach: Callable[[Recogniser, Samples], LessonReport]
) -> tuple[Lesson, LessonReport]:
    """The lesson that they share. The first must learn it; any other that cannot is left out."""
    lessons, reports = {}, []
    for name, (recogniser, samples) in pupils.items():
        try:
            reports.append(teach(recogniser, samples))
            lessons[name] = recogniser.lessons[-1]
        except EdgeHarError:
            if not lessons:
                raise
    first, *_ = lessons.values()
    kept = {name: lesson.samples for name, lesson in lessons.items()}
    t_s = reduce(np.intersect1d, (own.t_s for own in kept.values()))
    if len(t_s) < len(first.samples) / 2:  # they disagree on which part of the recording is the lesson
        kept, t_s = dict([next(iter(kept.items()))]), first.samples.t_s
    values = np.hstack([own.values[np.isin(own.t_s, t_s)] for own in kept.values()])
    channels = tuple(f"{name}_{channel}" for name, own in kept.items() for channel in own.channels)
    kept_s = reports[0].seconds * len(t_s) / len(first.samples)
    report = replace(
        reports[0],
        seconds=kept_s,
        left_out_s=reports[0].left_out_s + reports[0].seconds - kept_s,
        resembles=reports[0].resembles if all(one.resembles for one in reports) else None,
    )
    return replace(first, samples=Samples(t_s, values, channels)), report
