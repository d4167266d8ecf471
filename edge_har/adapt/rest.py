"""Most of a day is rest, in which the network would only repeat itself."""

from collections.abc import Sequence

from edge_har.events import Prediction
from edge_har.signal.window import Window

_SURE = 0.97  # so sure that the smoother has settled
_RAD_S_PER_MPS2 = 0.5  # turning that counts as much as shaking


class Rest:
    """Once a quiet window is surely still, its prediction stands for the quiet windows that follow it."""

    def __init__(self, most_mps2: float) -> None:
        """With 0, no window is quiet."""
        self._most_mps2, self._most_rad_s = most_mps2, most_mps2 * _RAD_S_PER_MPS2
        self._standing: tuple[Prediction, Window] | None = None

    def follow(self, window: Window, prediction: Prediction, is_still: bool) -> None:
        """Take the latest window that was classified."""
        stands = is_still and prediction.confidence > _SURE and self._is_quiet(window)
        self._standing = (prediction, window) if stands else None

    def end(self) -> None:
        self._standing = None

    def standing(self, windows: Sequence[Window], first: int) -> tuple[Prediction | None, int]:
        """The prediction that stands for the windows from `first` on, if any does, and where they stop."""
        if self._standing is None:
            return None, first
        (prediction, latest), stop = self._standing, first
        while stop < len(windows) and self._is_quiet(window := windows[stop]):
            if window.follows_gap or window.mode != latest.mode:
                break
            stop += 1
        return (prediction if stop > first else None), stop

    def batch_stop(self, windows: Sequence[Window], first: int, most: int) -> int:
        """A batch has one mode, and ends with a quiet window, since that may stand for the next."""
        stop, last, mode = first + 1, min(first + most, len(windows)), windows[first].mode
        while stop < last and windows[stop].mode == mode and not self._is_quiet(windows[stop - 1]):
            stop += 1
        return stop

    def _is_quiet(self, window: Window) -> bool:
        return (
            window.spread_mps2 < self._most_mps2
            and window.turning_rad_s < self._most_rad_s
            and window.trusted
        )
