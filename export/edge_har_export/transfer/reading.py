"""Reads the source and the target, and keeps the target's person out of the source."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edge_har.errors import EdgeHarError
from edge_har.model.file import Model
from edge_har.sensors import Hints
from edge_har.signal.samples import ACC
from edge_har_export.datasets import Dataset, folder, load_dataset, needs_all_units
from edge_har_export.datasets.label_map import label_map_for, own_labels, read_label_map
from edge_har_export.training.corpus import Source
from edge_har_export.training.plan import Plan


@dataclass(frozen=True)
class Folders:
    source: Path
    people: Sequence[str] | None
    label_map: Path | None
    target: Path
    target_person: str | None

    def read(self, start: Model | None, plan: Plan, overrides: Hints) -> tuple[Source, Dataset]:
        wide = needs_all_units(start.manifest.channels) if start else plan.takes_all_units
        chosen = [self.target_person] if self.target_person else None
        wearer = load_dataset(self.target, chosen, all_units=wide, overrides=overrides, labelled=False)
        # For a wearer with one sensor, each of a source's several units counts as a sensor.
        wide = wide and not any(recording.samples.has(ACC) for recording in wearer.recordings)
        dataset = load_dataset(self.source, self.people, all_units=wide, overrides=overrides)
        dataset = dataset.without(self._in_both(dataset, wearer))
        if not dataset.parts:
            raise EdgeHarError(
                "Everyone in the source is in the target too. Give --target the new wearer's folder alone, "
                "or name them with --target-person."
            )
        given = read_label_map(self.label_map, dataset) if self.label_map else None
        label_map = (
            label_map_for(dataset, start.manifest.labels, given) if start else own_labels(dataset, given)
        )
        return Source(dataset, label_map), wearer

    def _in_both(self, dataset: Dataset, wearer: Dataset) -> Sequence[str]:
        source, target = (path.expanduser().resolve() for path in (self.source, self.target))
        if source == target or dataset.name == wearer.name != folder.NAME:
            return wearer.people
        return target.relative_to(source).parts[:1] if target.is_relative_to(source) else ()
