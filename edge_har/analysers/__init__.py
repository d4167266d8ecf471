"""Analysers turn samples, and what earlier analysers found in them, into events."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Protocol

from edge_har.errors import EdgeHarError
from edge_har.events import Event
from edge_har.plugins import offered

if TYPE_CHECKING:
    from edge_har.signal.samples import Samples

ENTRY_POINTS = "edge_har.analysers"


class Analyser(Protocol):
    def push(self, samples: "Samples", so_far: Sequence[Event]) -> list[Event]:
        """The new events, given a block and what the source and earlier analysers made of it.

        The block may be empty. The last call of a stream has an `End` in `so_far`.
        """


def analyse(analysers: Iterable[Analyser], samples: "Samples", events: list[Event]) -> list[Event]:
    """These events and all that the analysers add, in order of time."""
    for analyser in analysers:
        if found := analyser.push(samples, events):
            events = sorted([*events, *found], key=attrgetter("t_s"))
    return events


def installed_analyser(name: str) -> Analyser:
    """One that another package offers."""
    entries = offered(ENTRY_POINTS)
    if name not in entries:
        remedy = f"Choose from {', '.join(sorted(entries))}" if entries else "Install its package"
        raise EdgeHarError(f"There is no analyser {name!r}. {remedy}.")
    try:
        analyser: Analyser = entries[name].load()()
    except (ImportError, AttributeError) as error:
        raise EdgeHarError(f"The analyser {name} cannot be loaded: {error}. Install it again.") from error
    return analyser
