"""The first analyser: the recogniser's predictions, and a state that says why whenever there are none."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from edge_har.errors import EdgeHarError
from edge_har.events import LONGEST_PAUSE_S, WORKING_STATES, End, Event, Prediction, State, Status
from edge_har.fusion.motion import Motions
from edge_har.recogniser import Recogniser
from edge_har.signal.body import why_lacking
from edge_har.signal.samples import ACC, NO_SAMPLES, Samples
from edge_har.signal.window import Quality

# One clipped window is a knock, and a run that clips on and off is one episode.
CLIPPING_AFTER_WINDOWS = 3
CLEAN_FOR_S = {"stuck": 5.0, "clipping": 20.0}
DETAILS: dict[State, str] = {
    "ok": "The readings look normal again.",
    "stuck": "The sensor repeats one reading. Check its wiring, or unplug it and plug it in again.",
    "unusable": "The samples are too slow, or do not hold gravity. Try `edge-har probe`.",
    "clipping": "Readings reach the end of the sensor's range. Set it to ±8 g or more if you can.",
}
INVERTED = (
    "Gravity points the opposite way to this model's training: the sensor is upside down, or has the iOS "
    "sign. Wear it as in the recordings, or give --acc-sign flip."
)


class Activity:
    """Whatever the source says, it watches that labels come, by sample time and by a live `clock`.

    `withheld` gives the source's reason, if it has one, for keeping back samples between two times.
    """

    def __init__(
        self,
        recogniser: Recogniser,
        clock: Callable[[], float] | None = None,
        withheld: Callable[[float, float], tuple[State, str] | None] = lambda *_: None,
    ) -> None:
        self._recogniser, self._withheld, self._is_live = recogniser, withheld, clock is not None
        self._clock = clock = clock or (lambda: 0.0)
        manifest = recogniser.model.manifest
        self._hop_s = manifest.hop_samples / manifest.rate_hz
        self._window_s = manifest.window_samples / manifest.rate_hz
        self._pause_s = max(LONGEST_PAUSE_S, 1.5 * self._hop_s)
        has_motion = manifest.hop_samples <= manifest.window_samples and set(ACC) <= set(manifest.channels)
        columns = [manifest.channels.index(name) for name in ACC] if has_motion else None
        self._motions = Motions(manifest, None if columns == [0, 1, 2] else columns) if columns else None
        self._health = Health()
        self._has_labelled = False
        self._previous = self._samples = NO_SAMPLES
        # Each pair is a sample time and a reading of the clock. Batches may arrive late, so that has longer.
        self._labelled = self._window_s - self._hop_s, clock()
        self._due = self._labelled[0] + self._pause_s, clock() + self._window_s + 2 * self._pause_s
        self._state: State = "ok"  # as last reported, by this or by the source
        self._is_overdue = False  # it was this that reported the fault
        self._cause: tuple[State, str] | None = None  # of the stretch without labels that is under way
        self._is_explained = False  # a fault has been reported since the latest label, and still stands
        self._unfit: Quality | None = None  # of the latest window, if it gave no label
        self._unreported_s = 0.0

    def overrules(self, status: Status) -> bool:
        """Whether this knows better than the source, which calls a stuck sensor "ok"."""
        if status.state == "ok":  # a file's reader has gone ahead, so only a label ends a fault there
            return (
                self._health.state != "ok" or self._is_overdue or (self._is_explained and not self._is_live)
            )
        self._health, self._is_overdue = Health(), False  # a fault that outlasts this one is reported anew
        return False

    def push(self, samples: Samples, so_far: Sequence[Event]) -> list[Event]:
        found: list[Event] = []
        for event in so_far:
            if isinstance(event, End):
                return self._finish(event)
            if isinstance(event, Status):
                if self._state not in WORKING_STATES:  # the source is back, and a window takes time to fill
                    wait_s = self._window_s + self._pause_s
                    self._due = event.t_s + wait_s, self._clock() + wait_s + self._pause_s
                self._note(event.state, event.detail)
        if not len(samples):
            return [*self._check(self._latest_s)]
        self._previous, self._samples = self._samples, samples
        predictions = self._recogniser.push(samples)
        labelled_s, longest_s = -math.inf, min(1.5 * self._hop_s, self._pause_s - self._hop_s)
        for t_s, quality in self._recogniser.qualities:
            if quality != "ok" or not 0 < t_s - labelled_s < longest_s:
                self._label(labelled_s)
                found += self._window(t_s, quality)
                if quality != "ok" or self._health.state != "ok":
                    labelled_s = -math.inf
                    continue
            labelled_s = t_s  # while all is well, only the time of the latest label needs noting
        self._label(labelled_s)
        return [*found, *self._check(self._latest_s), *self._with_motion(predictions)]

    def require_a_label(self, name: str, was_stopped: bool) -> None:
        """A run that is stopped before its first label is overdue has not failed."""
        waited_s = self._clock() - self._labelled[1]
        if self._has_labelled or (was_stopped and waited_s < self._window_s + 2 * self._pause_s):
            return
        if self._cause is None and self._latest_s < self._window_s + self._hop_s:
            cause = (
                f"It is shorter than the model's window. Give {self._window_s + self._hop_s:.0f} s or more."
            )
        else:
            cause = (self._cause or self._find_cause(self._latest_s))[1]
        raise EdgeHarError(f"No label came from {name}. {cause}")

    @property
    def _latest_s(self) -> float:
        return float(self._samples.t_s[-1]) if len(self._samples) else 0.0

    def _with_motion(self, predictions: list[Prediction]) -> list[Event]:
        """The windows are resampled already, so later analysers get those and need not do it again."""
        if not predictions or self._motions is None:
            return [*predictions]
        roles, pairs = self._recogniser.roles, zip(predictions, self._recogniser.windows, strict=True)
        return [*predictions, *(self._motions.of(one, window, roles.get(one.label)) for one, window in pairs)]

    def _window(self, t_s: float, quality: Quality) -> list[Status]:
        statuses = self._check(t_s, by_clock=False)
        changed = None if quality in ("unusable", "inverted") else self._health.step(t_s, quality)
        if quality in ("stuck", "unusable", "inverted"):
            self._unfit = quality
            return statuses + ([self._say(t_s, changed, DETAILS[changed])] if changed == "stuck" else [])
        self._unreported_s += self._unlabelled_s(t_s - self._hop_s)
        self._label(t_s)
        state, self._is_explained = self._health.state, False
        if state == "stuck":  # it stays so for a while, and the report waits for that to end
            return statuses
        if self._unreported_s:
            statuses.append(self._report(t_s, state, "Labels come again, after {:.0f} s without."))
        elif changed or self._state not in WORKING_STATES:
            statuses.append(self._say(t_s, state, DETAILS[state]))
        self._cause, self._is_overdue = None, False
        return statuses

    def _label(self, t_s: float) -> None:
        if t_s > -math.inf:
            self._has_labelled, self._unfit, self._labelled = True, None, (t_s, self._clock())
            self._due = t_s + self._pause_s, self._labelled[1] + 2 * self._pause_s

    def _finish(self, end: End) -> list[Event]:
        found: list[Event] = self._with_motion(self._recogniser.flush())
        if self._has_labelled:
            found += self._check(end.t_s)
            self._unreported_s += self._unlabelled_s(end.t_s)
            if self._unreported_s:
                found.append(self._report(end.t_s, self._state, "At the end, {:.0f} s gave no labels."))
        return found

    def _unlabelled_s(self, t_s: float) -> float:
        """Since the latest label, if that is long enough to report. Sample time may have stood still."""
        by_samples_s, by_clock_s = t_s - self._labelled[0], self._clock() - self._labelled[1]
        seconds = max(by_samples_s, by_clock_s - self._hop_s if self._cause and self._has_labelled else 0.0)
        if seconds <= self._pause_s - self._hop_s:
            return 0.0
        self._cause = self._withheld(self._labelled[0], t_s) or self._cause or self._find_cause(t_s)
        return seconds

    def _check(self, t_s: float, by_clock: bool = True) -> list[Status]:
        """A status if a label is overdue by now, and nothing has said why."""
        is_late = t_s > self._due[0] or (by_clock and self._clock() > self._due[1])
        if not is_late or self._is_explained:
            return []
        self._is_overdue = True
        return [self._say(min(t_s, self._due[0]), *self._find_cause(t_s))]

    def _find_cause(self, t_s: float) -> tuple[State, str]:
        since_s = self._labelled[0] if self._has_labelled else 0.0
        if reason := self._withheld(since_s, t_s):
            return reason
        recent = Samples.join([one for one in (self._previous, self._samples) if len(one)] or [NO_SAMPLES])
        first, stop = recent.t_s.searchsorted((since_s + self._hop_s, t_s)).tolist()
        if lacking := why_lacking(recent[first : stop + 1], self._recogniser.model.manifest.channels):
            return "no_data", lacking
        if self._unfit == "inverted":
            return "unusable", INVERTED
        if self._unfit:
            state: State = "stuck" if self._unfit == "stuck" else "unusable"
            return state, DETAILS[state]
        before_s = self._previous.t_s[-1:] if len(self._previous) else [0.0]
        times_s = np.concatenate((before_s, self._samples.t_s))
        first = max(int(times_s.searchsorted(since_s)) - 1, 0)
        if (gap_s := np.diff(times_s[first : times_s.searchsorted(t_s) + 1]).max(initial=0.0)) >= 1:
            return "no_data", f"The samples have gaps, the longest of {gap_s:.0f} s."
        return "unusable", "The samples break off too often to fill a window, or their time stands still."

    def _note(self, state: State, detail: str) -> None:
        self._state, self._is_explained = state, state not in WORKING_STATES
        if self._is_explained and (not self._cause or self._cause[0] in ("waiting", "detecting")):
            self._cause = state, detail

    def _say(self, t_s: float, state: State, detail: str, unlabelled_s: float | None = None) -> Status:
        self._note(state, detail)
        return Status(t_s, self._samples.unix_s(t_s), state, detail, unlabelled_s)

    def _report(self, t_s: float, state: State, text: str) -> Status:
        seconds, self._unreported_s = self._unreported_s, 0.0
        return self._say(
            t_s, state, f"{text.format(seconds)} {self._cause[1] if self._cause else ''}", seconds
        )


class Health:
    """Turns the quality of single windows into states that do not flap."""

    def __init__(self) -> None:
        self.state: State = "ok"
        self._clipped_windows = 0
        self._last_seen_s = 0.0  # the fault that `state` names

    def step(self, t_s: float, quality: Quality) -> State | None:
        """Take the next window, and return the new state if it changed."""
        clipped = quality in ("clipping", "saturated")
        self._clipped_windows = self._clipped_windows + 1 if clipped else 0
        seen: State = "stuck" if quality == "stuck" else "clipping" if clipped else "ok"
        if seen == self.state:
            self._last_seen_s = t_s
            return None
        settled = t_s - self._last_seen_s >= CLEAN_FOR_S.get(self.state, 0.0) or self.state == "ok"
        if seen != "stuck" and not settled:
            return None
        if clipped and self._clipped_windows < CLIPPING_AFTER_WINDOWS:
            return None
        self.state, self._last_seen_s = seen, t_s
        return seen
