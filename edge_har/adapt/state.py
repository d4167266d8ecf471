"""Everything learnt about a wearer, in a form that can be stored and merged."""

from dataclasses import dataclass, field

import numpy as np

from edge_har.arrays import Arrays
from edge_har.errors import EdgeHarError
from edge_har.model.manifest import Role
from edge_har.signal.samples import Samples


@dataclass(frozen=True)
class Lesson:
    """Raw samples, so that it stays valid under any model."""

    label: str
    samples: Samples
    role: Role | None = None  # where the label's name does not give it
    is_gesture: bool = False  # the samples are its takes, with gaps between them


@dataclass(frozen=True)
class WearerState:
    arrays: Arrays = field(default_factory=dict)  # keyed "<model checksum>/<adapter[@sensor], or taught>/..."
    lessons: list[Lesson] = field(default_factory=list)


def owner_of(key: str) -> str:
    """The model and the learner that an array belongs to."""
    return "/".join(key.split("/")[:2])


def lesson_ids(state: WearerState) -> frozenset[int]:
    return frozenset(map(_identify, state.lessons))


def merge(theirs: WearerState, ours: WearerState, shared: frozenset[int] = frozenset()) -> WearerState:
    """Keep every lesson that either side added and neither dropped since both held those in `shared`.

    Adaptation cannot be added up, so ours wins for each owner that we have any for.
    """
    dropped = shared - (lesson_ids(theirs) & lesson_ids(ours))
    lessons = {_identify(lesson): lesson for lesson in [*theirs.lessons, *ours.lessons]}
    owners = set(map(owner_of, ours.arrays))
    arrays = {key: array for key, array in theirs.arrays.items() if owner_of(key) not in owners}
    return WearerState(arrays | ours.arrays, [v for key, v in lessons.items() if key not in dropped])


def overruled(theirs: WearerState, ours: WearerState) -> WearerState:
    """`merge`, where our adaptation also replaces that of their single sensors."""
    owners = set(map(owner_of, ours.arrays))
    arrays = {key: a for key, a in theirs.arrays.items() if owner_of(key).partition("@")[0] not in owners}
    return merge(WearerState(arrays, theirs.lessons), ours)


def _identify(lesson: Lesson) -> int:
    return hash((lesson.label, lesson.role, lesson.samples.t_s.tobytes(), lesson.samples.values.tobytes()))


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def below(prefix: str, arrays: Arrays) -> Arrays:
    """The reverse of `prefixed`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}


def fill(live: Arrays, stored: Arrays) -> None:
    """Copy stored values into the live arrays of the same names."""
    for name in live.keys() & stored.keys():
        if stored[name].shape != live[name].shape or not np.isfinite(stored[name]).all():
            raise EdgeHarError(f"The stored {name} does not fit the model. Reset the wearer.")
        live[name][...] = stored[name]
