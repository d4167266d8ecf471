"""The output that joins each rule's trigger to its command."""

import math
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from edge_har.events import POSTURES, WORKING_STATES, End, Event, Prediction, Status, WearerChange
from edge_har.outputs import Controls, Output
from edge_har.outputs.actions.rules import SPELLS, Rule
from edge_har.outputs.actions.runner import Runner
from edge_har.outputs.actions.triggers import Moments, Spells
from edge_har.outputs.screen import warn

if TYPE_CHECKING:
    from edge_har.signal.samples import Samples

# A live command that comes very late is worse than none, whereas a file's all come at once.
_MAX_WAITING_LIVE, _MAX_WAITING_FILE = 10, 100_000
_PATIENCE_S = 5.0  # when a live run ends
_SHELL_WORDS = {"|", "||", "&", "&&", ";", "<", ">", ">>"}


class Actions(Output):
    """Holds and cooldowns go by sample time, and by the board's clock while the sensor gives none."""

    def __init__(
        self, rules: Sequence[Rule], controls: Controls, is_live: bool, is_patient: bool = False
    ) -> None:
        """A `patient` run, as a service is, goes on labelling although a program is missing."""
        snapshot = controls.snapshot()
        known = {*snapshot["labels"], *(one["label"] for one in snapshot["taught"])}
        most = _MAX_WAITING_LIVE if is_live else _MAX_WAITING_FILE
        self._actions = [
            (rule, Spells(rule) if rule.kind in SPELLS else Moments(rule), Runner(rule, most))
            for rule in rules
        ]
        self._is_live = is_live
        self._fired_s: dict[tuple[Runner, str], float] = {}
        self._now_s = self._offset_s = 0.0
        self._silent_at_s: float | None = None
        self._wearer: str | None = None
        self._awaiting_posture = [
            rule
            for rule in rules
            if rule.kind in ("rise", "sit") or (rule.name in POSTURES and rule.name not in known)
        ]
        for rule in rules:
            if not is_patient:
                rule.program()
            if rule.name and rule.kind != "state" and rule.name not in (*known, *POSTURES):
                warn(f"--on {rule.event}: {rule.name} is not known yet. Teach it, or check the spelling.")
            if _SHELL_WORDS & set(rule.words) or any(word.startswith("$") for word in rule.words):
                warn(f"--on {rule.event}: there is no shell, so $, | and > are plain text. Use sh -c '...'.")

    def observe(self, samples: "Samples") -> None:
        if self._silent_at_s is not None and not len(samples):
            before_s, self._silent_at_s = self._silent_at_s, time.monotonic()
            self._now_s += self._silent_at_s - before_s
            self._step(None, self._now_s)

    def emit(self, event: Event) -> None:
        if isinstance(event, Prediction | Status):
            self._offset_s = max(self._offset_s, self._now_s - event.t_s)
            self._now_s = event.t_s + self._offset_s
            is_silent = self._is_live and isinstance(event, Status) and event.state not in WORKING_STATES
            self._silent_at_s = time.monotonic() if is_silent else None
        self._step(event, max(self._now_s, event.t_s + self._offset_s))
        if isinstance(event, WearerChange):
            self._wearer = event.wearer
        elif isinstance(event, Prediction) and event.placement in ("wrist", "lower_leg"):
            while self._awaiting_posture:
                rule = self._awaiting_posture.pop()
                warn(
                    f"--on {rule.event}: posture does not show where the sensor is now. Wear it on the thigh."
                )

    def close(self) -> None:
        self._step(End(self._now_s, None), self._now_s)  # a run that fails has sent none
        end_s = time.monotonic() + _PATIENCE_S
        try:
            for _, _, runner in self._actions:
                runner.wait(end_s - time.monotonic() if self._is_live else None)
        finally:
            for _, _, runner in self._actions:
                runner.stop()

    def _step(self, event: Event | None, now_s: float) -> None:
        for rule, trigger, runner in self._actions:
            for name, record in trigger.step(event, now_s):
                if (
                    not rule.cooldown_s
                    or now_s >= self._fired_s.get((runner, name), -math.inf) + rule.cooldown_s
                ):
                    self._fired_s[runner, name] = now_s
                    runner.submit({"event": rule.kind, "wearer": self._wearer, **record})
