"""What the methods that answer a batch at a time share."""

from abc import ABC, abstractmethod

import numpy as np

from edge_har.arrays import F32
from edge_har.signal.window import Window


class Batched(ABC):
    """An Adapter that holds windows back until they fill a batch."""

    def __init__(self, batch: int) -> None:
        self._batch = batch
        self._waiting: list[F32] = []

    def push(self, window: Window, inputs: F32) -> list[F32]:
        self._waiting.append(inputs.copy())
        return self.flush() if len(self._waiting) >= self._batch else []

    def flush(self) -> list[F32]:
        batch, self._waiting = self._waiting, []
        return list(self._answer(np.stack(batch))) if batch else []

    @abstractmethod
    def _answer(self, batch: F32) -> F32:
        """Adapt to these windows, and return the scores of each."""
