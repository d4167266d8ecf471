"""Chooses what a new model takes as input, from its data: mounting, channels, rate and window."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_har.errors import EdgeHarError
from edge_har.model.manifest import Manifest
from edge_har.signal.samples import ACC, GYRO, Samples
from edge_har.teaching.body import up_of
from edge_har_export.datasets.dataset import Classes, CutWindows, Recording, classes_of, label_runs, step_s
from edge_har_export.training import any_orientation
from edge_har_export.training.corpus import Source
from edge_har_export.training.plan import Plan

HIGHEST_RATE_HZ = 50.0  # body movement holds little that is faster
SHORTEST_WINDOW_S, WINDOW_S, HOP_S = 1.0, 2.56, 1.0
_MOSTLY_ALIKE = 0.8  # the length of the mean of wearers' up vectors; one in ten upside down gives this


def manifest_for(sources: Sequence[Source], labels: Sequence[str], plan: Plan) -> Manifest:
    """A manifest with everything but the adaptation settings and the people."""
    recordings = [recording for source in sources for recording in source.dataset.recordings]
    cuts = [cut for source in sources for cut in source.dataset.windows]
    credits = tuple(source.dataset.credit for source in sources if source.dataset.credit)
    base = plan.start_from
    blank = Manifest(plan.name, tuple(labels), 1.0, 1, 1, ACC, "raw", credits=credits, roles=dict(plan.roles))
    if cuts:
        if len(sources) > 1 or base or plan.mounting == "any" or plan.window_s:
            raise EdgeHarError(
                "A pre-cut set trains alone, for a fixed mounting and its own window. Drop the other options."
            )
        return _pre_cut(blank, cuts[0], plan)
    if base:
        _require(recordings, ACC if base.manifest.front_end == "gravity" else base.manifest.channels)
        credits = tuple(dict.fromkeys(base.manifest.credits + credits))
        return replace(
            base.manifest,
            name=plan.name,
            labels=blank.labels,
            credits=credits,
            adaptation={},
            roles=blank.roles,
        )
    channels = tuple(plan.channels or _shared_channels(recordings))
    undecided = not (plan.mounting or plan.channels or plan.window_s) and channels in (ACC, ACC + GYRO)
    if plan.mounting == "any" or (undecided and _worn_differently(sources)):
        return _any_orientation(blank, recordings, plan)
    _require(recordings, channels)
    rate_hz = min(round(1 / float(np.median([step_s(r.samples) for r in recordings])), 1), HIGHEST_RATE_HZ)
    size = max(round((plan.window_s or _window_s(sources)) * rate_hz), 2)
    hop = max(min(round(HOP_S * rate_hz), size // 2), 1)
    return replace(blank, rate_hz=rate_hz, window_samples=size, hop_samples=hop, channels=channels)


def _pre_cut(blank: Manifest, cut: CutWindows, plan: Plan) -> Manifest:
    channels = tuple(plan.channels or cut.channels)
    if not set(channels) <= set(cut.channels):
        raise EdgeHarError(
            f"The data set lacks some of those channels. Choose from {', '.join(cut.channels)}."
        )
    return replace(
        blank,
        rate_hz=cut.rate_hz,
        window_samples=cut.values.shape[1],
        hop_samples=cut.hop_samples,
        channels=channels,
        evaluation_only=True,
    )


def _any_orientation(blank: Manifest, recordings: Sequence[Recording], plan: Plan) -> Manifest:
    if plan.channels or plan.window_s:
        raise EdgeHarError("An any-orientation model has its own channels and window. Use --mounting fixed.")
    _require(recordings, ACC)
    has_gyro = any(recording.samples.has(GYRO) for recording in recordings)
    return replace(
        blank,
        rate_hz=any_orientation.RATE_HZ,
        window_samples=any_orientation.WINDOW_SAMPLES,
        hop_samples=any_orientation.HOP_SAMPLES,
        channels=ACC + GYRO if has_gyro else ACC,
        front_end="gravity",
        modes=("full", "no_gyro") if has_gyro else ("full",),
    )


def _shared_channels(recordings: Sequence[Recording]) -> tuple[str, ...]:
    shared = Samples.join([recording.samples[:1] for recording in recordings]).channels
    if not shared:
        raise EdgeHarError("The recordings have no channel in common. Give their columns the same names.")
    return shared


def _require(recordings: Sequence[Recording], channels: Sequence[str]) -> None:
    for recording in recordings:
        if missing := [name for name in channels if name not in recording.samples.channels]:
            raise EdgeHarError(
                f"{recording.person}/{recording.name} has no channel {', '.join(missing)}. Leave it out, "
                f"or use --mounting fixed with --channels from {', '.join(recording.samples.channels)}."
            )


def _bouts(sources: Sequence[Source]) -> dict[Classes, list[Samples]]:
    bouts = defaultdict(list)
    for source in sources:
        for recording in source.dataset.recordings:
            for activity, rows in label_runs(recording.labels):
                if classes := classes_of(source.label_map, activity, recording.placement):
                    bouts[classes].append(recording.samples[rows])
    return bouts


def _window_s(sources: Sequence[Source]) -> float:
    """The usual window, unless it would not fit into most bouts of some class."""
    usual_s = [
        np.median([bout.t_s[-1] - bout.t_s[0] for bout in bouts]) for bouts in _bouts(sources).values()
    ]
    return float(np.clip(0.9 * min(usual_s, default=WINDOW_S), SHORTEST_WINDOW_S, WINDOW_S))


def _worn_differently(sources: Sequence[Source]) -> bool:
    """Whether gravity points different ways in the bouts of a typical class."""
    agreement = [
        np.linalg.norm(np.mean([up_of(bout.columns(ACC)) for bout in bouts], axis=0))
        for bouts in _bouts(sources).values()
    ]
    return bool(np.median(agreement) < _MOSTLY_ALIKE)
