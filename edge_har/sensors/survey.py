"""What `edge-har probe` finds out about a source."""

import time
from dataclasses import dataclass, field
from typing import SupportsFloat

import numpy as np

from edge_har.arrays import F64
from edge_har.errors import EdgeHarError
from edge_har.events import Status
from edge_har.sensors.calibration.timing import Readings
from edge_har.sensors.decoder import Block, Choice
from edge_har.sensors.formats.text.names import LINEAR
from edge_har.sensors.live import LiveSource
from edge_har.sensors.problem import STUCK
from edge_har.sensors.source import Source
from edge_har.signal.quality import stuck_and_clipped
from edge_har.signal.samples import ACC
from edge_har.signal.triples import why_no_axes

MOST_KEPT = 100_000  # readings behind the median, jitter and clipping figures
SHORTEST_S = 2.56  # a window of the default model
_GIVE_UP_S = 12.0  # beyond the listening time: enough to try every baud
_SILENT_S = 5.0


@dataclass(frozen=True, slots=True)
class Report:
    """Unknown values are None. `problems` make a source unusable; `warnings` do not."""

    source: str
    format: str | None = None
    baud: int | None = None
    samples: int = 0
    seconds: float | None = None
    rate_hz: float | None = None
    jitter_ms: float | None = None
    lost_samples: int = 0
    dropped_bytes: int = 0
    has_gyro: bool | None = None
    acc_unit: str | None = None
    gyro_unit: str | None = None
    median_acc_mps2: float | None = None
    first_acc_mps2: list[float] | None = None
    clipped_share: float | None = None
    usable: bool = False
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    columns: tuple[Choice, ...] = ()


class _Kept:
    """The start of the input as it came, before anything is refused or flipped."""

    def __init__(self) -> None:
        self.acc: F64 = np.empty((0, 3))
        self.t_s: F64 = np.empty(0)

    def __call__(self, seen: Block | Readings) -> None:
        if isinstance(seen, Readings):
            if len(self.t_s) < MOST_KEPT:
                self.t_s = np.concatenate((self.t_s, seen.t_s))
        elif len(self.acc) < MOST_KEPT and seen.layout.channels[:3] in (ACC, LINEAR):
            self.acc = np.concatenate((self.acc, seen.values[:, :3]))


def survey(source: Source, listen_s: float) -> Report:
    """Read a file through, or listen to a sensor until it has given `listen_s` of samples."""
    kept = source.interpreter.watcher = _Kept()
    problems = _listen(source, listen_s)
    source.interpreter.calibrator.recheck()  # counts the losses of the stretch that was cut short
    info, unit = source.info, source.interpreter.calibrator.acc_unit
    acc = kept.acc * unit.to_si if unit and len(kept.acc) else None
    if acc is not None and acc.any():
        acc = acc[acc.any(axis=1)]  # a logger that sleeps writes zeros
    stuck, clipped = (False, None) if acc is None else stuck_and_clipped(acc.astype(np.float32))
    steps_s = np.diff(kept.t_s)
    seconds = source.interpreter.last_s - kept.t_s[0] if len(steps_s) else None
    rate_hz = jitter_ms = None
    if seconds:
        is_step = steps_s <= 5 * np.median(steps_s)
        jitter_ms = 1000 * float(steps_s[is_step].std())
        is_whole = steps_s.max() <= 1 and not source.live and len(kept.t_s) < MOST_KEPT
        rate_hz = (info.samples - 1) / seconds if is_whole else 1 / float(steps_s[is_step].mean())
    if not problems:
        if source.interpreter.layout.channels[:3] != ACC:
            problems.append(why_no_axes(source.interpreter.layout.channels))
        elif stuck:
            problems.append(STUCK.detail)
        elif (seconds or 0) < SHORTEST_S:
            problems.append(f"It is too short: a label needs {SHORTEST_S} s of samples. Record for longer.")
    warnings = list(info.notes)
    calibrator = source.interpreter.calibrator
    if not problems and calibrator.withheld_s > SHORTEST_S:
        warnings.append(
            f"At least {calibrator.withheld_s:.0f} s give no labels. {calibrator.withheld[-1][1].detail}"
        )
    if clipped and clipped > 0.005:
        warnings.append(f"{clipped:.0%} of samples are clipped. Set the sensor's range to ±8 g.")
    if info.has_gyro and not info.gyro_unit and not problems:
        warnings.append(
            "The gyro is unused until its unit is known. Tilt the sensor slowly, or give --gyro-unit."
        )
    return Report(
        info.name,
        info.format,
        info.baud if info.format else None,
        info.samples,
        _rounded(seconds),
        _rounded(rate_hz),
        _rounded(jitter_ms),
        info.lost_samples,
        info.dropped_bytes,
        info.has_gyro if info.samples else None,
        info.acc_unit,
        info.gyro_unit,
        None if acc is None else _rounded(np.median(np.linalg.norm(acc, axis=1))),
        None if acc is None else acc[0].round(5).tolist(),
        _rounded(clipped),
        not problems,
        problems,
        warnings,
        source.interpreter.layout.choices,
    )


def _listen(source: Source, listen_s: float) -> list[str]:
    """What kept the source from giving samples, if anything did."""
    started_s, status, has_passed = time.monotonic(), None, False
    patience_s = source.patience_s if isinstance(source, LiveSource) else 0.0
    patience_s = patience_s and max(patience_s, listen_s)
    try:
        for event in source.events():
            if isinstance(event, Status):
                status, has_passed = event, has_passed or event.state == "ok"
            elif len(event):
                has_passed = True
            waited_s = time.monotonic() - started_s
            state = status and status.state
            is_enough = source.interpreter.last_s >= listen_s and state in ("ok", "stuck", "unusable")
            is_absent = state == "waiting" and waited_s >= patience_s
            is_fruitless = is_absent or (state == "no_data" and waited_s > _SILENT_S + patience_s)
            is_garbage = state == "unusable" and not source.interpreter.readings
            is_overdue = waited_s > listen_s + patience_s + _GIVE_UP_S
            if source.live and (is_enough or is_fruitless or is_garbage or is_overdue):
                break
    except EdgeHarError as error:
        return [str(error)]
    if has_passed or status is None:
        return []
    if status.state == "detecting":
        return [
            f"{source.info.name} sent too little to judge. Raise its rate, or listen longer with --seconds."
        ]
    return [status.detail.replace("; waiting for it", "")]


def _rounded(value: SupportsFloat | None) -> float | None:
    return None if value is None else round(float(value), 4)
