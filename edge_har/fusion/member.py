"""One of a body's sensors, with a recogniser of its own."""

import math
from collections import deque
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from edge_har.adapt.state import WearerState, owner_of
from edge_har.events import Placement, Prediction
from edge_har.fusion.motion import MOVING_MPS2
from edge_har.recogniser import Recogniser
from edge_har.signal.resample import gap_starts
from edge_har.signal.samples import Samples
from edge_har.signal.window import Window

_WORDS: dict[Placement, tuple[str, ...]] = {
    "thigh": ("thigh", "pocket"),
    "lower_leg": ("ankle", "shin", "shank", "calf", "foot", "shoe"),
    "wrist": ("wrist", "arm", "forearm", "hand", "watch"),
    "trunk": ("trunk", "torso", "chest", "sternum", "back", "lumbar", "waist", "belt", "hip", "pelvis"),
}
_IDLE_WINDOWS = 3
_FORGOTTEN_S = 3300.0  # short of the hour after which the whole body would count as not worn
_EARLY_S = 1e-6  # keeps a window's end off the sample times, where rounding would pick its block
_UNFIT = {
    "stuck": "repeats one reading",
    "unusable": "is too slow, or holds no gravity",
    "inverted": "is upside down",
}


class View(NamedTuple):
    """What one sensor made of a window."""

    prediction: Prediction
    window: Window


class Member:
    """Its windows end when the other members' do, whenever it starts or comes back."""

    def __init__(self, name: str, recogniser: Recogniser) -> None:
        self.name, self.recogniser = name, recogniser
        self.owners = [f"{owner}@{name}" for owner in recogniser.owners]
        self.views: deque[View] = deque()  # until they are fused
        self._idle_windows = 0  # for which it has lain still while another was on foot
        self._rest_s = self._seen_s = math.nan  # since when it has lain still, and its latest window
        words = name.split("_")
        self._placement = next((site for site in _WORDS if set(_WORDS[site]) & set(words)), None)
        manifest = recogniser.model.manifest
        self._rate_hz, self._hop_s = manifest.rate_hz, manifest.hop_samples / manifest.rate_hz
        self._last_s = self._answered_s = self._usable_s = -math.inf
        self._start_s: float | None = None  # of the windows after a gap, until a sample reaches it

    @property
    def settled_s(self) -> float:
        """No further prediction will come for a window up to this time. A batch method answers late."""
        return self._answered_s if self._answered_s < self._usable_s else math.inf

    def push(self, samples: Samples) -> bool:
        """Whether that completed a window that it can classify."""
        self._keep(self.recogniser.push(self._in_step(samples) if len(samples) else samples))
        usable_s = [t_s for t_s, quality in self.recogniser.qualities if quality not in _UNFIT]
        self._usable_s = usable_s[-1] if usable_s else self._usable_s
        return bool(usable_s)

    def note_rest(self, window: Window, is_on_foot: bool) -> float:
        """`is_on_foot` is what any sensor says of the wearer. Returns when this one last stirred."""
        self._seen_s = window.t_s
        if window.spread_mps2 > MOVING_MPS2 or math.isnan(self._rest_s):
            self._idle_windows, self._rest_s = 0, window.t_s
        elif is_on_foot or self._idle_windows < _IDLE_WINDOWS:
            self._idle_windows = self._idle_windows + 1 if is_on_foot else 0
        return self._rest_s

    def is_set_down(self, stirred_s: float) -> bool:
        """`stirred_s` is when any sensor last did."""
        is_forgotten = self._seen_s - self._rest_s > _FORGOTTEN_S and stirred_s > self._rest_s
        return is_forgotten or self._idle_windows >= _IDLE_WINDOWS

    def fault_at(self, t_s: float) -> str:
        """Why it has no view of a window of the latest push."""
        near = (quality for own_s, quality in self.recogniser.qualities if abs(own_s - t_s) < self._hop_s / 2)
        return _UNFIT.get(
            next(near, ""), "gives no samples" if self._last_s < t_s else "is yet to fill a window"
        )

    def flush(self) -> None:
        if self.settled_s < math.inf:
            self._keep(self.recogniser.flush())
            self._answered_s = self._usable_s

    def arrays(self) -> WearerState:
        """What it has adapted, under its own name."""
        names = dict(zip(self.recogniser.owners, self.owners, strict=True))
        return WearerState(_renamed(self.recogniser.state(), names).arrays)

    def restore(self, state: WearerState) -> None:
        self.recogniser.restore(_renamed(state, dict(zip(self.owners, self.recogniser.owners, strict=True))))

    def _keep(self, predictions: list[Prediction]) -> None:
        if self._placement:  # the wearer knows better than the network
            predictions = [replace(one, placement=self._placement) for one in predictions]
        self.views += map(View, predictions, self.recogniser.windows)
        self._answered_s = predictions[-1].t_s if predictions else self._answered_s

    def _in_step(self, samples: Samples) -> Samples:
        """Each stretch between gaps, from the first whole number of hops on."""
        gaps = gap_starts(np.append(self._last_s, samples.t_s), self._rate_hz, samples.is_lossy)
        self._last_s = samples.t_s.item(-1)
        if not gaps and self._start_s is None:
            return samples
        t_s, kept = samples.t_s.copy(), np.ones(len(samples), bool)
        for number, (first, stop) in enumerate(pairwise([0, *(gap - 1 for gap in gaps), len(t_s)])):
            if number:
                self._start_s = math.ceil((t_s[first] - _EARLY_S) / self._hop_s) * self._hop_s - _EARLY_S
            if self._start_s is not None:
                start = first + int(t_s[first:stop].searchsorted(self._start_s))
                kept[first:start] = False
                if start < stop:
                    t_s[start], self._start_s = self._start_s, None
        return replace(samples, t_s=t_s[kept], values=samples.values[kept], labels=None)


def _renamed(state: WearerState, owners: dict[str, str]) -> WearerState:
    """With the arrays of these owners alone, under their new names."""
    arrays = {
        owners[owner] + key.removeprefix(owner): array
        for key, array in state.arrays.items()
        if (owner := owner_of(key)) in owners
    }
    return replace(state, arrays=arrays)
