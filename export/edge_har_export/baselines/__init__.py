"""The methods that the OFTTA paper compares against, one a file, on PyTorch."""

from collections.abc import Callable

from edge_har.model.file import Model
from edge_har_export.baselines.bn import Bn
from edge_har_export.baselines.erm import Erm
from edge_har_export.baselines.method import Baseline, Method
from edge_har_export.baselines.pl import Pl
from edge_har_export.baselines.sar import Sar
from edge_har_export.baselines.shot import Shot
from edge_har_export.baselines.t3a import T3a
from edge_har_export.baselines.tast import Tast
from edge_har_export.baselines.tast_bn import TastBn
from edge_har_export.baselines.tent import Tent
from edge_har_export.graph.rebuilt import Rebuilt, rebuild

BASELINES: dict[str, Callable[[Rebuilt], Method]] = {
    "erm": Erm,
    "bn": Bn,
    "t3a": T3a,
    "tent": Tent,
    "pl": Pl,
    "shot": Shot,
    "sar": Sar,
    "tast": Tast,
    "tast-bn": TastBn,
}


def baseline_adapter(name: str, model: Model, batch: int = 180, device: str = "cpu") -> Baseline:
    """A baseline in a fresh state, for `Recogniser(model, adapt=...)`."""
    return Baseline(BASELINES[name](rebuild(model).to(device)), batch, device)
