"""Decides when a rule fires. It is given the time, and does no I/O."""

from dataclasses import dataclass
from typing import Any

from edge_har.events import WORKING_STATES, End, Event, Prediction, Status, Transition, WearerChange
from edge_har.outputs import SEATED
from edge_har.outputs.actions.rules import Rule

Firing = tuple[str, dict[str, Any]]  # the name that it matched, and what the command is told


@dataclass
class _Spell:
    since_s: float
    seen_s: float
    latest: Prediction
    is_present: bool = True
    has_begun: bool = False
    has_lasted: bool = False


class Spells:
    """A spell begins once its name has held, surely, for the hold, and ends once it is as long gone."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._spells: dict[str, _Spell] = {}
        self._is_worn = True

    def step(self, event: Event | None, now_s: float) -> list[Firing]:
        is_over = isinstance(event, End | WearerChange)
        if isinstance(event, Prediction):
            self._see(self._name_in(event) if self._is_worn else None, event, now_s)
        elif isinstance(event, Status):
            if event.state in ("ok", "not_worn"):
                self._is_worn = event.state == "ok"
            if event.state not in WORKING_STATES:
                self._lose(None, now_s)
        rule, fired = self._rule, []
        for name, spell in list(self._spells.items()):
            kinds = []
            if is_over or (not spell.is_present and now_s - spell.seen_s >= rule.hold_s):
                del self._spells[name]
                kinds.append("end")
            elif spell.is_present and (held_s := spell.seen_s - spell.since_s) >= rule.hold_s:
                kinds += [] if spell.has_begun else ["start"]
                kinds += ["lasted"] if held_s >= 60 * rule.minutes and not spell.has_lasted else []
                spell.has_begun, spell.has_lasted = True, held_s >= 60 * rule.minutes
            if spell.has_begun and rule.kind in kinds:
                record = spell.latest.as_record() | {"type": rule.kind, "label": name}
                del record["probabilities"]
                fired.append((name, record | {"seconds": round(spell.seen_s - spell.since_s, 1)}))
        return fired

    def _name_in(self, prediction: Prediction) -> str | None:
        name, posture = self._rule.name or prediction.label, prediction.measures.get("posture")
        is_seated = name == "sitting" and posture in SEATED
        return name if is_seated or name in (prediction.label, posture) else None

    def _see(self, name: str | None, prediction: Prediction, now_s: float) -> None:
        spell = self._spells.get(name) if name else None
        if prediction.confidence < self._rule.confidence and not (spell and spell.has_begun):
            name = None
        self._lose(name, now_s)
        if name and spell:
            spell.seen_s, spell.latest, spell.is_present = now_s, prediction, True
        elif name:
            self._spells[name] = _Spell(now_s, now_s, prediction)

    def _lose(self, but: str | None, now_s: float) -> None:
        for name, spell in list(self._spells.items()):
            if name != but and not spell.has_begun:
                del self._spells[name]
            elif name != but and spell.is_present:
                spell.is_present, spell.seen_s = False, now_s


class Moments:
    """An event waits out the hold, and is dropped if another of its type comes first."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._type = {"rise": "transition", "sit": "transition", "state": "status"}.get(rule.kind, rule.kind)
        self._waiting: tuple[float, str, Event, str | None] | None = None  # with its wearer, who may leave
        self._wearer: str | None = None
        self._state: str | None = None  # the last that held

    def step(self, event: Event | None, now_s: float) -> list[Firing]:
        fired = self._due(now_s)
        if isinstance(event, WearerChange):
            self._wearer = event.wearer
        elif event and event.type == self._type:
            name = _name_of(event)
            if not (isinstance(event, Status) and self._waiting and self._waiting[1] == name):
                due_s = now_s + self._rule.hold_s
                self._waiting = None if name == self._state else (due_s, name, event, self._wearer)
        return fired + self._due(now_s)

    def _due(self, now_s: float) -> list[Firing]:
        if not self._waiting or now_s < self._waiting[0]:
            return []
        (_, name, event, wearer), self._waiting, rule = self._waiting, None, self._rule
        self._state = name if isinstance(event, Status) else None
        record = {**event.as_record(), "wearer": wearer}
        wanted = rule.kind if isinstance(event, Transition) else rule.name
        return (
            [(name, record)]
            if wanted in (None, name) and record.get("confidence", 1) >= rule.confidence
            else []
        )


def _name_of(event: Event) -> str:
    if isinstance(event, Transition):
        return "rise" if event.kind == "sit_to_stand" else "sit"
    return event.state if isinstance(event, Status) else str(event.details().get("label"))
