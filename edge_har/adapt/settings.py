"""The knobs of streaming adaptation. A model's manifest overrides the defaults."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeVar

from edge_har.errors import EdgeHarError
from edge_har.model.file import Model

SettingsT = TypeVar("SettingsT")
_RETIRED = ("steadiness", "habit")  # models of format 1 may hold them
CAUTIOUS = {"edtn_strength": 0.0, "support_weight": 0.1, "own_weight": 1.2, "rivalry": 0.0}


@dataclass(frozen=True)
class Settings:
    """Distances are in embedding space, where two windows of one wearer's activity are about 2 apart."""

    edtn_strength: float = 0.0  # 1 is the published mixing ratio
    support_weight: float = 1.0  # of what similar windows looked like
    own_weight: float = 0.3  # of the network's log-probabilities for the window itself
    means_weight: float = 1.0  # of the class means against the network, if the model has them
    radius: float = 1.2  # a window this close to a prototype joins it
    bandwidth: float = 0.45  # how fast a prototype's vote fades with distance
    rivalry: float = 4.0  # how much a class is doubted when a distinct prototype fits it better
    rival_distance: float = 1.7  # from here on a prototype is wholly distinct
    stay: float = 0.75  # the smoother's chance that an activity goes on
    hold: float = 0.5  # the share of that chance that is left after the embedding has jumped
    evidence: float = 0.3  # the smoother's weight on one window
    sharpness: float = 0.55  # calibrates confidence; never changes the label
    rest_mps2: float = 0.0  # while the signal's spread stays below this, a sure `still` is only repeated

    @classmethod
    def of(cls, model: Model, given: Mapping[str, float]) -> "Settings":
        """The model's own, with `given` over them."""
        caution = CAUTIOUS if knowledge_of(model) == "few wearers" else {}
        chosen = {**model.manifest.adaptation, **caution, **given}
        return filled(cls, {name: chosen[name] for name in chosen if name not in _RETIRED}, "stream")


def knowledge_of(model: Model) -> Literal["class means", "many wearers", "few wearers"]:
    """What adaptation can rest on. With only few wearers, the embedding may merge a new one's activities."""
    if "full.means/means" in model.arrays:
        return "class means"
    return "many wearers" if "full.class_signatures" in model.arrays else "few wearers"


def filled(kind: type[SettingsT], given: Mapping[str, float], method: str) -> SettingsT:
    """A method's settings, with these in place of the defaults."""
    known = list(vars(kind()))
    if unknown := sorted(set(given) - set(known)):
        raise EdgeHarError(f"{method} has no adaptation setting {unknown[0]!r}. Use {', '.join(known)}.")
    return kind(**given)
