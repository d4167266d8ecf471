"""How hard the wearer moves, as ENMO: the length of the acceleration less 1 g, where that is positive."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from edge_har.events import Event, Prediction
from edge_har.signal.epochs import Epocher
from edge_har.signal.samples import GRAVITY_MPS2, Samples

_MOST_WAITING = 200_000  # epochs, for their predictions, which a batch method gives late


class Intensity:
    """Gives each prediction `enmo_mg`, the mean over the latest whole epoch."""

    def __init__(self) -> None:
        self._epocher = Epocher()
        self._waiting: deque[tuple[float, float]] = deque(maxlen=_MOST_WAITING)  # an end, and its ENMO
        self._enmo_mg: float | None = None

    def push(self, samples: Samples, so_far: Sequence[Event]) -> list[Event]:
        waiting = self._waiting
        if epochs := self._epocher.push(samples):
            ends_s, edges, acc_mps2 = epochs
            x, y, z = np.square(acc_mps2)
            sums = np.add.reduceat(np.maximum(np.sqrt(x + y + z) - GRAVITY_MPS2, 0), edges[:-1])
            means_mg = sums / (edges[1:] - edges[:-1]) * (1000 / GRAVITY_MPS2)
            waiting.extend(zip(ends_s.tolist(), means_mg.tolist(), strict=True))
        for event in so_far:
            if isinstance(event, Prediction):
                while waiting and waiting[0][0] <= event.t_s:
                    self._enmo_mg = round(waiting.popleft()[1], 1)
                event.measures["enmo_mg"] = self._enmo_mg
        return []
