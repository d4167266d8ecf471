"""How long work tells its caller what it is doing."""

from collections.abc import Callable
from itertools import count

from edge_har.outputs.screen import Progress, warn


class Observer:
    """Shows nothing, and keeps the warnings."""

    def __init__(self) -> None:
        self.warnings: list[str] = []

    def stage(self, title: str, steps: int) -> Callable[[], None]:
        """Begin a stage; call the result after each of its steps."""
        return lambda: None

    def say(self, line: str) -> None:
        pass

    def warn(self, line: str) -> None:
        self.warnings.append(line)


class OnStderr(Observer):
    """A bar on a terminal, and a line for each quarter of a stage elsewhere."""

    def __init__(self) -> None:
        super().__init__()
        self._progress = Progress()

    def stage(self, title: str, steps: int) -> Callable[[], None]:
        done = count()

        def step() -> None:
            share = next(done) / steps
            self._progress.show(f"{title} {min(int(4 * share), 3)}", f"{title}: {share:.0%}", share)

        step()
        return step

    def say(self, line: str) -> None:
        warn(line)

    def warn(self, line: str) -> None:
        if line not in self.warnings:
            super().warn(line)
            warn(f"Warning: {line}")

    def close(self) -> None:
        self._progress.close()
